"""A pipeline's sensor and its schedule."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from dagster import (
    AssetSelection,
    DefaultScheduleStatus,
    DefaultSensorStatus,
    RunRequest,
    ScheduleDefinition,
    ScheduleEvaluationContext,
    SensorDefinition,
    SensorEvaluationContext,
    SkipReason,
)

from faucet_dagster.assets.cursors import cursor_of, read_cursor
from faucet_dagster.assets.graph import Node
from faucet_dagster.assets.history import CAUSE_TAG, RETRY_TAG, SUBJECT_TAG, gather_facts
from faucet_dagster.assets.partitioning import due_keys
from faucet_dagster.assets.reruns import Facts, Policy, Wait, decide, reason_to_wait

LONGEST_TICK_SECS = 30


def load_sensor(node: Node) -> SensorDefinition:
    asset, staleness = node.pipeline.asset, node.pipeline.config.sla.max_staleness_secs
    policy = Policy(
        causes=asset.rerun_on,
        settle=timedelta(seconds=asset.settle_secs),
        max_staleness=timedelta(seconds=staleness) if staleness else None,
    )

    def tick(context: SensorEvaluationContext) -> RunRequest | SkipReason:
        facts = gather_facts(node, context.instance)
        decision = decide(policy, facts, _unchanged_since(context, facts))
        if isinstance(decision, Wait):
            return SkipReason(decision.reason)
        tags = {CAUSE_TAG: decision.cause.value, SUBJECT_TAG: facts.subject}
        return RunRequest(decision.key, tags=tags | ({RETRY_TAG: str(decision.retries)} if decision.retries else {}))

    return SensorDefinition(
        name=f"{node.identifier}_sensor",
        description=f"Runs the pipeline on: {', '.join(sorted(asset.rerun_on))}.",
        evaluation_fn=tick,
        asset_selection=AssetSelection.assets(*node.keys),
        minimum_interval_seconds=tick_secs(node),
        default_status=DefaultSensorStatus.RUNNING if _runs_by_default(node) else DefaultSensorStatus.STOPPED,
    )


def load_schedule(node: Node) -> ScheduleDefinition:
    asset = node.pipeline.asset

    def tick(context: ScheduleEvaluationContext) -> Iterator[RunRequest | SkipReason]:
        if asset.partitions:
            keys = due_keys(asset, asset.partitions, context.scheduled_execution_time)
            yield from (RunRequest(key, partition_key=key, tags={CAUSE_TAG: "cron"}) for key in keys)
            if not keys:
                yield SkipReason("No partition has ended since the last tick.")
            return
        facts = gather_facts(node, context.instance)
        wait = reason_to_wait(facts)
        yield SkipReason(wait.reason) if wait else RunRequest(tags={CAUSE_TAG: "cron", SUBJECT_TAG: facts.subject})

    return ScheduleDefinition(
        name=f"{node.identifier}_schedule",
        cron_schedule=asset.cron,
        execution_timezone=asset.zone,
        execution_fn=tick,
        target=AssetSelection.assets(*node.keys),
        default_status=DefaultScheduleStatus.STOPPED if asset.paused else DefaultScheduleStatus.RUNNING,
    )


def tick_secs(node: Node) -> int:
    return min(node.pipeline.asset.settle_secs, LONGEST_TICK_SECS)


def _runs_by_default(node: Node) -> bool:
    """A run appends its whole input, so only the user knows whether a changed one holds old rows too."""
    asset = node.pipeline.asset
    return not asset.paused and (not node.appends or "rerun_on" in asset.model_fields_set)


def _unchanged_since(context: SensorEvaluationContext, facts: Facts) -> datetime:
    """This is all that the cursor holds, so losing it only delays a run."""
    seen = read_cursor(context.cursor)
    if seen and seen["signature"] == facts.signature:
        return datetime.fromisoformat(seen["since"])
    context.update_cursor(cursor_of(signature=facts.signature, since=facts.now.isoformat()))
    return facts.now
