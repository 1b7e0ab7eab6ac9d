"""The statements that put a load into a SQLite table."""

import sqlite3
from collections.abc import Sequence
from secrets import token_hex
from typing import Any

import pyarrow as pa

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.connectors.systems.sqlite import catalog, rules, slicing
from faucet_dagster.connectors.systems.sqlite.database import Table, runner, withholding
from faucet_dagster.connectors.systems.sqlite.types import affinity, held_type, sql_type, stored
from faucet_dagster.connectors.tables.columns import Column, Existing
from faucet_dagster.connectors.tables.names import BOOKKEEPING, caseless
from faucet_dagster.connectors.tables.plan import Plan, Retyped
from faucet_dagster.connectors.tables.refusals import Refused, still_referred_to, unfit_for
from faucet_dagster.connectors.tables.session import VALUE
from faucet_dagster.connectors.tables.writer import Flaws, Put, Writer
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import quoted
from faucet_dagster.core.types import kind
from faucet_dagster.core.values.spell import to_text


class SQLiteSession(Writer):
    table: Table

    def __init__(self, connection: sqlite3.Connection, table: Table) -> None:
        self._connection = connection
        self.table = table
        self._foreign_keys: list[catalog.ForeignKey] = []
        self._temporary_index = ""
        self._orphans = 0
        self._or_abort = ""

    @property
    def target(self) -> str:
        return caseless(self.table.name)

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        with withholding(f"write {self.table}"):
            return runner(self._connection)(statement, *values)

    def book(self, name: str) -> str:
        return f"{BOOKKEEPING}_{name}"

    def has_book(self, name: str) -> bool:
        return bool(catalog.entries_of(self.run, self.book(name)))

    def describe(self) -> Existing | None:
        return catalog.describe(self.run, self.table.name)

    def column_for(self, name: str, arrow_type: pa.DataType) -> Column:
        if "\0" in name:
            raise RunError(f"cannot write {self.table}: a column's name has a NUL in it. Rename the column.")
        return Column(name, sql_type(arrow_type), held_type(sql_type(arrow_type)))

    def has_value(self, column: Column, whole_digits: int | None = None) -> bool:
        name = quoted(column.name)
        condition = f"{name} NOTNULL" if whole_digits is None else f"abs({name} * 1.0) >= 1e{whole_digits}"
        return bool(self.run(f"SELECT 1 FROM {self.table.sql} WHERE {condition} LIMIT 1"))

    def flaws(self, values: pa.Array, column: Column) -> Flaws:
        yield rules.changed(values, column), unfit_for(column.name, column.sql)

    def reshape(self, plan: Plan) -> None:
        if plan.existing is None:
            self.run(f"CREATE TABLE {self.table.sql} ({', '.join(map(catalog.definition, plan.columns))})")
        else:
            if plan.load.mode is WriteMode.REPLACE:
                self._orphans = self._count_orphans()
            if plan.starts_over:
                self.run(f"DELETE FROM {self.table.sql}")
            for column in plan.added:
                self.run(f"ALTER TABLE {self.table.sql} ADD COLUMN {catalog.definition(column)}")
            if plan.retyped or plan.dropped:
                self._rebuild(plan)
            if plan.cleared:
                self.run(f"DELETE FROM {self.table.sql} WHERE {slicing.condition(self._connection, plan.cleared)}")
        self._index(plan)
        self._foreign_keys = catalog.foreign_keys(self.run, self.table.name)
        for statement in rules.guards(self.table, self._foreign_keys):
            self.run(statement)
        if plan.tombstones:
            referrers = catalog.referrers(self.run, self.table.name)
            self._foreign_keys += [key for _, key in referrers]
            for statement in rules.delete_guards(self.table, referrers):
                self.run(statement)
        # A table's own ON CONFLICT would drop a row, or an older one, in silence.
        entries = catalog.entries_of(self.run, self.table.name)
        self._or_abort = "OR ABORT" * any(what == "table" and "conflict" in caseless(sql) for what, _, sql in entries)

    def pack(self, plan: Plan, rows: pa.RecordBatch) -> Put:
        places = plan.key if plan.deletes else range(len(plan.columns))
        columns = [_as_stored(rows.column(place), plan.columns[place]).to_pylist() for place in places]
        return lambda: self._put(plan, list(zip(*columns, strict=True)))

    def finish(self, plan: Plan) -> None:
        if self._temporary_index:
            self.run(f"DROP INDEX {self._temporary_index}")
        if plan.load.mode is WriteMode.REPLACE and self._count_orphans() > self._orphans:
            raise still_referred_to(self.table)

    def _put(self, plan: Plan, rows: Sequence[tuple[Any, ...]]) -> Refused:
        statements = self._statements(plan)
        with withholding(f"write {self.table}"):
            if self._attempt(statements, rows) is None:
                return {}
            errors = ((place, self._attempt(statements, [row])) for place, row in enumerate(rows))
            return {place: rules.reason(error, plan.existing, self._foreign_keys) for place, error in errors if error}

    def _attempt(self, statements: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> sqlite3.Error | None:
        connection = self._connection
        connection.execute("SAVEPOINT rows")
        try:
            for statement in statements:
                connection.executemany(statement, rows)
        except rules.ROW_ERRORS as error:
            if not connection.in_transaction:
                raise RunError(
                    f"cannot write {self.table}: one of its triggers refuses a row with RAISE(ROLLBACK), which undoes "
                    "every row. Make that RAISE(ABORT), or quarantine such rows with a check."
                ) from None
            connection.execute("ROLLBACK TO rows")
            connection.execute("RELEASE rows")
            return error
        connection.execute("RELEASE rows")
        return None

    def _statements(self, plan: Plan) -> list[str]:
        table, names = self.table.sql, [quoted(column.name) for column in plan.columns]
        if plan.deletes:
            return [f"DELETE FROM {table} WHERE {' AND '.join(f'{names[place]} = ?' for place in plan.key)}"]
        marks = ", ".join(f"?{place + 1}" for place in range(len(names)))
        insert = f"INSERT {self._or_abort} INTO {table} ({', '.join(names)})"
        if not plan.merges:
            return [f"{insert} VALUES ({marks})"]
        same = " AND ".join(f"{names[place]} = ?{place + 1}" for place in plan.key)
        changes = [f"{names[place]} = ?{place + 1}" for place in plan.updated]
        changes += [f"{quoted(column.name)} = NULL" for column in plan.nulled]
        update = [f"UPDATE {self._or_abort} {table} SET {', '.join(changes)} WHERE {same}"] if changes else []
        return [*update, f"{insert} SELECT {marks} WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE {same})"]

    def _index(self, plan: Plan) -> None:
        """With no index, a merge would scan the table for each row. On a user's columns it lasts only for the load."""
        key = plan.indexed if plan.key or plan.existing is None else []
        if key and not catalog.is_indexed(self.run, self.table.name, {column.name for column in key}):
            index, names = f"{BOOKKEEPING}_key_{token_hex(6)}", ", ".join(quoted(column.name) for column in key)
            self.run(f"CREATE INDEX main.{index} ON {quoted(self.table.name)} ({names})")
            self._temporary_index = "" if all(column.is_ours for column in key) else index

    def _rebuild(self, plan: Plan) -> None:
        """SQLite alters no column's type. The new table has the old one's text, but for the columns that change."""
        entries = catalog.entries_of(self.run, self.table.name)
        [create] = [sql for what, _, sql in entries if what == "table"]
        values = {}
        for change in plan.retyped:
            create = create.replace(catalog.definition(change.old), catalog.definition(change.new))
            values[change.old.name] = _widened(change) if change.widens else "NULL"
        old = f"{BOOKKEEPING}_old"
        names = [name for (name,) in self.run(f"SELECT name FROM pragma_table_info({VALUE})", self.table.name)]
        # Otherwise views and foreign keys would follow the table to its new name.
        self.run("PRAGMA legacy_alter_table = ON")
        self.run(f"ALTER TABLE {self.table.sql} RENAME TO {old}")
        self.run(create)
        selected = ", ".join(values.get(name, quoted(name)) for name in names)
        self.run(f"INSERT INTO {self.table.sql} SELECT {selected} FROM {old}")
        self.run(f"DROP TABLE {old}")
        for column in plan.dropped:
            self.run(f"ALTER TABLE {self.table.sql} DROP COLUMN {quoted(column.name)}")
        for what, _, sql in entries:
            if what != "table":
                self.run(sql)

    def _count_orphans(self) -> int:
        query = f"SELECT count(*) FROM pragma_foreign_key_check({VALUE}) WHERE parent = {VALUE} COLLATE NOCASE"
        name = self.table.name
        return sum(self.run(query, child, name)[0][0] for child in catalog.children(self.run, name))


def _as_stored(values: pa.Array, column: Column) -> pa.Array:
    """SQLite would spell a float with too few digits, and a boolean as a number."""
    is_spelt = affinity(column.sql) == "text" and kind(values.type) in ("float", "boolean")
    return to_text(values) if is_spelt else stored(values)


def _widened(change: Retyped) -> str:
    """An old value, spelt as a new one of its size would be, so that a merge still finds it."""
    name, old, new = quoted(change.old.name), change.old.held, change.new.held
    if old is None or new is None:
        return name
    if kind(new) == "decimal":
        scale = old.scale if kind(old) == "decimal" else 0
        return f"{name} || '{'.' * (scale == 0 < new.scale)}{'0' * (new.scale - scale)}'"
    return f"{name} || ' 00:00:00'" if kind(old) == "date" else name
