"""Writes a Dagster project around a drafted pipeline. It never changes a file that is there."""

import os
import re
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from faucet_dagster.adoption.init.draft import Draft, draft_for
from faucet_dagster.adoption.init.layout import KEY_VARIABLE
from faucet_dagster.adoption.init.source_spec import as_name
from faucet_dagster.adoption.init.warehouse import connection_for, is_duckdb_file, sink_into
from faucet_dagster.adoption.init.writing import create, template, text_of
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.home import PROJECT_FILE, find_project_file
from faucet_dagster.core.paths import expanded
from faucet_dagster.project.loading.discovery import pipeline_files
from faucet_dagster.project.settings.variables import ENV_FILE

_PIPELINES = "pipelines"
_EXAMPLE = "data/members.csv"
_TEMPLATES = {".gitignore": "gitignore", "defs/__init__.py": "defs.py"}
_AS_COMPONENT = {"definitions.py": "definitions_of_defs.py", "defs/pipelines/defs.yaml": "component.yaml"}
_NEEDED_IN = {
    "definitions.py": ("build_definitions", "Merge faucet_dagster.build_definitions(FOLDER) into its definitions."),
    "pyproject.toml": ('"definitions"', "If it leads Dagster to another module, import definitions.defs there."),
    "dagster.yaml": ("telemetry", "To turn Dagster's telemetry off, add: telemetry: { enabled: false }"),
}
_IGNORES_ENV_FILE = re.compile(r"^(/|\*\*/|\*)?\.env\*?\s*$", re.MULTILINE)


@dataclass(frozen=True)
class NewProject:
    """`written` and `kept` start at `folder`. `unset` are the variables that the user has yet to set."""

    folder: Path
    written: tuple[str, ...]
    kept: tuple[str, ...]
    unset: tuple[str, ...]
    warnings: tuple[str, ...]


def create_project(
    folder: str | os.PathLike[str],
    *sources: str | os.PathLike[str],
    table: str | None = None,
    options: Mapping[str, Any] | None = None,
    file_type: str | None = None,
    into: str | None = None,
) -> NewProject:
    """Write a Dagster project with a pipeline for each source. To one that is there already, it adds them.

    With no source, the project is for the pipeline files in the folder, and with none of those for an example. The
    other arguments are those of `draft_pipeline`.
    """
    root = expanded(folder)
    if root.exists() and not root.is_dir():
        raise ConfigError(f"{root} is a file. Name a folder for the project.")
    if not sources and (table or options or file_type):
        raise ConfigError("--table, --set and --type go with a source. Name one.")
    there = [path.relative_to(root) for path in pipeline_files(root)] if root.is_dir() else []
    created: dict[str, bool] = {}
    if not sources and not there:
        created[_EXAMPLE] = create(root / _EXAMPLE, template("members.csv"))
        sources = (os.path.relpath(root / _EXAMPLE),)
    contents, connection = _scaffolding(root, there), None
    if into and is_duckdb_file(into) and PROJECT_FILE in contents and not (root / PROJECT_FILE).exists():
        connection, entry = connection_for(into, root)
        contents[PROJECT_FILE] = contents[PROJECT_FILE].replace("connections: {}", f"connections:{entry}")
    sink = partial(sink_into, into, folder=root / _PIPELINES, connection=connection) if into else None
    drafts = [draft_for(each, table, options, file_type, root / _PIPELINES, root / "out", sink) for each in sources]
    contents |= _pipeline_files(drafts)
    variables = {name: value for draft in drafts for name, value in draft.secrets.items()}
    created |= {path: create(root / path, text) for path, text in contents.items()}
    if _IGNORES_ENV_FILE.search(text_of(root / ".gitignore")):
        created[ENV_FILE] = create(root / ENV_FILE, _env_file(variables), mode=0o600)
    written, kept = (tuple(path for path in created if created[path] is was) for was in (True, False))
    noted = (f"{draft.name}: {text}" if len(drafts) > 1 else text for draft in drafts for text in draft.warnings)
    warnings = (*noted, *_still_to_do(root, kept, has_env_file=ENV_FILE in created))
    unset = tuple(dict.fromkeys(name for draft in drafts for name in draft.unset(root)))
    return NewProject(root, written, kept, unset, warnings)


def _pipeline_files(drafts: Sequence[Draft]) -> dict[str, str]:
    for name, count in Counter(draft.name for draft in drafts).items():
        if count > 1:
            raise ConfigError(f"{count} sources would give the pipeline {name}. To load them as one, quote the glob.")
    return {f"{_PIPELINES}/{draft.name}.yaml": draft.text for draft in drafts}


def _scaffolding(root: Path, pipelines: Sequence[Path]) -> dict[str, str]:
    """`pipelines` are those that are there already."""
    paths = [".gitignore", "README.md", "dagster.yaml", "definitions.py", "defs/__init__.py"]
    if not (pipelines and find_project_file(root.resolve().parent)):  # A nearer one would hide the rules they inherit.
        paths.append(PROJECT_FILE)
    is_for_something_else = (root / "pyproject.toml").exists() and "[tool.dg" not in text_of(root / "pyproject.toml")
    paths += ["dg.toml", "workspace.yaml"] if is_for_something_else else ["pyproject.toml"]
    are_scattered = any(path.parts[0] not in (_PIPELINES, "defs") for path in pipelines)
    blanks = {"PROJECT": as_name(root.resolve().name, "project"), "FOLDER": "." if are_scattered else _PIPELINES}
    templates = {path: _TEMPLATES.get(path, path) for path in paths}
    if _can_be_a_component(root, pipelines):
        templates |= _AS_COMPONENT
    return {path: template(name, **blanks) for path, name in templates.items()}


def _can_be_a_component(root: Path, pipelines: Sequence[Path]) -> bool:
    """Others that `dg scaffold defs` adds can stand only beside a component. It needs our `defs/` to be Dagster's."""
    is_set_up = any((root / name).exists() for name in ("definitions.py", "dg.toml"))
    is_set_up = is_set_up or "[tool.dg" in text_of(root / "pyproject.toml")
    return not is_set_up and all(path.parts[0] == _PIPELINES for path in pipelines)


def _still_to_do(root: Path, kept: Sequence[str], *, has_env_file: bool) -> Iterator[str]:
    for path in kept:
        if path in _NEEDED_IN and _NEEDED_IN[path][0] not in text_of(root / path):
            yield f"{path} was kept. {_NEEDED_IN[path][1]}"
        elif path.startswith(f"{_PIPELINES}/"):
            yield f"{path} was kept, and the new draft was not saved. To have it, rename that file and run init again."
    if not has_env_file:
        yield f"No key was made, as .gitignore lacks {ENV_FILE}. Add it, .faucet/ and out/, and run init again."


def _env_file(variables: Mapping[str, str]) -> str:
    """A key that is set already is the one that other targets are masked with, and a second would not join them."""
    key = f"{KEY_VARIABLE}={secrets.token_hex(32)}"
    if os.environ.get(KEY_VARIABLE):
        key = f"# {KEY_VARIABLE} was set in the shell when this file was made, so it is not here."
    # In single quotes only these two are special.
    quoted = {name: re.sub(r"['\\]", r"\\\g<0>", value) for name, value in variables.items()}
    return template("env") + "\n".join([key, *(f"{name}='{value}'" for name, value in quoted.items()), ""])
