"""Finds and loads all the pipelines below a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.core.home import PROJECT_FILE
from faucet_dagster.project.loading.files import load_pipelines, refuse_shared_names
from faucet_dagster.project.loading.python import defined_below
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.yaml_file import MAX_BYTES

_NOT_THE_PROJECT = ("node_modules", "site-packages", "__pycache__")
# A file with a typo in `pipeline:`, or broken YAML, must be refused and not passed over.
_PIPELINE_KEY = re.compile(r"""^(\{.*)?["']?pip[a-z]{2,4}ne["']?\s*:""", re.IGNORECASE | re.MULTILINE)


def find_pipelines(project_dir: str | os.PathLike[str]) -> list[Pipeline]:
    """The pipelines of the files below a folder, and those that Python has defined there."""
    pipelines = [*load_folder(project_dir), *defined_below(Path(project_dir))]
    refuse_shared_names(pipelines)
    return pipelines


def load_folder(project_dir: str | os.PathLike[str]) -> list[Pipeline]:
    """Every YAML file below a folder that has a top-level `pipeline:`. Hidden folders are left out."""
    pipelines = [pipeline for path in pipeline_files(Path(project_dir)) for pipeline in load_pipelines(path)]
    refuse_shared_names(pipelines)
    return pipelines


def loadable_pipelines(folder: Path) -> tuple[list[Pipeline], dict[Path, str]]:
    """The pipelines that load, and why each other file does not. It is for what must answer while one is broken.

    One of the `python_modules` that cannot be imported is put down to `faucet.yaml`.
    """
    pipelines, problems = [], {}
    for path in pipeline_files(folder):
        try:
            pipelines += load_pipelines(path)
        except FaucetError as error:
            problems[path] = error.message
    try:
        pipelines += defined_below(folder)
    except FaucetError as error:
        problems[folder / PROJECT_FILE] = error.message
    return pipelines, problems


def pipeline_files(root: Path) -> list[Path]:
    if not root.is_dir():
        raise ConfigError(f"{root} is not a folder. Name the folder that holds the pipeline files.")
    return [path for path in _yaml_files(root) if _looks_like_pipeline(path)]


def walk_project(root: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, in order, and less the folders that are hidden or hold installed packages."""
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_THE_PROJECT)
        yield folder, folders, files


def _yaml_files(root: Path) -> Iterator[Path]:
    for folder, _, files in walk_project(root):
        names = (name for name in sorted(files) if not name.startswith("."))
        yield from (Path(folder, name) for name in names if name.lower().endswith((".yaml", ".yml")))


def _looks_like_pipeline(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(MAX_BYTES)
    except OSError:
        return True  # It may be one, and loading it says what is wrong.
    is_utf16 = head[:2] in (b"\xff\xfe", b"\xfe\xff")
    return bool(_PIPELINE_KEY.search(head.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")))
