import random

import pytest

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.evidence import Column, Effect, Extent
from faucet_dagster.lineage.sql.script import query_statement, statements_in
from tests.impact.random_queries import Queries
from tests.impact.random_scripts import script
from tests.lineage.sql.reading import TABLES, analysed, as_statement, derivations, edges_of, lineage, names

MODEL = Dataset("dbt", "shop.model")


@pytest.mark.parametrize(
    "sql, problem, hides_inputs",
    [
        ("select score(a) as p from t", "it calls score(), an unknown function that may read any table", True),
        ("select fin.round(a) as p from t", "it names 'fin', which is not a known column of t", False),
        ("select p from query_table('t')", "it calls query_table(), an unknown function that may read any table", True),
        ("select * from other", "it needs the columns of other, whose schema is unknown", False),
        ("select b from t natural join other", "it needs the columns of other, whose schema is unknown", False),
        ("insert into other select a from t", "it needs the columns of other, whose schema is unknown", False),
        ("select p from one, two", "the column 'p' may or may not be from one, whose schema is unknown", False),
        ("select typo from t", "it names 'typo', which is not a known column of t", False),
        ("select abs(year) from t", "it names 'year', which is not a known column of t", False),
        ("select b.* from t", "some of its columns are named by the data, and not by the SQL", False),
        ("insert into t select x from w", "it pairs two lists of columns by position, and their lengths differ", False),
        ("select " + "(" * 5000 + "a" + ")" * 5000 + " from t", "its SQL did not parse", True),
        ("select " + "not " * 50_000 + "a from t", "its SQL did not parse", True),
    ],
    ids=lambda each: str(each)[:40],
)
def test_what_cannot_be_seen_is_a_gap(sql, problem, hides_inputs):
    made = derivations(as_statement(sql))[0]
    assert [(gap.problem, gap.hides_inputs) for gap in made.gaps] == [(problem, hides_inputs)]


@pytest.mark.parametrize(
    "sql, expected",
    [
        ("with s as (select * from other) select p from s where q", "p: other.p; *: other.q"),
        ("select p, b from t join other o on o.k = a", "p: other.p; b: t.b; *: other.k t.a"),
        ("select a from t where exists (select * from other o where o.k = t.b)", "a: t.a; *: other.k t.b"),
        ("select gcd(a, 2) as p from t", "p: t.a"),
    ],
)
def test_an_unknown_schema_or_a_rare_built_in_is_no_gap_where_it_does_not_matter(sql, expected):
    assert lineage(sql) == expected


@pytest.mark.parametrize(
    "dialect, sql",
    [
        ("clickhouse", "select a from t final"),
        ("bigquery", "select a from gap_fill(table t, ts_column => 'b', bucket_width => interval 1 day)"),
        ("duckdb", "select * from (summarize t)"),
        ("mysql", "select p from (select @last as p, @last := a from t) s"),
        ("databricks", "alter table t set row filter f on (a)"),
        ("postgres", "alter table t alter column b set expression as (a + 1)"),
    ],
)
def test_what_is_not_followed_is_a_gap_below_the_table_that_it_names(dialect, sql):
    made = derivations(as_statement(sql), dialect)[0]
    assert (len(made.gaps) > 0, "t" in names(made.sources)) == (True, True)


def test_a_missing_column_keeps_its_edge_through_a_star():
    assert edges_of(derivations("create view v as with s as (select * from t) select typo from s")) == "typo: t.typo"


def test_a_create_describes_what_it_defines():
    script = """create table one (id int primary key, "Net Sum" decimal(9, 2), unique (id));
        create view two (p, q) as select a, b::date from t; create view three as select 1 as p, * from other"""
    found = [each for statement in statements_in(script, "duckdb", "f") for each in analysed(statement).descriptions]
    assert [(each.dataset.name, each.columns, each.extent) for each in found] == [
        ("one", (Column("id", "INT"), Column("Net Sum", "DECIMAL(9, 2)")), Extent.DEFINED),
        ("two", (Column("p"), Column("q", "DATE")), Extent.DEFINED),
        ("three", (Column("p"),), Extent.PARTIAL),
    ]


def test_a_partition_column_is_last_in_a_parquet_table_and_stays_put_in_a_delta_one():
    script = "".join(f"create table v (p int, q int) using {kind} partitioned by (p);" for kind in ("parquet", "delta"))
    found = [analysed(statement).descriptions[0] for statement in statements_in(script, "spark", "f")]
    assert [names(each.columns) for each in found] == [["q", "p"], ["p", "q"]]


def test_a_statement_that_does_not_parse_is_a_gap_for_each_dataset_that_it_names():
    found = derivations("create view mart.odd as selec v.amount frm raw.visits v join wards, beds on")
    named = ["mart.odd", "wards", "raw.visits"]
    assert [(each.output.name, names(each.inputs), each.gaps[0].hides_inputs) for each in found] == [
        (name, named, True) for name in named
    ]


def test_a_bare_query_makes_its_output():
    statement = query_statement("with s as (from t) select b as p from s; -- done", "duckdb", MODEL, "model.sql")
    assert (statement.effect, statement.writes, names(statement.reads)) == (Effect.VIEW, (MODEL,), ["t"])
    assert edges_of(analysed(statement).derivations) == "p: t.b"


@pytest.mark.parametrize("sql", ["select a from t where", "delete from t", "select {{ column }} from t"])
def test_a_bare_query_that_cannot_be_followed_is_a_gap_for_its_output_alone(sql):
    (made,) = analysed(query_statement(sql, "duckdb", MODEL, "model.sql")).derivations
    assert (made.output, names(made.inputs), [gap.hides_inputs for gap in made.gaps]) == (MODEL, ["t"], [True])


def test_damaged_sql_never_raises_and_its_target_is_never_passed_over():
    chance, passed_over = random.Random(1), []
    for _ in range(150):
        words = script("v", Queries(chance, {name: list(columns) for name, columns in TABLES.items()}))[-1].split(" ")
        words[chance.randrange(4, len(words))] = chance.choice(["", "'", '"', "(", ")", "from", ",", "/*", "*", "$$"])
        if "v" not in [each.output.name for each in derivations(" ".join(words))]:
            passed_over.append(" ".join(words))
    assert passed_over == []
