"""Where each pipeline stands in the asset graph: its keys, and what is upstream of it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import islice, takewhile
from operator import attrgetter

from dagster import AssetKey, PartitionsDefinition

from faucet_dagster.assets.partitioning import partitions_def
from faucet_dagster.connectors.protocol import Source, WriteMode
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.project.pipeline import Pipeline

_WILDCARDS = re.compile(r"(?:\*\*/|[*?]|\[.*\])+")
_NAME = attrgetter("name")


@dataclass(frozen=True)
class Node:
    """A pipeline in the asset graph.

    `feeds` has each dataset that it reads and others write, with their keys. `revision` is a digest of its settings,
    also those from `faucet.yaml`.
    """

    pipeline: Pipeline
    revision: str
    target: AssetKey
    quarantine: AssetKey | None
    feeds: Mapping[Dataset, Sequence[AssetKey]]

    @property
    def keys(self) -> list[AssetKey]:
        return [self.target, self.quarantine] if self.quarantine else [self.target]

    @cached_property
    def partitions(self) -> PartitionsDefinition | None:
        return partitions_def(self.pipeline.asset.partitions)

    @property
    def identifier(self) -> str:
        """The stem of the names of its op, sensor and schedule."""
        return self.target.to_python_identifier()

    @property
    def appends(self) -> bool:
        """Whether a second run on one input would load it twice."""
        config = self.pipeline.config
        return config.sink.config.write_mode is WriteMode.APPEND and not config.source.config.is_incremental

    @property
    def input(self) -> AssetKey:
        return input_key(self.pipeline)

    @property
    def deps(self) -> list[AssetKey]:
        """An input that nothing materializes would hold back Dagster's automation, so it is the last resort."""
        declared = (AssetKey(parts) for parts in self.pipeline.asset.deps)
        return list(dict.fromkeys([*declared, *_joined(self.feeds.values())])) or [self.input]

    def origins(self, dataset: Dataset, inputs: Sequence[Dataset]) -> Sequence[AssetKey]:
        """The assets behind one of a run's inputs. A feed that is not among those is a file of its glob or folder."""
        behind = (keys for feed, keys in self.feeds.items() if feed == dataset or feed not in inputs)
        return _joined(behind) or [self.input]


def place(pipelines: Sequence[Pipeline]) -> list[Node]:
    """Put each pipeline below those whose target or quarantine it reads."""
    ends = [pipeline.ends() for pipeline in pipelines]
    writers: dict[Dataset, list[AssetKey]] = defaultdict(list)
    for pipeline, own in zip(pipelines, ends, strict=True):
        for key, sink in zip(keys_of(pipeline), (own.sink, own.dlq), strict=True):
            if key and sink:
                writers[sink.dataset].append(key)
    by_name = sorted(writers, key=_NAME)
    feeds = ({dataset: writers[dataset] for dataset in _read_by(own.source, by_name)} for own in ends)
    nodes = list(map(_node, pipelines, feeds))
    _refuse_shared_keys(nodes)
    _refuse_cycles(nodes)
    return nodes


def input_key(pipeline: Pipeline) -> AssetKey:
    """The external asset that stands for whatever a pipeline reads and no other writes."""
    return AssetKey(["inputs", *_suffixed(keys_of(pipeline)[0], pipeline.config.source.type).path])


def declared_key(name: str, stated: Sequence[str] | None) -> AssetKey:
    """The asset of a dataset that `faucet.yaml` declares: the one that its `monitor.asset` states, or one of ours."""
    return AssetKey(stated or ["datasets", re.sub(r"[^A-Za-z0-9_.-]", "_", name)])


def keys_of(pipeline: Pipeline) -> tuple[AssetKey, AssetKey | None]:
    """The keys of a pipeline's target and quarantine."""
    target = AssetKey(pipeline.asset_key)
    return target, _suffixed(target, "quarantine") if pipeline.config.dlq else None


def _node(pipeline: Pipeline, writers: Mapping[Dataset, list[AssetKey]]) -> Node:
    """`writers` are those of the datasets that it reads."""
    own = keys_of(pipeline)
    feeds = {
        dataset: others for dataset, keys in writers.items() if (others := [key for key in keys if key not in own])
    }
    return Node(pipeline, pipeline.revision, *own, feeds)


def _read_by(source: Source, by_name: Sequence[Dataset]) -> list[Dataset]:
    """`reads` asks the file system, so it gets only the names that a source's own could cover, as a glob or folder."""
    names = [own.name for own in source.datasets] or [""]
    covered = (each for name in names for each in _covered(name, by_name))
    return list(filter(source.reads, dict.fromkeys(covered)))


def _covered(name: str, by_name: Sequence[Dataset]) -> Iterable[Dataset]:
    parts = _WILDCARDS.split(name)
    later = islice(by_name, bisect_left(by_name, parts[0], key=_NAME), None)
    alike = takewhile(lambda dataset: dataset.name.startswith(parts[0]), later)
    return (dataset for dataset in alike if re.match(".*".join(map(re.escape, parts)), dataset.name))


def _refuse_shared_keys(nodes: Iterable[Node]) -> None:
    """Keys that differ only in punctuation clash too, as Dagster's names for their ops would be the same."""
    claims: dict[str, tuple[AssetKey, Pipeline]] = {}
    for node in nodes:
        for key in node.keys:
            taken, owner = claims.setdefault(key.to_python_identifier(), (key, node.pipeline))
            if owner is not node.pipeline:
                clash = "is taken by" if taken == key else f"is too like '{taken.to_user_string()}' of"
                message = f"the key '{key.to_user_string()}' {clash} {owner.path}. Give one of them another key."
                raise ConfigError(node.pipeline.describe(("asset", "key"), message))


def _refuse_cycles(nodes: Sequence[Node]) -> None:
    by_key = {key: node for node in nodes for key in node.keys}
    try:
        TopologicalSorter(
            {node.target: [by_key[d].target for d in node.deps if d in by_key] for node in nodes}
        ).prepare()
    except CycleError as error:
        cycle: list[AssetKey] = error.args[1]
        path = " -> ".join(key.to_user_string() for key in cycle)
        message = f"this pipeline is upstream of itself: {path}. Remove one of these deps, or change a source."
        raise ConfigError(by_key[cycle[0]].pipeline.describe(("asset", "deps"), message)) from None


def _suffixed(key: AssetKey, suffix: str) -> AssetKey:
    return AssetKey([*key.path[:-1], f"{key.path[-1]}_{suffix}"])


def _joined(groups: Iterable[Sequence[AssetKey]]) -> list[AssetKey]:
    return [key for group in groups for key in group]
