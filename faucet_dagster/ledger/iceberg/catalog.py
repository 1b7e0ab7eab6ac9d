"""Finds and makes the ledger's tables, and does a step again when another writer was first."""

import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Self, TypeVar

from pyiceberg import exceptions as ice
from pyiceberg.catalog import Catalog
from pyiceberg.table import Table
from sqlalchemy.exc import DBAPIError

from faucet_dagster.connectors.systems.iceberg.catalogs import local_catalog
from faucet_dagster.connectors.systems.iceberg.faults import explaining
from faucet_dagster.connectors.systems.iceberg.tables import load_table
from faucet_dagster.core.errors import RunError, written_later
from faucet_dagster.ledger.iceberg.local_files import FOLDER, LocalFiles
from faucet_dagster.ledger.iceberg.table import LedgerTable
from faucet_dagster.ledger.place import LedgerPlace
from faucet_dagster.ledger.row import ENTRY, LEDGER_VERSION, VERSION_PROPERTY, Row, stored_schema

_Result = TypeVar("_Result")
_CLASHES = (ice.CommitFailedException, ice.TableAlreadyExistsError, ice.NamespaceAlreadyExistsError)
_MAX_MISSES = 5
_CLASH_PATIENCE = 12
"""As a multiple of how long a lock is waited for. Each clash means that another writer got through."""


class LedgerCatalog:
    def __init__(self, place: LedgerPlace) -> None:
        self._place = place

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "_catalog" in vars(self):
            self._catalog.close()

    def has(self, row: type[Row]) -> bool:
        return self._place.may_have(row.table) and self.read(row, lambda table: table) is not None

    def read(self, row: type[Row], step: Callable[[LedgerTable], _Result]) -> _Result | None:
        """None if there is no such table."""
        return self._trying(f"read the ledger's {row.table}", lambda: step(it) if (it := self._load(row)) else None)

    def change(self, row: type[Row], step: Callable[[LedgerTable], _Result]) -> _Result:
        """Makes the table if it is missing. `step` must be safe to do again, on the table as it is by then."""

        def once() -> _Result:
            table = self._load(row) or self._create(row)
            if table.was_moved:
                table.rewrite(lambda rows: rows)
            return step(table)

        return self._trying(f"write to the ledger's {row.table}", once)

    def _trying(self, action: str, step: Callable[[], _Result]) -> _Result:
        deadline, misses = time.monotonic() + _CLASH_PATIENCE * self._place.wait_secs, 0
        with explaining(action), self._explaining_sqlite():
            while True:
                try:
                    return step()
                except _CLASHES:
                    if time.monotonic() > deadline:
                        raise
                except FileNotFoundError:  # Another writer has just swept it, or else it is gone for good.
                    if (misses := misses + 1) > _MAX_MISSES:
                        raise RunError(f"cannot {action}: one of its files is gone. Restore it.") from None
                time.sleep(random.uniform(0.01, 0.2))

    @contextmanager
    def _explaining_sqlite(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if self._place.is_local and isinstance(error.orig, sqlite3.Error):
                raise self._place.failure(error.orig) from None
            raise

    def _load(self, row: type[Row]) -> LedgerTable | None:
        name = f"{self._place.namespace}.{row.table}"
        if (table := load_table(self._catalog, name)) is None:
            return None
        if VERSION_PROPERTY not in table.properties:
            raise RunError(f"the table {name} is not the ledger's. Give the ledger another `namespace`.")
        if table.properties[VERSION_PROPERTY] != str(LEDGER_VERSION):
            raise written_later(f"the ledger's {row.table}")
        return self._wrapped(table, row)

    def _create(self, row: type[Row]) -> LedgerTable:
        properties = {
            VERSION_PROPERTY: str(LEDGER_VERSION),
            "write.metadata.delete-after-commit.enabled": "true",
            "write.metadata.previous-versions-max": "5",
            # Bounds are values, and a manifest keeps those of a file that is gone.
            "write.metadata.metrics.default": "none",
            **{f"write.metadata.metrics.column.{name}": "full" for name in (ENTRY, row.time)},
        }
        namespace = self._place.namespace
        self._despite_a_rival(lambda: self._catalog.create_namespace_if_not_exists(namespace))
        try:
            table = self._catalog.create_table(f"{namespace}.{row.table}", stored_schema(row), properties=properties)
        except ValueError:
            raise RunError("the ledger's catalog has no place for its tables. Give it a `warehouse`.") from None
        return self._wrapped(table, row)

    def _wrapped(self, table: Table, row: type[Row]) -> LedgerTable:
        folder = f"file://{self._place.folder_of(row.table)}" if self._place.is_local else table.location()
        return LedgerTable(table, row, folder)

    @cached_property
    def _catalog(self) -> Catalog:
        return self._despite_a_rival(self._open)

    def _open(self) -> Catalog:
        if (folder := self._place.catalog.folder) is None:
            return self._place.catalog.open("ledger.catalog")
        files = {"py-io-impl": f"{LocalFiles.__module__}.{LocalFiles.__name__}", FOLDER: str(folder)}
        return local_catalog(folder, wait_secs=self._place.wait_secs, properties=files)

    @staticmethod
    def _despite_a_rival(making: Callable[[], _Result]) -> _Result:
        """A SQL catalog looks for its own tables, or a namespace, and then makes them. Losing that race is a clash."""
        try:
            return making()
        except DBAPIError as error:
            if not any(words in str(error.orig).lower() for words in ("already exists", "unique", "duplicate")):
                raise
        raise ice.NamespaceAlreadyExistsError
