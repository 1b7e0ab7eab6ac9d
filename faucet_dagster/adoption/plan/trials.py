"""Dry runs: one as the next run would go, and one that gets past all that keeps the rows from being judged."""

import tempfile
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from faucet_dagster.adoption.plan.result import NextRun, Outcome
from faucet_dagster.connectors.config import SinkBlock
from faucet_dagster.connectors.protocol import Sink, WriteMode
from faucet_dagster.core.errors import AbortError, FaucetError, RunError, as_faucet_error
from faucet_dagster.engine.attempt import Attempt
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.engine.consistency import declared_key
from faucet_dagster.engine.job import Ends, Job
from faucet_dagster.engine.report import Run
from faucet_dagster.engine.run_record import RunRecord
from faucet_dagster.engine.state.models import State
from faucet_dagster.engine.state.outline import Outline
from faucet_dagster.engine.state.store import Store
from faucet_dagster.guardrails.drift.config import OnDrift
from faucet_dagster.guardrails.drift.finding import Drift
from faucet_dagster.guardrails.quality.config import RUN_RULES
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.jobs import job_of

if TYPE_CHECKING:
    from faucet_dagster.guardrails.suppress.stage import Erased

_NEEDED_TO_JUDGE = ("source", "transforms", "quality", "contract")


@dataclass(frozen=True)
class Trial:
    """What a dry run found. With an outcome that is unknown, the error says what was not at hand.

    `inputs` are the source's columns, if it got that far, and the `outline` has counts if it `judged` every row.
    """

    ending: NextRun
    inputs: dict[str, pa.DataType] | None = None
    outline: Outline | None = None
    judged: bool = False
    lacks_source: bool = False
    drift: tuple[Drift, ...] = ()
    broken_checks: tuple[str, ...] = ()


def next_run(pipeline: Pipeline, limit: int | None) -> Trial:
    try:
        job = job_of(pipeline, dry_run=True, limit=limit)
    except FaucetError as error:
        return Trial(NextRun(Outcome.UNKNOWN, error.message))
    return _tried(job)


def whole_input(pipeline: Pipeline, state: State, limit: int | None) -> Trial:
    """A dry run of all the source, bound by no earlier contract or key. It needs no target, and none of its secrets.

    A masking key that is not at hand has its reference for a stand-in, which changes no count.
    """
    try:
        job = job_of(pipeline, dry_run=True, limit=limit, needed=_NEEDED_TO_JUDGE)
    except FaucetError as error:
        return Trial(NextRun(Outcome.UNKNOWN, error.message), lacks_source=True)
    with tempfile.TemporaryDirectory(prefix="faucet-") as scratch:
        store = Store(Path(scratch), "plan")
        with store.locked():
            store.save_state(State(accepted=state.accepted, masked_fields_seen=state.masked_fields_seen))
        sink, dlq = (_unwritten(Path(scratch), name) for name in ("target", "dlq"))
        ends = Ends(job.ends.source, sink, dlq if job.ends.dlq else None)
        return _tried(replace(job, config=_lenient(job.config), ends=ends, store=store, erased=lambda: _erased(job)))


def _tried(job: Job) -> Trial:
    whole = job
    if job.limit:
        job = replace(job, config=_without_run_rules(job.config), written=_without_run_rules(job.written))
    run = Run(
        pipeline=job.name,
        run_id=str(uuid.uuid4()),
        started_at=datetime.now(UTC),
        dry_run=True,
        write_mode=job.write_mode,
        inputs=job.inputs,
        target=job.target,
        quarantine=None,
        input_signature=None,
    )
    attempt, error = Attempt(job, run, lambda rows: None), None
    try:
        attempt.execute()
    except Exception as cause:
        error = as_faucet_error(cause)
    record = attempt.record
    ending = NextRun(_outcome(error, record), job.explain(error) if error else None)
    if not (record.reading and record.reading.has_records):
        return Trial(ending, lacks_source=ending.outcome is Outcome.UNKNOWN and record.feed is not None)
    inputs = {column.name: column.type for column in record.reading.types.columns}
    if not (stages := record.stages):
        return Trial(ending, inputs)
    types = dict(zip(stages.schema.names, stages.schema.types, strict=True))
    outline = Outline.of(whole.written, whole.config, stages.trace, types, stages.key)
    if not (record.feed and record.feed.is_done):
        return Trial(ending, inputs, outline)
    results = record.tally.results(record.quality, read_all=True)
    counted = outline.counted(results, record.rows if record.committed else None)
    broken = (job.hide(f"{name} cannot be evaluated: {why.message}") for name, why in record.quality.unbound.items())
    drift = tuple(record.reading.drift.findings)
    return Trial(ending, inputs, counted, judged=True, drift=drift, broken_checks=tuple(broken))


def _outcome(error: FaucetError | None, record: RunRecord) -> Outcome:
    """An end that is missing, does not answer or lacks its driver says nothing of the edit."""
    if error is None:
        return Outcome.SUCCEEDS
    if isinstance(error, RunError):
        return Outcome.UNKNOWN if error.retryable else Outcome.FAILS
    if isinstance(error, AbortError):
        return Outcome.ABORTS
    return Outcome.REFUSED if error.at[1:] or record.reading else Outcome.UNKNOWN


def _lenient(config: EngineConfig) -> EngineConfig:
    drift, sink = config.drift, config.sink
    if drift.on_drift is OnDrift.FAIL:
        drift = drift.model_copy(update={"on_drift": OnDrift.WARN})
    if sink.config.write_mode is WriteMode.MERGE and not declared_key(config):  # Only the table could tell its key.
        sink = sink.model_copy(update={"config": sink.config.model_copy(update={"write_mode": WriteMode.APPEND})})
    return config.model_copy(update={"drift": drift, "sink": sink})


def _without_run_rules(config: EngineConfig) -> EngineConfig:
    """A part of the input says nothing of them."""
    checks = tuple(check for check in config.quality.checks if check.rule.name not in RUN_RULES)
    return config.model_copy(update={"quality": config.quality.model_copy(update={"checks": checks})})


def _unwritten(folder: Path, name: str) -> Sink:
    return SinkBlock.model_validate({"type": "jsonl", "config": {"path": f"{name}.jsonl"}}).config.sink(folder)


def _erased(job: Job) -> "Erased | None":
    """Without the erasure's key, their rows are counted with the others. None is stored or shown."""
    with suppress(FaucetError):
        return job.erased()
    return None
