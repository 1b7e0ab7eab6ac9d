import json
import shlex
import shutil
import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from faucet_dagster.cli import app
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.monitors.status.summary import status_of
from faucet_dagster.project.estate import Estate
from tests.metrics.rows import observed
from tests.workspace import end, masks, quality


@pytest.fixture
def typed(workspace, monkeypatch):
    """Types a command in the project's folder, and gives what it prints."""
    monkeypatch.chdir(workspace.folder)
    workspace.write("faucet.yaml", "")
    workspace.write("in.csv", "id,n\n1,1\n2,-1\n")

    def type_in(command):
        done = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
        assert done.exit_code == 0
        return done.stdout

    return type_in


@pytest.fixture
def asked(typed):
    return lambda: json.loads(typed("faucet-dagster status --json"))


def steps(status):
    return [
        (each["name"], problem["kind"], problem["next"]) for each in status["pipelines"] for problem in each["problems"]
    ]


def test_each_trouble_is_listed_with_its_next_command_and_the_most_urgent_first(workspace, asked, monkeypatch):
    workspace.define(name="well", masking=masks(n="hash"))
    workspace.define(name="my rows", quality=quality("n", {"gte": 0}))
    workspace.define(name="strict", quality=quality("n", {"gte": 0}, "abort"))
    workspace.define("gone.csv", name="lost", sla={"max_staleness_secs": 60})
    workspace.define(sink=end("postgres", url="${env:UNSET}", table="t", write_mode="append"), name="new")
    workspace.write("typo.yaml", "pipeline: {sorce: 1}")
    for name in ("well", "my rows", "strict", "lost"):
        workspace.attempt(name)
    monkeypatch.delenv("MASK_KEY")
    status = asked()
    assert steps(status) == [
        ("typo", "invalid", "faucet-dagster validate typo.yaml"),
        ("lost", "failed", "faucet-dagster run lost.yaml"),
        ("lost", "stale", "faucet-dagster run lost.yaml"),
        ("strict", "aborted", "faucet-dagster run strict.yaml --dry-run"),
        ("my rows", "open_envelopes", "faucet-dagster dlq inspect 'my rows.yaml'"),
        ("new", "never_run", "faucet-dagster run new.yaml"),
    ]
    assert (status["well"], status["unseen"]) == (1, [])


def test_the_next_command_works_as_typed_in_any_folder_and_ends_the_trouble(workspace, typed, asked, monkeypatch):
    path = workspace.define("${table}.csv", "${table}.jsonl", None, name="shop/all")
    path.write_text(path.read_text() + "tables: [a]\n")
    monkeypatch.chdir(workspace.given("elsewhere/x").parent)
    workspace.write("shop/a.csv", "id\n1\n")
    ((_, kind, command),) = steps(asked())
    assert (kind, command) == ("never_run", "faucet-dagster run ../shop/all.yaml --table a")
    typed(command)
    workspace.write("shop/a.csv", "id,size\n1,2\n")
    typed(command)
    ((_, kind, command),) = steps(asked())
    assert (kind, command) == ("drifting", "faucet-dagster drift accept ../shop/all.yaml --table a")
    typed(command)
    assert typed("faucet-dagster status") == "Pipelines that are well: 1 of 1.\n"


def test_a_person_is_told_who_owns_it(workspace, typed):
    workspace.write("faucet.yaml", "datasets: {out.jsonl: {owner: crm, on_call: kim}}")
    workspace.define(quality=quality("n", {"gte": 0}))
    workspace.run()
    assert typed("faucet-dagster status").splitlines() == [
        "p (owner crm, on call kim)",
        "  open envelopes  1 in the quarantine",
        "                  next: faucet-dagster dlq inspect p.yaml",
        "                  then: faucet-dagster dlq replay p.yaml",
        "",
        "Pipelines that are well: 0 of 1.",
    ]


def test_a_pipeline_goes_stale_with_no_run_and_a_good_run_ends_a_failure(workspace, typed):
    workspace.define("late.csv", sla={"max_staleness_secs": 3600})
    workspace.stopped()
    workspace.write("late.csv", "id\n1\n")
    ended = workspace.run().ended_at
    assert status_of(Estate.around(), now=ended + timedelta(minutes=59)).pipelines == []
    (late,) = status_of(Estate.around(), now=ended + timedelta(hours=5, minutes=1)).pipelines
    assert [(each.kind, each.detail) for each in late.problems] == [
        ("stale", "no good run for 5 h, and 60 min is allowed")
    ]


