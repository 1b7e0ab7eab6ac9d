"""Pipelines that are defined in Python, and how the rest of their project comes to know of them."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from faucet_dagster.connectors.protocol import Source
from faucet_dagster.connectors.user_code import imported
from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.core.home import PROJECT_FILE
from faucet_dagster.project.environments import Project
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.files import pipelines_in
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.typed import CallSite, as_file

_defined: dict[tuple[Path, str], Pipeline] = {}
"""Those of this process, by home folder and name, as their state is. A later one replaces an earlier."""
_imported: set[tuple[Path, str]] = set()


def folder_for(folder: str | os.PathLike[str] | None, site: CallSite) -> Path:
    found = site.path.parent if folder is None else Path(folder).absolute()
    if not found.is_dir():
        raise ConfigError(f"{site.path}:{site.line}: folder: {found} is not a folder. Make it, or correct this.")
    return found


def define(
    name: str,
    blocks: Mapping[str, Any],
    folder: str | os.PathLike[str] | None,
    *,
    given: Source | None = None,
    has_sink: bool = True,
) -> Pipeline:
    """Loads the `blocks` (those of `pipeline`, and `asset`) as a file's, and registers the pipeline."""
    site, blocks = CallSite.of_call(), dict(blocks)
    asset = {"asset": blocks.pop("asset")} if "asset" in blocks else {}
    file = as_file({"name": name, **asset, "pipeline": blocks}, site, folder_for(folder, site))
    if not file.data["name"]:
        raise ConfigError(file.describe(("name",), "a pipeline's state is kept under its name. Give it one."))
    (loaded,) = pipelines_in(file, Project.around(file.folder).chosen())
    project = loaded.estate.config
    if (project.erasure.key or project.policy) and not project.python_modules:
        cure = f"List the module that defines it under python_modules: in {PROJECT_FILE}."
        raise ConfigError(file.describe((), f"erasure and the policy would not find this pipeline. {cure}"))
    pipeline = replace(loaded, path=site.path, given=given, has_sink=has_sink, in_python=True)
    _defined[pipeline.home, pipeline.name] = pipeline
    return pipeline


def defined_below(folder: Path) -> list[Pipeline]:
    """The pipelines that this process has defined, once it has imported the project's `python_modules`."""
    project = Project.around(folder)
    if project.config.python_modules:
        _import_modules(Estate.of(folder, project.chosen()))
    return [each for each in _defined.values() if each.assembly.file.folder.resolve().is_relative_to(folder.resolve())]


def _import_modules(estate: Estate) -> None:
    for position, module in enumerate(estate.config.python_modules):
        if (estate.folder, module) in _imported:
            continue
        _imported.add((estate.folder, module))  # Already now, as the module itself may ask for the project's pipelines.
        try:
            with imported(f"{module}:__name__", estate.folder):
                pass
        except FaucetError as error:
            _imported.remove((estate.folder, module))
            raise estate.error(("python_modules", position), error.message) from None
