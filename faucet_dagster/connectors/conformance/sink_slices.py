"""A table that supports slices replaces only the rows of one."""

# mypy: allow-untyped-defs, allow-untyped-calls

from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from faucet_dagster.connectors.conformance.target import needs
from faucet_dagster.connectors.protocol import Slice
from faucet_dagster.core.errors import RunError

NEW_YORK = ZoneInfo("America/New_York")
DAY = Slice("p", lower=datetime(2026, 1, 5, tzinfo=NEW_YORK), upper=datetime(2026, 1, 6, tzinfo=NEW_YORK))
EU = Slice("p", ("eu",))
HOSTILE = "it's \\' OR 1=1 -- %s ? $1 é"


def edges(hour, zone):
    """Just before a day, its first and last microsecond, and just after."""
    before = (23, 4, 5) if hour == 0 else (hour - 1, 5, 6)
    last = [datetime(2026, 1, day, before[0], 59, 59, 999_999, zone) for day in before[1:]]
    return [last[0], datetime(2026, 1, 5, hour, tzinfo=zone), last[1], datetime(2026, 1, 6, hour, tzinfo=zone)]


# The second and the third value are in the slice.
CASES: dict[str, tuple[Slice, list[Any]]] = {
    "texts": (Slice("p", ("eu", HOSTILE)), ["EU", "eu", HOSTILE, "eu "]),
    "text range": (Slice("p", lower="B", upper="a"), ["A", "B", "Z", "a"]),
    "integers by their keys": (Slice("P", ("2", "-3", "04", "x")), [1, 2, -3, 4]),
    "integer range": (Slice("p", lower=0, upper=10), [-1, 0, 9, 10]),
    "open range": (Slice("p", lower=10), [9, 10, 2**62, -1]),
    "date": (DAY, [date(2026, 1, 4), date(2026, 1, 5), date(2026, 1, 5), date(2026, 1, 6)]),
    "dates as text": (DAY, ["2026-01-04", "2026-01-05", "2026-01-05T23:59:59", "2026-01-06"]),
    "timestamp": (DAY, edges(0, None)),
    "timestamptz": (DAY, edges(5, UTC)),
    "a date's timestamps": (Slice("p", (date(2026, 1, 5),)), edges(0, UTC)),
}


def pairs(target, name="v"):
    return sorted((row["id"], row.get(name)) for row in target.rows())


@needs("table", "slices")
def test_a_table_deletes_just_what_a_slice_holds(target):
    """Each case has a column and four rows of its own, and is null in the others."""
    columns = {f"p{n}": [None] * 4 * n + values + [None] * 4 * (9 - n) for n, (_, values) in enumerate(CASES.values())}
    target.load("append", {"id": list(range(40)), "v": [case for case in CASES for _ in range(4)], **columns})
    for n, (case, (part, values)) in enumerate(CASES.items()):
        new = {"id": [4 * n + 1], "v": [case], f"p{n}": values[1:2]}
        assert target.replace_slice(replace(part, column=f"{part.column}{n}"), new) == {}
    rows = pairs(target)
    assert {case: [id_ % 4 for id_, v in rows if v == case] for case in CASES} == {case: [0, 1, 3] for case in CASES}


@needs("table", "slices")
def test_a_slice_makes_the_table_adds_columns_and_drops_none(target):
    target.replace_slice(Slice("p", ("us",)), {"id": [1], "p": ["us"], "v": ["a"]})
    target.replace_slice(EU, {"id": [2], "p": ["eu"], "v": ["b"]})
    target.replace_slice(EU, {"id": [3], "p": ["eu"], "w": ["c"]})
    assert (pairs(target), pairs(target, "w")) == ([(1, "a"), (3, None)], [(1, None), (3, "c")])
    assert target.leftovers() == []


@needs("table", "slices")
@pytest.mark.parametrize("columns", [{}, {"id": pa.nulls(0), "p": pa.nulls(0)}, {"id": pa.array([], pa.string())}])
def test_an_empty_load_empties_its_slice(target, columns):
    target.load("append", {"id": [1, 2, 3, 4], "p": edges(5, UTC)})
    target.replace_slice(DAY, columns)
    assert sorted(target.column("id")) == [1, 4]


@needs("table", "slices")
def test_an_empty_first_partition_does_not_fix_the_types(target):
    target.replace_slice(Slice("p", lower=0, upper=5), {"id": pa.nulls(0), "p": pa.nulls(0)})
    target.replace_slice(Slice("p", lower=5, upper=9), {"id": [1], "p": [7]})
    target.replace_slice(Slice("p", lower=5, upper=9), {"id": [2], "p": [8]})
    assert pairs(target, "p") == [(2, 8)]


@needs("table", "slices")
def test_a_slice_may_widen_a_column_and_old_rows_that_lack_its_own_stay(target):
    target.load("append", {"id": [1], "v": pa.array([1], pa.int32())})
    target.replace_slice(EU, {"id": [2], "p": ["eu"], "v": pa.array([2], pa.int32())})
    target.replace_slice(EU, {"id": [3], "p": ["eu"], "v": [2**40]})
    assert pairs(target) == [(1, 1), (3, 2**40)]


@needs("table", "slices")
def test_rows_that_lack_the_slices_column_are_an_error(target):
    with pytest.raises(RunError, match="the rows lack the column 'p'"):
        target.replace_slice(EU, {"id": [1]})


@needs("table", "slices", "constraints")
def test_a_slice_of_a_users_table_leaves_out_the_rows_that_it_refuses(target):
    target.create_strict()
    target.load("append", {"id": [1, 5, 6], "v": ["a", "b", "c"]})
    assert list(target.replace_slice(Slice("id", lower=5, upper=9), {"id": [5, 7], "v": ["d", None]})) == [1]
    assert pairs(target) == [(1, "a"), (5, "d")]
