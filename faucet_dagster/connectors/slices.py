"""The part of a target that one partition replaces, and what it means in a column of each type."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import reduce
from typing import Any

from faucet_dagster.core.deferred import pa, pc
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import kind
from faucet_dagster.core.values.arrays import unwrapped

Point = str | int | date | datetime

_COMPARED_AS: dict[str, Callable[[], pa.DataType]] = {
    "string": lambda: pa.large_string(),
    "integer": lambda: pa.decimal128(38, 0),
    "date": lambda: pa.date32(),
    "timestamp": lambda: pa.timestamp("us"),
    "timestamptz": lambda: pa.timestamp("us", "UTC"),
}
_POINT_TYPES = (str, int, datetime, date)
_READERS: dict[str, Callable[[str], Point]] = {
    "str": str,
    "int": int,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}


@dataclass(frozen=True)
class Extent:
    """A slice in the terms of one kind of column: some values, and some half-open ranges. None is no bound."""

    kind: str
    values: tuple[Point, ...] = ()
    ranges: tuple[tuple[Point | None, Point | None], ...] = ()

    def sql(self, column: str, spelt: Callable[[Point], str]) -> str:
        """The condition. `spelt` gives a literal or a parameter, and is called in the order of the text."""
        terms = [f"{column} IN ({', '.join(map(spelt, self.values))})"] if self.values else []
        for bounds in self.ranges:
            pairs = zip((">=", "<"), bounds, strict=True)
            terms.append(" AND ".join(f"{column} {sign} {spelt(each)}" for sign, each in pairs if each is not None))
        return f"({' OR '.join(terms) or '1 = 0'})"

    def __contains__(self, point: Any) -> bool:
        return self.overlaps(point, point)

    def overlaps(self, least: Any, most: Any) -> bool:
        return any(least <= each <= most for each in self.values) or any(
            (lower is None or lower <= most) and (upper is None or least < upper) for lower, upper in self.ranges
        )

    def holds(self, values: pa.Array) -> pa.BooleanArray:
        if pa.types.is_timestamp(values.type) and values.type.unit == "ns":
            values = pc.floor_temporal(values.view(pa.timestamp("ns")), unit="microsecond")
        values = values.cast(pa.decimal256(76, 38) if kind(values.type) == "decimal" else _COMPARED_AS[self.kind]())
        terms = [pc.is_in(values, pa.array(self.values, values.type))]
        for bounds in self.ranges:
            pairs = zip((pc.greater_equal, pc.less), bounds, strict=True)
            tests = [test(values, pa.scalar(each, values.type)) for test, each in pairs if each is not None]
            terms.append(reduce(pc.and_, tests))
        return reduce(pc.or_, terms).fill_null(False)


@dataclass(frozen=True)
class Slice:
    """One partition's rows: those whose `column` has one of `values`, or else `lower <= x < upper`.

    One bound may be left out. Null is in no slice, and text is compared by its bytes. A timestamp with no zone is in
    the bounds' own zone, a date is their local day, and a bound that is a date is a day in UTC. Text that starts with
    an ISO date is on that day.
    """

    column: str
    values: tuple[Point, ...] = ()
    lower: Point | None = None
    upper: Point | None = None

    def __post_init__(self) -> None:
        bounds = [each for each in (self.lower, self.upper) if each is not None]
        if bool(self.values) == bool(bounds):
            raise ValueError("a slice has either values or bounds")
        if any(isinstance(each, datetime) and each.utcoffset() is None for each in (*self.values, *bounds)):
            raise ValueError("a slice's times need a zone")
        if any("\0" in str(each) for each in (*self.values, *bounds)):
            raise RunError("a partition's key has a NUL in it, which no database can be asked for. Remove it.")

    @property
    def own_type(self) -> pa.DataType:
        """The type to take for a column whose own says nothing."""
        point = next(each for each in (*self.values, self.lower, self.upper) if each is not None)
        return pa.string() if isinstance(point, str) else pa.int64() if isinstance(point, int) else pa.timestamp("us")

    def holds(self, values: pa.Array | pa.ChunkedArray) -> pa.BooleanArray:
        """Which of a column's values are in it. None of the answers is null."""
        values = unwrapped(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)
        if values.null_count == len(values):
            return pa.repeat(False, len(values))
        return self.over(values.type).holds(values)

    def over(self, held: pa.DataType, came: pa.DataType | None = None) -> Extent:
        """What it covers in a column of the type `held`, whose rows `came` in another.

        Between those two types, a time with no zone is in UTC.
        """
        name, was = _kind(held), _kind(came or held)
        if name not in _COMPARED_AS:
            raise self._not_comparable(name)
        is_instant = was == "timestamptz" or (name == "timestamptz" and was not in ("date", "timestamp"))
        if self.values:
            points = [_read(each, name) for each in self.values]
            if name.startswith("timestamp"):
                days = [(each, each + timedelta(1)) for each in points if type(each) is date]
                times = [each for each in points if isinstance(each, datetime)]
                ranges = [(self._as(name, start, is_instant), self._as(name, end, is_instant)) for start, end in days]
                return Extent(name, tuple(self._as(name, each, is_instant) for each in times), tuple(ranges))
            points = [str(each) if name == "string" and isinstance(each, int) else each for each in points]
            return Extent(name, tuple(self._as(name, each, is_instant) for each in points if each is not None))
        lower, upper = (None if each is None else self._as(name, each, is_instant) for each in (self.lower, self.upper))
        return Extent(name, ranges=((lower, upper),))

    def to_json(self) -> str:
        """For a sink to keep with a prepared load."""

        def tagged(point: Point | None) -> tuple[str, str] | None:
            return None if point is None else (_type_name(point), str(point))

        return json.dumps([self.column, *map(tagged, (self.lower, self.upper, *self.values))])

    @classmethod
    def from_json(cls, text: str) -> Slice:
        column, *tagged = json.loads(text)
        lower, upper, *values = (each and _READERS[each[0]](each[1]) for each in tagged)
        return cls(column, tuple(values), lower, upper)

    def _as(self, name: str, given: Point, is_instant: bool) -> Point:
        match name, _read(given, name):
            case ("string", str(point)) | ("integer", int(point)):
                return point
            case "string", date() as day if not isinstance(day, datetime) or day.time() == time():
                return day.isoformat()[:10]
            case "date", date() as day:
                return date(day.year, day.month, day.day)
            case "timestamp" | "timestamptz", date() as day:
                moment = day if isinstance(day, datetime) else datetime.combine(day, time(), UTC)
                clock = moment.astimezone(UTC) if is_instant else moment
                return datetime.combine(clock.date(), clock.time(), UTC if name == "timestamptz" else None)
        raise self._not_comparable(name)

    def _not_comparable(self, name: str) -> RunError:
        return RunError(
            f"the partition cannot be told by the column '{self.column}', which is of type {name}. Whole numbers need "
            "an integer column, times a date or a timestamp, and other keys text. Use a `cast` transform."
        )


def _type_name(point: Point) -> str:
    return next(each for each in _POINT_TYPES if isinstance(point, each)).__name__


def _kind(arrow_type: pa.DataType) -> str:
    """A column of integers may have been widened to decimals."""
    name = kind(arrow_type)
    return "integer" if name == "decimal" else name


def _read(point: Point, name: str) -> Point | None:
    """A partition's key is text, whatever its column is. None if no value of that kind is spelt so."""
    if not isinstance(point, str) or name == "string":
        return point
    with suppress(ValueError):
        value = int(point) if name == "integer" else date.fromisoformat(point)
        return value if str(value) == point else None
    return None
