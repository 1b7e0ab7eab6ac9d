import json

import pytest

from faucet_dagster import ConfigError
from faucet_dagster.impact.assessment import decide_impact
from faucet_dagster.lineage.evidence import Gap
from faucet_dagster.project.graph.tracing import import_lineage, trace_column
from tests.impact.lineage import Lineage
from tests.workspace import end, masks, quality

BLIND = (Gap("it has no column facet", "Add one."),)
WAREHOUSE = """
create table raw.visits (id int, age int, amount double, paid boolean);
create view stg.visits as select id, age, amount * 2 as billed, paid from raw.visits;
create view mart.billing as select sum(billed) as total from stg.visits where paid;
create view mart.ages as select avg(age) as mean from stg.visits;
create view mart.size as select count(*) as n from mart.billing;
"""


@pytest.fixture
def lineage(workspace):
    return Lineage(workspace)


def test_a_block_comes_with_its_path(lineage):
    lineage.sql(WAREHOUSE)
    assert {
        each.consumer: (each.decision, each.path)
        for each in decide_impact(lineage.estate, "raw.visits.amount").decisions
    } == {
        "stg.visits": ("BLOCK", ("raw.visits.amount", "stg.visits.billed")),
        "mart.billing": ("BLOCK", ("raw.visits.amount", "stg.visits.billed", "mart.billing.total")),
        "mart.ages": ("ALLOW", ()),
        "mart.size": ("ALLOW", ()),
    }


def test_a_fault_in_which_rows_there_are_reaches_all_below(lineage):
    lineage.sql(WAREHOUSE)
    assert set(lineage.decisions("raw.visits.*").values()) == {"BLOCK"}


def test_a_gap_is_incomplete_there_and_below_unless_a_path_is_known(lineage):
    lineage.table("w::a", "x", "y")
    lineage.copy("w::a", "w::b", "y", gaps=BLIND)
    lineage.copy("w::b", "w::c", "y")
    lineage.copy("w::a", "w::d", "y")
    assert lineage.decisions("a.x") == {"b": "INCOMPLETE", "c": "INCOMPLETE", "d": "ALLOW"}
    assert lineage.decisions("a.y") == {"b": "BLOCK", "c": "BLOCK", "d": "BLOCK"}
    below = decide_impact(lineage.estate, "a.x").decisions[-1]
    assert (below.path, below.reason) == (
        ("b", "c"),
        "there is a gap at b (test:to b): it has no column facet. Add one.",
    )


def test_a_gap_in_what_made_the_dataset_is_before_the_search(lineage):
    lineage.copy("w::origin", "w::a", "x", "y", gaps=(Gap("unknown function", "", hides_inputs=True),))
    lineage.copy("w::a", "w::b", "y")
    assert lineage.decisions("a.x") == {"b": "ALLOW"}


@pytest.mark.parametrize(("hides_inputs", "expected"), [(True, "INCOMPLETE"), (False, "ALLOW")])
def test_a_gap_beside_the_way_counts_if_it_may_hide_an_input(lineage, hides_inputs, expected):
    lineage.table("w::a", "x", "y")
    lineage.copy("w::a", "w::both", "y")
    lineage.copy("w::other", "w::side", "z", gaps=(Gap("blind", "", hides_inputs),))
    lineage.copy("w::side", "w::both", "z", job="test:second")
    assert lineage.decisions("a.x") == {"both": expected}


def test_a_statement_that_does_not_parse_leaves_nothing_that_it_names_allowed(lineage):
    lineage.sql(WAREHOUSE + "create view mart.odd as selec ) amount from raw.visits;")
    decisions = lineage.decisions("raw.visits.amount")
    assert (decisions["mart.odd"], decisions["mart.ages"]) == ("INCOMPLETE", "INCOMPLETE")


def test_a_column_is_followed_round_a_cycle(lineage):
    lineage.sql("""create table a (x int, y int); create table b (v int); create view c as select y from a;
        insert into b select x from a; update a set y = (select max(v) from b);""")
    assert lineage.decisions("a.x") == {"b": "BLOCK", "c": "BLOCK"}


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ("raw.visits.amuont", "Did you mean 'amount'"),
        ("raw.visitz.amount", "Did you mean 'raw.visits'"),
        ("raw.visits", "is a dataset"),
        ("amount", "names no column"),
        ("visits.age", "may be any of: raw.visits, stg.visits"),
    ],
)
def test_what_is_not_known_is_an_error_and_never_an_allow(lineage, field, said):
    lineage.sql(WAREHOUSE)
    with pytest.raises(ConfigError, match=said):
        lineage.decisions(field)


