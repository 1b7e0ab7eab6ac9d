"""Where the ledger's tables are, and what can be told of a local catalog without importing PyIceberg."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Self

from faucet_dagster.connectors.systems.iceberg.catalogs import CATALOG_FILE, CatalogPlace
from faucet_dagster.core.errors import RunError
from faucet_dagster.ledger.config import LedgerConfig


@dataclass(frozen=True)
class LedgerPlace:
    """`wait_secs` is how long a local catalog that is locked is waited for."""

    catalog: CatalogPlace
    namespace: str
    keep_snapshots: timedelta
    wait_secs: float = 5.0

    @classmethod
    def of(cls, config: LedgerConfig, home: Path, folder: Path, environment: str | None) -> Self:
        if config.catalog is not None:
            catalog = CatalogPlace.configured(config.catalog)
        else:
            catalog = CatalogPlace.local(config.path, folder) if config.path else CatalogPlace.local("ledger", home)
        namespace = f"{config.namespace}_{environment}" if environment else str(config.namespace)
        return cls(catalog, namespace, config.keep_snapshots)

    def __str__(self) -> str:
        return str(self.catalog.folder or f"the catalog '{self.catalog.name}'")

    @property
    def is_local(self) -> bool:
        return self.catalog.folder is not None

    def folder_of(self, table: str) -> str:
        """In a local ledger."""
        return f"{self.catalog.folder}/{self.namespace}/{table}"

    def may_have(self, table: str) -> bool:
        return not self.is_local or table in self.local_tables()

    def local_tables(self) -> dict[str, str]:
        """Each with the location of its metadata, as PyIceberg's and Java's SQL catalogs both keep it."""
        if self.catalog.folder is None or not self.catalog.may_exist:
            return {}
        # Not read-only, as the reader that follows a writer's crash must roll its journal back.
        uri = f"{(self.catalog.folder / CATALOG_FILE).as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(uri, timeout=self.wait_secs, uri=True)) as database:
                if not database.execute("select 1 from sqlite_master where name = 'iceberg_tables'").fetchone():
                    return {}
                sql = "select table_name, metadata_location from iceberg_tables where table_namespace = ?"
                return dict(database.execute(sql, [self.namespace]))
        except sqlite3.Error as error:
            raise self.failure(error) from None

    def failure(self, error: sqlite3.Error) -> RunError:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            return self.busy()
        return RunError(f"cannot use the ledger in {self}: {error}. Check {CATALOG_FILE} there, or restore it.")

    def busy(self) -> RunError:
        return RunError(f"the ledger in {self} is busy: another process has it locked. Try again.", retryable=True)
