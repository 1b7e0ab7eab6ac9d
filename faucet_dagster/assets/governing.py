"""`governed`, which is `@asset` with the guardrails around what the function returns."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from os import PathLike
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from dagster import (
    AssetDep,
    AssetIn,
    AssetKey,
    AssetOut,
    AssetsDefinition,
    AssetSpec,
    AutomationCondition,
    Nothing,
    PartitionsDefinition,
    RetryPolicy,
    multi_asset,
)

from faucet_dagster.assets.governed_step import TARGET_OUTPUT, step_around
from faucet_dagster.assets.graph import Node, place
from faucet_dagster.assets.partitioning import as_written
from faucet_dagster.assets.pools import pool as pool_of
from faucet_dagster.assets.specs import check_specs, quarantine_spec, target_spec
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.loading.asset_functions import define_around
from faucet_dagster.project.loading.python import folder_for
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.typed import CallSite

if TYPE_CHECKING:
    from faucet_dagster import blocks

_pipelines: WeakKeyDictionary[object, Pipeline] = WeakKeyDictionary()
"""By op, which stays the same when an asset's specs are mapped."""


def governed(
    *,
    sink: "blocks.SinkBlock | None" = None,
    dlq: "blocks.SinkBlock | blocks.Dlq | None" = None,
    transforms: "Sequence[blocks.Transform] | None" = None,
    masking: "blocks.Masking | None" = None,
    quality: "blocks.Quality | None" = None,
    contract: "blocks.Contract | None" = None,
    drift: "blocks.Drift | None" = None,
    sla: "blocks.Sla | None" = None,
    lineage: "blocks.Lineage | None" = None,
    folder: str | PathLike[str] | None = None,
    key: str | Sequence[str] | AssetKey | None = None,
    ins: Mapping[str, AssetIn] | None = None,
    deps: Iterable[str | AssetKey | AssetDep | AssetSpec | AssetsDefinition] = (),
    partitions_def: PartitionsDefinition | None = None,
    partition_column: str | None = None,
    description: str | None = None,
    group_name: str | None = None,
    owners: Sequence[str] | None = None,
    kinds: Set[str] | None = None,
    tags: Mapping[str, str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    code_version: str | None = None,
    automation_condition: AutomationCondition[Any] | None = None,
    io_manager_key: str | None = None,
    retry_policy: RetryPolicy | None = None,
    op_tags: Mapping[str, Any] | None = None,
    pool: str | None = None,
) -> Callable[[Callable[..., Any]], AssetsDefinition]:
    """Makes an asset of a function that returns Arrow or a data frame, and masks and checks that as a pipeline would.

    With a `sink`, the good rows land there, and no IO manager is used. With none, the IO manager gets them, as a frame
    of the function's own kind. The blocks are a pipeline's, and what is left out is inherited from the `faucet.yaml`
    at or above `folder`. `partition_column` tells a row's partition, which a table needs. The rest is as for `@asset`.
    """
    site = CallSite.of_call()
    where = f"{site.path}:{site.line}"
    if sink is not None and io_manager_key is not None:
        raise ConfigError(f"{where}: with a sink, no IO manager is used. Remove sink, or remove io_manager_key.")
    partitions = _partitions(partitions_def, partition_column, where)
    ends = _given(sink=sink, dlq=dlq, transforms=transforms, lineage=lineage)
    guardrails = _given(masking=masking, quality=quality, contract=contract, drift=drift, sla=sla)

    def decorate(function: Callable[..., Any]) -> AssetsDefinition:
        if isinstance(function, AssetsDefinition):
            raise ConfigError(f"{where}: @governed stands in place of @asset. Remove @asset.")
        target_key = _asset_key(key or function.__name__)
        asset = _given(key=target_key.path, group=group_name, owners=owners, kinds=kinds, partitions=partitions)
        written = ends | guardrails | {"asset": asset}
        pipeline = define_around(target_key.to_python_identifier(), written, folder_for(folder, site))
        (node,) = place([pipeline])
        attributes = _given(automation_condition=automation_condition, tags=tags)
        # The settings' revision alone would say that the asset is unchanged after an edit of the function.
        attributes["code_version"] = code_version and f"{code_version}-{node.revision}"
        target = _target_spec(node, description or inspect.getdoc(function), metadata or {})
        assets = multi_asset(
            name=node.identifier,
            ins=ins,
            deps=[*deps, *map(AssetKey, pipeline.asset.deps)],
            outs=_outs(node, target, attributes, io_manager_key),
            check_specs=check_specs(node),
            partitions_def=partitions_def or node.partitions,
            can_subset=True,
            retry_policy=retry_policy,
            op_tags=op_tags,
            pool=pool or pool_of(pipeline, "sink", "dlq"),
        )(step_around(function, node))
        return registered(assets, pipeline)

    return decorate


def pipeline_of(asset: AssetsDefinition) -> Pipeline:
    """The pipeline around a `@governed` function, for the functions on the DLQ and on drift."""
    if not is_governed(asset):
        raise ConfigError("this is no asset that @governed has made. Give one, or a pipeline.")
    return _pipelines[asset.node_def]


def is_governed(asset: AssetsDefinition) -> bool:
    return isinstance(asset, AssetsDefinition) and asset.is_executable and asset.node_def in _pipelines


def registered(asset: AssetsDefinition, pipeline: Pipeline) -> AssetsDefinition:
    """The asset, which `pipeline_of` knows from now on."""
    _pipelines[asset.node_def] = pipeline
    return asset


def _partitions(definition: PartitionsDefinition | None, column: str | None, where: str) -> dict[str, Any] | None:
    """As a pipeline file's `asset.partitions`."""
    if definition is None:
        if column is not None:
            raise ConfigError(f"{where}: partition_column goes with partitions_def. Add that, or remove this.")
        return None
    try:
        return as_written(definition) | _given(column=column)
    except ConfigError as error:
        raise ConfigError(f"{where}: partitions_def: {error.message}") from None


def _asset_key(key: str | Sequence[str] | AssetKey) -> AssetKey:
    return AssetKey(key.split("/")) if isinstance(key, str) else AssetKey.from_coercible(key)


def _target_spec(node: Node, description: str | None, metadata: Mapping[str, Any]) -> AssetSpec:
    pipeline, spec = node.pipeline, target_spec(node)
    kinds = {*pipeline.asset.kinds} or {pipeline.config.sink.type if pipeline.has_sink else "python"}
    return spec.replace_attributes(description=description, kinds=kinds, metadata={**metadata, **spec.metadata})


def _outs(
    node: Node, target: AssetSpec, attributes: Mapping[str, Any], io_manager_key: str | None
) -> dict[str, AssetOut]:
    """`attributes` go to the target and the quarantine alike."""
    storage = _given(dagster_type=Nothing if node.pipeline.has_sink else None, io_manager_key=io_manager_key)
    outs = {TARGET_OUTPUT: AssetOut.from_spec(target.replace_attributes(**attributes), is_required=False, **storage)}
    if quarantine := quarantine_spec(node):
        spec = quarantine.replace_attributes(**attributes)
        outs["quarantine"] = AssetOut.from_spec(spec, dagster_type=Nothing, is_required=False)
    return outs


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
