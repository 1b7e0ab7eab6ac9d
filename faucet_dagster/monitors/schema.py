"""Records each change of a table's shape, once."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

import pyarrow as pa

from faucet_dagster.core.identity import full_name
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.shapes import SchemaVersion
from faucet_dagster.monitors.open_findings import open_breaks, rows_of, shape_in
from faucet_dagster.monitors.shapes import Change, DriftType, Shape, changes


def watch_schema(ledger: Ledger, dataset: Dataset, schema: pa.Schema, now: datetime) -> list[DriftEvent]:
    """Records a new shape, and returns its changes. The first is no change, and an empty file has no shape."""
    last = next(reversed(ledger.rows(SchemaVersion, rows_of(dataset))), None)
    old = shape_in(last) if last else None
    new = Shape.of(schema, old)
    # Today's shape says nothing of a time before the last one was seen.
    if not new.types or new == old or (last and now <= last.observed_at):
        return []
    events = []
    if last and old:
        of_runs = [each for each in ledger.rows(DriftEvent, rows_of(dataset), since=last.recorded_at) if each.run_id]
        breaks = open_breaks(ledger, dataset)
        events = [
            _event(dataset, change, old, new, now, is_safe=change.is_safe or _mends(change, breaks, new))
            for change in changes(old, new)
            if not any(_tells_of(event, change) for event in of_runs)
        ]
    version = SchemaVersion(
        table_namespace=dataset.namespace,
        table_name=dataset.name,
        fingerprint=new.fingerprint,
        column_names=tuple(new.types),
        column_types=tuple(new.types.values()),
        field_ids=tuple(new.ids.values()),
        table_uuid=new.table_uuid,
        observed_at=now,
        recorded_at=datetime.now(UTC),
    )
    ledger.record([version, *events])
    return events


def _tells_of(event: DriftEvent, change: Change) -> bool:
    """What a run takes for a rename adds the new name to its target."""
    alike = (change.type, DriftType.RENAME) if change.type is DriftType.COLUMN_ADDED else (change.type,)
    return event.drift_type in alike and fold(event.column_name) == fold(change.column)


def _mends(change: Change, breaks: Sequence[DriftEvent], new: Shape) -> bool:
    own = (each for each in breaks if fold(each.column_name) == fold(change.column))
    return change.type is DriftType.TYPE_CHANGED and any(new.serves(each.column_name, each.old_type) for each in own)


def _event(dataset: Dataset, change: Change, old: Shape, new: Shape, now: datetime, *, is_safe: bool) -> DriftEvent:
    identity = f"{full_name(dataset)} {change.type} {change.column} {now.isoformat()}"
    return DriftEvent(
        event_id=str(uuid.uuid5(uuid.NAMESPACE_URL, identity)),
        table_namespace=dataset.namespace,
        table_name=dataset.name,
        drift_type=change.type.value,
        severity="INFO" if is_safe else "BREAKING",
        column_name=change.column,
        old_type=change.old_type,
        new_type=change.new_type,
        old_schema_fingerprint=old.fingerprint,
        new_schema_fingerprint=new.fingerprint,
        is_safe=is_safe,
        detected_at=now,
        details=str(change),
    )
