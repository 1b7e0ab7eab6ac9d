"""A DuckDB table as a target."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from faucet_dagster.connectors.protocol import Feature, Load, Sink, SinkConfig, Source
from faucet_dagster.connectors.systems.duckdb.database import Connection, DatabasePath, changing, reading, withholding
from faucet_dagster.connectors.systems.duckdb.names import Table
from faucet_dagster.connectors.systems.duckdb.source import DuckDBSource
from faucet_dagster.connectors.tables.embedded_sink import Answer, EmbeddedSink
from faucet_dagster.connectors.tables.names import TargetName
from faucet_dagster.connectors.tables.refusals import Refused
from faucet_dagster.connectors.tables.session import Session
from faucet_dagster.connectors.writing.disk import Sidecars
from faucet_dagster.connectors.writing.spool import Spool
from faucet_dagster.core.deferred import duckdb, pa
from faucet_dagster.core.filesystem import locked, rename_durably
from faucet_dagster.core.paths import expanded

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.duckdb.loading import Loader

# DuckDB fills whatever memory it is given, and each thread needs a share of it.
_BOUNDED = {"memory_limit": "128MB", "threads": "2"}
_ROOMY = _BOUNDED | {"memory_limit": "512MB"}


class DuckDBSink(EmbeddedSink[Table]):
    def _source(self) -> Source:
        return DuckDBSource(self._path, self._table, self._path.parent)

    def _stored(self, schema: pa.Schema) -> tuple[pa.Schema, Callable[[pa.RecordBatch], pa.RecordBatch]]:
        from faucet_dagster.connectors.systems.duckdb.columns import storable_rows, storable_schema

        stored = storable_schema(schema, self._table)
        return stored, lambda rows: storable_rows(rows, stored, self._table)

    def _look(self, question: Callable[[Session], Answer]) -> Answer:
        from faucet_dagster.connectors.systems.duckdb.session import DuckDBSession

        with withholding(f"read {self._table}"), reading(self._path) as connection:
            return question(DuckDBSession(connection, self._table))

    def _change(self, files: Sidecars, work: Callable[[Session], None]) -> None:
        from faucet_dagster.connectors.systems.duckdb.session import DuckDBSession

        _create_database(files)
        self._transact(files, self._table, lambda connection: work(DuckDBSession(connection, self._table)))

    def _rehearse(self, files: Sidecars, load: Load, spool: Spool) -> Refused:
        """Only a rehearsal finds all that DuckDB may refuse. With no database yet, it runs in a scratch one."""
        from faucet_dagster.connectors.systems.duckdb.loading import BrokenRuleError, Loader

        table = self._table
        if not files.target.exists():
            files.spill.mkdir()
            table = replace(table, path=files.spill / files.target.name)

        def step(work: Callable[[Loader], Refused], refused: Refused) -> Refused:
            return self._transact(
                files,
                table,
                lambda connection: work(Loader(connection, self._table, load, spool, refused, is_rehearsal=True)),
            )

        try:
            return step(Loader.apply, {})
        except BrokenRuleError:
            # A broken constraint ends DuckDB's transaction and names no row, so queries have to find them.
            return step(Loader.apply, step(Loader.violations, {}))

    def _transact(self, files: Sidecars, table: Table, work: Callable[[Connection], Answer]) -> Answer:
        def attempt(limits: dict[str, str]) -> Answer:
            with changing(table.path, {"temp_directory": str(files.spill), **limits}) as connection:
                return work(connection)

        with withholding(f"write {self._table}"):
            for limits in (_BOUNDED, _ROOMY):
                with suppress(duckdb.OutOfMemoryException):  # An index, or a very wide row, cannot be spilled.
                    return attempt(limits)
            return attempt({})


def _create_database(files: Sidecars) -> None:
    """By a rename, since a crash while DuckDB creates a file leaves one that it refuses to open."""
    if files.target.exists():
        return
    with locked(files.target.parent), withholding(f"create {files.target}"):
        if not files.target.exists():
            files.draft.unlink(missing_ok=True)
            duckdb.connect(files.draft).close()
            rename_durably(files.draft, files.target)


class DuckDBSinkConfig(SinkConfig):
    supports = frozenset(Feature)
    path: DatabasePath
    """The database file, which is made if it is missing."""
    table: TargetName
    """`name` or `schema.name`. It is made if it is missing."""

    def sink(self, folder: Path) -> Sink:
        path = folder / expanded(self.path)
        return DuckDBSink(path, Table.parse(path, self.table))


CONFIG = DuckDBSinkConfig
