"""Loads an earlier form of a pipeline file, from a copy or from git, as if it stood where the file does."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.environments import Project
from faucet_dagster.project.loading.files import pipelines_in, refuse_url
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.project.settings.yaml_file import MAX_BYTES, YamlFile


def earlier_pipelines(pipeline: Pipeline, against: str | os.PathLike[str]) -> list[Pipeline]:
    """The file's pipelines in `against`: a copy, else a git ref. A commit that lacks the file has none."""
    refuse_url(against, "a file or a git ref to compare with")
    if pipeline.in_python:
        raise ConfigError(f"--against compares files, and {pipeline.name} is defined in Python. Leave it out.")
    file = pipeline.assembly.file
    if Path(against).is_file():
        old = replace(YamlFile.read(Path(against)), folder=file.folder)
        if isinstance(old.data, dict):
            old = replace(old, data={"name": file.path.stem} | old.data)
        found = pipelines_in(old, pipeline.estate.environment)
    else:
        found = _at_ref(file, os.fspath(against))
    return [replace(each, home=pipeline.home, estate=pipeline.estate) for each in found]


def _at_ref(file: YamlFile, ref: str) -> list[Pipeline]:
    """Loads it with the `faucet.yaml`, the rule files and the contracts of that commit."""
    folder = file.folder.resolve()
    try:
        root = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").rstrip(b"\n")))
        commit = _git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
    except (OSError, ValueError, subprocess.CalledProcessError):
        cure = "Check the path, or fetch the ref: a shallow clone has only its own branch."
        raise ConfigError(f"--against: '{ref}' is no file, and no commit that git knows in {folder}. {cure}") from None
    with tempfile.TemporaryDirectory(prefix="faucet-") as scratch:
        copy = Path(scratch).resolve()
        for name, content in _settings_files(root, commit):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(content)
        if not (path := copy / folder.relative_to(root) / file.path.name).is_file():
            return []
        try:
            found = pipelines_in(YamlFile.read(path), Project.around(path.parent).chosen())
        except ConfigError as error:
            raise ConfigError(error.message.replace(f"{copy}{os.sep}", f"{ref}:")) from None

    def moved(old: YamlFile) -> YamlFile:
        if not old.folder.is_relative_to(copy):
            return old
        label = Path(f"{ref}:{os.path.relpath(old.path, copy)}")
        return replace(old, path=label, folder=root / old.folder.relative_to(copy))

    return [_relocated(each, moved) for each in found]


def _settings_files(root: Path, commit: str) -> Iterator[tuple[Path, bytes]]:
    """Every YAML file, and JSON that is named as a contract. A link, which could lead anywhere, is left out."""
    wanted = []
    for entry in filter(None, _git(root, "ls-tree", "-r", "-l", "-z", commit).split(b"\0")):
        about, _, raw_name = entry.partition(b"\t")
        (mode, _, blob, size), name = about.split(), Path(os.fsdecode(raw_name))
        suffix, lower = name.suffix.lower(), raw_name.lower()
        is_settings = suffix in (".yaml", ".yml") or (suffix == ".json" and (b"odcs" in lower or b"contract" in lower))
        is_inside = not name.is_absolute() and ".." not in name.parts
        if mode.startswith(b"100") and is_settings and is_inside and int(size) <= MAX_BYTES:
            wanted.append((name, blob, int(size)))
    contents, start = _git(root, "cat-file", "--batch", given=b"".join(blob + b"\n" for _, blob, _ in wanted)), 0
    for name, _, length in wanted:
        start = contents.index(b"\n", start) + 1
        yield name, contents[start : start + length]
        start += length + 1


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    return subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True, check=True).stdout


def _relocated(pipeline: Pipeline, moved: Callable[[YamlFile], YamlFile]) -> Pipeline:
    files: dict[int, YamlFile] = {}

    def file_of(old: YamlFile) -> YamlFile:
        if id(old) not in files:
            files[id(old)] = moved(old)
        return files[id(old)]

    def relocate(setting: Setting) -> Setting:
        value = setting.value
        if isinstance(value, dict):
            value = {key: relocate(each) for key, each in value.items()}
        elif isinstance(value, list):
            value = list(map(relocate, value))
        return replace(setting, value=value, file=file_of(setting.file))

    assembly = pipeline.assembly
    return replace(
        pipeline, assembly=replace(assembly, document=relocate(assembly.document), file=file_of(assembly.file))
    )
