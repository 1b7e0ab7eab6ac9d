"""The step of an asset whose own function is the source: it calls that, and hands on only the good rows, masked."""

import asyncio
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, get_type_hints

from dagster import AssetExecutionContext, AssetKey, Failure, MaterializeResult, Output, RetryRequested

from faucet_dagster.assets.checks import not_judged
from faucet_dagster.assets.errors import result_or_error
from faucet_dagster.assets.graph import Node
from faucet_dagster.assets.step import LoadConfig, check_only, load, of_this_run
from faucet_dagster.connectors.systems.python.frames import in_kind_of
from faucet_dagster.connectors.user_code import type_and_place
from faucet_dagster.core.errors import FaucetError, RunError
from faucet_dagster.project.loading.asset_functions import good_rows, with_result

TARGET_OUTPUT = "result"

_CONTEXT_NAMES = ("context", "_context", "context_", "_")
_Parameter = inspect.Parameter


def step_around(function: Callable[..., Any], node: Node) -> Callable[..., Iterator[Any]]:
    """The step has the function's parameters, from which Dagster takes the inputs, the resources and the config."""
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters.values()
    own = [each.replace(annotation=hints.get(each.name, each.empty)) for each in parameters]
    takes_context = bool(own) and own[0].name in _CONTEXT_NAMES
    takes_config = any(each.name == "config" for each in own)

    def step(context: AssetExecutionContext, **arguments: Any) -> Iterator[Any]:
        config = arguments["config"] if takes_config else arguments.pop("config")
        refresh = LoadConfig(full_refresh=getattr(config, "full_refresh", False) is True)
        leading = [_TargetContext(context, node.target)] if takes_context else []
        yield from _events(of_this_run(node, context), context, refresh, lambda: function(*leading, **arguments))

    shown = [
        _Parameter("context", _Parameter.POSITIONAL_OR_KEYWORD, annotation=AssetExecutionContext),
        *(own[1:] if takes_context else own),
        *([] if takes_config else [_Parameter("config", _Parameter.KEYWORD_ONLY, annotation=LoadConfig)]),
    ]
    vars(step)["__signature__"] = inspect.Signature(sorted(shown, key=lambda each: each.kind))
    step.__annotations__ = {each.name: each.annotation for each in shown if each.annotation is not each.empty}
    return step


class _TargetContext(AssetExecutionContext):
    """The step also has a quarantine and checks. To the function it is one asset, as under `@asset`."""

    def __init__(self, context: AssetExecutionContext, target: AssetKey) -> None:
        super().__init__(context.op_execution_context)
        self._target = target

    @property
    def asset_key(self) -> AssetKey:
        return self._target

    def add_output_metadata(
        self, metadata: Mapping[str, Any], output_name: str | None = None, mapping_key: str | None = None
    ) -> None:
        super().add_output_metadata(metadata, output_name or TARGET_OUTPUT, mapping_key)

    def add_asset_metadata(
        self, metadata: Mapping[str, Any], asset_key: Any = None, partition_key: str | None = None
    ) -> None:
        if self.selected_asset_keys:  # With checks alone, nothing is materialized.
            super().add_asset_metadata(metadata, asset_key or self._target, partition_key)


def _events(node: Node, context: AssetExecutionContext, config: LoadConfig, call: Callable[[], Any]) -> Iterator[Any]:
    selected = context.selected_asset_keys
    if selected and node.target not in selected and not node.pipeline.has_sink:
        cure = f"Select {node.target.to_user_string()} too."
        raise Failure(f"With no sink, the good rows would be stored nowhere. {cure}", allow_retries=False)
    try:
        own = _as_result(_called(node, call))
    except Exception:
        yield from map(not_judged, sorted(context.selected_asset_check_keys, key=lambda key: key.name))
        raise
    result = own.value
    node = replace(node, pipeline=with_result(node.pipeline, result))
    for event in load(node, context, config) if selected else check_only(node, context):
        if isinstance(event, MaterializeResult) and event.asset_key == node.target:
            # The run's column lineage ends at the function's result. Only its author knows what is behind that.
            ours = {label: each for label, each in (event.metadata or {}).items() if label != "dagster/column_lineage"}
            metadata = {**(own.metadata or {}), **ours}
            yield _target(node, result, metadata=metadata, tags=own.tags, data_version=own.data_version)
        else:
            yield event


def _as_result(returned: Any) -> Output[Any] | MaterializeResult[Any]:
    if isinstance(returned, MaterializeResult) and returned.check_results:
        cure = "Put the check in quality=, or in an @asset_check of its own."
        raise Failure(f"A @governed function cannot give check_results. {cure}", allow_retries=False)
    return returned if isinstance(returned, Output | MaterializeResult) else MaterializeResult(value=returned)


def _called(node: Node, call: Callable[[], Any]) -> Any:
    """A frame library's error quotes values, and Dagster stores an error's text and its whole chain."""
    try:
        returned = call()
        return asyncio.run(returned) if inspect.iscoroutine(returned) else returned
    except Exception as error:
        if node.pipeline.config.masking is None:
            raise
        shown = _without_values(error, node.pipeline.name)
    raise shown


def _without_values(error: Exception, name: str) -> Exception:
    """What the author says to Dagster stays, but of its cause only the type and the place."""
    if not isinstance(error, Failure | RetryRequested):
        return Failure(f"{name} raised {type_and_place(error)}")
    cause = error.__cause__ or error.__context__
    error.__cause__, error.__context__ = cause and RunError(f"{name} raised {type_and_place(cause)}"), None
    return error


def _target(node: Node, result: Any, **about: Any) -> MaterializeResult[Any]:
    if node.pipeline.has_sink:
        return MaterializeResult(asset_key=node.target, **about)
    frame = result_or_error(lambda: in_kind_of(result, good_rows(node.pipeline)))
    if isinstance(frame, FaucetError):
        raise Failure(f"The good rows could not be read back: {frame.message}")
    return MaterializeResult(asset_key=node.target, value=frame, **about)
