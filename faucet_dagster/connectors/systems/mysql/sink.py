"""A MySQL table as a target."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import field_validator

from faucet_dagster.connectors.protocol import Feature, Sink, SinkConfig, Source
from faucet_dagster.connectors.systems.mysql.address import Address, MySQLUrl, Table, allowed
from faucet_dagster.connectors.systems.mysql.source import MySQLSource
from faucet_dagster.connectors.tables.names import TargetName
from faucet_dagster.connectors.tables.server_sink import ServerSink

if TYPE_CHECKING:
    from faucet_dagster.connectors.tables.server_session import ServerSession


class MySQLSink(ServerSink[Table]):
    def _connect(self) -> ServerSession:
        from faucet_dagster.connectors.systems.mysql.session import MySQLSession

        return MySQLSession(self._table)

    def _source(self) -> Source:
        return MySQLSource(self._table.address, self._table)


class MySQLSinkConfig(SinkConfig):
    supports = frozenset(Feature)
    url: MySQLUrl
    """`mysql://USER:PASSWORD@HOST:PORT/DATABASE`, or `mariadb://`."""
    table: TargetName
    """`name` or `schema.name`. It is made if it is missing."""

    _allowed = field_validator("table")(allowed)

    def sink(self, folder: Path) -> Sink:
        return MySQLSink(Table.parse(Address(self.url.get_secret_value()), self.table))


CONFIG = MySQLSinkConfig
