"""Asks servers side by side, and each for one thing at a time. One that does not answer is left behind."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from faucet_dagster.adoption.doctor.findings import Finding, Level, Topic
from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.core.patience import answer_within

_MOST_AT_ONCE = 16


@dataclass(frozen=True)
class Probe:
    """`what` it asks, for people. With no `server` it stands alone. `hide` takes the secrets out of a text."""

    subject: str
    topic: Topic
    what: str
    server: str | None
    ask: Callable[[], list[Finding]]
    hide: Callable[[str], str] = str

    def failure(self, message: str) -> Finding:
        return Finding(Level.ERROR, self.subject, self.topic, self.hide(message))


def run_probes(probes: Sequence[Probe], timeout_secs: float) -> tuple[list[Finding], bool]:
    """Their findings, and whether a thread still waits for its answer."""
    unanswered: list[Probe] = []
    groups: dict[str | None, list[Probe]] = defaultdict(list)
    for probe in probes:
        groups[probe.server].append(probe)
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        answers = pool.map(lambda group: _in_turn(group, timeout_secs, unanswered), groups.values())
        return [finding for findings in answers for finding in findings], bool(unanswered)


def _in_turn(probes: Sequence[Probe], timeout_secs: float, unanswered: list[Probe]) -> list[Finding]:
    """Forty tables of a dead server wait for it once."""
    findings: list[Finding] = []
    is_dead = False
    for probe in probes:
        if is_dead:
            untried = probe.failure(f"{probe.what} was not tried, as its server does not answer. Mend that first.")
            findings += [] if probe.topic == "state" else [untried]
            continue
        if (answer := answer_within(timeout_secs, probe.ask)) is None:
            unanswered.append(probe)
            cure = "Check that it runs and can be reached from here, or raise --timeout."
            answer = PassingError(f"{probe.what} gave no answer in {timeout_secs:g} seconds. {cure}")
        findings += [probe.failure(answer.message)] if isinstance(answer, FaucetError) else answer
        is_dead = isinstance(answer, PassingError) and probe.server is not None
    return findings
