"""Workers that share their state in PostgreSQL, and no folder."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
import yaml

from faucet_dagster import accept_drift, run_pipeline
from faucet_dagster.adoption.validation import validate_files
from faucet_dagster.connectors.writing.file_sink import FileSink
from faucet_dagster.core.errors import RunError
from tests.connectors.targets import Target
from tests.engine.shared_state import ask, state_block  # noqa: F401
from tests.workspace import masks


@pytest.fixture
def state(workspace, state_block):  # noqa: F811
    workspace.write("faucet.yaml", yaml.safe_dump({"state": state_block}))
    workspace.write("in.csv", "id\n1\n")
    workspace.define(drift={"on_drift": "fail"})
    return state_block["namespace"]


def on(worker, workspace):
    pipeline, home = workspace.pipeline(), workspace.folder / worker
    return replace(pipeline, home=home, estate=replace(pipeline.estate, home=home))


def cut_off(state):
    assert ask("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = %s", state)


def test_drift_that_stopped_one_worker_is_accepted_on_another(workspace, state):
    assert run_pipeline(on("a", workspace)).succeeded
    workspace.write("in.csv", "id,tier\n1,gold\n")
    assert run_pipeline(on("b", workspace)).status == "aborted"
    assert [drift.field for drift in accept_drift(on("c", workspace))] == ["tier"]
    assert run_pipeline(on("d", workspace)).succeeded
    assert list(workspace.folder.rglob("state.json")) == []


def test_a_lock_holds_across_homes_and_dies_with_its_holder(workspace, state, monkeypatch):
    hold = "import faucet_dagster as f\nwith f.load_pipeline('p.yaml').store.locked(): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], cwd=workspace.folder, **pipes) as holder:
        assert holder.stdout.readline() == b"\n"
        with monkeypatch.context() as impatient:
            impatient.setattr("faucet_dagster.engine.state.store.LOCK_WAIT_SECS", 0)
            assert "another run of 'p' is under way" in run_pipeline(on("b", workspace)).stop.message
        holder.kill()
    assert run_pipeline(on("b", workspace)).succeeded


def test_a_run_that_has_lost_its_lock_does_not_commit(workspace, state):
    report = run_pipeline(on("a", workspace), on_progress=lambda rows: cut_off(state))
    assert (report.status, report.stop.retryable, workspace.records()) == ("failed", True, [])
    assert run_pipeline(on("a", workspace)).succeeded


def test_a_lock_that_is_lost_at_the_last_moment_lets_only_one_commit(workspace, state, monkeypatch):
    def overtaken_first(*arguments):
        monkeypatch.setattr(FileSink, "publish", publish)
        cut_off(state)
        workspace.write("in.csv", "id\n2\n")
        assert run_pipeline(on("b", workspace)).succeeded
        publish(*arguments)

    publish = FileSink.publish
    monkeypatch.setattr(FileSink, "publish", overtaken_first)
    report = run_pipeline(on("a", workspace))
    assert (report.status, report.stop.retryable, workspace.values("id")) == ("failed", True, [2])


def test_eight_workers_that_start_at_once_fill_one_table(workspace, state):
    workspace.write("in.csv", "id,name\n" + "".join(f"{n},x{n}\n" for n in range(80)))
    ranges = {"partitions": {"type": "range", "start": 0, "end": 80, "size": 10, "column": "id"}}
    with closing(Target.of("postgres", workspace.folder)) as table, ThreadPoolExecutor(8) as pool:
        workspace.define(sink=table.block("replace"), asset=ranges, masking=masks(name="hash"))
        workers = [on(f"w{n}", workspace).partitions()[n] for n in range(8)]
        assert [(report.stop, report.warnings) for report in pool.map(run_pipeline, workers)] == [(None, ())] * 8
        assert sorted(table.column("id")) == list(range(80))
    assert len(workspace.pipeline().store.partition_states()) == 8


def test_tables_of_a_later_release_are_refused(workspace, state):
    workspace.run()
    ask(f"UPDATE {state}.format SET version = 2")
    with pytest.raises(RunError, match="later faucet-dagster"):
        workspace.pipeline().store.state()


def test_an_environment_has_its_own_place_and_validation_needs_none(workspace, state_block, monkeypatch):  # noqa: F811
    workspace.write("faucet.yaml", yaml.safe_dump({"environments": {"prod": {"state": state_block}}}))
    workspace.write("in.csv", "id\n1\n")
    path = workspace.define()
    workspace.run()
    monkeypatch.setenv("FAUCET_ENV", "prod")
    workspace.run()
    assert ask(f"SELECT pipeline, kind FROM {state_block['namespace']}.records") == [("p@prod", "state")]
    monkeypatch.delenv("STATE_URL")
    assert validate_files(path)[0].error is None
    assert "the variable STATE_URL is unset" in workspace.stopped().stop.message
