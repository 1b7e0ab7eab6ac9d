"""A table or a query of a SQLite file, as a source."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path

from pydantic import field_validator

from faucet_dagster.connectors.aggregates.table import LiveTable
from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.protocol import Source
from faucet_dagster.connectors.systems.sqlite.database import (
    DatabasePath,
    Table,
    connected,
    in_main,
    runner,
    withholding,
)
from faucet_dagster.connectors.tables.reader import TableReader, refuse_missing_file
from faucet_dagster.connectors.tables.source import TableSource, TableSourceConfig, nestable
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.paths import expanded


class SQLiteSource(TableSource[Table]):
    dialect = "sqlite"

    def __init__(self, path: Path, rows: Table | str) -> None:
        super().__init__(rows)
        self._path = path

    def blocks(self, dataset: Dataset) -> bool:
        return dataset.namespace == Table(self._path, "").dataset.namespace

    def live(self) -> AbstractContextManager[LiveTable]:
        from faucet_dagster.connectors.systems.sqlite.live import live_table

        return nullcontext(live_table(self.table))

    def _locate(self, catalog: str, schema: str, name: str) -> Table | None:
        return Table(self._path, name) if not catalog and schema in ("", "main") else None

    def _reader(self, stack: ExitStack, since: Since | None) -> TableReader:
        from faucet_dagster.connectors.systems.sqlite.catalog import declared_types
        from faucet_dagster.connectors.systems.sqlite.reader import QUERY_VIEW, SQLiteReader

        refuse_missing_file(self._path)
        connection = stack.enter_context(connected(self._path))
        with withholding(f"read {self._path}"):
            # The rows are raw, so a sort may not spill to disk.
            connection.execute("PRAGMA temp_store = MEMORY")
            if isinstance(self.rows, str):
                # Only a view tells the declared types of a query's columns.
                connection.execute(f"CREATE TEMP VIEW {QUERY_VIEW} AS {nestable(self.rows)}")
            connection.execute("PRAGMA query_only = ON")
            connection.execute("BEGIN")
            name = QUERY_VIEW if isinstance(self.rows, str) else self.rows.name
            reader = SQLiteReader(connection, self._path, name, since)
            self._trace(reader, lambda table: list(declared_types(runner(connection), table.name)))
        return reader


class SQLiteSourceConfig(TableSourceConfig):
    path: DatabasePath
    """The database file."""

    _in_main = field_validator("table")(in_main)

    def source(self, folder: Path) -> Source:
        path = folder / expanded(self.path)
        return SQLiteSource(path, self.query or Table.parse(path, self.table or ""))


CONFIG = SQLiteSourceConfig
