from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.systems.bigquery import service
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import DatasetColumn
from faucet_dagster.lineage.graph.queries import proven_origins
from tests.connectors.systems.bigquery.stand_in import Fault
from tests.workspace import end


def read(source, since=None):
    with source.open_since(since) as reader:
        return [row for batch in reader.batches("") for row in batch.rows.to_pylist()]


def test_arrays_and_structs_come_back_as_they_went(warehouse):
    row = {"at": time(1, 2, 3, 4), "lines": [{"b": b"\0", "part": {"n": [1, 2]}}, {"b": None, "part": None}]}
    rows = [row, {"at": None, "lines": []}]
    warehouse.load("append", pa.RecordBatch.from_pylist(rows))
    assert read(warehouse.source()) == rows


@pytest.mark.parametrize(
    "values",
    [
        [-1, 2, 10],
        [0.1, 0.25, 1e300],
        ["Z", "a", "é"],
        [Decimal("0.0001"), Decimal("0.0002"), Decimal(10)],
        [date(2024, 1, day) for day in (1, 2, 3)],
        [datetime(2024, 1, 1, 0, 0, 0, micro) for micro in (1, 2, 3)],
        [datetime(2024, 1, 1, 0, 0, 0, micro, UTC) for micro in (1, 2, 3)],
    ],
)
def test_a_cursor_gives_nulls_and_then_the_rows_from_its_floor_in_order(warehouse, values):
    warehouse.load("append", {"seen at": [values[2], None, values[0], values[1]]})
    rows = read(warehouse.source(), Since("Seen At", pa.scalar(values[1])))
    assert [row["seen at"] for row in rows] == [None, *values[1:]]


def test_every_pass_reads_one_snapshot_also_across_a_fault(warehouse, monkeypatch):
    monkeypatch.setattr(service, "_PAGE_ROWS", 2)
    warehouse.load("append", {"v": range(5)})
    with warehouse.source().open_since(Since("v", None)) as reader:
        batches = reader.batches("")
        first = next(batches)
        warehouse.load("replace", {"v": [9]})
        warehouse.server.faults.append(Fault("/queries/"))
        for again in ([first, *batches], reader.batches("")):
            assert [batch.rows["v"].to_pylist() for batch in again] == [[0, 1], [2, 3], [4]]


def test_a_query_is_traced_to_its_tables(warehouse):
    warehouse.load("append", {"Id": [2, 1], "v": ["a", "b"]})
    source = warehouse.source(query=f"select id as n, ';' as mark from {warehouse.label}.t; # it's all")
    assert source.datasets == [warehouse.sink().dataset]
    with source.open():
        assert proven_origins(source.traced) == {"n": [DatasetColumn(warehouse.sink().dataset, "Id")]}
    assert read(source, Since("n", None)) == [{"n": 1, "mark": ";"}, {"n": 2, "mark": ";"}]


def test_a_query_that_writes_is_not_run(warehouse):
    warehouse.load("append", {"v": [1]})
    with pytest.raises(RunError, match="one SELECT statement"):
        read(warehouse.source(query=f"delete from {warehouse.label}.t where true"))
    assert warehouse.column("v") == [1]


def test_a_missing_table_is_named(warehouse):
    with pytest.raises(RunError, match=r"\.t: there is no such table"):
        read(warehouse.source())


def test_a_pipeline_loads_increments_with_their_exact_numbers(warehouse, workspace):
    workspace.define(
        warehouse.source_block(cursor="at"), end("iceberg", path="lake", table="a.b", write_mode="append"), None
    )
    warehouse.load("append", {"at": [1, 2], "v": [Decimal("1E-10"), Decimal("-7.5")]})
    assert workspace.run().rows.written == 2
    warehouse.load("append", {"at": [2, 1], "v": [Decimal(3), Decimal(4)]})
    assert workspace.run().rows.written == 1
    landed = read(workspace.pipeline().ends().sink.source())
    assert sorted(row["v"] for row in landed) == [Decimal("-7.5"), Decimal("1E-10"), 3]
