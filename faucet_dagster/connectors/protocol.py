"""What a source and a sink must do.

Making one opens nothing and needs no secret. Each reports a failure as a `RunError` that quotes no value. The protocols
are structural: a class has their members, as attributes or properties, and does not inherit from them.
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
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.spans import Lookback


class Reader(Protocol):
    """One unchanging view of a source's records."""

    @property
    def schema(self) -> pa.Schema | None:
        """Every column of the input, or None where each record names its own and may leave some out."""

    def batches(self, run_id: str) -> Iterator[Batch]:
        """The records, in order. Each call starts again from the first, and may be left before its end.

        `run_id` is only for a source that adds it as a column.
        """

    def detected(self) -> Mapping[str, str]:
        """What was found out about the input's dialect, for the run's report: often nothing, and never any data."""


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

    def open(self) -> AbstractContextManager[Reader]:
        """Connect, and give a reader that is valid until the context ends."""


class WriteMode(StrEnum):
    """Whether a load adds its rows, replaces the target, or updates it by key."""

    APPEND = "append"
    REPLACE = "replace"
    MERGE = "merge"


class Feature(StrEnum):
    """A kind of load that a sink is given only if its config `supports` it."""

    SLICES = "replace one partition's rows"
    TOMBSTONES = "delete a row by its key"

    def lacked_by(self, system: str) -> str:
        """The message for a sink that does not support it."""
        return f"a sink of type '{system}' cannot {self}. Use one that can, such as postgres, duckdb or iceberg."


@dataclass(frozen=True)
class Load:
    """One change to a target: rows that are staged, and then published all at once."""

    id: str
    """At most 40 of a-z, 0-9 and _."""
    schema: pa.Schema
    """Of every batch. A name matches the target's column whatever its case, and any spaces around it."""
    mode: WriteMode
    key: tuple[str, ...] = ()
    """The columns by which a `merge` finds a row. No row's key is null, and none comes twice."""
    rewrites: bool = False
    """Whether this `replace` is made of the target's own rows, which are read once the load is staged.

    To publish it raises `overtaken()` if the target has changed since. Only a DLQ that is no table is given one.
    """
    slice: Slice | None = None
    """The only rows that this `replace` replaces. See `Feature.SLICES`."""
    tombstones: str | None = None
    """A boolean column of `schema` that is no part of the target. See `Feature.TOMBSTONES`.

    A row where it is true deletes by its key, and has nulls in the rest.
    """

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
    """A pipeline's state, which is kept in its target and committed with a load's rows.

    A target keeps the last note of each `owner`, which is any text. `text` is ASCII, and up to 32 MB.
    """

    owner: str
    load_id: str
    text: str = field(repr=False)


@dataclass(frozen=True)
class Fence:
    """Lets only one of two runs commit: the `note` to leave, if the one there is still of the load it `follows`.

    `follows` is None if the owner had no note.
    """

    note: Note
    follows: str | None

    def has_landed(self, noted: str | None) -> bool:
        """Whether this load is in already, by the load id in the owner's note. It raises if another came between."""
        if noted not in (self.follows, self.note.load_id):
            raise overtaken()
        return noted == self.note.load_id


def overtaken() -> RunError:
    """The error for a load whose fence finds another note than the one that it expects."""
    return RunError("another run has committed since this one started, so this one did not. Run again.", retryable=True)


class Staging(Protocol):
    """Rows on their way to a target, where no reader sees them."""

    def write(self, rows: pa.RecordBatch) -> None:
        """Add rows, in the load's schema. An empty load may have no call."""

    def prepare(self) -> Sequence[Refusal]:
        """Make the load durable, less the rows that the target refuses. Raise now whatever could stop `publish`."""


@runtime_checkable
class Sink(Protocol):
    """A target, which takes a load's rows and its note in one commit.

    The methods that take a load's id also work in a later process, after a crash at any point.

    A prepared load is kept where the target is, so that any machine that reaches the target can publish it.
    """

    @property
    def dataset(self) -> Dataset:
        """What it writes, for lineage."""

    @property
    def is_table(self) -> bool:
        """A table may refuse single rows, and is given a note with every load. A file has one only for increments."""

    def own_key(self) -> tuple[str, ...]:
        """The target's primary key, or () if there is none or no target. This changes nothing."""

    def source(self) -> Source | None:
        """What reads the target back, or None if it does not exist."""

    def note(self, owner: str) -> Note | None:
        """The owner's last committed note. This changes nothing."""

    def stage(self, load: Load) -> AbstractContextManager[Staging]:
        """Begin a load. Leaving the context closes what is open, and neither publishes nor discards."""

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        """Apply a prepared load and leave its note, at once or not at all, and only once however many ask.

        With other publishers held off, first ask `fence.has_landed`, and do nothing if it has. An unknown id then
        raises `overtaken()`. With no fence, an unknown id changes nothing.
        """

    def is_published(self, load_id: str) -> bool:
        """Whether a load has been applied. It is asked only of one that was prepared, and not yet released."""

    def kept(self, prefix: str) -> Sequence[str]:
        """The ids with that prefix of the loads that were prepared or left anything behind, and are not released."""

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
        """Whether a run reads only what is new."""
        return self.cursor is not None

    @property
    def added_columns(self) -> Sequence[str]:
        """The columns that the source adds itself, such as a run's id. They do not help to tell rows apart."""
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
        """Make the source, and open nothing. Paths are relative to `folder`."""


class SinkConfig(Block):
    """The `config` of a sink. Each system narrows `write_mode` to those it has, with a default for files."""

    supports: ClassVar[frozenset[Feature]] = frozenset()
    """What its sink can do beyond the write modes."""
    takes_envelopes: ClassVar[bool] = True
    """Whether it can be a DLQ. That is read back, and then merged into if it is a table, and else rewritten."""
    write_mode: WriteMode
    """Whether a run adds its rows, replaces the target, or updates it by `key`."""
    key: Names = ()
    """The columns by which `merge` finds a row. Left out, it is the contract's or the table's primary key."""

    @abstractmethod
    def sink(self, folder: Path) -> Sink:
        """Make the sink, and open nothing. Paths are relative to `folder`."""
