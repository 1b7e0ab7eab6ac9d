"""The first rows of a table, and what their cells look like. This finds the layout, and gives no column its type."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum, auto
from itertools import zip_longest

from faucet_dagster.core.values.number_forms import CURRENCY

SAMPLE_ROWS = 100
_TELLING_ROWS = 20
_LONGEST_VALUE = 100


class Look(IntEnum):
    EMPTY = auto()
    WORDS = auto()
    YEAR = auto()
    NUMBER = auto()
    DATE = auto()
    CODE = auto()
    EMAIL = auto()


NUMERIC = frozenset({Look.YEAR, Look.NUMBER})
VALUES = frozenset(Look) - {Look.EMPTY, Look.WORDS}

_BY_GROUP: dict[str | None, Look] = {None: Look.WORDS, **{look.name: look for look in Look}}
_MONEY = f"(?-i:{CURRENCY})"
_LOOKS = re.compile(
    r"(?P<EMPTY>|[-–?.]+|n/?a|#n/a|null|none|nan)"
    r"|(?P<YEAR>(?:19|20)[0-9]{2})"
    r"|(?P<DATE>(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}|[0-9]{1,2}:[0-9]{2})(?:[ T:][-+0-9:. a-z]*)?)"
    rf"|(?P<NUMBER>[-+−(]?(?:{_MONEY}\s*)?[-(]?[.,]?[0-9][0-9.,'’\s]*(?:e[-+]?[0-9]+)?(?:[-%]|{_MONEY})?\)?)"
    r"|(?P<CODE>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\+?[0-9][-0-9 ()]{8,})"
    r"|(?P<EMAIL>[^@\s]+@[^@\s.]+\.[^@\s]+)",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"[(\[].{1,20}[)\]]|.{0,12}[%‰°$€£¥²³].{0,8}|[a-zµ]{1,4}/[a-z]{1,4}[23]?"
    r"|(?:in )?(?:(?:tsd|mio|mrd|1[ ,.]?000)\.? )?"
    r"(?:eur|euros?|usd|gbp|chf|jpy|nok|dkk|sek|percent|prozent|pct|count|number|anzahl|pcs|pieces|stück|stk|units?"
    r"|years?|days?|hours?|minutes?|seconds?|thousands?|millions?|[kmµ]?g|[kcmµn]?m[23]?|[mµn]?s|sec|min|h|t|m?l|lbs?"
    r"|oz|ft|in|mi|mph|[kmg]?wh?|[km]?v|[khm]?pa|m?bar|psi|[km]?hz|rpm|ppm|deg ?[cf]?|[kmg]b"
    r"|int|integer|float|decimal)",
    re.IGNORECASE,
)


class Row:
    """`number` is its line in a file, or its row on a sheet, from 1. Its cells have no outer spaces."""

    __slots__ = ("_looks", "cells", "filled", "number", "width")

    def __init__(self, number: int, cells: tuple[str, ...]) -> None:
        self.number = number
        self.cells = cells
        self.width = len(cells)
        self.filled = len(cells) - cells.count("")
        self._looks: tuple[Look, ...] | None = None

    @property
    def looks(self) -> tuple[Look, ...]:
        if self._looks is None:
            self._looks = tuple(map(_look, self.cells))
        return self._looks

    @property
    def has_values(self) -> bool:
        return not VALUES.isdisjoint(self.looks)


def usual_width(rows: Sequence[Row]) -> int:
    """The width of most rows. Of widths that are as common, the greatest."""
    counts = Counter([row.width for row in rows])
    return max(counts, key=lambda width: (counts[width], width), default=0)


def column_looks(rows: Sequence[Row], width: int) -> list[Look]:
    """What most of the filled cells of each column look like."""
    columns = zip_longest([Look.EMPTY] * width, *(row.looks[:width] for row in rows[:_TELLING_ROWS]))
    return [_commonest(column) for column in columns]


def _commonest(looks: Sequence[Look | None]) -> Look:
    """The commonest look of the filled cells. Of those that are as common, the first."""
    filled = [look for look in dict.fromkeys(looks) if look and look is not Look.EMPTY]
    return max(filled, key=looks.count, default=Look.EMPTY)


def share_of_values(rows: Sequence[Row]) -> float:
    looks = [look for row in rows[:_TELLING_ROWS] for look in row.looks]
    return sum(look in VALUES for look in looks) / max(len(looks), 1)


def is_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether it has no value, and mostly known units above the columns of numbers."""
    if row.has_values:
        return False
    cells = zip(row.cells, row.looks, column_looks(below, row.width), strict=True)
    units = [bool(_UNIT.fullmatch(cell)) for cell, own, under in cells if own is Look.WORDS and under in NUMERIC]
    return any(units) and 2 * sum(units) >= len(units)


def _look(cell: str) -> Look:
    match = _LOOKS.fullmatch(cell) if len(cell) <= _LONGEST_VALUE else None
    return _BY_GROUP[match.lastgroup if match else None]
