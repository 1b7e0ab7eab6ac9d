from collections import namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from uuid import UUID

import numpy as np
import pyarrow as pa
import pytest

from faucet_dagster.connectors.once import Head
from faucet_dagster.connectors.systems.python.source import batches_of
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import type_name
from faucet_dagster.core.values.spell import to_json

NOON = datetime(2024, 1, 2, 12, 0, 0, 500000)


def column(given, count=100):
    """How `v` comes, and its values as JSON."""
    columns = [(b.rows.schema.field("v"), b.rows["v"]) for b in Head(batches_of(given, "f", count), 100).look()]
    [came] = {"as JSON" if CameAs.of(field) is CameAs.JSON else type_name(field.type) for field, _ in columns}
    texts = (values if came == "as JSON" else to_json(values) for _, values in columns)
    return came, [text for each in texts for text in each.to_pylist()]


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(
    ("values", "came", "texts"),
    [
        ([None, "2024-01-02"], "string", [None, '"2024-01-02"']),
        ([0.1, 2, float("nan")], "float", ["0.1", "2.0", '"NaN"']),
        ([b"\0\xff"], "binary", ['"AP8="']),
        ([time(1, 2)], "time", ['"01:02:00"']),
        ([NOON.replace(tzinfo=timezone(timedelta(hours=2)))], "timestamptz", ['"2024-01-02T10:00:00.500Z"']),
        ([[0.5, 1.5]], "list<float>", ["[0.5,1.5]"]),
        ([1, 2**70, Decimal("0.10"), Decimal("1E+2")], "as JSON", ["1", "1180591620717411303424", "0.10", "100"]),
        ([True, 1], "as JSON", ["true", "1"]),
        (
            [{"a": [NOON, date(2024, 1, 2)], 5: {2, 1}}],
            "as JSON",
            ['{"a":["2024-01-02T12:00:00.500","2024-01-02"],"5":[1,2]}'],
        ),
        ([UUID(int=1)], "as JSON", ['"00000000-0000-0000-0000-000000000001"']),
        ([np.int64(3), np.array([1, 2]), Enum("E", "a").a], "as JSON", ["3", "[1,2]", "1"]),
    ],
)
def test_values_come_unchanged_however_they_are_cut(values, came, texts, count):
    assert column(({"v": value} for value in values), count) == (came, texts)


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (["a", 1], ['"a"', "1"]),
        ([0.5, 2**53 + 1], ["0.5", "9007199254740993"]),
        ([NOON, NOON.replace(tzinfo=UTC)], ['"2024-01-02T12:00:00.500"', '"2024-01-02T12:00:00.500Z"']),
    ],
)
def test_values_that_no_one_type_holds_are_json(values, texts, count):
    came, found = column(({"v": value} for value in values), count)
    assert (came in ("json", "as JSON"), found) == (True, texts)


def test_frames_widen_and_lose_no_field():
    frames = [pa.table({"v": [value]}) for value in (None, {"a": 1}, {"a": Decimal("0.5"), "b": "x"})]
    assert column(frames)[1] == [None, '{"a":1.0,"b":null}', '{"a":0.5,"b":"x"}']


def test_integers_become_floats_only_if_that_changes_none():
    assert column([pa.table({"v": [value]}) for value in (1, 0.5)]) == ("float", ["1.0", "0.5"])
    assert column([pa.table({"v": [value]}) for value in (2**53 + 1, 0.5)]) == ("json", ["9007199254740993", "0.5"])


def test_any_kind_of_record_may_follow_any_other():
    import polars as pl

    @dataclass
    class Record:
        v: int

    async def later():
        yield {"v": 8}

    frames = [pa.record_batch({"v": [5]}), pl.DataFrame({"v": [6]}), pl.LazyFrame({"v": [7]})]
    given = [{"v": 1}, [{"v": 2}], Record(3), namedtuple("Row", "v")(4), *frames, later()]
    assert column(given) == ("as JSON", list("12345678"))


@pytest.mark.slow
def test_pandas_keeps_its_named_index_and_its_mixed_objects():
    pd = pytest.importorskip("pandas", reason="`make test-pandas` runs this")

    assert column(pd.DataFrame({"v": [1, 2], "w": [3, 4]}).set_index("v")) == ("integer", ["1", "2"])
    assert column(pd.DataFrame({"v": [1, 2]}).set_index("v", drop=False)) == ("integer", ["1", "2"])
    assert column(pd.DataFrame({"v": [2**70, "a", None]})) == ("as JSON", ["1180591620717411303424", '"a"', None])


def test_a_dict_may_be_filled_again():
    def records():
        record = {}
        for record["v"] in (1, 2):
            yield record

    assert column(records()) == ("as JSON", ["1", "2"])


def test_a_record_that_nothing_can_hold_is_unreadable_alone():
    endless = []
    endless.append(endless)
    records = [{"v": object()}, {"v": 1}, {"v": 1, "V ": 2}, {7: 1}, {"v": "\ud800"}, {"v": endless}]
    [batch] = batches_of(records, "f")
    assert batch.rows.to_pylist() == [{"v": "1"}]
    assert [(each.offset, each.message) for each in batch.unreadable] == [
        (0, "the record holds a value of type object, which no column can. Convert it"),
        (2, "two keys are the same, apart from case and spaces"),
        (3, "a key is not a str"),
        (4, "the record has half of a surrogate pair, which is no character"),
        (5, "the record is nested deeper than the limit of 64 levels"),
    ]


@pytest.mark.parametrize(("given", "name"), [(None, "NoneType"), (["hunter2"], "str"), ([(1, 2)], "int")])
def test_what_is_no_record_is_an_error(given, name):
    with pytest.raises(RunError, match=f"^f gives a value of type {name}. Yield dicts"):
        list(batches_of(given, "f"))


@pytest.mark.parametrize(
    "value", [timedelta.max, [datetime.min.replace(tzinfo=timezone(timedelta(hours=1)))], np.datetime64(1, "Y")]
)
def test_a_time_that_nothing_can_hold_is_unreadable_alone(value):
    [batch] = batches_of([{"v": value}, {"v": 1}], "f")
    assert (batch.rows.to_pylist(), [each.offset for each in batch.unreadable]) == ([{"v": "1"}], [0])
