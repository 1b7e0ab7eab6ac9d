"""A PostgreSQL table as a target."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import field_validator

from faucet_dagster.connectors.protocol import Feature, Sink, SinkConfig, Source
from faucet_dagster.connectors.systems.postgres.address import Address, PostgresUrl, Table, short_enough
from faucet_dagster.connectors.systems.postgres.source import PostgresSource
from faucet_dagster.connectors.tables.names import TargetName
from faucet_dagster.connectors.tables.server_sink import ServerSink

if TYPE_CHECKING:
    from faucet_dagster.connectors.tables.server_session import ServerSession


class PostgresSink(ServerSink[Table]):
    def _connect(self) -> ServerSession:
        from faucet_dagster.connectors.systems.postgres.session import PostgresSession

        return PostgresSession(self._table)

    def _source(self) -> Source:
        return PostgresSource(self._table.address, self._table)


class PostgresSinkConfig(SinkConfig):
    supports = frozenset(Feature)
    url: PostgresUrl | None = None
    """`postgresql://USER:PASSWORD@HOST:PORT/DATABASE`. What is left out comes from libpq's variables."""
    table: TargetName
    """`name` or `schema.name`. It is made if it is missing."""

    _short_enough = field_validator("table")(short_enough)

    def sink(self, folder: Path) -> Sink:
        return PostgresSink(Table.parse(Address.of(self.url), self.table))


CONFIG = PostgresSinkConfig
