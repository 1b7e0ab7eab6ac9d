import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from faucet_dagster.connectors.increments import Since
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import type_name
from faucet_dagster.lineage.graph.queries import proven_origins
from scripts.services import Postgres
from tests.connectors.tables.databases import column, read
from tests.workspace import end

UID = "0f8fad5b-d9cb-469f-a165-70867728950e"
TYPES = [
    ("numeric", "'12345678901234567890.123456789'", "decimal(38,9)", Decimal("12345678901234567890.123456789")),
    ("numeric", "1e50", "decimal(76,0)", Decimal("1e50")),
    ("numeric(5,-2)", "1200", "decimal(5,-2)", 1200),
    ("money", "'1234.50'", "decimal(38,2)", Decimal("1234.5")),
    ("real", "0.25", "float", 0.25),
    ("float8", "'-Infinity'", "float", float("-inf")),
    ("timestamptz", "'1890-01-01 12:00+02'", "timestamptz", datetime(1890, 1, 1, 10, tzinfo=UTC)),
    ("time", "'01:02:03.5'", "time", time(1, 2, 3, 500_000)),
    ("interval", "'1 year -2 days 3:04:05.000006'", "month_day_nano_interval", (12, -2, 11045000006000)),
    ("bytea", "'\\x00ff'", "binary", b"\0\xff"),
    ("text", "E'\\\\.\\r\\n\",'", "string", '\\.\r\n",'),
    ("text", "''", "string", ""),
    ("uuid", f"'{UID}'", "string", UID),
    ("mood", "'ok'", "string", "ok"),
    ("inet", "'10.0.0.1'", "string", "10.0.0.1"),
    ("price", "1.5", "decimal(6,2)", Decimal("1.5")),
    ("jsonb", """'{"a": [1.10]}'""", "json", '{"a": [1.10]}'),
    ("int[][]", "'{{1,2},{3,NULL}}'", "list<list<integer>>", [[1, 2], [3, None]]),
    ("text[]", """ARRAY['NULL', NULL, '"\\{']""", "list<string>", ["NULL", None, '"\\{']),
    ("numeric[]", "'{1.500,0.125}'", "list<decimal(38,3)>", [Decimal("1.5"), Decimal("0.125")]),
    ("bool[]", "'{t,f}'", "list<boolean>", [True, False]),
    ("bytea[]", "ARRAY['\\x00'::bytea]", "list<binary>", [b"\0"]),
    ("date[]", "'{2024-01-02}'", "list<date>", [date(2024, 1, 2)]),
    ("mood[]", "'{}'", "list<string>", []),
]


@pytest.fixture
def system():
    return "postgres"


@pytest.fixture
def every_type(target):
    columns = ", ".join(f"c{n} {sql}" for n, (sql, *_) in enumerate(TYPES))
    target.sql(f"""
        CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price AS numeric(6,2); CREATE TABLE given (id int, {columns});
        INSERT INTO given VALUES (1, {", ".join(value for _, value, *_ in TYPES)}); INSERT INTO given (id) VALUES (2)
    """)
    return target.beside("given")


def test_each_type_is_read_exactly_whatever_the_connections_settings(every_type):
    odd = "%20-cTimeZone%3DAsia/Kolkata%20-cDateStyle%3DGerman%20-cbytea_output%3Descape"
    schema, (row, nulls), unreadable = read(every_type.source(url=every_type.url + odd))
    assert list(zip(map(type_name, schema.types), row.values(), strict=True))[1:] == [each[2:] for each in TYPES]
    assert (set(nulls.values()), unreadable) == ({2, None}, [])


@pytest.mark.parametrize("mode", ["append", "merge"])
def test_each_type_comes_back_into_a_table_like_its_own(workspace, target, every_type, mode):
    target.sql("CREATE TABLE t (LIKE given)")
    workspace.define(every_type.source_block(), target.block(mode, **({"key": "id"} if mode == "merge" else {})))
    assert workspace.run().rows.written == 2
    assert target.sql("SELECT t::text FROM t ORDER BY id") == target.sql("SELECT g::text FROM given g ORDER BY id")


def test_a_value_that_no_type_holds_makes_its_row_unreadable(target):
    target.sql("""
        CREATE TABLE t (id int, d date, s timestamptz, n numeric, c time, a date[], i interval);
        INSERT INTO t (id, d) VALUES (0, 'infinity'), (1, '0044-03-15 BC'), (2, '2024-01-02');
        INSERT INTO t (id, s) VALUES (3, '-infinity'); INSERT INTO t (id, n) VALUES (4, 'NaN'), (5, 1.5);
        INSERT INTO t (id, c) VALUES (6, '24:00'); INSERT INTO t (id, a) VALUES (7, '{infinity}');
        INSERT INTO t (id, i) VALUES (8, '9999999 hours')
    """)
    _, rows, unreadable = read(target.source())
    assert [row["id"] for row in rows] == [2, 5]
    assert "".join(record.message.split("'")[1] for record in unreadable) == "ddsncai"


def test_text_that_looks_like_an_escape_or_a_mark_is_read_as_it_is(target):
    texts = ["\ufeffa", "\\N", "", None, "\\\\n\\t\t\n\r\b\f\v\\", '"']
    target.load("append", {"v": texts})
    assert target.column("v") == column(target.source(), "v") == texts


