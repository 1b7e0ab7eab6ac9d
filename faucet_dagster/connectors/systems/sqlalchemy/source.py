"""A table or a query of any database that SQLAlchemy reaches, as a source."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import SecretStr, field_validator

from faucet_dagster.connectors.aggregates.table import LiveTable
from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.protocol import Source
from faucet_dagster.connectors.systems.duckdb.names import Table as DuckDBTable
from faucet_dagster.connectors.systems.sqlite.database import Table as SQLiteTable
from faucet_dagster.connectors.systems.sqlite.source import SQLiteSource
from faucet_dagster.connectors.tables.address import Url, authority, checked
from faucet_dagster.connectors.tables.names import split
from faucet_dagster.connectors.tables.reader import TableReader
from faucet_dagster.connectors.tables.source import TableSource, TableSourceConfig, nestable
from faucet_dagster.core.lineage import Dataset

_SCHEMES = {"postgresql": "postgres", "mariadb": "mysql"}
_PORTS = {"postgres": 5432, "mysql": 3306, "mssql": 1433, "oracle": 1521, "redshift": 5439}
_DEFAULT_SCHEMAS = {"postgres": "public", "redshift": "public", "mssql": "dbo"}
_DIALECTS = {
    name: name for name in ("postgres", "mysql", "sqlite", "oracle", "snowflake", "redshift", "trino", "duckdb")
}
_FILES = ("sqlite", "duckdb")


@dataclass(frozen=True)
class Database:
    """A file's path is relative to `folder`."""

    text: str = field(repr=False)
    folder: Path

    def __str__(self) -> str:
        return self.namespace

    @property
    def system(self) -> str:
        scheme = Url.for_names(self.text).scheme or "sql"
        return _SCHEMES.get(scheme, scheme)

    @property
    def path(self) -> Path | None:
        return (self.folder / Url.for_names(self.text).database).resolve() if self.system in _FILES else None

    @property
    def namespace(self) -> str:
        url = Url.for_names(self.text)
        return f"{self.system}://{self.path or authority(url.host, url.port, _PORTS.get(self.system))}"

    def dataset(self, schema: str, name: str) -> Dataset:
        """As the connector of its own would name it, where there is one."""
        if self.path and self.system == "sqlite":
            return SQLiteTable(self.path, name).dataset
        if self.path:
            return DuckDBTable(self.path, schema or "main", name).dataset
        database = "" if schema and self.system == "mysql" else Url.for_names(self.text).database.replace("/", ".")
        parts = (database, schema or _DEFAULT_SCHEMAS.get(self.system, ""), name)
        return Dataset(self.namespace, ".".join(filter(None, parts)))


@dataclass(frozen=True)
class Table:
    database: Database
    written_schema: str
    name: str

    @property
    def schema(self) -> str:
        return self.written_schema or "default"

    @property
    def dataset(self) -> Dataset:
        return self.database.dataset(self.written_schema, self.name)


class SQLAlchemySource(TableSource[Table]):
    def __init__(self, database: Database, rows: Table | str) -> None:
        super().__init__(rows)
        self._database = database
        self.dialect = "tsql" if database.system == "mssql" else _DIALECTS.get(database.system, "")

    def blocks(self, dataset: Dataset) -> bool:
        return self._database.path is not None and dataset.namespace == self._database.namespace

    def live(self) -> AbstractContextManager[LiveTable]:
        from faucet_dagster.connectors.systems.sqlalchemy.live import Server, live_table

        database, table = self._database, self.table
        if database.system == "sqlite" and database.path:
            return SQLiteSource(database.path, SQLiteTable(database.path, table.name)).live()
        server = Server(database.text, database.path, str(database), self.dialect)
        return nullcontext(live_table(server, table.written_schema or None, table.name))

    def _locate(self, catalog: str, schema: str, name: str) -> Table | None:
        return None if catalog else Table(self._database, schema, name)

    def _reader(self, stack: ExitStack, since: Since | None) -> TableReader:
        from faucet_dagster.connectors.systems.sqlalchemy.reader import SQLAlchemyReader, connected

        database, rows = self._database, self.rows
        connection = stack.enter_context(connected(database.text, database.path, str(database)))
        chosen = nestable(rows) if isinstance(rows, str) else (rows.written_schema or None, rows.name)
        reader = SQLAlchemyReader(connection, chosen, str(database), since)
        self._trace(reader, lambda table: reader.columns_of(table.written_schema or None, table.name))
        return reader


class SQLAlchemySourceConfig(TableSourceConfig):
    url: SecretStr
    """A SQLAlchemy URL."""

    @field_validator("url")
    @classmethod
    def _must_be_a_url(cls, url: SecretStr) -> SecretStr:
        return checked(url)

    def source(self, folder: Path) -> Source:
        database = Database(self.url.get_secret_value(), folder)
        return SQLAlchemySource(database, self.query or Table(database, *split(self.table or "")))


CONFIG = SQLAlchemySourceConfig
