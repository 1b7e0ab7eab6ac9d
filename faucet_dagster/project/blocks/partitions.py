"""`asset.partitions`: which partitions there are. Their keys are spelt as Dagster spells them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, PositiveInt, model_validator

from faucet_dagster.connectors.slices import Slice
from faucet_dagster.core.config import Block, Constant, Name, Names, refusal
from faucet_dagster.core.errors import ConfigError, suggestion

MAX_KEYS = 10_000
"""Of static values and of key ranges. Dagster holds them all in memory."""
MAX_VALUE_BYTES = 60
DAY_FORMAT, HOUR_FORMAT = "%Y-%m-%d", "%Y-%m-%d-%H:%M"


class Kind(StrEnum):
    HOURLY = "hourly"
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"
    STATIC = "static"
    RANGE = "range"


_NEEDED = {Kind.STATIC: {"values"}, Kind.RANGE: {"start", "end", "size"}}


@dataclass(frozen=True)
class Partition:
    """A static value, or the half-open span from `start` to `end`."""

    key: str
    start: datetime | date | int | None = None
    end: datetime | date | int | None = None

    def slice_by(self, column: str) -> Slice:
        return Slice(column, (self.key,)) if self.start is None else Slice(column, (), self.start, self.end)


def _valid_zone(zone: str) -> str:
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise refusal(f"unknown time zone '{zone}'. Use an IANA name, such as Europe/Oslo or UTC.") from None
    return zone


Zone = Annotated[Name, AfterValidator(_valid_zone)]


class PartitionsConfig(Block):
    type: Kind
    """A kind of time window, `static` for a list of values, or `range` for whole numbers."""
    column: Name | None = None
    """The target's column that tells a row's partition. A table target needs it, and so does a filter."""
    filter: bool | None = None
    """Whether the input has rows of other partitions too. Left out, it has if the source has no placeholder."""
    start: Constant | None = None
    """Where the first partition begins: a date, a time or a whole number."""
    end: Constant | None = None
    """Where the last partition ends. It is no part of it."""
    timezone: Zone = "UTC"
    """The IANA zone in which the windows begin."""
    values: Names = ()
    """`static`: the partitions."""
    size: PositiveInt | None = None
    """`range`: how many numbers a partition has."""

    @property
    def is_timed(self) -> bool:
        return self.type not in _NEEDED

    @property
    def first(self) -> Partition:
        return self._window(self._moment("start")) if self.is_timed else next(self._listed())

    def all(self, now: datetime, *, under_way: bool = False) -> list[Partition]:
        """Of time windows, those that have ended, and if asked the one that is `under_way`."""
        if not self.is_timed:
            return list(self._listed())
        last = min(now, self._moment("end").astimezone(UTC)) if self.end else now
        windows, start = [], self._moment("start")
        while (end := self._after(start)).timestamp() <= last.timestamp():
            windows.append(self._window(start))
            start = end
        return [*windows, self._window(start)] if under_way and last == now and start <= now else windows

    def find(self, key: str) -> Partition:
        """A window that has not ended is found too. Only a key that is found reaches a query or a path."""
        found = self._window_named(key) if self.is_timed else next((p for p in self._listed() if p.key == key), None)
        if found is None:
            until = f", and end before {self.end}" if self.end else ""
            cure = suggestion(key, self.values) or f"The keys start with {self.first.key}{until}."
            raise ConfigError(f"there is no partition {key[:80]!r}. {cure}")
        return found

    @model_validator(mode="after")
    def _must_fit_its_type(self) -> Self:
        needed = _NEEDED.get(self.type, {"start"})
        allowed = {"type", "column", "filter", *needed, *(("end", "timezone") if self.is_timed else ())}
        if extra := self.model_fields_set - allowed:
            raise refusal(f"{self.type} partitions have no {min(extra)}. Remove it.", min(extra))
        if missing := [name for name in sorted(needed) if not getattr(self, name)]:
            raise refusal(f"{self.type} partitions need {' and '.join(missing)}. Add it.")
        {Kind.STATIC: self._check_values, Kind.RANGE: self._check_range}.get(self.type, self._check_windows)()
        return self

    def _check_values(self) -> None:
        if len(self.values) > MAX_KEYS:
            raise refusal(f"there may be {MAX_KEYS:,} values. Use fewer, or key ranges.", "values")
        seen = set()
        for position, value in enumerate(self.values):
            if len(value.encode()) > MAX_VALUE_BYTES or not value.isprintable() or re.search(r"\\|\.{3}|\$[{$]", value):
                rule = f"up to {MAX_VALUE_BYTES} bytes of printable text, with no backslash, '...', '$$' or '${{'"
                raise refusal(f"a partition's value is {rule}. Change it.", "values", position)
            if value.casefold() in seen:
                raise refusal("this value is there twice, case aside. Remove one.", "values", position)
            seen.add(value.casefold())

    def _check_range(self) -> None:
        for name in ("start", "end"):
            if not re.fullmatch(r"-?[0-9]{1,18}", getattr(self, name)):
                raise refusal("write a whole number, of up to 18 digits.", name)
        if not 0 < len(self._starts) <= MAX_KEYS:
            raise refusal(f"start, end and size must give 1 to {MAX_KEYS:,} ranges. Change one of them.", "end")

    def _check_windows(self) -> None:
        for name in ("start", "end") if self.end else ("start",):
            try:
                moment = self._moment(name)
            except ValueError:
                raise refusal(
                    "write a date, as 2025-03-01, or a time with no zone, as 2025-03-01T06:00.", name
                ) from None
            if not self._is_on_the_grid(moment):
                when = {Kind.HOURLY: "a full hour", Kind.WEEKLY: "midnight, on start's day of the week"}
                when |= {Kind.DAILY: "midnight", Kind.MONTHLY: "midnight, on a month's first day"}
                raise refusal(f"{self.type} partitions start and end at {when[self.type]}. Change it.", name)
        if self.end and self._moment("end") <= self._moment("start"):
            raise refusal("end is where the last partition ends, and so comes after start. Change it.", "end")

    @property
    def _starts(self) -> range:
        return range(int(self.start or 0), int(self.end or 0), self.size or 1)

    def _listed(self) -> Iterator[Partition]:
        yield from map(Partition, self.values)
        starts = self._starts
        for start in starts:
            end = min(start + starts.step, starts.stop)
            yield Partition(f"{start}-{end - 1}", start, end)

    def _moment(self, name: str) -> datetime:
        moment = datetime.fromisoformat(getattr(self, name))
        if moment.tzinfo or not 1900 <= moment.year < 9000:
            raise ValueError("not a local time")
        return moment.replace(tzinfo=ZoneInfo(self.timezone))

    def _is_on_the_grid(self, moment: datetime) -> bool:
        if moment.time() != time(moment.hour if self.type is Kind.HOURLY else 0):
            return False
        if self.type is Kind.WEEKLY:
            return moment.weekday() == self._moment("start").weekday()
        return self.type is not Kind.MONTHLY or moment.day == 1

    def _after(self, start: datetime) -> datetime:
        """Days go by the wall clock, and hours do not."""
        if self.type is Kind.HOURLY:
            return (start.astimezone(UTC) + timedelta(hours=1)).astimezone(start.tzinfo)
        if self.type is Kind.MONTHLY:
            return (start + timedelta(31)).replace(day=1)
        return start + timedelta(7 if self.type is Kind.WEEKLY else 1)

    def _window(self, start: datetime) -> Partition:
        end = self._after(start)
        if self.type is Kind.HOURLY:
            # The hour that comes twice when the clocks go back has its offset in its second key.
            return Partition(start.strftime(HOUR_FORMAT + "%z" * start.fold), start, end)
        bounds = (start.date(), end.date()) if self.timezone == "UTC" else (start, end)
        return Partition(start.strftime(DAY_FORMAT), *bounds)

    def _window_named(self, key: str) -> Partition | None:
        zone, spelling = ZoneInfo(self.timezone), HOUR_FORMAT if self.type is Kind.HOURLY else DAY_FORMAT
        try:
            start = datetime.strptime(key[:16], spelling).replace(tzinfo=zone, fold=int(len(key) > 16))
            if self.type is Kind.HOURLY:
                start = start.astimezone(UTC).astimezone(zone)
            window = self._window(start)
        except (ValueError, OverflowError):
            return None
        is_within = self._moment("start") <= start and not (self.end and self._moment("end") <= start)
        return window if window.key == key and is_within and self._is_on_the_grid(start) else None
