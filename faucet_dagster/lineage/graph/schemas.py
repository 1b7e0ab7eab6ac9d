"""The columns of each dataset, from all that has been said of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Column, Description, Evidence, Extent

Root = Callable[[Dataset], Dataset]
"""Gives one name for all the names of a dataset."""


class _Said(NamedTuple):
    description: Description
    job: str
    at: datetime


class Schemas:
    """A column too many only costs precision, and one too few could hide an edge. So doubt keeps a column."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._said: dict[Dataset, list[_Said]] = defaultdict(list)
        self._written: dict[Dataset, list[_Said]] = defaultdict(list)
        self._unordered: set[Dataset] = set()

    def add(self, descriptions: Iterable[Description], evidence: Evidence) -> None:
        for description in descriptions:
            self._said[self._root(description.dataset)].append(_Said(description, evidence.job, evidence.observed_at))

    def add_written(self, evidence: Evidence) -> None:
        """A column that a job writes is in its table, though a schema that is out of date may not list it."""
        for derivation in evidence.derivations:
            names = dict.fromkeys(edge.column for edge in derivation.edges if edge.column)
            written = Description(derivation.output, tuple(map(Column, names)))
            self._written[self._root(derivation.output)].append(_Said(written, evidence.job, evidence.observed_at))

    def descriptions(self, dataset: Dataset) -> list[Description]:
        """The latest first."""
        return [said.description for said in self._latest_first(dataset)]

    def is_known(self, dataset: Dataset) -> bool:
        return any(said.description.extent is not Extent.PARTIAL for said in self._said[self._root(dataset)])

    def names(self, dataset: Dataset) -> tuple[str, ...] | None:
        return tuple(column.name for column in self.columns(dataset)) if self.is_known(dataset) else None

    def columns(self, dataset: Dataset) -> list[Column]:
        """In the order of the last definition. What is older than that adds types and tags, and no column."""
        return [column for column, _ in self._merged(dataset).values()]

    def is_ordered(self, dataset: Dataset) -> bool:
        """Whether the order of its columns is certain. It is not if two jobs add some, or two definitions differ."""
        root = self._root(dataset)
        if root in self._unordered or len(self._said[root]) + len(self._written[root]) < 2:
            return root not in self._unordered
        merged = self._merged(dataset)
        origins = [said for _, said in merged.values()]
        adders = {said.job for said in origins if said is not origins[0]}
        definitions = [said for said in self._latest_first(dataset) if said.description.extent is Extent.DEFINED]
        latest = [said.description for said in definitions if said.at == definitions[0].at]
        orders = {tuple(fold(column.name) for column in description.columns) for description in latest}
        return len(adders) < 2 and all(order == tuple(merged)[: len(order)] for order in orders)

    def mark_unordered(self, dataset: Dataset) -> None:
        self._unordered.add(self._root(dataset))

    def _merged(self, dataset: Dataset) -> dict[str, tuple[Column, _Said]]:
        """Each column by its folded name, with what gave it its place."""
        everything = self._latest_first(dataset)
        defined_at = next((said.at for said in everything if said.description.extent is Extent.DEFINED), None)
        merged: dict[str, tuple[Column, _Said]] = {}
        for said in sorted(everything, key=lambda said: list(Extent).index(said.description.extent)):
            for column in said.description.columns:
                if (key := fold(column.name)) in merged:
                    known, origin = merged[key]
                    tags = tuple(dict.fromkeys((*known.tags, *column.tags)))
                    merged[key] = Column(known.name, known.type or column.type, tags), origin
                elif defined_at is None or said.at >= defined_at:
                    merged[key] = column, said
        for said in self._written[self._root(dataset)] if self.is_known(dataset) else ():
            for column in said.description.columns:
                if merged.keys().isdisjoint((key := fold(column.name), key.split(".")[0])):
                    merged[key] = column, said
        return merged

    def _latest_first(self, dataset: Dataset) -> list[_Said]:
        return sorted(self._said[self._root(dataset)], key=lambda said: said.at, reverse=True)
