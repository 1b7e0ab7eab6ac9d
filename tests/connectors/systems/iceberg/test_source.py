from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.io.pyarrow import PyArrowFile
from pyiceberg.manifest import DataFile, DataFileContent
from pyiceberg.table import DataScan
from pyiceberg.types import StringType

from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.systems.iceberg import ordering, scanning
from faucet_dagster.core.errors import RunError
from tests.workspace import end


def read(lake, since=None):
    with lake.source().open_since(since) as reader:
        return [row for batch in reader.batches("") for row in batch.rows.to_pylist()]


@pytest.fixture
def opened(monkeypatch):
    """The data files that are opened."""
    paths, open_file = [], PyArrowFile.open

    def noting(file, *arguments, **options):
        paths.extend([file.location] if file.location.endswith(".parquet") else [])
        return open_file(file, *arguments, **options)

    monkeypatch.setattr(PyArrowFile, "open", noting)
    return paths


def test_a_missing_table_is_named_and_makes_no_catalog(lake):
    with pytest.raises(RunError, match=r"shop\.t: there is no such table"):
        read(lake)
    assert not lake.path.exists()


def test_a_reader_keeps_its_snapshot(lake):
    lake.load("append", {"v": [1]})
    with lake.source().open() as reader:
        lake.load("replace", {"v": [2, 3]})
        assert [[batch.rows["v"].to_pylist() for batch in reader.batches("")] for _ in range(2)] == [[[1]], [[1]]]


def test_columns_are_found_by_id_and_imported_files_by_name(lake, tmp_path):
    rows = pa.table({"a": [1], "s": [{"x": 1, "y": 2}], "gone": ["g"]})
    pq.write_table(rows, tmp_path / "imported.parquet")
    table = lake.create(rows.schema)
    table.append(rows)
    table.add_files([str(tmp_path / "imported.parquet")])
    table.update_schema().rename_column("a", "b").rename_column("s.x", "z").delete_column("s.y").commit()
    table.update_schema().delete_column("gone").add_column("new", StringType()).commit()
    assert read(lake) == [{"b": 1, "s": {"z": 1}, "new": None}] * 2


def test_rows_that_a_delete_file_names_are_neither_read_nor_brought_back_by_a_merge(lake, tmp_path, monkeypatch):
    """PyIceberg writes no delete files, so one is put into the plan."""
    monkeypatch.setattr(scanning, "_MAX_BATCH_ROWS", 2)
    lake.load("append", {"id": [0, 1, 2, 3, 4], "v": ["old"] * 5})
    [first], plan = lake.table().scan().plan_files(), DataScan.plan_files
    pq.write_table(pa.table({"file_path": [first.file.file_path] * 2, "pos": [0, 3]}), tmp_path / "deletes.parquet")
    kind = {"content": DataFileContent.POSITION_DELETES, "file_format": first.file.file_format}
    first.delete_files = {DataFile.from_args(file_path=str(tmp_path / "deletes.parquet"), **kind)}
    monkeypatch.setattr(DataScan, "plan_files", lambda scan: [first if t.file == first.file else t for t in plan(scan)])
    assert [row["id"] for row in read(lake)] == [1, 2, 4]
    lake.load("merge", {"id": [4], "v": ["new"]}, ("id",))
    assert sorted(tuple(row.values()) for row in read(lake)) == [(1, "old"), (2, "old"), (4, "new")]


@pytest.mark.parametrize("floor", [None, 7])
def test_rows_come_in_order_when_they_do_not_fit_in_memory(lake, monkeypatch, floor):
    cursors = [None if n % 31 == 0 else 7 if n % 3 == 0 else n * 37 % 50 for n in range(300)]
    for start in range(0, 300, 100):
        lake.load("append", {"id": range(start, start + 100), "at": cursors[start : start + 100]})
    monkeypatch.setattr(ordering, "RANGE_BYTES", 400)
    monkeypatch.setattr(scanning, "_MAX_BATCH_ROWS", 20)
    rows = read(lake, Since("AT", None if floor is None else pa.scalar(floor)))
    known = sorted(at for at in cursors if at is not None and at >= (floor or 0))
    assert [row["at"] for row in rows] == [None] * 10 + known
    assert len({row["id"] for row in rows}) == len(rows)


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 3],
        ["Z", "a" * 20, "é"],
        [Decimal("-1.5"), Decimal("0.5"), Decimal("9.5")],
        [date(2024, 1, day) for day in (1, 2, 3)],
        [datetime(2024, 1, 1, 0, 0, 0, micro) for micro in (1, 2, 3)],
        [datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 3)],
    ],
)
def test_files_below_the_floor_are_not_opened(lake, opened, values):
    lake.load("append", {"a.t": values[:1]})
    lake.load("append", {"a.t": values[:0:-1]})
    opened.clear()
    assert [row["a.t"] for row in read(lake, Since("a.t", pa.scalar(values[1])))] == values[1:]
    assert len(opened) == 1


def test_a_nan_cursor_is_not_skipped_in_silence(lake):
    lake.load("append", {"at": [1.0, float("nan")]})
    with pytest.raises(RunError, match="the cursor is NaN"):
        read(lake, Since("at", pa.scalar(0.5)))


def test_a_read_goes_on_after_a_passing_fault(lake, monkeypatch):
    lake.load("append", {"v": range(6)})
    monkeypatch.setattr(scanning, "_MAX_BATCH_ROWS", 2)
    faults, less = [None, OSError("AWS Error NETWORK_CONNECTION")], scanning._without_deleted

    def failing(*arguments):
        if faults and (fault := faults.pop(0)):
            raise fault
        return less(*arguments)

    monkeypatch.setattr(scanning, "_without_deleted", failing)
    assert ([row["v"] for row in read(lake)], faults) == ([0, 1, 2, 3, 4, 5], [])


def test_a_pipeline_loads_increments_from_one_table_into_another(lake, workspace):
    other = lake.beside("other")
    masking = {"key": "${env:MASK_KEY}", "rules": [{"field": "phone", "action": "hash"}]}
    source = end("iceberg", path="lake", table="shop.t", cursor="at", checkpoint_every=2)
    workspace.define(source, other.block("merge", key="id"), None, masking=masking)
    lake.load("append", {"id": [1, 2, 3], "at": [2, 1, 2], "phone": ["+4711111111"] * 3})
    assert workspace.run().rows.written == 3
    lake.load("merge", {"id": [2, 4], "at": [3, 2], "phone": ["+4722222222"] * 2}, ("id",))
    assert workspace.run().rows.written == 2
    assert sorted((row["id"], row["at"]) for row in other.rows()) == [(1, 2), (2, 3), (3, 2), (4, 2)]
    assert [place for _, place in workspace.leaks("+47111", "+47222") if not place.startswith("lake/shop/t/")] == []
