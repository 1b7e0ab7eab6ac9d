"""A folder's pipelines in a real Dagster instance, and what that instance has recorded of them."""

import json

import dagster as dg

from faucet_dagster import build_definitions


class Deployment:
    def __init__(self, folder, instance):
        self.folder = folder
        self.instance = instance

    def definitions(self, *own):
        return dg.Definitions.merge(build_definitions(self.folder), dg.Definitions(assets=own))

    def materialize(self, selection=None, *, own=(), retry=None, **options):
        job = dg.define_asset_job("job", selection or dg.AssetSelection.all(), op_retry_policy=retry)
        definitions = dg.Definitions.merge(self.definitions(*own), dg.Definitions(jobs=[job]))
        return definitions.resolve_job_def("job").execute_in_process(
            instance=self.instance, raise_on_error=False, **options
        )

    def tick(self, sensor, cursor=None, *, own=()):
        """One look of the sensor whose name ends so, on definitions that are loaded anew."""
        return tick_of(self.definitions(*own), self.instance, sensor, cursor)

    def sensor_request(self):
        """The run that `p_sensor` asks for once the input has settled, or why it asks for none."""
        seen = json.loads(self.tick("p_sensor").cursor)
        return request_or_reason(self.tick("p_sensor", json.dumps(seen | {"since": "2000-01-01T00:00:00+00:00"})))

    def schedule_request(self):
        repository = self.definitions().get_repository_def()
        with dg.build_schedule_context(self.instance, repository_def=repository) as context:
            return request_or_reason(repository.get_schedule_def("p_schedule").evaluate_tick(context))

    def materialized(self, key="p"):
        """The metadata of an asset's last materialization, or None."""
        event = self.instance.get_latest_materialization_event(dg.AssetKey.from_user_string(key))
        return event and plain(event.asset_materialization.metadata)

    def observed(self, key="p"):
        (record,) = self.instance.fetch_observations(dg.AssetKey(key), limit=1).records
        return plain(record.asset_observation.metadata)

    def check(self, name, key="p"):
        """The last evaluation of a check. One that was only planned fails the test."""
        record = self.instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(dg.AssetKey(key), name))
        assert record.status.value != "PLANNED"
        return record.evaluation

    def verdict(self, name, key="p"):
        check = self.check(name, key)
        return check.passed, check.severity.value, check.description


def tick_of(definitions, instance, sensor, cursor=None):
    (name,) = (each.name for each in definitions.sensors if each.name.endswith(sensor))
    with dg.build_sensor_context(instance, cursor, definitions=definitions) as context:
        return definitions.resolve_sensor_def(name).evaluate_tick(context)


def request_or_reason(tick):
    return tick.skip_message or tick.run_requests[0]


def cause(request):
    return request.tags["faucet/cause"]


def plain(metadata):
    return {
        label: [record.data for record in entry.records] if isinstance(entry, dg.TableMetadataValue) else entry.value
        for label, entry in metadata.items()
    }


def failure(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.user_failure_data.description
