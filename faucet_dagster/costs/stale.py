"""The datasets that nobody has read lately, for review."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from faucet_dagster.core.times import zoned
from faucet_dagster.costs.dataset_facts import DatasetFacts
from faucet_dagster.costs.deprecation import TOPIC, Stage, deprecations
from faucet_dagster.costs.reads import last_reads
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.lineage.graph.graph import ColumnGraph
from faucet_dagster.project.estate import Estate

_MOST_READERS = 5


@dataclass(frozen=True)
class StaleDataset:
    """`consumers` read it directly. `read_below` are the nearest five downstream that were read lately."""

    dataset: str
    last_read_at: datetime | None
    owner: str | None
    cost: Decimal | None
    consumers: list[str]
    read_below: list[str]
    holds: list[str]
    deprecation: Stage | None


def stale_datasets(estate: Estate, *, days: int | None = None, as_of: datetime | None = None) -> list[StaleDataset]:
    """List the datasets that were never read, or not in the `days` before `as_of` (UTC, unless it has a zone). Returns
    for each its `last_read_at`, `owner`, `cost`, `consumers`, `read_below`, `holds` and `deprecation`. First come those
    that nothing in use depends on, the dearest first.
    """
    now, graph = zoned(as_of) if as_of else datetime.now(UTC), estate.graph()
    since = now - timedelta(days=estate.config.lifecycle.stale_after_days if days is None else days)
    reads, facts = last_reads(estate.ledger, graph), DatasetFacts(estate, graph)
    lately = {node for node, time in reads.items() if time >= since}
    in_use = _nearest_readers(graph, lately)
    retiring = deprecations(estate.ledger.rows(AuditEntry, {"topic": [TOPIC]}), now)

    def described(node: int) -> StaleDataset:
        label = graph.nodes[node].label
        consumers = {graph.nodes[step.output] for step in graph.readers[node] if step.output != node}
        return StaleDataset(
            dataset=label,
            last_read_at=reads.get(node),
            owner=facts.owner(node),
            cost=facts.cost(node),
            consumers=sorted(each.label for each in consumers if not each.is_quarantine),
            read_below=sorted(graph.nodes[each].label for each in in_use.get(node, ())),
            holds=facts.holds(node),
            deprecation=retiring[label].stage if label in retiring else None,
        )

    stale = (node for node in range(len(graph.nodes)) if node not in lately and _is_ours_to_keep(graph, node))
    return sorted(map(described, stale), key=lambda each: (bool(each.read_below), -(each.cost or 0), each.dataset))


def _is_ours_to_keep(graph: ColumnGraph, node: int) -> bool:
    """Not a quarantine, nor what only our pipelines load from."""
    readers = graph.readers[node]
    is_input = not graph.makers[node] and bool(readers) and all(step.job.startswith("run:") for step in readers)
    return not graph.nodes[node].is_quarantine and (not is_input or graph.nodes[node].declared is not None)


def _nearest_readers(graph: ColumnGraph, lately: set[int]) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    queue = [(node, node) for node in sorted(lately)]
    for node, reader in queue:
        for source in (source for step in graph.makers[node] for source in step.sources):
            if len(known := found.setdefault(source, [])) < _MOST_READERS and reader not in known:
                known.append(reader)
                queue.append((source, reader))
    return found
