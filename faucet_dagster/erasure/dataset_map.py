"""A project's stores, pipelines and column graph, as one map in which each dataset has one key."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from faucet_dagster.connectors.increments import FileSetSource
from faucet_dagster.core.identity import BARE, full_name, identity
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.erasure.routes import FileSetRoute, LineageRoute, PipelineRoute, Route
from faucet_dagster.lineage.graph.graph import Node, Step
from faucet_dagster.lineage.graph.trace import DatasetGap, gaps_in
from faucet_dagster.project.blocks.datasets import DatasetConfig
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.stores import stores_of
from faucet_dagster.project.suppression.binding import reads_a_query
from faucet_dagster.project.suppression.datasets import declarations_of


class DatasetMap:
    """Every dataset of a project, with the routes that rows take between them.

    `declared` has each one's name under `datasets:`. Those `with_unknown_inputs` have a gap that may read any other.
    """

    def __init__(self, estate: Estate) -> None:
        self.estate = estate
        self.pipelines = find_pipelines(estate.folder)
        self.stores = {identity(store.dataset): store for store in stores_of(estate, self.pipelines)}
        self.declared = {key: store.name for key, store in self.stores.items() if store.name}
        self.leaving: dict[Dataset, list[Route]] = defaultdict(list)
        self.arriving: dict[Dataset, list[Route]] = defaultdict(list)
        self.pipeline_routes: dict[str, PipelineRoute] = {}
        self.gaps: dict[Dataset, list[DatasetGap]] = defaultdict(list)
        self.with_unknown_inputs: set[Dataset] = set()
        self._graph = estate.graph()
        self._claimed = {name: key for key, name in self.declared.items()}
        self._keys = [self._node_key(node) for node in self._graph.nodes]
        self.nodes = dict(zip(self._keys, self._graph.nodes, strict=True))
        for pipeline in self.pipelines:
            self._add_pipeline(pipeline)
        self._add_declarations()
        traced = {f"run:{name}" for name in self.pipeline_routes}
        for step in self._graph.steps:
            if step.job not in traced:
                self._add_step(step)

    def key(self, dataset: Dataset) -> Dataset:
        node = None if identity(dataset) in self.stores else self._graph.node_of(dataset)
        return identity(dataset) if node is None else self._keys[node]

    def config(self, key: Dataset) -> DatasetConfig:
        return self.estate.config.datasets[self.declared[key]] if key in self.declared else DatasetConfig()

    def names(self, keys: Iterable[Dataset]) -> dict[Dataset, str]:
        """Short names to show, which are the same on any machine that has the project."""
        short = {key: self.declared.get(key) or self._short(key) for key in keys}
        counts = Counter(short.values())
        return {key: name if counts[name] == 1 else full_name(key) for key, name in short.items()}

    def _short(self, key: Dataset) -> str:
        path, folder = Path(key.name), self.estate.folder.resolve()
        return str(path.relative_to(folder)) if key.namespace == "file" and path.is_relative_to(folder) else key.name

    def _node_key(self, node: Node) -> Dataset:
        names = sorted(map(identity, node.names), key=lambda name: (name not in self.stores, name.namespace == BARE))
        return self._claimed.get(node.declared or "", names[0])

    def _add(self, route: Route) -> None:
        self.leaving[route.source].append(route)
        self.arriving[route.target].append(route)

    def _add_pipeline(self, pipeline: Pipeline) -> None:
        ends = pipeline.ends()
        sources, target = [self.key(dataset) for dataset in ends.source.datasets], self.key(ends.sink.dataset)
        if len(sources) == 1 and not reads_a_query(pipeline):
            columns = [column.name for column in node.columns] if (node := self.nodes.get(sources[0])) else []
            self.pipeline_routes[pipeline.name] = PipelineRoute(sources[0], target, pipeline, columns)
            self._add(self.pipeline_routes[pipeline.name])
            for key, store in self.stores.items() if isinstance(ends.source, FileSetSource) else ():
                if key != sources[0] and ends.source.reads(store.dataset):
                    self._add(FileSetRoute(key, sources[0]))
        elif not any(step.job == f"run:{pipeline.name}" for step in self._graph.steps):
            for source in sources:
                self._add(Route(source, target))
        for source in (*sources, target) if ends.dlq else ():
            assert ends.dlq is not None
            self._add(Route(source, self.key(ends.dlq.dataset)))

    def _add_declarations(self) -> None:
        """A name that the graph has not met with a dataset yet may mean the source of a pipeline that never ran."""
        for key, node in self.nodes.items():
            if node.declared and node.declared not in self._claimed:
                sources = (each.source for each in self.pipeline_routes.values() if key.namespace == BARE)
                meant = {source for source in sources if node.declared in declarations_of(self.estate, source)}
                self.declared.setdefault(meant.pop() if len(meant) == 1 else key, node.declared)

    def _add_step(self, step: Step) -> None:
        target = self._keys[step.output]
        self.gaps[target] += gaps_in(self._graph, step)
        if any(gap.hides_inputs for gap in step.gaps):
            self.with_unknown_inputs.add(target)
        for source in step.sources:
            links = [link for link in step.links if link.source == source and link.column and link.flow.carries_value]
            if links or step.gaps:
                self._add(LineageRoute(self._keys[source], target, links))
