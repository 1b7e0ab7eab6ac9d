"""A table that can be asked questions in SQL."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from faucet_dagster.connectors.aggregates.dialect import Dialect
from faucet_dagster.connectors.increments import KeyedReader, Since
from faucet_dagster.core.deferred import pa

OWN_TYPE = b"faucet:own_type"
"""In a field's metadata: its type's name, where Arrow's says less than the database's."""
FIELD_ID = b"PARQUET:field_id"
TABLE_UUID = b"faucet:table_uuid"
"""In a schema's metadata: the table within which a field keeps its id."""

ROWS = "faucet_rows"
Answer = Sequence[Sequence[Any]]


@dataclass(frozen=True)
class LiveTable:
    """`ask` runs one SELECT, and may give a number as its text. One that fails does not spoil the next.

    `file` is that of a database whose readers lock its writers out.
    """

    dialect: Dialect
    name: str
    schema: pa.Schema
    key: tuple[str, ...]
    ask: Callable[[str], Answer]
    file: Path | None = None

    @property
    def sql(self) -> str:
        """What follows FROM."""
        return f"{self.name} {ROWS}"

    def column(self, *path: str) -> str:
        return ".".join([ROWS, *map(self.dialect.quoted, path)])


@runtime_checkable
class LiveSource(Protocol):
    """A source whose system runs SQL. It is asked only if it reads a table, and no query."""

    def live(self) -> AbstractContextManager[LiveTable]: ...


@runtime_checkable
class PrunedSource(Protocol):
    """A source that runs no SQL, but whose metadata tells its fields apart, and which files need no reading."""

    def identified_schema(self) -> pa.Schema:
        """With a `FIELD_ID` on each field, and a `TABLE_UUID`."""

    def open_around(self, since: Since) -> AbstractContextManager[KeyedReader]:
        """Those rows, in any order, and maybe others."""


def typed(name: str, arrow_type: pa.DataType, own_type: str | None) -> pa.Field:
    return pa.field(name, arrow_type, metadata={OWN_TYPE: own_type} if own_type else None)
