"""Finds a project's dbt manifests."""

from collections.abc import Iterator
from pathlib import Path

from faucet_dagster.project.blocks.dbt import DbtConfig
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import walk_project


def manifests_of(estate: Estate) -> list[Path]:
    """Where each dbt project has its manifest, or will have once dbt has run."""
    named = estate.resolved(DbtConfig, "dbt").projects
    places = _projects_below(estate.folder) if named is None else (estate.folder / name for name in named)
    return [place if place.suffix == ".json" else place / "target" / "manifest.json" for place in places]


def _projects_below(top: Path) -> Iterator[Path]:
    for folder, folders, files in walk_project(top):
        if "dbt_project.yml" in files:
            folders.clear()
            yield Path(folder)
