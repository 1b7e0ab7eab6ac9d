import json
import re
from pathlib import Path

import pytest

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.lineage.importing.openlineage import event_evidence
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.tracing import known_jobs, trace_column
from tests.lineage.importing.estates import imported, node, reason, verdicts
from tests.workspace import quality

PUBLIC = Path(__file__).parents[4] / "shared" / "data" / "openlineage-events"
AIRFLOW = "https://github.com/apache/airflow/tree/providers-openlineage/2.3.0"
SPARK = "https://github.com/OpenLineage/OpenLineage/tree/1.23.0/integration/spark"


def table(name, columns="", **facets):
    schema = {"schema": {"fields": [{"name": each} for each in columns.split()]}} if columns else {}
    return {"namespace": "w", "name": name, "facets": schema | facets}


def source(text):
    """`DATASET.COLUMN`, with `:TYPE:SUBTYPE` if it has a kind."""
    field, *how = text.split(":")
    kinds = {"transformations": [{"type": how[0], "subtype": how[1]}]} if how else {}
    schema, name, column = field.split(".", 2)
    return {"namespace": "w", "name": f"{schema}.{name}", "field": column} | kinds


def made(name="mart.ages", schema=None, whole="", **columns):
    fields = {column: {"inputFields": list(map(source, texts.split()))} for column, texts in columns.items()}
    lineage = {"fields": fields, "dataset": list(map(source, whole.split()))}
    return table(name, schema or " ".join(columns), columnLineage=lineage)


VISITS = table("raw.visits", "id amount age")
AGES = made(age="raw.visits.age")
BY_AMOUNT = made(age="raw.visits.amount")


def event(*outputs, state="COMPLETE", day=1, run=None, inputs=(VISITS,), producer="by hand", of_run=None, **of_job):
    return {
        "eventType": state,
        "eventTime": f"2026-01-{day:02}T00:00:00Z",
        "producer": producer,
        "run": {"runId": str(run or day), "facets": of_run},
        "job": {"namespace": "n", "name": "job", "facets": of_job},
        "inputs": list(inputs),
        "outputs": list(outputs),
    }


@pytest.fixture
def after(workspace):
    """The decisions on `amount` once the events are imported."""

    def decisions(*events):
        imported(workspace.folder, workspace.write("events.jsonl", list(events)))
        return verdicts(workspace.folder, "raw.visits.amount")

    return decisions


@pytest.mark.parametrize(
    ("output", "verdict"),
    [
        (AGES, "ALLOW"),
        (BY_AMOUNT, "BLOCK"),
        (made(age="raw.visits.age", year=""), "ALLOW"),
        (made(age="raw.visits.age", whole="raw.visits.amount:INDIRECT:FILTER"), "BLOCK"),
        (made(age="raw.visits.age", whole="raw.visits.amount"), "BLOCK"),
        (made(age="raw.visits.age raw.visits.AMOUNT:INDIRECT:NEW_KIND"), "BLOCK"),
        (made(age="raw.visits.amount.cents"), "BLOCK"),
        (made(schema="age spend", age="raw.visits.age"), "INCOMPLETE"),
        (table("mart.ages", "age"), "INCOMPLETE"),
        (table("mart.ages", columnLineage={"fields": {}}), "INCOMPLETE"),
        (table("mart.ages", columnLineage={"_deleted": True}), "INCOMPLETE"),
    ],
)
def test_only_a_whole_facet_allows(after, output, verdict):
    assert after(event(output)) == {"mart.ages": verdict}


@pytest.mark.parametrize(("kind", "verdict"), [("JOIN", "BLOCK"), ("SORT", "BLOCK"), ("CONDITIONAL", "ALLOW")])
def test_what_decides_rows_reaches_the_other_columns_too(after, kind, verdict):
    first = made(age="raw.visits.age", flag=f"raw.visits.amount:INDIRECT:{kind}")
    second = event(made("mart.old", age="mart.ages.age"), inputs=[table("mart.ages")], day=2)
    assert after(event(first), second)["mart.old"] == verdict


def test_an_input_that_the_facet_never_mentions_is_a_gap(workspace, after):
    after(event(AGES, inputs=[VISITS, table("raw.wards")]))
    assert "reads raw.wards" in reason(workspace.folder, "raw.visits.amount", "mart.ages")


@pytest.mark.parametrize("star", [made(age="raw.visits.*"), made(**{"*": "raw.visits.age"})])
def test_a_star_in_place_of_a_column_is_a_gap(after, star):
    billing = event(made("mart.billing", total="raw.visits.amount"), inputs=[table("raw.visits")])
    assert after(billing, event(star, day=2, inputs=[table("raw.visits")]))["mart.ages"] == "INCOMPLETE"


def test_a_nested_field_that_a_schema_lists_is_part_of_its_column(after):
    visits = table("raw.visits", "amount amount.cents")
    assert after(event(made(cents="raw.visits.amount.cents"), inputs=[visits])) == {"mart.ages": "BLOCK"}


