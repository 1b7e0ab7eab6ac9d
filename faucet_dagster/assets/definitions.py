"""Puts a pipeline's specs, step, replay job, sensors and schedule together as Dagster's definitions."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike

from dagster import AssetExecutionContext, AssetIn, AssetOut, AssetsDefinition, Definitions, Nothing, multi_asset

from faucet_dagster.assets.automation import load_schedule, load_sensor
from faucet_dagster.assets.erasure import erasure_definitions
from faucet_dagster.assets.governing import pipeline_of
from faucet_dagster.assets.graph import Node, place
from faucet_dagster.assets.holding.sensor import holds_sensors
from faucet_dagster.assets.monitors import monitor_definitions
from faucet_dagster.assets.pools import pool, pool_limits, pool_sensor
from faucet_dagster.assets.replay import replay_job
from faucet_dagster.assets.replay_sensor import replay_sensor
from faucet_dagster.assets.specs import check_specs, input_spec, quarantine_spec, target_spec
from faucet_dagster.assets.step import Event, LoadConfig, check_only, load, of_this_run
from faucet_dagster.core.collector import long_lived
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import load_folder
from faucet_dagster.project.loading.files import load_pipeline, refuse_shared_names
from faucet_dagster.project.pipeline import Pipeline

# From an annotation, Dagster would work it out again for each pipeline.
_CONFIG_SCHEMA = LoadConfig.to_fields_dict()


def governed_asset(pipeline_or_path: Pipeline | str | PathLike[str], table: str | None = None) -> AssetsDefinition:
    """One pipeline as a multi-asset: its target, its quarantine and its checks. It needs no connection or secret.

    `table` picks from the `tables:` of the file at that path.
    """
    pipeline = pipeline_or_path if isinstance(pipeline_or_path, Pipeline) else load_pipeline(pipeline_or_path, table)
    (node,) = place([pipeline])
    return multi_asset_of(node)


@long_lived()
def build_definitions(
    project_dir: str | PathLike[str], pipelines: Sequence[Pipeline | AssetsDefinition] = ()
) -> Definitions:
    """Every pipeline file below a folder as assets, each downstream of those that it reads, with their automation.

    `pipelines` adds those that are defined in Python, and `@governed` assets.
    """
    governed = {pipeline_of(asset).name: asset for asset in pipelines if not isinstance(asset, Pipeline)}
    in_python = (each if isinstance(each, Pipeline) else pipeline_of(each) for each in pipelines)
    all_pipelines = [*load_folder(project_dir), *in_python]
    refuse_shared_names(all_pipelines)
    nodes = place(all_pipelines)
    assets = pipeline_definitions(nodes, lambda node: governed.get(node.pipeline.name) or multi_asset_of(node))
    return Definitions.merge(assets, project_definitions(Estate.around(project_dir), nodes))


def pipeline_definitions(nodes: Sequence[Node], asset_of: Callable[[Node], AssetsDefinition]) -> Definitions:
    """Each pipeline's assets, replay job, sensors and schedule."""
    replays = [(node, replay_job(node)) for node in nodes if node.quarantine and node.pipeline.has_sink]
    inputs = (input_spec(node) for node in nodes if node.input in node.deps and not node.pipeline.given)
    return Definitions(
        assets=[*map(asset_of, nodes), *inputs],
        jobs=[job for _, job in replays],
        sensors=[
            *(load_sensor(node) for node in nodes if node.pipeline.asset.rerun_on and not node.partitions),
            *(replay_sensor(node, job) for node, job in replays if node.pipeline.asset.replay_on),
        ],
        schedules=[load_schedule(node) for node in nodes if node.pipeline.asset.cron],
    )


def project_definitions(estate: Estate, nodes: Sequence[Node]) -> Definitions:
    """What a code location has once, for all of its pipelines."""
    limits = pool_limits(node.pipeline for node in nodes)
    sensors = [*([pool_sensor(limits)] if limits else []), *holds_sensors(estate, nodes)]
    monitors, erasure = monitor_definitions(estate, nodes), erasure_definitions(estate)
    return Definitions.merge(Definitions(sensors=sensors), monitors, erasure)


def multi_asset_of(node: Node) -> AssetsDefinition:
    """Inputs and outputs get names of ours: named after their keys, Dagster would refuse `input` or `import`."""
    specs = {"target": target_spec(node)}
    if quarantine := quarantine_spec(node):
        specs["quarantine"] = quarantine

    @multi_asset(
        name=f"faucet_{node.identifier}",
        ins={f"upstream_{position}": AssetIn(key, dagster_type=Nothing) for position, key in enumerate(node.deps)},
        outs={name: AssetOut.from_spec(spec, dagster_type=Nothing, is_required=False) for name, spec in specs.items()},
        check_specs=check_specs(node),
        partitions_def=node.partitions,
        can_subset=True,
        config_schema=_CONFIG_SCHEMA,
        pool=pool(node.pipeline, "source", "sink", "dlq"),
    )
    def step(context: AssetExecutionContext) -> Iterator[Event]:
        own, config = of_this_run(node, context), LoadConfig(**context.op_execution_context.op_config)
        yield from load(own, context, config) if context.selected_asset_keys else check_only(own, context)

    return step
