"""Reads a file that a server gives only from its start, in memory. Each pass must give the bytes of those before."""

import gzip
import hashlib
import weakref
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

from faucet_dagster.connectors.retrying import PassingError, retrying
from faucet_dagster.connectors.storage.ranges import BLOCK_BYTES, Blocks, Blockwise, ChangedError
from faucet_dagster.connectors.storage.store import Key
from faucet_dagster.connectors.web.transport import Answer
from faucet_dagster.core.errors import RunError

HELD_BYTES = 512 << 20
_GZIP = ("gzip", "x-gzip")
_KEY = Key("/")

_Result = TypeVar("_Result")


def encoding_of(answer: Answer) -> str:
    return answer.header("Content-Encoding").strip().lower().replace("identity", "")


def until_whole(name: str, fetch: Callable[[], _Result]) -> _Result:
    """Fetches again after a body that breaks off."""
    try:
        return retrying(fetch)
    except PassingError as error:
        raise RunError(f"cannot read {name}: {error.message}. Run again later.", retryable=True) from None


class Body:
    """What an answer holds, with its Content-Encoding undone. Its connection is closed once nothing refers to it."""

    def __init__(self, answer: Answer, name: str, reporting: Callable[[], AbstractContextManager[None]]) -> None:
        self.answer = answer
        self.close = weakref.finalize(self, answer.unread.close)
        self._reporting = reporting
        encoding = encoding_of(answer)
        if encoding and encoding not in _GZIP:
            self.close()
            raise RunError(f"cannot read {name}: its Content-Encoding is not gzip. Download it, and give its path.")
        self.length: int | None = None if encoding else answer.unread.length_remaining
        # urllib3 would unpack it too, but takes gzip that breaks off for whole.
        self._stream = gzip.GzipFile(fileobj=answer.unread, mode="rb") if encoding else answer.unread

    def read(self, size: int) -> bytes:
        """The next `size` bytes, or fewer at the end."""
        pieces = []
        with self._reporting():
            try:
                while size and (piece := self._stream.read(size)):
                    pieces.append(piece)
                    size -= len(piece)
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise PassingError("the answer was cut off, or its gzip is damaged") from None
        return b"".join(pieces)


class Download(Blockwise):
    """`body` has given the `first` block, and `again` starts another. Only a digest of each block is kept for good."""

    def __init__(self, name: str, first: bytes, body: Body, again: Callable[[], Body]) -> None:
        self._name = name
        self._again = again
        self._stated = body.length or 0
        self._body: Body | None = body
        self._next = 0
        self._blocks = Blocks()
        self._digests: list[bytes] = []
        self._size: int | None = None
        self._accept(first)

    def size(self) -> int:
        """Fetches and holds it all: a reader that asks will seek, and each seek back would download it anew."""
        self._blocks.most_bytes = HELD_BYTES
        while (known := self._size) is None and max(self._stated, len(self._digests) * BLOCK_BYTES) <= HELD_BYTES:
            self.block(len(self._digests))
        if known is None or known > HELD_BYTES:
            raise RunError(
                f"cannot read {self._name}: this format is not read from start to end, and the server gives no ranges "
                f"of one version. It is then held in memory, and is over the limit of {HELD_BYTES >> 20} MiB for "
                "that. Download it, and give its path."
            )
        return known

    def block(self, number: int) -> bytes:
        block = self._blocks.get(_KEY, number)
        return until_whole(self._name, lambda: self._fetch(number)) if block is None else block

    def _fetch(self, number: int) -> bytes:
        if number < self._next:
            self._hang_up()
        try:
            while self._size is None or number * BLOCK_BYTES < self._size:
                self._body = self._body or self._again()
                is_wanted = self._next == number
                self._accept(block := self._body.read(BLOCK_BYTES))
                if is_wanted:
                    return block
        except RunError:
            self._hang_up()
            raise
        return b""

    def _accept(self, block: bytes) -> None:
        digest = hashlib.sha256(block).digest()
        if self._next == len(self._digests):
            self._digests.append(digest)
        elif digest != self._digests[self._next]:
            raise ChangedError(self._name)
        self._blocks.add(_KEY, self._next, block)
        if len(block) == BLOCK_BYTES:
            self._next += 1
        else:
            self._size = self._next * BLOCK_BYTES + len(block)
            self._hang_up()

    def _hang_up(self) -> None:
        if self._body:
            self._body.close()
        self._body, self._next = None, 0
