import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from faucet_dagster.connectors import retrying
from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.systems.sqlite import database
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import type_name
from tests.connectors.tables.databases import column, execute, read


@pytest.fixture
def system():
    return "sqlite"


@pytest.mark.parametrize(
    ("declared", "stored", "typed", "values"),
    [
        ("INTEGER", "(9223372036854775807)", "integer", [2**63 - 1]),
        ("INTEGER", "(NULL)", "integer", [None]),
        ("INTEGER", "(1), (2.5)", "decimal(38,1)", [1, Decimal("2.5")]),
        ("INTEGER", "(1), ('n/a')", "json", ["1", '"n/a"']),
        ("TEXT", "('007'), (x'00ff')", "json", ['"007"', '{"base64":"AP8="}']),
        ("REAL", "(1), (0.1 + 0.2), (9e999)", "float", [1.0, 0.30000000000000004, float("inf")]),
        ("NUMERIC", "(2)", "float", [2.0]),
        ("NUMERIC", "(9007199254740993), (0.5)", "decimal(38,1)", [2**53 + 1, Decimal("0.5")]),
        ("DECIMAL(10, 2)", "(2), (0.1)", "decimal(38,2)", [2, Decimal("0.1")]),
        ("DECIMAL(10,2)", "(1.005), (1e-7)", "decimal(38,7)", [Decimal("1.005"), Decimal("1e-7")]),
        ("BOOLEAN", "(1), (0)", "boolean", [True, False]),
        ("BOOLEAN", "(1), (2)", "json", ["true", "2"]),
        ("JSON", """('{"a": 1.10}'), ('oops'), ('5')""", "json", ['{"a": 1.10}', '"oops"', "5"]),
        ("UUID", "('a-b')", "string", ["a-b"]),
        ("DATETIME", "(1700000000)", "integer", [1700000000]),
        ("", "('1'), (1), (1.5)", "json", ['"1"', "1", "1.5"]),
        ("", "(NULL)", "null", [None]),
    ],
)
def test_no_stored_value_is_changed_or_lost(target, declared, stored, typed, values):
    execute(target, f"CREATE TABLE t (v {declared})", f"INSERT INTO t VALUES {stored}")
    for source in (target.source(), target.source(query="SELECT v FROM t")):
        schema, rows, _ = read(source)
        assert (type_name(schema.types[0]), [row["v"] for row in rows]) == (typed, values)


def test_types_hold_from_one_increment_to_the_next(workspace, target):
    target.sql("CREATE TABLE t (id INTEGER, n INTEGER, x NUMERIC, p DECIMAL(9,2), day DATE, any)")
    source = target.source_block(query="SELECT *, x * 2 AS twice FROM t", cursor="id")
    workspace.define(source, "out.parquet")
    for row in ("1, 1, 0.25, 0.25, '2024-01-02', 1.5", "2, 2, 2, 2, NULL, 2", "3, NULL, 3, 3, '2024-01-03', 3"):
        target.sql(f"INSERT INTO t VALUES ({row})")
        report = workspace.run()
        assert (report.rows.written, report.drift) == (1, ())
    target.sql("INSERT INTO t (id, n) VALUES (4, 'n/a'), (5, 5)")
    assert workspace.run().rows.written == 1
    assert [envelope["payload"]["n"] for envelope in workspace.envelopes()] == ["n/a"]
    assert workspace.values("day", "out.parquet") == [date(2024, 1, 2), None, date(2024, 1, 3), None]


@pytest.mark.parametrize(("declared", "floor"), [("INTEGER", 5), ("TEXT", "5")])
def test_a_cursor_uses_its_index(target, declared, floor):
    execute(target, f"CREATE TABLE t (c {declared}, v TEXT)", "CREATE INDEX by_c ON t (c)")
    with target.source().open_since(Since("c", pa.scalar(floor))) as reader:
        plans = [target.sql(f"EXPLAIN QUERY PLAN {query.replace(':floor', '5')}") for query in reader._queries]
    assert [[step[-1].split(" (")[0] for step in plan] for plan in plans] == [["SEARCH t USING INDEX by_c"]] * 2


def test_text_that_is_not_utf8_is_named(target):
    execute(target, "CREATE TABLE t (v TEXT)", "INSERT INTO t VALUES (CAST(x'e934373131' AS TEXT))")
    with pytest.raises(RunError, match="'v' has text that is not UTF-8"):
        read(target.source())


@pytest.mark.parametrize(
    ("declared", "values", "kept"),
    [
        ("INTEGER", ["007", "7", "n/a", " 1"], [7, "n/a"]),
        ("REAL", [2**53 + 1, 5], [5.0]),
        ("DECIMAL(30,2)", [Decimal("12345678901234567.89"), Decimal("0.10")], [0.1]),
        ("REAL", [float("nan"), 1.5], [1.5]),
        ("TEXT", [0.30000000000000004], ["0.30000000000000004"]),
        ("INTEGER PRIMARY KEY", ["a", "1"], [1]),
        ("TEXT UNIQUE ON CONFLICT REPLACE", ["a", "a"], ["a"]),
    ],
)
def test_a_value_that_sqlite_would_change_is_refused(target, declared, values, kept):
    target.sql(f"CREATE TABLE t (v {declared})")
    refused = target.offer("append", {"v": values})
    assert (target.column("v"), len(refused)) == (kept, len(values) - len(kept))
    assert all("'v'" in message for message in refused.values())


def test_widening_keeps_indexes_triggers_and_views(target):
    target.load("append", {"v": [1]})
    trigger = "CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; END"
    execute(target, "CREATE INDEX i ON t (v)", "CREATE VIEW w AS SELECT v FROM t", trigger)
    target.load("append", {"v": [Decimal("0.50")]})
    assert target.sql("SELECT * FROM w ORDER BY v") == [("0.50",), ("1.00",)]
    assert target.sql("SELECT name FROM sqlite_master WHERE tbl_name = 't' ORDER BY 1") == [("g",), ("i",), ("t",)]


def test_a_merge_leaves_no_index_on_a_users_table(target):
    target.sql("CREATE TABLE t (id INTEGER)")
    target.load("merge", {"id": [1]}, ("id",))
    assert target.sql("PRAGMA index_list(t)") == []


def test_a_reader_undoes_the_commit_of_a_writer_that_died(target):
    target.load("append", {"v": ["x" * 5000] * 100})
    dying = "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('PRAGMA cache_size = 1');"
    subprocess.run([sys.executable, "-c", dying + "c.execute('UPDATE t SET v = 1'); os._exit(0)", target.path])
    assert target.leftovers() == ["out.sqlite-journal"]
    assert set(column(target.source(), "v")) == {"x" * 5000}


def test_a_locked_file_is_waited_for(target, monkeypatch):
    target.load("append", {"v": [1]})
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    with closing(sqlite3.connect(target.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(retrying.time, "sleep", lambda _: other.rollback())
        target.load("append", {"v": [2]})
    assert target.column("v") == [1, 2]


def test_a_file_that_is_no_database_is_left_alone(target):
    target.path.write_text("v\n1\n" * 100)
    with pytest.raises(RunError, match="not a SQLite database"):
        target.load("replace", {"v": [2]})
    assert target.path.read_text() == "v\n1\n" * 100


@pytest.mark.parametrize("text", ["9343101652426009.0", "9393147181615539206", "9268462103.981572156"])
def test_a_decimal_cursor_with_more_digits_than_a_float_finds_its_tie(target, text):
    target.load("append", {"c": [Decimal(text)]})
    assert column(target.source(), "c", "c", pa.scalar(Decimal(text))) == [Decimal(text)]
