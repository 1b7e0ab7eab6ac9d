"""Whole days in one time zone."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from faucet_dagster.core.errors import ConfigError


@dataclass(frozen=True)
class Period:
    """From the midnight that starts `first`, up to but not including the one that ends `last`."""

    first: date
    last: date
    zone: str

    @classmethod
    def parse(cls, text: str, zone: str) -> "Period":
        try:
            if re.fullmatch(r"\d{4}-\d\d", text):
                first = date.fromisoformat(f"{text}-01")
                last = (first + timedelta(days=31)).replace(day=1) - timedelta(days=1)
            else:
                first, last = map(date.fromisoformat, text.split(".."))
            if date.min < first <= last < date.max:
                return cls(first, last, zone)
        except (ValueError, OverflowError):
            pass
        raise ConfigError("a period is a month, as 2026-01, or its first and last day, as 2026-01-05..2026-01-11.")

    @cached_property
    def bounds(self) -> tuple[datetime, datetime]:
        start, end = (datetime.combine(day, time(), ZoneInfo(self.zone)) for day in (self.first, self._day_after))
        return start.astimezone(UTC), end.astimezone(UTC)

    def __contains__(self, moment: datetime) -> bool:
        return self.bounds[0] <= moment < self.bounds[1]

    def __str__(self) -> str:
        return f"{self.first:%Y-%m}" if self._is_month else f"{self.first}..{self.last}"

    def refuse_unmatched(self, later: "Period") -> None:
        if self.zone != later.zone:
            raise ConfigError("the two periods are in different time zones. Use one.")
        if later.first <= self.last:
            raise ConfigError(f"{later} does not come after {self}. Give the earlier first, with no overlap.")
        if not (self._is_month and later._is_month) and self.last - self.first != later.last - later.first:
            raise ConfigError(f"{self} and {later} do not match. Give two whole months, or as many days of each.")

    @property
    def _day_after(self) -> date:
        return self.last + timedelta(days=1)

    @property
    def _is_month(self) -> bool:
        return self.first.day == self._day_after.day == 1 and (self.last - self.first).days < 31
