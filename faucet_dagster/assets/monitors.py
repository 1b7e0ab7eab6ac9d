"""The monitors as asset checks with a schedule. One step serves all of a project's datasets, for each monitor."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dagster import (
    AssetChecksDefinition,
    AssetCheckSpec,
    AssetKey,
    AssetSelection,
    AssetSpec,
    DefaultScheduleStatus,
    Definitions,
    In,
    Nothing,
    OpExecutionContext,
    Out,
    RunRequest,
    RunsFilter,
    ScheduleDefinition,
    ScheduleEvaluationContext,
    SkipReason,
    define_asset_job,
    op,
)

from faucet_dagster.assets.graph import Node, declared_key
from faucet_dagster.assets.history import UNDER_WAY
from faucet_dagster.assets.monitor_results import SCHEMA_CHECK, TABLE_CHECK, VOLUME_CHECK, check_result, observation
from faucet_dagster.assets.step import flush_ledger
from faucet_dagster.core.markdown import verbatim
from faucet_dagster.monitors.kinds import Monitor
from faucet_dagster.monitors.watched import Watched, watched_in
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.stores import Role


def monitor_definitions(estate: Estate, nodes: Sequence[Node]) -> Definitions:
    """A pipeline below a `faucet.yaml` of its own is monitored by that project."""
    projects: dict[Path, tuple[Estate, list[Node]]] = {estate.folder.resolve(): (estate, [])}
    for node in nodes:
        own = node.pipeline.estate if node.pipeline.estate.environment.project.root else estate
        projects.setdefault(own.folder.resolve(), (own, []))[1].append(node)
    numbered = enumerate(projects.values())
    return Definitions.merge(Definitions(), *(_of_project(*each, f"_{n}" if n else "") for n, each in numbered))


def _of_project(estate: Estate, nodes: Sequence[Node], suffix: str) -> Definitions:
    assets = _by_asset(estate, nodes)
    specs = {kind: [spec for item in assets.items() for spec in _check_specs(kind, *item)] for kind in Monitor}
    steps = {
        kind: _step(f"faucet_monitor_{kind}{suffix}", estate, kind, assets, own) for kind, own in specs.items() if own
    }
    outside = {key: each for key, each in assets.items() if not (each.store.pipelines or each.config.asset)}
    return Definitions(
        assets=[
            AssetSpec(key, description=verbatim(each.label), kinds={each.store.system}) for key, each in outside.items()
        ],
        asset_checks=list(steps.values()),
        schedules=[_schedule(estate, kind, step) for kind, step in steps.items()],
    )


def _by_asset(estate: Estate, nodes: Sequence[Node]) -> dict[AssetKey, Watched]:
    by_pipeline = {node.pipeline.name: node for node in nodes}
    claimed: dict[str, tuple[AssetKey, Watched]] = {}
    for watched in watched_in(estate, [node.pipeline for node in nodes]):
        key = _key(watched, by_pipeline)
        _, first = claimed.setdefault(key.to_python_identifier(), (key, watched))
        if first is not watched:
            message = f"its asset would be that of '{first.label}'. Give it another, with monitor: {{asset: KEY}}."
            raise estate.error(("datasets", watched.label), message)
    return dict(claimed.values())


def _key(watched: Watched, nodes: Mapping[str, Node]) -> AssetKey:
    if watched.config.asset or not watched.store.pipelines:
        return declared_key(watched.label, watched.config.asset)
    node = nodes[watched.store.pipelines[0].name]
    return node.quarantine if node.quarantine and watched.store.role is Role.QUARANTINE else node.target


def _check_specs(kind: Monitor, asset: AssetKey, watched: Watched) -> list[AssetCheckSpec]:
    descriptions = {
        Monitor.VOLUME: {
            VOLUME_CHECK: "Its row count and its columns' statistics are in keeping with the days before."
        },
        Monitor.SCHEMA: {SCHEMA_CHECK: "No column was dropped, or changed its type other than by widening."},
        Monitor.CHECKS: {
            TABLE_CHECK + each.check.name: f"{verbatim(each.check.description)}, in the whole table."
            for each in watched.checks
        },
    }
    return [AssetCheckSpec(name, asset=asset, description=text) for name, text in descriptions[kind].items()]


def _step(
    name: str, estate: Estate, kind: Monitor, assets: Mapping[AssetKey, Watched], specs: Sequence[AssetCheckSpec]
) -> AssetChecksDefinition:
    """Inputs get names of ours: `multi_asset_check` names them after their keys, and then refuses `input`."""
    inputs = {f"asset_{place}": key for place, key in enumerate(dict.fromkeys(spec.asset_key for spec in specs))}
    outputs = {spec.get_python_identifier(): spec for spec in specs}

    @op(name=name, ins=dict.fromkeys(inputs, In(Nothing)), out=dict.fromkeys(outputs, Out(None, is_required=False)))
    def step(context: OpExecutionContext) -> Iterator[Any]:
        """What goes wrong fails a check and not the step, which may share its run with a load."""
        from faucet_dagster.monitors.watch import Monitoring

        monitoring, selected = Monitoring(estate), context.selected_asset_check_keys
        for asset in sorted({key.asset_key for key in selected}):
            findings = monitoring.watch(assets[asset], [kind])
            for message in findings.warnings:
                context.log.warning(f"{findings.label}: {message}")
            if seen := observation(asset, findings):
                context.log_event(seen)
            yield from (check_result(key, findings) for key in selected if key.asset_key == asset)
        flush_ledger(estate, context.log)

    checks: AssetChecksDefinition = AssetChecksDefinition.create(
        keys_by_input_name=inputs, node_def=step, check_specs_by_output_name=outputs, can_subset=True
    )
    return checks


def _schedule(estate: Estate, kind: Monitor, step: AssetChecksDefinition) -> ScheduleDefinition:
    config, job = estate.config.monitors, f"{step.op.name}_job"
    crons = {Monitor.VOLUME: config.volume_cron, Monitor.SCHEMA: config.schema_cron, Monitor.CHECKS: config.checks_cron}

    def tick(context: ScheduleEvaluationContext) -> RunRequest | SkipReason:
        if context.instance.get_run_ids(RunsFilter(job_name=job, statuses=UNDER_WAY), limit=1):
            return SkipReason("The last pass is still under way.")
        return RunRequest()

    return ScheduleDefinition(
        name=f"{step.op.name}_schedule",
        cron_schedule=crons[kind],
        execution_timezone="UTC",
        execution_fn=tick,
        job=define_asset_job(job, AssetSelection.checks(step)),
        default_status=DefaultScheduleStatus.STOPPED if config.paused else DefaultScheduleStatus.RUNNING,
    )
