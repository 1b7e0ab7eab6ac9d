"""What a place for files must do. Making one opens nothing."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import ClassVar

from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError, os_failure
from faucet_dagster.core.lineage import Dataset

Key = PurePosixPath
"""Absolute, from the top of a bucket or a server."""


@dataclass(frozen=True)
class Entry:
    key: Key
    size: int
    modified_ns: int
    is_folder: bool = False


@dataclass(frozen=True)
class Version:
    """`tag` changes with a file's content, as surely as the store can tell."""

    size: int
    tag: str


class Store(ABC):
    """A place for files. Methods raise the driver's errors, for `reporting`. A missing file is a FileNotFoundError."""

    requests_at_once: ClassVar[int] = 1
    most_file_bytes: int | None = None
    """Of a file that `move` can take."""

    @property
    def driver_errors(self) -> tuple[type[Exception], ...]:
        return (OSError,)

    @abstractmethod
    def dataset(self, key: Key) -> Dataset: ...

    @abstractmethod
    def shown(self, key: Key) -> str:
        """For messages. It holds no credential."""

    @abstractmethod
    def entry(self, key: Key) -> Entry | None: ...

    @abstractmethod
    def files(self, folder: Key, depth: int | None) -> Iterator[Entry]:
        """The files below a folder: at least those within `depth` steps and in no hidden folder. It may be missing."""

    @abstractmethod
    def version(self, key: Key) -> Version: ...

    @abstractmethod
    def read(self, key: Key, start: int, size: int | None) -> tuple[Version, bytes]:
        """Up to `size` bytes, and the version that the file had just before they were read."""

    @abstractmethod
    def create(self, key: Key) -> AbstractContextManager[pa.NativeFile]:
        """A reader may see part of it, and after a failure part of it may stay."""

    @abstractmethod
    def move(self, key: Key, to: Key) -> None:
        """A reader of `to` sees the old file or the new one. After a crash, both keys may hold the new one."""

    @abstractmethod
    def remove(self, key: Key) -> None:
        """Removes a file, if it is there."""

    @abstractmethod
    def make_folder(self, key: Key) -> None:
        """Makes a folder and those above it, but never a bucket."""

    @abstractmethod
    def remove_folder(self, key: Key) -> None:
        """Removes a folder, if it is there and empty."""

    def check_bucket(self) -> None:  # noqa: B027
        """Raises if the reason that nothing was found is that there is no such bucket."""

    def failure(self, action: str, error: Exception) -> RunError:
        """`action` completes "cannot ...". The driver's own words are never passed on."""
        return os_failure(action, error if isinstance(error, OSError) else OSError())

    @contextmanager
    def reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            raise RunError(f"cannot {action}: {error.reason}", retryable=error.retryable) from None
        except self.driver_errors as error:
            raise self.failure(action, error) from None


class StoreError(Exception):
    """A failure that a store has put in its own words, with the cure. `reporting` adds what was being done."""

    def __init__(self, reason: str, *, retryable: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.retryable = retryable
