"""`guarded`, the one line by which a consumer opts in."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

from dagster import AssetKey, AssetsDefinition, AssetSelection, AssetSpec, BetaWarning, OpDefinition

from faucet_dagster.assets.governing import is_governed, pipeline_of, registered
from faucet_dagster.assets.holding.gate import case_gate
from faucet_dagster.assets.holding.marks import GUARDED, READS, is_load
from faucet_dagster.assets.holding.wrapping import with_gate
from faucet_dagster.core.errors import ConfigError, nearest
from faucet_dagster.core.home import PROJECT_FILE, find_project_file


def guarded(
    project_dir: str | PathLike[str],
    *,
    reads: Mapping[str, Sequence[str]] | None = None,
    only: str | AssetSelection | None = None,
) -> Callable[[AssetsDefinition], AssetsDefinition]:
    """Holds an asset that bad data may reach. It goes above `@asset`, `@multi_asset`, `@dbt_assets` or `@governed`.

    `reads` has, by the key of a dep, every column that the asset uses of it. `only` selects the assets to hold, and
    lets the others pass bad data on, as a staging model should.
    """
    if not isinstance(project_dir, str | PathLike):
        raise ConfigError("guarded needs the project's folder. Write @guarded(FOLDER).")
    folder = Path(project_dir).absolute()
    if not folder.is_dir() or find_project_file(folder) is None:
        raise ConfigError(f"{folder} is no folder of a project. Name the one with {PROJECT_FILE}, which may be empty.")

    def guard(assets: AssetsDefinition) -> AssetsDefinition:
        _refuse_unfit(assets)
        chosen, columns = _chosen(assets, only), _columns(assets, reads or {})

        def marked(spec: AssetSpec) -> AssetSpec:
            deps = {dep.asset_key.to_user_string() for dep in spec.deps}
            own = {dep: names for dep, names in columns.items() if dep in deps}
            return spec.merge_attributes(metadata={GUARDED: spec.key in chosen, **({READS: own} if own else {})})

        gated = with_gate(assets, partial(case_gate, folder), marked)
        return registered(gated, pipeline_of(assets)) if is_governed(assets) else gated

    return guard


def _refuse_unfit(assets: AssetsDefinition) -> None:
    if not (isinstance(assets, AssetsDefinition) and assets.is_executable and assets.keys):
        raise ConfigError("guarded takes an asset. Put it above @asset, @multi_asset, @dbt_assets or @governed.")
    name = assets.node_def.name
    if not isinstance(assets.node_def, OpDefinition):
        raise ConfigError(f"{name} is made by a graph of ops, which cannot be held. Guard an asset above it.")
    if any(is_load(spec.metadata) for spec in assets.specs) and not is_governed(assets):
        raise ConfigError(f"{name} is a load, and a load is never held. Guard the assets that read it.")
    if any(GUARDED in spec.metadata for spec in assets.specs):
        raise ConfigError(f"{name} is guarded twice. Remove one.")
    if not any(spec.deps for spec in assets.specs):
        raise ConfigError(f"{name} has no deps, so nothing would ever hold it. List the assets that it reads.")


def _chosen(assets: AssetsDefinition, only: str | AssetSelection | None) -> set[AssetKey]:
    """A quarantine has no verdict of its own, and is held with its target."""
    keys = {spec.key for spec in assets.specs if is_load(spec.metadata)} or set(assets.keys)
    if only is None:
        return keys
    with warnings.catch_warnings(action="ignore", category=BetaWarning):  # Dagster's parser trips its own warning.
        chosen = set(AssetSelection.from_coercible(only).resolve([assets], allow_missing=True) & keys)
    if not chosen:
        raise ConfigError(f"only: {only} selects none of the assets of {assets.node_def.name}. Correct it.")
    return chosen


def _columns(assets: AssetsDefinition, reads: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    deps = {dep.asset_key.to_user_string() for spec in assets.specs for dep in spec.deps}
    if not isinstance(reads, Mapping):
        raise ConfigError(f"reads goes by dep. Write reads={{'{min(deps)}': [COLUMN, ...]}}.")
    for dep, names in reads.items():
        if dep not in deps:
            raise ConfigError(f"reads: '{dep}' is no dep of {assets.node_def.name}. {nearest(str(dep), deps)}")
        if isinstance(names, str) or not all(isinstance(name, str) and name.strip() for name in names):
            raise ConfigError(f"reads: give the columns of '{dep}' as a list of names.")
    return {dep: list(names) for dep, names in reads.items()}
