"""Where the records of a piece of CSV text start and end.

Arrow's reader forgives a quote that is never closed, and does not say on which line a record is. So the quoting is
checked here, and Arrow gets only whole records.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.reading.text import read_on
from faucet_dagster.core import bits
from faucet_dagster.core.bits import Bits, Flags, Positions
from faucet_dagster.core.errors import RunError

_NOWHERE: Positions = np.empty(0, np.intp)


@dataclass(frozen=True)
class Dialect:
    """`padded` is for a space after each delimiter."""

    delimiter: str
    padded: bool = False


class Block:
    """A piece of CSV text. It starts with a line end, which is that of the line before `first_line`.

    Its whole records stop at `end`, a line end too. The rest belongs to the next block.
    """

    def __init__(self, text: bytes, dialect: Dialect, first_line: int) -> None:
        self.text = text
        self.dialect = dialect
        self.first_line = first_line
        self._bytes = np.frombuffer(text, np.uint8)
        returns, feeds = bits.find(text, b"\r"), bits.find(text, b"\n")
        self._breaks = returns | feeds
        self._line_ends = returns | (feeds & ~bits.following(returns))
        self._delimiters = bits.find(text, dialect.delimiter.encode())
        self._spaces_by_quotes = np.empty((0, 2), np.intp)
        self._misquoted = self._runaway = _NOWHERE
        self._quoted = self._pair_quotes()
        self.end = bits.last_position(self._breaks & ~self._quoted)

    def line_at(self, position: int) -> int:
        return self.first_line - 1 + bits.count_before(self._line_ends, position)

    @property
    def runaway_quote(self) -> int | None:
        """Where a quote opens that takes in other lines and then closes in the middle of a cell."""
        return int(self._runaway[0]) if len(self._runaway) and self._runaway[0] < self.end else None

    @property
    def is_plain(self) -> bool:
        """Whether Arrow reads the text rightly as it is."""
        return not (self.dialect.padded or len(self._spaces_by_quotes) or len(self._misquoted))

    @cached_property
    def spans(self) -> Positions:
        """The start and the end of each record. An empty line is none."""
        breaks = bits.positions(self._breaks & ~self._quoted)
        spans = np.column_stack([breaks[:-1] + 1, breaks[1:]])
        return spans[spans[:, 0] < spans[:, 1]]

    @cached_property
    def lines(self) -> Positions:
        """The first and the last line of each record."""
        return self.first_line - 1 + np.searchsorted(bits.positions(self._line_ends), self.spans)

    @cached_property
    def widths(self) -> Positions:
        return np.diff(np.searchsorted(self._separators, self.spans))[:, 0] + 1

    @cached_property
    def misquoted(self) -> Flags:
        """The records in which text follows a closing quote."""
        return np.diff(np.searchsorted(self._misquoted, self.spans))[:, 0] > 0

    def record(self, index: int) -> bytes:
        start, end = self.spans[index].tolist()
        return self.text[start:end]

    def cells(self, index: int) -> list[bytes]:
        """One record's cells as they are written, with their quotes and spaces."""
        start, end = self.spans[index].tolist()
        first, last = self._separators.searchsorted((start, end))
        cuts = self._separators[first:last].tolist()
        return [self.text[left + 1 : right] for left, right in zip([start - 1, *cuts], [*cuts, end], strict=True)]

    def all_cells(self) -> list[bytes]:
        """The cells of each record in turn. `widths` says how many each has."""
        separators = self._separators[self._separators < self.end]
        starts = np.sort(np.concatenate([self.spans[:, 0], separators + 1])).tolist()
        ends = np.sort(np.concatenate([self.spans[:, 1], separators])).tolist()
        text = self.text
        return [text[start:end] for start, end in zip(starts, ends, strict=True)]

    def plain_text(self, records: Flags) -> bytes:
        """Those records alone, less the spaces that are no part of a cell."""
        keep = ~_covered(self.spans[~records], len(self.text))
        keep &= ~_covered(self._spaces_by_quotes, len(self.text))
        keep[self.end + 1 :] = False
        if self.dialect.padded:
            after = self._separators[self._separators < self.end] + 1
            keep[after[self._bytes[after] == ord(" ")]] = False
        return self._bytes[keep].tobytes()

    @cached_property
    def _separators(self) -> Positions:
        return bits.positions(self._delimiters & ~self._quoted)

    def _pair_quotes(self) -> Bits:
        """What is inside quotes. Where each quote is at a cell's edge or doubled, they simply alternate."""
        quotes = bits.find(self.text, b'"')
        inside = bits.between(quotes)
        edges = self._breaks | self._delimiters | quotes
        opens_midway = quotes & inside & ~bits.following(edges)
        closes_midway = bits.following(quotes & ~inside) & ~edges
        faults = np.bitwise_or(opens_midway, closes_midway)
        return self._trace_quotes() if bits.count_before(faults, len(self.text)) else inside

    def _trace_quotes(self) -> Bits:
        """The slower way, cell by cell: a quote opens a cell only at its start, and is a plain mark elsewhere."""
        edge = re.escape(self.dialect.delimiter.encode()) + rb"\r\n"
        spaces = b"" if self.dialect.delimiter == " " else b" *"
        before = spaces if self.dialect.padded else b""
        pattern = rb'[%b](%b)("[^"]*(?:""[^"]*)*"?)(%b)' % (edge, before, spaces)
        found = [(match.start(1), *match.span(2), match.end()) for match in re.finditer(pattern, self.text)]
        cells = np.array(found, np.intp).reshape(-1, 4)
        padding = np.concatenate([cells[:, :2], cells[:, 2:]])
        self._spaces_by_quotes = padding[padding[:, 0] < padding[:, 1]]
        closed = cells[cells[:, 3] < len(self.text)]
        misquoted = closed[~np.isin(self._bytes[closed[:, 3]], list(self.dialect.delimiter.encode() + b"\r\n"))]
        self._misquoted = misquoted[:, 1]
        spans_lines = np.diff(np.searchsorted(bits.positions(self._breaks), misquoted[:, 1:3]))[:, 0] > 0
        self._runaway = self._misquoted[spans_lines]
        return bits.pack(_covered(cells[:, 1:3], len(self.text)))


def blocks(chunks: Iterator[bytes], dialect: Dialect, first_line: int, name: str) -> Iterator[Block]:
    rest, is_last = b"\n", False
    while not is_last:
        text, is_last = read_on(chunks, rest)
        if is_last and text == b"\n":
            return
        block = Block(text + b"\n" if is_last else text, dialect, first_line)
        if block.runaway_quote is not None:
            raise _unclosed(name, block.line_at(block.runaway_quote))
        rest, first_line = block.text[block.end :], block.line_at(block.end + 1)
        if is_last and len(rest) > 1:
            raise _unclosed(name, first_line)
        limits.check_record(len(rest), f"{name}, line {first_line}", "Look for a quote that is never closed.")
        yield block


def _unclosed(name: str, line: int) -> RunError:
    return RunError(
        f"{name}, line {line}: a quote is never closed, so the records after it cannot be told apart. "
        "Close it, and double each quote inside a quoted cell."
    )


def _covered(spans: Positions, size: int) -> Flags:
    """The bytes in spans that do not overlap."""
    bounds = np.concatenate([[0], np.sort(spans, axis=None), [size]])
    return np.repeat(np.arange(len(bounds) - 1) % 2 == 1, np.diff(bounds))
