"""`filter`, `derive` and `sql`."""

import json
import socket
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest

from faucet_dagster.core.sql.evaluate import SqlSession
from tests.guardrails.cases import column, every_format, feed, load, refusal, rejected


@every_format
def test_a_filter_keeps_the_rows_where_it_is_true(workspace, source):
    report = load(workspace, column("v", [1, None, 3]), source, transforms=[{"filter": "v > 1"}])
    assert (workspace.values("id"), report.rows.filtered, workspace.envelopes()) == ([2], 2, [])


def test_a_derived_column_may_use_the_one_before_and_replace_an_input(workspace):
    workspace.write("in.csv", "Unit Price,qty\n0.10,3\n")
    workspace.define(transforms=[{"derive": {"net": '"unit price" * qty', "qty": "qty + 1", "gross": "net * 1.25"}}])
    workspace.run()
    assert workspace.records() == [
        {"Unit Price": Decimal("0.10"), "qty": 4, "net": Decimal("0.30"), "gross": Decimal("0.375")}
    ]


@pytest.mark.parametrize("page_size", [1, 3, 100])
@pytest.mark.parametrize(
    "transform",
    [
        {"derive": {"n": "v::integer"}},
        {"filter": "v::integer > 0"},
        {"sql": "select id, v::integer as n from page"},
        {"derive": {"n": "case when v = 'x' then error('no ' || v) else v end"}},
        {"derive": {"n": "strptime(v, '%d')"}},
    ],
)
def test_a_row_that_sql_fails_on_is_one_bad_row(workspace, transform, page_size):
    load(workspace, column("v", ["1", "x", "2", "3", "x"]), transforms=[transform], page_size=page_size)
    assert (workspace.values("id"), rejected(workspace)) == ([0, 2, 3], [(1, "transform", []), (4, "transform", [])])


def test_an_overflow_is_one_bad_row(workspace):
    load(workspace, column("v", [1, 2**62]), transforms=[{"derive": {"v": "v * 4"}}])
    assert (workspace.values("v"), rejected(workspace)) == ([4], [(1, "transform", [])])


def test_a_where_guards_the_columns_of_its_query(workspace):
    sql = "select v::integer as n from page where v <> 'x'"
    report = load(workspace, column("v", ["1", "x"]), transforms=[{"sql": sql}])
    assert (workspace.records(), report.rows.filtered) == ([{"n": 1}], 1)


ORDERS = [
    {"id": 7, "first": "Ann-Marie", "price": Decimal("2.50"), "day": date(2024, 3, 9), "tags": ["a", "b"]},
    {"id": -3, "first": None, "price": Decimal("0.05"), "day": date(2023, 12, 31), "tags": []},
]
MORE = {"box": {"kg": 2, "cm": 9}, "doc": '{"k": [1, 2]}', "at": datetime(2024, 3, 9, 10, 30), "order": 1}


@pytest.mark.parametrize(
    "query",
    [
        "select * from page",
        "from page where id > 0;",
        "SELECT * EXCLUDE (tags, doc) REPLACE (id * 2 AS id) FROM Page",
        "select p.id, p.box.kg, box.* exclude (kg) from page as p",
        "select id + 1 as n, n * 2 as m from page where n > 0",
        "select id + 1 as id, id as old from page where id = 7",
        "select n from (select abs(id) as n from page where price < 1) t where t.n = 3",
        "select id // 2 as a, id / 2 as b, id % 2 as c, id ** 2 as d, log(100) as e, round(price, 1) as f from page",
        "select tags[1] as a, len(tags) as b, 'a' in tags as c, [upper(t) for t in tags] as d from page",
        "select first[2:4] as a, concat(first, id) as b, first || id as c, concat_ws('-', first, id) as d from page",
        "select regexp_extract(first, '(\\w+)-', 1) as a, regexp_replace(first, 'n', '', 'g') as b from page",
        "select first.lower() as a, first ilike 'ann%' as b, coalesce(first, 'it''s') as c from page",
        "select strftime(day, '%d.%m.%y') as a, date_trunc('month', day) as b, dayofweek(day) as c from page",
        "select day + interval 1 month as a, day + 1 as b, date_diff('day', day, \"at\") as c from page",
        'select extract(year from day) as a, epoch("at") as b, "at"::date as c, "order" from page',
        "select doc ->> '$.k[1]' as a, json_array_length(doc, 'k') as b, box['kg'] as c from page",
        "select greatest(id, 0) as a, if(id between 0 and 9, 'y', 'n') as b, try_cast(first as int) as c from page",
        "select id in (7, 8) as a, id = any([7]) as b, first is distinct from 'x' as c, 1 as d from page",
        "select price::float8 as a, price::text as b, price::int as c, price::decimal(9,1) as d from page -- end",
    ],
)
def test_a_query_gives_what_duckdb_gives(workspace, query):
    load(workspace, [order | MORE for order in ORDERS], "in.parquet", sink="out.parquet", transforms=[{"sql": query}])
    with duckdb.connect() as connection:
        connection.read_parquet(str(workspace.folder / "in.parquet")).create_view("page")
        expected = connection.sql(query).to_arrow_table().to_pylist()
    assert workspace.records("out.parquet") == expected


