"""A table or a query of PostgreSQL, as a source."""

from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

from pydantic import field_validator

from faucet_dagster.connectors.aggregates.table import LiveTable
from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.protocol import Source
from faucet_dagster.connectors.systems.postgres.address import Address, PostgresUrl, Table, short_enough
from faucet_dagster.connectors.tables.reader import TableReader, no_such_table
from faucet_dagster.connectors.tables.source import TableSource, TableSourceConfig, nestable


class PostgresSource(TableSource[Table]):
    dialect = "postgres"

    def __init__(self, address: Address, rows: Table | str) -> None:
        super().__init__(rows)
        self._address = address

    def live(self) -> AbstractContextManager[LiveTable]:
        from faucet_dagster.connectors.systems.postgres.live import live_table

        return live_table(self.table)

    def _locate(self, catalog: str, schema: str, name: str) -> Table | None:
        return Table(self._address, schema, name) if catalog in ("", self._address.database) else None

    def _reader(self, stack: ExitStack, since: Since | None) -> TableReader:
        from faucet_dagster.connectors.systems.postgres import catalog
        from faucet_dagster.connectors.systems.postgres.connection import Connection
        from faucet_dagster.connectors.systems.postgres.reader import SETTINGS, PostgresReader

        what = self._address if isinstance(self.rows, str) else self.rows
        connection = stack.enter_context(closing(Connection(self._address, f"read {what}")))
        connection.begin("ISOLATION LEVEL REPEATABLE READ, READ ONLY", *SETTINGS)
        if isinstance(self.rows, Table):
            place = catalog.find(connection.run, self.rows)
            if place.oid is None:
                raise no_such_table(what)
            reader = PostgresReader(connection, f"TABLE {place.sql}", what, since)
            reader.key = catalog.primary_key(connection.run, place.oid)
            return reader

        def columns_of(table: Table) -> list[str]:
            """None are proven if the search_path leads elsewhere than the dataset's name says."""
            place = catalog.find(connection.run, table)
            return catalog.column_names(connection.run, place.oid) if place.oid and place.schema == table.schema else []

        reader = PostgresReader(connection, nestable(self.rows), what, since)
        self._trace(reader, columns_of)
        return reader


class PostgresSourceConfig(TableSourceConfig):
    url: PostgresUrl | None = None
    """`postgresql://USER:PASSWORD@HOST:PORT/DATABASE`. What is left out comes from libpq's variables."""

    _short_enough = field_validator("table")(short_enough)

    def source(self, folder: Path) -> Source:
        address = Address.of(self.url)
        return PostgresSource(address, self.query or Table.parse(address, self.table or ""))


CONFIG = PostgresSourceConfig