def test_an_extraction_error_is_a_gap(after):
    assert after(event(AGES, of_run={"extractionError": {"failedTasks": 1}})) == {"mart.ages": "INCOMPLETE"}


@pytest.mark.parametrize(
    ("sql", "verdict"),
    [
        ("insert into ages (age) select age from visits where amount > 0", "BLOCK"),
        ("select age from raw.visits where amount > 0", "BLOCK"),
        ("insert into ages (age) select age from visits where id > 0", "ALLOW"),
        ("insert into other (age) select age from visits", "INCOMPLETE"),
        ("create table t as select age from visits where paid; insert into ages select * from t", "INCOMPLETE"),
        ("not sql (", "INCOMPLETE"),
        ("", "INCOMPLETE"),
    ],
)
def test_a_producer_that_reports_no_filters_is_checked_by_its_sql(after, sql, verdict):
    assert after(event(AGES, producer=AIRFLOW, sql={"query": sql})) == {"mart.ages": verdict}


@pytest.mark.parametrize(("kind", "verdict"), [(":DIRECT:IDENTITY", "ALLOW"), ("", "INCOMPLETE")])
def test_spark_is_trusted_once_it_gives_the_kinds_of_its_edges(after, kind, verdict):
    assert after(event(made(age=f"raw.visits.age{kind}"), producer=SPARK)) == {"mart.ages": verdict}


def test_the_legacy_form_keeps_its_kind_and_expression(workspace, after):
    field = {"inputFields": [source("raw.visits.amount")], "transformationType": "MASKED"}
    after(event(table("mart.ages", columnLineage={"fields": {"x": field | {"transformationDescription": "md5('k')"}}})))
    (hop,) = trace_column(Estate.around(workspace.folder), "raw.visits.amount").edges
    assert (hop.target, hop.masked, hop.expression) == ("mart.ages.x", True, "md5('…')")


def test_facets_accumulate_over_a_run(after):
    filtered = made(age="raw.visits.age", whole="raw.visits.amount:INDIRECT:JOIN")
    events = event(state="START", run="r"), event(filtered, state="RUNNING", run="r", day=2, inputs=[])
    assert after(event(AGES, run="r", day=3, inputs=[]), *events) == {"mart.ages": "BLOCK"}


def test_the_latest_run_replaces_a_jobs_edges_in_any_order_of_import(after):
    assert after(event(BY_AMOUNT, day=2), event(AGES)) == {"mart.ages": "BLOCK"}
    assert after(event(AGES, day=3)) == {"mart.ages": "ALLOW"}
    assert after(event(BY_AMOUNT, day=2), event(BY_AMOUNT, state="FAIL")) == {"mart.ages": "ALLOW"}


@pytest.mark.parametrize("state", ["START", "FAIL", "ABORT"])
def test_a_run_that_did_not_complete_neither_allows_nor_takes_edges_away(after, state):
    assert after(event(AGES, state=state)) == {"mart.ages": "INCOMPLETE"}
    assert after(event(BY_AMOUNT, day=2)) == {"mart.ages": "BLOCK"}
    assert after(event(AGES, state=state, day=3)) == {"mart.ages": "BLOCK"}
    assert after(event(AGES, day=4)) == {"mart.ages": "ALLOW"}
    assert after(event(AGES, state=state, day=5), event(table("mart.ages"), state=state, day=6)) == {
        "mart.ages": "ALLOW"
    }
    assert after(event(BY_AMOUNT, state=state, day=7)) == {"mart.ages": "BLOCK"}


def test_an_end_that_is_imported_without_its_start_is_a_gap(after):
    after(event(AGES), event(table("mart.ages"), state="START", day=2))
    assert after(event(table("mart.ages"), run=2, day=3, inputs=[])) == {"mart.ages": "INCOMPLETE"}


def test_a_stream_counts_while_it_runs(after):
    assert after(event(AGES, state="RUNNING", jobType={"processingType": "STREAMING"})) == {"mart.ages": "ALLOW"}


def test_one_job_name_keeps_each_of_its_outputs(after):
    billing = made("mart.billing", total="raw.visits.amount")
    assert after(event(billing), event(AGES, day=2)) == {"mart.billing": "BLOCK", "mart.ages": "ALLOW"}


def test_two_writes_below_one_parent_both_count(after):
    parent = {"parent": {"run": {"runId": "application"}}}
    assert after(event(BY_AMOUNT, of_run=parent), event(AGES, day=2, of_run=parent)) == {"mart.ages": "BLOCK"}