def test_a_trace_says_what_was_done_to_a_value(lineage):
    lineage.sql(WAREHOUSE)
    found = trace_column(lineage.estate, "MART.billing.Total", upstream=True)
    assert found.columns == ["stg.visits.billed", "raw.visits.amount"]
    assert [hop.kind for hop in found.edges] == ["aggregation", "transformation"]
    assert "amount * 2" in found.edges[1].expression


def test_a_run_joins_the_graph_and_its_quarantine_is_no_consumer(lineage, workspace):
    workspace.write("in.csv", "id,email,age,amount\n1,a@example.com,30,5\n2,b@example.com,31,-5\n")
    sink = end("duckdb", path="shop.duckdb", table="raw.orders", write_mode="merge", key="id")
    workspace.define(sink=sink, masking=masks(email="hash"), quality=quality("amount", {"gte": 0}))
    workspace.run()
    lineage.sql("create view ages as select avg(age) as mean from raw.orders")
    assert lineage.decisions("in.csv.amount") == {"shop.raw.orders": "BLOCK", "ages": "ALLOW"}
    assert lineage.decisions("in.csv.id")["ages"] == "BLOCK"
    found = trace_column(lineage.estate, "in.csv.email")
    assert (found.columns, found.edges[0].masked) == (["shop.raw.orders.email"], True)
    assert found.quarantines == [str(workspace.folder / "dlq.jsonl")]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select id, age from t", "ALLOW"),
        ("select id, age from t where amount > 0", "BLOCK"),
        ("select id, row_number() over (order by amount) as age from t", "BLOCK"),
        ("select * exclude (amount) from t;", "ALLOW"),
        ("select columns('id|age') from t", "ALLOW"),
        ("select id, age from t order by amount", "ALLOW"),
    ],
)
def test_a_sources_query_is_followed(lineage, workspace, query, expected):
    workspace.duckdb("create table t as select 1 as id, 30 as age, 5 as amount", workspace.given("in.duckdb").name)
    workspace.define(source=end("duckdb", path="in.duckdb", query=query), dlq=None)
    workspace.run()
    assert list(lineage.decisions("t.amount").values()) == [expected]


def test_what_sorts_a_sources_query_picks_the_row_that_a_merge_keeps(lineage, workspace):
    workspace.duckdb("create table t as select 1 as id, 30 as age, 5 as seq", workspace.given("in.duckdb").name)
    source = end("duckdb", path="in.duckdb", query="select id, age from t order by seq")
    workspace.define(source, end("sqlite", path="out.db", table="ages", write_mode="merge", key="id"), dlq=None)
    workspace.run()
    assert lineage.decisions("t.seq") == {"out.main.ages": "BLOCK"}


def test_the_column_that_tells_a_partition_decides_which_rows_are_loaded(lineage, workspace):
    workspace.write("in.csv", "area,age,note\neu,30,x\nxx,40,y\n")
    asset = {"partitions": {"type": "static", "values": ["eu"], "column": "area"}}
    workspace.define(sink=end("sqlite", path="out.db", table="visits", write_mode="replace"), asset=asset)
    workspace.run(partition="eu")
    lineage.sql("create view ages as select avg(age) as mean from main.visits")
    assert (lineage.decisions("in.csv.area")["ages"], lineage.decisions("in.csv.note")["ages"]) == ("BLOCK", "ALLOW")


def test_the_constants_in_imported_sql_are_not_kept(lineage, workspace):
    path = workspace.given("models.sql")
    path.write_text("create table t (name text, n int); create view v as select n from t where name = 'Zebulon'")
    import_lineage(lineage.estate, [path])
    path.unlink()
    assert lineage.decisions("t.name", certificate=workspace.folder / "proof.json") == {"v": "BLOCK"}
    assert workspace.leaks("Zebulon") == []


def test_the_constants_in_a_sources_query_are_not_kept(lineage, workspace):
    workspace.duckdb("create table t as select 1 as id", workspace.given("in.duckdb").name)
    query = "select id, 'ada@example.com' as email, 4111111111111111 as card from t -- for ada@example.com"
    workspace.define(source=end("duckdb", path="in.duckdb", query=query), masking=masks(email="hash", card="redact"))
    workspace.run()
    assert list(lineage.decisions("t.id").values()) == ["BLOCK"]
    assert workspace.leaks("ada@example.com", "4111111111111111") == []


@pytest.mark.slow
def test_the_command_prints_each_decision(lineage, workspace):
    lineage.sql(WAREHOUSE)
    printed = workspace.command("impact", "raw.visits.paid").stdout
    assert "  ALLOW       mart.ages\n" in printed
    assert "raw.visits.paid → stg.visits.paid → mart.billing.* → mart.size.*" in printed
    first = json.loads(workspace.command("impact", "raw.visits.id", "--json").stdout)["decisions"][0]
    assert (first["field"], first["consumer"], first["decision"]) == ("raw.visits.id", "stg.visits", "BLOCK")
