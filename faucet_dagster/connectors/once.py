"""Sources whose records can be read only once, such as an API, a generator or a topic.

A run asks such a source's reader for its `batches` once. It holds the first records in memory, to look at them
before any moves. A column may first show in any batch. Once it has had a value it keeps the way in which it comes, and
a typed one may only change to a type that holds its earlier values too.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol, Self, runtime_checkable

from pydantic import PositiveInt, model_validator

from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.protocol import Reader, SourceConfig
from faucet_dagster.connectors.reading import limits
from faucet_dagster.core.batch import Batch, CameAs
from faucet_dagster.core.config import Name, refusal
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold

TYPED_OVER = 10_000
MAX_HELD_RECORDS = 1_000_000
MAX_HELD_BYTES = 512 * limits.MIB


@runtime_checkable
class OnceSource(Protocol):
    """A source that a run reads only once."""

    @property
    def typed_over(self) -> int:
        """How many records are held and looked at."""


@runtime_checkable
class NarrowingSource(Protocol):
    """A source that can be told of a cursor's floor, but cannot sort by it."""

    def open_from(self, since: Since) -> AbstractContextManager[Reader]:
        """A reader that may leave out the rows below the floor."""


@dataclass(frozen=True)
class _Streamed:
    batches: Callable[[str], Iterator[Batch]] = field(repr=False)
    schema = None

    def detected(self) -> Mapping[str, str]:
        return {}


@contextmanager
def streamed(read: Callable[[], Generator[Batch, None, None]]) -> Iterator[Reader]:
    """A reader of records that name their own columns. Each pass calls `read` for a generator, and closes that too."""
    with ExitStack() as passes:
        yield _Streamed(lambda run_id: passes.enter_context(closing(read())))


@dataclass(frozen=True)
class StreamSource:
    """A source that is read once, made of a function that yields batches.

    `read` is given the cursor's floor, or None. It may leave out the rows below it, and yield the rest in any order.
    """

    dataset: Dataset
    read: Callable[[pa.Scalar | None], Generator[Batch, None, None]] = field(repr=False)
    typed_over: int = TYPED_OVER

    @property
    def datasets(self) -> Sequence[Dataset]:
        return [self.dataset]

    def reads(self, dataset: Dataset) -> bool:
        return dataset == self.dataset

    def signature(self) -> None:
        return None

    def open(self) -> AbstractContextManager[Reader]:
        return streamed(lambda: self.read(None))

    def open_from(self, since: Since) -> AbstractContextManager[Reader]:
        return streamed(lambda: self.read(since.floor))


class OnceSourceConfig(SourceConfig):
    """The `config` of a source that can be read only once, as a stream."""

    typed_over: PositiveInt = TYPED_OVER
    """How many of the first records are held in memory, to settle the types before a row moves."""


class CursorParamConfig(OnceSourceConfig):
    """For a source whose user names the parameter that takes the cursor's floor."""

    cursor_param: Name | None = None
    """The parameter or argument under which the source is given the cursor's floor."""

    @model_validator(mode="after")
    def _has_a_cursor_to_give(self) -> Self:
        if self.cursor_param and not self.cursor:
            raise refusal("cursor_param goes with a cursor. Add cursor: COLUMN.", "cursor_param")
        return self


class Head:
    """The first records of one pass, which can be looked at again and again."""

    def __init__(self, batches: Iterator[Batch], count: int) -> None:
        self._rest = filter(len, batches)
        self._held: deque[Batch] = deque()
        self._records = self._bytes = 0
        self.is_all = False
        self._hold(count)

    def hold_more(self) -> bool:
        """Holds up to four times as many records. False if there are no more, or there is no room."""
        before = self._records
        self._hold(min(4 * before, MAX_HELD_RECORDS))
        return self._records > before

    def _hold(self, count: int) -> None:
        while not self.is_all and self._records < count and self._bytes < MAX_HELD_BYTES:
            if (batch := next(self._rest, None)) is None:
                self.is_all = True
            else:
                self._held.append(batch)
                self._records, self._bytes = self._records + len(batch), self._bytes + batch.rows.nbytes
        latest = {fold(column.name): column for batch in self._held for column in batch.rows.schema}
        self._held = deque(_conformed(batch, latest) for batch in self._held)

    def look(self) -> Iterator[Batch]:
        return iter(tuple(self._held))

    def read_on(self) -> Iterator[Batch]:
        """All of the pass. What was held is let go."""
        while self._held:
            yield self._held.popleft()
        yield from self._rest


def _conformed(batch: Batch, latest: Mapping[str, pa.Field]) -> Batch:
    """An earlier batch, in the types that its columns have had last."""
    from faucet_dagster.core.values.convert import convert

    schema = pa.schema([latest[fold(name)].with_name(name) for name in batch.rows.schema.names])
    if schema.equals(batch.rows.schema, check_metadata=True):
        return batch
    pairs = zip(batch.rows.columns, schema.types, strict=True)
    columns = [convert(values, CameAs.TYPED, arrow_type, declared=False).values for values, arrow_type in pairs]
    return replace(batch, rows=pa.RecordBatch.from_arrays(columns, schema=schema))
