"""Rows that have the shape of data and are not: a second header, units, totals and notes.

Arrow picks the few rows that could be one by their first cell, and only those are looked at closely.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.connectors.reading.tables import totals
from faucet_dagster.connectors.reading.tables.grid import Grid
from faucet_dagster.connectors.reading.tables.header import heads_values
from faucet_dagster.connectors.reading.tables.sample import NUMERIC, VALUES, Look, Row, column_looks, is_units
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.values.arrays import edge_bytes, flags

# Files that were joined end to end leave a byte-order mark before each header.
_PADDING = ' \t\ufeff"'
_PROSE = re.compile(r"^\W*[^\W\d]{3,}\S* +\S")
_FOOTER = (
    r"(?i)^\W*(?:(?:sources?|notes?|quelle|stand|totals?|rows|records|count) ?:|copyright |end of (?:report|file)"
    r"|(?:report )?(?:generated|exported|printed|created|downloaded)(?::| on | at | by | from ))|^©"
)
_FINALS = [ord(case(word[-1])) for word in totals.ENDINGS for case in (str.lower, str.upper)]
_IS_FINAL = np.isin(np.arange(256), _FINALS)
_RULE = re.compile(r"[-=+ ]*")
_ANOTHER_TABLE = "a second header, with other columns, starts another table. Give each table a file of its own."


class Strays:
    """Finds the stray rows of a table, given a sample `body` of its rows. `reread` gives the whole table again."""

    def __init__(self, header: Sequence[str], body: Sequence[Row], reread: Callable[[], Iterable[Grid]]) -> None:
        self._header = tuple(header)
        self._names = tuple(map(fold, header))
        body = [row for row in body if row.width == len(header)]
        self._subheader = body[0].cells if body and _is_subheader(body[0], body[1:]) else ()
        data = [row for row in body if row.cells not in (self._header, self._subheader)]
        data = [row for row in data if not (totals.label_of(row) or _is_footer(row))]
        self._looks = column_looks(data, len(header))
        self._lead = next((index for index, look in enumerate(self._looks) if look is not Look.EMPTY), 0)
        self._figures = [index for index, look in enumerate(self._looks) if look in NUMERIC or look is Look.DATE]
        self._set_apart = {row.cells for row in _set_apart(body)}
        self._totals = totals.Totals(data, self._looks, reread)
        self._words, self._is_initial = _first_words((*self._header, *self._subheader))

    def remove(self, grids: Iterable[Grid]) -> Iterator[Grid]:
        """Makes stray rows unreadable. Each grid waits for the next, as the table's last row is judged more closely."""
        held = None
        for grid in grids:
            if held is not None:
                yield held.without(self._find(held, last=None))
            held = grid
        if held is not None:
            yield held.without(self._find(held, last=held.cells.num_rows - 1 if held.ends_in_a_row else None))

    def _find(self, grid: Grid, last: int | None) -> dict[int, str]:
        found = (*self._labelled(grid.cells), *self._subtotals(grid.cells), *self._lone(grid.cells))
        suspects = sorted({*found, *self._wordy(grid.cells), *(() if last is None else (last,))})
        if not suspects:
            return {}
        picked = grid.cells.slice(suspects[0], 1) if len(suspects) == 1 else grid.cells.take(suspects)
        columns = (column.to_pylist() for column in picked.columns)
        reasons = {}
        for index, cells in zip(suspects, zip(*columns, strict=True), strict=True):
            row = Row(index, tuple(map(_bare, cells)))
            if self._starts_another_table(row):
                raise RunError(grid.reject_row(index, _ANOTHER_TABLE).message)
            if what := self._name_stray(row, is_last=index == last):
                reasons[index] = f"{what} is not data. Remove it, or set `keep_stray_rows`"
        return reasons

    def _labelled(self, cells: pa.RecordBatch) -> list[int]:
        """The rows whose first filled cell is a word of the header, or starts like a label of totals."""
        first = cells.column(0) if cells.column(0).null_count == 0 else pc.coalesce(*cells.columns)
        rows = np.flatnonzero(self._is_initial[edge_bytes(first)])
        if not len(rows):
            return []
        words = pc.utf8_lower(pc.utf8_trim(first.take(rows), _PADDING))
        is_label = pc.match_substring_regex(words, rf"^(?:{'|'.join(totals.LABELS)})(?:\PL|$)")
        return list(rows[flags(pc.or_(is_label, pc.is_in(words, self._words)))].tolist())

    def _subtotals(self, cells: pa.RecordBatch) -> list[int]:
        """The rows whose first cell ends like `North Total`."""
        first = cells.column(self._lead)
        rows = np.flatnonzero(_IS_FINAL[edge_bytes(first, last=True)])
        if not len(rows):
            return []
        is_label = pc.match_substring_regex(first.take(rows), f"(?i) (?:{'|'.join(totals.ENDINGS)})$")
        return list(rows[flags(is_label)].tolist())

    def _wordy(self, cells: pa.RecordBatch) -> list[int]:
        """The rows with a letter at the start of every column of figures."""
        if len(self._figures) < 2 and not (self._figures and self._set_apart):
            return []
        rows = np.arange(cells.num_rows)
        for index in self._figures:
            rows = rows[edge_bytes(cells.column(index))[rows] >= ord("A")]
            if not len(rows):
                return []
        is_wordy = pc.match_substring_regex(cells.column(self._figures[0]).take(rows), r"^\pL\D*$")
        return list(rows[flags(is_wordy)].tolist())

    def _lone(self, cells: pa.RecordBatch) -> list[int]:
        """The rows with nothing but a first cell: a footer's words, or several words in a column for values."""
        first, *others = cells.columns[self._lead :]
        if not others or not all(column.null_count for column in others):
            return []
        words = rf"{_FOOTER}|\pL{{3}}.* " if self._looks[self._lead] in VALUES and len(others) > 1 else _FOOTER
        is_lone = reduce(pc.and_, map(pc.is_null, others), pc.match_substring_regex(first, words))
        return list(pc.indices_nonzero(is_lone).to_pylist())

    def _name_stray(self, row: Row, *, is_last: bool) -> str | None:
        if row.filled and (row.cells == self._header or (row.width > 1 and tuple(map(fold, row.cells)) == self._names)):
            return "a repeated header"
        if row.cells == self._subheader:
            return "a rule under the header" if _is_rule(row) else "a row of units or of further names"
        if self._totals.include(row, is_last=is_last):
            return "a row of totals"
        if not is_last and len(self._figures) > 1 and _is_all_names(row):
            return "a second header"
        return "a note" if row.filled == 1 and self._is_note(row) else None

    def _is_note(self, row: Row) -> bool:
        text, displaces_a_value = row.cells[self._lead], self._displaces_a_value(row, self._lead)
        if _is_footer(row):
            return displaces_a_value or any(not row.cells[index] for index in self._totals.always_filled)
        return row.width - self._lead > 2 and displaces_a_value and bool(_PROSE.search(text))

    def _starts_another_table(self, row: Row) -> bool:
        """Other names after a blank row, or most of the header's in another order. What follows would be misread."""
        if row.cells in self._set_apart and self._figures and _is_all_names(row):
            return tuple(map(fold, row.cells)) != self._names and not totals.label_of(row)
        names = tuple(map(fold, row.cells))
        shared = len(set(names) & set(self._names) - {""})
        if names == self._names or row.cells == self._subheader or shared < 2 or 2 * shared < row.width:
            return False
        return not row.has_values and any(self._displaces_a_value(row, index) for index in range(row.width))

    def _displaces_a_value(self, row: Row, column: int) -> bool:
        return row.looks[column] is Look.WORDS and self._looks[column] in VALUES


