"""Asks a SQLite file, between loads."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from faucet_dagster.connectors.aggregates.dialect import SQLITE
from faucet_dagster.connectors.aggregates.giving_way import between_loads
from faucet_dagster.connectors.aggregates.table import Answer, LiveTable, typed
from faucet_dagster.connectors.systems.sqlite import catalog
from faucet_dagster.connectors.systems.sqlite.database import Table, connected, runner, withholding
from faucet_dagster.connectors.systems.sqlite.types import affinity, held_type
from faucet_dagster.connectors.tables.reader import no_such_table
from faucet_dagster.core.names import quoted

_BY_CLASS = {"integer": pa.int64(), "real": pa.float64(), "numeric": pa.float64(), "text": pa.string()}
_BY_WORD = {
    "BOOL": pa.bool_(),
    "DATETIME|TIMESTAMP": pa.timestamp("us"),
    "DATE": pa.date32(),
    "TIME|JSON|UUID|STRING": pa.string(),
}


def live_table(table: Table) -> LiveTable:
    @contextmanager
    def opened() -> Iterator[sqlite3.Connection]:
        with connected(table.path) as connection, withholding(f"read {table}"):
            # The rows may be raw, so a sort may not spill to disk.
            connection.executescript("PRAGMA temp_store = MEMORY; PRAGMA query_only = ON")
            yield connection

    def ask(sql: str) -> Answer:
        return between_loads(table.path, opened, lambda connection: connection.execute(sql).fetchall())

    def described(connection: sqlite3.Connection) -> LiveTable:
        if not (declared := catalog.declared_types(runner(connection), table.name)):
            raise no_such_table(table)
        schema = pa.schema([_field(connection, table, name, sql.upper()) for name, sql in declared.items()])
        key = catalog.primary_key(runner(connection), table.name)
        return LiveTable(SQLITE, table.sql, schema, key, ask, table.path)

    return between_loads(table.path, opened, described)


def _field(connection: sqlite3.Connection, table: Table, name: str, declared: str) -> pa.Field:
    """A column with no declared type, as a view may have, is taken for what its first value is."""
    if known := held_type(declared) or next((to for word, to in _BY_WORD.items() if re.search(word, declared)), None):
        return pa.field(name, known)
    if declared:
        return pa.field(name, _BY_CLASS.get(affinity(declared), pa.binary()))
    first = f"SELECT typeof({quoted(name)}) FROM {table.sql} WHERE {quoted(name)} IS NOT NULL LIMIT 1"
    (stored,) = connection.execute(first).fetchone() or ("text",)
    return typed(name, _BY_CLASS.get(stored, pa.binary()), "any")
