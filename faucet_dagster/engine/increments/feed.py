"""Hands a run its records, a stretch at a time."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack

import pyarrow as pa

from faucet_dagster.connectors.once import Head
from faucet_dagster.connectors.protocol import Reader
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.names import fold
from faucet_dagster.engine.increments.increment import Following, Increment, ReaderView


class Feed:
    """If its reader `blocks` the target, it is closed for each commit, and opened again after.

    One that can be read only once is `typed_over` its first new records, and a look at it ends after those.
    """

    def __init__(
        self, increment: Increment, run_id: str, limit: int | None, *, blocks: bool, typed_over: int | None = None
    ) -> None:
        self.increment = increment
        self._run_id = run_id
        self._limit = limit
        self._blocks = blocks
        self._typed_over = typed_over
        self.head: Head | None = None
        self._opened = ExitStack()
        self._reader: Reader | None = None
        self._batches: Iterator[Batch] | None = None
        self._next: Batch | None = None
        self._first: tuple[Batch, Iterator[Batch]] | None = None
        self.taken = 0
        self.at_end = False
        self.detected: dict[str, str] = {}

    @property
    def is_done(self) -> bool:
        return self.at_end or self.taken == self._limit

    def open(self) -> Reader:
        """The reader, to be looked at before any record is taken."""
        self._reader = reader = self._opened.enter_context(self.increment.open())
        if self._typed_over:
            self.head = head = Head(reader.batches(self._run_id), self._typed_over)
            return ReaderView(reader, lambda run_id: head.look(), lambda: reader.schema or _stated(head))
        return ReaderView(reader, lambda run_id: self._from_the_start(reader))

    def merge_by(self, columns: Collection[str]) -> None:
        """To be called before any record is taken, with the input's columns that make the merge key."""
        if self.increment.merge_by(columns):
            self._first = None

    def take(self, count: int | None, on_outdated: Callable[[int], None]) -> Iterator[Batch]:
        """That many records, or with no count all that are left. Those that are outdated are only counted."""
        stops = [stop for stop in (self._limit, count and self.taken + count) if stop is not None]
        if self._batches is None:
            self._batches = filter(len, self._last_pass())
            self._next = next(self._batches, None)
        while self._next is not None and self.taken not in stops:
            size = min([len(self._next), *(stop - self.taken for stop in stops)])
            batch, rest = self._next.cut(0, size), self._next.cut(size, len(self._next))
            batch = self.increment.taken(batch)
            self.taken += size
            on_outdated(size - len(batch))
            yield batch
            self._next = rest if len(rest) else next(self._batches, None)
        self.at_end = self._next is None

    def pause(self) -> None:
        """To be called before a commit."""
        if self._reader and (self.is_done or self._blocks):
            self.detected |= self._reader.detected()
            self.close()

    def committed(self) -> None:
        """To be called after a commit, though not after a dry one."""
        if isinstance(self.increment, Following):
            self.increment.committed()

    def close(self) -> None:
        self._reader = self._batches = self._first = self.head = None
        self._opened.close()

    def _last_pass(self) -> Iterator[Batch]:
        if self._reader is None:
            self.open()
        assert self._reader is not None
        return self.head.read_on() if self.head else self._from_the_start(self._reader)

    def _from_the_start(self, reader: Reader) -> Iterator[Batch]:
        """Most looks end after one batch. The next pass then goes on from it, and a database sorts only once."""
        if self._first is None:
            rest = reader.batches(self._run_id)
            if (batch := next(rest, None)) is None:
                return
            self._first = batch, rest
        batch, rest = self._first
        yield batch
        self._first = None
        del batch
        yield from rest


def _stated(head: Head) -> pa.Schema | None:
    """The columns of the first records, if these have a schema. A column that all of them lack is then drift."""
    if not any(batch.has_all_columns for batch in head.look()):
        return None
    return pa.schema({fold(each.name): each for batch in head.look() for each in batch.rows.schema}.values())
