"""Measures a table's partitions, in its own SQL."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

import pyarrow as pa

from faucet_dagster.connectors.aggregates.table import Answer, LiveTable
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import INSTANTS, NUMBERS, kind

EXACT_ROWS = 1_000_000

_COLUMNS_A_QUERY = 50
_COUNTABLE = (*NUMBERS, *INSTANTS, "string", "boolean", "time")
# NaN and the infinities fail both. The square of a larger number is no float.
FINITE = "ABS({0}) <= 1.7976931348623157e308"
_SQUARABLE = "ABS({0}) < 1e150"


class Statistic(StrEnum):
    ROW_COUNT = "row_count"
    ROWS_ADDED = "rows_added"
    NULL_RATE = "null_rate"
    MEAN = "mean"
    STDDEV = "stddev"
    P95 = "p95"
    DISTINCT_COUNT = "distinct_count"


class Metric(NamedTuple):
    statistic: Statistic
    column: str | None = None

    @property
    def name(self) -> str:
        return str(self.statistic) if self.column is None else f"{self.statistic}_{self.column}"


ROW_COUNT = Metric(Statistic.ROW_COUNT)
ROWS_ADDED = Metric(Statistic.ROWS_ADDED)


class Measure(NamedTuple):
    """`error` is the share by which an estimate may be off."""

    value: float
    error: float = 0


Profile = dict[date, dict[Metric, Measure]]
_ERRORS = {Statistic.DISTINCT_COUNT: 0.1, Statistic.P95: 0.01}


@dataclass(frozen=True)
class Window:
    """The days from `first` up to a moment. With no `column`, the whole table counts as that moment's day."""

    column: pa.Field | None
    first: date
    until: datetime


def measure(table: LiveTable, window: Window, columns: Sequence[pa.Field], personal: Collection[str]) -> Profile:
    """A day with no rows is left out, and so is a statistic that its values do not define."""
    days = _Days(table, window)
    profile: Profile = defaultdict(dict)
    for day, (rows,) in days.ask(["COUNT(*)"], days.rows([])):
        profile[day][ROW_COUNT] = Measure(float(rows))
    is_large = any(measures[ROW_COUNT].value > EXACT_ROWS for measures in profile.values())
    numbers = {each.name for each in columns if kind(each.type) in NUMBERS and each.name not in personal}
    found = [
        each
        for start in range(0, len(columns) if profile else 0, _COLUMNS_A_QUERY)
        for each in _aggregated(days, columns[start : start + _COLUMNS_A_QUERY], numbers, is_large=is_large)
    ]
    if profile and table.dialect.p95 is None:
        found += (each for name in sorted(numbers) for each in _ranked(days, name))
    for day, metric, value in found:
        if day in profile and value is not None and math.isfinite(float(value)):
            is_rough = is_large and table.dialect.rough_distinct is not None
            profile[day][metric] = Measure(float(value), _ERRORS.get(metric.statistic, 0) if is_rough else 0)
    return dict(profile)


@dataclass(frozen=True)
class _Days:
    table: LiveTable
    window: Window

    def rows(self, values: Sequence[str]) -> str:
        """A query for the window's rows, with their day as `d`."""
        day, where = self._partitioning()
        return f"SELECT {', '.join([f'{day} AS d', *values])} FROM {self.table.sql} WHERE {where}"

    def ask(self, aggregates: Sequence[str], rows: str) -> Iterator[tuple[date, Sequence[Any]]]:
        answer: Answer = self.table.ask(f"SELECT d, {', '.join(aggregates)} FROM ({rows}) q GROUP BY d")
        for day, *values in answer:
            if self.window.column is None:
                yield self.window.until.date(), values
            elif parsed := _as_day(day):
                yield parsed, values

    def _partitioning(self) -> tuple[str, str]:
        """The bounds are on the bare column, so that an index or a partition can serve them."""
        dialect, field, first, until = self.table.dialect, self.window.column, self.window.first, self.window.until
        if field is None:
            return "1", "1 = 1"
        column = self.table.column(field.name)
        match name := kind(field.type):
            case "string" | "null":
                low, high = (dialect.literal(str(day)) for day in (first, until.date() + timedelta(days=1)))
                text = dialect.as_text.format(column)
                return f"SUBSTR({text}, 1, 10)", f"{text} >= {low} AND {text} < {high}"
            case "date":
                low, high = dialect.date.format(first), dialect.date.format(until.date())
            case "timestamp" | "timestamptz":
                spelling = dialect.timestamp if name == "timestamp" else dialect.timestamptz
                low, high = map(spelling.format, (datetime.combine(first, time()), until.replace(tzinfo=None)))
            case _:
                raise RunError(f"'{field.name}' is of type {name}. Name a date or a timestamp in partition_by.")
        day = dialect.day_of.format(column)
        bounded = dialect.as_instant.format(day if name == "date" else column)
        return day, f"{bounded} BETWEEN {low} AND {high}"


