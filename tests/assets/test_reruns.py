from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from faucet_dagster.assets.reruns import Attempt, Facts, Outcome, Policy, Rerun, Wait, decide, reason_to_wait
from faucet_dagster.project.blocks.asset import Cause

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)
POLICY = Policy(causes=frozenset(Cause), settle=timedelta(seconds=30), max_staleness=timedelta(hours=1))


def ago(seconds):
    return NOON - timedelta(seconds=seconds)


def facts(**changes):
    """A file that has never been loaded."""
    new = Facts(now=NOON, signature="b", subject="s", appends=False, last_input=None, last_success=None, attempt=None)
    return replace(new, **changes)


def attempt(outcome, seconds_ago=600, retries=0, subject="s"):
    return Attempt("run1", subject, outcome, ago(seconds_ago), retries)


def decision(unchanged_for=600, policy=POLICY, **changes):
    return decide(policy, facts(**changes), ago(unchanged_for))


def cause(**changes):
    decided = decision(**changes)
    return decided.cause if isinstance(decided, Rerun) else None


def test_a_new_file_is_loaded_once_it_has_stopped_changing():
    assert decision(unchanged_for=29) == Wait("Waiting to see that the input has stopped changing.")
    assert decision(unchanged_for=30) == Rerun(Cause.INPUT, "input s after none")


def test_a_changed_file_is_loaded():
    assert cause(last_input="a", last_success=ago(60)) is Cause.INPUT


def test_a_missing_file_starts_nothing():
    assert decision(signature=None) == Wait("There is no input to watch.")


def test_a_file_that_the_command_loaded_is_left_alone():
    assert decision(last_input="b", last_success=ago(60)) == Wait("Nothing is new.")


def test_a_file_that_dagster_loaded_is_left_alone_though_the_state_is_out_of_sight():
    assert decision(attempt=attempt(Outcome.SUCCEEDED)) == Wait("Nothing is new.")


def test_an_edit_alone_reloads_nothing():
    assert cause(last_input="b", last_success=ago(60), attempt=attempt(Outcome.SUCCEEDED, subject="old")) is None


def test_nothing_starts_while_a_run_is_in_flight():
    assert decision(attempt=attempt(Outcome.RUNNING), last_success=ago(9999)) == Wait("A run is in flight.")


def test_going_stale_is_one_cause_however_long_it_lasts():
    stale = {"last_input": "b", "last_success": ago(3600)}
    assert cause(last_input="b", last_success=ago(3599)) is None
    assert decision(**stale) == Rerun(Cause.STALE, "stale 2025-03-01T12:00:00+00:00")
    assert decision(**stale, now=NOON + timedelta(days=1)) == decision(**stale)


def test_a_source_with_no_signature_is_rerun_when_stale():
    assert cause(signature=None, last_success=ago(3600), unchanged_for=0) is Cause.STALE


def test_a_stale_pipeline_waits_for_a_growing_file():
    assert cause(last_input="a", last_success=ago(9999), unchanged_for=5) is None


def test_a_stale_pipeline_never_appends_its_input_again():
    assert cause(appends=True, last_input="b", last_success=ago(9999)) is None


def test_an_abort_is_not_repeated_even_when_stale():
    assert "aborted on this input" in decision(attempt=attempt(Outcome.ABORTED, 7000), last_success=ago(9999)).reason


def test_another_input_or_an_edit_lifts_an_abort():
    assert decision(attempt=attempt(Outcome.ABORTED, subject="old")) == Rerun(Cause.INPUT, "input s after run1")


def test_a_later_success_by_the_command_lifts_an_abort():
    assert cause(attempt=attempt(Outcome.ABORTED, 5000), last_input="b", last_success=ago(4000)) is Cause.STALE


@pytest.mark.parametrize(("retries", "wait"), [(0, 30), (1, 300), (2, 1800)])
def test_each_retry_waits_longer(retries, wait):
    assert cause(attempt=attempt(Outcome.FAILED_RETRYABLY, wait - 1, retries)) is None
    assert decision(attempt=attempt(Outcome.FAILED_RETRYABLY, wait, retries)) == Rerun(
        Cause.FAILURE, "retry run1", retries + 1
    )


def test_there_is_no_fourth_retry():
    assert cause(attempt=attempt(Outcome.FAILED_RETRYABLY, 99999, retries=3)) is None


@pytest.mark.parametrize("outcome", [Outcome.FAILED, Outcome.CANCELED])
def test_what_a_retry_cannot_cure_or_a_person_stopped_is_not_retried(outcome):
    assert cause(attempt=attempt(outcome)) is None


def test_a_run_that_was_killed_after_its_commit_does_not_append_again():
    killed = attempt(Outcome.FAILED_RETRYABLY)
    assert cause(attempt=killed, appends=True, last_input="b", last_success=ago(601)) is None


def test_a_failed_pipeline_gets_one_more_run_when_it_goes_stale():
    assert cause(attempt=attempt(Outcome.FAILED, 600), last_success=ago(3700)) is Cause.STALE
    assert cause(attempt=attempt(Outcome.FAILED, 50), last_success=ago(3700)) is None


@pytest.mark.parametrize(
    ("off", "situation"),
    [
        (Cause.INPUT, {}),
        (Cause.STALE, {"last_input": "b", "last_success": ago(9999)}),
        (Cause.FAILURE, {"attempt": attempt(Outcome.FAILED_RETRYABLY)}),
    ],
)
def test_each_cause_can_be_turned_off(off, situation):
    assert cause(**situation) is off
    assert cause(**situation, policy=replace(POLICY, causes=POLICY.causes - {off})) is None


def test_a_schedule_is_held_only_by_a_run_in_flight_or_an_input_that_it_would_append_twice():
    assert reason_to_wait(facts(attempt=attempt(Outcome.RUNNING))) == Wait("A run is in flight.")
    assert reason_to_wait(facts(last_input="b", appends=True)) == Wait(
        "This input is loaded, and another run would append it again."
    )
    assert reason_to_wait(facts(last_input="b")) is None
    assert reason_to_wait(facts(signature=None, appends=True)) is None
