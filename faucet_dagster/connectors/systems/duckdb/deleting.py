"""Which old rows a load deletes, and which of its tombstones a foreign key forbids."""

from faucet_dagster.connectors.protocol import Load
from faucet_dagster.connectors.systems.duckdb.catalog import Existing, referrers
from faucet_dagster.connectors.systems.duckdb.database import Connection
from faucet_dagster.connectors.systems.duckdb.names import Table
from faucet_dagster.connectors.systems.duckdb.staged import PLACE
from faucet_dagster.connectors.systems.duckdb.types import arrow_type
from faucet_dagster.connectors.tables.refusals import Refused, breaks
from faucet_dagster.connectors.tables.slicing import came_as, slice_place, spelt
from faucet_dagster.core.names import quoted

TO_DELETE = "_faucet_to_delete"
"""The `PLACE` of each tombstone, with the rowid of its old row as `found`."""


def replaced(connection: Connection, table: Table, existing: Existing, load: Load) -> str:
    """The condition for the rows that a replace deletes. It is never null."""
    if load.slice is None:
        return "true"
    place = slice_place(load, [column.name for column in existing.columns])
    if place is None:
        return "false"
    name, held = quoted(existing.columns[place].name), arrow_type(existing.columns[place].type)
    if not connection.execute(f"SELECT 1 FROM {table.sql} WHERE {name} NOTNULL LIMIT 1").fetchall():
        return "false"
    extent = load.slice.over(held, came_as(load))
    value = f'CAST({name} AS VARCHAR) COLLATE "binary"' if extent.kind == "string" else name
    return f"({name} NOTNULL AND {extent.sql(value, spelt)})"


def forbidden_deletes(connection: Connection, table: Table) -> Refused:
    """The tombstones whose rows another row refers to. They are taken out of `TO_DELETE`."""
    refused: Refused = {}
    for child, own, theirs in referrers(connection, table):
        same = " AND ".join(f"child.{quoted(a)} = old.{quoted(b)}" for a, b in zip(own, theirs, strict=True))
        referred = f"SELECT old.rowid FROM {table.sql} old SEMI JOIN {table.schema_sql}.{quoted(child)} child ON {same}"
        places = connection.execute(f"DELETE FROM {TO_DELETE} WHERE found IN ({referred}) RETURNING {PLACE}").fetchall()
        refused |= {place: breaks("foreign key", columns=own) for (place,) in places}
    return refused
