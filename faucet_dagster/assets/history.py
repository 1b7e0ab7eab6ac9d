"""What is known of a pipeline's input and last run. The Dagster instance keeps the latter, apart from any cursor."""

import hashlib
from contextlib import suppress
from datetime import UTC, datetime

from dagster import DagsterInstance, DagsterRunStatus, RunRecord

from faucet_dagster.assets.cursors import cursor_of, read_cursor
from faucet_dagster.assets.graph import Node
from faucet_dagster.assets.reruns import Attempt, Facts, Outcome
from faucet_dagster.connectors.positions import PositionedSource
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.engine.increments.bookmark import PositionBookmark
from faucet_dagster.engine.state.models import State
from faucet_dagster.project.runs.running import committed_state

CAUSE_TAG = "faucet/cause"
RETRY_TAG = "faucet/retry"
SUBJECT_TAG = "faucet/subject"
UNDER_WAY = [DagsterRunStatus.QUEUED, DagsterRunStatus.STARTING, DagsterRunStatus.STARTED]


def gather_facts(node: Node, instance: DagsterInstance, *, ask_target: bool = False) -> Facts:
    """The attempt is read before the state, so that a run which ends in between is not taken for none.

    A tick goes by the copy of the state, which costs the target nothing. A copy may be behind, as when another
    machine ran the pipeline, so any lag that it shows is put to the target.
    """
    pipeline = node.pipeline
    attempt = _last_attempt(node, instance)
    state = pipeline.store.state()
    source, now = pipeline.ends().source, datetime.now(UTC)
    lag = _lag_signature(source, state, now) if isinstance(source, PositionedSource) else None
    if ask_target or lag:
        with suppress(FaucetError):  # The run will meet the same fault, and report it.
            copy, state = state, committed_state(pipeline)
            if isinstance(source, PositionedSource) and state.bookmark != copy.bookmark:
                lag = _lag_signature(source, state, now)
    signature = lag if isinstance(source, PositionedSource) else source.signature()
    return Facts(
        now=now,
        signature=signature,
        subject=subject(node, signature),
        appends=node.appends,
        last_input=state.last_input,
        last_success=state.last_success,
        attempt=attempt,
    )


def is_loading(node: Node, instance: DagsterInstance) -> bool:
    attempt = _last_attempt(node, instance)
    return attempt is not None and attempt.outcome is Outcome.RUNNING


def subject(node: Node, signature: str | None) -> str:
    """What a run is about: the pipeline's settings and its input together."""
    return f"{node.revision}-{_short(signature)}"


def record(node: Node, instance: DagsterInstance, run_id: str, subject: str, outcome: Outcome) -> None:
    """A step records that it is running, and then its outcome. One that is killed leaves the first."""
    note = cursor_of(run_id=run_id, subject=subject, outcome=outcome)
    instance.daemon_cursor_storage.set_cursor_values({_slot(node): note})


def _lag_signature(source: PositionedSource, state: State, now: datetime) -> str | None:
    """What a sensor watches of a stream, whose end may never stand still. None with too little lag, or if unknown.

    It stays until a run moves the bookmark, or the hour ends. So new records do not start a run that has failed
    again, and a failure does not stop the pipeline for good.
    """
    position = state.bookmark.position if isinstance(state.bookmark, PositionBookmark) else None
    with suppress(FaucetError):
        if source.is_behind(position):
            return f"behind {position} in {now:%F %H}"
    return None


def _short(signature: str | None) -> str:
    return hashlib.sha256(str(signature).encode()).hexdigest()[:16]


def _last_attempt(node: Node, instance: DagsterInstance) -> Attempt | None:
    plans = (instance.get_latest_planned_materialization_info(key) for key in node.keys)
    plan = max(filter(None, plans), key=lambda plan: plan.storage_id, default=None)
    planned = instance.get_run_record_by_id(plan.run_id) if plan else None
    if planned and not planned.dagster_run.is_finished:
        return _attempt(planned, "", Outcome.RUNNING)

    slot = _slot(node)
    note = read_cursor(instance.daemon_cursor_storage.get_cursor_values({slot}).get(slot), f"Dagster's note {slot}")
    noted = instance.get_run_record_by_id(note["run_id"]) if note else None
    if noted and not noted.dagster_run.is_finished:
        return _attempt(noted, "", Outcome.RUNNING)
    if planned and planned.dagster_run.run_id != note.get("run_id") and _never_started(planned):
        return _attempt(planned, planned.dagster_run.tags[SUBJECT_TAG], Outcome.RUNNING)
    return _attempt(noted, note["subject"], Outcome(note["outcome"])) if noted else None


def _never_started(run: RunRecord) -> bool:
    """Of a run that left no note: whether we asked for it, and it ended before its step began."""
    return SUBJECT_TAG in run.dagster_run.tags and not run.dagster_run.is_success


def _attempt(run: RunRecord, subject: str, outcome: Outcome) -> Attempt:
    status = run.dagster_run.status
    if status is DagsterRunStatus.CANCELED and outcome not in (Outcome.SUCCEEDED, Outcome.ABORTED):
        outcome = Outcome.CANCELED
    elif outcome is Outcome.RUNNING and run.dagster_run.is_finished:
        outcome = Outcome.FAILED_RETRYABLY
    ended_at = datetime.fromtimestamp(run.end_time or run.update_timestamp.timestamp(), UTC)
    return Attempt(run.dagster_run.run_id, subject, outcome, ended_at, int(run.dagster_run.tags.get(RETRY_TAG, 0)))


def _slot(node: Node) -> str:
    return f"faucet/last_attempt/{node.target.to_user_string()}{node.pipeline.store.suffix}"
