"""What `validate` does: it loads a file as each environment would."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from faucet_dagster.connectors.registry import Role, config_class, system_names
from faucet_dagster.core.errors import ConfigError, nearest
from faucet_dagster.core.home import PROJECT_FILE, find_project_file
from faucet_dagster.engine.state.backend import HomeFolder, Owner
from faucet_dagster.guardrails.contract.config import ContractConfig
from faucet_dagster.guardrails.contract.versions import refuse_breaking_change
from faucet_dagster.project.environments import Connection, Project
from faucet_dagster.project.loading.arguments import file_called
from faucet_dagster.project.loading.discovery import pipeline_files
from faucet_dagster.project.loading.files import picked, pipelines_in
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.rule_files import checks_in
from faucet_dagster.project.settings.yaml_file import YamlFile

_ROLES: tuple[Role, ...] = ("source", "sink")


def files_to_validate(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the pipeline files below it, `faucet.yaml` for itself too, and no path for the project."""
    if not paths:
        project_file = find_project_file(Path())
        paths = [Path(os.path.relpath(project_file)) if project_file else Path()]
    return list(dict.fromkeys(file for path in paths for file in _files_of(file_called(path))))


def _files_of(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path, *(pipeline_files(path.parent) if path.name == PROJECT_FILE and path.is_file() else ())]
    if (path / PROJECT_FILE).is_file():
        return _files_of(path / PROJECT_FILE)
    if files := pipeline_files(path):
        return files
    raise ConfigError(f"there is no pipeline file in {path.absolute()}. Go to the project's folder, or name a file.")


def validate_file(path: Path, tables: Sequence[str] = (), *, strict: bool = False) -> list[str]:
    """Gives what its ODCS files ask for and no run enforces. `strict` raises that.

    It also refuses now a change of contract that the next run would refuse, as far as the home folder knows.
    """
    file = YamlFile.read(path)
    if isinstance(file.data, dict) and "checks" in file.data and "pipeline" not in file.data:
        checks_in(path)
        return []
    project = Project.around(file.folder)
    project.refuse_unknown_choice()
    unenforced: dict[str, None] = {}
    for environment in project.environments():
        for connection in environment.connections.values():
            _refuse_unknown_options(connection)
        for pipeline in () if path.name == PROJECT_FILE else picked(pipelines_in(file, environment), tables):
            try:
                refuse_breaking_change(_last_contract(pipeline), pipeline.config.contract)
            except ConfigError as error:
                raise ConfigError(pipeline.explain(error)) from None
            unenforced |= dict.fromkeys(map(str, pipeline.assembly.unenforced))
    if strict and unenforced:
        raise ConfigError("\n".join(unenforced))
    return list(unenforced)


class _Remembered(BaseModel, defer_build=True):
    """The part of a state that can be read with no Arrow."""

    version: Literal[1]
    contract: ContractConfig | None = None


def _last_contract(pipeline: Pipeline) -> ContractConfig | None:
    text = HomeFolder(pipeline.home).read(Owner.of(pipeline.name, pipeline.environment), "state")
    try:
        return None if text is None else _Remembered.model_validate_json(text).contract
    except ValidationError:
        from faucet_dagster.engine.state.store import Store  # It says what is wrong.

        return Store(pipeline.home, pipeline.name, pipeline.environment).state().contract


def _refuse_unknown_options(connection: Connection) -> None:
    """Also of one that no pipeline uses yet."""
    system, config = connection.setting.entries["type"].value, connection.setting.get("config")
    models = (config_class(system, role) for role in _ROLES if system in system_names(role))
    known = {field.alias or name for model in models for name, field in model.model_fields.items()}
    for key, setting in config.entries.items() if config else ():
        if key not in known:
            raise setting.error(f"unknown key '{key}'. {nearest(key, known)}")
