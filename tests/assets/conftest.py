import dagster as dg
import pytest

from tests.assets.deployment import Deployment


@pytest.fixture(autouse=True)
def unflushed(monkeypatch):
    """Making Iceberg tables would double the time of each test, and the ledger answers from its spool as well."""
    monkeypatch.setattr("faucet_dagster.assets.step.flush_after_load", lambda *_, **__: None)


@pytest.fixture(scope="session")
def instance_in_memory():
    """Making one takes as long as a run in it."""
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


@pytest.fixture
def deployment(workspace, instance_in_memory):
    """An empty instance. Tests that read its files, or share it with a daemon, take `stored_deployment`."""
    instance_in_memory.wipe()
    return Deployment(workspace.folder, instance_in_memory)


@pytest.fixture
def stored_deployment(workspace):
    settings = workspace.write(
        "dagster_home/dagster.yaml",
        "telemetry: {enabled: false}\nrun_queue: {dequeue_interval_seconds: 1}\n",
    )
    with dg.DagsterInstance.from_config(str(settings.parent)) as instance:
        yield Deployment(workspace.folder, instance)
