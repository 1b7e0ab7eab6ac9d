"""Lays out a table. No cell is cut or wrapped, so that an id or a name can be copied."""

import re
from collections.abc import Iterable, Sequence

from faucet_dagster.cli.output.streams import printable


def print_columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A column of numbers is set to the right. With no rows, it prints nothing."""
    if cells := [[_text(cell) for cell in row] for row in rows]:
        are_numbers = [all(re.fullmatch(r"-?[\d.,]*", cell) for cell in column) for column in zip(*cells, strict=True)]
        print("\n".join(laid_out([header, *cells], are_numbers)))


def laid_out(lines: Sequence[Sequence[str]], to_the_right: Sequence[bool], *, ruled: bool = False) -> list[str]:
    """The lines of a table. The first is the header, which is underlined if `ruled`."""
    head, *body = padded(lines, to_the_right)
    rule = ["-" * _width(cell) for cell in head]
    return ["  ".join(line).rstrip() for line in (head, *[rule] * ruled, *body)]


def padded(lines: Sequence[Sequence[str]], to_the_right: Sequence[bool]) -> list[tuple[str, ...]]:
    """Each cell is made printable, and as wide as its column."""
    columns = []
    for texts, is_right in zip(zip(*lines, strict=True), to_the_right, strict=True):
        cells = [printable(text).replace("\n", "\\n") for text in texts]
        width = max(map(_width, cells))
        gaps = (" " * (width - _width(cell)) for cell in cells)
        columns.append([gap + cell if is_right else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    return list(zip(*columns, strict=True))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return "" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)
