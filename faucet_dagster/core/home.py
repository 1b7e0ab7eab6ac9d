"""Finds `faucet.yaml`, and the folder in which state lives."""

import os
from pathlib import Path

from faucet_dagster.core.paths import expanded

PROJECT_FILE = "faucet.yaml"


def find_project_file(folder: Path) -> Path | None:
    folder = folder.absolute()
    return next((each / PROJECT_FILE for each in (folder, *folder.parents) if (each / PROJECT_FILE).is_file()), None)


def find_home(folder: Path) -> Path:
    """`$FAUCET_HOME`, else `.faucet/` beside `faucet.yaml`, else in `folder` itself."""
    if chosen := os.environ.get("FAUCET_HOME"):
        return expanded(chosen).absolute()
    project_file = find_project_file(folder)
    return (project_file.parent if project_file else folder.absolute()) / ".faucet"
