"""Joins an ORDER BY in one statement with a LIMIT, or the like, in one that reads its result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from msgspec.structs import replace

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.evidence import Analysis, Edge
from faucet_dagster.lineage.graph.schemas import Root


class RowOrders:
    def __init__(self, analyses: Iterable[Analysis], root: Root) -> None:
        self._root, self._sorting = root, cache(lambda table: list(self._keys_behind(table)))
        self._keys: dict[Dataset, list[Edge]] = defaultdict(list)
        for ordering in (each for analysis in analyses for each in analysis.orderings):
            self._keys[root(ordering.output)] += ordering.keys

    def edges(self, analysis: Analysis, output: Dataset) -> Iterator[Edge]:
        """From the columns that sorted its inputs, to what depends on their order."""
        for taken in (edge for each in analysis.orderings if each.output == output for edge in each.takes):
            for key in self._sorting(taken.source):
                if (key.source, key.source_column) == (output, taken.column):
                    continue
                expression = " ← ".join(filter(None, (taken.expression, key.expression)))
                yield replace(key, column=taken.column, flow=taken.flow, expression=expression)

    def _keys_behind(self, table: Dataset) -> Iterator[Edge]:
        """A view with no ORDER BY hands on the order of what it reads."""
        queue = [self._root(table)]
        seen = set(queue)
        for each in queue:
            for key in self._keys.get(each, ()):
                if key.source_column is not None:
                    yield key
                elif (source := self._root(key.source)) not in seen:
                    seen.add(source)
                    queue.append(source)