def test_job_events_dataset_events_and_symlinks_join_up(workspace, after):
    facets = {
        "symlinks": {"identifiers": [{"namespace": "s3://lake", "name": "visits", "type": "LOCATION"}]},
        "ownership": {"owners": [{"name": "team:care"}]},
        "tags": {"tags": [{"key": "pii", "value": "true", "field": "age"}]},
    }
    about = {"eventTime": "2026-01-01T00:00:00Z", "dataset": table("raw.visits", "amount age", **facets)}
    lake = {"namespace": "s3a://lake", "name": "/visits"}
    output = table("mart.ages", columnLineage={"fields": {"x": {"inputFields": [lake | {"field": "amount"}]}}})
    static = {key: value for key, value in event(output, inputs=[lake]).items() if key not in ("run", "eventType")}
    assert after(about, static) == {"mart.ages": "BLOCK"}
    found = node(workspace.folder, "raw.visits")
    assert (found.owner, found.columns[1].tags) == ("team:care", ("pii",))


@pytest.mark.parametrize(
    ("origin", "verdict"),
    [(source("raw.visits.age"), "ALLOW"), (source("raw.visits.amount"), "BLOCK"), ({"type": "JOB"}, "INCOMPLETE")],
)
def test_a_jobs_lineage_facet_is_read_as_column_lineage(after, origin, verdict):
    entry = {"namespace": "w", "name": "mart.ages", "type": "DATASET", "fields": {"age": {"inputs": [origin]}}}
    assert after(event(lineage={"entries": [entry]})) == {"mart.ages": verdict}


@pytest.mark.slow
def test_our_own_events_change_nothing(workspace):
    transport = {"type": "file", "log_file_path": str(workspace.folder / "own.jsonl"), "append": True}
    workspace.write("in.csv", "amount,age\n1,2\n")
    workspace.define(lineage={"transport": transport}, quality=quality("age", "not_null"))
    workspace.run()
    estate, before = Estate.around(workspace.folder), verdicts(workspace.folder, "in.csv.amount")
    imported(workspace.folder, workspace.folder / "own.jsonl")
    assert list(known_jobs(estate)) == ["run:p"]
    (elsewhere := workspace.folder / "elsewhere").mkdir()
    imported(elsewhere, workspace.folder / "own.jsonl")
    assert verdicts(elsewhere, "in.csv.amount") == before == {str(workspace.folder / "out.jsonl"): "BLOCK"}


@pytest.mark.parametrize(
    "saved",
    [
        lambda one: json.dumps([one], indent=1).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda one: json.dumps({"events": [one]}).encode("utf-16"),
        lambda one: f"\n{json.dumps(one, indent=1)}\n\n{json.dumps(one)}".encode(),
    ],
)
def test_every_way_to_save_events_gives_the_same(workspace, saved):
    plain = event_evidence([workspace.write("plain.json", [event(AGES)])])
    assert event_evidence([workspace.write("saved.json", saved(event(AGES)))]) == plain


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "e.json holds no OpenLineage event"),
        ('\n{"secret": ', "e.json, line 2, column 12: this is not JSON"),
        ("[" * 100_000, "nests too deeply"),
        ('[{"secret": 1}]', "item 1 of the list at line 1: this is not an OpenLineage event"),
        ('{"nodes": {}, "metadata": {}}', "under the name manifest.json"),
        ([event(), event() | {"job": None}], "line 2: this is not an OpenLineage event (it names no job)"),
        ([event() | {"eventTime": "secret"}], "eventTime is no time"),
        ([event(state="secret")], "eventType is none of"),
        ([event(table("x", columnLineage={"fields": {"a": "secret"}}))], "$.outputs[0].facets.columnLineage"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_event_is_refused_with_its_place(workspace, content, message):
    with pytest.raises(ConfigError, match=re.escape(message)) as refused:
        event_evidence([workspace.write("e.json", content)])
    assert "secret" not in refused.value.message.replace(str(workspace.folder), "")


@pytest.mark.skipif(not PUBLIC.exists(), reason="needs the public events")
def test_the_public_events_of_spark_hive_airflow_and_dbt(workspace):
    gaps = imported(workspace.folder, PUBLIC).gaps
    expected = {
        "default.cll_source2.c": {"default.tbl1": "BLOCK"},
        "test.csv.a": dict.fromkeys(("mock-project.test.upload", "mock-project.test.upload_cp", "result.csv"), "BLOCK"),
        "shakespeare.corpus": {"/tmp/outputs/1729097570970": "ALLOW"},
        "shakespeare.word_count": {"/tmp/outputs/1729097570970": "BLOCK"},
        "default.t1.b": {"default.t2": "BLOCK"},
        "top_delivery_times.order_id": {"food_delivery.public.popular_orders_day_of_week": "ALLOW"},
        "mydatabase.source_table.dt": {"mydatabase.target_table": "BLOCK", "mydb.myschema.mytable": "BLOCK"},
        "demo_schema.source_table.complex_id": {"demo_schema.target_table": "BLOCK"},
    }
    assert {field: verdicts(workspace.folder, field) for field in expected} == expected
    assert gaps == []
