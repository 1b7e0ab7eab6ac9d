from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import transforms, types as ice
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema

from faucet_dagster.connectors.systems.iceberg import data_files, loads
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import JSON
from tests.connectors.samples import SAMPLES, UID

ID = ice.NestedField(1, "id", ice.LongType(), required=True)


def live_files(lake):
    return {task.file.file_path for task in lake.table().scan().plan_files()}


def by_id(lake):
    return [tuple(row.values()) for row in sorted(lake.rows(), key=lambda row: row["id"])]


def read(lake):
    with lake.source().open() as reader:
        return pa.Table.from_batches([batch.rows for batch in reader.batches("")], reader.schema)


def test_the_source_gives_every_value_back(lake):
    lake.load("append", {f"c{n}": pa.array([sample.value], sample.type) for n, sample in enumerate(SAMPLES)})
    assert list(read(lake).to_pylist()[0].values()) == [sample.value for sample in SAMPLES]


def test_json_is_text_for_other_readers_and_json_for_us(lake):
    texts = pa.array(['{"a":1.10}'], JSON)
    lake.load("append", {"j": texts, "s": pa.StructArray.from_arrays([texts], ["j"])})
    assert lake.table().schema().find_type("s.j") == ice.StringType()
    assert read(lake).schema.types == [JSON, pa.struct([("j", JSON)])]


@pytest.mark.parametrize(
    "values",
    [pa.array([1000, 1001], pa.timestamp("ns")), pa.array([Decimal(1), Decimal("9" * 39)], pa.decimal256(50, 0))],
)
def test_a_value_that_iceberg_has_no_room_for_is_one_bad_row(lake, values):
    assert list(lake.offer("append", {"v": values})) == [1]
    assert len(lake.rows()) == 1


def test_a_merge_rewrites_only_the_files_that_hold_its_keys(lake):
    lake.load("append", {"id": [1, 9], "v": ["a", "b"]})
    lake.load("append", {"id": [20, 21], "v": ["c", "d"]})
    untouched = live_files(lake)
    lake.load("append", {"id": [4, 5], "v": ["e", "f"]})
    lake.load("merge", {"id": [5, 6], "v": ["F", "G"]}, ("id",))
    assert by_id(lake) == [(1, "a"), (4, "e"), (5, "F"), (6, "G"), (9, "b"), (20, "c"), (21, "d")]
    assert untouched < live_files(lake)
    summary = lake.table().current_snapshot().summary
    assert (summary["deleted-data-files"], summary["total-records"]) == ("1", "7")


def test_a_merge_finds_a_key_whose_type_has_widened(lake):
    lake.load("merge", {"id": [1, 2], "v": ["a", "b"]}, ("id",))
    lake.load("merge", {"id": [Decimal("2.0"), Decimal("2.5")], "v": ["B", "C"]}, ("id",))
    assert by_id(lake) == [(1, "a"), (2, "B"), (Decimal("2.5"), "C")]


def test_a_merge_finds_long_keys_that_start_alike(lake):
    keys = ["x" * 5000 + end for end in "ab"]
    lake.load("merge", {"id": keys, "v": [1, 2]}, ("id",))
    lake.load("merge", {"id": keys[1:], "v": [3]}, ("id",))
    assert [value for _, value in by_id(lake)] == [1, 3]


def test_a_merge_keeps_the_columns_that_only_the_user_fills(lake, monkeypatch):
    monkeypatch.setattr(loads, "_BATCH_BYTES", 30)
    table = lake.create(pa.schema([("id", pa.int64()), ("v", pa.string()), ("remark", pa.string())]))
    for ids in ([1, 2, 3], [4, 5]):
        table.append(pa.table({"id": ids, "v": ["old"] * len(ids), "remark": [f"r{n}" for n in ids]}))
    lake.load("merge", {"id": [5, 7, 1, 3, 4], "v": list("abcde")}, ("id",))
    assert by_id(lake) == [
        (1, "c", "r1"),
        (2, "old", "r2"),
        (3, "d", "r3"),
        (4, "e", "r4"),
        (5, "a", "r5"),
        (7, "b", None),
    ]


@pytest.mark.parametrize(
    ("old", "new", "is_rewritten"),
    [
        (pa.array([1], pa.int32()), [2**40], False),
        (pa.array([0.5], pa.float32()), [0.1], False),
        ([Decimal("1.5")], [Decimal("1234.5")], False),
        ([None], [7], False),
        ([{"a": 1}], [{"a": 2, "b": None}], False),
        ([1], [Decimal("0.5")], True),
        ([Decimal("1.5")], [Decimal("1.25")], True),
    ],
)
def test_old_files_are_rewritten_only_for_a_widening_that_iceberg_lacks(lake, old, new, is_rewritten):
    lake.load("append", {"id": [1], "v": old})
    before = live_files(lake)
    lake.load("append", {"id": [2], "v": new})
    assert (before < live_files(lake), len(lake.table().snapshots())) == (not is_rewritten, 2)
    assert by_id(lake)[1] == (2, new[0])
    assert read(lake).sort_by("id").to_pylist() == sorted(lake.rows(), key=lambda row: row["id"])


