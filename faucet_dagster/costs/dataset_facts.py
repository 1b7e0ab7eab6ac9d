"""Who owns a dataset, what it costs, and what says that it must be kept."""

from collections import defaultdict
from decimal import Decimal
from functools import cached_property

from faucet_dagster.core.attribution import label
from faucet_dagster.costs.billing import recorded_costs
from faucet_dagster.costs.money import exactly
from faucet_dagster.erasure.holds import why_held
from faucet_dagster.lineage.graph.graph import ColumnGraph
from faucet_dagster.project.blocks.datasets import DatasetConfig
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.stores import Owner, owners_of


class DatasetFacts:
    def __init__(self, estate: Estate, graph: ColumnGraph) -> None:
        self._estate, self._graph = estate, graph

    def owner(self, node: int) -> str | None:
        of_pipelines = (self._owners.get(name, Owner()).owner for name in self._pipelines(node))
        return self._graph.nodes[node].owner or next(filter(None, of_pipelines), None)

    def cost(self, node: int) -> Decimal | None:
        """What the last report charged to the pipelines that write it, or to one with the dataset's own name."""
        names = {label(name) for name in (*self._pipelines(node), self._graph.nodes[node].label)} & self._costs.keys()
        with exactly():
            return sum((self._costs[name] for name in names), Decimal(0)) if names else None

    def holds(self, node: int) -> list[str]:
        declared = self._estate.config.datasets.get(self._graph.nodes[node].declared or "", DatasetConfig())
        duty = f"{declared.duty.reason} (a duty to retain)" if declared.duty else ""
        return list(filter(None, (why_held(declared), duty)))

    def _pipelines(self, node: int) -> list[str]:
        return [step.job.removeprefix("run:") for step in self._graph.makers[node] if step.job.startswith("run:")]

    @cached_property
    def _owners(self) -> dict[str, Owner]:
        return owners_of(self._estate, find_pipelines(self._estate.folder))

    @cached_property
    def _costs(self) -> dict[str, Decimal]:
        costs: dict[str, Decimal] = defaultdict(Decimal)
        with exactly():
            for line in next(iter(recorded_costs(self._estate.ledger)), ()):
                if line.pipeline:
                    costs[label(line.pipeline)] += Decimal(line.amount)
        return dict(costs)
