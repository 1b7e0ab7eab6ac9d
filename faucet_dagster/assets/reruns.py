"""When to run a pipeline unasked. These are pure functions of what is known at one moment."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from faucet_dagster.project.blocks.asset import Cause

BACKOFF = (timedelta(seconds=30), timedelta(minutes=5), timedelta(minutes=30))
"""The wait before each retry. After the last there are no more."""


class Outcome(StrEnum):
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    ABORTED = "aborted"
    CANCELED = "canceled"
    FAILED = "failed"
    FAILED_RETRYABLY = "failed_retryably"


@dataclass(frozen=True)
class Attempt:
    """A pipeline's last run in Dagster. `subject` stands for its input and its pipeline file together."""

    run_id: str
    subject: str
    outcome: Outcome
    ended_at: datetime
    retries: int = 0


@dataclass(frozen=True, kw_only=True)
class Policy:
    causes: frozenset[Cause]
    settle: timedelta
    max_staleness: timedelta | None


@dataclass(frozen=True, kw_only=True)
class Facts:
    """`signature` is the input's, and None if it is missing or cannot be told.

    `last_input` and `last_success` are of the last good run, whether Dagster, the command or Python started it.
    """

    now: datetime
    signature: str | None
    subject: str
    appends: bool
    last_input: str | None
    last_success: datetime | None
    attempt: Attempt | None

    @property
    def loaded(self) -> bool:
        """Dagster's own record counts too, lest a sensor that cannot see the pipeline's state ask for ever."""
        attempt = self.attempt
        in_dagster = attempt is not None and (attempt.outcome, attempt.subject) == (Outcome.SUCCEEDED, self.subject)
        return self.signature is not None and (self.signature == self.last_input or in_dagster)

    @property
    def would_duplicate(self) -> bool:
        return self.appends and self.loaded

    @property
    def in_flight(self) -> bool:
        return self.attempt is not None and self.attempt.outcome is Outcome.RUNNING

    @property
    def last_failure(self) -> Attempt | None:
        """The last attempt, if it did not succeed and nothing has changed or succeeded since."""
        attempt = self.attempt
        if attempt is None or attempt.outcome is Outcome.SUCCEEDED or attempt.subject != self.subject:
            return None
        return None if self.last_success and self.last_success > attempt.ended_at else attempt


@dataclass(frozen=True)
class Rerun:
    """Dagster launches one run for each `key`, however often it is asked."""

    cause: Cause
    key: str
    retries: int = 0


@dataclass(frozen=True)
class Wait:
    reason: str


def reason_to_wait(facts: Facts) -> Wait | None:
    """What keeps a schedule from running the pipeline, and a sensor too."""
    if facts.in_flight:
        return Wait("A run is in flight.")
    if facts.would_duplicate:
        return Wait("This input is loaded, and another run would append it again.")
    return None


def decide(policy: Policy, facts: Facts, unchanged_since: datetime) -> Rerun | Wait:
    """What a sensor does. `unchanged_since` is when it first saw the input as it is now."""
    if wait := reason_to_wait(facts):
        return wait
    if facts.signature and facts.now - unchanged_since < policy.settle:
        return Wait("Waiting to see that the input has stopped changing.")
    if failure := facts.last_failure:
        return _after_failure(policy, facts, failure)
    if Cause.INPUT in policy.causes and facts.signature and not facts.loaded:
        after = facts.attempt.run_id if facts.attempt else "none"
        return Rerun(Cause.INPUT, f"input {facts.subject} after {after}")
    return _if_stale(policy, facts) or Wait("Nothing is new." if facts.signature else "There is no input to watch.")


def _after_failure(policy: Policy, facts: Facts, failure: Attempt) -> Rerun | Wait:
    if failure.outcome is Outcome.ABORTED:
        return Wait("The last run aborted on this input. Change the input or the pipeline file, or run it yourself.")
    may_retry = failure.outcome is Outcome.FAILED_RETRYABLY and Cause.FAILURE in policy.causes
    if may_retry and failure.retries < len(BACKOFF):
        due = failure.ended_at + BACKOFF[failure.retries]
        if facts.now < due:
            return Wait(f"Retry {failure.retries + 1} of {len(BACKOFF)} is due at {due:%H:%M:%S %Z}.")
        return Rerun(Cause.FAILURE, f"retry {failure.run_id}", failure.retries + 1)
    return _if_stale(policy, facts) or Wait("The last run did not succeed, and is not retried. See its log.")


def _if_stale(policy: Policy, facts: Facts) -> Rerun | None:
    if Cause.STALE not in policy.causes or not policy.max_staleness or not facts.last_success:
        return None
    stale_at = facts.last_success + policy.max_staleness
    if facts.now < stale_at or (facts.last_failure and facts.last_failure.ended_at >= stale_at):
        return None
    return Rerun(Cause.STALE, f"stale {stale_at.isoformat()}")
