"""A transaction in the DuckDB file of a target."""

from dataclasses import replace
from typing import Any

from faucet_dagster.connectors.protocol import Load
from faucet_dagster.connectors.systems.duckdb.catalog import column_names, primary_key
from faucet_dagster.connectors.systems.duckdb.database import Connection
from faucet_dagster.connectors.systems.duckdb.loading import Loader
from faucet_dagster.connectors.systems.duckdb.names import Table
from faucet_dagster.connectors.tables.names import BOOKKEEPING, caseless
from faucet_dagster.connectors.tables.refusals import Refused
from faucet_dagster.connectors.tables.session import VALUE, Session
from faucet_dagster.connectors.writing.spool import Spool


class DuckDBSession(Session):
    """Whoever opened the connection turns DuckDB's errors into ours."""

    def __init__(self, connection: Connection, table: Table) -> None:
        self._connection = connection
        self._table = table

    @property
    def target(self) -> str:
        return caseless(f"{self._table.schema}.{self._table.name}")

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        return self._connection.execute(statement.replace(VALUE, "?"), values).fetchall()

    def has_target(self) -> bool:
        return bool(column_names(self._connection, self._table))

    def own_key(self) -> tuple[str, ...]:
        return primary_key(self._connection, self._table)

    def book(self, name: str) -> str:
        return self._book(name).sql

    def has_book(self, name: str) -> bool:
        return bool(column_names(self._connection, self._book(name)))

    def create_book(self, name: str, columns: str) -> None:
        self.run(f"CREATE SCHEMA IF NOT EXISTS {self._book(name).schema_sql}")
        super().create_book(name, columns)

    def load(self, load: Load, spool: Spool) -> Refused:
        return Loader(self._connection, self._table, load, spool).apply()

    def _book(self, name: str) -> Table:
        return replace(self._table, schema=BOOKKEEPING, name=name)
