"""The ledger of a release, and all that is derived from it or kept beside it."""

import json
import shutil

import pytest

import faucet_dagster as faucet
from faucet_dagster.impact.cases import open_cases
from faucet_dagster.ledger.tables import all_tables
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.runs import RunRow
from faucet_dagster.metrics.exposition import metrics_text

ROWS = {
    "access_log": 1,
    "audit_log": 3,
    "case_events": 1,
    "certificates": 1,
    "cost_lines": 2,
    "datahub_changes": 4,
    "erasure_plans": 1,
    "erasure_requests": 1,
    "erasure_results": 11,
    "hold_events": 1,
    "imported_reads": 1,
    "lineage_events": 4,
    "lineage_evidence": 8,
    "observability_metrics": 2,
    "quality_results": 4,
    "retention_log": 1,
    "runs": 2,
    "schema_drift_events": 1,
    "schema_versions": 1,
    "suppressions": 1,
}


@pytest.fixture
def clinic(restore):
    return restore("estate")


@pytest.fixture
def estate(clinic):
    return faucet.Estate.around(clinic.folder)


def ask(estate, sql):
    return [tuple(row.values()) for row in faucet.query_ledger(estate, sql).rows.to_pylist()]


def counts(estate):
    return {name: len(estate.ledger.rows(all_tables()[name])) for name in ROWS}


def test_iceberg_and_the_spool_give_the_same_rows_of_every_table(clinic, estate):
    assert counts(estate) == ROWS
    stored = {name: estate.ledger.rows(table) for name, table in all_tables().items()}
    shutil.rmtree(estate.home / "ledger")
    (clinic.folder / "spool").rename(estate.home / "spool")
    assert {name: estate.ledger.rows(table) for name, table in all_tables().items()} == stored


@pytest.mark.slow
def test_the_ledger_takes_a_flush_of_new_rows_and_none_of_those_that_it_has(clinic, estate):
    (clinic.folder / "spool").rename(estate.home / "spool")
    assert (estate.ledger.flush(), counts(estate)) == (0, ROWS)
    clinic.run("visits")
    estate.ledger.flush()
    assert (estate.ledger.spool.files(), estate.ledger.spool.set_aside_files()) == ([], [])
    assert ask(estate, "select rows_suppressed, count(*) from runs group by all order by 1") == [(0, 2), (1, 1)]


def test_the_ledger_answers_queries_also_in_another_folder(clinic, tmp_path):
    moved = faucet.Estate.around(shutil.move(clinic.folder, tmp_path / "moved"))
    runs = ask(moved, "select status, rows_read, rows_written, masks, run_by from runs order by started_at")
    assert runs == [("succeeded", 1, 1, ["email:hash"], "ada"), ("succeeded", 4, 3, ["email:hash"], "ada")]
    assert ask(moved, "select team, amount from cost_lines where kind = 'usage'") == [("UNALLOCATED", "7.5")]


def test_the_certificate_verifies_and_its_evidence_decides_as_it_did(clinic, estate):
    verification = faucet.verify_certificate(estate, clinic.folder / "certificate.json")
    assert (verification.problems, verification.signed) == ([], True)
    decisions = {
        each.consumer: each.decision for each in faucet.decide_impact(estate, ["visits.jsonl.amount"]).decisions
    }
    assert decisions == {"ages": "ALLOW", "billing": "INCOMPLETE", "totals": "BLOCK"}


def test_the_case_and_the_request_stand_as_they_did(estate):
    assert [case.columns for case in open_cases(estate)] == [("amount",)]
    (request,) = faucet.erasure_requests(estate)
    assert (request.state, request.opened_by, request.approved_by) == ("in_progress", "sam", "ada")


@pytest.mark.parametrize("lost", ["ledger", "erased.json"])
def test_the_erased_person_stays_out_by_the_list_or_by_the_ledger(clinic, estate, lost):
    (estate.home / lost).rename(clinic.folder / "lost")
    assert (clinic.run("visits").rows.suppressed, clinic.values("id", "visits.jsonl")) == (1, [1, 3])


def test_the_counters_go_on_and_drift_on_the_record_is_not_recorded_again(clinic, estate):
    clinic.run("visits")
    assert [row.column_name for row in estate.ledger.rows(DriftEvent)] == ["room"]
    assert sorted(row.rows_read for row in estate.ledger.rows(RunRow)) == [1, 4, 4]
    lines = [line for line in metrics_text(estate.home).splitlines() if line.startswith("faucet_pipeline_runs_total")]
    assert [line.split()[-1] for line in lines if "succeeded" in line] == ["3.0"]


def test_a_lineage_replay_goes_on_where_it_stopped(clinic, estate):
    replayed = faucet.replay_lineage(estate)
    assert (replayed.sent_before, replayed.sent, replayed.left) == (1, 3, 0)
    assert clinic.values("eventType", "events.jsonl") == ["COMPLETE", "START", "COMPLETE"]


@pytest.mark.slow
def test_the_sensors_go_on_from_their_cursors(clinic, estate, monkeypatch):
    from dagster import DagsterRun, DagsterRunStatus

    from faucet_dagster.connectors.reading.source import FileSource
    from faucet_dagster.impact.hold_events import standing_holds
    from tests.formats.estate_scene import LAST_ATTEMPT, deployed

    kept = json.loads((clinic.folder / "dagster.json").read_text())
    with deployed(clinic) as (deployment, billing):

        def look(sensor):
            return deployment.tick(sensor, kept[sensor], own=[billing])

        assert [hold.asset for hold in standing_holds(estate.ledger)] == ["billing"]
        assert (look("holds").run_requests, standing_holds(estate.ledger)) == ([], [])

        assert look("visits_replayer").skip_message == "The rules and the accepted schema are as they were."
        clinic.write("visits.yaml", (clinic.folder / "visits.yaml").read_text().replace("lte: 120", "lte: 500"))
        assert [each.tags["faucet/cause"] for each in look("visits_replayer").run_requests] == ["rules"]

        # A file's signature has its times in it, which no copy keeps.
        monkeypatch.setattr(FileSource, "signature", lambda _: json.loads(kept["visits_sensor"])["signature"])
        run_id = json.loads(kept[LAST_ATTEMPT])["run_id"]
        deployment.instance.add_run(DagsterRun("job", run_id, status=DagsterRunStatus.STARTED))
        deployment.instance.daemon_cursor_storage.set_cursor_values({LAST_ATTEMPT: kept[LAST_ATTEMPT]})
        ticked = look("visits_sensor")
        assert (ticked.skip_message, ticked.cursor) == ("A run is in flight.", kept["visits_sensor"])
