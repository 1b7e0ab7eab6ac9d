"""Which files a `path` names: one file, those that match a glob, or those in a folder."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.storage.hive import COMMIT_MARK, Partition, partition_of
from faucet_dagster.core.errors import RunError, os_failure
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.paths import expanded

WILDCARD = re.compile(r"[*?\[]")
_ARCHIVE_SUFFIX = re.compile(r"\.(gz|gzip|zst|zstd|bz2|xz)$")
_NOT_DATA = ("readme.txt", "license.txt", "licence.txt")
ANY_DEPTH = "**"
WHOLE_FOLDER = (ANY_DEPTH, "*")


def is_hidden(name: str) -> bool:
    """Dot files, Office's lock files, and what macOS and Spark leave beside the data."""
    return name.startswith((".", "~$")) or name in ("__MACOSX", "_SUCCESS", "_temporary")


def is_of_format(name: str, suffixes: Sequence[str]) -> bool:
    plain = PurePath(_ARCHIVE_SUFFIX.sub("", name.lower()))
    return plain.suffix in (*suffixes, ".zip") and plain.name not in _NOT_DATA


@dataclass(frozen=True)
class Selection:
    """Local files. `suffixes` pick those of a folder. If it `has_partitions`, a folder `COLUMN=VALUE` is a column."""

    folder: Path
    path: str
    suffixes: tuple[str, ...]
    has_partitions: bool = False

    @property
    def dataset(self) -> Dataset:
        return Dataset.of_file(self.location)

    @property
    def location(self) -> Path:
        return self.folder / expanded(self.path)

    def files(self) -> list[StoredFile]:
        """The selected files, in order of name. It is an error if there is none."""
        root, pattern = self._root_and_pattern()
        if not pattern:
            if root.exists() and not root.is_file():
                raise RunError(f"{self.path} is a pipe or a device, and cannot be read twice. Save it to a file.")
            return [StoredFile.at(root, self._name(root))]
        try:
            with outside_commits(self.path, lambda: self.has_partitions and (root / COMMIT_MARK).exists()):
                paths = sorted(filter(self._filter(), set(_walk(root, pattern))), key=lambda path: path.parts)
        except OSError as error:
            raise os_failure(f"list {self.path}", error) from None
        if not paths:
            cure = "Check `path`, which starts at the pipeline file."
            raise nothing_found(self.path, self.suffixes if self.location.is_dir() else None, cure)
        return [
            StoredFile.at(path, self._name(path), partition_below(root, path) if self.has_partitions else ())
            for path in paths
        ]

    def covers(self, dataset: Dataset) -> bool:
        """Whether that dataset of this namespace is selected, or would be if it existed."""
        (root, pattern), file = self._root_and_pattern(), Path(dataset.name)
        if file == self.location.resolve():
            return True
        if self.has_partitions and overlaps_partitions(root.resolve(), pattern, file):
            return True
        if not pattern:
            # A name with no suffix may be a folder that an upstream pipeline has yet to make.
            awaited = not root.exists() and not root.suffix
            return awaited and file.is_relative_to(root.resolve()) and is_of_format(file.name, self.suffixes)
        if file.is_relative_to(root.resolve()) and matches(file.relative_to(root.resolve()).parts, pattern):
            return self._filter()(file)
        return False

    def _root_and_pattern(self) -> tuple[Path, tuple[str, ...]]:
        """The longest start of the path that is meant literally, and the steps after it."""
        if self.location.is_dir():
            return self.location, WHOLE_FOLDER
        root, steps = self.folder, expanded(self.path).parts
        while steps and (not WILDCARD.search(steps[0]) or (root / steps[0]).exists()):
            root, steps = root / steps[0], steps[1:]
        return root, (*steps, "*") if steps[-1:] == (ANY_DEPTH,) else steps

    def _filter(self) -> Callable[[Path], bool]:
        is_folder = self.location.is_dir()
        return lambda path: not is_folder or is_of_format(path.name, self.suffixes)

    def _name(self, path: Path) -> str:
        with suppress(ValueError):
            path = path.relative_to(self.folder)
        return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def nothing_found(path: str, suffixes: Sequence[str] | None, cure: str) -> RunError:
    wanted = f"{' or '.join(suffixes)} file is in" if suffixes else "file matches"
    return RunError(f"no {wanted} {path}. {cure}", retryable=True)


@contextmanager
def outside_commits(path: str, is_marked: Callable[[], bool]) -> Iterator[None]:
    """Fails a listing made during a commit, which would have some of a load's files and not others."""
    was_marked = is_marked()
    yield
    if was_marked or is_marked():
        raise RunError(
            f"{path} is in the middle of a commit. Run again. If the run that writes it has died, run that first.",
            retryable=True,
        )


def partition_below(root: PurePath, file: PurePath) -> Partition:
    return partition_of(file.relative_to(root).parent.parts)


def overlaps_partitions(root: PurePath, pattern: tuple[str, ...], folder: PurePath) -> bool:
    """Whether some of the files would be selected, were that folder a partitioned target."""
    if root.is_relative_to(folder):
        steps = root.relative_to(folder).parts
        return all("=" in step for step in steps) and (bool(steps) or len(pattern) != 1)
    is_deep = pattern[:1] == (ANY_DEPTH,) or not (pattern or root.suffix)
    return is_deep and folder.is_relative_to(root) and not folder.suffix


def _fits(name: str, step: str) -> bool:
    return name == step or (fnmatchcase(name, step) and not is_hidden(name))


def matches(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    if not parts or not pattern:
        return parts == pattern
    if pattern[0] == ANY_DEPTH:
        return matches(parts, pattern[1:]) or (not is_hidden(parts[0]) and matches(parts[1:], pattern))
    return _fits(parts[0], pattern[0]) and matches(parts[1:], pattern[1:])


def _walk(path: Path, pattern: tuple[str, ...]) -> Iterator[Path]:
    """Unlike `glob`, this fails on a folder that it may not list, and keeps a dead link for its error."""
    if not pattern:
        if path.is_file() or not path.exists():
            yield path
    elif path.is_dir():
        if pattern[0] == ANY_DEPTH:
            yield from _walk(path, pattern[1:])
        for child in path.iterdir():
            if pattern[0] != ANY_DEPTH:
                if _fits(child.name, pattern[0]):
                    yield from _walk(child, pattern[1:])
            elif not is_hidden(child.name) and not child.is_symlink():
                yield from _walk(child, pattern)
