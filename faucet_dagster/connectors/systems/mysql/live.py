"""Asks MySQL, in one short read-only transaction for each query."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from faucet_dagster.connectors.aggregates.dialect import MYSQL
from faucet_dagster.connectors.aggregates.table import Answer, LiveTable
from faucet_dagster.connectors.systems.mysql import catalog
from faucet_dagster.connectors.systems.mysql.address import Table
from faucet_dagster.connectors.systems.mysql.connection import Connection
from faucet_dagster.connectors.systems.mysql.reader import MySQLReader
from faucet_dagster.core.errors import RunError


@contextmanager
def live_table(table: Table) -> Iterator[LiveTable]:
    with closing(Connection(table.address, f"read {table}", is_raw=True)) as connection:
        connection.run("SET time_zone = '+00:00'")
        connection.run("SET SESSION TRANSACTION READ ONLY")
        reader = MySQLReader(connection, table.address, f"SELECT * FROM {table.sql}", table, None)

        def ask(sql: str) -> Answer:
            try:
                return reader.ask(sql)
            finally:
                # An open transaction would hold up a load that alters the table.
                with suppress(RunError):
                    connection.run("ROLLBACK")

        yield LiveTable(MYSQL, table.sql, reader.schema, catalog.primary_key(reader.ask, table), ask)
