"""The pipelines that a word on the command line stands for: a file, a name, or a folder."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from faucet_dagster.core.errors import ConfigError, suggestion
from faucet_dagster.core.home import PROJECT_FILE, find_project_file
from faucet_dagster.project.loading.discovery import load_folder, pipeline_files
from faucet_dagster.project.loading.files import load_pipelines, refuse_url, with_tables
from faucet_dagster.project.loading.python import defined_below
from faucet_dagster.project.pipeline import Pipeline


def pipelines_called(word: Path, tables: Sequence[str] = ()) -> list[Pipeline]:
    """Those of a file. Where there is none, a bare word is a file's stem or a pipeline's name, in the project."""
    refuse_url(word, "a pipeline or its file")
    if os.path.lexists(word) and not word.is_dir():
        return load_pipelines(word, tables)
    project_file, files = find_project_file(Path()), _project_files()
    if len(alike := [file for file in files if file.stem == str(word)]) == 1:
        return load_pipelines(os.path.relpath(alike[0]), tables)
    names = [file.stem for file in files]
    if project_file and len(word.parts) == 1 and word.suffix.lower() not in (".yaml", ".yml"):
        for find in (load_folder, defined_below):  # The user's modules are imported only if no file has the name.
            known = find(Path(os.path.relpath(project_file.parent)))
            if named := [pipeline for pipeline in known if pipeline.name == str(word)]:
                return with_tables(named, tables)
            names += (pipeline.name for pipeline in known)
    if word.is_dir():
        what = "a folder" if pipeline_files(word) else "a folder with no pipeline file"
        raise ConfigError(f"{word} is {what}. Name one pipeline, or its file.")
    if not names:
        return load_pipelines(word, tables)  # It says what is wrong with the path.
    paths = [os.path.relpath(file) for file in files]
    close = [path for path in paths if Path(path).stem == word.stem]
    cure = f"Did you mean '{close[0]}'?" if close else suggestion(word.stem, dict.fromkeys(names))
    raise ConfigError(f"there is no file or pipeline {word}. {cure or 'faucet-dagster status lists the pipelines.'}")


def paths_called(words: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """For a command that takes many. A word is a path or a file's stem, and none stands for the whole project."""
    for word in words:
        refuse_url(word, "a pipeline file or a folder")
    return [_path_called(Path(word)) for word in words] or [Path(os.path.relpath(find_project_file(Path()) or "."))]


def files_meant(path: Path) -> list[Path]:
    """A folder stands for the pipeline files below it, and so does the `faucet.yaml` in it."""
    folder = _as_folder(path)
    return pipeline_files(folder) if folder else [path]


def folder_meant(path: Path) -> Path | None:
    """The folder that a path stands for, if that has pipeline files."""
    folder = _as_folder(path)
    return folder if folder and pipeline_files(folder) else None


def arguments_of(pipeline: Pipeline, start: Path) -> str:
    """What names a pipeline to the command, when typed in the folder `start`."""
    return shlex.quote(pipeline.name) if pipeline.in_python else as_arguments(pipeline.path, start, pipeline.table)


def as_arguments(path: Path, start: Path, table: str | None = None) -> str:
    """As `arguments_of`, for a file that may not load."""
    file = os.path.relpath(path, start)
    return shlex.join([f"./{file}" if file.startswith("-") else file, *(["--table", table] if table else [])])


def _as_folder(path: Path) -> Path | None:
    if path.name == PROJECT_FILE and path.is_file():
        return path.parent
    return path if path.is_dir() else None


def _path_called(word: Path) -> Path:
    if os.path.lexists(word):
        return word
    alike = [file for file in _project_files() if file.stem == str(word)]
    return Path(os.path.relpath(alike[0])) if len(alike) == 1 else word


def _project_files() -> list[Path]:
    project_file = find_project_file(Path())
    return pipeline_files(project_file.parent) if project_file else []
