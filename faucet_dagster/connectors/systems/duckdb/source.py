"""A table or a query of a DuckDB file, as a source."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path

from pydantic import field_validator

from faucet_dagster.connectors.aggregates.table import LiveTable
from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.protocol import Source
from faucet_dagster.connectors.systems.duckdb.database import DatabasePath, reading, withholding
from faucet_dagster.connectors.systems.duckdb.names import Table, catalog_name
from faucet_dagster.connectors.tables.names import caseless
from faucet_dagster.connectors.tables.reader import TableReader, no_such_table, refuse_missing_file
from faucet_dagster.connectors.tables.source import TableSource, TableSourceConfig
from faucet_dagster.core.config import refusal
from faucet_dagster.core.deferred import duckdb
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.paths import expanded

_FILE_ENDINGS = (".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson")


class DuckDBSource(TableSource[Table]):
    dialect = "duckdb"

    def __init__(self, path: Path, rows: Table | str, folder: Path) -> None:
        super().__init__(rows)
        self._path = path
        self._folder = folder

    def blocks(self, dataset: Dataset) -> bool:
        return dataset.namespace == Table(self._path, "", "").dataset.namespace

    def live(self) -> AbstractContextManager[LiveTable]:
        from faucet_dagster.connectors.systems.duckdb.live import live_table

        return nullcontext(live_table(self.table))

    def _locate(self, catalog: str, schema: str, name: str) -> Table | None:
        own = caseless(catalog_name(self._path))
        is_file = not schema and name.removesuffix(".gz").removesuffix(".zst").endswith(_FILE_ENDINGS)
        if is_file or catalog not in ("", own):
            return None
        is_in_main = not schema or (schema == own and not catalog)
        return Table(self._path, "main" if is_in_main else schema, name)

    def _reader(self, stack: ExitStack, since: Since | None) -> TableReader:
        from faucet_dagster.connectors.systems.duckdb.catalog import column_names, primary_key
        from faucet_dagster.connectors.systems.duckdb.reader import DuckDBReader

        refuse_missing_file(self._path)
        with withholding(f"read {self._path}"):
            connection = stack.enter_context(reading(self._path))
            connection.execute("SET SESSION file_search_path = ?", [str(self._folder)])
            if isinstance(self.rows, str):
                reader = DuckDBReader(connection, self.rows, self._path, since)
                self._trace(reader, lambda table: column_names(connection, table))
                return reader
            if not column_names(connection, self.rows):
                raise no_such_table(self.rows)
            reader = DuckDBReader(connection, f"FROM {self.rows.sql}", self._path, since)
            reader.key = primary_key(connection, self.rows)
            return reader


class DuckDBSourceConfig(TableSourceConfig):
    path: DatabasePath
    """The database file."""

    @field_validator("query")
    @classmethod
    def _one_select(cls, query: str | None) -> str | None:
        if query is None:
            return None
        try:
            with duckdb.connect(config={"autoinstall_known_extensions": False}) as parser:
                kinds = [statement.type for statement in parser.extract_statements(query)]
        except duckdb.Error:
            raise refusal("DuckDB cannot parse this query. Run it in DuckDB to see where.") from None
        if kinds != [duckdb.StatementType.SELECT]:
            raise refusal("a query must be one SELECT statement.")
        return query

    def source(self, folder: Path) -> Source:
        path = folder / expanded(self.path)
        return DuckDBSource(path, self.query or Table.parse(path, self.table or ""), folder)


CONFIG = DuckDBSourceConfig
