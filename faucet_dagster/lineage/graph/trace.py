"""Where a column's value goes, or where it comes from."""

from dataclasses import dataclass
from typing import Any

from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.graph.graph import ColumnGraph, Field, Step


@dataclass(frozen=True)
class Hop:
    source: str
    target: str
    kind: Flow
    expression: str
    masked: bool
    job: str


@dataclass(frozen=True)
class DatasetGap:
    """A gap, at the dataset that it is in."""

    dataset: str
    job: str
    problem: str
    cure: str


@dataclass(frozen=True)
class Trace:
    """`columns` come nearest first. `quarantines` may hold the value in a bad row, and `gaps` may hide more."""

    field: str
    columns: list[str]
    edges: list[Hop]
    quarantines: list[str]
    gaps: list[DatasetGap]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"edges": list(map(vars, self.edges)), "gaps": list(map(vars, self.gaps))}


def trace(graph: ColumnGraph, start: Field, *, upstream: bool = False) -> Trace:
    found, hops, queue = {start}, [], [start]
    for field in queue:
        for step, link in graph.links_to(field) if upstream else graph.links_from(field):
            if link.column is None or link.source_column is None or not link.flow.carries_value:
                continue
            source, target = Field(link.source, link.source_column), Field(step.output, link.column)
            if not graph.nodes[target.node].is_quarantine or upstream:
                ends = graph.name(source), graph.name(target)
                hops.append(Hop(*ends, link.flow, link.expression, link.masked, step.job))
            if (other := source if upstream else target) not in found:
                found.add(other)
                queue.append(other)
    nodes = dict.fromkeys(field.node for field in queue)
    steps = (step for node in nodes for step in (graph.makers if upstream else graph.readers)[node])
    aside = [node for node in nodes if graph.nodes[node].is_quarantine and node != start.node and not upstream]
    return Trace(
        field=graph.name(start),
        columns=[graph.name(field) for field in queue[1:] if field.node not in aside],
        edges=list(dict.fromkeys(hops)),
        quarantines=[graph.nodes[node].label for node in aside],
        gaps=list(dict.fromkeys(gap for step in steps for gap in gaps_in(graph, step))),
    )


def gaps_in(graph: ColumnGraph, step: Step) -> list[DatasetGap]:
    return [
        DatasetGap(graph.nodes[step.output].label, step.place or step.job, gap.problem, gap.cure) for gap in step.gaps
    ]