@pytest.mark.parametrize("scale", [0, 1, 4, 5, 16, 17])
def test_decimals_of_every_size_are_written_exactly(target, scale):
    digits = [0, 1, -1, 9999, 10_000, -(10**16) - 1, 2**63 - 1, -(2**63)]
    numbers = [None, *(Decimal(each).scaleb(-scale) for each in digits)]
    target.load("append", {"v": pa.array(numbers, pa.decimal128(19, scale))})
    assert target.sql("SELECT v::text FROM t") == [(None,), *((f"{each:f}",) for each in numbers[1:])]


def test_arrays_of_several_depths_and_composites_are_json(target):
    query = "SELECT a, row(1, 'x') AS r FROM (VALUES ('{1}'::int[]), ('{{2}}')) v (a)"
    assert read(target.source(query=query))[1] == [{"a": a, "r": '{"f1":1,"f2":"x"}'} for a in ("[1]", "[[2]]")]


def test_a_query_is_not_traced_where_its_dataset_is_only_a_guess(target):
    target.sql("CREATE TABLE t (n int)")
    query = {"query": "SELECT n FROM t"}
    source = target.source(**query, url=target.url.replace("%3D", "%3Dpublic,"))
    with source.open():
        assert proven_origins(source.traced) == {}


def test_a_query_that_fails_midway_is_no_short_input(target):
    query = "SELECT CAST(CASE WHEN n < 50000 THEN '1' ELSE 'x' || n END AS int) FROM generate_series(1, 50000) n"
    with pytest.raises(RunError, match="a value cannot be computed") as refused:
        read(target.source(query=query))
    assert "x50000" not in refused.value.message


def test_a_cursor_uses_its_index(target):
    target.sql("CREATE TABLE t AS SELECT n FROM generate_series(1, 9999) n; CREATE INDEX by_n ON t (n); ANALYZE t")
    with target.source().open_since(Since("n", pa.scalar(9990))) as reader:
        assert all("by_n" in target.sql(f"EXPLAIN {query}")[0][0] for query in reader._queries)


def test_only_the_server_can_judge_some_types_and_it_names_the_column(target):
    target.sql("""
        CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN code AS varchar(2) CONSTRAINT no_x CHECK (VALUE <> 'x');
        CREATE TABLE t (u uuid PRIMARY KEY, m mood, j jsonb, c code, UNIQUE (m) DEFERRABLE INITIALLY DEFERRED)
    """)
    rows = [{}, {"u": "4711"}, {"m": "4711"}, {"j": '"\\u0000"'}, {"j": "{4711"}, {"c": "4711"}, {"c": "\0"}]
    rows += [{"c": "x"}, {"m": "ok"}, {"m": "ok"}]
    rows = [{"u": str(UUID(int=n)), "m": None, "j": "{}", "c": None} | row for n, row in enumerate(rows)]
    refused = target.offer("merge", pa.RecordBatch.from_pylist(rows), ("u",))
    names = {place: re.search(r"'(\w+)'", message)[1] for place, message in refused.items()}
    assert names == {1: "u", 2: "m", 3: "j", 4: "j", 5: "c", 6: "c", 7: "no_x", 9: "t_m_key"}


def test_a_user_needs_no_more_than_the_documented_rights(target):
    role, server = target.label, Postgres()
    target.load("replace", {"id": [1]})
    target.sql(f"""
        CREATE ROLE {role} LOGIN PASSWORD 'pw'; GRANT USAGE ON SCHEMA {role} TO {role};
        GRANT SELECT, INSERT, UPDATE, DELETE ON t, _faucet_notes, _faucet_loads, _faucet_parts TO {role};
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY every ON t USING (true)
    """)
    try:
        target.load("replace", {"id": [2], "v": ["x"]})
        modest = type(target)(
            target.folder, None, {"url": server.url.replace(f"faucet:{server.password}", f"{role}:pw")}
        )
        for mode in ("replace", "append", "merge"):
            modest.publish(modest.prepare(mode, {"id": [3], "v": [mode]}, ("id",)), owner=mode)
        assert target.column("v") == ["merge", "merge"]
        with pytest.raises(RunError, match="the user lacks a right"):
            modest.load("append", {"new": [1]})
    finally:
        target.sql(f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_a_view_that_blocks_a_widening_is_named(target):
    target.load("append", {"v": [1]})
    target.sql("CREATE VIEW w AS TABLE t")
    with pytest.raises(RunError, match=r"'v' must become numeric\(20,1\), and a view"):
        target.load("append", {"v": [Decimal("0.5")]})


def test_an_array_that_only_was_empty_takes_its_first_type(target):
    for values in ([], [1], [], [Decimal("0.5")]):
        target.load("append", {"v": [values]})
    assert sorted(target.column("v")) == [[], [], [Decimal("0.5")], [1]]


def test_libpqs_variables_stand_in_for_a_url(workspace, target, monkeypatch):
    server = Postgres()
    variables = {"PGHOST": "127.0.0.1", "PGPORT": server.port, "PGUSER": "faucet", "PGPASSWORD": server.password}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    sink = end("postgres", table=f"{target.label}.T", write_mode="append")
    target.sql("CREATE TABLE t (n int)")
    workspace.define(end("postgres", query="select 1 as n"), sink)
    workspace.run()
    assert (target.column("n"), workspace.leaks(server.password)) == ([1], [])
