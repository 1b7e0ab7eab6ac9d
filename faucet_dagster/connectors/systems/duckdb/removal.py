"""Removes rows from a DuckDB table. Their bytes stay in its blocks until the file is copied."""

import duckdb

from faucet_dagster.connectors.removing.removal import VIEW, Removal
from faucet_dagster.connectors.removing.sql import Dialect, breaks_a_constraint, remove_rows, until_empty
from faucet_dagster.connectors.systems.duckdb.catalog import column_names, is_view
from faucet_dagster.connectors.systems.duckdb.database import changing, reading, withholding
from faucet_dagster.connectors.systems.duckdb.names import catalog_name
from faucet_dagster.connectors.systems.duckdb.source import DuckDBSource
from faucet_dagster.connectors.tables.names import literal
from faucet_dagster.connectors.writing.disk import Sidecars, writing
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.filesystem import rename_durably
from faucet_dagster.core.names import quoted

_DIALECT = Dialect(
    quoted,
    text=lambda value: f"(to_json({value}) ->> '$')",
    digest=lambda texts: f"left(sha256(to_json([{', '.join(texts)}])::VARCHAR), 32)",
)
_COPY = "faucet_purged_copy"


class DuckDBRemover:
    def __init__(self, source: DuckDBSource) -> None:
        self._table = source.table
        self._files = Sidecars(self._table.path.resolve(), "purge")
        self._settings = {"temp_directory": str(self._files.spill)}

    def obstacle(self) -> str | None:
        table = self._table
        with withholding(f"read {table}"), reading(table.path) as connection:
            return VIEW if is_view(connection, table) else None

    def remove(self, removal: Removal) -> int:
        table = self._table
        with withholding(f"change {table}"), changing(table.path, self._settings) as connection:
            self._remove_copy()
            try:
                count = remove_rows(
                    removal,
                    table.sql,
                    column_names(connection, table),
                    _DIALECT,
                    lambda query: until_empty(connection.execute(query).fetchmany),
                    connection.execute,
                )
            except duckdb.ConstraintException:
                raise breaks_a_constraint(table) from None
            connection.execute("COMMIT")
            return count

    def purge(self, removal: Removal) -> None:
        """The copy takes the file's place while the file is still locked, so that no other writer comes between."""
        files, path = self._files, self._table.path
        with writing(path), withholding(f"purge {path}"), changing(path, self._settings) as connection:
            if connection.execute("SELECT current_setting('temp_directory')").fetchall() != [(str(files.spill),)]:
                raise RunError(f"cannot purge {path}: this process has it open. Close that connection.", retryable=True)
            self._remove_copy()
            connection.execute("COMMIT; CHECKPOINT")
            connection.execute(f"ATTACH {literal(str(files.draft))} AS {_COPY} (TYPE duckdb)")
            files.copy_access(files.draft)
            try:
                connection.execute(f"COPY FROM DATABASE {quoted(catalog_name(path))} TO {_COPY}")
                connection.execute(f"CHECKPOINT {_COPY}; DETACH {_COPY}")
                rename_durably(files.draft, files.target)
            finally:
                self._remove_copy()

    def _remove_copy(self) -> None:
        """What a purge left that failed or was killed."""
        for path in (self._files.draft, self._files.draft.with_name(f"{self._files.draft.name}.wal")):
            path.unlink(missing_ok=True)


REMOVER = DuckDBRemover
