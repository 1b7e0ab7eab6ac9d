from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from faucet_dagster.connectors.increments import Since
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import type_name
from scripts.services import MariaDB
from tests.connectors.tables.databases import column, read

TYPES = [
    ("BIGINT UNSIGNED", "18446744073709551615", "integer", 2**64 - 1),
    ("TINYINT(1)", "2", "integer", 2),
    ("INT(5) ZEROFILL", "7", "integer", 7),
    ("BIT(9)", "b'100000001'", "integer", 257),
    ("YEAR", "2024", "integer", 2024),
    ("DECIMAL(65,30)", "-1.000000000000000000000000000001", "decimal(65,30)", Decimal(f"-1.{1:030}")),
    ("DECIMAL(4,0) UNSIGNED", "9999", "decimal(4,0)", 9999),
    ("FLOAT", "16777215", "float", 16777215),
    ("DOUBLE", "0.30000000000000004", "float", 0.30000000000000004),
    ("TIMESTAMP(3) NULL", "'2024-01-02 12:00:00.5'", "timestamptz", datetime(2024, 1, 2, 10, 0, 0, 500_000, UTC)),
    ("DATETIME", "'2024-01-02 12:00'", "timestamp", datetime(2024, 1, 2, 12)),
    ("TIME", "'01:02:03'", "time", time(1, 2, 3)),
    ("ENUM('a', 'b')", "'b'", "string", "b"),
    ("SET('a', 'b')", "'a,b'", "string", "a,b"),
    ("VARCHAR(9) CHARACTER SET latin1", "'é'", "string", "é"),
    ("VARCHAR(9) COLLATE utf8mb4_bin", "'😀\\\\\\0'", "string", "😀\\\0"),
    ("VARBINARY(9)", "x'00ff'", "binary", b"\0\xff"),
    ("JSON", """'{"a": 1.10}'""", "json", '{"a": 1.10}'),
]


@pytest.fixture
def system():
    return "mysql"


@pytest.mark.parametrize("mode", ["append", "merge"])
def test_each_type_is_read_exactly_and_comes_back(workspace, target, mode):
    columns = ", ".join(f"c{n} {sql}" for n, (sql, *_) in enumerate(TYPES))
    target.sql(f"""
        SET time_zone = '+02:00'; CREATE TABLE given (id INT, {columns}); CREATE TABLE t LIKE given;
        INSERT INTO given VALUES (1, {", ".join(value for _, value, *_ in TYPES)}); INSERT INTO given (id) VALUES (2)
    """)
    given = target.beside("given")
    schema, (row, _), _ = read(given.source())
    assert list(zip(map(type_name, schema.types), row.values(), strict=True))[1:] == [each[2:] for each in TYPES]
    workspace.define(given.source_block(), target.block(mode, **({"key": "id"} if mode == "merge" else {})))
    workspace.run()
    assert target.rows() == given.rows()


def test_a_zero_date_is_null_and_an_impossible_one_is_unreadable(target):
    target.sql("""
        CREATE TABLE t (d DATE, c TIME);
        INSERT INTO t VALUES ('2024-01-02', NULL), ('0000-00-00', NULL), ('2024-00-10', NULL), (NULL, '100:00')
    """)
    _, rows, unreadable = read(target.source())
    assert ([row["d"] for row in rows], len(unreadable)) == ([date(2024, 1, 2), None], 2)
    assert column(target.source(), "d", "d", pa.scalar(date(2024, 1, 2))) == [None, date(2024, 1, 2)]


def test_a_cursor_uses_its_index(target):
    target.sql("CREATE TABLE t (n INT, v INT, KEY by_n (n)) SELECT seq n, seq v FROM seq_1_to_9999; ANALYZE TABLE t")
    with target.source().open_since(Since("n", pa.scalar(9990))) as reader:
        assert [target.sql(f"EXPLAIN {query}")[0][5] for query in reader._queries] == ["by_n", "by_n"]


def test_what_mysql_has_no_room_for_is_refused(target):
    target.sql("CREATE TABLE t (f DOUBLE, e ENUM('x4711'), l VARCHAR(9) CHARACTER SET latin1, u INT UNSIGNED)")
    rows = [{"f": 1.0, "e": "x4711", "l": "é", "u": 1}, {"f": float("nan")}, {"e": "4711"}, {"l": "😀"}, {"u": -1}]
    refused = target.offer("append", pa.RecordBatch.from_pylist(rows))
    assert {place: message.split("'")[1] for place, message in refused.items()} == {1: "f", 2: "e", 3: "l", 4: "u"}
    assert "4711" not in repr(refused)


def test_a_table_with_no_transactions_is_no_target(target):
    target.sql("CREATE TABLE t (v INT) ENGINE=MyISAM")
    with pytest.raises(RunError, match="MyISAM has no transactions"):
        target.load("append", {"v": [1]})


def test_a_replace_that_changes_a_type_loses_nothing_before_its_commit(target):
    target.load("replace", {"id": [1], "v": ["old"], "gone": [1]})
    target.sql("CREATE UNIQUE INDEX i ON t (id)")
    target.sink().release(target.prepare("replace", {"id": [2], "v": [5]}))
    assert target.rows() == [{"id": 1, "v": "old", "gone": 1}]
    target.load("replace", {"id": [2], "v": [5]})
    assert target.rows() == [{"id": 2, "v": 5}]


def test_a_user_needs_no_more_than_the_documented_rights(target):
    user, server = f"{target.label}@'127.0.0.1'", MariaDB()
    target.load("replace", {"id": [1]})
    rights = "SELECT, INSERT, UPDATE, DELETE, CREATE TEMPORARY TABLES"
    target.sql(f"GRANT {rights} ON {target.label}.* TO {user} IDENTIFIED BY 'pw'")
    try:
        url = target.url.replace(f"faucet:{server.password}", f"{target.label}:pw")
        modest = type(target)(target.folder, None, {"url": url})
        for mode in ("replace", "append", "merge"):
            modest.publish(modest.prepare(mode, {"id": [3]}, ("id",)), owner=mode)
        assert target.column("id") == [3, 3]
        with pytest.raises(RunError, match="the user lacks a right"):
            modest.load("append", {"new": [1]})
    finally:
        target.sql(f"DROP USER {user}")


@pytest.mark.parametrize("option", ["ssl_verify_cert=sure", "ssl_verify_identity=yes", "connect_timeout=0", "tls=1"])
def test_an_option_that_would_not_take_effect_is_an_error(target, option):
    with pytest.raises(RunError, match="an option in `url` is wrong"):
        read(target.source(url=f"{target.url}?{option}", query="SELECT 1"))
