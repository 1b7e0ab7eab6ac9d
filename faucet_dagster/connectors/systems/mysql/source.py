"""A table or a query of MySQL, as a source."""

from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

from pydantic import field_validator

from faucet_dagster.connectors.aggregates.table import LiveTable
from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.protocol import Source
from faucet_dagster.connectors.systems.mysql.address import Address, MySQLUrl, Table, allowed
from faucet_dagster.connectors.tables.reader import TableReader
from faucet_dagster.connectors.tables.source import TableSource, TableSourceConfig, nestable

# The server waits for us while a checkpoint commits, and by default gives up after a minute.
_SETTINGS = "SET time_zone = '+00:00', net_write_timeout = 3600"


class MySQLSource(TableSource[Table]):
    dialect = "mysql"

    def __init__(self, address: Address, rows: Table | str) -> None:
        super().__init__(rows)
        self._address = address

    def live(self) -> AbstractContextManager[LiveTable]:
        from faucet_dagster.connectors.systems.mysql.live import live_table

        return live_table(self.table)

    def _locate(self, catalog: str, schema: str, name: str) -> Table | None:
        return None if catalog else Table(self._address, schema or self._address.database, name)

    def _reader(self, stack: ExitStack, since: Since | None) -> TableReader:
        from faucet_dagster.connectors.systems.mysql import catalog
        from faucet_dagster.connectors.systems.mysql.connection import Connection
        from faucet_dagster.connectors.systems.mysql.reader import MySQLReader

        rows = self.rows
        what = self._address if isinstance(rows, str) else rows
        connection = stack.enter_context(closing(Connection(self._address, f"read {what}", is_raw=True)))
        connection.run(_SETTINGS)
        # For the session, since DDL would end one transaction and then run.
        connection.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        query = nestable(rows) if isinstance(rows, str) else f"SELECT * FROM {rows.sql}"
        reader = MySQLReader(connection, self._address, query, what, since)
        reader.key = () if isinstance(rows, str) else catalog.primary_key(reader.ask, rows)
        self._trace(reader, lambda table: [column.name for column in catalog.columns(reader.ask, table)])
        return reader


class MySQLSourceConfig(TableSourceConfig):
    url: MySQLUrl
    """`mysql://USER:PASSWORD@HOST:PORT/DATABASE`, or `mariadb://`."""

    _allowed = field_validator("table")(allowed)

    def source(self, folder: Path) -> Source:
        address = Address(self.url.get_secret_value())
        return MySQLSource(address, self.query or Table.parse(address, self.table or ""))


CONFIG = MySQLSourceConfig
