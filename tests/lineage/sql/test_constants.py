import pytest

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.sql.redacting import without_values
from faucet_dagster.lineage.sql.script import query_statement, statements_in


def stored(sql, dialect="duckdb"):
    return query_statement(sql, dialect, Dataset("dbt", "model"), "").sql


@pytest.mark.parametrize(
    "dialect, sql, expected",
    [
        ("duckdb", "from t where a in ('Ada', $$Bo$$, e'Cy', '')", "from t where a in ('…', '…', '…', '')"),
        ("duckdb", "from t where a = 4711 or b > -59.9139", "from t where a = '…' or b > -'…'"),
        ("duckdb", "select a[4711], .4711, interval 4711 day", "select a['…'], '…', interval '…' day"),
        ("bigquery", "select a from shop-4711.raw.t", "select a from shop-4711.raw.t"),
        ("duckdb", "select a /* Ada */ from t -- Ada", "select a   from t"),
        ("duckdb", "from read_csv('a.csv', nullstr = 'Ada')", "from read_csv('a.csv', nullstr = '…')"),
        ("duckdb", "select columns(* replace ('Ada' as a)) from t", "select columns(* replace ('…' as a)) from t"),
        ("mysql", 'select a from t where b = "Ada" or c = 0x416461', "select a from t where b = '…' or c = '…'"),
        ("duckdb", "select é from t where '😀' = b and c = 'Åsa'", "select é from t where '…' = b and c = '…'"),
        ("tsql", "select a from t where b = N'Ada'", "select a from t where b = '…'"),
        ("duckdb", "select a from t where b = 'Ada' and", ""),
    ],
)
def test_constants_and_comments_are_not_stored(dialect, sql, expected):
    assert stored(sql, dialect) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "select a * 1000, b * 0.075, c::varchar(65535) from t group by 1, 2",
        "select date_trunc('month', a) + interval '7 days', b ->> '$.city', {'key': c} from t",
        "select columns('[ab]'), columns(['c']) from 'in.csv', read_parquet(['a.parquet', 'b.parquet'])",
        "from t pivot (sum(c) for b in ('north', 2025))",
    ],
)
def test_what_names_something_or_is_a_round_number_stays(sql):
    assert stored(sql) == sql


def test_a_change_is_stored_without_its_constants():
    script = "update t set a = 'Ada' where b = 4711; replace into t select 'Ada', y, z from w"
    assert [statement.sql for statement in statements_in(script, "mysql", "f.sql")] == [
        "update t set a = '…' where b = '…'",
        "replace into t select '…', y, z from w",
    ]


def test_another_tools_expression_loses_what_is_quoted_and_its_long_numbers():
    assert without_values("""sha256(a) * 100 = 'Ada''s' or "Bo" or 4711""") == "sha256(a) * 100 = '…' or '…' or '…'"
