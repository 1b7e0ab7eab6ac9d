"""Whether a run that has judged all of its rows may commit.

Nothing here stops a run before its end, so that the counts in the report never depend on the page size.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.errors import AbortError
from faucet_dagster.engine.config import DlqBlock
from faucet_dagster.engine.delivery.quarantining import Quarantined
from faucet_dagster.guardrails.check import CheckResult, OnFailure


def refusals(
    checks: Sequence[CheckResult], quarantine: Quarantined, dlq: DlqBlock | None, mode: WriteMode, read: int, good: int
) -> Iterator[AbortError]:
    failed = [check for check in checks if check.on_failure is OnFailure.ABORT and not check.passed]
    if failed:
        yield AbortError(f"{'; '.join(map(_failure, failed))}. Correct the input, or the check.")
    bad = quarantine.by_reason.total()
    if not bad:
        return
    first = quarantine.preview[0]
    summary = (
        f"{bad:,} of {read:,} rows are bad (the first, at index {first['record_index']}: {first['error']['message']})"
    )
    if dlq is None:
        yield AbortError(f"{summary}, and the pipeline has no dlq. Add one, or correct the input.")
    elif dlq.max_rows is not None and bad > dlq.max_rows:
        yield AbortError(f"{summary}, over the limit. Correct the input, or raise it.", at=("dlq", "max_rows"))
    elif dlq.max_rate is not None and bad > Fraction(dlq.max_rate) * read:
        yield AbortError(f"{summary}, over the limit. Correct the input, or raise it.", at=("dlq", "max_rate"))
    if mode is WriteMode.REPLACE and not good:
        yield AbortError(f"{summary}, and no row is left, so the target would be emptied. Correct the input.")


def _failure(check: CheckResult) -> str:
    if not check.first_failures:
        return f"the check {check.name} did not pass ({check.note})"
    places = ", ".join(map(str, check.first_failures))
    return f"the check {check.name} failed on {check.failed:,} of {check.evaluated:,} rows (first at index {places})"
