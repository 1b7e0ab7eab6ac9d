"""What is wrong with a pipeline or a dataset, and the command to type next."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from faucet_dagster.engine.state.models import State
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.observations import Observation
from faucet_dagster.ledger.tables.quality import QualityResult
from faucet_dagster.monitors.wording import scored

COMMAND = "faucet-dagster"
NAMES_SHOWN = 5


class Kind(StrEnum):
    """The most urgent first."""

    INVALID = "invalid"
    FAILED = "failed"
    ABORTED = "aborted"
    KILLED = "killed"
    STALE = "stale"
    SCHEMA_BREAK = "schema_break"
    DRIFTING = "drifting"
    ANOMALY = "anomaly"
    FAILED_CHECK = "failed_check"
    OPEN_ENVELOPES = "open_envelopes"
    NEVER_RUN = "never_run"
    ERASURE = "erasure"
    OPEN_CASE = "open_case"


@dataclass(frozen=True)
class Trouble:
    """One problem, with the command to type `next`. Where that only looks, `then` is the one that ends it."""

    kind: Kind
    detail: str
    next: str
    then: str | None = None


@dataclass(frozen=True)
class Troubled:
    name: str
    problems: Sequence[Trouble]
    owner: str | None = None
    on_call: str | None = None

    @property
    def urgency(self) -> tuple[int, str]:
        return min(list(Kind).index(problem.kind) for problem in self.problems), self.name


@dataclass(frozen=True)
class LastRun:
    """`at` is its end, or the start of one that was killed."""

    status: str
    at: datetime
    error: str | None = None


@dataclass(frozen=True)
class PipelineFacts:
    """One pipeline's facts. `arguments` name it to the command, and `asset` is set if only Dagster can run it."""

    arguments: str
    state: State
    last_run: LastRun | None
    last_success: datetime | None
    max_staleness_secs: int | None
    asset: str | None = None
    can_replay: bool = True


def pipeline_troubles(facts: PipelineFacts, now: datetime) -> Iterator[Trouble]:
    last, limit = facts.last_run, facts.max_staleness_secs
    run = f"materialize {facts.asset} in Dagster" if facts.asset else f"{COMMAND} run {facts.arguments}"
    # A run that the ledger has missed may have mended it.
    if last and last.status != "succeeded" and not (facts.last_success and facts.last_success > last.at):
        detail = f"{_span((now - last.at).total_seconds())} ago" + (f": {last.error}" if last.error else "")
        commands = (f"{run} --dry-run", run) if last.status == Kind.ABORTED and not facts.asset else (run,)
        yield Trouble(Kind(last.status), detail, *commands)
    if facts.last_success:
        if limit and (age := (now - facts.last_success).total_seconds()) > limit:
            yield Trouble(Kind.STALE, f"no good run for {_span(age)}, and {_span(limit)} is allowed", run)
    elif last is None:
        yield Trouble(Kind.NEVER_RUN, "no run of it has ended", run)
    elif limit:
        yield Trouble(Kind.STALE, "no run has ever succeeded", run)
    if pending := facts.state.pending:
        detail = _some([str(finding) for finding in pending.findings])
        if transform := next((each.transform for each in pending.findings if each.transform), None):
            detail += f"\nTo keep its old name, start the transforms with {transform}. Or else accept the new one."
        yield Trouble(Kind.DRIFTING, detail, f"{COMMAND} drift accept {facts.arguments}")
    if count := facts.state.envelopes.open:
        inspect, replay = (f"{COMMAND} dlq {action} {facts.arguments}" for action in ("inspect", "replay"))
        yield Trouble(Kind.OPEN_ENVELOPES, f"{count:,} in the quarantine", inspect, replay if facts.can_replay else run)


def dataset_troubles(
    label: str, breaks: Sequence[DriftEvent], anomalies: Sequence[Observation], checks: Sequence[QualityResult]
) -> Iterator[Trouble]:
    """To measure again shows the figures, and ends what has been mended."""
    look = shlex.join([COMMAND, "monitor", "--dataset", label])
    accept = shlex.join([COMMAND, "monitor", "accept", label, "--reason", "WHY"])
    if breaks:
        detail = _some([f"{each.drift_type} '{each.column_name}'" for each in breaks])
        yield Trouble(Kind.SCHEMA_BREAK, detail, look, accept)
    if anomalies:
        detail = _some([f"{each.metric_name} of {each.partition_date}" for each in anomalies])
        yield Trouble(Kind.ANOMALY, detail, look, accept)
    if checks:
        yield Trouble(Kind.FAILED_CHECK, _some([f"{each.check_name}: {scored(each)}" for each in checks]), look)


def _some(texts: Sequence[str]) -> str:
    more = len(texts) - NAMES_SHOWN
    return "; ".join([*texts[:NAMES_SHOWN], *([f"and {more:,} more"] if more > 0 else [])])


def _span(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:,.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
