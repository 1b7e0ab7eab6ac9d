"""The metrics of whole runs, as Prometheus gets them."""

import re
import subprocess

import dagster as dg
import pytest

from faucet_dagster import governed_asset
from faucet_dagster.metrics.exposition import metrics_text
from tests.metrics.programs import fetched, program, running
from tests.metrics.scrape import values
from tests.workspace import COMMAND, masks, quality


@pytest.fixture
def pipeline(workspace):
    """After a first run, its input has gained a column and two bad rows."""
    path = workspace.define(
        masking=masks(nick="hash"),
        quality=quality("age", {"lte": 120}),
        contract={"version": 1, "on_breach": "quarantine", "fields": [{"name": "id", "type": "integer"}]},
        sla={"min_rows_per_run": 2},
    )
    workspace.write("in.csv", "id,nick,age\n1,Zebulon,30\n2,Zebulon,31\n")
    workspace.run()
    workspace.write("in.csv", "id,nick,age,size\n1,Zebulon,30,4\n2,Zebulon,200,4\nx,Zebulon,30,4\n")
    return path


@pytest.mark.parametrize("caller", ["command", "dagster", "python"])
def test_a_run_counts_alike_whoever_starts_it(workspace, pipeline, caller):
    match caller:
        case "command":
            workspace.command("run", "p.yaml")
        case "dagster":
            dg.materialize([governed_asset(pipeline)])
        case "python":
            workspace.run()
    text = metrics_text(workspace.folder / ".faucet")

    def counted(name, *labels):
        return {key: value for key, value in values(text, f"faucet_{name}_total", *labels).items() if value}

    assert counted("pipeline_runs", "pipeline", "status") == {"p succeeded": 2}
    assert counted("pipeline_rows", "fate") == {"written": 3, "quarantined": 2}
    assert counted("sink_dlq_records", "reason") == {"quality": 1, "contract": 1}
    assert counted("quality_checks", "check", "outcome") == {"age_lte pass": 4, "age_lte fail": 1}
    assert counted("contract_violations", "field", "mode") == {"id quarantine": 1}
    assert counted("schema_drift", "kind") == {"added": 1}
    assert counted("masking_fields", "field", "action") == {"nick hash": 5}
    assert counted("pipeline_sla_violations", "kind") == {"min_rows": 1}
    assert "Zebulon" not in text


def test_a_run_rule_counts_once_and_not_for_each_row(workspace):
    workspace.write("in.csv", "id\n1\n2\n3\n")
    workspace.define(quality=quality("id", {"min_rows": 5}, "warn"))
    workspace.run()
    text = metrics_text(workspace.folder / ".faucet")
    assert values(text, "faucet_quality_checks_total", "outcome") == {"pass": 0, "fail": 1}


def test_a_failure_counts_and_a_dry_run_does_not(workspace, pipeline):
    workspace.run(dry_run=True)
    (workspace.folder / "in.csv").unlink()
    workspace.stopped()
    runs = values(metrics_text(workspace.folder / ".faucet"), "faucet_pipeline_runs_total", "status")
    assert runs == {"succeeded": 1, "aborted": 0, "failed": 1}


def test_promtool_finds_no_fault_in_what_the_command_prints(workspace, pipeline):
    promtool = program("promtool")
    workspace.write("odd.jsonl", [{'say "hi"\\\n': "a"}])
    workspace.define(
        "odd.jsonl", "odd.parquet", None, name="odd blå", masking=masks({"field_pattern": "say", "action": "redact"})
    )
    workspace.run("odd blå")
    workspace.run()
    text = workspace.command("metrics").stdout
    assert values(text, "faucet_masking_fields_total", "pipeline") == {"p": 5, "odd blå": 1}
    done = subprocess.run([promtool, "check", "metrics"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.slow
def test_the_server_shows_a_run_that_ended_after_it_started(workspace, pipeline):
    with running(COMMAND, "metrics", "--serve", "--port", "0", cwd=workspace.folder, stderr=subprocess.PIPE) as server:
        address = re.search(r"http://(\S+)/metrics", server.stderr.readline())[1]
        assert values(fetched(address, "/metrics"), "faucet_pipeline_rows_total", "fate")["quarantined"] == 0
        workspace.run()
        assert values(fetched(address, "/metrics"), "faucet_pipeline_rows_total", "fate")["quarantined"] == 2
