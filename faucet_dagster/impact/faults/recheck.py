"""Judges a whole target by the check that opened a case. Under append and merge, a good load alone proves nothing."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import InstanceOf

from faucet_dagster.connectors.config import SinkBlock, SourceBlock
from faucet_dagster.connectors.protocol import Source, SourceConfig
from faucet_dagster.core.attribution import tagged
from faucet_dagster.core.errors import FaucetError, RunError
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.engine.job import Ends, Job
from faucet_dagster.engine.run import run
from faucet_dagster.engine.state.store import Store
from faucet_dagster.guardrails.quality.config import QualityConfig
from faucet_dagster.impact.faults.fault import Fault
from faucet_dagster.impact.faults.history import all_faults, case_event, record_cases
from faucet_dagster.ledger.tables.cases import CaseEvent
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.attributing import work_tag
from faucet_dagster.project.runs.jobs import explained, sinks_job


class _WholeTarget(SourceConfig):
    table: InstanceOf[Source]

    def source(self, folder: Path) -> Source:
        return self.table


def settled_faults(estate: Estate, pipelines: Sequence[Pipeline], warn: Callable[[str], None]) -> list[Fault]:
    """All faults, put on the record. A table is rechecked once after each good load that left earlier rows in it."""
    faults = all_faults(estate)
    record_cases(estate, faults)
    mended = [fault for fault in faults if fault.mended_at and not fault.closed_at and can_recheck(fault, pipelines)]
    upheld = estate.ledger.rows(CaseEvent, {"action": ["upheld"]}) if mended else []
    tried_at = {event.case_id: event.happened_at for event in upheld}
    due = [fault for fault in mended if fault.mended_at and tried_at.get(fault.id, fault.opened_at) < fault.mended_at]
    for fault in due:
        try:
            recheck(estate, fault, pipelines)
        except FaucetError as error:
            warn(f"The case {fault.id} stays open, as its table was not checked: {error.message}")
    return all_faults(estate) if due else faults


def can_recheck(fault: Fault, pipelines: Sequence[Pipeline]) -> bool:
    """The target does not have the values from before masking."""
    for config in (pipeline.config for pipeline in pipelines if pipeline.name == fault.pipeline):
        on_raw = {entry.check.name for entry in config.quality.checks if entry.before_masking}
        return bool(fault.columns) and fault.check in {check.name for check in config.checks} - on_raw
    return False


def recheck(estate: Estate, fault: Fault, pipelines: Sequence[Pipeline]) -> CaseEvent:
    """Records the outcome as of the time when it began, so that a bad load in the meantime opens a new case.

    A partition's case is judged by that partition's rows.
    """
    pipeline = next(pipeline for pipeline in pipelines if pipeline.name == fault.pipeline)
    if fault.partition and pipeline.is_many:
        pipeline = pipeline.for_partition(fault.partition)
    job = sinks_job(pipeline, dry_run=True)
    if job.target != fault.dataset:
        raise RunError(f"{pipeline.name} no longer writes {fault.dataset.name}. An approver can close the case.")
    with tempfile.TemporaryDirectory() as folder, tagged(replace(work_tag(pipeline), pipeline="recheck")):
        report = run(explained(job, lambda job: _over_target(job, str(fault.check), Path(folder))), (), lambda _: None)
    result = next(check for check in report.checks if check.name == fault.check)
    if report.stop and result.passed:
        raise RunError(report.stop.message)
    whole = "the whole partition" if job.partition else "the whole table"
    if result.passed and result.evaluated:
        event = case_event(fault, "cleared", f"{whole} passed the check", report.started_at)
    else:
        extent = result.note or f"{result.failed:,} of {result.evaluated:,} rows fail"
        event = case_event(fault, "upheld", f"{whole} did not pass the check: {extent}", report.started_at)
    estate.ledger.record([event])
    return event


def _over_target(job: Job, check: str, scratch: Path) -> Job:
    """A dry run that reads the target, with that check and no other stage."""
    if (table := job.ends.sink.source()) is None:
        raise RunError("the target is not there. Load it.", at=("sink",))
    entries = tuple(entry for entry in job.config.quality.checks if entry.check.name == check)
    nowhere = SinkBlock.model_validate({"type": "jsonl", "config": {"path": "unwritten.jsonl"}})
    config = EngineConfig.model_construct(
        source=SourceBlock.model_construct(type=job.config.sink.type, config=_WholeTarget(table=table)),
        sink=nowhere,
        quality=QualityConfig.model_construct(checks=entries),
        contract=None if entries else job.config.contract,
    )
    if own := job.partition:
        rows = own.rows if job.ends.sink.is_table else None
        job = replace(job, partition=replace(own, rows=rows, filters=True))
    return replace(job, config=config, written=config, ends=Ends.of(config, scratch), store=Store(scratch, job.name))
