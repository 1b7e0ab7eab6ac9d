"""The job that replays a pipeline's quarantine."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace

from dagster import (
    AssetMaterialization,
    Backoff,
    Config,
    JobDefinition,
    OpExecutionContext,
    RetryPolicy,
    job,
    op,
)
from pydantic import Field

from faucet_dagster.assets.errors import result_or_fail
from faucet_dagster.assets.graph import Node
from faucet_dagster.assets.metadata import Metadata, replay_metadata
from faucet_dagster.assets.pools import pool
from faucet_dagster.assets.step import open_envelopes, then_flushed
from faucet_dagster.core.times import typed_time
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
            for partition in _partitions(node, config):
                _replay(partition, context, config)

    @job(name=f"{node.identifier}_replay", description="Sends open envelopes through today's checks, into the target.")
    def replay() -> None:
        step()

    return replay


def _partitions(node: Node, config: ReplayConfig) -> list[Node]:
    """The partitions to replay, as a node each, so that each gets its own events."""

    def find() -> list[Pipeline]:
        if config.partition is not None:
            return [node.pipeline.for_partition(config.partition)]
        return with_open_envelopes(node.pipeline) if node.pipeline.is_many else [node.pipeline]

    return [replace(node, pipeline=pipeline) for pipeline in result_or_fail(find)]


def _replay(node: Node, context: OpExecutionContext, config: ReplayConfig) -> None:
    report = result_or_fail(
        lambda: replay_dlq(node.pipeline, _filter(config), dry_run=config.dry_run, dagster_run_id=context.run.run_id)
    )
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
    since, until = typed_time(config.since or None, "since"), typed_time(config.until or None, "until")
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
