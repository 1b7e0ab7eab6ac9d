"""The sensor that replays a quarantine when its rows may have become good."""

import hashlib
import json

from dagster import (
    DefaultSensorStatus,
    JobDefinition,
    RunRequest,
    SensorDefinition,
    SensorEvaluationContext,
    SkipReason,
)

from faucet_dagster.assets.automation import tick_secs
from faucet_dagster.assets.cursors import cursor_of, read_cursor
from faucet_dagster.assets.errors import result_or_skip
from faucet_dagster.assets.graph import Node
from faucet_dagster.assets.history import CAUSE_TAG, is_loading
from faucet_dagster.assets.replay import op_name
from faucet_dagster.core.page import Reason
from faucet_dagster.core.stored import spelt_schema
from faucet_dagster.engine.replay.review import EnvelopeFilter
from faucet_dagster.project.blocks.asset import Change
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.running import committed_state, inspect_dlq


def replay_sensor(node: Node, job: JobDefinition) -> SensorDefinition:
    def tick(context: SensorEvaluationContext) -> RunRequest | SkipReason:
        return result_or_skip(lambda: _evaluate(node, context))

    asset = node.pipeline.asset
    return SensorDefinition(
        name=f"{node.identifier}_replayer",
        description=f"Replays the quarantine on a change of: {', '.join(sorted(asset.replay_on))}.",
        evaluation_fn=tick,
        job=job,
        minimum_interval_seconds=tick_secs(node),
        default_status=DefaultSensorStatus.STOPPED if asset.paused else DefaultSensorStatus.RUNNING,
    )


def _evaluate(node: Node, context: SensorEvaluationContext) -> RunRequest | SkipReason:
    """The cursor has each environment's rules and schema as last acted on. It moves only once a change is settled."""
    pipeline, cursor = node.pipeline, read_cursor(context.cursor).get("owners", {})
    owner = pipeline.store.owner
    if owner not in cursor:
        # Also if the target cannot be reached now, an edit of the rules must be noticed later.
        cursor[owner] = {Change.RULES: pipeline.rules_revision}
        context.update_cursor(cursor_of(owners=cursor))
    now = {Change.RULES: pipeline.rules_revision, Change.DRIFT: _accepted_schema(pipeline)}
    changed = (change for change in Change if cursor[owner].get(change) not in (None, now[change]))
    changes = [change for change in changed if change in pipeline.asset.replay_on]
    if changes and is_loading(node, context.instance):
        return SkipReason("A run is in flight.")
    answer = (
        _request_for(changes[0], node) if changes else SkipReason("The rules and the accepted schema are as they were.")
    )
    context.update_cursor(cursor_of(owners=cursor | {owner: now}))
    return answer


def _request_for(change: Change, node: Node) -> RunRequest | SkipReason:
    reasons = [Reason.DRIFT.value] if change is Change.DRIFT else []
    if not inspect_dlq(node.pipeline, EnvelopeFilter(reasons=reasons)).open:
        return SkipReason("No envelope is open that the change could help.")
    run_config = {"ops": {op_name(node): {"config": {"reasons": reasons}}}}
    return RunRequest(run_config=run_config, tags={CAUSE_TAG: change.value})


def _accepted_schema(pipeline: Pipeline) -> str | None:
    """Drift may be accepted on another machine. So the target is asked while some waits, or there is no copy."""
    if Change.DRIFT not in pipeline.asset.replay_on:
        return None
    state = pipeline.store.state()
    if state.pending or not state.commit:
        state = committed_state(pipeline)
    if state.accepted is None:
        return None
    return hashlib.sha256(json.dumps(spelt_schema(state.accepted.schema)).encode()).hexdigest()[:12]
