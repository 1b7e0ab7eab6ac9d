"""A file or a folder in a store."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import IO, Literal, TypeVar

from faucet_dagster.connectors.storage.ranges import Blocks, ChangedError, Ranges
from faucet_dagster.connectors.storage.store import Entry, Key, Store, Version
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.lineage import Dataset

_Item = TypeVar("_Item")
_READ_TRIES = 5


@dataclass(frozen=True)
class StorePath:
    """A `Path` in a store. Its methods raise the driver's errors, so call them inside `reporting`."""

    store: Store
    key: Key

    def __str__(self) -> str:
        return self.store.shown(self.key)

    def __truediv__(self, below: str) -> StorePath:
        return StorePath(self.store, self.key / below)

    @property
    def parent(self) -> StorePath:
        return StorePath(self.store, self.key.parent)

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def suffix(self) -> str:
        return self.key.suffix

    @property
    def dataset(self) -> Dataset:
        return self.store.dataset(self.key)

    def reporting(self, verb: str) -> AbstractContextManager[None]:
        return self.store.reporting(f"{verb} {self}")

    def entry(self) -> Entry | None:
        return self.store.entry(self.key)

    def files(self, depth: int | None = None) -> list[Entry]:
        return list(self.store.files(self.key, depth))

    def version(self) -> Version | None:
        try:
            return self.store.version(self.key)
        except FileNotFoundError:
            return None

    @contextmanager
    def open(self, mode: Literal["rb"]) -> Iterator[IO[bytes]]:
        with self.reporting("read"):  # Or a parser would take the failure for damage.
            version = self.version()
        if version is None:
            raise ChangedError(str(self))
        with Ranges(self.store, self.key, version.size, str(self), Blocks()).open() as stream:
            yield stream

    def read_bytes(self) -> bytes:
        """One whole version of a small file that others may be replacing."""
        for _ in range(_READ_TRIES):
            before, content = self.store.read(self.key, 0, None)
            if before == self.store.version(self.key):
                return content
        raise ChangedError(str(self))

    def create(self) -> AbstractContextManager[pa.NativeFile]:
        return self.store.create(self.key)

    def write_bytes(self, content: bytes) -> None:
        with self.create() as file:
            file.write(content)

    def move(self, to: StorePath) -> None:
        self.store.move(self.key, to.key)

    def remove(self) -> None:
        self.store.remove(self.key)

    def make_folder(self) -> None:
        self.store.make_folder(self.key)

    def remove_folder(self) -> None:
        self.store.remove_folder(self.key)


def for_each(store: Store, act: Callable[[_Item], object], items: Iterable[_Item]) -> None:
    """Acts on each item, on several at once where the store gains by it."""
    items = list(items)
    if store.requests_at_once == 1 or len(items) < 2:
        for item in items:
            act(item)
        return
    with ThreadPoolExecutor(store.requests_at_once) as pool:
        list(pool.map(act, items))
