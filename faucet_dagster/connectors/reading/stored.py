"""The one place where an input file is opened."""

import hashlib
import os
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING

from faucet_dagster.connectors.storage.hive import Partition
from faucet_dagster.connectors.storage.path import StorePath
from faucet_dagster.connectors.storage.ranges import Blocks, Blockwise, ChangedError, Ranges
from faucet_dagster.connectors.storage.store import Entry
from faucet_dagster.core.errors import os_failure

if TYPE_CHECKING:
    from faucet_dagster.connectors.storage.web_client import Found

SETTLED_SECS = 60
"""A store lists whole seconds by its own clock, so a file that is newer than this may yet change with no sign."""


@dataclass(frozen=True)
class StoredFile(ABC):
    """A file as it was when it was listed. `name` is what messages call it."""

    path: Path | StorePath
    name: str
    size: int
    modified_ns: int
    stamp: str
    partition: Partition

    @staticmethod
    def at(path: Path | StorePath, name: str, partition: Partition = ()) -> "StoredFile":
        if isinstance(path, StorePath):
            with path.reporting("read"):
                if (entry := path.entry()) is None:
                    raise ChangedError(name)
            return RemoteFile.listed(path, entry, Blocks(), partition)
        try:
            status = path.stat()
        except OSError as error:
            raise os_failure(f"read {name}", error) from None
        # A copy can keep a file's size and time of change, but not its ctime.
        stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        return LocalFile(path, name, status.st_size, status.st_mtime_ns, stamp, partition)

    @property
    def signature(self) -> tuple[object, ...]:
        """What the sensor compares. It changes when there is something new to load."""
        return self.name, self.size, self.modified_ns

    def digest(self) -> str:
        """A digest of its bytes and its partition, as the same bytes in another partition are other rows."""
        digest = hashlib.sha256(repr(self.partition).encode() if self.partition else b"")
        with self.open() as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
        return digest.hexdigest()

    @abstractmethod
    def open(self) -> AbstractContextManager[IO[bytes]]:
        """Opens it to read. A change is reported ahead of any fault in its bytes, as a half-written file has many."""


@dataclass(frozen=True)
class LocalFile(StoredFile):
    path: Path

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as stream:
                self._check_unchanged(stream)
                try:
                    yield stream
                except Exception:
                    self._check_unchanged(stream)
                    raise
                self._check_unchanged(stream)
        except OSError as error:
            raise os_failure(f"read {self.name}", error) from None

    def _check_unchanged(self, stream: IO[bytes]) -> None:
        status = os.fstat(stream.fileno())
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified_ns):
            raise ChangedError(self.name)


@dataclass(frozen=True)
class RemoteFile(StoredFile):
    path: StorePath
    content: Blockwise = field(repr=False)

    @classmethod
    def listed(cls, path: StorePath, entry: Entry, blocks: Blocks, partition: Partition = ()) -> "RemoteFile":
        ranges = Ranges(path.store, path.key, entry.size, str(path), blocks)
        return cls(path, str(path), entry.size, entry.modified_ns, _stamp(entry), partition, ranges)

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return self.content.open()


@dataclass(frozen=True)
class WebFile(RemoteFile):
    found: "Found" = field(repr=False)

    @classmethod
    def of(cls, path: StorePath, found: "Found") -> "WebFile":
        entry, stamp = found.entry, f"{_stamp(found.entry)} {found.tag}"
        return cls(path, str(path), entry.size, entry.modified_ns, stamp, (), found.content, found)

    @property
    def signature(self) -> tuple[object, ...]:
        """A server need not give a time."""
        return self.name, self.size, self.found.tag


def _stamp(entry: Entry) -> str:
    is_settled = time.time() - entry.modified_ns / 1e9 > SETTLED_SECS
    return f"{entry.size} {entry.modified_ns}" if is_settled else secrets.token_hex(8)
