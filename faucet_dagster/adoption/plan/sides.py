"""The two sides of a plan, each from the best that is at hand: a dry run, the state, or the file alone."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from faucet_dagster.adoption.plan import trials
from faucet_dagster.adoption.plan.result import NextRun, Outcome
from faucet_dagster.adoption.plan.sketching import named_inputs, remembered_inputs, sketched
from faucet_dagster.adoption.plan.trials import Trial
from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.engine.state.models import State
from faucet_dagster.engine.state.outline import Outline
from faucet_dagster.guardrails.contract.config import ContractConfig
from faucet_dagster.guardrails.contract.versions import refuse_breaking_change
from faucet_dagster.guardrails.drift.finding import Drift
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.running import committed_state

_UNTRIED = Trial(NextRun(Outcome.UNKNOWN))


@dataclass(frozen=True)
class Side:
    outline: Outline
    contract: ContractConfig | None


@dataclass(frozen=True)
class Sides:
    """`earlier` is the earlier file's, if one was given. `judged` says which rows the counts of `edited` are of."""

    last_run: Side | None
    earlier: Side | None
    edited: Side
    judged: str | None
    next_run: NextRun
    drift: tuple[Drift, ...]
    gaps: tuple[str, ...]


def sides_of(pipeline: Pipeline, old: Pipeline | None, limit: int | None) -> Sides:
    try:
        state, gaps = _last_state(pipeline), []
    except FaucetError as error:
        state, gaps = State(), [f"the state could not be read: {error.message}"]
    resumes = pipeline.config.source.config.is_incremental and state.bookmark is not None

    trial = actual = trials.next_run(pipeline, limit)
    # What an increment has left to read is often nothing, and would not show how strict a check is.
    if not actual.lacks_source and (resumes or not actual.judged):
        trial = trials.whole_input(pipeline, state, limit)
    old_trial = _UNTRIED
    if old and not (trial.lacks_source and old.written["source"] == pipeline.written["source"]):
        old_trial = trials.whole_input(old, state, limit)

    gaps += _gaps(actual, trial, old_trial)
    if not (inputs := trial.inputs or old_trial.inputs or remembered_inputs(state)):
        inputs = named_inputs([each.config for each in (old, pipeline) if each])
        gaps.append("the input's columns are not known, so only those that the file names were compared.")
    promised = old.config.contract if old else state.contract
    return Sides(
        last_run=_last_run(state),
        earlier=Side(old_trial.outline or sketched(old, inputs), old.config.contract) if old else None,
        edited=Side(trial.outline or sketched(pipeline, inputs), pipeline.config.contract),
        judged=_scope(limit, resumes=resumes) if trial.judged else None,
        next_run=_refusal(pipeline, promised) or _ending(actual, _UNTRIED if resumes else trial),
        drift=trial.drift,
        gaps=tuple(gaps),
    )


def last_success(state: State) -> datetime:
    return state.last_success or datetime.min.replace(tzinfo=UTC)


def _last_state(pipeline: Pipeline) -> State:
    """The target's own, else the copy. A partition goes by what the pipeline did last, in whichever partition."""
    state = pipeline.store.state()
    with suppress(FaucetError):  # The dry run says so, if the target is out of reach.
        state = committed_state(pipeline)
    if pipeline.partition is None:
        return state
    latest = max([state, *pipeline.store.partition_states().values()], key=last_success)
    return latest.model_copy(update={"bookmark": state.bookmark})


def _last_run(state: State) -> Side | None:
    if state.outline is None:
        return None
    # The state keeps a contract that was removed, so that it cannot come back changed under its version.
    has_contract = any(check.rule == "contract" for check in state.outline.checks.values())
    return Side(state.outline, state.contract if has_contract else None)


def _refusal(pipeline: Pipeline, promised: ContractConfig | None) -> NextRun | None:
    """What can be told with nothing at hand."""
    try:
        refuse_breaking_change(promised, pipeline.config.contract)
    except ConfigError as error:
        return NextRun(Outcome.REFUSED, pipeline.explain(error))
    return None


def _ending(actual: Trial, alike: Trial) -> NextRun:
    """`alike` has read the rows that the next run will. It is more lenient, so only its no counts."""
    if actual.ending.outcome is not Outcome.UNKNOWN:
        return actual.ending
    return alike.ending if alike.ending.stops else NextRun(Outcome.UNKNOWN)


def _gaps(actual: Trial, trial: Trial, old_trial: Trial) -> Iterator[str]:
    if actual.ending.outcome is Outcome.UNKNOWN and actual.ending != trial.ending:
        yield f"the next run could not be tried: {actual.ending.error}"
    yield from (f"the check {each}" for each in trial.broken_checks)
    if not trial.judged:
        is_told = trial.ending.stops and trial.ending == actual.ending
        yield f"no row was judged: {'the run stops first.' if is_told else trial.ending.error or 'the input has none.'}"
    elif old_trial is not _UNTRIED and not old_trial.judged:
        yield f"the earlier file judged no row: {old_trial.ending.error or 'its input has none.'}"


def _scope(limit: int | None, *, resumes: bool) -> str:
    whole = "the whole source, loaded rows too" if resumes else "the current input"
    return f"the first {limit:,} records of {whole}" if limit else whole
