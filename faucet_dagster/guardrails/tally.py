"""Adds up each check's verdicts over a run, and over each minute of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from time import monotonic

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.names import fold
from faucet_dagster.core.page import Reason, Verdict, any_of
from faucet_dagster.core.values.spell import to_text
from faucet_dagster.guardrails.check import NO_ROWS, Check, CheckResult
from faucet_dagster.guardrails.masking.page import MaskedPage
from faucet_dagster.guardrails.quality.stage import Quality

POSITIONS_KEPT = 10
WINDOW_SECS = 60
USUAL_KEY = "id"


@dataclass
class Counts:
    """One check's counts, and the first positions of the rows that failed, and of those that still were let in."""

    evaluated: int = 0
    failed: int = 0
    first_failures: list[int] = field(default_factory=list)
    first_let_in: list[int] = field(default_factory=list)

    def add(self, evaluated: int, failed: int, positions: list[int]) -> None:
        self.evaluated += evaluated
        self.failed += failed
        if positions:
            self.first_failures = _first(self.first_failures + positions)


@dataclass(frozen=True)
class Window:
    """A minute of a run, which `opens` that many seconds into it. A page counts in the one that judged it."""

    opens: int
    first_position: int
    counts: defaultdict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))


class Tally:
    """`keys` has, for each row in a `first_let_in`, its masked text in the columns that may identify it."""

    def __init__(self, checks: Sequence[Check]) -> None:
        self._checks = checks
        self._counts = {check.name: Counts() for check in checks}
        promised = (check.field for check in checks if check.field and check.guardrail is Reason.CONTRACT)
        self._may_be_key = {USUAL_KEY, *map(fold, promised)}
        self._started = monotonic()
        self.windows: list[Window] = []
        self.keys: dict[int, dict[str, str | None]] = {}

    @property
    def elapsed(self) -> float:
        return monotonic() - self._started

    def add(self, page: MaskedPage, verdicts: Sequence[Verdict], key: Sequence[str]) -> None:
        if not len(page):
            return
        window, unsampled = self._window(page), []
        for verdict in verdicts:
            if name := verdict.fault.check:
                evaluated = len(page) if verdict.judged is None else verdict.judged.true_count
                failed, counts = verdict.failed.true_count, window.counts[name]
                first = page.positions.filter(verdict.failed)[:POSITIONS_KEPT].to_pylist() if failed else []
                counts.add(evaluated, failed, first)
                self._counts[name].add(evaluated, failed, first)
                if failed and not verdict.gates and len(counts.first_let_in) < POSITIONS_KEPT:
                    unsampled.append((counts, verdict.failed))
        if unsampled:
            self._sample(page, unsampled, any_of((each.failed for each in verdicts if each.gates), len(page)), key)

    def results(self, quality: Quality, *, read_all: bool) -> tuple[CheckResult, ...]:
        """A run rule has no verdict on a run that stopped before the input's end."""
        return tuple(self._result(check, quality, read_all) for check in self._checks)

    def _window(self, page: MaskedPage) -> Window:
        opens = int(self.elapsed // WINDOW_SECS) * WINDOW_SECS
        if not self.windows or self.windows[-1].opens != opens:
            self.windows.append(Window(opens, page.positions[0].as_py()))
        return self.windows[-1]

    def _sample(
        self,
        page: MaskedPage,
        failures: Iterable[tuple[Counts, pa.BooleanArray]],
        kept_out: pa.BooleanArray,
        key: Sequence[str],
    ) -> None:
        sampled: dict[int, int] = {}
        for counts, failed in failures:
            rows = pc.indices_nonzero(pc.and_not(failed, kept_out))[:POSITIONS_KEPT]
            positions = page.positions.take(rows).to_pylist()
            counts.first_let_in = _first(counts.first_let_in + positions)
            sampled |= zip(positions, rows.to_pylist(), strict=True)
        names = key or [name for name in page.columns if fold(name) in self._may_be_key]
        for name in names if sampled else ():
            texts = to_text(page.columns[name].values.take(list(sampled.values()))).to_pylist()
            for position, text in zip(sampled, texts, strict=True):
                self.keys.setdefault(position, {})[name] = text

    def _result(self, check: Check, quality: Quality, read_all: bool) -> CheckResult:
        error = quality.unbound.get(check.name)
        if read_all and check.name in quality.run_rules and not error:
            return quality.run_rules[check.name].result(check)
        counts = self._counts[check.name]
        return CheckResult(
            **asdict(check),
            evaluated=counts.evaluated,
            failed=counts.failed,
            passed=not error and check.is_met(counts.evaluated, counts.failed),
            first_failures=tuple(counts.first_failures),
            note=f"cannot be evaluated: {error.message}" if error else None if counts.evaluated else NO_ROWS,
        )


def _first(positions: list[int]) -> list[int]:
    return sorted(positions)[:POSITIONS_KEPT]
