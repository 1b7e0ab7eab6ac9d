"""The events of whole runs."""

import json
import socket
from pathlib import Path

import duckdb
import pytest

from faucet_dagster.impact.assessment import decide_impact
from faucet_dagster.ledger.tables.events import LineageEvent
from faucet_dagster.lineage import observer
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.tracing import import_lineage
from tests.lineage.spec import needs_spec, violations
from tests.workspace import KEY, Workspace, end, masks, quality

ORDER = {"id": 1, "unitPrice": 5, "count": 2, "buyer": {"nick": "Zebulon", "city": "Oslo"}}


def recorded(workspace):
    """The events of the last run."""
    return [json.loads(row.event_json) for row in Estate.around(workspace.folder).ledger.rows(LineageEvent)[-2:]]


def edges(workspace):
    """Each edge of the last run's target as `input > output how`, with `*` for the whole dataset."""
    facet = recorded(workspace)[-1]["outputs"][0]["facets"]["columnLineage"]
    inputs = {name: field["inputFields"] for name, field in facet["fields"].items()} | {"*": facet.get("dataset", [])}
    return {
        f"{source['field']} > {name} {how['type']}/{how['subtype']}{' masked' * how['masking']}"
        for name, sources in inputs.items()
        for source in sources
        for how in source["transformations"]
    }


def same(*names):
    return {f"{name} > {name} DIRECT/IDENTITY" for name in names}


def define_ending(workspace, ending, **blocks):
    if ending != "FAIL":
        workspace.write("in.jsonl", [ORDER, ORDER | {"id": 1 if ending == "ABORT" else 2, "count": -1}])
    checks = [*quality("n", {"gte": 0})["checks"], *quality("id", "unique", "abort")["checks"]]
    workspace.define(
        "in.jsonl",
        transforms=[{"rename": {"count": "n"}}, {"filter": "id > 0"}],
        masking=masks({"field": "buyer.nick", "action": "hash"}),
        quality={"checks": checks},
        **blocks,
    )


@needs_spec
@pytest.mark.parametrize("ending", ["COMPLETE", "ABORT", "FAIL"])
def test_the_events_that_a_run_sends_are_valid(workspace, backend, ending):
    define_ending(workspace, ending, lineage={"transport": {"type": "http", "url": backend.url}})
    workspace.attempt()
    assert [violations(event) for event in backend.events] == [[], []]


@pytest.mark.parametrize("ending", ["COMPLETE", "ABORT", "FAIL"])
def test_a_run_sends_what_it_records_under_its_id_and_with_no_value(workspace, backend, ending):
    define_ending(workspace, ending, lineage={"namespace": "shop", "transport": {"type": "http", "url": backend.url}})
    report = workspace.attempt()
    assert backend.kinds == [event["eventType"] for event in recorded(workspace)] == ["START", ending]
    assert {(e["run"]["runId"], e["job"]["namespace"], e["job"]["name"]) for e in backend.events} == {
        (report.run_id, "shop", "p")
    }
    assert [value for value in ("Zebulon", "Oslo", KEY) if value in json.dumps(backend.events)] == []


def test_target_and_quarantine_are_outputs_with_their_row_counts(workspace):
    define_ending(workspace, "COMPLETE")
    workspace.run()
    event = recorded(workspace)[-1]
    assert [
        (output["namespace"], Path(output["name"]), output["outputFacets"]["outputStatistics"]["rowCount"])
        for output in event["outputs"]
    ] == [("file", workspace.folder / "out.jsonl", 1), ("file", workspace.folder / "dlq.jsonl", 1)]
    assert event["inputs"][0]["inputFacets"]["inputStatistics"]["rowCount"] == 2
    assert [(field["name"], field["type"]) for field in event["outputs"][0]["facets"]["schema"]["fields"]] == [
        ("id", "integer"),
        ("unitPrice", "integer"),
        ("n", "integer"),
        ("buyer", "struct<nick: string, city: string>"),
    ]


def test_an_abort_has_its_assertions_under_the_inputs_names(workspace):
    define_ending(workspace, "ABORT")
    workspace.stopped()
    assertions = recorded(workspace)[-1]["inputs"][0]["inputFacets"]["dataQualityAssertions"]["assertions"]
    assert [(each["name"], each["column"], each["success"], each["severity"]) for each in assertions] == [
        ("n_gte", "count", False, "warn"),
        ("id_unique", "id", False, "error"),
    ]


