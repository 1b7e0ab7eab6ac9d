"""A SQLite table as a target."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import field_validator

from faucet_dagster.connectors.protocol import Feature, Load, Sink, SinkConfig, Source
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.sqlite.database import DatabasePath, Table, connected, in_main
from faucet_dagster.connectors.systems.sqlite.source import SQLiteSource
from faucet_dagster.connectors.tables.embedded_sink import Answer, EmbeddedSink
from faucet_dagster.connectors.tables.names import TargetName
from faucet_dagster.connectors.tables.refusals import Refused
from faucet_dagster.connectors.tables.session import Session
from faucet_dagster.connectors.writing.disk import Sidecars
from faucet_dagster.connectors.writing.spool import Spool
from faucet_dagster.core.filesystem import locked
from faucet_dagster.core.paths import expanded

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.sqlite.session import SQLiteSession


class SQLiteSink(EmbeddedSink[Table]):
    def _source(self) -> Source:
        return SQLiteSource(self._path, self._table)

    def _look(self, question: Callable[[Session], Answer]) -> Answer:
        return self._transact(self._path, question, writes=False)

    def _change(self, files: Sidecars, work: Callable[[Session], None]) -> None:
        self._transact(self._path, work, writes=True)

    def _rehearse(self, files: Sidecars, load: Load, spool: Spool) -> Refused:
        def rehearse(session: SQLiteSession) -> Refused:
            plan = session.plan(load, spool)
            if plan is None:
                return {}
            if plan.existing and plan.existing.has_rules:
                return session.carry_out(plan, spool)
            # Such a table refuses no row, but it may still refuse to change.
            if not plan.starts_over:
                session.reshape(replace(plan, cleared=None))
            return session.vet(plan, spool)

        return self._transact(self._path if self._path.exists() else None, rehearse, writes=True)

    def _transact(self, path: Path | None, work: Callable[[SQLiteSession], Answer], *, writes: bool) -> Answer:
        """Our own writers queue for the folder, and so never time out on each other."""
        from faucet_dagster.connectors.systems.sqlite.session import SQLiteSession

        def attempt() -> Answer:
            turn = locked(path.resolve().parent) if path and writes else nullcontext()
            with turn, connected(path, create=writes) as connection:
                session = SQLiteSession(connection, self._table)
                session.run("BEGIN IMMEDIATE" if writes else "BEGIN")
                return work(session)

        return retrying(attempt)


class SQLiteSinkConfig(SinkConfig):
    supports = frozenset(Feature)
    path: DatabasePath
    """The database file, which is made if it is missing."""
    table: TargetName
    """The table, which is made if it is missing."""

    _in_main = field_validator("table")(in_main)

    def sink(self, folder: Path) -> Sink:
        path = folder / expanded(self.path)
        return SQLiteSink(path, Table.parse(path, self.table))


CONFIG = SQLiteSinkConfig
