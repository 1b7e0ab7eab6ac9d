"""Whether a run that has judged all of its rows may commit.

Nothing here stops a run before its end, so that the counts in the report never depend on the page size.
"""

from collections.abc import Sequence
from fractions import Fraction

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.errors import AbortError
from faucet_dagster.engine.delivery.quarantining import Quarantined
from faucet_dagster.engine.job import Job
from faucet_dagster.guardrails.check import CheckResult, OnFailure


def first_refusal(
    job: Job, checks: Sequence[CheckResult], quarantined: Quarantined, *, read: int, good: int
) -> AbortError | None:
    if failed := [check for check in checks if check.on_failure is OnFailure.ABORT and not check.passed]:
        place = next(place for place, check in job.written.placed_checks() if check.name == failed[0].name)
        return AbortError(f"{'; '.join(map(_failure, failed))}. Correct the input, or the check.", at=place)
    bad, dlq = quarantined.by_reason.total(), job.config.dlq
    if not bad:
        return None
    first = quarantined.preview[0]
    summary = (
        f"{bad:,} of {read:,} rows are bad (the first, at index {first['record_index']}: {first['error']['message']})"
    )
    if dlq is None:
        return AbortError(f"{summary}, and the pipeline has no dlq. Add one, or correct the input.")
    if dlq.max_rows is not None and bad > dlq.max_rows:
        return AbortError(f"{summary}, over the limit. Correct the input, or raise it.", at=("dlq", "max_rows"))
    if dlq.max_rate is not None and bad > Fraction(dlq.max_rate) * read:
        return AbortError(f"{summary}, over the limit. Correct the input, or raise it.", at=("dlq", "max_rate"))
    if job.write_mode is WriteMode.REPLACE and not good:
        accept = ", or take the change with: faucet-dagster drift accept FILE" if first["reason"] == "drift" else "."
        return AbortError(f"{summary}, and no row is left, so the target would be emptied. Correct the input{accept}")
    return None


def _failure(check: CheckResult) -> str:
    if not check.first_failures:
        return f"the check {check.name} did not pass ({check.note})"
    places = ", ".join(map(str, check.first_failures))
    counts = f"{check.failed:,} of {check.evaluated:,} rows (first at index {places})"
    limit = f", more than its threshold of {check.threshold} allows" if check.threshold < 1 else ""
    return f"the check {check.name} failed on {counts}{limit}"
