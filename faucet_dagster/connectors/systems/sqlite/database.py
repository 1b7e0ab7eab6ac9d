"""Opens a SQLite file, names its tables, and says what went wrong in words that quote no value."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.connectors.tables.names import caseless, split
from faucet_dagster.connectors.tables.session import VALUE, Run
from faucet_dagster.connectors.writing.paths import FilePath
from faucet_dagster.core.config import refusal
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import quoted

BUSY_SECONDS = 5.0

_CURES = {
    "NOTADB": "it is not a SQLite database, or it is encrypted. Check `path`",
    "CORRUPT": "the file is damaged. Restore it from a backup",
    "CANTOPEN": "the file cannot be opened. Check that this user may open it, and write in its folder",
    "READONLY": "the file, or its folder, is read-only to this user. Check their permissions",
    "FULL": "the disk is full. Make room, and run again",
    "IOERR": "the disk gave an error. Run again",
}
_WRONG_SQL = {
    "no such table": "a table that is named is not there",
    "no such column": "a column that is named is not there",
    "no such": "a function, collation or module that is named is not there",
    "one statement at a time": "a query must be one SELECT statement",
    "syntax error": "SQLite cannot parse the query as one SELECT statement",
    "too many columns": "there are more columns than SQLite allows",
}


@dataclass(frozen=True)
class Table:
    path: Path
    name: str
    schema = "main"

    @classmethod
    def parse(cls, path: Path, text: str) -> "Table":
        return cls(path, split(text)[1])

    def __str__(self) -> str:
        return f"the table {self.name} in {self.path}"

    @property
    def dataset(self) -> Dataset:
        """OpenLineage has no rule for SQLite, so this follows its rule for DuckDB."""
        path = self.path.resolve()
        return Dataset(f"sqlite://{path}", caseless(f"{path.stem}.main.{self.name}"))

    @property
    def sql(self) -> str:
        return f"main.{quoted(self.name)}"


@contextmanager
def connected(path: Path | None, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """With no path, an empty database. Even a reader opens for writing, as it may have to undo a crashed commit."""
    uri = f"{path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}" if path else ":memory:"
    with withholding(f"open {path}"):
        connection = sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    with closing(connection):
        yield connection


def runner(connection: sqlite3.Connection) -> Run:
    return lambda statement, *values: connection.execute(statement.replace(VALUE, "?"), values).fetchall()


@contextmanager
def withholding(action: str) -> Iterator[None]:
    """Turns SQLite's errors into ours, without their text. `action` completes "cannot ..."."""
    try:
        yield
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
        family = name.split("_")[1]
        if family in ("BUSY", "LOCKED", "PROTOCOL"):
            cure = "another program has the file locked. End its transaction, and run again"
            raise PassingError(f"cannot {action}: {cure}.") from None
        if str(error).startswith("cannot add rowid alias"):
            cure = "SQLite adds no column named rowid, oid or _rowid_ to a table. Give it another name with `rename`"
            raise RunError(f"cannot {action}: {cure}.") from None
        wrong = (f"{what}. Try it in sqlite3 to see where" for words, what in _WRONG_SQL.items() if words in str(error))
        cure = _CURES.get(family) or next(wrong, f"SQLite gave {name}. Its text is withheld, as it may quote data")
        raise RunError(f"cannot {action}: {cure}.", retryable=family in ("FULL", "IOERR")) from None


def in_main(table: str | None) -> str | None:
    if table and caseless(split(table)[0]) not in ("", "main"):
        raise refusal("SQLite has no schemas. Put double quotes around a name that has a dot in it.")
    return table


def _on_disk(path: str) -> str:
    if path.startswith((":memory:", "file:")):
        raise refusal("only a SQLite file on this machine can be used. Name one, such as shop.db.")
    return path


DatabasePath = Annotated[FilePath, AfterValidator(_on_disk)]
