"""The sensor starts the erasure job for approved requests, and Dagster never learns who it is."""

import pytest
from dagster import DagsterInstance, build_sensor_context, materialize

from faucet_dagster import build_definitions, governed_asset
from tests.erasure.project import ANN, ERASURE_KEY, SUBJECT, Project, detail, statuses
from tests.workspace import end, quality

pytestmark = pytest.mark.slow


def test_only_an_approved_request_is_run_and_only_until_it_is_closed(workspace, monkeypatch):
    monkeypatch.setenv("ERASURE_KEY", ERASURE_KEY)
    project = Project(workspace.folder)
    project.write("out.jsonl", [{"id": 41, "email": None}, {"id": 42, "email": ANN}])
    project.declare({"people": {"at": end("jsonl", path="out.jsonl"), **SUBJECT}})
    definitions = build_definitions(project.folder)
    job, sensor = definitions.resolve_job_def("erasure"), definitions.resolve_sensor_def("erasure_requests")
    request = project.open()
    config = {"ops": {"erase_person": {"config": {"request_id": request}}}}
    with DagsterInstance.ephemeral() as instance:

        def asked():
            return sensor.evaluate_tick(build_sensor_context(instance=instance)).run_requests

        assert asked() == []
        assert not job.execute_in_process(config, instance=instance, raise_on_error=False).success
        project.approve(request)
        (run,) = asked()
        assert (run.run_config, run.tags["faucet/erasure_request"]) == (config, request)
        result = job.execute_in_process(run.run_config, instance=instance, tags=run.tags)
        assert (project.values("id"), asked()) == ([41], [])
        assert "ann.lee" not in repr(instance.all_logs(result.run_id))


def test_a_run_whose_preview_may_show_the_person_is_put_before_someone(workspace, monkeypatch):
    monkeypatch.setenv("ERASURE_KEY", ERASURE_KEY)
    project = Project(workspace.folder)
    project.simple(quality=quality("id", {"ne": 42}))
    run = materialize([governed_asset(project.pipeline())]).run_id
    assert statuses(project.erase(customer_id=41))["dlq.jsonl:dagster"] == "verified"
    assert run in detail(project.erase(), "dlq.jsonl:dagster")


def test_a_project_with_no_erasure_key_has_no_job(workspace):
    workspace.define()
    assert "erasure" not in [job.name for job in build_definitions(workspace.folder).jobs]
