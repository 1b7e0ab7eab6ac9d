"""The datasets that are monitored, each with its settings."""

from collections.abc import Sequence
from dataclasses import dataclass

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.errors import ConfigError, suggestion
from faucet_dagster.core.identity import ending, endings, full_name
from faucet_dagster.core.paths import expanded
from faucet_dagster.guardrails.quality.config import CheckConfig
from faucet_dagster.project.blocks.monitors import MonitorConfig
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.rule_files import checks_in
from faucet_dagster.project.stores import DataStore, Role, stores_of


@dataclass(frozen=True)
class Watched:
    """A monitored dataset. `label` is its key under `datasets:`, else the name of the pipeline that writes it."""

    label: str
    store: DataStore
    checks: tuple[CheckConfig, ...]
    anomaly_above: float

    @property
    def config(self) -> MonitorConfig:
        return self.store.declared.monitor

    @property
    def owner(self) -> str | None:
        owners = (owner for pipeline in self.store.pipelines for owner in pipeline.asset.owners)
        return self.store.declared.owner or next(owners, None)

    @property
    def appends(self) -> bool:
        """Whether it is measured as a whole that only grows."""
        if self.config.appends is not None or self.config.partition_by:
            return bool(self.config.appends)
        modes = {pipeline.config.sink.config.write_mode for pipeline in self.store.pipelines}
        return self.store.role is Role.QUARANTINE or modes == {WriteMode.APPEND}


def watched_in(estate: Estate, pipelines: Sequence[Pipeline]) -> list[Watched]:
    """Every target and every declared dataset that can be reached, unless it is switched off. It opens none."""
    shared, stores = estate.config.monitors, stores_of(estate, pipelines)
    return [
        Watched(
            _label(estate, store),
            store,
            _checks(estate, store.name) if store.name else (),
            store.declared.monitor.anomaly_above or shared.anomaly_above,
        )
        for store in stores
        if (store.name or store.role is not Role.QUARANTINE) and is_enabled(estate, store.declared.monitor)
    ]


def is_enabled(estate: Estate, own: MonitorConfig) -> bool:
    return estate.config.monitors.enabled if own.enabled is None else own.enabled


def picked(watched: Sequence[Watched], name: str) -> Watched:
    """The dataset that someone means: by its label, by a pipeline that writes it, or by the end of its name."""
    found = [each for each in watched if name in (each.label, full_name(each.store.dataset))] or [
        each
        for each in watched
        if ending(name) in endings(each.store.dataset.name) or name in (own.name for own in each.store.pipelines)
    ]
    if len(found) > 1:
        raise ConfigError(f"'{name}' may be {found[0].label} or {found[1].label}. Name one of them.")
    if not found:
        cure = suggestion(name, (each.label for each in watched)) or "Name a pipeline, or a key under datasets:."
        raise ConfigError(f"no monitored dataset is called '{name}'. {cure}")
    return found[0]


def _label(estate: Estate, store: DataStore) -> str:
    if store.name:
        return store.name
    writer = store.pipelines[0].name
    return full_name(store.dataset) if writer in estate.config.datasets else writer


def _checks(estate: Estate, name: str) -> tuple[CheckConfig, ...]:
    declared = estate.config.datasets[name]
    checks: list[CheckConfig] = []
    for position, written in enumerate(declared.include):
        path = estate.folder / expanded(written)
        if not path.is_file():
            message = f"there is no file {path}. A path starts at the folder of faucet.yaml."
            raise estate.error(("datasets", name, "include", position), message)
        checks += checks_in(path)
    by_name: dict[str, CheckConfig] = {}
    for config in (*checks, *declared.checks):
        if by_name.setdefault(config.check.name, config) != config:
            message = f"two checks are named '{config.check.name}'. Give one of them a name: of its own."
            raise estate.error(("datasets", name, "checks" if declared.checks else "include"), message)
    return tuple(by_name.values())
