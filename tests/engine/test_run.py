"""A run changes its target at once or not at all, and accounts for every row."""

import json

import pytest

from faucet_dagster import ConfigError
from faucet_dagster.core.page import Page
from faucet_dagster.engine.delivery.target import Target
from faucet_dagster.engine.judged import Judged
from faucet_dagster.engine.state import store
from faucet_dagster.guardrails.masking.page import MaskedPage
from tests.workspace import end, masks, quality

APPEND = end("jsonl", path="out.jsonl", write_mode="append")


def merging(**options):
    return end("duckdb", path="out.duckdb", table="t", write_mode="merge", **options)


def data_files(workspace):
    return {path: content for path, content in workspace.snapshot().items() if ".faucet" not in path.parts}


def test_each_row_is_counted_under_its_fate(workspace):
    workspace.write("in.csv", "id,n\n1,1\n2,-1\n3,0\n1,5\n4,2,9,9\n")
    workspace.define(sink=merging(key="id"), transforms=[{"filter": "n <> 0"}], quality=quality("n", {"gt": 0}))
    report = workspace.run()
    assert report.to_dict()["rows"] == {
        "read": 5,
        "written": 1,
        "quarantined": 2,
        "filtered": 1,
        "suppressed": 0,
        "deduplicated": 1,
    }
    assert report.quarantined_by_reason == {"quality": 1, "parse": 1}
    assert workspace.duckdb("from t") == [(1, 5)]


def test_a_row_that_gets_lost_on_the_way_keeps_the_run_from_committing(workspace, monkeypatch):
    workspace.write("in.csv", "n\n1\n")
    workspace.define()
    monkeypatch.setattr(Target, "write", lambda *_: None)
    assert "the rows do not balance" in workspace.stopped().stop.message
    assert not (workspace.folder / "out.jsonl").exists()


def test_an_abort_changes_no_file_and_reports_the_checks_it_judged(workspace):
    workspace.write("in.csv", "n\n1\n")
    checks = [*quality("n", {"lt": 5})["checks"], *quality("n", {"gt": 0}, "abort")["checks"]]
    workspace.define(sink=APPEND, quality={"checks": checks}, page_size=1)
    workspace.run()
    workspace.write("in.csv", "n\n2\n7\n-1\n3\n")
    before = data_files(workspace)
    report = workspace.stopped()
    assert data_files(workspace) == before
    assert (report.status, report.rolled_back, report.rows.written) == ("aborted", 4, 0)
    assert [(c.name, c.evaluated, c.first_failures) for c in report.checks] == [("n_lt", 4, (1,)), ("n_gt", 4, (2,))]


@pytest.mark.parametrize("has_run", [False, True])
def test_a_dry_run_changes_nothing_at_all(workspace, has_run):
    workspace.write("in.csv", "id,n\n1,1\n")
    workspace.define(sink=merging(key="id"), quality=quality("id", "unique"))
    if has_run:
        workspace.run()
    workspace.write("in.csv", "id,n,new\n2,1,x\n2,1,y\n")
    before = workspace.snapshot(), set(workspace.folder.rglob("*"))
    report = workspace.run(dry_run=True)
    assert (report.rows.written, report.rows.quarantined) == (1, 1)
    assert (workspace.snapshot(), set(workspace.folder.rglob("*"))) == before


def test_a_limit_reads_only_the_first_records(workspace):
    workspace.write("in.csv", "n\n1\n2\n3\n")
    workspace.define(sink=APPEND)
    assert workspace.run(limit=2).rows.read == 2
    assert workspace.values("n") == [1, 2]


def test_a_limit_may_not_replace_a_target(workspace):
    workspace.write("in.csv", "n\n1\n2\n3\n")
    workspace.define()
    with pytest.raises(ConfigError, match="Add --dry-run"):
        workspace.attempt(limit=2)
    assert workspace.run(limit=2, dry_run=True).rows.written == 2


def test_a_full_refresh_replaces_the_target_and_learns_the_schema_anew(workspace):
    workspace.write("in.csv", "n\n1\n")
    workspace.define(sink=APPEND, drift={"on_drift": "fail"})
    workspace.run()
    workspace.write("in.csv", "word\none\n")
    workspace.run(full_refresh=True)
    assert workspace.run().drift == ()
    assert workspace.records() == [{"word": "one"}] * 2


def test_two_runs_of_one_pipeline_never_overlap(workspace, monkeypatch):
    monkeypatch.setattr(store, "LOCK_WAIT_SECS", 0)
    workspace.write("in.csv", "n\n1\n")
    workspace.define(sink=APPEND)
    rivals = []
    workspace.run(on_progress=lambda _: rivals.append(workspace.attempt()))
    assert [(rival.status, rival.stop.retryable) for rival in rivals] == [("failed", True)]
    assert "another run of 'p' is under way" in rivals[0].stop.message
    assert workspace.values("n") == [1]


@pytest.mark.parametrize(
    ("source", "sink", "dlq", "problem"),
    [
        ("in.csv", "./sub/../in.csv", None, "the sink is read by this pipeline's own source"),
        ("*.jsonl", "out.csv", "dlq.jsonl", "the dlq is read by this pipeline's own source"),
        (end("duckdb", path="out.duckdb", query="from t"), merging(key="id"), None, "the sink is read by"),
        ("in.csv", "out.jsonl", "out.jsonl", "the dlq is the sink itself"),
    ],
)
def test_no_end_may_be_another(workspace, source, sink, dlq, problem):
    workspace.define(source, sink, dlq)
    with pytest.raises(ConfigError, match=problem):
        workspace.pipeline()


