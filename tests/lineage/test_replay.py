import json
import os

import pytest

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.lineage import replay
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.forwarding import replay_lineage
from tests.ledger.ledgers import invoke
from tests.workspace import masks, quality


@pytest.fixture
def runs(workspace):
    """One that succeeded and one that failed, with no transport."""
    workspace.write("in.csv", "id,name\n1,a\n")
    workspace.define(masking=masks(name="hash"), quality=quality("id", "not_null"))
    first = workspace.run()
    (workspace.folder / "in.csv").unlink()
    return first, workspace.stopped()


def test_events_go_again_as_they_first_went(workspace, backend):
    os.environ["MARQUEZ_URL"] = backend.url
    workspace.write("in.csv", "id,name\n1,a\n")
    workspace.define(masking=masks(name="hash"), quality=quality("id", "not_null"))
    workspace.run()
    assert replay_lineage(Estate.around()).sent == 2
    assert backend.events[2:] == backend.events[:2]


@pytest.mark.slow
def test_a_range_is_sent_in_order_from_its_start_until_before_its_end(runs, backend):
    invoke("lineage", "replay", "--url", backend.url, "--from", str(runs[0].ended_at), "--to", str(runs[1].ended_at))
    assert backend.kinds == ["COMPLETE", "START"]


def test_it_resumes_after_an_outage_and_then_starts_afresh(runs, backend, monkeypatch):
    os.environ["MARQUEZ_URL"] = backend.url
    send = replay.send
    with monkeypatch.context() as patch:
        patch.setattr(replay, "send", lambda *given: (send(*given), setattr(backend, "status", 401)))
        stopped = invoke("lineage", "replay")
    assert (stopped.exit_code, stopped.stdout) == (1, "Sent: 1. Sent before it stopped: 0. Left: 3.\n")
    assert "HTTP status 401" in stopped.stderr
    backend.status = 201
    backend.events.clear()
    done = json.loads(invoke("lineage", "replay", "--json").stdout)
    assert done == {"sent": 3, "sent_before": 1, "left": 0, "without_transport": 0, "error": None}
    assert backend.kinds == ["COMPLETE", "START", "FAIL"]
    assert replay_lineage(Estate.around()).sent == 4


@pytest.mark.slow
def test_each_pipelines_own_transport_is_used_and_no_other_secret_is_needed(workspace, runs, monkeypatch):
    transport = {"type": "file", "log_file_path": "events.jsonl", "append": True}
    workspace.define(masking=masks(name="hash"), lineage={"transport": transport})
    workspace.define(name="q", sink="q.jsonl", dlq=None)
    workspace.stopped("q")
    monkeypatch.delenv("MASK_KEY")
    done = replay_lineage(Estate.around())
    assert (done.sent, done.without_transport) == (4, 2)
    assert workspace.values("eventType", "events.jsonl") == ["START", "COMPLETE", "START", "FAIL"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ((), "there is nowhere to send events"),
        (("--url", "marquez:5000"), "--url must start with http"),
        (("--from", "2026-02-01", "--to", "2026-01-01"), "the range is empty"),
        (("--to", "soon"), "--to takes an ISO time"),
    ],
)
def test_a_wrong_call_is_refused(runs, options, said):
    with pytest.raises(ConfigError, match=said):
        invoke("lineage", "replay", *options)
