"""The faults that the monitors find: anomalies, and changes of shape that break readers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.impact.faults.drift import drift_fault
from faucet_dagster.impact.faults.fault import Clearances, Fault, Kind, fault_id, table_of
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.tables.cases import CaseEvent
from faucet_dagster.ledger.tables.observations import Observation
from faucet_dagster.monitors.open_findings import open_anomalies, open_breaks


def monitor_faults(ledger: Ledger, history: Sequence[CaseEvent], cleared: Clearances) -> Iterator[Fault]:
    """A monitor tells only what stands now, so a fault that has ended is known from the `history` alone."""
    breaks = (replace(drift_fault(event), kind=Kind.MONITOR) for event in open_breaks(ledger))
    faults = (*map(_of_anomaly, open_anomalies(ledger)), *breaks)
    standing = {fault.id: fault for fault in faults if fault.id not in cleared}
    last = {event.case_id: event for event in history}
    openings = {event.case_id: event for event in history if (event.kind, event.action) == (Kind.MONITOR, "opened")}
    for opening in openings.values():
        ending = cleared.get(opening.case_id) or last[opening.case_id]
        if opening.case_id in standing:
            if ending is opening:
                standing[opening.case_id] = replace(standing[opening.case_id], opened_at=opening.happened_at)
        elif ending is opening:
            yield _recorded(opening).closed(datetime.now(UTC), "the monitor no longer finds it, or it was accepted")
        else:
            yield _recorded(opening).closed(ending.happened_at, ending.reason)
    yield from standing.values()


def _of_anomaly(row: Observation) -> Fault:
    return Fault(
        id=fault_id(table_of(row), row.metric_name, row.partition_date),
        kind=Kind.MONITOR,
        dataset=table_of(row),
        columns=(row.column_name,) if row.column_name else (),
        cause=f"the monitor found an anomaly in {row.metric_name} on {row.partition_date}",
        opened_at=row.collected_at,
    )


def _recorded(opening: CaseEvent) -> Fault:
    return Fault(
        id=opening.case_id,
        kind=Kind(opening.kind),
        dataset=Dataset(opening.table_namespace, opening.table_name),
        columns=opening.column_names,
        cause=opening.reason,
        opened_at=opening.happened_at,
    )
