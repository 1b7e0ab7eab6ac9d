"""What a run checks against the pipeline's state, and what it leaves there."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import pyarrow as pa

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import ConfigError, located
from faucet_dagster.core.names import FieldPath, fold, fold_path, starts_with
from faucet_dagster.core.types import element_type, kind, nested_fields
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.engine.input.reading import Reading
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.pending_drift import with_pending
from faucet_dagster.engine.quarantine.dlq_state import DlqState
from faucet_dagster.engine.report import RowCounts, Run
from faucet_dagster.engine.stages import Stages
from faucet_dagster.engine.state.models import State
from faucet_dagster.engine.state.outline import Outline
from faucet_dagster.guardrails.check import CheckResult
from faucet_dagster.guardrails.drift.config import OnDrift
from faucet_dagster.guardrails.masking.actions import fingerprint
from faucet_dagster.guardrails.masking.stage import Masking
from faucet_dagster.guardrails.sla.config import MAX_WINDOW
from faucet_dagster.transforms.trace import Trace


def key_fingerprint(config: EngineConfig) -> str | None:
    """None if no rule uses a key."""
    masking = config.masking
    if not (masking and masking.uses_key):
        return None
    return fingerprint(masking.key.get_secret_value() if masking.key else None)


def refuse_other_key(job: Job, state: State) -> None:
    before, now = state.key_fingerprint, key_fingerprint(job.config)
    if before and now and before != now and job.write_mode is not WriteMode.REPLACE:
        raise ConfigError(
            f"the target's rows were masked under another key (fingerprint {before}, now {now}), so old and new rows "
            "would not join. Restore that key, or run once with --full-refresh to replace them.",
            at=("masking", "key"),
        )


def with_key(state: State, config: EngineConfig, maskings: Iterable[Masking]) -> State:
    """A target is bound to a key from its first hash on. A rule that has matched nothing binds it to none."""
    has_hashed = any(masking.has_hashed for masking in maskings)
    return state.model_copy(update={"key_fingerprint": key_fingerprint(config)}) if has_hashed else state


def dlq_state_for_run(state: State, job: Job, key: tuple[str, ...] | None) -> DlqState:
    """`key` is None for a run with no rows. One with no DLQ at hand closes no envelope by its key."""
    dlq = job.ends.dlq
    key = state.envelopes.key if key is None else key if dlq else ()
    # Envelopes that are there before the first increment are of a target that is gone, and their rows come again.
    with located("dlq"):
        starts_over = job.config.source.config.is_incremental and not state.sequence and bool(dlq and dlq.source())
    return state.envelopes.for_run(key, replaces=starts_over or job.write_mode is WriteMode.REPLACE)


def after_reading(state: State, job: Job, reading: Reading, trace: Trace) -> State:
    """The state that goes with any of the run's rows."""
    changes = {
        "key_fingerprint": None if job.write_mode is WriteMode.REPLACE else state.key_fingerprint,
        "contract": job.written.contract or state.contract,
    }
    if not reading.shown:
        return state.model_copy(update=changes)
    learned = {
        "masked_fields_seen": tuple(sorted(reading.masked_fields_seen)),
        "accepted": reading.drift.accepted,
        "vetted": _vetted(state, reading, trace),
        "last_read": _last_read(state, job, reading),
    }
    if not reading.has_records and state.last_read is not None:
        del learned["last_read"]  # With no value to go by, the types of the last run are the better ones.
    return with_pending(state, job, reading).model_copy(update=changes | learned)


def _last_read(state: State, job: Job, reading: Reading) -> pa.Schema:
    """While envelopes are open, a column that has come and gone unaccepted stays, as one of them may hold it."""
    columns = reading.types.columns
    read = (column for column in columns if (column.name,) not in reading.drift.dropped)
    fields = [(each.came_as or CameAs.JSON).field(each.name).with_type(each.type) for each in read]
    if state.envelopes.open and job.write_mode is not WriteMode.REPLACE:
        known = {fold(column.name) for column in columns}
        fields += [field for field in state.last_read or () if fold(field.name) not in known]
    return pa.schema(fields)


def after_success(state: State, job: Job, run: Run, written: int, now: datetime) -> State:
    volumes = (*state.volumes, written)[-MAX_WINDOW:] if job.is_usual else state.volumes
    last_input = run.input_signature if job.limit is None else None
    return state.model_copy(update={"last_success": now, "last_input": last_input, "volumes": volumes})


def with_outline(state: State, job: Job, stages: Stages, checks: Sequence[CheckResult], rows: RowCounts) -> State:
    """A run that read no row has shown nothing of what the pipeline does."""
    if not rows.read:
        return state
    types = dict(zip(stages.schema.names, stages.schema.types, strict=True))
    outline = Outline.of(job.written, job.config, stages.trace, types, stages.key)
    return state.model_copy(update={"outline": outline.counted(checks, rows)})


def _vetted(state: State, reading: Reading, trace: Trace) -> tuple[FieldPath, ...]:
    """A new field stays under watch until a good run has accepted it, and has looked at some of its values."""
    fields = reading.fields
    if state.vetted is not None:
        held = () if reading.drift.policy is OnDrift.EVOLVE else reading.drift.added
        filled = {
            path
            for column in reading.shown
            for path, arrow_type in nested_fields(column.learned, (column.name,))
            if kind(element_type(arrow_type)) != "null"
        }
        fields = [
            path
            for path in fields
            if path in filled and any(trace.in_output(path)) and not any(starts_with(path, new) for new in held)
        ]
    return tuple(dict.fromkeys([*(state.vetted or ()), *map(fold_path, fields)]))