def test_a_users_table_keeps_its_types_and_refuses_what_they_cannot_hold(lake):
    point = ice.StructType(ice.NestedField(9, "x", ice.IntegerType(), required=True))
    types = {"n": ice.IntegerType(), "d": ice.DecimalType(4, 1), "u": ice.UUIDType(), "p": point}
    lake.create(Schema(ID, *(ice.NestedField(n, *each) for n, each in enumerate(types.items(), 2))))
    good = {"n": 1, "d": Decimal("1.50"), "u": str(UID), "p": {"x": 1}, "new": "x"}
    changes = [
        {},
        {"n": 2**31},
        {"d": Decimal("1.25")},
        {"d": Decimal(1000)},
        {"u": "no"},
        {"p": {"x": None}},
        {"p": None},
    ]
    rows = pa.RecordBatch.from_pylist([{"id": n, **good, **change} for n, change in enumerate(changes)])
    refused = lake.offer("replace", rows, cut=2)
    assert {row: message.split("'")[1] for row, message in refused.items()} == {1: "n", 2: "d", 3: "d", 4: "u", 5: "p"}
    assert by_id(lake) == [(0, 1, Decimal("1.5"), UID, {"x": 1}, "x"), (6, 1, Decimal("1.5"), UID, None, "x")]
    assert (lake.table().schema().find_type("n"), "faucet.made" in lake.table().properties) == (
        ice.IntegerType(),
        False,
    )


def test_a_required_column_that_the_rows_lack_stops_the_load(lake):
    lake.create_strict()
    with pytest.raises(RunError, match="its column 'v' is required"):
        lake.load("append", {"id": [1]})


@pytest.mark.parametrize("version", ["1", "2"])
def test_rows_go_to_their_partitions(lake, version, monkeypatch):
    monkeypatch.setattr(data_files, "_MAX_OPEN_FILES", 2)
    schema = Schema(ID, ice.NestedField(2, "at", ice.TimestamptzType()), ice.NestedField(3, "land", ice.StringType()))
    spec = PartitionSpec(
        PartitionField(2, 1000, transforms.DayTransform(), "day"),
        PartitionField(3, 1001, transforms.IdentityTransform(), "land"),
        PartitionField(1, 1002, transforms.BucketTransform(2), "bucket"),
    )
    lake.create(schema, partition_spec=spec, properties={"format-version": version})
    days = [datetime(1970, 1, day, 23, tzinfo=UTC) for day in (2, 2, 3)]
    lake.load("append", {"id": [1, 2, 3, 4], "at": [*days, None], "land": ["no", "se", "no", None]})
    lake.load("merge", {"id": [2], "at": days[2:], "land": ["dk"]}, ("id",))
    found = {(task.file.partition[0], task.file.partition[1]) for task in lake.table().scan().plan_files()}
    assert found == {(1, "no"), (2, "dk"), (2, "no"), (None, None)}
    assert [lake.table().scan(f"id = {n}").to_arrow()["land"].to_pylist() for n in (1, 2, 3)] == [
        ["no"],
        ["dk"],
        ["no"],
    ]


@pytest.mark.parametrize(
    ("kind", "value"),
    [(ice.DateType(), date(2024, 2, 29)), (ice.DecimalType(9, 2), Decimal("1.50")), (ice.UUIDType(), UUID(int=7))],
)
def test_any_type_may_be_a_partition(lake, kind, value):
    spec = PartitionSpec(PartitionField(2, 1000, transforms.IdentityTransform(), "v"))
    lake.create(Schema(ID, ice.NestedField(2, "v", kind)), partition_spec=spec)
    for _ in range(2):
        lake.load("merge", {"id": [1], "v": [value]}, ("id",))
    assert read(lake).to_pylist() == [{"id": 1, "v": value}]


def test_files_roll_over_at_the_tables_size_and_follow_its_settings(lake, monkeypatch):
    monkeypatch.setattr(data_files, "_GROUP_BYTES", 1)
    monkeypatch.setattr(loads, "_BATCH_BYTES", 1)
    settings = {
        "target-file-size-bytes": "1",
        "parquet.compression-codec": "snappy",
        "metadata.metrics.default": "none",
    }
    lake.create(Schema(ID), properties={f"write.{key}": value for key, value in settings.items()})
    lake.load("append", {"id": [1, 2, 3]})
    assert [pq.read_metadata(path).row_group(0).column(0).compression for path in lake.files("data/*/*")] == [
        "SNAPPY"
    ] * 3
    assert not any(task.file.lower_bounds for task in lake.table().scan().plan_files())


def test_a_dropped_table_takes_its_note_with_it(lake):
    lake.publish(lake.prepare("append", {"v": [1]}))
    lake.catalog().drop_table("shop.t")
    assert lake.sink().note("p") is None


def test_damaged_metadata_is_said_to_be_so(lake):
    lake.load("append", {"v": [1]})
    lake.files("metadata/*.json")[-1].write_text("{")
    with pytest.raises(RunError, match=r"shop\.t has damaged metadata"):
        lake.sink().note("p")


@pytest.mark.parametrize(
    "name", ["history.expire.max-snapshot-age-ms", "write.target-file-size-bytes", "write.parquet.compression-level"]
)
def test_a_property_that_is_no_number_is_named(lake, name):
    lake.create(Schema(ID), properties={"faucet.snapshots-to-keep": "3", name: "64 MB"})
    with pytest.raises(RunError, match=f"property {name} is not a whole number"):
        lake.load("append", {"id": [1]})
