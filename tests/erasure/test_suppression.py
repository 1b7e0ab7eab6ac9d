"""An erased person stays out."""

import shutil
import subprocess
import sys

import pytest

from faucet_dagster import inspect_dlq, monitor, query_ledger, replay_dlq
from tests.erasure.project import ANN, PEOPLE, SUBJECT, statuses
from tests.workspace import end, masks, quality

HOLD = {"holds": [{"reason": "case 7"}]}


def fates(report):
    return {fate: count for fate, count in vars(report.rows).items() if count}


def test_a_rerun_counts_good_bad_and_broken_rows_of_the_person_as_suppressed(project):
    project.simple()
    project.erase()
    project.write("in.csv", f"{PEOPLE}42,,x\n,{ANN.upper()},y\nx,{ANN},z\n1,{ANN},a,b,c\n42,di@example.com,a,b,c\n")
    for page_size in (1, 100):
        project.define(quality=quality("name", {"min_length": 2}), page_size=page_size)
        assert fates(project.run()) == {"read": 8, "written": 2, "suppressed": 5, "quarantined": 1}
    assert (project.values("id"), project.leaks(ANN, ANN.upper())) == ([41, 43], [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("transforms", "field"),
    [([{"rename": {"email": "who"}}], "who"), ([{"derive": {"who": "lower(email)"}}, {"drop": ["email"]}], "who")],
)
def test_an_identifier_is_followed_back_through_the_transforms(project, transforms, field):
    project.simple({"subject": {"email": field}}, transforms=transforms)
    project.erase()
    assert (project.run(full_refresh=True).rows.suppressed, project.values("id")) == (1, [41, 43])


def test_a_pipeline_that_is_added_later_keeps_the_person_out_though_it_drops_the_identifiers(project):
    project.simple()
    project.erase()
    project.define(sink="names.jsonl", dlq=None, name="q", transforms=[{"select": ["name"]}])
    assert (project.run("q").rows.suppressed, project.values("name", "names.jsonl")) == (1, ["Bob", "Cy"])


@pytest.mark.slow
def test_a_source_that_is_named_like_the_target_keeps_its_own_columns(project):
    project.write("people.jsonl", [{"id": 42, "who": 41}, {"id": 7, "who": 42}])
    project.declare({"people.jsonl": {"subject": {"customer_id": "id"}}})
    project.define("people.jsonl", "out/people.jsonl", None, transforms=[{"rename": {"id": "n", "who": "id"}}])
    project.run()
    project.erase(customer_id=42)
    assert (project.run().rows.suppressed, project.values("n", "out/people.jsonl")) == (1, [42])


@pytest.mark.slow
def test_a_replay_of_a_held_quarantine_suppresses_and_no_payload_expires(project):
    hashed = masks(email="hash")
    project.simple({"subject": {"email": "email"}}, quality=quality("id", {"lt": 42}), masking=hashed)
    project.declare({"out.jsonl": {"subject": {"email": "email"}}, "dlq.jsonl": HOLD})
    assert statuses(project.erase())["dlq.jsonl"] == "held"
    project.define(dlq=end("jsonl", path="dlq.jsonl") | {"retention_days": 0}, masking=hashed)
    report = replay_dlq(project.pipeline())
    assert (report.written, report.suppressed, report.open, project.values("id")) == (1, 1, 0, [41, 43])
    assert inspect_dlq(project.pipeline()).closed == {"replayed": 1, "erased": 1}
    counts = "select rows_read, rows_written, rows_suppressed from runs where kind = 'replay'"
    recorded = query_ledger(project.estate, counts).rows.to_pylist()
    assert recorded == [{"rows_read": 2, "rows_written": 1, "rows_suppressed": 1}]
    assert [each["payload"]["id"] for each in project.envelopes()] == [42, 43]


@pytest.mark.parametrize("sink", ["out.jsonl", "out.csv"])
def test_a_replace_leaves_a_held_target_the_rows_that_it_had_and_no_others(project, sink):
    project.write("in.csv", PEOPLE)
    project.declare({sink: SUBJECT | HOLD})
    project.define(sink=sink)
    project.run()
    project.erase()
    project.write("in.csv", "id,email,name\n42,,Newer\n44,di@example.com,Di\n")
    assert fates(project.run()) == {"read": 2, "written": 1, "suppressed": 1}
    before = (project.folder / sink).read_text()
    assert [name in before for name in ("Annika", "Di", "Newer", "Bob")] == [True, True, False, False]
    project.define(sink=sink, transforms=[{"drop": ["name"]}])
    assert "would lose their values in 'name'" in project.stopped().stop.message
    assert (project.folder / sink).read_text() == before


@pytest.mark.slow
def test_held_rows_that_cannot_be_told_from_the_others_are_loaded_again(project):
    project.simple({"subject": {"email": "email"}} | HOLD, masking=masks({"detect": "email", "action": "redact"}))
    project.erase()
    assert (project.run().rows.suppressed, project.values("id")) == (0, [41, 42, 43])


def test_a_load_fails_closed(project, monkeypatch):
    project.simple()
    project.erase()
    project.write("other.csv", "n\n1\n")
    project.define("other.csv", "other.jsonl", None, name="other")
    with monkeypatch.context() as patch:
        patch.setenv("ERASURE_KEY", "a-third-key")
        assert "listed under another key" in project.stopped().stop.message
        patch.delenv("ERASURE_KEY")
        assert "ERASURE_KEY is unset" in project.stopped().stop.message
        assert project.run("other").rows.written == 1
    project.declare({"out.jsonl": {"subject": {"mail": "email", "customer_id": "id"}}})
    assert "known by their 'email'" in project.stopped().stop.message
    project.declare({"out.jsonl": SUBJECT})
    project.write(".faucet/erased.json", "{")
    assert "erased.json is damaged" in project.stopped().stop.message
    assert project.values("id") == [41, 43]


def test_an_input_that_has_lost_its_identifiers_is_refused(project):
    project.simple()
    project.erase()
    project.define("new.csv", name="q", dlq=None)
    project.write("new.csv", f"mail\n{ANN}\n")
    assert "erased people cannot be kept out" in project.stopped("q").stop.message


@pytest.mark.slow
def test_the_list_outlives_the_home_folder_and_a_ledger_that_is_down_stops_no_load(project, caplog):
    project.simple()
    project.declare({"out.jsonl": SUBJECT}, top={"ledger": {"path": "elsewhere"}})
    project.erase()
    shutil.rmtree(project.folder / ".faucet")
    assert project.run().rows.suppressed == 1
    project.write("elsewhere/catalog.db", "no database" * 100)
    assert project.run().rows.suppressed == 1
    shutil.rmtree(project.folder / ".faucet")
    assert (project.run(dry_run=True).rows.suppressed, "nobody is suppressed in this load" in caplog.text) == (0, True)
    project.declare({"out.jsonl": SUBJECT}, top={"ledger": {"path": "elsewhere"}}, require_list=True)
    assert "the ledger cannot give it" in project.stopped().stop.message


def test_a_list_that_was_deleted_comes_back_from_the_ledger_beside_it(project):
    project.simple()
    project.erase()
    (project.folder / ".faucet/erased.json").unlink()
    assert project.run().rows.suppressed == 1


def test_a_list_in_a_folder_of_its_own_needs_no_ledger(project):
    project.simple()
    project.declare({"out.jsonl": SUBJECT}, list_folder="shared")
    project.erase()
    shutil.rmtree(project.folder / ".faucet")
    assert project.run().rows.suppressed == 1


@pytest.mark.slow
def test_a_project_that_has_erased_nobody_imports_nothing_for_it_and_needs_no_key(project, monkeypatch):
    project.simple()
    monkeypatch.delenv("ERASURE_KEY")
    script = (
        "import sys, faucet_dagster as f; assert f.run_pipeline(f.load_pipeline('p.yaml')).succeeded;"
        "print([name for name in sys.modules if 'guardrails.suppress' in name or name == 'polars'])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_a_monitor_does_not_put_the_key_of_a_held_row_back_into_the_ledger(project):
    project.write("out.jsonl", [{"id": 42, "email": ANN, "n": None}])
    checks = [{"field": "n", "rule": "not_null"}]
    project.declare({"people": {"at": end("jsonl", path="out.jsonl"), "checks": checks} | SUBJECT | HOLD})
    assert project.erase().state == "closed"
    (found,) = monitor(project.estate)
    assert [(row.failed_record_count, row.sample_failure_ids) for row in found.quality] == [(1, ())]
    assert [row.metric_name for row in found.observations if row.metric_value == 42] == []
