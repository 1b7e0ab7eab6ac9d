"""Partitioned assets, checks, schedules and replays."""

from datetime import UTC, datetime

import dagster as dg
import pytest

from faucet_dagster.assets.partitioning import partitions_def
from faucet_dagster.project.blocks.partitions import PartitionsConfig
from tests.assets.deployment import failure
from tests.workspace import quality

REGIONS = {"type": "static", "values": ["eu", "us"], "column": "region"}
SINK = "${partition}.jsonl"


@pytest.mark.parametrize(
    "config",
    [
        {"type": "hourly", "start": "2025-10-25T22:00", "end": "2025-10-26T06:00", "timezone": "Europe/Oslo"},
        {"type": "hourly", "start": "2025-03-29T22:00", "end": "2025-03-30T06:00", "timezone": "Europe/Oslo"},
        {"type": "daily", "start": "2025-09-01", "timezone": "America/Santiago"},
        {"type": "weekly", "start": "2025-03-05", "timezone": "Asia/Kolkata"},
        {"type": "monthly", "start": "2024-01-01"},
    ],
)
def test_the_keys_are_dagsters_own(config):
    config, now = PartitionsConfig(**config), datetime(2025, 11, 1, 2, tzinfo=UTC)
    keys = partitions_def(config).get_partition_keys(now)
    assert [each.key for each in config.all(now)] == keys == [config.find(key).key for key in keys] != []


def test_a_run_materializes_and_checks_its_partition(workspace, deployment):
    workspace.write("in.csv", "id,region\n1,eu\n-2,eu\n3,us\n")
    workspace.define(sink=SINK, asset={"partitions": REGIONS}, quality=quality("id", {"gte": 0}))
    assert deployment.materialize(partition_key="eu").success
    loaded = [deployment.instance.get_materialized_partitions(dg.AssetKey(key)) for key in ("p", "p_quarantine")]
    assert (loaded, workspace.values("id", "eu.jsonl")) == ([{"eu"}, {"eu"}], [1])
    assert (deployment.check("id_gte").partition, deployment.materialized("p_quarantine")["open"]) == ("eu", 1)


@pytest.mark.slow
def test_checks_alone_judge_one_partition(workspace, deployment):
    workspace.write("in.csv", "id,region\n1,eu\n-2,us\n")
    workspace.define(sink=SINK, asset={"partitions": REGIONS}, quality=quality("id", {"gte": 0}))
    assert deployment.materialize(dg.AssetSelection.checks_for_assets("p"), tags={"dagster/partition": "eu"}).success
    assert (deployment.check("id_gte").partition, deployment.check("id_gte").passed) == ("eu", True)


@pytest.mark.slow
def test_a_load_with_no_partitions_takes_none_from_its_run(workspace, deployment):
    workspace.write("in.csv", "id\n1\n")
    workspace.define()
    below = dg.asset(name="below", deps=["p"], partitions_def=dg.StaticPartitionsDefinition(["eu"]))(lambda: None)
    result = deployment.materialize(["p", "below"], own=[below], partition_key="eu")
    made = {event.asset_key.to_user_string(): event.partition for event in result.get_asset_materialization_events()}
    assert made == {"p": None, "p_quarantine": None, "below": "eu"}


@pytest.mark.slow
def test_a_run_for_a_range_of_partitions_is_refused(workspace, deployment):
    workspace.define(sink=SINK, asset={"partitions": REGIONS})
    tags = {"dagster/asset_partition_range_start": "eu", "dagster/asset_partition_range_end": "us"}
    assert failure(deployment.materialize(tags=tags)) == "A run loads one partition. Pick one, or launch a backfill."


@pytest.mark.slow
def test_the_replay_job_records_each_partition(workspace, deployment):
    workspace.write("in.csv", "id,region\n1,eu\n-2,eu\n3,us\n-4,us\n")
    workspace.define(sink=SINK, asset={"partitions": REGIONS}, quality=quality("id", {"gte": 0}))
    for key in ("eu", "us"):
        workspace.run(partition=key)
    workspace.define(sink=SINK, asset={"partitions": REGIONS})
    definitions = deployment.definitions()
    assert [sensor.name for sensor in definitions.sensors] == ["p_replayer"]
    assert definitions.resolve_job_def("p_replay").execute_in_process(instance=deployment.instance).success
    assert deployment.instance.get_materialized_partitions(dg.AssetKey("p")) == {"eu", "us"}
    assert workspace.values("id", "us.jsonl") == [3, -4]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("partitions", "cron", "keys"),
    [
        ({"type": "daily", "start": "2025-03-01"}, "0 6 * * *", ["2025-03-09"]),
        ({"type": "daily", "start": "2025-03-01"}, "@hourly", []),
        ({"type": "hourly", "start": "2025-03-01"}, "0 */2 * * *", ["2025-03-10-04:00", "2025-03-10-05:00"]),
        ({"type": "static", "values": ["eu", "us"]}, "0 6 * * *", ["eu", "us"]),
    ],
)
def test_a_tick_is_for_the_windows_that_have_ended_since_the_last(workspace, deployment, partitions, cron, keys):
    workspace.define("${partition}.csv", SINK, asset={"partitions": partitions, "cron": cron})
    repository, six = deployment.definitions().get_repository_def(), datetime(2025, 3, 10, 6, tzinfo=UTC)
    context = dg.build_schedule_context(deployment.instance, scheduled_execution_time=six, repository_def=repository)
    tick = repository.get_schedule_def("p_schedule").evaluate_tick(context)
    assert [request.partition_key for request in tick.run_requests] == keys