def _aggregated(
    days: _Days, columns: Sequence[pa.Field], numbers: Collection[str], *, is_large: bool
) -> Iterator[tuple[date, Metric, Any]]:
    dialect, values = days.table.dialect, []
    distinct = (dialect.rough_distinct if is_large else None) or "COUNT(DISTINCT {0})"
    p95 = (dialect.rough_p95 if is_large else None) or dialect.p95
    asked: dict[Metric, str] = {}
    for place, column in enumerate(columns):
        values.append(f"{_counted(days.table, column)} AS c{place}")
        missing = dialect.as_float.format(f"COUNT(*) - COUNT(c{place})")
        asked[Metric(Statistic.NULL_RATE, column.name)] = f"{missing} / COUNT(*)"
        if kind(column.type) in _COUNTABLE:
            asked[Metric(Statistic.DISTINCT_COUNT, column.name)] = distinct.format(f"c{place}")
        if column.name in numbers:
            values.append(f"{_number(days.table, column.name)} AS n{place}")
            asked[Metric(Statistic.MEAN, column.name)] = f"AVG(n{place})"
            if p95:
                asked[Metric(Statistic.STDDEV, column.name)] = f"STDDEV_SAMP(n{place})"
                asked[Metric(Statistic.P95, column.name)] = p95.format(f"n{place}")
    for day, answers in days.ask(list(asked.values()), days.rows(values)):
        yield from ((day, metric, value) for metric, value in zip(asked, answers, strict=True))


def _ranked(days: _Days, column: str) -> Iterator[tuple[date, Metric, Any]]:
    """For a system with no percentile. The two values nearest to the 95th hundredth weigh in by how near they are."""
    ranked = (
        "SELECT d, n, n - AVG(n) OVER (PARTITION BY d) AS gap, "
        "ABS(100.0 * (ROW_NUMBER() OVER (PARTITION BY d ORDER BY n) - 1) "
        "- 95.0 * (COUNT(*) OVER (PARTITION BY d) - 1)) "
        f"AS far FROM ({days.rows([f'{_number(days.table, column)} AS n'])}) numbers WHERE n IS NOT NULL"
    )
    aggregates = ["SUM(CASE WHEN far < 100 THEN n * (100 - far) END) / 100", "SUM(gap * gap)", "COUNT(*)"]
    for day, (p95, squares, count) in days.ask(aggregates, ranked):
        yield day, Metric(Statistic.P95, column), p95
        if int(count) > 1:
            yield day, Metric(Statistic.STDDEV, column), math.sqrt(float(squares) / (int(count) - 1))


def _counted(table: LiveTable, field: pa.Field) -> str:
    """What is null where the column has no value, and distinct where its values are."""
    column = table.column(field.name)
    match kind(field.type):
        case "string":
            return table.dialect.as_text.format(column)
        case "float":
            return f"CASE WHEN {FINITE.format(table.dialect.as_float.format(column))} THEN {column} END"
    return column if kind(field.type) in _COUNTABLE else f"CASE WHEN {column} IS NOT NULL THEN 1 END"


def _number(table: LiveTable, column: str) -> str:
    number = table.dialect.as_float.format(table.column(column))
    return f"CASE WHEN {_SQUARABLE.format(number)} THEN {number} END"


def _as_day(given: Any) -> date | None:
    try:
        return date.fromisoformat(str(given)[:10])
    except ValueError:
        return None
