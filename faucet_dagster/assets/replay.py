"""The job that replays a pipeline's quarantine."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime

from dagster import (
    AssetMaterialization,
    Backoff,
    Config,
    Failure,
    JobDefinition,
    OpExecutionContext,
    RetryPolicy,
    job,
    op,
)
from pydantic import Field

from faucet_dagster.assets.graph import Node
from faucet_dagster.assets.metadata import Metadata, replay_metadata
from faucet_dagster.assets.pools import pool
from faucet_dagster.assets.step import open_envelopes, safely, then_flushed
from faucet_dagster.core.errors import ConfigError, FaucetError, RunError
from faucet_dagster.engine.replay.replaying import ReplayReport
from faucet_dagster.engine.replay.review import EnvelopeFilter
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.every_partition import with_open_envelopes
from faucet_dagster.project.runs.running import replay_dlq

# A load holds the pipeline's lock, and the sensor asks only once.
RETRIES = RetryPolicy(max_retries=5, delay=10, backoff=Backoff.EXPONENTIAL)


class ReplayConfig(Config):
    """An envelope must match every filter that is given, and of a list any one item."""

    reasons: list[str] = Field(default=[], description="parse, transform, quality, contract, drift or sink.")
    checks: list[str] = Field(default=[], description="Names of checks that the row failed.")
    run_ids: list[str] = Field(default=[], description="The pipeline_run_id of the runs that quarantined the rows.")
    ids: list[str] = Field(default=[], description="Ids of envelopes.")
    since: str | None = Field(default=None, description="From this ISO time on. With no zone, it is UTC.")
    until: str | None = Field(default=None, description="From before this ISO time.")
    partition: str | None = Field(default=None, description="Only this partition's. With none, every partition's.")
    dry_run: bool = Field(default=False, description="Log what it would do, and change nothing.")


# From an annotation, Dagster would work it out again for each pipeline.
_CONFIG_SCHEMA = ReplayConfig.to_config_schema().as_field()


def op_name(node: Node) -> str:
    return f"replay_faucet_{node.identifier}"


def replay_job(node: Node) -> JobDefinition:
    @op(name=op_name(node), pool=pool(node.pipeline, "sink", "dlq"), retry_policy=RETRIES, config_schema=_CONFIG_SCHEMA)
    def step(context: OpExecutionContext) -> None:
        config = ReplayConfig(**context.op_config)
        with nullcontext() if config.dry_run else then_flushed(node, context.log):
            for each in _partitions(node, config):
                _replay(each, context, config)

    @job(name=f"{node.identifier}_replay", description="Sends open envelopes through today's checks, into the target.")
    def replay() -> None:
        step()

    return replay


def _partitions(node: Node, config: ReplayConfig) -> list[Node]:
    """One by one, so that each gets its own events."""

    def find() -> list[Pipeline]:
        if config.partition is not None:
            return [node.pipeline.for_partition(config.partition)]
        return with_open_envelopes(node.pipeline) if node.pipeline.is_many else [node.pipeline]

    found = safely(find)
    if isinstance(found, FaucetError):
        raise Failure(found.message, allow_retries=isinstance(found, RunError) and found.retryable)
    return [replace(node, pipeline=pipeline) for pipeline in found]


def _replay(node: Node, context: OpExecutionContext, config: ReplayConfig) -> None:
    report = safely(
        lambda: replay_dlq(node.pipeline, _filter(config), dry_run=config.dry_run, dagster_run_id=context.run.run_id)
    )
    if isinstance(report, FaucetError):
        raise Failure(report.message, allow_retries=isinstance(report, RunError) and report.retryable)
    for line in _lines(report):
        context.log.info(line)
    if report.dry_run:
        return
    key = node.pipeline.partition_key
    if report.written:
        added = {"dagster/row_count": report.written, "rows_replayed": report.written} | _columns(node, context)
        context.log_event(AssetMaterialization(node.target, "Rows from the quarantine were added.", added, key))
    if node.quarantine:
        metadata = open_envelopes(node, context.log) | replay_metadata(report)
        context.log_event(AssetMaterialization(node.quarantine, "The quarantine was replayed.", metadata, key))


def _filter(config: ReplayConfig) -> EnvelopeFilter:
    try:
        since, until = (datetime.fromisoformat(text) if text else None for text in (config.since, config.until))
    except ValueError:
        raise ConfigError("since and until take an ISO time, such as 2025-03-01 or 2025-03-01T12:00Z.") from None
    return EnvelopeFilter(
        reasons=config.reasons, checks=config.checks, run_ids=config.run_ids, ids=config.ids, since=since, until=until
    )


def _columns(node: Node, context: OpExecutionContext) -> Metadata:
    """Dagster shows the columns of the last materialization only."""
    event = context.instance.get_latest_materialization_event(node.target)
    last = event.asset_materialization.metadata if event and event.asset_materialization else {}
    return {label: last[label] for label in ("dagster/column_schema", "dagster/column_lineage") if label in last}


def _lines(report: ReplayReport) -> Iterator[str]:
    dry = " (dry run: nothing was changed)" if report.dry_run else ""
    closed = f"{report.written:,} written, {report.filtered:,} filtered, {report.superseded:,} superseded"
    closed += f", {report.suppressed:,} suppressed" if report.suppressed else ""
    yield f"{closed}, {report.open:,} still open{dry}"
    yield from (f"{left.envelopes:,} failed again: {left.why}" for left in report.failed_again)
    yield from (f"{left.envelopes:,} cannot be replayed: {left.why}" for left in report.not_replayable)
