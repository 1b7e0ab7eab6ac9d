"""What Dagster, lineage and metrics say of incremental runs."""

import json
import shutil

import pytest

from faucet_dagster.ledger.tables.events import LineageEvent
from faucet_dagster.metrics.exposition import metrics_text
from tests.assets.deployment import cause
from tests.workspace import end, masks, quality

TABLE = end("duckdb", path="out.duckdb", table="t", write_mode="append")


@pytest.fixture
def stopped(workspace, deployment):
    """A run that aborts after one checkpoint, which holds three good rows and a bad one."""
    workspace.duckdb("create table t as select range as n, 'x' as nick from range(1, 7)", "in.duckdb")
    checks = [*quality("n", {"ne": 2})["checks"], *quality("n", {"lt": 6}, "abort")["checks"]]
    source = end("duckdb", path="in.duckdb", table="t", cursor="n", checkpoint_every=4)
    workspace.define(source, TABLE, masking=masks(nick="hash"), quality={"checks": checks})
    assert not deployment.materialize().success
    assert workspace.duckdb("select n from t") == [(1,), (3,), (4,)]


def test_a_stopped_run_is_observed_with_what_its_checkpoints_committed(deployment, stopped):
    target, quarantine = deployment.observed(), deployment.observed("p_quarantine")
    assert [target[f"rows_{fate}"] for fate in ("read", "written", "quarantined", "rolled_back")] == [6, 3, 1, 2]
    assert (quarantine["open"], quarantine["dagster/row_count"], deployment.materialized()) == (1, 1, None)
    assert deployment.verdict("n_lt")[2].endswith("The run stopped. Its checkpoints had loaded 3 rows.")


def test_lineage_and_metrics_count_what_a_stopped_run_committed(workspace, stopped):
    home = workspace.folder / ".faucet"
    event = json.loads(workspace.pipeline().estate.ledger.rows(LineageEvent)[-1].event_json)
    assert event["eventType"] == "ABORT"
    assert [output["outputFacets"]["outputStatistics"]["rowCount"] for output in event["outputs"]] == [3, 1]
    assert [set(output["facets"]) - {"dataQualityAssertions"} for output in event["outputs"]] == [
        {"schema", "columnLineage"},
        {"schema"},
    ]
    assert set(metrics_text(home).splitlines()) >= {
        'faucet_sink_records_total{pipeline="p"} 3.0',
        'faucet_sink_dlq_records_total{pipeline="p",reason="quality"} 1.0',
        'faucet_pipeline_rows_total{fate="rolled_back",pipeline="p"} 2.0',
        'faucet_masking_fields_total{action="hash",field="nick",pipeline="p"} 6.0',
    }


def test_an_incremental_append_is_rerun_unasked_and_repeats_nothing(workspace, stored_deployment):
    workspace.write("in.csv", "n\n1\n")
    workspace.define(end("csv", path="in.csv", cursor="n"), TABLE, None, asset={"cron": "@daily"})
    assert [sensor.default_status.value for sensor in stored_deployment.definitions().sensors] == ["RUNNING"]
    stored_deployment.materialize()
    request = stored_deployment.schedule_request()
    assert cause(request) == "cron"
    assert stored_deployment.materialize(tags=request.tags).success
    assert (stored_deployment.materialized()["rows_written"], workspace.duckdb("from t")) == (0, [(1,)])


def test_a_scheduled_append_asks_the_target_what_is_loaded_when_the_home_is_lost(workspace, deployment):
    workspace.write("in.csv", "n\n1\n")
    workspace.define(sink=TABLE)
    workspace.run()
    shutil.rmtree(workspace.folder / ".faucet")
    assert deployment.materialize(tags={"faucet/cause": "cron"}).success
    assert workspace.duckdb("from t") == [(1,)]
