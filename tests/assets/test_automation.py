"""Sensors and schedules against what a real instance and the pipeline's state have recorded."""

from datetime import timedelta

import pytest

from faucet_dagster.assets import reruns
from tests.assets.deployment import cause
from tests.workspace import end, quality

APPENDING = end("jsonl", path="out.jsonl", write_mode="append")
LOADED = "This input is loaded, and another run would append it again."


@pytest.fixture(autouse=True)
def one_row(workspace):
    workspace.write("in.csv", "id\n1\n")


@pytest.mark.parametrize("loader", ["dagster", "python"])
def test_a_file_is_loaded_when_new_and_again_only_when_changed(workspace, deployment, loader):
    load = deployment.materialize if loader == "dagster" else workspace.run
    workspace.define()
    assert cause(deployment.sensor_request()) == "input"
    load()
    assert deployment.sensor_request() == "Nothing is new."
    workspace.write("in.csv", "id\n1\n2\n")
    assert cause(deployment.sensor_request()) == "input"


def test_a_new_file_under_a_glob_is_a_change(workspace, deployment):
    workspace.define("in*.csv")
    workspace.run()
    assert deployment.sensor_request() == "Nothing is new."
    workspace.write("in2.csv", "id\n2\n")
    assert cause(deployment.sensor_request()) == "input"


def test_an_edit_of_the_pipeline_does_not_append_its_input_again(workspace, stored_deployment):
    workspace.define(sink=APPENDING, asset={"cron": "@daily"})
    stored_deployment.materialize()
    workspace.define(sink=APPENDING, asset={"cron": "@hourly"})
    assert (stored_deployment.sensor_request(), stored_deployment.schedule_request()) == (LOADED, LOADED)


def test_a_run_that_was_asked_for_appends_nothing_that_was_loaded_meanwhile(workspace, deployment):
    workspace.define(sink=APPENDING)
    request = deployment.sensor_request()
    workspace.run()
    assert deployment.materialize(tags=request.tags).success
    assert workspace.values("id") == [1]
    assert deployment.sensor_request() == LOADED


def test_a_schedule_replaces_a_target_whose_input_is_unchanged(workspace, stored_deployment):
    workspace.define(asset={"cron": "@daily"})
    stored_deployment.materialize()
    assert cause(stored_deployment.schedule_request()) == "cron"


def test_an_abort_holds_the_sensor_until_an_edit(workspace, deployment):
    workspace.define(quality=quality("id", {"gt": 1}, "abort"))
    deployment.materialize()
    assert deployment.sensor_request().startswith("The last run aborted on this input.")
    workspace.define(quality=quality("id", {"gt": 0}, "abort"))
    assert cause(deployment.sensor_request()) == "input"


def test_a_failure_is_retried_three_times_and_no_more(workspace, deployment, monkeypatch):
    workspace.define(end("duckdb", path="missing.duckdb", table="t"))
    deployment.materialize()
    monkeypatch.setattr(reruns, "BACKOFF", (timedelta(hours=1),) * 3)
    assert deployment.sensor_request().startswith("Retry 1 of 3 is due at")
    monkeypatch.setattr(reruns, "BACKOFF", (timedelta(0),) * 3)
    for retry in "123":
        request = deployment.sensor_request()
        assert (cause(request), request.tags["faucet/retry"]) == ("failure", retry)
        deployment.materialize(tags=request.tags)
    assert deployment.sensor_request() == "The last run did not succeed, and is not retried. See its log."


def test_an_unset_variable_is_not_retried(workspace, deployment):
    workspace.define(sink=end("jsonl", path="${env:UNSET_TARGET}"))
    deployment.materialize()
    assert deployment.sensor_request() == "The last run did not succeed, and is not retried. See its log."


@pytest.mark.parametrize(
    ("report_end", "reason"),
    [("report_run_failed", "Retry 1 of 3"), ("report_run_canceled", "The last run did not succeed")],
)
def test_a_run_in_flight_holds_the_sensor_and_is_retried_only_if_it_dies(workspace, deployment, report_end, reason):
    workspace.define()
    job = deployment.definitions().resolve_implicit_global_asset_job_def()
    run = deployment.instance.create_run_for_job(job, tags=deployment.sensor_request().tags)
    assert deployment.sensor_request() == "A run is in flight."
    getattr(deployment.instance, report_end)(run)
    assert deployment.sensor_request().startswith(reason)