def test_a_dry_run_makes_no_event(workspace, backend):
    define_ending(workspace, "COMPLETE", lineage={"transport": {"type": "http", "url": backend.url}})
    workspace.run(dry_run=True)
    assert (backend.events, (workspace.folder / ".faucet").exists()) == ([], False)


def test_a_header_that_may_be_data_is_in_no_event(workspace):
    workspace.write("in.csv", "Zebulon,Oslo\nYrsa,Rome\n")
    workspace.define(masking=masks(name="hash"))
    workspace.stopped()
    assert workspace.leaks("Zebulon") == []


@pytest.mark.parametrize(
    ("transforms", "expected"),
    [
        ([], same("id", "unitPrice", "count", "buyer")),
        ([{"rename": {"id": "key"}}], {"id > key DIRECT/IDENTITY", *same("unitPrice", "count", "buyer")}),
        ([{"select": ["count", "id"]}], same("id", "count")),
        ([{"drop": ["buyer", "count"]}], same("id", "unitPrice")),
        ([{"cast": {"id": "string"}}, {"select": ["id"]}], {"id > id DIRECT/TRANSFORMATION"}),
        (
            [{"filter": "count > 0 and buyer.city = 'Oslo'"}, {"select": ["id"]}],
            {*same("id"), "count > * INDIRECT/FILTER", "buyer.city > * INDIRECT/FILTER"},
        ),
        (
            [
                {"derive": {"total": "unitPrice * count", "copy": "id", "one": "1"}},
                {"select": ["total", "copy", "one"]},
            ],
            {
                "unitPrice > total DIRECT/TRANSFORMATION",
                "count > total DIRECT/TRANSFORMATION",
                "id > copy DIRECT/IDENTITY",
            },
        ),
        (
            [{"derive": {"total": "unitPrice * count"}}, {"filter": "total > 1"}, {"select": ["id"]}],
            {*same("id"), "unitPrice > * INDIRECT/FILTER", "count > * INDIRECT/FILTER"},
        ),
        (
            [{"select": ["buyer"]}, {"flatten": {"separator": "_"}}],
            {"buyer.nick > buyer_nick DIRECT/IDENTITY", "buyer.city > buyer_city DIRECT/IDENTITY"},
        ),
        ([{"keys_case": "snake"}], {"unitPrice > unit_price DIRECT/IDENTITY", *same("id", "count", "buyer")}),
        (
            [{"sql": "select id as key, upper(buyer.city) as city from page where count > 0"}],
            {"id > key DIRECT/IDENTITY", "buyer.city > city DIRECT/TRANSFORMATION", "count > * INDIRECT/FILTER"},
        ),
        ([{"sql": "select * exclude (buyer) from page"}], same("id", "unitPrice", "count")),
        (
            [{"sql": "select count as id, id as count from page"}],
            {"count > id DIRECT/IDENTITY", "id > count DIRECT/IDENTITY"},
        ),
    ],
)
def test_columns_are_followed_through_each_transform(workspace, transforms, expected):
    workspace.write("in.jsonl", [ORDER])
    workspace.define("in.jsonl", transforms=transforms)
    workspace.run()
    assert edges(workspace) == expected


def test_masking_is_marked_wherever_it_reaches(workspace):
    workspace.write("in.jsonl", [ORDER])
    workspace.define(
        "in.jsonl",
        transforms=[{"derive": {"next": "id + 1"}}, {"drop": ["unitPrice"]}],
        masking=masks({"field": "buyer.nick", "action": "redact"}, id="hash"),
    )
    workspace.run()
    assert edges(workspace) == {
        "id > id DIRECT/TRANSFORMATION masked",
        "id > next DIRECT/TRANSFORMATION masked",
        "buyer > buyer DIRECT/TRANSFORMATION masked",
        *same("count"),
    }


def test_a_column_in_which_a_detector_replaced_text_is_no_identity(workspace):
    workspace.write("in.csv", "id,note\n1,to zeb@example.com\n")
    workspace.define(masking=masks({"detect": "email", "action": "redact"}))
    workspace.run()
    assert edges(workspace) == {"note > note DIRECT/TRANSFORMATION masked", *same("id")}


def test_a_column_that_the_input_has_dropped_has_no_edge(workspace):
    workspace.write("in.csv", "id,size\n1,2\n")
    workspace.define()
    workspace.run()
    workspace.write("in.csv", "id\n1\n")
    workspace.run()
    assert edges(workspace) == same("id")