def test_only_masking_makes_a_page_that_can_be_stored():
    with pytest.raises(TypeError, match="only masking"):
        MaskedPage(object(), [], {}, [])
    with pytest.raises(TypeError, match="only a MaskedPage"):
        Judged(Page([], {}), [])


def test_an_envelope_holds_the_masked_row_and_every_check_it_failed(workspace):
    workspace.write("in.csv", "id,card,n\n1,12345678,1\n2,87654321,-3\n")
    checks = [*quality("n", {"gt": 0})["checks"], *quality("n", {"in": [1]}, "warn")["checks"]]
    contract = {"version": 1, "on_breach": "quarantine", "fields": [{"name": "n", "min": 0}]}
    workspace.define(masking=masks(card="partial"), quality={"checks": checks}, contract=contract)
    report = workspace.run()
    (envelope,) = workspace.envelopes()
    assert report.started_at.timestamp() - 1 < envelope.pop("ts_ms") / 1000 <= report.ended_at.timestamp()
    assert envelope == {
        "version": 1,
        "id": f"{report.run_id}:1",
        "pipeline": "p",
        "run_id": report.run_id,
        "record_index": 1,
        "cursor": None,
        "masked": {"fields": {"card": "partial"}, "key_fingerprint": None},
        "reason": "quality",
        "checks": ["n_gt", "n_in", "contract_n"],
        "error": {"kind": "check_failed", "message": "fails the check n_gt; 'n' breaks the contract (min)"},
        "payload": {"id": 2, "card": "****4321", "n": -3},
    }


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"max_rows": 1}, "succeeded"),
        ({"max_rows": 0}, "aborted"),
        ({"max_rate": 0.25}, "succeeded"),
        ({"max_rate": 0.24}, "aborted"),
    ],
)
def test_a_run_aborts_past_the_dlqs_limits(workspace, limit, status):
    workspace.write("in.csv", "n\n1\n2\n3\n-4\n")
    workspace.define(dlq=end("jsonl", path="dlq.jsonl") | limit, quality=quality("n", {"gt": 0}))
    assert workspace.attempt().status == status
    assert len(workspace.envelopes()) == (status == "succeeded")


def test_a_replace_that_rejects_every_row_aborts(workspace):
    workspace.write("in.csv", "n\n-1\n")
    workspace.define(quality=quality("n", {"gt": 0}))
    assert "the target would be emptied" in workspace.stopped().stop.message


@pytest.mark.parametrize("page_size", [1, 2, 100])
def test_of_rows_with_one_key_the_last_wins_and_a_null_key_is_bad(workspace, page_size):
    workspace.write("in.csv", "a,b,v\n1,x,old\n1,y,kept\n,x,bad\n1,x,new\n")
    workspace.define(sink=merging(key=["a", "b"]), page_size=page_size)
    workspace.run()
    workspace.write("in.csv", "a,b,v\n2,x,added\n1,y,changed\n")
    workspace.run()
    assert workspace.duckdb("select v from t order by a, b") == [("new",), ("changed",), ("added",)]
    assert [envelope["error"]["kind"] for envelope in workspace.envelopes()] == ["null_key"]


@pytest.mark.parametrize(
    ("options", "field", "table", "rows"),
    [
        ({"key": "a"}, {"name": "b", "primary_key": True}, None, 1),
        ({}, {"name": "b", "primary_key": True}, None, 2),
        ({}, {"name": "id", "required": True}, "c int primary key", 3),
        ({}, {"name": "id", "required": True}, None, 4),
    ],
    ids=["key", "contract", "table", "id"],
)
def test_the_merge_key_is_the_first_that_is_given(workspace, options, field, table, rows):
    workspace.write("in.csv", "a,b,c,id\n1,1,1,1\n1,2,2,2\n1,2,3,3\n1,2,3,4\n")
    if table:
        workspace.duckdb(f"create table t ({table})")
    workspace.define(sink=merging(**options), contract={"version": 1, "fields": [field]})
    assert workspace.run().rows.written == rows


def test_a_merge_with_no_key_says_where_to_give_one(workspace):
    workspace.write("in.csv", "id\n1\n")
    workspace.define(sink=merging())
    assert "merge needs a key. Add key: COLUMN" in workspace.stopped().stop.message


@pytest.mark.parametrize(
    ("change", "problem"), [({"version": 99}, "a later faucet-dagster"), ({"volumes": "x"}, "is damaged")]
)
def test_state_that_cannot_be_read_stops_the_run(workspace, change, problem):
    workspace.write("in.csv", "n\n1\n")
    workspace.define()
    workspace.run()
    path = workspace.folder / ".faucet/pipelines/p/state.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert problem in workspace.stopped().stop.message


def test_a_page_whose_lists_are_all_null_passes(workspace):
    workspace.write("in.jsonl", [{"l": [{"a": 1}, {"a": "x"}]}, {"l": None}])
    workspace.define("in.jsonl", page_size=1)
    workspace.run()
    assert workspace.values("l") == [[{"a": 1}, {"a": "x"}], None]


def test_a_target_is_bound_to_its_key_only_once_it_holds_a_hash(workspace, monkeypatch):
    workspace.define(sink=APPEND, masking=masks({"field_pattern": "mail", "action": "hash"}))
    for key, content in (("first", "n\n1\n"), ("second", "n,mail\n1,x\n")):
        monkeypatch.setenv("MASK_KEY", key)
        workspace.write("in.csv", content)
        workspace.run()
    monkeypatch.setenv("MASK_KEY", "third")
    assert "masked under another key" in workspace.stopped().stop.message