@pytest.mark.parametrize("sink", ["out.jsonl", "out.csv", "out.parquet"])
def test_what_sql_can_give_can_be_written(workspace, sink):
    derive = {
        "nothing": "null",
        "span": "day - timestamp '2024-01-01'",
        "uid": "uuid()",
        "huge": "id::hugeint",
        "ratio": "id / 0",
        "loaded": "now()",
        "today": "current_date",
        "doc": "json_object('id', id)",
        "pairs": "map {'id': id}",
        "state": "'a'::enum('a', 'b')",
    }
    report = load(workspace, [{"id": 1, "day": "2024-01-02"}], "in.csv", sink=sink, transforms=[{"derive": derive}])
    assert report.rows.written == 1


def test_sql_works_on_a_column_that_has_had_no_value(workspace):
    derive = {"a": "v + 1", "b": "lower(v)", "c": "year(v)", "d": "coalesce(v, 'none')", "e": "v.k"}
    load(workspace, column("v", [None]), transforms=[{"derive": derive}])
    assert workspace.records() == [{"id": 0, "v": None, "a": None, "b": None, "c": None, "d": "none", "e": None}]


def test_the_clock_stands_still_for_a_run(workspace):
    derive = {"a": "now()", "b": "current_timestamp", "c": "localtimestamp", "d": "current_date = a::date"}
    load(workspace, [{"id": 1}] * 5, transforms=[{"derive": derive}], page_size=1)
    first, *rest = workspace.records()
    assert (rest, first["a"], first["d"]) == ([first] * 4, first["b"], True)


def test_a_text_function_takes_a_number_or_a_date_as_it_came(workspace):
    derive = {"area": "left(zip, 2) || (n + 1)", "year": "day[7:]", "cents": "price like '%.5'", "next": "zip + 1"}
    workspace.write("in.csv", "zip,day,price,n\n10115,31/12/2024,1.5,1\n20095,30/12/2023,1.25,2\n")
    workspace.define(transforms=[{"derive": derive}, {"select": list(derive)}])
    workspace.run()
    assert workspace.records()[0] == {"area": "102", "year": "2024", "cents": True, "next": 10116}


def test_numbers_are_never_compared_as_text(workspace):
    workspace.write("in.csv", "a,b\n9,10\n")
    workspace.define(transforms=[{"filter": "left(a, 1) = '9' and left(b, 1) = '1' and a < b"}])
    assert "cast it first" in workspace.stopped().stop.message


@pytest.mark.parametrize(
    ("transform", "cure"),
    [
        ({"sql": "select count(*) as n from page"}, "aggregate"),
        ({"sql": "select distinct a from page"}, "distinct"),
        ({"sql": "select a from page order by a"}, "order"),
        ({"sql": "select a from page limit 1"}, "limit"),
        ({"sql": "select a from page join page p using (a)"}, "joins"),
        ({"sql": "select a from page union all select a from page"}, "one query"),
        ({"sql": "select unnest(a) as b from page"}, "unnest"),
        ({"sql": "select a + 1 from page"}, "as NAME"),
        ({"sql": "select a from page; select 1"}, "exactly one"),
        ({"sql": "select a from orders"}, "from page"),
        ({"derive": {"n": "row_number() over ()"}}, "window"),
        ({"derive": {"n": "concat(*columns('a'))"}}, "name each column"),
        ({"filter": "a in (select 1)"}, "subquery"),
        ({"filter": "a >"}, "not valid SQL"),
    ],
)
def test_sql_that_looks_beyond_its_row_is_refused(workspace, transform, cure):
    assert cure in refusal(workspace, transforms=[transform])


@pytest.mark.parametrize(
    ("sql", "cure"),
    [("v + 1", "'v' (string)"), ("lowr(v) = 'a'", "no function or type 'lowr'"), ("v", "true or false")],
)
def test_sql_that_cannot_be_computed_stops_the_run_with_the_cure(workspace, sql, cure):
    feed(workspace, "in.csv", column("v", ["a"]))
    workspace.define(transforms=[{"filter": sql}])
    assert cure in workspace.stopped().stop.message


@pytest.mark.parametrize(
    "transform",
    [
        {"sql": "select * from read_csv('in.csv')"},
        {"sql": "select * from 'in.csv'"},
        {"sql": "copy page to 'copy.csv'"},
        {"derive": {"v": "(select content from read_text('in.csv'))"}},
    ],
)
def test_sql_that_names_a_file_is_refused(workspace, transform):
    assert "transforms[0]" in refusal(workspace, transforms=[transform])


def test_the_database_behind_it_reaches_no_file_and_no_server(workspace):
    file, session = workspace.write("in.csv", "a\n1\n"), SqlSession()
    with socket.create_server(("127.0.0.1", 0)) as server:
        for sql in (
            f"from read_csv('{file}')",
            f"copy page to '{workspace.folder / 'copy.csv'}'",
            f"from read_csv('http://127.0.0.1:{server.getsockname()[1]}/in.csv')",
            "set enable_external_access = true",
        ):
            with pytest.raises(duckdb.Error, match=r"disabled|locked|extension"):
                session.on({}, 1).execute(sql)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    session.close()


def test_the_digest_of_a_formula_keeps_its_form_and_sees_a_long_number_that_lineage_hides(workspace):
    workspace.write("in.csv", "v\n1\n")
    workspace.define(transforms=[{"derive": {"n": "v + 123456789 + length('Ada')"}}])
    workspace.run()
    (state,) = workspace.folder.rglob("state.json")
    assert json.loads(state.read_text())["outline"]["columns"][-1]["formula"] == "b795370c"
