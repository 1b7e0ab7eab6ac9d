"""What the engine asks of every way to read a source."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import pyarrow as pa

from faucet_dagster.connectors.protocol import Reader, Source
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.engine.increments.bookmark import Bookmark


class Increment(Protocol):
    def open(self) -> AbstractContextManager[Reader]:
        """A reader of the new records alone. Opened again after a bookmark, it goes on from there."""

    def merge_by(self, columns: Collection[str]) -> bool:
        """The merge key is made of these columns of the input. True if that calls for a new pass over the reader."""

    def taken(self, batch: Batch) -> Batch:
        """These records, the next in order, count as loaded. It gives them less those that a loaded one outdates."""

    @property
    def can_pause(self) -> bool:
        """Whether a bookmark can be made here."""

    def bookmark(self, *, at_end: bool) -> Bookmark | None:
        """For all that was taken so far. `at_end` says that the reader has no more."""

    def warnings(self) -> Sequence[FaucetError]: ...


@runtime_checkable
class Following(Protocol):
    def committed(self) -> None:
        """The last bookmark is in the target."""


@dataclass(frozen=True)
class Everything:
    """For a source that is read whole each time."""

    source: Source
    can_pause = False

    def open(self) -> AbstractContextManager[Reader]:
        return self.source.open()

    def merge_by(self, columns: Collection[str]) -> bool:
        return False

    def taken(self, batch: Batch) -> Batch:
        return batch

    def bookmark(self, *, at_end: bool) -> None:
        return None

    def warnings(self) -> Sequence[FaucetError]:
        return ()


class ReaderView:
    """A reader whose batches come by way of a function, and its schema too if one is given for that."""

    def __init__(
        self,
        reader: Reader,
        batches: Callable[[str], Iterator[Batch]],
        schema: Callable[[], pa.Schema | None] | None = None,
    ) -> None:
        self._schema = schema or (lambda: reader.schema)
        self.detected = reader.detected
        self.batches = batches

    @property
    def schema(self) -> pa.Schema | None:
        return self._schema()
