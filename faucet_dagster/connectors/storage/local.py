"""This machine's disk as a store, for a target that is many files."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISDIR

from faucet_dagster.connectors.storage.store import Entry, Key, Store, Version
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.filesystem import make_folder_durably, sync
from faucet_dagster.core.lineage import Dataset


class LocalStore(Store):
    """All that it writes is on the disk when the call returns."""

    def dataset(self, key: Key) -> Dataset:
        return Dataset.of_file(Path(key))

    def shown(self, key: Key) -> str:
        return str(key)

    def entry(self, key: Key) -> Entry | None:
        try:
            status = Path(key).stat()
        except FileNotFoundError:
            return None
        return Entry(key, status.st_size, status.st_mtime_ns, S_ISDIR(status.st_mode))

    def files(self, folder: Key, depth: int | None) -> Iterator[Entry]:
        try:
            children = list(Path(folder).iterdir())
        except (FileNotFoundError, NotADirectoryError):
            return
        for entry in filter(None, (self.entry(folder / child.name) for child in children)):
            if not entry.is_folder:
                yield entry
            elif depth != 1 and not Path(entry.key).is_symlink():
                yield from self.files(entry.key, depth and depth - 1)

    def version(self, key: Key) -> Version:
        return _version(Path(key).stat())

    def read(self, key: Key, start: int, size: int | None) -> tuple[Version, bytes]:
        with Path(key).open("rb") as file:
            file.seek(start)
            return _version(os.fstat(file.fileno())), file.read(size)

    @contextmanager
    def create(self, key: Key) -> Iterator[pa.NativeFile]:
        with pa.OSFile(str(key), "wb") as file:
            yield file
        sync(key, key.parent)

    def move(self, key: Key, to: Key) -> None:
        Path(key).replace(to)
        sync(to.parent)

    def remove(self, key: Key) -> None:
        try:
            Path(key).unlink()
        except FileNotFoundError:
            return
        sync(key.parent)

    def make_folder(self, key: Key) -> None:
        make_folder_durably(Path(key))

    def remove_folder(self, key: Key) -> None:
        try:
            Path(key).rmdir()
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                raise


def _version(status: os.stat_result) -> Version:
    return Version(status.st_size, f"{status.st_ino} {status.st_mtime_ns}")
