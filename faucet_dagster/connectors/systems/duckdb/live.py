"""Asks a DuckDB file, between loads."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from faucet_dagster.connectors.aggregates.dialect import DUCKDB
from faucet_dagster.connectors.aggregates.giving_way import between_loads
from faucet_dagster.connectors.aggregates.table import Answer, LiveTable
from faucet_dagster.connectors.systems.duckdb.catalog import column_names, primary_key
from faucet_dagster.connectors.systems.duckdb.database import Connection, reading, withholding
from faucet_dagster.connectors.systems.duckdb.names import Table
from faucet_dagster.connectors.systems.duckdb.types import arrow_type
from faucet_dagster.connectors.tables.reader import no_such_table


def live_table(table: Table) -> LiveTable:
    @contextmanager
    def opened() -> Iterator[Connection]:
        with withholding(f"read {table}"), reading(table.path) as connection:
            yield connection

    def ask(sql: str) -> Answer:
        return between_loads(table.path, opened, lambda connection: connection.execute(sql).fetchall())

    def described(connection: Connection) -> LiveTable:
        if not column_names(connection, table):
            raise no_such_table(table)
        relation = connection.sql(f"FROM {table.sql}")
        schema = pa.schema(zip(relation.columns, map(arrow_type, relation.types), strict=True))
        return LiveTable(DUCKDB, table.sql, schema, primary_key(connection, table), ask, table.path)

    return between_loads(table.path, opened, described)
