"""The statements that put a load into a table, inside the caller's transaction."""

from typing import Any

import duckdb
import numpy as np

from faucet_dagster.connectors.protocol import Load, WriteMode
from faucet_dagster.connectors.systems.duckdb.catalog import Existing, describe, is_view
from faucet_dagster.connectors.systems.duckdb.columns import MappedColumn, map_columns
from faucet_dagster.connectors.systems.duckdb.database import Connection
from faucet_dagster.connectors.systems.duckdb.deleting import TO_DELETE, forbidden_deletes, replaced
from faucet_dagster.connectors.systems.duckdb.names import Table
from faucet_dagster.connectors.systems.duckdb.staged import IS_TOMBSTONE, PLACE, STAGED, Staged
from faucet_dagster.connectors.systems.duckdb.types import sql_type
from faucet_dagster.connectors.systems.duckdb.violations import CANDIDATES, Violations
from faucet_dagster.connectors.tables.columns import OUR_COMMENT
from faucet_dagster.connectors.tables.exact import exactly, lost
from faucet_dagster.connectors.tables.names import literal
from faucet_dagster.connectors.tables.plan import cannot_hold, key_places
from faucet_dagster.connectors.tables.refusals import Refused, is_a_view, still_referred_to, unfit_for
from faucet_dagster.connectors.tables.slicing import refuse_unsliced
from faucet_dagster.connectors.tables.tombstones import for_existing_table, without_flag
from faucet_dagster.connectors.writing.spool import Spool
from faucet_dagster.connectors.writing.widening import matches
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold, quoted

_LIVE = f"(FROM {STAGED} WHERE NOT {IS_TOMBSTONE})"


class BrokenRuleError(RunError):
    """Some row breaks a constraint, and the transaction is over."""


