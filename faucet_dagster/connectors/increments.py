"""What a source may do beyond the protocol, so that a run reads only what is new: by a cursor, or by its files."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from faucet_dagster.connectors.protocol import Reader
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import NUMBERS, kind


@dataclass(frozen=True)
class Since:
    """The rows whose `column` is null or at least `floor`, and with no floor all. The name's case does not count."""

    column: str
    floor: pa.Scalar | None = field(repr=False)

    def place_in(self, schema: pa.Schema) -> int:
        """The index of the cursor's column. It raises if there is none, or the floor is of another kind."""
        place = cursor_place(self.column, schema.names)
        if self.floor is not None:
            refuse_other_cursor_type(self.floor.type, schema.types[place])
        return place


def cursor_place(cursor: str, names: Sequence[str]) -> int:
    """No other name is suggested for one that is missing, as a name may be data."""
    folded = list(map(fold, names))
    if fold(cursor) not in folded:
        message = f"the input has no column '{cursor}'. Correct the name, or select it in the query."
        raise RunError(message, at=("source", "config", "cursor"))
    return folded.index(fold(cursor))


def refuse_other_cursor_type(old: pa.DataType, new: pa.DataType) -> None:
    was, now = kind(old), kind(new)
    if now not in (was, "null") and not {was, now} <= NUMBERS and (was, now) != ("date", "timestamp"):
        raise RunError(
            f"the cursor was of type {was}, and is {now} now, so the bookmark says nothing of it. "
            "Cast it back in a query, or start over with --full-refresh.",
            at=("source", "config", "cursor"),
        )


class KeyedReader(Reader, Protocol):
    """The reader of an `OrderedSource`."""

    @property
    def key(self) -> tuple[str, ...]:
        """The primary key of the table that it reads, if it knows of one."""


@runtime_checkable
class OrderedSource(Protocol):
    """A source that can sort by a cursor, and leave out old rows. It needs both methods to count as one."""

    def open_since(self, since: Since) -> AbstractContextManager[KeyedReader]:
        """Null cursors first, then ascending, with text compared by its bytes. The cursor column comes typed."""

    def blocks(self, dataset: Dataset) -> bool:
        """Whether an open reader keeps that dataset from being written, as within one database file."""


class InputFile(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def stamp(self) -> str:
        """Cheap to get, and never the same after the content has changed."""

    def digest(self) -> str:
        """Of its content."""


@runtime_checkable
class FileSetSource(Protocol):
    """A source whose files can be told apart, for `only_new_files`."""

    def files(self) -> Sequence[InputFile]: ...

    def open_files(self, files: Sequence[InputFile]) -> AbstractContextManager[Reader]:
        """Some of `files()`, or none. Each batch names its `file`."""
