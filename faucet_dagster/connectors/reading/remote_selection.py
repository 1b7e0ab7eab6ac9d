"""Which files a URL names: one file, those that match a glob, or those in a folder."""

from dataclasses import dataclass
from itertools import takewhile

from faucet_dagster.connectors.reading.selection import (
    ANY_DEPTH,
    WHOLE_FOLDER,
    WILDCARD,
    is_of_format,
    matches,
    nothing_found,
    outside_commits,
    overlaps_partitions,
    partition_below,
)
from faucet_dagster.connectors.reading.stored import RemoteFile, StoredFile, WebFile
from faucet_dagster.connectors.storage.hive import COMMIT_MARK, Partition
from faucet_dagster.connectors.storage.path import StorePath
from faucet_dagster.connectors.storage.ranges import Blocks
from faucet_dagster.connectors.storage.store import Entry, Key
from faucet_dagster.connectors.storage.web import WebStore
from faucet_dagster.core.lineage import Dataset


@dataclass(frozen=True)
class RemoteSelection:
    """A `Selection` of files at a URL."""

    location: StorePath
    suffixes: tuple[str, ...]
    has_partitions: bool = False

    @property
    def dataset(self) -> Dataset:
        return self.location.dataset

    def files(self) -> list[StoredFile]:
        with self.location.reporting("read"):
            if isinstance(self.location.store, WebStore):
                return [WebFile.of(self.location, self.location.store.find())]
            entry = self.location.entry()
            if entry and not entry.is_folder:
                return [RemoteFile.listed(self.location, entry, Blocks())]
            root, pattern = (self.location.key, WHOLE_FOLDER) if entry else _root_and_pattern(self.location.key)
            matched = self._matching(StorePath(self.location.store, root), pattern) if pattern else []
            matched = [file for file in matched if not entry or is_of_format(file.key.name, self.suffixes)]
            if not matched:
                self.location.store.check_bucket()
                raise nothing_found(str(self.location), self.suffixes if entry else None, "Check `path`.")
        store, blocks = self.location.store, Blocks()
        return [
            RemoteFile.listed(StorePath(store, file.key), file, blocks, self._partition(root, file.key))
            for file in sorted(matched, key=lambda file: file.key)
        ]

    def covers(self, dataset: Dataset) -> bool:
        """Whether that dataset is selected. The store is not asked, so a plain name may be a file or a folder."""
        root, pattern = _root_and_pattern(Key("/", self.dataset.name))
        file = Key("/", dataset.name)
        if dataset == self.dataset or (self.has_partitions and overlaps_partitions(root, pattern, file)):
            return True
        if not file.is_relative_to(root) or not matches(file.relative_to(root).parts, pattern or WHOLE_FOLDER):
            return False
        return bool(pattern) or is_of_format(file.name, self.suffixes)

    def _matching(self, root: StorePath, pattern: tuple[str, ...]) -> list[Entry]:
        with outside_commits(str(self.location), lambda: self.has_partitions and bool((root / COMMIT_MARK).entry())):
            listed = root.files(None if ANY_DEPTH in pattern else len(pattern))
        return [file for file in listed if matches(file.key.relative_to(root.key).parts, pattern)]

    def _partition(self, root: Key, file: Key) -> Partition:
        return partition_below(root, file) if self.has_partitions else ()


def _root_and_pattern(key: Key) -> tuple[Key, tuple[str, ...]]:
    root = Key(*takewhile(lambda step: not WILDCARD.search(step), key.parts))
    steps = key.relative_to(root).parts
    return root, (*steps, "*") if steps[-1:] == (ANY_DEPTH,) else steps
