import dagster as dg
import pytest

from faucet_dagster import guarded
from tests.impact.estates import Visits


class Clinic(Visits):
    """The project in a Dagster instance, with the user's `assets` below its load."""

    def __init__(self, workspace, deployment):
        super().__init__(workspace)
        self.deployment = deployment
        self.assets = []
        self._cursor = None

    def guarded(self, **options):
        return guarded(self.workspace.folder, **options)

    def add(self, name, deps=("visits",), *, guard=True, reads=None, **options):
        asset = dg.asset(name=name, deps=list(map(dg.AssetKey.from_user_string, deps)), **options)(lambda: None)
        self.assets.append(self.guarded(reads=reads and {deps[0]: reads})(asset) if guard else asset)

    def run(self, *keys, **options):
        """The names of the user's assets that a run, which must succeed, materializes."""
        result = self.attempt(*keys, **options)
        assert result.success, [event.message for event in result.get_step_failure_events()]
        made = {event.asset_key.to_user_string() for event in result.get_asset_materialization_events()}
        return sorted(made - {"visits_quarantine"})

    def attempt(self, *keys, **options):
        selection = dg.AssetSelection.assets(*keys) if keys else None
        return self.deployment.materialize(selection, own=self.assets, **options)

    def why(self, key):
        return self.deployment.observed(key)["held"]

    def tick(self):
        """What the sensor asks for."""
        self.ticked = self.deployment.tick("_holds", self._cursor, own=self.assets)
        assert "look again" not in (self.ticked.skip_message or "")
        self._cursor = self.ticked.cursor
        return [[key.to_user_string() for key in request.asset_selection] for request in self.ticked.run_requests]


@pytest.fixture
def clinic(workspace, deployment):
    return Clinic(workspace, deployment)


@pytest.fixture
def stored_clinic(workspace, stored_deployment):
    """A sensor's context needs an instance that is stored."""
    return Clinic(workspace, stored_deployment)
