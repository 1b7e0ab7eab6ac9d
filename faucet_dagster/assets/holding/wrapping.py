"""Puts a gate inside an asset's own step. All that this takes of Dagster's private parts is in this file."""

import inspect
from collections.abc import Callable, Iterator, Set
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any

from dagster import (
    AssetExecutionContext,
    AssetKey,
    AssetsDefinition,
    AssetSpec,
    DagsterInvariantViolationError,
    Failure,
    MaterializeResult,
    OpDefinition,
    OpExecutionContext,
    Out,
    Output,
)
from dagster._core.definitions.assets.graph.asset_graph import AssetGraph, AssetNode
from dagster._core.definitions.assets.job.asset_job import JobScopedAssetGraph
from dagster._core.definitions.decorators.op_decorator import DecoratedOpFunction
from dagster._core.execution.plan.compute import gen_from_async_gen
from dagster._core.execution.plan.compute_generator import create_op_compute_wrapper

__all__ = ["AssetGraph", "AssetNode", "Gate", "assets_in_run", "assets_known", "with_gate"]


Gate = Callable[[AssetExecutionContext], AbstractContextManager[Set[AssetKey]]]
"""Stands around the asset's own code, and gives those of the step's assets that must not materialize."""


def with_gate(assets: AssetsDefinition, gate: Gate, edit: Callable[[AssetSpec], AssetSpec]) -> AssetsDefinition:
    """Every output becomes optional, as one that is not yielded is how Dagster skips what is below it."""
    op = assets.op
    assert isinstance(op.compute_fn, DecoratedOpFunction)
    own_code = op.compute_fn.decorated_fn

    @wraps(own_code)
    def gated(*arguments: Any, **named: Any) -> Any:
        context = _context_of(gated)
        return own_code(*arguments, **named) if context is None else _events(op, gate, context, named)

    gated_op = OpDefinition(
        compute_fn=type(op.compute_fn)(gated),
        name=op.name,
        ins=op.ins,
        outs={name: _optional(out) for name, out in op.outs.items()},
        description=op.description,
        config_schema=op.config_schema,
        required_resource_keys=op.required_resource_keys,
        tags=op.tags,
        retry_policy=op.retry_policy,
        pool=op.pool,
    )
    changes = {"node_def": gated_op, "specs": [edit(spec) for spec in assets.specs]}
    return type(assets).dagster_internal_init(**assets.get_attributes_dict() | changes)


def assets_in_run(context: AssetExecutionContext) -> AssetGraph:
    return context.job_def.asset_layer.asset_graph


def assets_known(context: AssetExecutionContext) -> AssetGraph:
    """All those of the definitions from which the run's were selected."""
    assets = assets_in_run(context)
    while isinstance(assets, JobScopedAssetGraph):
        assets = assets.source_asset_graph
    return assets


def _optional(out: Out) -> Out:
    return out._replace(is_required=False)


def _context_of(gated: Callable[..., Any]) -> AssetExecutionContext | None:
    """None where the asset is called as a function, as in a unit test."""
    try:
        context = AssetExecutionContext.get()
    except DagsterInvariantViolationError:
        return None
    return context if getattr(context.op_def.compute_fn, "decorated_fn", None) is gated else None


def _events(op: OpDefinition, gate: Gate, context: AssetExecutionContext, inputs: dict[str, Any]) -> Iterator[Any]:
    with gate(context) as held:
        if not held or context.selected_asset_keys - held:
            yield from _events_without(held, op, context, inputs)


def _events_without(
    held: Set[AssetKey], op: OpDefinition, context: AssetExecutionContext, inputs: dict[str, Any]
) -> Iterator[Any]:
    step = context.get_step_execution_context()
    seen = AssetExecutionContext(_Narrowed(context.op_execution_context, held)) if held else context
    events = create_op_compute_wrapper(op)(seen if _takes_asset_context(op) else seen.op_execution_context, inputs)
    for event in gen_from_async_gen(step, events) if inspect.isasyncgen(events) else events:
        if (key := _key_of(event, context.assets_def)) and key in held:
            cure = "Make only what is in context.selected_asset_keys, and pass the context on to dbt."
            raise Failure(f"{key.to_user_string()} is held, and its step made it. {cure}", allow_retries=False)
        yield event
    # What Dagster does for an output that is required, and no longer does for these.
    selected = seen.op_execution_context.selected_output_names
    for output in op.output_defs:
        if output.is_required and output.name in selected and not step.has_seen_output(output.name):
            if not output.dagster_type.is_nothing:
                raise Failure(f"{op.name} did not give its output '{output.name}'.", allow_retries=False)
            yield Output(None, output.name)


def _takes_asset_context(op: OpDefinition) -> bool:
    code = op.compute_fn
    assert isinstance(code, DecoratedOpFunction)
    return not code.has_context_arg() or code.get_context_arg().annotation is not OpExecutionContext


def _key_of(event: Any, assets: AssetsDefinition) -> AssetKey | None:
    if isinstance(event, Output):
        return assets.node_keys_by_output_name.get(event.output_name)
    return event.asset_key if isinstance(event, MaterializeResult) else None


class _Narrowed(OpExecutionContext):
    """A step's context as if the held assets had not been selected. dagster-dbt makes dbt's selection from it."""

    def __init__(self, whole: OpExecutionContext, held: Set[AssetKey]) -> None:
        super().__init__(whole.get_step_execution_context())
        self._whole = whole
        checks = {key for key in whole.selected_asset_check_keys if key.asset_key not in held}
        self._assets = whole.assets_def.subset_for(whole.selected_asset_keys - held, checks)

    @property
    def assets_def(self) -> AssetsDefinition:
        return self._assets

    @property
    def selected_output_names(self) -> set[str]:
        return {*self._assets.keys_by_output_name, *self._assets.check_specs_by_output_name}

    def log_event(self, event: Any) -> None:
        self._whole.log_event(event)
