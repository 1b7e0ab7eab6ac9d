"""Decides, for each dataset downstream of a column, whether that column reaches it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, partial
from typing import TypeVar

from faucet_dagster.lineage.evidence import Flow, Gap
from faucet_dagster.lineage.graph.graph import NAMING_JOB, ColumnGraph, Field, Step

MAX_PATH_SHOWN = 100
_Stop = TypeVar("_Stop")
_Way = tuple[int, str | None, Flow | None]


class Verdict(StrEnum):
    BLOCK = "BLOCK"
    INCOMPLETE = "INCOMPLETE"
    ALLOW = "ALLOW"


@dataclass(frozen=True)
class Decision:
    """The `path` of a BLOCK leads from the field, by columns, with `*` for which rows a dataset has.

    That of an INCOMPLETE leads from the gap, by datasets. `columns` are the consumer's own that are reached.
    """

    field: str
    consumer: str
    decision: Verdict
    path: tuple[str, ...]
    reason: str
    columns: tuple[str, ...] = ()


def worst_first(decisions: Iterable[Decision]) -> list[Decision]:
    order = list(Verdict)
    return sorted(decisions, key=lambda each: order.index(each.decision))


@dataclass(frozen=True)
class Impact:
    """`decisions` go by node, nearest first. `searched` are the steps on which they rest."""

    decisions: Mapping[int, Decision]
    searched: list[Step]


def impact_of(graph: ColumnGraph, start: Field) -> Impact:
    """A field with no column stands for a fault in which rows there are, such as a missing partition."""
    below = graph.below([start.node])
    reached, flows = _reach(graph, start)
    doubted, gaps = _doubt(graph, start.node, below)
    in_node: dict[int, list[Field]] = defaultdict(list)
    for field in reached:
        in_node[field.node].append(field)

    name, decisions, origin = graph.name(start), {}, graph.nodes[start.node]
    # No star was expanded to such a column, so its lack of edges proves nothing.
    is_unlisted = start.column is not None and (start.column in origin.unlisted or not origin.column(start.column))
    for node in below:
        consumer = graph.nodes[node].label
        if node == start.node or graph.nodes[node].is_quarantine:
            continue
        if fields := in_node.get(node):
            first = fields[0]
            path = _shortened([*map(graph.name, _way(reached, first))])
            columns = tuple(field.column or "*" for field in fields)
            decisions[node] = Decision(name, consumer, Verdict.BLOCK, path, _how(first, flows[first]), columns)
        elif node in doubted:
            way = _way(doubted, node)
            step, gap = gaps[way[0]]
            path = _shortened([graph.nodes[each].label for each in way])
            where = f"{path[0]} ({step.place or step.job})" if step.job != NAMING_JOB else path[0]
            reason = f"there is a gap at {where}: {gap.problem}. {gap.cure}"
            decisions[node] = Decision(name, consumer, Verdict.INCOMPLETE, path, reason)
        elif is_unlisted:
            reason = f"lineage knows no column '{start.column}' of {origin.label}, and so cannot say who reads it"
            decisions[node] = Decision(name, consumer, Verdict.INCOMPLETE, (origin.label,), reason)
        else:
            reason = "the column feeds none of its columns and decides none of its rows, and the search met no gap"
            decisions[node] = Decision(name, consumer, Verdict.ALLOW, (), reason)
    searched = [step for node in below for step in graph.makers[node]]
    return Impact(decisions, searched + [gaps[node][0] for node in _gaps_aside(doubted, below)])


def _reach(graph: ColumnGraph, start: Field) -> tuple[dict[Field, Field | None], dict[Field, Flow | None]]:
    """Each field that is reached, with the one before it and by what. Bad rows stand for every column of theirs."""
    before: dict[Field, Field | None] = {start: None}
    flows: dict[Field, Flow | None] = {}
    by_column = cache(partial(_links_by_column, graph))
    queue = [start]
    for field in queue:
        if field.column is None:
            ways: Iterable[_Way] = _from_rows(graph, field.node)
        else:
            ways = () if (field.node, None) in before else by_column(field.node).get(field.column, ())
        for node, column, flow in ways:
            if (node, column) not in before:
                queue.append(target := Field(node, column))
                before[target], flows[target] = field, flow
    return before, flows


def _from_rows(graph: ColumnGraph, node: int) -> Iterator[_Way]:
    for step in graph.readers[node]:
        if node in step.inputs:
            yield step.output, None, None
        else:
            yield from ((step.output, link.column, link.flow) for link in step.links if link.source == node)


def _links_by_column(graph: ColumnGraph, node: int) -> dict[str | None, list[_Way]]:
    ways: dict[str | None, list[_Way]] = defaultdict(list)
    for step in graph.readers[node]:
        for link in step.links:
            if link.source == node:
                ways[link.source_column].append((step.output, link.column, link.flow))
    return ways


def _doubt(
    graph: ColumnGraph, origin: int, below: Mapping[int, int]
) -> tuple[dict[int, int | None], dict[int, tuple[Step, Gap]]]:
    """Each dataset at or below a gap, with the one before it, and the gaps by their datasets.

    A gap away from the column's way counts only if it may hide an input. What made the origin is not searched.
    """
    gaps: dict[int, tuple[Step, Gap]] = {}
    for step in (step for step in graph.steps if step.gaps):
        if step.output == origin:
            counts = list(step.gaps) if any(each == origin or each in below for each in step.sources) else []
        else:
            counts = [gap for gap in step.gaps if gap.hides_inputs or step.output in below]
        if counts:
            gaps.setdefault(step.output, (step, counts[0]))
    # Those on the column's way come first, as the nearer cause.
    queue = sorted(gaps, key=lambda node: (node not in below, graph.nodes[node].label))
    before: dict[int, int | None] = dict.fromkeys(queue)
    for node in queue:
        for step in graph.readers[node]:
            if step.output not in before and (step.output != origin or node in below):
                before[step.output] = node
                queue.append(step.output)
    return before, gaps


def _gaps_aside(doubted: Mapping[int, int | None], below: Mapping[int, int]) -> Iterator[int]:
    entries = (node for node in below if node in doubted and doubted[node] not in below)
    return (node for node in dict.fromkeys(_way(doubted, node)[0] for node in entries) if node not in below)


def _way(before: Mapping[_Stop, _Stop | None], end: _Stop) -> list[_Stop]:
    way = [end]
    while (previous := before[way[-1]]) is not None:
        way.append(previous)
    return way[::-1]


def _shortened(path: list[str]) -> tuple[str, ...]:
    half = MAX_PATH_SHOWN // 2
    return tuple(path if len(path) <= MAX_PATH_SHOWN else [*path[:half], "…", *path[-half:]])


def _how(field: Field, flow: Flow | None) -> str:
    if field.column is not None:
        return f"it reaches the column {field.column} ({flow})"
    return f"it decides which rows there are ({flow})" if flow else "it decides which rows an input has"
