"""Finds a file's delimiter and header from its first lines."""

import re
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from statistics import mean

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.reading.tables.header import (
    find_header,
    heads_values,
    is_lone_title,
    looks_like_data,
    missing_header,
)
from faucet_dagster.connectors.reading.tables.sample import SAMPLE_ROWS, Row, share_of_values, usual_width
from faucet_dagster.connectors.reading.tables.table import TableConfig
from faucet_dagster.connectors.reading.text import HEAD_BYTES, Text, is_utf_8
from faucet_dagster.connectors.systems.csv.block import Block, Dialect, blocks
from faucet_dagster.connectors.systems.csv.options import DELIMITERS
from faucet_dagster.core.errors import RunError

_SEP_LINE = re.compile(rb'"?sep=([^"\r\n\x80-\xff])"?[,;\t]*(?=[\r\n]|\Z)', re.IGNORECASE)
_LINE_END = re.compile(rb"\r\n?|\n")
_LINE_FEED = re.compile(rb"\n")  # Found several times as quickly.
_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_DECIMAL_COMMA = re.compile(r"-?[0-9][0-9.]*(,[0-9]+)?")


@dataclass(frozen=True, repr=False)
class Layout:
    """The rows start after `offset` bytes, on line `first_line`. `width` counts the cell after a trailing delimiter."""

    dialect: Dialect
    header_row: int | None
    header: tuple[str, ...]
    width: int
    offset: int
    first_line: int
    body: list[Row]


class _Candidate:
    """The first lines, as they read with one delimiter."""

    def __init__(self, sample: bytes, delimiter: str, first_line: int, config: TableConfig) -> None:
        self.delimiter = delimiter
        self.block = Block(sample, Dialect(delimiter, padded=delimiter != " "), first_line)
        cells, lines = _unquoted(self.block.all_cells()), self.block.lines[:, 0].tolist()
        places = pairwise(accumulate(self.block.widths.tolist(), initial=0))
        rows = [Row(line, cells[start:end]) for line, (start, end) in zip(lines, places, strict=True)]
        self.records = [index for index, row in enumerate(rows) if row.filled]
        self.rows = [rows[index] for index in self.records]
        self.top = find_header(self.rows) if self.rows and not (config.header_row or config.columns) else 0

    @property
    def header(self) -> Row:
        return self.rows[self.top]

    @property
    def body(self) -> list[Row]:
        return self.rows[self.top + 1 :]

    def fit(self) -> tuple[bool, float]:
        """A score. The likeliest delimiter splits all rows alike, into values under names, and needs no title."""
        if not self.rows or self.block.misquoted[self.records[self.top]]:
            return False, 0
        table = zip(self.rows[self.top :], self.records[self.top :], strict=True)
        alike = [_trimmed(row) <= self.header.width <= row.width and not self.block.misquoted[i] for row, i in table]
        values = share_of_values(self.body) + heads_values(self.header, self.body)
        return self.header.width > 1, 2 * mean(alike) + values + (self.top == 0) / 4

    def is_padded(self) -> bool:
        """Whether a space follows each delimiter, in the header and in most rows."""
        rows = (self.block.cells(index)[1:] for index in self.records[self.top :])
        padded = (any(cells) and all(cell.startswith(b" ") for cell in cells if cell) for cells in rows)
        return next(padded) and 2 * sum(padded) >= len(self.body)


def find_layout(text: Text, delimiter: str | None, config: TableConfig, head: bytes | None = None) -> Layout | None:
    """The layout, or None for a blank file. `head` is `text.head()`, if that has been read already."""
    head = text.head() if head is None else head
    sep_line = _SEP_LINE.match(head)
    first_line = config.header_row or (2 if sep_line else 1)
    start = _start_of_line(head, first_line)
    delimiter = delimiter or (sep_line[1].decode() if sep_line else None)
    if delimiter is None and _JSON_START.match(head, start):
        raise RunError(f"{text.name} is JSON. Read it with `type: json`.")
    candidate = _best_candidate(_sample(head, start), delimiter, first_line, config)
    if config.columns and not config.header_row:
        dialect = Dialect(candidate.delimiter, bool(candidate.rows) and candidate.is_padded())
        return Layout(dialect, None, config.columns, len(config.columns), start, first_line, candidate.rows)
    if candidate.rows:
        if delimiter is None:
            _refuse_quoted_lines(candidate, text.name)
        return _under_header(candidate, start, text, config)
    if config.header_row and head.strip():
        raise RunError(f"{text.name} has no header on line {config.header_row}. Check `header_row`.")
    filler = candidate.delimiter.encode() + b' \t\r\n"\x1a'
    for block in blocks(text.chunks_after(start), Dialect(candidate.delimiter), first_line, text.name):
        if block.text[: block.end].strip(filler):
            raise RunError(f"{text.name} has no header in its first {SAMPLE_ROWS} lines and 1 MiB. Set `header_row`.")
    return None


def _sample(head: bytes, start: int) -> bytes:
    """The first lines from `start` on, in the form of a block."""
    filled_from = len(head) - len(head[start:].lstrip())
    end = filled_from + _start_of_line(head[filled_from:], SAMPLE_ROWS + 1)
    is_whole = end == len(head) < HEAD_BYTES
    return b"\n" + head[start:end] + (b"\n" if is_whole else b"")


