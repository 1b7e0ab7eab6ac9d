"""A run's report, as a table for a person to read."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import typer

from faucet_dagster.cli.output.columns import padded
from faucet_dagster.cli.output.streams import printable
from faucet_dagster.engine.report import RunReport
from faucet_dagster.guardrails.check import CheckResult, OnFailure
from faucet_dagster.guardrails.drift.config import OnDrift
from faucet_dagster.guardrails.sla.judge import SlaResult
from faucet_dagster.project.pipeline import Pipeline

_Row = tuple[str, str, str, str]
"""What, its result, a remark, and the result's colour."""

_CONSEQUENCES = {OnFailure.QUARANTINE: "kept out", OnFailure.ABORT: "which aborts", OnFailure.WARN: "not kept out"}


def print_summary(report: RunReport, pipeline: Pipeline) -> None:
    print(_title(report, pipeline))
    if report.stop and not (report.rows.read or report.drift):
        return
    sections: dict[str, Iterable[_Row]] = {
        "Rows": _rows(report, pipeline),
        "Masked": ((each.field, f"{each.values:,}", each.action, "") for each in report.masked),
        "Checks": map(_check, report.checks),
        "Drift": _drift(report, pipeline),
        "SLA": map(_sla, report.sla),
        "Input": _detected(report),
    }
    lines = [("" if n else title, *row) for title, rows in sections.items() for n, row in enumerate(rows)]
    cells = padded([line[:-1] for line in lines], (False, False, True, False))
    for (title, what, result, remark), (*_, colour) in zip(cells, lines, strict=True):
        shown = _styled(title, bold=True), what, _styled(result, colour), remark
        print("  ".join(shown).rstrip())


def print_line(report: RunReport, pipeline: Pipeline) -> None:
    """For one table of many: its rows, and whatever needs a look."""
    fates = asdict(report.rows) | {"rolled back": report.rolled_back}
    rows = ", ".join(f"{count:,} {fate}" for fate, count in fates.items() if count or fate in ("read", "written"))
    findings = {
        "failed": [check.name for check in report.checks if not check.passed and check.evaluated],
        "drift": [str(drift) for drift in report.drift],
        "missed": [sla.kind.value for sla in report.sla if not sla.met],
    }
    remarks = "".join(f"; {what}: {', '.join(found)}" for what, found in findings.items() if found)
    print(f"{_title(report, pipeline)}: {rows}{_styled(printable(remarks), 'yellow')}")


def _styled(text: str, colour: str = "", *, bold: bool = False) -> str:
    is_plain = not (colour or bold) or not sys.stdout.isatty() or os.environ.get("NO_COLOR")
    return text if is_plain else typer.style(text, colour or None, bold=bold or None)


def _title(report: RunReport, pipeline: Pipeline) -> str:
    seconds = (report.ended_at - report.started_at).total_seconds()
    dry = " (dry run: nothing was changed)" if report.dry_run else ""
    name = _styled(printable("@".join(filter(None, (pipeline.label, pipeline.environment)))), bold=True)
    status = _styled(report.status.value, "green" if report.succeeded else "red", bold=True)
    return f"{name} {status} in {seconds:.1f} s{dry}"


def _rows(report: RunReport, pipeline: Pipeline) -> Iterator[_Row]:
    config = pipeline.config
    yield "read", f"{report.rows.read:,}", f"from {config.source.place}", ""
    if not report.succeeded:
        has_checkpoints = report.rolled_back < report.rows.read
        remark = "after the last checkpoint" if has_checkpoints else f"{config.sink.place} is as it was"
        yield "rolled back", f"{report.rolled_back:,}", remark, "red"
        if not has_checkpoints:
            return
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in report.quarantined_by_reason.items())
    remarks = {
        "written": f"to {config.sink.place} ({report.write_mode})",
        "quarantined": f"to {config.dlq.place} ({reasons})" if config.dlq and reasons else "",
        "filtered": "by the transforms, or of other partitions" if pipeline.partition else "by the transforms",
        "deduplicated": "a later row had the same key",
    }
    for fate, count in asdict(report.rows).items():
        if fate in ("written", "quarantined") or (count and fate != "read"):
            yield fate, f"{count:,}", remarks.get(fate, ""), "yellow" if count and fate == "quarantined" else ""


def _check(check: CheckResult) -> _Row:
    tolerated = check.passed and check.on_failure is not OnFailure.QUARANTINE
    consequence = "within its threshold" if tolerated else _CONSEQUENCES[check.on_failure]
    counts = f"{check.failed:,} bad of {check.evaluated:,}, {consequence}" if check.failed else ""
    if check.passed:
        return check.name, "passed" if check.evaluated else "", check.note or counts, "green"
    return check.name, "failed", check.note or counts, "red" if check.on_failure is OnFailure.ABORT else "yellow"


def _sla(sla: SlaResult) -> _Row:
    return sla.kind, "met" if sla.met else "missed", sla.message, "green" if sla.met else "yellow"


def _detected(report: RunReport) -> Iterator[_Row]:
    if report.detected:
        yield "detected", "", ", ".join(f"{topic} {found!r}" for topic, found in report.detected.items()), ""


def _drift(report: RunReport, pipeline: Pipeline) -> Iterator[_Row]:
    for drift in report.drift:
        yield drift.field, "safe" if drift.safe else "unsafe", str(drift), "yellow" if drift.safe else "red"
        if drift.transform:
            yield "to keep its name", "", f"start the transforms with {drift.transform}", ""
    if not report.drift:
        yield "none", "", "", ""
    elif not report.dry_run and not (
        pipeline.config.drift.on_drift is OnDrift.EVOLVE and all(d.safe for d in report.drift)
    ):
        word = pipeline.name if pipeline.in_python else str(pipeline.assembly.file.path)
        picked = [word, *(("--table", pipeline.table) if pipeline.table else ())]
        picked += ("--partition", pipeline.partition.key) if pipeline.partition else ()
        yield "to accept it", "", f"faucet-dagster drift accept {shlex.join(picked)}", ""
