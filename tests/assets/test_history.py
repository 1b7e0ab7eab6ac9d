"""A sensor starts a run on a topic's lag."""

from contextlib import closing

import pytest

from tests.assets.deployment import cause
from tests.connectors.systems.kafka.broker import Broker
from tests.workspace import quality


@pytest.mark.slow
def test_lag_starts_a_run_and_more_messages_do_not_repeat_an_abort(workspace, deployment):
    with closing(Broker()) as broker:
        workspace.define(broker.end(), quality=quality("id", {"gt": 0}, "abort"))
        broker.send({"id": 1})
        assert cause(deployment.sensor_request()) == "input"
        deployment.materialize()
        assert deployment.sensor_request() == "There is no input to watch."
        broker.send({"id": -2})
        assert cause(deployment.sensor_request()) == "input"
        deployment.materialize()
        broker.send({"id": 3})
        assert "aborted" in deployment.sensor_request()


@pytest.mark.slow
def test_what_another_machine_has_loaded_is_no_lag(workspace, deployment, monkeypatch):
    with closing(Broker()) as broker:
        workspace.define(broker.end())
        broker.send({"id": 1})
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("FAUCET_HOME", str(workspace.folder / "other"))
            workspace.run()
        assert deployment.sensor_request() == "There is no input to watch."
        broker.send({"id": 2})
        assert cause(deployment.sensor_request()) == "input"