class Loader:
    """Applies one load, less the rows that are `refused` already, and those whose values would change."""

    def __init__(
        self,
        connection: Connection,
        table: Table,
        load: Load,
        spool: Spool,
        refused: Refused | None = None,
        *,
        is_rehearsal: bool = False,
    ) -> None:
        self._connection = connection
        self._table = table
        self._spool = spool
        self._refused = dict(refused or {})
        self._existing = existing = describe(connection, table)
        self._load = for_existing_table(load, spool) if existing else without_flag(load)
        self._staged = Staged(connection, spool, self._load.schema.names, load.tombstones)
        # A table with no rule refuses no row, so to rehearse its load it is enough to scan the rows.
        self._only_scans = is_rehearsal and (existing is None or (existing.is_ours and not existing.indexes))

    def apply(self) -> Refused:
        existing = self._existing
        if existing is None and is_view(self._connection, self._table):
            raise is_a_view(self._table)
        if not self._spool.is_empty:
            refuse_unsliced(self._load, self._table)
        try:
            if self._load.schema.names and (existing is None or self._starts_over):
                self._create(existing)
            elif existing is not None:
                self._change(existing)
        except duckdb.ConstraintException as error:
            if "is still referenced" in str(error) and self._load.mode is WriteMode.REPLACE:
                raise still_referred_to(self._table) from None
            raise BrokenRuleError(
                f"cannot write {self._table}: the rows break one of its constraints, and DuckDB does not say which "
                "row. It updates no indexed column of a row that a foreign key refers to. Else run again.",
                retryable=True,
            ) from None
        return self._refused

    def violations(self) -> Refused:
        """The rows that break a constraint or a unique index. It changes nothing."""
        existing = self._existing
        if existing is None or self._spool.is_empty:
            return {}
        columns = map_columns(self._load.schema, None if self._starts_over else existing, self._table)
        self._refuse_changed_values(columns)
        key = [columns[place].name for place in key_places(self._load, self._table)]
        gone = self._replaced(existing) if self._load.mode is WriteMode.REPLACE else self._tombstoned(columns)
        self._run_on_rows(f"CREATE TEMP TABLE {CANDIDATES} AS {self._candidates(columns, existing)}", columns)
        violations = Violations(self._connection, self._table, existing, key)
        return self._refused | violations.find(gone=gone)

    @property
    def _starts_over(self) -> bool:
        return self._load.starts_over and self._existing is not None and self._existing.is_ours

    def _replaced(self, existing: Existing) -> str:
        return replaced(self._connection, self._table, existing, self._load)

    def _tombstoned(self, columns: list[MappedColumn]) -> str:
        """The condition for the rows that tombstones delete. Those that may not are refused."""
        if not self._staged.tombstones:
            return "false"
        rows = f"{self._table.sql} old JOIN {STAGED} new ON {self._on(columns)} WHERE new.{IS_TOMBSTONE}"
        self._run_on_rows(
            f"CREATE TEMP TABLE {TO_DELETE} AS SELECT new.{PLACE}, old.rowid AS found FROM {rows}", columns
        )
        self._refused |= forbidden_deletes(self._connection, self._table)
        return f"rowid IN (SELECT found FROM {TO_DELETE})"

    def _candidates(self, columns: list[MappedColumn], existing: Existing) -> str:
        """A column that the load lacks has its default, or in a merge its old value."""
        values = [f"CAST(new.c{index} AS {each.stored}) AS {quoted(each.name)}" for index, each in enumerate(columns)]
        given, merges = {fold(column.name) for column in columns}, self._load.mode is WriteMode.MERGE
        for old in existing.columns:
            if fold(old.name) not in given and not old.is_generated:
                value = f"CAST({old.default or 'NULL'} AS {old.type})"
                if merges and not existing.is_ours:
                    value = f"CASE WHEN old.rowid IS NULL THEN {value} ELSE old.{quoted(old.name)} END"
                values.append(f"{value} AS {quoted(old.name)}")
        rows = f"SELECT new.{PLACE}, {', '.join(values)} FROM {_LIVE} new"
        if merges:
            rows += f" LEFT JOIN {self._table.sql} old ON {self._on(columns)}"
            rows += f" QUALIFY row_number() OVER (PARTITION BY new.{PLACE}) = 1"
        computed = "".join(
            f", TRY({old.default}) AS {quoted(old.name)}" for old in existing.columns if old.is_generated
        )
        return f"SELECT *{computed} FROM ({rows})"

    def _create(self, before: Existing | None) -> None:
        columns = map_columns(self._load.schema, None, self._table)
        definitions = ", ".join(f"{quoted(column.name)} {column.stored}" for column in columns)
        self._run(f"CREATE SCHEMA IF NOT EXISTS {self._table.schema_sql}")
        self._run(f"CREATE OR REPLACE TABLE {self._table.sql} ({definitions})")
        self._run(f"COMMENT ON TABLE {self._table.sql} IS {literal(OUR_COMMENT)}")
        if before:
            places = matches([old.name for old in before.columns], self._load.schema.names)
            for old, place in zip(before.columns, places, strict=True):
                if old.comment and place is not None:
                    name = quoted(columns[place].name)
                    self._run(f"COMMENT ON COLUMN {self._table.sql}.{name} IS {literal(old.comment)}")
            # Before the rows: an index that is made after them would find a repeated key only at the commit.
            self._create_indexes(before)
        self._insert(columns)

    def _change(self, existing: Existing) -> None:
        if self._spool.is_empty:
            if self._load.mode is WriteMode.REPLACE:
                self._run(f"DELETE FROM {self._table.sql} WHERE {self._replaced(existing)}")
            return
        columns = map_columns(self._load.schema, existing, self._table)
        self._refuse_changed_values(columns)
        self._alter(columns, existing)
        if self._load.mode is WriteMode.REPLACE:
            altered = describe(self._connection, self._table) or existing
            self._run(f"DELETE FROM {self._table.sql} WHERE {self._replaced(altered)}")
        if self._load.mode is not WriteMode.MERGE:
            self._insert(columns)
        elif existing.is_ours:
            self._delete_matching(columns)
            self._insert(columns)
        else:
            if self._staged.tombstones:
                self._delete_matching(columns, f"new.{IS_TOMBSTONE}")
            self._upsert(columns)

    def _refuse_changed_values(self, columns: list[MappedColumn]) -> None:
        """Types that Arrow lacks are left for DuckDB to convert, as text to UUID. Each value must come back."""
        doubtful = [index for index, column in enumerate(columns) if column.sent != self._load.schema.types[index]]
        start = 0
        for rows in self._spool if doubtful else ():
            for index in doubtful:
                values = rows.column(self._load.schema.names[index])
                changed = lost(values, exactly(values, columns[index].sent))
                self._refuse((start + np.flatnonzero(changed)).tolist(), columns[index])
            start += len(rows)
        for index, column in enumerate(columns):
            if column.old and column.stored != (sent := sql_type(column.sent)):
                there_and_back = f"TRY_CAST(TRY_CAST(c{index} AS {column.stored}) AS {sent})"
                query = f"SELECT {PLACE} FROM {STAGED} WHERE {there_and_back} IS DISTINCT FROM c{index}"
                self._refuse([place for (place,) in self._run_on_rows(query, columns)], column)

    def _refuse(self, places: list[int], column: MappedColumn) -> None:
        if places:
            self._refused = dict.fromkeys(places, unfit_for(column.name, column.shown)) | self._refused

    def _alter(self, columns: list[MappedColumn], existing: Existing) -> None:
        for column in columns:
            if column.old is None:
                self._run(f"ALTER TABLE {self._table.sql} ADD COLUMN {quoted(column.name)} {column.stored}")
        if not any(column.widens for column in columns):
            return
        # DuckDB changes no column's type while the table has an index.
        for index in existing.indexes:
            self._run(f"DROP INDEX {self._table.schema_sql}.{quoted(index.name)}")
        for column in columns:
            if column.old and column.widens:
                try:
                    self._run(f"ALTER TABLE {self._table.sql} ALTER {quoted(column.name)} TYPE {column.stored}")
                except duckdb.DataError:
                    raise cannot_hold(self._table, column.name, column.shown, column.sent) from None
                except (duckdb.ProgrammingError, duckdb.DependencyException):
                    raise RunError(
                        f"cannot write {self._table}: its column '{column.name}' must widen, and an index or a "
                        "constraint keeps DuckDB from changing it. Drop that for one run, or `cast` the column."
                    ) from None
        self._create_indexes(existing)

    def _create_indexes(self, existing: Existing) -> None:
        for index in existing.indexes:
            try:
                self._run(index.sql)
            except (duckdb.ProgrammingError, duckdb.InvalidTypeException):
                raise RunError(
                    f"cannot write {self._table}: its index '{index.name}' needs a column that is gone, or is of "
                    "another type now. Drop the index, or bring the column back."
                ) from None

    def _insert(self, columns: list[MappedColumn]) -> None:
        if self._only_scans:
            self._run_on_rows(f"SELECT count(hash(*COLUMNS(*))) FROM {STAGED}", columns)
        else:
            rows = f"SELECT * EXCLUDE ({PLACE}, {IS_TOMBSTONE}) FROM {_LIVE}"
            self._run_on_rows(f"INSERT INTO {self._table.sql} ({_names(columns)}) {rows}", columns)

    def _delete_matching(self, columns: list[MappedColumn], chosen: str = "true") -> None:
        """Only the keys are joined, so this takes far less memory than an update."""
        statement = f"DELETE FROM {self._table.sql} old USING {STAGED} new WHERE {chosen} AND {self._on(columns)}"
        if not self._only_scans:
            self._staged.run(statement, columns, self._refused, only=key_places(self._load, self._table))

    def _upsert(self, columns: list[MappedColumn]) -> None:
        """An update leaves alone the columns that only the user fills, and the rows that others refer to."""
        key = key_places(self._load, self._table)
        changes = [f"{quoted(each.name)} = new.c{index}" for index, each in enumerate(columns) if index not in key]
        update = f"WHEN MATCHED THEN UPDATE SET {', '.join(changes)}" if changes else ""
        values = ", ".join(f"new.c{index}" for index in range(len(columns)))
        self._run_on_rows(
            f"MERGE INTO {self._table.sql} old USING {_LIVE} new ON {self._on(columns)} {update} "
            f"WHEN NOT MATCHED THEN INSERT ({_names(columns)}) VALUES ({values})",
            columns,
        )

    def _on(self, columns: list[MappedColumn]) -> str:
        return " AND ".join(
            f"old.{quoted(columns[index].name)} = CAST(new.c{index} AS {columns[index].stored})"
            for index in key_places(self._load, self._table)
        )

    def _run(self, statement: str) -> None:
        self._connection.execute(statement).fetchall()

    def _run_on_rows(self, statement: str, columns: list[MappedColumn]) -> list[tuple[Any, ...]]:
        return self._staged.run(statement, columns, self._refused)


def _names(columns: list[MappedColumn]) -> str:
    return ", ".join(quoted(column.name) for column in columns)
