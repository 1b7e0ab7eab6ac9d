import pytest

from faucet_dagster.core.lineage import Dataset, TracedQuery
from faucet_dagster.lineage.evidence import Derivation, Edge, Flow
from faucet_dagster.lineage.graph.queries import proven_origins, through_query

TABLES = {"shop.main.t": ("a", "b"), "shop.main.u": ("a", "d", "D"), "shop.old.t": ("a", "z")}


def traced(sql, result="p"):
    named = {name: columns for name, columns in TABLES.items() if "old" in sql or "old" not in name}
    return TracedQuery(sql, "duckdb", {Dataset("db", name): columns for name, columns in named.items()}, result.split())


def proven(sql, result="p"):
    origins = proven_origins(traced(sql, result)).get("p", ())
    return " ".join(sorted(f"{each.dataset.name}.{each.name}".removeprefix("shop.") for each in origins))


@pytest.mark.parametrize(
    "sql, expected",
    [
        ("select a from t join u using (a)", "main.t.a"),
        ("select a from t right join u using (a)", "main.u.a"),
        ("select exists (select z from old.t)", ""),
        ("select first(a order by b) from t", "main.t.a"),
        ("select sum(a) over (order by b) from t", "main.t.a"),
        ("select a from t except select z from old.t", "main.t.a"),
        ("select own_function(b) from shop.t", "main.t.b"),
        ("select t.a + o.a from t join old.t o on b = z", "main.t.a old.t.a"),
    ],
)
def test_a_column_comes_from_what_it_is_computed_from_and_not_from_what_picks_its_rows(sql, expected):
    assert proven(sql) == expected


@pytest.mark.parametrize(
    "sql",
    [
        'select "d" from u',
        "select x from t, unnest(a, b) v(x, y)",
        "select (select a from unnest(b)) from t",
        "select x from t unpivot ((x, y) for k in ((a, b)))",
        "select a from unknown",
        "select a from (select * from unknown union select * from t)",
        "select a, b from t",
        "select a from",
    ],
)
def test_nothing_is_proven_where_the_query_has_several_readings(sql):
    assert proven(sql) == ""


@pytest.mark.parametrize("sql", ["select * from shop.t", "select t.* from t join old.t o using (a)"])
def test_the_graph_finds_the_same_table(sql):
    copy = Derivation(Dataset("db", "out"), edges=(Edge(Dataset("", ""), "p", "p", Flow.IDENTITY),))
    made = through_query(traced(sql, "a p"), copy)
    assert ([(edge.source.name, edge.source_column) for edge in made.edges if edge.column], made.gaps) == (
        [("shop.main.t", "b")],
        (),
    )
    assert proven(sql, "a p") == "main.t.b"
