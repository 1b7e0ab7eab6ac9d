"""The step that runs a pipeline, and tells Dagster what came of it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from logging import Logger

from dagster import (
    AssetCheckResult,
    AssetExecutionContext,
    AssetKey,
    AssetMaterialization,
    AssetObservation,
    Config,
    Failure,
    MaterializeResult,
)
from pydantic import Field

from faucet_dagster.assets import history
from faucet_dagster.assets.checks import check_results, not_judged
from faucet_dagster.assets.errors import is_retryable, result_or_error, result_or_fail
from faucet_dagster.assets.graph import Node
from faucet_dagster.assets.metadata import Metadata, open_metadata, quarantine_metadata, stop_metadata, target_metadata
from faucet_dagster.assets.reruns import Outcome
from faucet_dagster.assets.specs import check_specs
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.engine.report import RunReport, Status
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.flushing import flush_after_load
from faucet_dagster.project.runs.running import inspect_dlq, run_pipeline

PROGRESS_EVERY_SECS = 30
FLUSH_WAIT_SECS = 8
RETRY_STEP_FAILURES_TAG = "dagster/retry_on_asset_or_op_failure"

Event = MaterializeResult[None] | AssetMaterialization | AssetObservation | AssetCheckResult


class LoadConfig(Config):
    full_refresh: bool = Field(default=False, description="Load the target anew, as the command's --full-refresh does.")


def of_this_run(node: Node, context: AssetExecutionContext) -> Node:
    """The node, with its pipeline narrowed to the run's partition."""
    if node.target not in context.assets_def.node_keys_by_output_name.values():
        problem = f"The key {node.target.to_user_string()} was changed after the asset was made, as by key_prefix."
        raise Failure(f"{problem} Give the whole key in asset.key, or to @governed.", allow_retries=False)
    if not node.partitions:
        return node
    if not context.has_partition_key:
        raise Failure("A run loads one partition. Pick one, or launch a backfill.", allow_retries=False)
    return replace(node, pipeline=result_or_fail(lambda: node.pipeline.for_partition(context.partition_key)))


def load(node: Node, context: AssetExecutionContext, config: LoadConfig) -> Iterator[Event]:
    with then_flushed(node, context.log):
        yield from _load(node, context, config)


@contextmanager
def then_flushed(node: Node, log: Logger) -> Iterator[None]:
    """Flushes the ledger once Dagster has the step's events, unless the step is interrupted."""
    try:
        yield
    except Failure:
        flush_ledger(node.pipeline.estate, log)
        raise
    flush_ledger(node.pipeline.estate, log)


def flush_ledger(estate: Estate, log: Logger) -> None:
    if warning := flush_after_load(estate, wait_secs=FLUSH_WAIT_SECS):
        log.warning(warning)


def _load(node: Node, context: AssetExecutionContext, config: LoadConfig) -> Iterator[Event]:
    """One commit changes the target and the quarantine, so both are recorded whichever was selected."""
    keys = [spec.key for spec in check_specs(node)]
    result = result_or_error(lambda: _recorded_run(node, context, config))
    if result is None:
        context.log.info("Another run loaded this input after this one was asked for, so there is nothing to append.")
        return
    outcome = _outcome(result)
    if isinstance(result, FaucetError):
        yield from map(not_judged, keys)
        raise _failure(context, result.message, outcome)
    if result.stop:
        yield AssetObservation(node.target, result.stop.message, stop_metadata(result), result.partition)
        if node.quarantine:
            quarantined = quarantine_metadata(result) if result.rows.quarantined else {}
            metadata = open_envelopes(node, context.log) | quarantined
            yield AssetObservation(node.quarantine, partition=result.partition, metadata=metadata)
        yield from check_results(keys, result)
        raise _failure(context, result.stop.message, outcome)
    yield _materialization(node, context, node.target, target_metadata(node, result))
    if node.quarantine:
        metadata = open_envelopes(node, context.log) | quarantine_metadata(result)
        yield _materialization(node, context, node.quarantine, metadata)
    yield from check_results(keys, result)


