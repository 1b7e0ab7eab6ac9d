"""A case is a fault in some columns of one table, with a decision for each dataset downstream.

Cases follow from other rows of the ledger: one is in force as soon as its load has ended, and reading writes nothing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.impact.certificate import digest
from faucet_dagster.impact.decisions import Decision, Impact, Verdict, impact_of
from faucet_dagster.impact.faults import (
    Clearances,
    Fault,
    Kind,
    anomaly_fault,
    break_fault,
    check_faults,
    drift_faults,
)
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.cases import CaseEvent
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.quality import QualityResult
from faucet_dagster.ledger.tables.runs import RunRow
from faucet_dagster.lineage.graph.graph import ColumnGraph, Field
from faucet_dagster.monitors.standing import open_anomalies, open_breaks
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.state_store import store_of


@dataclass(frozen=True, kw_only=True)
class Case(Fault):
    """Its `columns` are the table's own, and its `fields` the same as `DATASET.COLUMN`, with `*` for the rows.

    `evidence` is a digest of the case and of the lineage that was searched. A closed case has none, and no decisions.
    Nor has one on a dataset that lineage does not know, which clears nobody.
    """

    fields: tuple[str, ...]
    evidence: str = ""
    decisions: tuple[Decision, ...] = ()


def open_cases(estate: Estate, graph: ColumnGraph | None = None) -> list[Case]:
    """Oldest first."""
    faults = [fault for fault in all_faults(estate) if fault.closed_at is None]
    if not faults:
        return []
    graph = graph or estate.graph()
    return [case_of(fault, graph) for fault in faults]


def closed_cases(estate: Estate) -> list[Case]:
    """Oldest first. Of a monitor's, only those that were put on the record while they were open."""
    return [_undecided(fault) for fault in all_faults(estate) if fault.closed_at is not None]


def record_cases(estate: Estate, faults: Sequence[Fault] | None = None) -> None:
    """Puts on the record each opening and closing that is not there yet."""
    last = {event.case_id: event.action for event in _turns(estate.ledger)}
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


def all_faults(estate: Estate) -> list[Fault]:
    ledger, events = estate.ledger, _turns(estate.ledger)
    cleared = {event.case_id: event for event in events if event.action == "cleared"}
    ended = {event.case_id: event for event in events if event.action != "opened"}
    faults = [*_of_checks(ledger, cleared), *_of_drift(estate, ended), *_of_monitors(ledger, events, cleared)]
    return sorted(faults, key=lambda fault: (fault.opened_at, fault.id))


def _turns(ledger: Ledger) -> list[CaseEvent]:
    return ledger.rows(CaseEvent, {"action": ["opened", "closed", "cleared"]})


def _of_checks(ledger: Ledger, cleared: Clearances) -> Iterator[Fault]:
    """The runs are read before their results, so that one which ends in between does not seem to have had no check."""
    if missed := ledger.rows(QualityResult, {"on_failure": ["warn"], "check_passed": [False], "landed": [True]}):
        where = {name: {getattr(row, name) for row in missed} for name in ("table_name", "check_name")}
        if any(row.pipeline is None for row in missed):
            del where["check_name"]  # Only its other checks show that a monitor has looked at a table.
        runs = ledger.rows(RunRow, {"table_name": where["table_name"]})
        yield from check_faults(ledger.rows(QualityResult, where, since=missed[0].evaluated_at), runs, cleared)


def _of_drift(estate: Estate, ended: Clearances) -> Iterator[Fault]:
    ledger = estate.ledger
    if events := [event for event in ledger.rows(DriftEvent, {"is_safe": [False]}) if event.pipeline]:
        runs = ledger.rows(RunRow, {"table_name": {event.table_name for event in events}})
        acceptances = ledger.rows(AuditEntry, {"topic": ["drift"], "action": ["accept"]})
        owners = {(event.pipeline, event.partition_key) for event in events}
        states = {(name, partition): store_of(estate, str(name), partition).state() for name, partition in owners}
        yield from drift_faults(events, runs, acceptances, states, ended)


