"""Finds the header below any titles."""

import re
from collections.abc import Sequence
from statistics import median_low

from faucet_dagster.connectors.reading.tables.sample import (
    NUMERIC,
    VALUES,
    Look,
    Row,
    column_looks,
    is_units,
    usual_width,
)
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold

_REMARK = re.compile(r"^#|:$|: |\b(19|20)[0-9]{2}\b")


class MissingHeaderError(RunError):
    width: int
    """How many columns need a name."""


def find_header(rows: Sequence[Row]) -> int:
    """The header's index among rows that are not blank: 0, unless a later row shows the first to be a title."""
    start = _end_of_particulars(rows)
    return start + _header_among(rows[start:])


def _end_of_particulars(rows: Sequence[Row]) -> int:
    """How many rows like `Account:,123` stand above a wider table. On a short statement they outnumber its rows."""
    end = next((index for index, row in enumerate(rows) if row.filled > 2), 0)
    above, row, below = rows[:end], rows[end], rows[end + 1 :]
    if len(above) < 2 or not below or usual_width(below) != row.width or looks_like_data(row, below):
        return 0
    are_labelled = 2 * sum(other.cells[0].endswith(":") for other in above) > len(above)
    is_set_apart = row.number > above[-1].number + 1 and _runs_on(row, below)
    # Particulars are of several kinds, where the values in a table's column are of one.
    kinds = {other.looks[1:2] for other in above[1:]} - {(Look.EMPTY,)}
    is_a_table = len(kinds) == 1 and not above[0].has_values and heads_values(above[0], above[1:])
    return end if (are_labelled or (is_set_apart and not is_a_table)) and heads_values(row, below) else 0


def _header_among(rows: Sequence[Row]) -> int:
    width, usual_fill = usual_width(rows), median_low(row.filled for row in rows)
    header = 0
    for index, row in enumerate(rows[1:], 1):
        if row.width != width:
            continue
        if _takes_over(rows[header], rows[index - 1], row, rows[index + 1 :]):
            header = index
        elif row.filled >= max(usual_fill, 2) and not row.cells[0].endswith(":") and _runs_on(row, rows[index + 1 :]):
            break  # The table has begun.
    return header


def looks_like_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether its cells are values like those under them. Years and dates may head columns of other numbers."""
    if not row.has_values or Look.EMAIL in row.looks:
        return row.has_values
    if not below:
        return Look.NUMBER in row.looks or row.looks[0] in VALUES
    pairs = zip(row.looks, column_looks(below, row.width), strict=True)
    alike = sum(own in VALUES and under in VALUES and not _heads(own, under) for own, under in pairs)
    return alike > 0 and alike >= sum(_above_values(row, below))


def is_surely_header(row: Row) -> bool:
    """Whether, as the first row, it is the header of any rows that are as wide."""
    has_values = row.has_values or Row(row.number, tuple(map(fold, row.cells))).has_values
    return row.filled == row.width > 1 and not has_values and not any(map(_REMARK.search, row.cells))


def is_lone_title(row: Row, below: Sequence[Row]) -> bool:
    """Whether it is one cell at the left, above a table that has no header of its own."""
    return row.filled == 1 and bool(row.cells[0]) and len(below) > 1 and all(other.filled > 1 for other in below)


def heads_values(row: Row, below: Sequence[Row], at_least: int = 1) -> bool:
    """Whether there are columns of numbers, dates or the like below it, and it has a name above each."""
    verdicts = _above_values(row, below)
    return len(verdicts) >= at_least and all(verdicts)


def missing_header(place: str, width: int) -> MissingHeaderError:
    error = MissingHeaderError(
        f"{place}: the header is missing, as this row looks like data. "
        "Name the columns with `columns`, or set `header_row` if there is a header."
    )
    error.width = width
    return error


def _takes_over(top: Row, above: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether `row`, which is as wide as the table, is the header and `top` a title. `above` is just before `row`."""
    is_fuller, is_misfit = row.filled > top.filled, row.width != top.width
    is_remark = top.has_values or any(map(_REMARK.search, top.cells))
    is_set_apart = row.number > above.number + 1 and _runs_on(row, below)
    is_remark |= row.width == 1 and is_set_apart and " " in top.cells[0]
    if not (is_fuller or is_misfit or is_remark) or row.filled < min(2, row.width):
        return False
    if looks_like_data(row, below) or (top.filled > 1 and is_units(row, below)):
        return False
    # A lone name after an unnamed column, as in `,total`, is a header.
    is_caption = top.filled == 1 and (bool(top.cells[0]) or row.filled > 2)
    if is_fuller and (is_caption or (is_set_apart and (is_misfit or is_remark))):
        return True
    if is_misfit or row.filled >= 2 * top.filled or (is_set_apart and row.filled >= top.filled):
        return heads_values(row, below)
    # The comma in `Orders, March 2024` can make a title just as wide as its table.
    if top.width == len(set(row.cells)) == 2 and heads_values(row, below, at_least=2):
        return True
    return is_fuller and not all(top.cells[1:]) and heads_values(row, below, at_least=2)


def _runs_on(row: Row, below: Sequence[Row]) -> bool:
    """Whether no blank row follows it."""
    return not below or below[0].number == row.number + 1


def _above_values(row: Row, below: Sequence[Row]) -> list[bool]:
    """For each of its filled cells above a column of values, whether it could be that column's name."""
    pairs = zip(row.looks, column_looks(below, row.width), strict=True)
    return [_heads(own, under) for own, under in pairs if under in VALUES and own is not Look.EMPTY]


def _heads(own: Look, under: Look) -> bool:
    return own is Look.WORDS or (under in NUMERIC and own not in (under, Look.NUMBER))
