"""Removes rows from a SQLite table, and their bytes from its file."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from faucet_dagster.connectors.removing.removal import VIEW, Removal
from faucet_dagster.connectors.removing.sql import Dialect, breaks_a_constraint, cascades, remove_rows, until_empty
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.sqlite import catalog
from faucet_dagster.connectors.systems.sqlite.database import connected, runner, withholding
from faucet_dagster.connectors.systems.sqlite.source import SQLiteSource
from faucet_dagster.core.filesystem import locked
from faucet_dagster.core.names import quoted

_DIALECT = Dialect(
    quoted,
    text=lambda value: f"iif(typeof({value}) = 'blob', hex({value}), CAST({value} AS TEXT))",
    digest=lambda texts: f"faucet_digest({', '.join(texts)})",
)


class SQLiteRemover:
    def __init__(self, source: SQLiteSource) -> None:
        self._table = source.table

    def obstacle(self) -> str | None:
        with self._connected() as connection:
            existing = catalog.describe(runner(connection), self._table.name)
            return VIEW if existing and existing.is_view else None

    def remove(self, removal: Removal) -> int:
        return retrying(lambda: self._remove(removal))

    def purge(self, removal: Removal) -> None:
        with self._connected() as connection:
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _remove(self, removal: Removal) -> int:
        table = self._table
        with self._connected() as connection:
            run = runner(connection)

            def size() -> int:
                return sum(run(f"SELECT count(*) FROM main.{quoted(name)}")[0][0] for name in related)

            connection.create_function("faucet_digest", -1, _digest, deterministic=True)
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; BEGIN IMMEDIATE")
            existing, related = catalog.describe(run, table.name), [table.name, *catalog.children(run, table.name)]
            names, before = [column.name for column in existing.columns] if existing else [], size()
            try:
                count = remove_rows(
                    removal,
                    table.sql,
                    names,
                    _DIALECT,
                    lambda query: until_empty(connection.execute(query).fetchmany),
                    connection.execute,
                )
                if before - size() > count:
                    raise cascades(table)
                connection.execute("COMMIT")
            except sqlite3.IntegrityError:
                raise breaks_a_constraint(table) from None
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return count

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        path = self._table.path
        with locked(path.resolve().parent), connected(path) as connection, withholding(f"change {self._table}"):
            yield connection


def _digest(*texts: str | None) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:32]


REMOVER = SQLiteRemover
