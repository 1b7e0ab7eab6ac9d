"""The sensor that keeps lineage and cases up to date, and reruns what is no longer held."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from dagster import (
    AssetKey,
    AssetSelection,
    DagsterInstance,
    DefaultSensorStatus,
    RunRequest,
    SensorDefinition,
    SensorEvaluationContext,
    SensorResult,
    SkipReason,
)

from faucet_dagster.assets.automation import LONGEST_TICK_SECS
from faucet_dagster.assets.cursors import cursor_of, read_cursor
from faucet_dagster.assets.errors import result_or_error, result_or_skip
from faucet_dagster.assets.graph import Node
from faucet_dagster.assets.history import CAUSE_TAG
from faucet_dagster.assets.holding.lineage import refresh_lineage
from faucet_dagster.assets.holding.marks import consumers, is_load, plain
from faucet_dagster.assets.holding.partitions import range_tags
from faucet_dagster.assets.holding.wrapping import AssetGraph
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.impact.certificate import digest
from faucet_dagster.impact.datahub.writing import undo_closed
from faucet_dagster.impact.faults.recheck import settled_faults
from faucet_dagster.impact.hold_events import released, standing_holds
from faucet_dagster.impact.holds import OpenCases
from faucet_dagster.ledger.tables.cases import HoldEvent
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline


def holds_sensors(estate: Estate, nodes: Sequence[Node]) -> list[SensorDefinition]:
    """A sensor for each project with a `faucet.yaml`, without which no asset can be guarded."""
    estates = (estate, *(node.pipeline.estate for node in nodes))
    projects = {each.folder.resolve(): each for each in estates if each.environment.project.root}
    sensors: dict[str, SensorDefinition] = {}
    for folder, project in projects.items():
        name = f"{re.sub(r'[^A-Za-z0-9_]', '_', folder.name)}_holds"
        name += f"_{len(sensors)}" if name in sensors else ""
        pipelines = [node.pipeline for node in nodes if node.pipeline.home == project.home]
        sensors[name] = _sensor(name, project, pipelines)
    return list(sensors.values())


def _sensor(name: str, estate: Estate, pipelines: Sequence[Pipeline]) -> SensorDefinition:
    def tick(context: SensorEvaluationContext) -> SensorResult | SkipReason:
        # `approvers` and `datasets` are read anew, as the guarded steps read them.
        return result_or_skip(lambda: _evaluate(Estate.around(estate.folder), pipelines, context))

    return SensorDefinition(
        name=name,
        description="Imports changed lineage, records cases, and reruns the assets that are no longer held.",
        evaluation_fn=tick,
        asset_selection=AssetSelection.all(),
        minimum_interval_seconds=LONGEST_TICK_SECS,
        default_status=DefaultSensorStatus.RUNNING,
    )


def _evaluate(estate: Estate, pipelines: Sequence[Pipeline], context: SensorEvaluationContext) -> SensorResult:
    assert context.repository_def is not None
    assets, instance = context.repository_def.asset_graph, context.instance
    refresh_lineage(estate, pipelines, assets, instance)
    if estate.config.datahub and isinstance(failure := result_or_error(lambda: undo_closed(estate)), FaucetError):
        context.log.warning("DataHub still shows a case that has closed: %s", failure.message)
    standing = [each for each in _not_yet_rerun(estate, context) if _key(each) in assets.executable_asset_keys]
    # A run that is under way does its own looking, and may have the table locked.
    busy = {case for each in standing if _is_under_way(_key(each), instance) for case in each.case_ids}
    idle = [each for each in standing if busy.isdisjoint(each.case_ids)]
    faults = settled_faults(estate, pipelines if idle and not busy else (), context.log.warning)
    waiting = OpenCases(estate, faults).holds(consumers(assets)) if idle else {}
    groups: dict[tuple[str, ...], list[HoldEvent]] = defaultdict(list)
    for hold in (each for each in idle if each.asset not in waiting):
        groups[hold.partitions].append(hold)
    if not groups:
        names = ", ".join(sorted({each.asset for each in standing}))
        reason = f"Still held: {names}." + " A run of one is under way." * bool(busy)
        return SensorResult(skip_reason=reason if standing else "Nothing is held.", cursor=cursor_of(asked=[]))
    requests = [_rerun(holds, assets, instance) for holds in groups.values()]
    return SensorResult(requests, cursor=cursor_of(asked=[each.hold_id for holds in groups.values() for each in holds]))


def _not_yet_rerun(estate: Estate, context: SensorEvaluationContext) -> list[HoldEvent]:
    """The cursor has the holds that the last tick asked a run for.

    Dagster stores it with that request. So to record their release only now neither loses a rerun nor repeats one.
    """
    standing, asked = standing_holds(estate.ledger), set(read_cursor(context.cursor).get("asked", ()))
    if done := [each for each in standing if each.hold_id in asked]:
        estate.ledger.record(released(done, "Nothing holds it, and the sensor asked for a run.", None))
    return [each for each in standing if each.hold_id not in asked]


def _is_under_way(key: AssetKey, instance: DagsterInstance) -> bool:
    plan = instance.get_latest_planned_materialization_info(key)
    run = instance.get_run_by_id(plan.run_id) if plan else None
    return run is not None and not run.is_finished


def _rerun(holds: Sequence[HoldEvent], assets: AssetGraph, instance: DagsterInstance) -> RunRequest:
    keys = {
        each for key in (*map(_key, holds), *_assets_between(holds, assets)) for each in _with_its_step(key, assets)
    }
    partitions = holds[0].partitions if any(assets.get(key).is_partitioned for key in keys) else ()
    return RunRequest(
        run_key=digest({"holds": sorted(each.hold_id for each in holds)}),
        asset_selection=sorted(keys),
        partition_key=partitions[0] if len(partitions) == 1 else None,
        run_config=_config(holds, [assets.get(key).assets_def for key in keys], instance),
        tags={CAUSE_TAG: "release", **range_tags(partitions)},
    )


def _assets_between(holds: Sequence[HoldEvent], assets: AssetGraph) -> Iterator[AssetKey]:
    """The assets between a bad table and a held one still have the bad data. A load that appends would keep it."""
    partitionings = [None, *(assets.get(_key(each)).partitions_def for each in holds)]
    for key in {AssetKey.from_user_string(name) for each in holds for name in each.through}:
        if key in assets.materializable_asset_keys and (node := assets.get(key)).partitions_def in partitionings:
            appends = is_load(node.metadata) and plain(node.metadata, "write_mode") == "append"
            yield from () if appends else (key,)


def _with_its_step(key: AssetKey, assets: AssetGraph) -> set[AssetKey]:
    return {key, *assets.get(key).execution_set_asset_keys}


def _config(holds: Sequence[HoldEvent], steps: Sequence[Any], instance: DagsterInstance) -> dict[str, Any]:
    """What the runs that were held gave these steps and their resources, but for a full refresh that is done."""
    names = {
        "ops": {step.node_def.name for step in steps},
        "resources": {name for step in steps for name in step.required_resource_keys},
    }
    config: dict[str, Any] = defaultdict(dict)
    for run_id in dict.fromkeys(each.dagster_run_id for each in sorted(holds, key=lambda each: each.happened_at)):
        run = instance.get_run_by_id(str(run_id))
        for part, wanted in names.items():
            given: Any = (run.run_config.get(part) if run else None) or {}
            config[part] |= {name: each for name, each in given.items() if name in wanted}
    for step in steps:
        has_loaded = step.keys.isdisjoint(map(_key, holds)) and any(is_load(spec.metadata) for spec in step.specs)
        own = config["ops"].get(step.node_def.name) or {}
        if has_loaded and (own.get("config") or {}).get("full_refresh"):
            config["ops"][step.node_def.name] = own | {"config": own["config"] | {"full_refresh": False}}
    return {part: each for part, each in config.items() if each}


def _key(hold: HoldEvent) -> AssetKey:
    return AssetKey.from_user_string(hold.asset)