def _of_monitors(ledger: Ledger, events: list[CaseEvent], cleared: Clearances) -> Iterator[Fault]:
    found = (*map(anomaly_fault, open_anomalies(ledger)), *map(break_fault, open_breaks(ledger)))
    standing = {fault.id: fault for fault in found if fault.id not in cleared}
    last = {event.case_id: event for event in events}
    for opening in {e.case_id: e for e in events if (e.kind, e.action) == (Kind.MONITOR, "opened")}.values():
        ending = cleared.get(opening.case_id) or last[opening.case_id]
        if opening.case_id in standing:
            if ending is opening:
                standing[opening.case_id] = replace(standing[opening.case_id], opened_at=opening.happened_at)
        elif ending is opening:
            yield _recorded(opening).closed(datetime.now(UTC), "the monitor no longer finds it, or it was accepted")
        else:
            yield _recorded(opening).closed(ending.happened_at, ending.reason)
    yield from standing.values()


def _recorded(opening: CaseEvent) -> Fault:
    return Fault(
        id=opening.case_id,
        kind=Kind(opening.kind),
        dataset=Dataset(opening.table_namespace, opening.table_name),
        columns=opening.column_names,
        cause=opening.reason,
        opened_at=opening.happened_at,
    )


def _undecided(fault: Fault) -> Case:
    return Case(**vars(fault), fields=tuple(f"{fault.dataset.name}.{name}" for name in fault.columns or "*"))


def case_of(fault: Fault, graph: ColumnGraph) -> Case:
    if (node := graph.node_of(fault.dataset)) is None:
        return replace(_undecided(fault), evidence=digest({"case": fault.id}))
    columns = _fed_by_input(fault, graph, node) if fault.kind is Kind.DRIFT else fault.columns
    starts = list(dict.fromkeys(Field(node, graph.nodes[node].column(name) or name) for name in columns))
    impacts = [_impact(graph, start) for start in starts or [Field(node, None)]]
    decisions = tuple(decision for impact in impacts for decision in impact.decisions.values())
    steps = sorted({step.digest for impact in impacts for step in impact.searched})
    return Case(
        **vars(fault) | {"columns": tuple(str(start.column) for start in starts)},
        fields=tuple(map(graph.name, starts or [Field(node, None)])),
        evidence=digest({"case": fault.id, "steps": steps, "decisions": sorted(map(_told, decisions))}),
        decisions=decisions,
    )


def _told(decision: Decision) -> tuple[str, str, str]:
    return decision.field, decision.consumer, decision.decision


def _impact(graph: ColumnGraph, start: Field) -> Impact:
    """A column that lineage does not know has no edge, and that proves nothing."""
    impact, table = impact_of(graph, start), graph.nodes[start.node]
    if start.column is None or table.column(start.column):
        return impact
    reason = f"lineage knows no column '{start.column}' of {table.label}, and so cannot say who reads it"
    doubted = {
        node: replace(each, decision=Verdict.INCOMPLETE, path=(table.label,), reason=reason)
        for node, each in impact.decisions.items()
    }
    return replace(impact, decisions=doubted)


def _fed_by_input(fault: Fault, graph: ColumnGraph, node: int) -> tuple[str, ...]:
    """The table's columns that drift in the input reaches, and none if it reaches a filter.

    A column that the input lacks has no edge. What it fed has none either, or names it in its expression.
    """
    steps = [step for step in graph.makers[node] if step.job == f"run:{fault.pipeline}"]
    links, table = [link for step in steps for link in step.links], graph.nodes[node]
    linked = {link.column for link in links}
    reached = [column.name for column in table.columns if steps and column.name not in linked]
    reached += (column for name in fault.columns if (column := table.column(name)))
    names = {fold(name).split(".")[0] for name in (*fault.columns, *reached)}
    for link in links:
        is_named = any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", fold(link.expression)) for name in names)
        if is_named or fold(link.source_column or "") in names:
            if link.column is None:
                return ()
            reached.append(link.column)
    return tuple(dict.fromkeys(reached)) or fault.columns