def test_a_failed_table_check_is_listed_with_its_case_until_the_table_is_mended(workspace, typed, asked, monkeypatch):
    monkeypatch.setattr(Ledger, "flush", lambda _: 0)
    workspace.write("faucet.yaml", "datasets: {out.jsonl: {checks: [{field: n, rule: {gte: 0}}]}}")
    workspace.define()
    workspace.run()
    typed("faucet-dagster monitor --only checks")
    status = asked()
    ((check,), (case,)) = (each["problems"] for each in (*status["datasets"], *status["waiting"]))
    assert (check["kind"], check["detail"], case["kind"]) == ("failed_check", "n_gte: 1 of 2 rows failed", "open_case")
    assert "n_gte" in typed(case["next"])
    assert typed("faucet-dagster status").endswith("well: 0 of 1. Datasets in trouble: 1. Waiting for a person: 1.\n")
    workspace.write("in.csv", "id,n\n1,1\n")
    workspace.run()
    typed(check["next"])
    assert typed("faucet-dagster status") == "Pipelines that are well: 1 of 1.\n"


@pytest.mark.slow
def test_an_erasure_request_is_listed_with_its_next_step(workspace, typed, asked):
    settings = "approvers: [dana]\nerasure: {key: a-key-of-its-own}\ndatasets: {out.jsonl: {subject: {id: id}}}"
    workspace.write("faucet.yaml", settings)
    workspace.define()
    workspace.run()
    typed("faucet-dagster erase open --id id=2 --ground asked --verified-by sam --by sam")

    def step():
        (request,) = asked()["waiting"]
        return request["problems"][0]

    assert step()["detail"].endswith("it has no plan")
    typed(step()["next"])
    typed(f"{step()['then']} --by dana")
    assert CliRunner().invoke(app, step()["next"].split()[1:]).exit_code == 1  # Nobody has vouched for the source.
    acknowledge, verify = step()["then"].split(" && ")
    typed(f"{acknowledge} --by dana")
    typed(verify)
    assert asked()["waiting"] == []


@pytest.mark.slow
def test_a_run_whose_process_died_is_killed(workspace, asked):
    workspace.define()
    workspace.run()
    dies = "import os, faucet_dagster as f; f.run_pipeline(f.load_pipeline('p.yaml'), on_progress=os._exit)"
    subprocess.run([sys.executable, "-c", dies])
    assert steps(asked()) == [("p", "killed", "faucet-dagster run p.yaml")]


@pytest.mark.parametrize("has_spool", [True, False])
def test_with_the_ledger_out_of_reach_it_answers_from_the_home_folder(workspace, asked, has_spool):
    workspace.define(quality=quality("n", {"gte": 0}, "abort"))
    workspace.stopped()
    workspace.write("faucet.yaml", "ledger: {catalog: {uri: '${env:CATALOG}'}}")
    if not has_spool:
        shutil.rmtree(Estate.around().ledger.spool.folder)
    status = asked()
    assert [kind for _, kind, _ in steps(status)] == ["aborted" if has_spool else "failed"]
    (unseen,) = status["unseen"]
    assert unseen.startswith("the ledger, so monitors' findings and some runs may be missing")
    assert "CATALOG is unset" in unseen


def test_a_ledger_that_hangs_and_a_damaged_state_are_said(workspace, typed, monkeypatch):
    workspace.define()
    workspace.run()
    (workspace.folder / ".faucet/pipelines/p/state.json").write_text("{")
    released = threading.Event()
    monkeypatch.setattr(Ledger, "columns", lambda *_: released.wait())
    monkeypatch.setattr("faucet_dagster.monitors.status.history.PATIENCE_SECS", 0)
    ledger, state, summary = typed("faucet-dagster status").splitlines()
    released.set()
    assert ledger.endswith("it did not answer in 0 s.")
    assert state.startswith("Could not see the drift and the envelopes of p: ")
    assert summary == "Pipelines that are well: 1 of 1, as far as could be seen."


@pytest.mark.slow
def test_what_the_monitors_found_stands_until_it_is_accepted(workspace, typed, asked):
    workspace.write("faucet.yaml", "datasets: {our sales: {owner: bi, at: {type: csv, config: {path: in.csv}}}}")
    typed("faucet-dagster monitor --only schema")
    path = workspace.write("in.csv", "id\n1\n")
    typed("faucet-dagster monitor --only schema")
    Estate.around().ledger.record([replace(observed("row_count", -9.5, anomaly=True), table_name=str(path))])
    (dataset,) = asked()["datasets"]
    assert (dataset["name"], dataset["owner"]) == ("our sales", "bi")
    assert [(each["kind"], each["detail"], each["next"]) for each in dataset["problems"]] == [
        ("schema_break", "COLUMN_DROPPED 'n'", "faucet-dagster monitor --dataset 'our sales'"),
        ("anomaly", "row_count of 2026-01-08", "faucet-dagster monitor --dataset 'our sales'"),
    ]
    assert "schema broken" in typed(dataset["problems"][0]["next"])
    typed(dataset["problems"][0]["then"])
    assert asked()["datasets"] == []
