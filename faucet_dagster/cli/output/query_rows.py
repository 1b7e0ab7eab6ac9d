"""A query's rows, for a person or as JSON."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa

from faucet_dagster.cli.output.columns import laid_out
from faucet_dagster.core.errors import ConfigError


def as_records(rows: pa.Table) -> list[dict[str, Any]]:
    names = list(_distinct(rows.schema.names))
    return [dict(zip(names, row, strict=True)) for row in zip(*_columns(rows), strict=True)]


def as_text(rows: pa.Table) -> str:
    cells = zip(*(map(_text, values) for values in _columns(rows)), strict=True)
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    are_numbers = [any(test(field.type) for test in tests) for field in rows.schema]
    lines = laid_out([rows.schema.names, *cells], are_numbers, ruled=True)
    return "\n".join([*lines, f"({len(rows):,} row{'s' * (len(rows) != 1)})"])


def _columns(rows: pa.Table) -> Iterator[list[Any]]:
    for name, values in zip(rows.schema.names, rows.columns, strict=True):
        try:
            yield [*map(_span, values.to_pylist())] if pa.types.is_interval(values.type) else values.to_pylist()
        except (OverflowError, ValueError):
            raise ConfigError(f"the column {name} has a value that cannot be printed. Cast it with ::text.") from None


def _span(interval: pa.MonthDayNano | None) -> timedelta | None:
    """A month is 30 days, as it is when DuckDB compares intervals."""
    if interval is None:
        return None
    return timedelta(days=30 * interval.months + interval.days, microseconds=interval.nanoseconds // 1000)


def _text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case datetime():
            return str(value).replace("+00:00", "Z")
        case list() | tuple():
            return f"[{', '.join(map(_text, value))}]"
        case dict():
            return f"{{{', '.join(f'{key}: {_text(inner)}' for key, inner in value.items())}}}"
    return str(value)


def _distinct(names: Sequence[str]) -> Iterator[str]:
    """A join gives two columns one name, and an object's keys must differ."""
    given: set[str] = set()
    for name in names:
        free, number = name, 0
        while free in given or (number and free in names):
            number += 1
            free = f"{name}_{number}"
        given.add(free)
        yield free
