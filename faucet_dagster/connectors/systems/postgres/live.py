"""Asks PostgreSQL, in one short read-only transaction for each query."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import pyarrow as pa

from faucet_dagster.connectors.aggregates.dialect import POSTGRES
from faucet_dagster.connectors.aggregates.table import Answer, LiveTable, typed
from faucet_dagster.connectors.systems.postgres import catalog
from faucet_dagster.connectors.systems.postgres.address import Table
from faucet_dagster.connectors.systems.postgres.connection import Connection
from faucet_dagster.connectors.systems.postgres.reader import SETTINGS
from faucet_dagster.connectors.systems.postgres.types import Type
from faucet_dagster.connectors.tables.reader import no_such_table
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import MAX_DIGITS


@contextmanager
def live_table(table: Table) -> Iterator[LiveTable]:
    with closing(Connection(table.address, f"read {table}")) as connection:

        def ask(sql: str) -> Answer:
            with _transaction(connection):
                return connection.run(sql)

        with _transaction(connection):
            place = catalog.find(connection.run, table)
            if place.oid is None:
                raise no_such_table(table)
            described = connection.describe(f"TABLE {place.sql}")
            types = catalog.resolve(connection.run, [column[1:] for column in described])
            key = catalog.primary_key(connection.run, place.oid)
        fields = (_field(name, pg_type) for (name, *_), (pg_type, _) in zip(described, types, strict=True))
        yield LiveTable(POSTGRES, place.sql, pa.schema(fields), key, ask)


@contextmanager
def _transaction(connection: Connection) -> Iterator[None]:
    connection.begin("READ ONLY", *SETTINGS)
    try:
        yield
    finally:
        with suppress(RunError):
            connection.run("ROLLBACK")


def _field(name: str, pg_type: Type) -> pa.Field:
    own: str | None
    if pg_type.name == "numeric" and pg_type.item is None:
        item, own = pa.decimal128(MAX_DIGITS), "decimal"
    elif pg_type.item is None:
        item, own = pa.string(), pg_type.name
    else:
        item, own = pg_type.item, f"string({pg_type.length})" if pg_type.length else None
    return pa.field(name, pa.list_(typed("item", item, own))) if pg_type.is_array else typed(name, item, own)