def _best_candidate(sample: bytes, delimiter: str | None, first_line: int, config: TableConfig) -> _Candidate:
    if delimiter:
        return _Candidate(sample, delimiter, first_line, config)
    candidates = [_Candidate(sample, mark, first_line, config) for mark in DELIMITERS if mark.encode() in sample]
    best = max(candidates, key=_Candidate.fit) if len(candidates) > 1 else next(iter(candidates), None)
    lone = _delimiter_of_one_column(best) if best else ","
    return best if best and not lone else _Candidate(sample, lone or ",", first_line, config)


def _under_header(candidate: _Candidate, start: int, text: Text, config: TableConfig) -> Layout:
    block, record, header, body = candidate.block, candidate.records[candidate.top], candidate.header, candidate.body
    place = f"{text.name}, line {header.number}"
    limits.check_columns(header.width, place)
    if not is_utf_8(block.record(record)) or b"\0" in block.record(record):
        raise RunError(f"{place}: the header is not text in {text.encoding}. Check `path`, or set `encoding`.")
    if block.misquoted[record]:
        raise RunError(
            f"{place}: a quote in the header is not closed at the end of its cell. Close it there, or set `delimiter`."
        )
    if config.header_row is None:
        _check_header(candidate, text.name)
    elif header.number != config.header_row:
        raise RunError(f"{text.name}, line {config.header_row}: `header_row` names a blank line. Count from 1.")
    width = _width(header, body)
    end, last_line = int(block.spans[record, 1]), int(block.lines[record, 1])
    offset = start - 1 + end + (2 if block.text[end : end + 2] == b"\r\n" else 1)
    names = header.cells[:width]
    body = [row for row in body if row.width == width]
    if len(names) < width:
        body = [Row(row.number, row.cells[: len(names)]) for row in body]
    dialect = Dialect(candidate.delimiter, candidate.is_padded())
    return Layout(dialect, header.number, names, width, offset, last_line + 1, body)


def _check_header(candidate: _Candidate, name: str) -> None:
    first, header, body = candidate.rows[0], candidate.header, candidate.body
    if looks_like_data(header, body):
        raise missing_header(f"{name}, line {header.number}", usual_width([header, *body]))
    if is_lone_title(header, body):
        raise missing_header(f"{name}, line {body[0].number}", usual_width(body))
    # `name` above `Doe, John` reads just like a title above a header.
    may_be_one_column = first.width == 1 and header.number - first.number == candidate.top > 0
    if may_be_one_column and (" " not in first.cells[0] or candidate.is_padded()) and not heads_values(header, body):
        raise RunError(
            f"{name}, line {first.number}: this may be a title, or the header of a single column. "
            "Set `header_row`, and for a single column a `delimiter` that its values do not hold."
        )


def _refuse_quoted_lines(candidate: _Candidate, name: str) -> None:
    """A spreadsheet that expected another delimiter saves each line of a table as one cell."""
    header, body = candidate.header, candidate.body
    if header.filled != 1 or not body or not candidate.block.record(candidate.records[candidate.top]).startswith(b'"'):
        return
    for mark in DELIMITERS:
        count = header.cells[0].count(mark)
        if count and f"{mark} " not in header.cells[0] and all(row.cells[0].count(mark) >= count for row in body):
            raise RunError(
                f"{name}, line {header.number}: each whole line is in quotes, as when a spreadsheet has opened a table "
                "as one column. Use the file as it was exported, or set `delimiter` if it really is one column."
            )


def _delimiter_of_one_column(candidate: _Candidate) -> str | None:
    """The delimiter to read with, if the file is a single column in which this one only seems to split cells."""
    rows = candidate.rows
    if not rows or rows[0].width > 1:
        return None
    if any(row.width > 1 for row in rows) and all(_DECIMAL_COMMA.fullmatch(",".join(row.cells)) for row in rows[1:]):
        return ";" if candidate.delimiter == "," else None
    return "," if candidate.delimiter != "," and usual_width(rows) == 1 and candidate.top == 0 else None


def _width(header: Row, body: list[Row]) -> int:
    """The header's, unless it or all of the rows end in delimiters that the other lacks."""
    width = usual_width(body)
    usual = (row for row in body if row.width == width)
    if _trimmed(header) <= width < header.width:
        return width
    trailing = width > header.width and all(row.width != header.width for row in body)
    return width if trailing and 2 * sum(_trimmed(row) <= header.width for row in usual) > len(body) else header.width


def _trimmed(row: Row) -> int:
    """Its width without the empty cells at its end."""
    return next(width for width in range(row.width, 0, -1) if row.cells[width - 1])


def _start_of_line(text: bytes, number: int) -> int:
    if number == 1:
        return 0
    end = next(islice((_LINE_END if b"\r" in text else _LINE_FEED).finditer(text), number - 2, None), None)
    return end.end() if end else len(text)


def _unquoted(cells: list[bytes]) -> tuple[str, ...]:
    texts = [cell.decode("utf-8", "replace").removesuffix("\x1a").strip() for cell in cells]
    return tuple(
        [text[1:-1].replace('""', '"').strip() if text and text[0] == '"' == text[-1] else text for text in texts]
    )
