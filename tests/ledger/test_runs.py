"""What runs, replays and decisions leave on the record."""

import json
import socket

import pytest

from faucet_dagster.core.errors import RunError
from faucet_dagster.engine.replay.review import EnvelopeFilter
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.events import LineageEvent
from faucet_dagster.ledger.tables.runs import RunRow
from faucet_dagster.project import flushing
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.runs.running import discard_dlq, replay_dlq
from tests.ledger.ledgers import ask, invoke, locked
from tests.workspace import KEY, masks, quality


def recorded(workspace, table, *fields):
    return [tuple(getattr(row, name) for name in fields) for row in Estate.around(workspace.folder).ledger.rows(table)]


def test_every_run_but_a_dry_one_is_recorded_with_what_an_auditor_asks(workspace):
    contract = {"version": 3, "fields": [{"name": "n", "type": "integer", "max": 9}]}
    workspace.define(masking=masks(name="hash"), quality=quality("n", {"gte": 0}), contract=contract)
    reports = [workspace.stopped()]
    for rows in ("Zebulon,10", "Zebulon,1\nAnn,-1"):
        workspace.write("in.csv", f"name,n\n{rows}\n")
        reports.append(workspace.attempt())
    workspace.run(dry_run=True)
    assert recorded(workspace, RunRow, "run_id") == [(report.run_id,) for report in reports]
    assert recorded(workspace, RunRow, "status", "rows_read", "rows_written", "rows_quarantined", "checks_failed") == [
        ("failed", 0, 0, 0, ()),
        ("aborted", 1, 0, 0, ("contract_n",)),
        ("succeeded", 2, 1, 1, ("n_gte",)),
    ]
    assert set(recorded(workspace, RunRow, "contract_version", "masks", "key_fingerprint", "config_hash")) == {
        ("3", ("name:hash",), reports[-1].key_fingerprint, workspace.pipeline().revision)
    }
    assert recorded(workspace, LineageEvent, "event_type", "row_count_input", "row_count_output")[1::2] == [
        ("FAIL", 0, 0),
        ("ABORT", 1, 0),
        ("COMPLETE", 2, 1),
    ]
    assert workspace.leaks("Zebulon", KEY) == []


def test_a_run_in_progress_is_not_on_the_record(workspace):
    workspace.write("in.csv", "id\n1\n")
    workspace.define()
    seen = []
    workspace.run(on_progress=lambda _: seen.append(recorded(workspace, RunRow, "status")))
    assert (seen[0], recorded(workspace, RunRow, "status")) == ([], [("succeeded",)])


def test_drift_is_recorded_once_a_change_under_the_targets_name_for_the_column(workspace, monkeypatch):
    workspace.define(transforms=[{"keys_case": "snake"}])
    for content in ("id,a\n1,x\n", "id,a,unitPrice\n1,x,2\n", "id,a,unitPrice\n2,x,2\n", "id,unitPrice\n3,2\n"):
        workspace.write("in.csv", content)
        workspace.run()
    assert recorded(workspace, DriftEvent, "drift_type", "column_name", "severity") == [
        ("COLUMN_ADDED", "unit_price", "INFO"),
        ("COLUMN_DROPPED", "a", "BREAKING"),
    ]
    (first, second), (still_second, third) = recorded(
        workspace, DriftEvent, "old_schema_fingerprint", "new_schema_fingerprint"
    )
    assert (len({first, second, third}), still_second) == (3, second)
    monkeypatch.chdir(workspace.folder)
    for _ in range(2):
        invoke("drift", "accept", "p.yaml", "--by", "ann", "--reason", "planned")
    assert recorded(workspace, AuditEntry, "action", "topic", "subject", "decided_by", "reason") == [
        ("accept", "drift", "p", "ann", "planned")
    ]


def test_a_replay_and_a_discard_are_recorded(workspace):
    workspace.write("in.csv", "n\n1\n-1\n-9\n")
    workspace.define(quality=quality("n", {"gte": 0}))
    workspace.run()
    workspace.define(quality=quality("n", {"gte": -5}))
    for dry_run in (True, False):
        replay_dlq(workspace.pipeline(), dry_run=dry_run)
        discard_dlq(workspace.pipeline(), EnvelopeFilter(checks=["n_gte"]), reason="junk", by="bo", dry_run=dry_run)
    workspace.write(".faucet/pipelines/p/state.json", "torn")
    with pytest.raises(RunError, match="is damaged"):
        replay_dlq(workspace.pipeline())
    assert recorded(workspace, RunRow, "pipeline", "kind", "status", "rows_written")[1:] == [
        ("p", "replay", "succeeded", 1),
        ("p", "replay", "failed", 0),
    ]
    assert recorded(workspace, LineageEvent, "job_name", "event_type", "input_datasets", "row_count_output")[3] == (
        ("p.replay", "COMPLETE", (f"file::{workspace.folder}/dlq.jsonl",), 1)
    )
    ((action, by, reason, details),) = recorded(workspace, AuditEntry, "action", "decided_by", "reason", "details")
    assert (action, by, reason) == ("discard", "bo", "junk")
    assert json.loads(details) == {"envelopes": 1, "filter": {"checks": ["n_gte"]}}


@pytest.mark.slow
def test_every_so_many_runs_flush_and_a_busy_ledger_only_warns(workspace, monkeypatch):
    monkeypatch.setattr(flushing, "FLUSH_EVERY", 2)
    workspace.write("in.csv", "id\n1\n")
    workspace.define()
    ledger = Estate.around(workspace.folder).ledger
    assert [(workspace.run().warnings, len(ledger.spooled(RunRow))) for _ in range(3)] == [((), 1), ((), 0), ((), 1)]
    with locked(ledger):
        (warning,) = workspace.run().warnings
    assert warning.startswith("records are waiting in the spool for the ledger: the ledger in ")
    assert len(ledger.rows(RunRow)) == 4


def test_a_spool_that_cannot_be_written_fails_no_load(workspace):
    workspace.write("in.csv", "id\n1\n")
    workspace.write(".faucet/spool", "a file where the folder should be")
    workspace.define()
    report = workspace.run()
    assert workspace.values("id") == [1]
    assert "cannot write to the ledger's spool" in report.warnings[0]


@pytest.mark.slow
def test_a_catalog_that_never_answers_is_waited_for_once_at_most(workspace, monkeypatch):
    started = []
    popen = flushing.subprocess.Popen
    monkeypatch.setattr(flushing.subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1])
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        workspace.write("faucet.yaml", f"ledger: {{ catalog: {{ type: rest, uri: '{uri}' }} }}")
        workspace.write("in.csv", "id\n1\n")
        workspace.define()
        assert workspace.run().warnings == ()
        warnings = [flushing.flush_after_load(Estate.around(workspace.folder), wait_secs=secs) for secs in (0.1, 3600)]
        for process in started:
            process.kill()
    assert warnings == ["records are waiting in the spool for the ledger: it does not answer"] * 2


def test_a_catalog_that_is_down_is_said_to_be(workspace):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"http://127.0.0.1:{closed.getsockname()[1]}"
        workspace.write("faucet.yaml", f"ledger: {{ catalog: {{ type: rest, uri: '{uri}' }} }}")
        with pytest.raises(RunError, match="cannot read the ledger's runs: the catalog does not answer"):
            ask(workspace.folder, "from runs")