def test_a_query_is_followed_to_each_of_its_tables(workspace):
    workspace.duckdb("create table a as select 1 as id; create table b as select 1 as id, 7 as rate", "in.duckdb")
    query = "select a.id, b.rate as price from a join b on a.id = b.id"
    workspace.define(end("duckdb", path="in.duckdb", query=query))
    workspace.run()
    fields = recorded(workspace)[-1]["outputs"][0]["facets"]["columnLineage"]["fields"]
    assert {
        name: [(source["name"].rsplit(".", 1)[1], source["field"]) for source in field["inputFields"]]
        for name, field in fields.items()
    } == {"id": [("a", "id")], "price": [("b", "rate")]}


def test_what_a_query_computes_is_no_identity(workspace):
    workspace.duckdb("create table a as select 1 as id", "in.duckdb")
    workspace.define(end("duckdb", path="in.duckdb", query="select id * 2 as twice from a"))
    workspace.run()
    assert edges(workspace) == {"id > twice DIRECT/TRANSFORMATION"}


def test_an_expression_is_described_without_its_text_constants(workspace):
    workspace.write("in.jsonl", [ORDER])
    workspace.define("in.jsonl", transforms=[{"filter": "buyer.nick <> 'Yrsa'"}, {"derive": {"n": "id || 'Yrsa'"}}])
    workspace.run()
    text = json.dumps(recorded(workspace))
    assert "id ||" in text
    assert "Yrsa" not in text


def test_a_transport_that_is_down_is_a_warning_without_its_key(workspace, monkeypatch):
    monkeypatch.setenv("LINEAGE_KEY", "hunter2")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        transport = {"type": "http", "url": url, "auth": {"type": "api_key", "apiKey": "${env:LINEAGE_KEY}"}}
        define_ending(workspace, "COMPLETE", lineage={"transport": transport})
        (warning,) = workspace.run().warnings
    assert "lineage events were not all delivered" in warning
    assert (workspace.values("id"), len(recorded(workspace)), workspace.leaks("hunter2")) == ([1], 2, [])


def test_the_command_exits_while_its_transport_still_hangs(workspace, backend):
    backend.answering.clear()
    define_ending(workspace, "COMPLETE", lineage={"transport": {"type": "http", "url": backend.url, "timeout": 3600}})
    done = workspace.command("run", "p.yaml")
    assert (done.returncode, workspace.values("id"), len(recorded(workspace))) == (0, [1], 2)
    assert "the transport took over 3 s" in done.stderr


@pytest.fixture(autouse=True)
def patient_on_a_loaded_machine(monkeypatch):
    monkeypatch.setattr(observer, "PATIENCE_SECS", 60)


def test_neither_events_nor_the_ledger_hold_a_constant_that_may_be_data(workspace):
    workspace.write("in.jsonl", [ORDER])
    sql = "select id, count * 100 + 987654321 as n from page where buyer.city <> 'Narvik'"
    workspace.define("in.jsonl", transforms=[{"filter": "id <> 123456789"}, {"sql": sql}])
    report = workspace.run()
    assert {edge.expression for edge in report.edges} == {"", "count * 100 + '…'", "id <> '…'", "buyer.city <> '…'"}
    kept = repr([recorded(workspace), Estate.around(workspace.folder).graph().steps])
    assert [value for value in ("id <> ", "123456789", "987654321", "Narvik") if value in kept] == ["id <> "]


def test_the_events_of_a_query_list_only_what_feeds_a_column_and_so_prove_no_allow_elsewhere(
    workspace, tmp_path_factory
):
    with duckdb.connect(workspace.folder / "shop.duckdb") as database:
        database.execute("create table t as select 1 as a, 2 as b, 3 as c")
    workspace.define(end("duckdb", path="shop.duckdb", query="select first(a order by b) as p from t where c > 0"))
    workspace.run()
    assert edges(workspace) == {"a > p DIRECT/TRANSFORMATION"}

    other = Workspace(tmp_path_factory.mktemp("other"))
    files = [
        other.write("events.jsonl", recorded(workspace)),
        other.write("t.sql", "create table t (a int, b int, c int)"),
    ]
    import_lineage(estate := Estate.around(other.folder), files)
    assert [each.decision for each in decide_impact(estate, ["t.c"]).decisions] == ["INCOMPLETE"]
