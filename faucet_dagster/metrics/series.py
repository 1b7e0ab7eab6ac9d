"""What a run adds to each metric. The observer labels it all with the pipeline."""

from collections.abc import Iterator
from dataclasses import asdict

from faucet_dagster.core.page import Reason
from faucet_dagster.engine.replay.replaying import ReplayReport
from faucet_dagster.engine.report import Run, RunReport, Status
from faucet_dagster.guardrails.check import CheckResult
from faucet_dagster.guardrails.drift.finding import DriftKind
from faucet_dagster.guardrails.quality.config import RUN_RULES
from faucet_dagster.guardrails.sla.judge import SlaKind
from faucet_dagster.metrics.catalog import QUALITY_GAUGES, Metric, Sample


def samples_at_start(run: Run) -> Iterator[Sample]:
    """Zeros, since `increase()` cannot see the step that brings a series into being."""
    yield Sample(Metric.FIRST_SEEN, {}, run.started_at.timestamp())
    for status in Status:
        yield Sample(Metric.RUNS, {"status": status}, 0)
    for sla in SlaKind:
        yield Sample(Metric.SLA_MISSES, {"kind": sla}, 0)
    for drift in DriftKind:
        for safe in ("true", "false"):
            yield Sample(Metric.DRIFT, {"kind": drift, "safe": safe}, 0)
    for reason in Reason if run.quarantine else ():
        yield Sample(Metric.ROWS_QUARANTINED, {"reason": reason}, 0)
    if run.quarantine:
        yield from samples_of_replay(ReplayReport(run.pipeline, dry_run=False))


def samples_at_end(report: RunReport) -> Iterator[Sample]:
    """A counter's sample is what to add to it, and a gauge's is its new value."""
    yield from (*_of_run(report), *_of_rows(report), *_of_checks(report), *_of_other_guardrails(report))
    if _has_verdicts(report):
        yield from _scores(report)


def gauges_replaced(report: RunReport) -> tuple[Metric, ...]:
    """The gauges of which a run gives every series, so that one of a removed check or limit goes too."""
    return (Metric.MAX_STALENESS, *(QUALITY_GAUGES if _has_verdicts(report) else ()))


def samples_of_replay(report: ReplayReport) -> Iterator[Sample]:
    """Its rows were read by an earlier run, and have their fate there."""
    yield Sample(Metric.ROWS_WRITTEN, {}, report.written)
    outcomes = {
        "written": report.written,
        "filtered": report.filtered,
        "suppressed": report.suppressed,
        "superseded": report.superseded,
        "failed_again": sum(left.envelopes for left in report.failed_again),
        "not_replayable": sum(left.envelopes for left in report.not_replayable),
    }
    for outcome, envelopes in outcomes.items():
        yield Sample(Metric.REPLAYED, {"outcome": outcome}, envelopes)


def _of_run(report: RunReport) -> Iterator[Sample]:
    yield Sample(Metric.RUNS, {"status": report.status}, 1)
    yield Sample(Metric.LAST_RUN, {}, report.ended_at.timestamp())
    yield Sample(Metric.LAST_DURATION, {}, (report.ended_at - report.started_at).total_seconds())
    yield Sample(Metric.LAST_SUCCEEDED, {}, report.succeeded)
    if report.succeeded:
        yield Sample(Metric.LAST_SUCCESS, {}, report.ended_at.timestamp())
    if report.succeeded and report.rows.read:
        yield Sample(Metric.LAST_QUARANTINE_RATIO, {}, report.rows.quarantined / report.rows.read)
    if report.max_staleness_secs:
        yield Sample(Metric.MAX_STALENESS, {}, report.max_staleness_secs)


def _of_rows(report: RunReport) -> Iterator[Sample]:
    fates = asdict(report.rows) | {"rolled_back": report.rolled_back}
    yield Sample(Metric.ROWS_READ, {}, fates.pop("read"))
    yield Sample(Metric.ROWS_WRITTEN, {}, report.rows.written)
    for fate, rows in fates.items():
        yield Sample(Metric.ROWS, {"fate": fate}, rows)
    for reason, rows in report.quarantined_by_reason.items():
        yield Sample(Metric.ROWS_QUARANTINED, {"reason": reason}, rows)


def _of_checks(report: RunReport) -> Iterator[Sample]:
    for check in report.checks:
        yield Sample(Metric.CHECKS_FAILED, {"check": check.name}, int(not check.passed))
        if check.guardrail is Reason.CONTRACT:
            yield Sample(Metric.BREACHES, {"field": check.field or "", "mode": check.on_failure}, check.failed)
        else:
            passed, failed = _outcomes(check)
            yield Sample(Metric.ROWS_CHECKED, {"check": check.name, "outcome": "pass"}, passed)
            yield Sample(Metric.ROWS_CHECKED, {"check": check.name, "outcome": "fail"}, failed)


def _outcomes(check: CheckResult) -> tuple[int, int]:
    """How many rows passed and failed. A run rule judges no row, and counts as one, as it does in the ledger."""
    if check.rule in RUN_RULES:
        return int(check.passed), int(not check.passed)
    return check.evaluated - check.failed, check.failed


def _has_verdicts(report: RunReport) -> bool:
    """A run that read nothing must not end an alert on the rows before it."""
    return bool(report.rows.read) or not all(check.passed for check in report.checks)


def _scores(report: RunReport) -> Iterator[Sample]:
    for check in report.checks:
        labels = {"check": check.name, "dimension": check.dimension, "on_failure": check.on_failure}
        yield Sample(Metric.THRESHOLD, labels, float(check.threshold))
        yield Sample(Metric.THRESHOLD_MET, labels, check.passed)
        if check.evaluated:
            passed, failed = _outcomes(check)
            yield Sample(Metric.SCORE, labels, passed / (passed + failed))


def _of_other_guardrails(report: RunReport) -> Iterator[Sample]:
    for drift in report.drift:
        labels = {"kind": drift.kind, "safe": str(drift.safe).lower()}
        yield Sample(Metric.DRIFT, labels, 1)
        yield Sample(Metric.LAST_DRIFT, labels, report.ended_at.timestamp())
    for sla in report.sla:
        yield Sample(Metric.SLA_MISSES, {"kind": sla.kind}, int(not sla.met))
        if not sla.met:
            yield Sample(Metric.LAST_SLA_MISS, {"kind": sla.kind}, report.ended_at.timestamp())
    # Until a run has committed, its column names may be a row of data.
    for masked in report.masked if report.succeeded or report.rolled_back < report.rows.read else ():
        yield Sample(Metric.MASKED, {"field": masked.field, "action": masked.action}, masked.values)