def check_only(node: Node, context: AssetExecutionContext) -> Iterator[Event]:
    """Checks that are run alone judge the input in a dry run. An abort is their answer, and fails no step."""
    keys = sorted(context.selected_asset_check_keys, key=lambda key: key.name)
    result = result_or_error(lambda: _run(node, context, dry_run=True))
    if isinstance(result, FaucetError):
        yield from map(not_judged, keys)
        raise _failure(context, result.message, _outcome(result))
    yield from check_results(keys, result)
    if result.stop and result.status is Status.FAILED:
        raise _failure(context, result.stop.message, _outcome(result))
    if result.stop:
        context.log.warning(f"A load of this input would abort: {result.stop.message}")


def open_envelopes(node: Node, log: Logger) -> Metadata:
    """The work is committed by now, so a failure to count only warns."""
    inspection = result_or_error(lambda: inspect_dlq(node.pipeline))
    if isinstance(inspection, FaucetError):
        log.warning(f"The open envelopes were not counted: {inspection.message}")
        return {}
    return open_metadata(inspection)


def _recorded_run(node: Node, context: AssetExecutionContext, config: LoadConfig) -> RunReport | FaucetError | None:
    """None if a sensor or schedule asked for this run, and it would now append the same input twice."""
    if node.pipeline.partition:  # It has no sensor, and never appends an input twice.
        return result_or_error(lambda: _run(node, context, full_refresh=config.full_refresh))
    must_be_new = node.appends and history.CAUSE_TAG in context.run.tags and not config.full_refresh
    facts = history.gather_facts(node, context.instance, ask_target=must_be_new)
    if must_be_new and facts.would_duplicate:
        return None
    history.record(node, context.instance, context.run.run_id, facts.subject, Outcome.RUNNING)
    result = result_or_error(lambda: _run(node, context, full_refresh=config.full_refresh))
    signature = result.input_signature if isinstance(result, RunReport) else None
    subject = history.subject(node, signature) if signature else facts.subject
    history.record(node, context.instance, context.run.run_id, subject, _outcome(result))
    return result


def _run(node: Node, context: AssetExecutionContext, *, dry_run: bool = False, full_refresh: bool = False) -> RunReport:
    report = run_pipeline(
        node.pipeline,
        dry_run=dry_run,
        full_refresh=full_refresh,
        on_progress=_progress(context),
        dagster_run_id=context.run.run_id,
    )
    for warning in report.warnings:
        context.log.warning(warning)
    return report


def _progress(context: AssetExecutionContext) -> Callable[[int], None]:
    logged_at = time.monotonic()

    def log(rows: int) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at >= PROGRESS_EVERY_SECS:
            logged_at = time.monotonic()
            context.log.info(f"{rows:,} rows read")

    return log


def _outcome(result: RunReport | FaucetError) -> Outcome:
    if isinstance(result, FaucetError):
        return Outcome.FAILED_RETRYABLY if is_retryable(result) else Outcome.FAILED
    if result.stop is None:
        return Outcome.SUCCEEDED
    if result.status is Status.ABORTED:
        return Outcome.ABORTED
    return Outcome.FAILED_RETRYABLY if result.stop.retryable else Outcome.FAILED


def _failure(context: AssetExecutionContext, message: str, outcome: Outcome) -> Failure:
    """`allow_retries` holds back an op's retry policy. The instance's run retries heed only the tag."""
    if outcome is Outcome.ABORTED:
        context.instance.add_run_tags(context.run.run_id, {RETRY_STEP_FAILURES_TAG: "false"})
    return Failure(message, allow_retries=outcome is Outcome.FAILED_RETRYABLY)


def _materialization(node: Node, context: AssetExecutionContext, key: AssetKey, metadata: Metadata) -> Event:
    if key in context.selected_asset_keys:
        return MaterializeResult(asset_key=key, metadata=metadata)
    return AssetMaterialization(key, metadata=metadata, partition=node.pipeline.partition_key)