@lru_cache(maxsize=8)  # Most files of a folder have one header.
def _first_words(header: tuple[str, ...]) -> tuple[pa.StringArray, NDArray[np.bool_]]:
    """The header's words in lower case, and which bytes may start one of them or a label of totals."""
    words = pc.utf8_lower(pc.utf8_trim(pa.array([word for word in header if word], pa.string()), _PADDING))
    initials = "".join(word[:1] for word in (*words.to_pylist(), *totals.LABELS))
    return words, np.isin(np.arange(256), [initial.encode()[0] for initial in initials + initials.upper() + _PADDING])


def _is_all_names(row: Row) -> bool:
    is_words = set(row.looks) == {Look.WORDS} and not re.search("[0-9]", "".join(row.cells))
    return is_words and len(set(row.cells)) == row.width > 1


def _set_apart(rows: Sequence[Row]) -> Iterator[Row]:
    """The rows of words that have a blank row above them, and none below."""
    for above, row, below in zip(rows, rows[1:], rows[2:], strict=False):
        if row.number > above.number + 1 and below.number == row.number + 1 and not row.has_values:
            yield row


def _is_footer(row: Row) -> bool:
    return row.filled == 1 < row.width and bool(re.search(_FOOTER, "".join(row.cells)))


def _is_rule(row: Row) -> bool:
    """Dashes, as database clients print them under the names."""
    return row.filled == row.width and max(map(len, row.cells)) > 2 and all(map(_RULE.fullmatch, row.cells))


def _is_subheader(row: Row, below: Sequence[Row]) -> bool:
    if is_units(row, below) or _is_rule(row):
        return True
    has_digits = any(re.search("[0-9]", cell) for cell in row.cells)
    return len(below) > 1 and not has_digits and heads_values(row, below, at_least=2)


def _bare(cell: str | None) -> str:
    text = cell or ""
    return (text.strip(_PADDING) if text.startswith("\ufeff") else text).strip()
