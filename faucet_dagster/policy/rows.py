"""The row policies that hold for each dataset: its own, and those of the datasets that it is made from."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Flow
from faucet_dagster.lineage.graph.graph import ColumnGraph, Step
from faucet_dagster.policy.spreading import quarantines
from faucet_dagster.project.blocks.policy import DatasetPolicy, RowRule

COMPARABLE = ("string", "integer", "boolean", "extension<arrow.uuid>")
"""The kinds whose text is the same in every store and under every setting."""


@dataclass(frozen=True)
class RowPolicy:
    """The rule at a `position` in the dataset `origin`. `column` is None where its rows can no longer be told."""

    origin: int
    position: int
    column: str | None


def row_policies(graph: ColumnGraph, datasets: Mapping[str, DatasetPolicy]) -> dict[int, list[RowPolicy]]:
    """By node. A policy goes downstream until a `declassify` with `rows_of` lifts it."""
    declared = {place: datasets[node.declared] for place, node in enumerate(graph.nodes) if node.declared is not None}
    lifted = {
        (place, dataset_named(graph, entry.rows_of))
        for place, dataset in declared.items()
        for entry in dataset.declassify
        if entry.rows_of
    }
    queue = [
        (place, RowPolicy(place, position, _own_column(graph, place, rule)))
        for place, dataset in declared.items()
        for position, rule in enumerate(dataset.rows)
    ]
    # A job whose inputs are not all known may read any dataset.
    blind = sorted({step.output for step in graph.steps if any(gap.hides_inputs for gap in step.gaps)})
    queue += [
        (node, replace(policy, column=None))
        for _, policy in queue
        for node in blind
        if node != policy.origin and (node, policy.origin) not in lifted
    ]
    quarantines_of: dict[int, list[int]] = defaultdict(list)
    for target, quarantine in quarantines(graph):
        quarantines_of[target].append(quarantine)
    reached: dict[int, dict[RowPolicy, None]] = defaultdict(dict)
    for node, policy in queue:
        if policy in reached[node]:
            continue
        reached[node][policy] = None
        # What a dataset makes of itself, as by an UPDATE, is still its own rows.
        steps = (step for step in graph.readers[node] if step.output not in (node, policy.origin))
        onward = [(step.output, _carried(graph, step, node, policy.column)) for step in steps]
        onward += ((quarantine, None) for quarantine in quarantines_of[node])
        queue += ((to, replace(policy, column=column)) for to, column in onward if (to, policy.origin) not in lifted)
    return {node: list(policies) for node, policies in reached.items()}


def dataset_named(graph: ColumnGraph, name: str) -> int | None:
    try:
        return graph.dataset(name)
    except ConfigError:
        return None


def _own_column(graph: ColumnGraph, place: int, rule: RowRule) -> str | None:
    node = graph.nodes[place]
    spelt = (column.name for column in node.columns if fold(column.name) == fold(rule.column))
    return next(spelt, None if node.has_schema else rule.column)


def _carried(graph: ColumnGraph, step: Step, source: int, column: str | None) -> str | None:
    """The output that is an exact copy of the column, if each row is made only of rows that agree on it."""
    links = [link for link in step.links if link.source == source]
    flows = {link.flow for link in links}
    is_grouped = any(link.flow is Flow.GROUP and link.source_column == column for link in links)
    joins_itself = {link.source for link in step.links if link.flow is Flow.JOIN} == {source}
    mixes_rows = Flow.WINDOW in flows or joins_itself or (Flow.AGGREGATION in flows and not is_grouped)
    if column is None or step.gaps or source not in step.inputs or mixes_rows:
        return None
    if step.sql:
        from faucet_dagster.policy.repeated_reads import may_read_twice

        if may_read_twice(step.sql, graph.nodes[source].names):
            return None
    copies: dict[str, bool] = {}
    for link in (link for link in links if link.flow.carries_value):
        if link.column is not None:
            is_copy = link.flow is Flow.IDENTITY and link.source_column == column and not link.masked
            copies[link.column] = copies.get(link.column, True) and is_copy
    return min((name for name, is_copy in copies.items() if is_copy), default=None)
