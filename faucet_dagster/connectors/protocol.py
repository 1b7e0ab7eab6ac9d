"""What a source and a sink must do.

Making one opens nothing and needs no secret. Each reports a failure as a `RunError` that quotes no value.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, Protocol, Self, runtime_checkable

from pydantic import PositiveInt, model_validator

from faucet_dagster.connectors.slices import Slice as Slice
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.config import Block, Name, Names, refusal
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import Dataset, DatasetColumn
from faucet_dagster.core.spans import Lookback


class Reader(Protocol):
    """One unchanging view of a source's records."""

    @property
    def schema(self) -> pa.Schema | None:
        """Every column of the input, or None where each record names its own and may leave some out."""

    @property
    def origins(self) -> Mapping[str, Sequence[DatasetColumn]] | None:
        """For a query, the columns that each of its own is proven to come from. None if it reads one dataset as is."""

    def batches(self, run_id: str) -> Iterator[Batch]:
        """The records, in order. Each call starts again from the first, and may be left before its end."""

    def detected(self) -> Mapping[str, str]:
        """What was found out about the input's dialect, for the run's report. It holds no cell and no column name."""


@runtime_checkable
class Source(Protocol):
    """Where records come from. Making one opens nothing."""

    @property
    def datasets(self) -> Sequence[Dataset]:
        """What it reads, for lineage."""

    def reads(self, dataset: Dataset) -> bool:
        """Whether what is written to that dataset becomes this source's input."""

    def signature(self) -> str | None:
        """A cheap digest that changes when the input does. None if there is no input yet, or no way to tell."""

    def open(self) -> AbstractContextManager[Reader]: ...


class WriteMode(StrEnum):
    """Whether a load adds its rows, replaces the target, or updates it by key."""

    APPEND = "append"
    REPLACE = "replace"
    MERGE = "merge"


class Feature(StrEnum):
    """What a sink is asked for only if its config `supports` it. Each completes "cannot ..."."""

    SLICES = "replace one partition's rows"
    TOMBSTONES = "delete a row by its key"

    def lacked_by(self, system: str) -> str:
        return f"a sink of type '{system}' cannot {self}. Use one that can, such as postgres, duckdb or iceberg."


@dataclass(frozen=True)
class Load:
    """One change to a target. Under `merge`, no key is null and none comes twice.

    `id` has at most 40 of a-z, 0-9 and _. A load that `rewrites` replaces a target with what is read from it after
    the load is staged, so it is not published if the target has changed since. A table is never asked for one.

    A `replace` with a `slice` replaces only the rows in it. Under `merge`, `tombstones` names a boolean column of
    `schema` that is no part of the target: a row where it is true deletes by its key, and has nulls in the rest.
    """

    id: str
    schema: pa.Schema
    mode: WriteMode
    key: tuple[str, ...] = ()
    rewrites: bool = False
    slice: Slice | None = None
    tombstones: str | None = None

    def __post_init__(self) -> None:
        if self.slice and self.mode is not WriteMode.REPLACE:
            raise ValueError("a slice goes with replace")
        if self.tombstones and (self.mode is not WriteMode.MERGE or self.tombstones not in self.schema.names):
            raise ValueError("tombstones go with merge, and are a column of the load")

    @property
    def starts_over(self) -> bool:
        """Whether no old row stays."""
        return self.mode is WriteMode.REPLACE and self.slice is None


@dataclass(frozen=True)
class Refusal:
    """Rows that the target will not take, by their place among those that were written, from 0."""

    rows: Sequence[int]
    message: str


@dataclass(frozen=True)
class Note:
    """What a pipeline keeps in its target, to be committed with a load's rows. `text` is ASCII, and up to 32 MB."""

    owner: str
    load_id: str
    text: str = field(repr=False)


@dataclass(frozen=True)
class Fence:
    """The note to leave with a load, and the load whose note it must find there. None is for no note."""

    note: Note
    follows: str | None

    def has_landed(self, found: str | None) -> bool:
        """Given the load id in the owner's note: whether this load has landed. It raises if another came between."""
        if found not in (self.follows, self.note.load_id):
            raise overtaken()
        return found == self.note.load_id


def overtaken() -> RunError:
    """The error for a load whose fence finds another note than the one that it expects."""
    return RunError("another run has committed since this one started, so this one did not. Run again.", retryable=True)


class Staging(Protocol):
    """Rows on their way to a target, where no reader sees them."""

    def write(self, rows: pa.RecordBatch) -> None: ...

    def prepare(self) -> Sequence[Refusal]:
        """Make the load durable, less the rows that the target refuses, and find all else that could stop it."""


@runtime_checkable
class Sink(Protocol):
    """A target, which takes a load's rows and its note in one commit.

    The methods that take a load's id also work in a later process, after a crash at any point.

    A prepared load is kept where the target is, so that any machine that reaches the target can publish it.
    """

    @property
    def dataset(self) -> Dataset: ...

    @property
    def is_table(self) -> bool:
        """A table can be merged into, may refuse single rows, and is given a note with every load."""

    def own_key(self) -> tuple[str, ...]:
        """The primary key of the target, if it exists and has one. It changes nothing."""

    def source(self) -> Source | None:
        """What reads the target back, or None if it does not exist."""

    def note(self, owner: str) -> Note | None:
        """The last that was committed. It changes nothing."""

    def stage(self, load: Load) -> AbstractContextManager[Staging]:
        """Leaving the context closes what is open, and neither publishes nor discards."""

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        """Apply a prepared load and leave its note, at once or not at all, and only once however many ask.

        The fence is judged first, with other publishers held off. With none, an unknown id changes nothing.
        """

    def is_published(self, load_id: str) -> bool:
        """Asked only of a load that was prepared, and not yet released."""

    def kept(self, prefix: str) -> Sequence[str]:
        """The ids that start so, of loads that were staged and not yet released."""

    def release(self, load_id: str) -> None:
        """Remove all that was kept for a load, published or not. It may be called again, or for an unknown id."""


class SourceConfig(Block):
    """The `config` of a source."""

    cursor: Name | None = None
    """A column that grows. Each run reads what is new by it."""
    lookback: Lookback | None = None
    """How far behind the cursor a late row is still found: a span such as `15m`, or a number."""
    checkpoint_every: PositiveInt | None = None
    """Commits after this many records, so that a run can resume."""

    @property
    def is_incremental(self) -> bool:
        return self.cursor is not None

    @property
    def added_columns(self) -> Sequence[str]:
        """Those that the source adds, and that say nothing of which row a row is."""
        return ()

    @model_validator(mode="after")
    def _needs_an_increment(self) -> Self:
        if self.lookback and not self.cursor:
            raise refusal("lookback goes with a cursor. Add cursor: COLUMN.", "lookback")
        if self.checkpoint_every and not self.is_incremental:
            raise refusal("only an incremental source can resume. Add cursor: COLUMN.", "checkpoint_every")
        return self

    @abstractmethod
    def source(self, folder: Path) -> Source:
        """Paths are relative to `folder`."""


class SinkConfig(Block):
    """The `config` of a sink. Each system narrows `write_mode` to those it has, with a default for files."""

    supports: ClassVar[frozenset[Feature]] = frozenset()
    takes_envelopes: ClassVar[bool] = True
    """Whether it can be a DLQ, which is read back and rewritten."""
    write_mode: WriteMode
    """Whether a run adds its rows, replaces the target, or updates it by `key`."""
    key: Names = ()
    """The columns by which `merge` finds a row. Left out, it is the contract's or the table's primary key."""

    @abstractmethod
    def sink(self, folder: Path) -> Sink:
        """Paths are relative to `folder`."""
