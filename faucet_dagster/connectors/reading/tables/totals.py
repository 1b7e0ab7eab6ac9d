"""Tells a row of totals from data. A word is not enough, as Total is also a company."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.reading.tables.grid import Grid
from faucet_dagster.connectors.reading.tables.sample import NUMERIC, VALUES, Look, Row

_SURE_LABELS = ("grand total", "subtotal", "sub-total", "sub total", "gesamtergebnis", "gesamtsumme", "zwischensumme")
_AVERAGES = ("average", "mean", "durchschnitt", "mittelwert", "moyenne", "promedio")
LABELS = (
    *_SURE_LABELS,
    *("total", "totals", "sum", "summe", "gesamt", "insgesamt", "totaal", "totale", "totalt", "totaux", "somme"),
    *("suma", "summa", "razem", "итого", "всего", "合計", "合计"),
    *("ergebnis", "overall", *_AVERAGES),
)
ENDINGS = ("total", "subtotal", "ergebnis", "summe")
"""A spreadsheet labels a group's subtotal with the group's name and one of these."""
_LABEL = re.compile(rf"(?P<word>{'|'.join(LABELS)})\b[ :]*(?P<more>.{{0,40}})", re.IGNORECASE)
_GROUP_LABEL = re.compile(rf".{{1,60}} (?P<word>{'|'.join(ENDINGS)}):?(?P<more>)", re.IGNORECASE)
_FEWEST_ADDENDS = 3


def label_of(row: Row) -> re.Match[str] | None:
    first = next(filter(None, row.cells), "")
    return None if first.isdecimal() else _LABEL.fullmatch(first) or _GROUP_LABEL.fullmatch(first)


class Totals:
    """Judges rows against a sample of `data`, whose columns have these `looks`. `reread` gives the whole table."""

    def __init__(self, data: Sequence[Row], looks: Sequence[Look], reread: Callable[[], Iterable[Grid]]) -> None:
        self._looks = looks
        self._reread = reread
        # With one gap, `3` under `1` and `2` is as likely a row that lacks its key.
        self._telling_gaps = 1 if len(data) > _FEWEST_ADDENDS else 2
        # The last row is left out, as it may be one of totals with no label.
        columns = zip(*(row.cells for row in data[:-1] or data), strict=True)
        self.always_filled = [index for index, cells in enumerate(columns) if all(cells)]

    def include(self, row: Row, *, is_last: bool) -> bool:
        filled = [index for index, look in enumerate(row.looks) if look is not Look.EMPTY]
        gaps = [index for index in self.always_filled if not row.cells[index]]
        label = label_of(row)
        if label is None:
            lacks_keys = len(gaps) >= self._telling_gaps and gaps[0] == 0
            return is_last and lacks_keys and _are_figures(row, filled) and self._add_up(row, filled)
        label_column, *figures = filled
        is_bare, displaces_a_value = not label["more"], self._looks[label_column] in VALUES
        if not _are_figures(row, figures):
            return is_bare and displaces_a_value
        lacks_a_key = any(index < label_column or self._looks[index] is not Look.NUMBER for index in gaps)
        if displaces_a_value or (is_bare and (lacks_a_key or label["word"].lower() in _SURE_LABELS)):
            return True
        return is_last and label["word"].lower() not in _AVERAGES and self._add_up(row, figures)

    def _add_up(self, last: Row, columns: Sequence[int]) -> bool:
        """Whether a figure in the last row is the sum of those above it, with either decimal mark."""
        figures = {(index, mark): _sum(pa.array([last.cells[index]]), mark) for index in columns for mark in ".,"}
        above = {key: -figure for key, figure in figures.items()}
        for grid in self._reread():
            for index, mark in above:
                above[index, mark] += _sum(grid.cells.column(index), mark)
        return any(figure and math.isclose(above[key], figure, rel_tol=1e-4) for key, figure in figures.items())


def _are_figures(row: Row, columns: Sequence[int]) -> bool:
    return bool(columns) and all(row.looks[index] in NUMERIC for index in columns)


def _sum(cells: pa.Array, decimal_mark: str) -> float:
    plain = pc.replace_substring(pc.replace_substring_regex(cells, f"[^-0-9{decimal_mark}]", ""), ",", ".")
    numbers = plain.filter(pc.match_substring_regex(plain, r"^-?[0-9]{1,30}(\.[0-9]+)?$"))
    return float(pc.sum(numbers.cast(pa.float64()), min_count=0).as_py())
