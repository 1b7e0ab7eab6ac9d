"""All of a project's faults, and the ledger's record of when each opened and closed."""

from collections.abc import Sequence
from datetime import UTC, datetime

from faucet_dagster.impact.faults.checks import check_faults
from faucet_dagster.impact.faults.drift import drift_faults
from faucet_dagster.impact.faults.fault import Fault
from faucet_dagster.impact.faults.monitors import monitor_faults
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.tables.cases import CaseEvent
from faucet_dagster.project.estate import Estate


def all_faults(estate: Estate) -> list[Fault]:
    """Oldest first. Reading them writes nothing."""
    ledger, history = estate.ledger, _history(estate.ledger)
    cleared = {event.case_id: event for event in history if event.action == "cleared"}
    ended = {event.case_id: event for event in history if event.action != "opened"}
    faults = [*check_faults(ledger, cleared), *drift_faults(estate, ended), *monitor_faults(ledger, history, cleared)]
    return sorted(faults, key=lambda fault: (fault.opened_at, fault.id))


def open_faults(estate: Estate) -> list[Fault]:
    return [fault for fault in all_faults(estate) if fault.closed_at is None]


def record_cases(estate: Estate, faults: Sequence[Fault] | None = None) -> None:
    """Puts on the record each opening and closing that is not there yet."""
    last = {event.case_id: event.action for event in _history(estate.ledger)}
    events = []
    for fault in all_faults(estate) if faults is None else faults:
        is_known_open = last.get(fault.id) == "opened"
        if fault.id not in last or (fault.closed_at is None and not is_known_open):
            at = datetime.now(UTC) if fault.id in last else fault.opened_at
            events.append(case_event(fault, "opened", fault.cause, at))
        if fault.closed_at and (is_known_open or fault.id not in last):
            events.append(case_event(fault, "closed", str(fault.outcome), fault.closed_at))
    if events:
        estate.ledger.record(events)


def case_event(fault: Fault, action: str, reason: str, at: datetime) -> CaseEvent:
    return CaseEvent(
        case_id=fault.id,
        action=action,
        kind=fault.kind.value,
        table_namespace=fault.dataset.namespace,
        table_name=fault.dataset.name,
        column_names=fault.columns,
        reason=reason,
        happened_at=at,
    )


def _history(ledger: Ledger) -> list[CaseEvent]:
    return ledger.rows(CaseEvent, {"action": ["opened", "closed", "cleared"]})
