"""The datasets that can be reached: what pipelines write, and what `faucet.yaml` gives an `at`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import cast

from faucet_dagster.connectors.protocol import SinkConfig, Source, SourceConfig
from faucet_dagster.connectors.writing.file_sink import FileSinkConfig
from faucet_dagster.core.identity import BARE, ending, endings, full_name, identity, parse_dataset
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.project.blocks.datasets import DatasetConfig
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.pipeline import Pipeline


class Role(StrEnum):
    TARGET = "sink"
    QUARANTINE = "dlq"
    DECLARED = "declared"


@dataclass(frozen=True)
class DataStore:
    """`name` is its key under `datasets:`, if it has one. `pipelines` are those that write it.

    `connect` resolves its secrets, and gives its connector's config and the folder where its paths start.
    """

    dataset: Dataset
    system: str
    role: Role
    connect: Callable[[], tuple[SinkConfig | SourceConfig, Path]] = field(repr=False)
    pipelines: tuple[Pipeline, ...] = field(default=(), repr=False)
    name: str | None = None
    declared: DatasetConfig = field(default_factory=DatasetConfig, repr=False)

    def source(self) -> Source | None:
        """What reads it. None for a target that is not there yet."""
        config, folder = self.connect()
        return config.sink(folder).source() if isinstance(config, SinkConfig) else config.source(folder)


def stores_of(estate: Estate, pipelines: Sequence[Pipeline] | None = None) -> list[DataStore]:
    """Every target, DLQ and dataset with an `at`, unopened. `pipelines` are by default all of the project's."""
    stores: dict[Dataset, DataStore] = {}
    for pipeline in find_pipelines(estate.folder) if pipelines is None else pipelines:
        for role, sink in pipeline.ends().sinks.items():
            store = stores.setdefault(identity(sink.dataset), _written(pipeline, Role(role), sink.dataset))
            stores[identity(sink.dataset)] = replace(store, pipelines=(*store.pipelines, pipeline))
    for name, declared in estate.config.datasets.items():
        if declared.at is not None:
            store = _declared(estate, name)
            store = stores.get(identity(store.dataset), store)
        elif found := _named(estate, name, stores):
            store = found
        else:
            continue
        if store.name is not None:
            raise estate.error(("datasets", name), f"this is the dataset '{store.name}' again. Declare it once.")
        stores[identity(store.dataset)] = replace(store, name=name, declared=declared)
    return list(stores.values())


@dataclass(frozen=True)
class Owner:
    owner: str | None = None
    on_call: str | None = None


def owners_of(estate: Estate, pipelines: Sequence[Pipeline]) -> dict[str, Owner]:
    """By name: its asset's owners, else its target's owner under `datasets:`, and who is on call for that."""
    stores = stores_of(estate, pipelines) if estate.config.datasets else []
    targets = {each.name: store.declared for store in stores if store.role is Role.TARGET for each in store.pipelines}
    owners = {}
    for pipeline in pipelines:
        target, own = targets.get(pipeline.name), ", ".join(pipeline.asset.owners) or None
        owners[pipeline.name] = Owner(own or target.owner, target.on_call) if target else Owner(own)
    return owners


def _written(pipeline: Pipeline, role: Role, dataset: Dataset) -> DataStore:
    def connect() -> tuple[SinkConfig | SourceConfig, Path]:
        end = getattr(pipeline.resolved(pipeline.secrets(), needed=(role,)), role)
        config, folder = pipeline.anchored(role, cast(SinkConfig, end.config))
        if pipeline.is_many and role is Role.TARGET and isinstance(config, FileSinkConfig):
            return config.of_all_matches(), folder
        return config, folder

    return DataStore(dataset, getattr(pipeline.config, role).type, role, connect)


def _declared(estate: Estate, name: str) -> DataStore:
    location = estate.location(name)
    return DataStore(location.dataset, location.system, Role.DECLARED, lambda: (location.config(), estate.folder))


def _named(estate: Estate, name: str, stores: dict[Dataset, DataStore]) -> DataStore | None:
    for wanted in map(parse_dataset, (name, *estate.config.datasets[name].aliases)):
        if wanted.namespace != BARE:
            found = [stores[key]] if (key := identity(wanted)) in stores else []
        else:
            found = [store for store in stores.values() if ending(wanted.name) in endings(store.dataset.name)]
        if len(found) > 1:
            names = " and ".join(full_name(store.dataset) for store in found[:2])
            raise estate.error(("datasets", name), f"this may be {names}. Write more of its name.")
        if found:
            return found[0]
    return None
