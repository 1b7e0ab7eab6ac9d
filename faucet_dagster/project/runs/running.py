"""Runs a pipeline, or works on its drift and its DLQ, with its secrets resolved and its observers attached."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from faucet_dagster.core.attribution import tagged
from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.engine import accept
from faucet_dagster.engine.commit import Commits
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.replay import review
from faucet_dagster.engine.replay.replaying import ReplayReport
from faucet_dagster.engine.replay.review import Discarded, EnvelopeFilter, Inspection
from faucet_dagster.engine.report import Observer, RunReport
from faucet_dagster.engine.run import run, run_replay
from faucet_dagster.engine.state.models import State
from faucet_dagster.guardrails.drift.finding import Drift
from faucet_dagster.lineage.graph.runs import GraphObserver
from faucet_dagster.lineage.observer import LineageObserver
from faucet_dagster.project.approvals import current_user
from faucet_dagster.project.config import PipelineConfig
from faucet_dagster.project.flushing import flush_if_due
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs import every_partition
from faucet_dagster.project.runs.attributing import work_tag
from faucet_dagster.project.runs.jobs import explained, job_of, sinks_job
from faucet_dagster.project.runs.metering import metrics_observer
from faucet_dagster.project.runs.recording import ledger_observer, record_decision

_ALL = EnvelopeFilter()
_log = logging.getLogger("faucet_dagster")


def run_pipeline(
    pipeline: Pipeline,
    *,
    partition: str | None = None,
    dry_run: bool = False,
    limit: int | None = None,
    full_refresh: bool = False,
    changes_key: bool = False,
    on_progress: Callable[[int], None] | None = None,
    dagster_run_id: str | None = None,
) -> RunReport:
    """Run a pipeline once. A run that aborts or fails says so in its report.

    It raises `ConfigError` only if it cannot start, as when a secret is unset. `on_progress` is given the number of
    rows read so far. `dagster_run_id` goes into the ledger with the run.

    A pipeline with partitions needs the key of one. Pass `changes_key` only while you replace every one of them.
    """
    pipeline = _for_partition(pipeline, partition)
    if pipeline.is_many:
        cure = "Name one with --partition KEY, or take them all with --all-partitions."
        raise ConfigError(pipeline.describe(("asset", "partitions"), f"a run loads one partition. {cure}"))
    job = job_of(pipeline, dry_run=dry_run, limit=limit, full_refresh=full_refresh, changes_key=changes_key)
    partition_column = pipeline.asset.partitions.column if pipeline.asset.partitions else None
    observers: list[Observer] = [
        ledger_observer(pipeline, job, "load", dagster_run_id),
        _lineage_observer(pipeline, job),
        GraphObserver(pipeline.estate.ledger, pipeline.config.source.config.cursor, partition_column),
        metrics_observer(pipeline.whole),
    ]
    with tagged(work_tag(pipeline)):
        report = run(job, observers, on_progress or (lambda rows: None))
    warning = None if dry_run else flush_if_due(pipeline.estate)
    return replace(report, warnings=(*report.warnings, warning)) if warning else report


def committed_state(pipeline: Pipeline) -> State:
    """The state as the target has it. The home folder has only a copy."""
    return explained(sinks_job(pipeline), lambda job: Commits(job).state)


def accept_drift(
    pipeline: Pipeline, *, partition: str | None = None, reason: str = "", by: str | None = None
) -> tuple[Drift, ...]:
    """Accept the drift that the pipeline's last run reported, and give it. `by` is as for `discard_dlq`.

    With no `partition`, this and the functions on the DLQ work on all of them.
    """
    pipeline = _for_partition(pipeline, partition)
    if pipeline.is_many:
        drifts = (accept_drift(each, reason=reason, by=by) for each in every_partition.with_drift(pipeline))
        return tuple(dict.fromkeys(drift for found in drifts for drift in found))
    if accepted := explained(sinks_job(pipeline), accept.accept_drift):
        record_decision(pipeline, "accept", "drift", by=by or current_user(), reason=reason, details=accepted)
    return accepted


def inspect_dlq(
    pipeline: Pipeline, chosen: EnvelopeFilter = _ALL, *, partition: str | None = None, sample: int = 0
) -> Inspection:
    """Count the open envelopes by reason and by check, and give the first `sample` of them."""
    pipeline = _for_partition(pipeline, partition)
    if pipeline.is_many:
        found = [inspect_dlq(each, chosen, sample=sample) for each in every_partition.with_envelopes(pipeline)]
        return every_partition.inspected(pipeline.name, found, sample)
    return explained(sinks_job(pipeline), lambda job: review.inspect(job, chosen, sample))


def replay_dlq(
    pipeline: Pipeline,
    chosen: EnvelopeFilter = _ALL,
    *,
    partition: str | None = None,
    dry_run: bool = False,
    dagster_run_id: str | None = None,
) -> ReplayReport:
    """Send open envelopes through today's checks and into the target. Those that do not pass stay open."""
    if not pipeline.has_sink:
        raise ConfigError(pipeline.explain(ConfigError("it has no sink to replay into. Materialize the asset again.")))
    pipeline = _for_partition(pipeline, partition)
    if pipeline.is_many:
        waiting = every_partition.with_open_envelopes(pipeline)
        reports = [replay_dlq(each, chosen, dry_run=dry_run, dagster_run_id=dagster_run_id) for each in waiting]
        return every_partition.replayed(pipeline.name, reports, dry_run=dry_run)
    job = job_of(pipeline, dry_run=dry_run)
    observers: list[Observer] = [
        ledger_observer(pipeline, job, "replay", dagster_run_id),
        _lineage_observer(pipeline, job),
    ]
    with tagged(work_tag(pipeline)):
        report = explained(job, lambda job: run_replay(job, chosen, observers, _log.warning))
    try:
        if not dry_run:
            metrics_observer(pipeline.whole).replayed(report)
    except FaucetError as error:
        _log.warning("the replay is done, and was not counted: %s", error.message)
    return report


def discard_dlq(
    pipeline: Pipeline,
    chosen: EnvelopeFilter = _ALL,
    *,
    reason: str,
    partition: str | None = None,
    by: str | None = None,
    dry_run: bool = False,
) -> Discarded:
    """Close open envelopes for good. `by` is who decided, and the user of this process if it is not given."""
    pipeline = _for_partition(pipeline, partition)
    if pipeline.is_many:
        partitions = every_partition.with_envelopes(pipeline)
        each_done = [discard_dlq(each, chosen, reason=reason, by=by, dry_run=dry_run) for each in partitions]
        return every_partition.discarded(pipeline.name, each_done)
    job = sinks_job(pipeline, dry_run=dry_run)
    who = by or current_user()
    done = explained(job, lambda job: review.discard(job, chosen, reason, who))
    if done.discarded and not dry_run:
        details = {"envelopes": done.discarded, "filter": {key: value for key, value in vars(chosen).items() if value}}
        record_decision(pipeline, "discard", "dlq", by=who, reason=reason, details=details)
    return done


def _for_partition(pipeline: Pipeline, partition: str | None) -> Pipeline:
    return pipeline if partition is None else pipeline.for_partition(partition)


def _lineage_observer(pipeline: Pipeline, job: Job) -> LineageObserver:
    config = cast(PipelineConfig, job.config)  # The engine knows nothing of the `lineage` block.
    return LineageObserver(config.lineage, pipeline.folder_of(("lineage", "transport")), pipeline.estate.ledger)
