"""The drift that waits for `drift accept`.

An increment sees only some rows. Drift that an earlier run found must outlast it, or the rows that it sent to the DLQ
could never be replayed.
"""

import pyarrow as pa

from faucet_dagster.core.names import fold, path_below
from faucet_dagster.core.types import kind, widens
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.nested_types import fields_of
from faucet_dagster.engine.input.reading import Reading
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.state.models import PendingDrift, State
from faucet_dagster.guardrails.drift.config import OnDrift
from faucet_dagster.guardrails.drift.finding import Drift, DriftKind
from faucet_dagster.guardrails.types.accepted import AcceptedSchema


def with_pending(state: State, job: Job, reading: Reading) -> State:
    ruling = reading.drift
    pending = PendingDrift(findings=tuple(ruling.findings), accepted=ruling.pending) if ruling.pending else None
    if state.pending and job.config.source.config.is_incremental and not job.full_refresh:
        if _could_have_missed_all(state, reading):
            return state
        if state.envelopes.open:
            pending = _joined(state.pending, pending, reading)
    return state.model_copy(update={"pending": pending})


def _could_have_missed_all(state: State, reading: Reading) -> bool:
    """Whether the drift that waits is of a kind that this run, which finds none, could have missed."""
    if reading.drift.pending or state.accepted != reading.drift.accepted:
        return False
    # Even a table's types may go by the rows that are read, as in SQLite.
    kinds = {finding.kind for finding in state.pending.findings} if state.pending else set()
    return not reading.is_typed or (state.envelopes.open > 0 and kinds == {DriftKind.TYPE_CHANGED})


def _joined(earlier: PendingDrift, latest: PendingDrift | None, reading: Reading) -> PendingDrift | None:
    """The latest drift, and the earlier drift of each column in which all of that still waits."""
    schema = latest.accepted if latest else reading.drift.accepted
    columns = {fold(name): (name, schema.type_of(name), schema.form_of(name)) for name in schema.names}
    findings = {(each.kind, each.field): each for each in (latest.findings if latest else ())}
    for name in earlier.accepted.names:
        own = [each for each in earlier.findings if path_below(each.field, name) is not None]
        if own and all(_still_waits(each, reading) for each in own):
            before, now = earlier.accepted.type_of(name), schema.type_of(name)
            form = schema.form_of(name) if schema.form_of(name) != Form() else earlier.accepted.form_of(name)
            columns[fold(name)] = name, _holding_both(before, now), form
            for each in own:
                if not reading.has_records or (each.kind, each.field) not in findings:
                    findings[each.kind, each.field] = each
    if not findings:
        return None
    accepted = AcceptedSchema.of(columns.values()).with_leaving(set(filter(schema.is_leaving, schema.names)))
    return PendingDrift(findings=tuple(findings.values()), accepted=accepted)


def _still_waits(finding: Drift, reading: Reading) -> bool:
    """One stray value must not turn a column into text when a later run's drift is accepted."""
    if finding.kind is DriftKind.ADDED:
        is_settled = reading.drift.accepted.has(finding.field) or reading.drift.policy is OnDrift.EVOLVE
        return not (is_settled or reading.is_typed)
    has_evolved = finding.safe and reading.drift.policy is OnDrift.EVOLVE
    return finding.kind is DriftKind.TYPE_CHANGED and not has_evolved and (finding.safe or not reading.has_records)


def _holding_both(earlier: pa.DataType, latest: pa.DataType) -> pa.DataType:
    match kind(earlier), kind(latest):
        case "struct", "struct":
            before, now = fields_of(earlier), fields_of(latest)
            return pa.struct(
                {key: _holding_both(before.get(key, pa.null()), now.get(key, pa.null())) for key in now | before}
            )
        case "list", "list":
            return pa.list_(_holding_both(earlier.value_type, latest.value_type))
        case (_, "null") | ("json", _):
            return earlier
        case "string", other if other != "json":
            return earlier
    return earlier if widens(latest, earlier) else latest
