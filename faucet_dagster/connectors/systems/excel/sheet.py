"""A sheet's cells, spelt as a clean CSV file would spell them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.reading.spelling import DecimalMark
from faucet_dagster.connectors.reading.tables.grid import Grid
from faucet_dagster.connectors.reading.tables.sample import Row
from faucet_dagster.core.batch import Unreadable
from faucet_dagster.core.deferred import pa, pc
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.values.arrays import amend, concat, matches


@dataclass(frozen=True)
class Flaw:
    """A cell whose value cannot be had. `what` completes "the cell ..."."""

    what: str
    shown: str = "#VALUE!"


class Digits(str):
    """A number that is already spelt, as a float would not do it justice."""

    __slots__ = ()


Cell = str | bool | int | float | datetime | date | time | timedelta | Flaw
"""An empty one is empty text."""

UNCALCULATED = Flaw("holds a formula with no saved result. Open the workbook and save it again")
BAD_DATE = Flaw("is formatted as a date, and lies outside the days that Excel knows")
_DIGITS = re.compile(r"[0-9]+([.eE][0-9]+)?")
_SHOWN_MARK = re.compile(
    r"\D{0,5}(?:[0-9][0-9 .'’\u00a0\u202f]*(,)(?:[0-9]{1,2}|[0-9]{4,})|[0-9]{1,3}(?:\.[0-9]{3})+(,)[0-9]+"
    r"|[0-9][0-9 ,'’\u00a0\u202f]*(\.)(?:[0-9]{1,2}|[0-9]{4,})|[0-9]{1,3}(?:,[0-9]{3})+(\.)[0-9]+)\D{0,5}"
)
_SHEET_BATCH_CELLS = limits.BATCH_CELLS // 10


def error_cell(shown: str) -> Flaw:
    return Flaw("holds an error in place of a value", shown)


def zero_padded(number: float, number_format: str) -> str | None:
    """A code as the sheet shows it, if it is a number in a format like `00000`."""
    is_code = len(number_format) > 1 and not number_format.strip("0") and number >= 0 and number.is_integer()
    return str(int(number)).zfill(len(number_format)) if is_code else None


def check_extent(rows: int, columns: int, place: str) -> None:
    if rows * columns > limits.SHEET_CELLS:
        raise RunError(
            f"{place} spans more than the limit of {limits.SHEET_CELLS:,} cells. Clear stray cells far from the table."
        )


@dataclass
class ColumnContent:
    has_numbers: bool = False
    has_fractions: bool = False
    has_times_of_day: bool = False
    has_digits_as_text: bool = False
    marks_in_text: set[str] = field(default_factory=set)
    """The decimal marks that numbers stored as text leave no doubt of."""

    @property
    def is_codes(self) -> bool:
        """Digits that were stored as text stay text, unless real numbers or amounts like `7,50` share their column."""
        return self.has_digits_as_text and not self.has_numbers and "," not in self.marks_in_text


@dataclass(frozen=True, repr=False)
class _Stored:
    """Rows, compressed: a workbook is parsed once, and many may be held."""

    packed: pa.Buffer
    numbers: list[int]
    flaws: dict[int, str]
    floats: dict[int, pa.BooleanArray]


class Body:
    """The rows under a header, each with its number. None is blank, and all have `width` cells.

    Real fractions are spelt like the texts in their column, so that one form reads both. `marks` says how.
    """

    def __init__(
        self, place: str, width: int, rows: Iterator[tuple[int, Sequence[Cell]]], decimal: DecimalMark | None
    ) -> None:
        self._place = place
        self.columns = [ColumnContent() for _ in range(width)]
        step = max(1, _SHEET_BATCH_CELLS // width)
        self._stored = [self._store(some) for some in iter(lambda: list(islice(rows, step)), [])]
        self.marks: dict[int, DecimalMark] = {
            index: decimal or ("," if content.marks_in_text == {","} else ".")
            for index, content in enumerate(self.columns)
            if content.has_fractions
        }

    def grids(self) -> Iterator[Grid]:
        return map(self._grid, self._stored)

    def _store(self, rows: list[tuple[int, Sequence[Cell]]]) -> _Stored:
        flaws: dict[int, str] = {}
        floats = {}
        columns = []
        for index, cells in enumerate(zip(*(cells for _, cells in rows), strict=True)):
            kinds = set(map(type, cells))
            _survey(self.columns[index], cells, kinds)
            if Flaw in kinds:
                why = f"the cell in column {index + 1} "
                flaws = {row: why + cell.what for row, cell in enumerate(cells) if isinstance(cell, Flaw)} | flaws
            if float in kinds:
                floats[index] = pa.array([type(cell) is float for cell in cells], pa.bool_())
            columns.append(pa.array([_spell(cell) or None for cell in cells], pa.string()))
        batch = pa.RecordBatch.from_arrays(columns, list(map(str, range(len(columns)))))
        packed = pa.BufferOutputStream()
        with pa.ipc.new_stream(packed, batch.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_batch(batch)
        return _Stored(packed.getvalue(), [number for number, _ in rows], flaws, floats)

    def _grid(self, stored: _Stored) -> Grid:
        cells = pa.ipc.open_stream(stored.packed).read_next_batch()
        for index, content in enumerate(self.columns):
            if content.has_times_of_day:
                cells = cells.set_column(index, str(index), _with_midnights(cells.column(index)))
            if self.marks.get(index) == "," and index in stored.floats:
                cells = cells.set_column(index, str(index), amend(cells[index], stored.floats[index], _with_commas))

        def reject(offset: int, why: str) -> Unreadable:
            text = "\t".join(column[offset].as_py() or "" for column in cells.columns)
            return Unreadable(offset, f"{self._place}, row {stored.numbers[offset]}: {why}", text)

        return Grid(cells, (), reject).without(stored.flaws)


def as_row(number: int, cells: Iterable[Cell]) -> Row:
    return Row(number, tuple(_spell(cell).strip() for cell in cells))


def _survey(content: ColumnContent, cells: Sequence[Cell], kinds: set[type]) -> None:
    content.has_numbers |= not kinds.isdisjoint((int, float, Digits))
    content.has_times_of_day |= datetime in kinds
    if float in kinds:
        content.has_fractions |= any(type(cell) is float and not cell.is_integer() for cell in cells)
    if str in kinds:
        texts = {cell for cell in cells if type(cell) is str}
        content.has_digits_as_text |= any(map(_DIGITS.fullmatch, texts))
        shown = filter(None, map(_SHOWN_MARK.fullmatch, texts))
        content.marks_in_text.update(match[match.lastindex or 0] for match in shown)


def _with_commas(texts: pa.StringArray) -> pa.StringArray:
    return pc.replace_substring(texts, ".", ",")


def _with_midnights(texts: pa.StringArray) -> pa.StringArray:
    """A sheet does not tell a date from its midnight."""
    return amend(texts, matches(texts, "[0-9]{4}-[0-9]{2}-[0-9]{2}"), lambda dates: concat(dates, " 00:00:00"))


def _spell(cell: Cell) -> str:
    match cell:
        case str():
            return cell
        case float():
            return _spell_number(cell)
        case bool():
            return str(cell).lower()
        case timedelta():
            hours, rest = divmod(abs(cell), timedelta(hours=1))
            return f"{'-' if cell.days < 0 else ''}{hours:02}{str(rest).removeprefix('0')}"
        case Flaw():
            return cell.shown
    return str(cell)


def _spell_number(number: float) -> str:
    """With Excel's 15 digits, so that 0.1 + 0.2 is the 0.3 that the sheet shows."""
    if number.is_integer() and abs(number) <= 2**53:
        return str(int(number))
    text = f"{number:.15g}"
    return f"{Decimal(text):f}" if "e" in text and 1e-15 <= abs(number) < 1e30 else text
