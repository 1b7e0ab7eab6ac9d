"""The quarantine asset, the replay job and its sensor, in a real instance."""

import shutil

import pytest

from faucet_dagster import accept_drift, discard_dlq
from faucet_dagster.assets import step
from faucet_dagster.metrics.exposition import metrics_text
from tests.assets.deployment import failure, request_or_reason
from tests.workspace import end

TABLE = end("duckdb", path="out.duckdb", table="t", write_mode="append")
UNCHANGED = "The rules and the accepted schema are as they were."


@pytest.fixture
def allow(workspace):
    """Sets the inherited check's limit. Under the first, two rows of three are bad."""

    def write(limit):
        check = f"{{ field: n, rule: {{ lte: {limit} }}, on_failure: quarantine }}"
        workspace.write("faucet.yaml", f"defaults: {{ quality: {{ checks: [{check}] }} }}")

    write(1)
    workspace.write("in.csv", "n\n1\n2\n3\n")
    workspace.define(end("csv", path="in.csv", cursor="n"), TABLE, drift={"on_drift": "quarantine"})
    return write


def replay(deployment, run_config=None, **config):
    run_config = run_config or {"ops": {"replay_faucet_p": {"config": config}}}
    job = deployment.definitions().resolve_job_def("p_replay")
    return job.execute_in_process(run_config, instance=deployment.instance, raise_on_error=False)


@pytest.fixture
def tick(deployment):
    """One look of the replay sensor, which keeps its cursor."""
    cursor = None

    def look():
        nonlocal cursor
        result = deployment.tick("p_replayer", cursor)
        cursor = result.cursor
        return request_or_reason(result)

    return look


def test_the_quarantine_shows_what_is_open_from_all_runs(workspace, deployment, allow):
    deployment.materialize()
    workspace.write("in.csv", "n\n4\n")
    deployment.materialize()
    shown = deployment.materialized("p_quarantine")
    assert [shown[label] for label in ("dagster/row_count", "open", "open_quality")] == [1, 3, 3]
    assert shown["open_by_check"] == [{"open": 3, "reason": "quality", "failed": "n_lte"}]


def test_a_failure_to_count_fails_no_load(deployment, allow, monkeypatch):
    monkeypatch.setattr(step, "inspect_dlq", lambda pipeline: 1 / 0)
    assert deployment.materialize().success
    assert "open" not in deployment.materialized("p_quarantine")


def test_a_replay_records_what_it_added_and_what_stays_open(workspace, deployment, allow):
    deployment.materialize()
    allow(2)
    assert replay(deployment).success
    assert workspace.duckdb("from t") == [(1,), (2,)]
    added = deployment.materialized()
    assert (added["dagster/row_count"], added["rows_replayed"]) == (1, 1)
    assert [column.name for column in added["dagster/column_schema"].columns] == ["n"]
    shown = deployment.materialized("p_quarantine")
    assert (shown["open"], shown["replay_written"]) == (1, 1)
    assert [(left["open"], left["outcome"]) for left in shown["replay_left_open"]] == [(1, "failed again")]
    assert set(metrics_text(workspace.folder / ".faucet").splitlines()) >= {
        'faucet_sink_records_total{pipeline="p"} 2.0',
        'faucet_dlq_replayed_total{outcome="written",pipeline="p"} 1.0',
        'faucet_dlq_replayed_total{outcome="failed_again",pipeline="p"} 1.0',
    }


@pytest.mark.parametrize(
    "config", [{"dry_run": True}, {"reasons": ["drift"]}, {"checks": ["x"]}, {"until": "2001-01-01"}]
)
def test_a_replay_that_adds_nothing_records_nothing_on_the_target(workspace, deployment, allow, config):
    workspace.run()
    allow(9)
    assert replay(deployment, **config).success
    assert (workspace.duckdb("from t"), deployment.materialized()) == ([(1,)], None)
    assert 'faucet_sink_records_total{pipeline="p"} 1.0' in metrics_text(workspace.folder / ".faucet")


def test_a_wrong_filter_fails_the_job_with_its_cure(deployment, allow):
    assert failure(replay(deployment, since="yesterday")).startswith("since takes an ISO time")


def test_the_sensor_replays_once_for_each_change_of_an_inherited_rule(workspace, deployment, allow, tick):
    assert tick() == UNCHANGED
    deployment.materialize()
    assert tick() == UNCHANGED
    for limit in (2, 1, 2):
        allow(limit)
        request = tick()
        assert (request.tags["faucet/cause"], tick()) == ("rules", UNCHANGED)
    assert replay(deployment, request.run_config).success
    assert (workspace.duckdb("from t"), tick()) == ([(1,), (2,)], UNCHANGED)


def test_the_sensor_replays_nothing_when_nothing_is_open(workspace, allow, tick):
    workspace.run()
    tick()
    discard_dlq(workspace.pipeline(), reason="junk")
    allow(2)
    assert (tick(), tick()) == ("No envelope is open that the change could help.", UNCHANGED)


def test_a_change_waits_for_a_run_in_flight_and_for_a_target_that_cannot_be_read(workspace, deployment, allow, tick):
    workspace.run()
    tick()
    allow(2)
    run = deployment.instance.create_run_for_job(deployment.definitions().resolve_implicit_global_asset_job_def())
    assert tick() == "A run is in flight."
    deployment.instance.report_run_canceled(run)
    whole = (workspace.folder / "out.duckdb").read_bytes()
    workspace.write("out.duckdb", "damaged")
    assert tick().startswith("It will look again: ")
    workspace.write("out.duckdb", whole)
    assert tick().tags["faucet/cause"] == "rules"


@pytest.mark.parametrize("has_copy", [True, False])
def test_drift_that_is_accepted_on_another_machine_is_replayed(workspace, deployment, allow, tick, has_copy):
    workspace.write("in.csv", "n\n0\n")
    workspace.run()
    workspace.write("in.csv", "n,m\n1,x\n")
    workspace.run()
    if not has_copy:
        shutil.rmtree(workspace.folder / ".faucet")
    assert tick() == UNCHANGED
    with pytest.MonkeyPatch.context() as elsewhere:
        elsewhere.setenv("FAUCET_HOME", str(workspace.folder / "laptop"))
        accept_drift(workspace.pipeline())
    request = tick()
    assert (request.tags["faucet/cause"], tick()) == ("drift", UNCHANGED)
    replay(deployment, request.run_config)
    assert (workspace.duckdb("from t"), tick()) == ([(0, None), (1, "x")], UNCHANGED)


@pytest.mark.parametrize(
    ("asset", "statuses"), [({}, ["RUNNING"]), ({"paused": True}, ["STOPPED"]), ({"replay_on": []}, [])]
)
def test_the_sensor_can_be_paused_or_left_out(workspace, deployment, asset, statuses):
    workspace.define(asset={"rerun_on": []} | asset)
    assert [sensor.default_status.value for sensor in deployment.definitions().sensors] == statuses
