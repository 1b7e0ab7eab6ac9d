"""A case is a fault with a decision for each dataset downstream. It is in force as soon as its load has ended."""

import re
from dataclasses import dataclass, replace

from faucet_dagster.core.names import fold
from faucet_dagster.impact.certificate import digest
from faucet_dagster.impact.decisions import Decision, impact_of
from faucet_dagster.impact.faults.fault import Fault, Kind
from faucet_dagster.impact.faults.history import all_faults, open_faults
from faucet_dagster.lineage.graph.graph import ColumnGraph, Field
from faucet_dagster.project.estate import Estate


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
    faults = open_faults(estate)
    if not faults:
        return []
    graph = graph or estate.graph()
    return [case_of(fault, graph) for fault in faults]


def closed_cases(estate: Estate) -> list[Case]:
    """Oldest first. Of a monitor's, only those that were put on the record while they were open."""
    return [_undecided(fault) for fault in all_faults(estate) if fault.closed_at is not None]


def case_of(fault: Fault, graph: ColumnGraph) -> Case:
    if (node := graph.node_of(fault.dataset)) is None:
        return replace(_undecided(fault), evidence=digest({"case": fault.id}))
    columns = _fed_by_input(fault, graph, node) if fault.kind is Kind.DRIFT else fault.columns
    starts = list(dict.fromkeys(Field(node, graph.nodes[node].column(name) or name) for name in columns))
    impacts = [impact_of(graph, start) for start in starts or [Field(node, None)]]
    decisions = tuple(decision for impact in impacts for decision in impact.decisions.values())
    steps = sorted({step.digest for impact in impacts for step in impact.searched})
    verdicts = sorted((decision.field, decision.consumer, decision.decision) for decision in decisions)
    return Case(
        **vars(fault) | {"columns": tuple(str(start.column) for start in starts)},
        fields=tuple(map(graph.name, starts or [Field(node, None)])),
        evidence=digest({"case": fault.id, "steps": steps, "decisions": verdicts}),
        decisions=decisions,
    )


def _undecided(fault: Fault) -> Case:
    return Case(**vars(fault), fields=tuple(f"{fault.dataset.name}.{name}" for name in fault.columns or "*"))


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
