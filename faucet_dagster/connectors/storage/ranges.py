"""Reads a stored file by ranges, in memory. No byte is handed on unless it is of the version that was first seen."""

import io
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from faucet_dagster.connectors.storage.store import Key, Store, Version
from faucet_dagster.core.errors import RunError

BLOCK_BYTES = 1 << 20
CACHE_BYTES = 64 << 20
_MOST_BLOCKS_AHEAD = 8


class ChangedError(RunError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} changed while it was read. Run again once it is complete.", retryable=True)


class Blocks:
    """A cache of the blocks used last. A file is looked at several times, and a small one is thus fetched once."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[tuple[Key, int], bytes] = OrderedDict()
        self._bytes = 0
        self.most_bytes = CACHE_BYTES

    def get(self, key: Key, number: int) -> bytes | None:
        if (block := self._blocks.get((key, number))) is not None:
            self._blocks.move_to_end((key, number))
        return block

    def add(self, key: Key, number: int, block: bytes) -> None:
        self._bytes += len(block) - len(self._blocks.pop((key, number), b""))
        self._blocks[key, number] = block
        while self._bytes > self.most_bytes:
            self._bytes -= len(self._blocks.popitem(last=False)[1])


class Blockwise(ABC):
    """One version of one file, however often it is opened."""

    @abstractmethod
    def size(self) -> int:
        """The file's size. Only a reader that needs the whole file at hand asks for it."""

    @abstractmethod
    def block(self, number: int) -> bytes:
        """One block of `BLOCK_BYTES`. The last is short, and those after it are empty."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A failure to fetch is reported as that, whatever a parser has made of it."""
        raw = _Stream(self)
        try:
            yield io.BufferedReader(raw)
        except Exception:
            if raw.failure:
                raise raw.failure from None
            raise


class Ranges(Blockwise):
    """`name` is what messages call the file. With no `version`, it is the one that is first fetched."""

    def __init__(
        self, store: Store, key: Key, size: int, name: str, blocks: Blocks, version: Version | None = None
    ) -> None:
        self._size = size
        self._store = store
        self._key = key
        self._name = name
        self._blocks = blocks
        self._version = version
        self._next_block = 0
        self._ahead = 1

    def size(self) -> int:
        return self._size

    def block(self, number: int) -> bytes:
        if number * BLOCK_BYTES >= self._size:
            return b""
        if (block := self._blocks.get(self._key, number)) is not None:
            return block
        self._ahead = min(2 * self._ahead, _MOST_BLOCKS_AHEAD) if number == self._next_block else 1
        self._next_block = number + self._ahead
        fetched = self._fetch(number * BLOCK_BYTES, self._ahead * BLOCK_BYTES)
        for start in range(0, len(fetched), BLOCK_BYTES):
            self._blocks.add(self._key, number + start // BLOCK_BYTES, fetched[start : start + BLOCK_BYTES])
        return fetched[:BLOCK_BYTES]

    def _fetch(self, start: int, size: int) -> bytes:
        """Arrow cannot ask for one version, so it is checked before and after."""
        with self._store.reporting(f"read {self._name}"), suppress(FileNotFoundError):
            before, content = self._store.read(self._key, start, size)
            self._version = self._version or before
            if before.size == self._size and self._version == before == self._store.version(self._key):
                if len(content) < min(size, self._size - start):
                    raise RunError(f"cannot read {self._name}: the answer was cut short. Run again.", retryable=True)
                return content
        raise ChangedError(self._name)


class _Stream(io.RawIOBase):
    def __init__(self, file: Blockwise) -> None:
        self.failure: RunError | None = None
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (self._size() if whence == io.SEEK_END else (0, self._position)[whence])
        if position < 0:
            raise OSError("a position before the start")
        self._position = position
        return position

    def readall(self) -> bytes:
        self._size()  # A file that is too large to hold is refused here.
        return super().readall()

    def readinto(self, buffer: Any) -> int:
        number, start = divmod(self._position, BLOCK_BYTES)
        try:
            piece = memoryview(self._file.block(number))[start : start + len(buffer)]
        except RunError as error:
            self.failure = error
            raise
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def _size(self) -> int:
        try:
            return self._file.size()
        except RunError as error:
            self.failure = error
            raise
