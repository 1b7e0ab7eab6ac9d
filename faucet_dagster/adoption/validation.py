"""`validate`: loads each file as every environment would, and holds it to the policy."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from faucet_dagster.connectors.registry import Role, config_class, system_names
from faucet_dagster.core.errors import ConfigError, FaucetError, nearest
from faucet_dagster.core.home import PROJECT_FILE
from faucet_dagster.engine.state.backend import HomeFolder, Owner
from faucet_dagster.guardrails.contract.config import ContractConfig
from faucet_dagster.guardrails.contract.versions import refuse_breaking_change
from faucet_dagster.policy.validation import validate_policy
from faucet_dagster.project.environments import Connection, Project
from faucet_dagster.project.loading.arguments import files_meant, paths_called
from faucet_dagster.project.loading.files import pipelines_in, with_tables
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.rule_files import checks_in
from faucet_dagster.project.settings.yaml_file import YamlFile

_ROLES: tuple[Role, ...] = ("source", "sink")


@dataclass(frozen=True)
class Validation:
    """What was found in one file. It is valid if it has no `error`."""

    file: Path
    error: str | None
    warnings: tuple[str, ...]


def validate_files(
    *paths: str | os.PathLike[str], tables: Sequence[str] = (), strict: bool = False, require_ownership: bool = False
) -> list[Validation]:
    """Check pipeline files in every environment, with no connection and no secret, and give each one's result.

    A path is a file, or a folder or `faucet.yaml` for all below it. With none, it is the project around the working
    folder. `strict` makes an error of each warning.
    """
    results = []
    for file in dict.fromkeys(file for path in paths_called(paths) for file in _files_of(path)):
        message, warnings = None, []
        try:
            warnings += _load_everywhere(file, tables, strict=strict)
            warnings += validate_policy(file, require_ownership=require_ownership, strict=strict)
        except FaucetError as error:
            message = error.message
        results.append(Validation(file, message, tuple(warnings)))
    return results


def _files_of(path: Path) -> list[Path]:
    project_file = path if path.name == PROJECT_FILE else path / PROJECT_FILE
    if files := [*([project_file] if project_file.is_file() else []), *files_meant(path)]:
        return files
    raise ConfigError(f"there is no pipeline file in {path.absolute()}. Go to the project's folder, or name a file.")


def _load_everywhere(path: Path, tables: Sequence[str], *, strict: bool) -> list[str]:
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
        for pipeline in () if path.name == PROJECT_FILE else with_tables(pipelines_in(file, environment), tables):
            try:
                refuse_breaking_change(_last_contract(pipeline), pipeline.config.contract)
            except ConfigError as error:
                raise ConfigError(pipeline.explain(error)) from None
            unenforced |= dict.fromkeys(map(str, pipeline.assembly.unenforced))
    if strict and unenforced:
        raise ConfigError("\n".join(unenforced))
    return list(unenforced)


class _StoredContract(BaseModel, defer_build=True):
    """The part of a state that can be read with no Arrow."""

    version: Literal[1]
    contract: ContractConfig | None = None


def _last_contract(pipeline: Pipeline) -> ContractConfig | None:
    text = HomeFolder(pipeline.home).read(Owner.of(pipeline.name, pipeline.environment), "state")
    try:
        return None if text is None else _StoredContract.model_validate_json(text).contract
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
