"""What holds for the source of every SQL database."""

from datetime import datetime
from decimal import Decimal
from itertools import islice

import pyarrow as pa
import pytest

from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.tables.source import nestable
from faucet_dagster.core.errors import RunError
from faucet_dagster.lineage.graph.queries import proven_origins
from tests.connectors.tables.databases import SERVERS, column, execute, on, read

NOON = datetime(2024, 2, 29, 12)


@pytest.mark.parametrize(
    "values",
    [
        [-1, 9, 10],
        ["B", "a'\\", "é"],
        [Decimal("9.50"), Decimal("9.55"), Decimal("10.00")],
        [0.1, 0.30000000000000004, 1e300],
        [NOON, NOON.replace(microsecond=5), NOON.replace(hour=13)],
        pa.array([0, 500_000, 1_000_000], pa.timestamp("us", "UTC")).to_pylist(),
    ],
    ids=["integer", "text", "decimal", "float", "timestamp", "timestamptz"],
)
def test_a_cursor_gives_nulls_and_then_rows_from_its_floor(target, values):
    target.load("append", {"Seen": [values[2], None, values[0], values[1]]})
    schema, rows, _ = read(target.source(), "seen")
    assert [row["Seen"] for row in rows] == [None, *values]
    assert column(target.source(), "Seen", "seen", pa.scalar(values[1], schema.types[0])) == [None, *values[1:]]


def test_a_query_is_traced_to_its_tables(target):
    execute(target, "CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER)", "INSERT INTO t VALUES (1, 2, 3)")
    source = target.source(query="WITH w AS (SELECT * FROM t) SELECT id, a + b AS s, '%s :x ?' AS c FROM w; -- all;")
    assert source.datasets == [target.sink().dataset]
    with source.open_since(Since("id", pa.scalar(1))) as reader:
        assert {name: [each.name for each in found] for name, found in proven_origins(source.traced).items()} == {
            "id": ["id"],
            "s": ["a", "b"],
        }
        assert [batch.rows.to_pylist() for batch in reader.batches("")] == [[{"id": 1, "s": 5, "c": "%s :x ?"}]]
    with target.source().open() as reader:
        assert reader.key == ("id",)


def test_a_pass_can_be_left_at_any_batch(target, monkeypatch):
    monkeypatch.setattr(
        f"faucet_dagster.connectors.systems.{target.system}.reader.BATCH_BYTES"
        if target.system in ("duckdb", "postgres")
        else "faucet_dagster.connectors.tables.reader.BATCH_BYTES",
        10_000,
    )
    target.load("append", {"n": list(range(4000)), "v": ["x" * 100] * 4000})
    with target.source().open() as reader:
        for batches in (1, 1, 2):
            first, *_ = islice(reader.batches(""), batches)
            assert first.rows["n"][0].as_py() == 0
        assert [n for batch in reader.batches("") for n in batch.rows["n"].to_pylist()] == list(range(4000))
        next(reader.batches(""))


@on(*SERVERS)
def test_every_pass_sees_one_snapshot(target):
    target.load("append", {"n": [1]})
    with target.source().open() as reader:
        for n in (2, 3):
            target.load("append", {"n": [n]})
            assert sum(map(len, reader.batches(""))) == 1


@pytest.mark.parametrize("query", ["DELETE FROM t", "DROP TABLE t", "SELECT 1 AS a) q; COMMIT; DELETE FROM t; --"])
def test_a_source_cannot_write(target, query):
    target.load("append", {"n": [1]})
    with pytest.raises((RunError, ValueError)):
        read(target.source(query=query))
    assert target.column("n") == [1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"table": "nobody"}, "no such table|not there"),
        ({"query": "SELECT 'x4711', nobody FROM t"}, "not there"),
        ({"query": "SELECT n, n AS N FROM t"}, "columns 1 and 2 have one name"),
    ],
)
def test_a_wrong_source_says_what_to_fix(target, options, words):
    target.load("append", {"n": [1]})
    with pytest.raises(RunError, match=words) as refused:
        read(target.source(**options))
    assert "x4711" not in refused.value.message


def test_only_the_last_semicolons_leave_a_query():
    assert nestable("select ';--' a; /* ; */ ;") == "select ';--' a\n"
    assert nestable("select ';' -- why") == "select ';' -- why\n"
