"""Puts a load into a MySQL table.

DDL commits there. So what only adds or widens is done before the rows' transaction, and what would lose old values is
done after it. A crash between them leaves a column that is too many or too wide, and never a wrong row.
"""

import hashlib
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.connectors.systems.mysql import catalog, rules
from faucet_dagster.connectors.systems.mysql.address import NAME_RULE, Table, is_name
from faucet_dagster.connectors.systems.mysql.connection import Connection
from faucet_dagster.connectors.systems.mysql.literals import in_slice, literals
from faucet_dagster.connectors.systems.mysql.loading import Loader
from faucet_dagster.connectors.tables import refusals
from faucet_dagster.connectors.tables.columns import Column, Existing
from faucet_dagster.connectors.tables.names import BOOKKEEPING, ticked
from faucet_dagster.connectors.tables.plan import Plan
from faucet_dagster.connectors.tables.server_session import HOLD_SECONDS, TURN_SECONDS, ServerSession
from faucet_dagster.connectors.tables.session import VALUE
from faucet_dagster.connectors.tables.writer import Flaws, Put
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import INSTANTS, kind
from faucet_dagster.core.values.arrays import concat, flags, lengths, matches

_MODE = "STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION"
_WITHOUT_TRANSACTIONS = ("MyISAM", "Aria", "MEMORY", "CSV", "ARCHIVE", "BLACKHOLE", "MRG_MyISAM")


class MySQLSession(ServerSession):
    table: Table
    key_type = "VARCHAR(255)"
    text_type = "MEDIUMTEXT"
    bytes_type = "MEDIUMBLOB"

    def __init__(self, table: Table) -> None:
        self.table = table
        self._connection = Connection(table.address, f"write {table}")
        self._is_mariadb = self._connection.is_mariadb
        self._afterwards: list[str] = []
        self.run(f"SET sql_mode = '{_MODE}', time_zone = '+00:00'")
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        [(self._packet_bytes,)] = self.run("SELECT @@max_allowed_packet")

    @property
    def target(self) -> str:
        return self.table.name

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        return self._connection.run(statement, *values)

    def begin(self) -> None:
        self.run("START TRANSACTION")

    def take_turn(self) -> None:
        name = "faucet " + hashlib.sha256(self.table.sql.encode()).hexdigest()[:32]
        if self.run(f"SELECT GET_LOCK({VALUE}, {TURN_SECONDS})", name) != [(1,)]:
            raise PassingError(f"cannot write {self.table}: another load is still writing it. Run again.")
        self._afterwards = [f"DO RELEASE_LOCK('{name}')", "SET wait_timeout = DEFAULT"]

    def hold(self) -> None:
        self.run(f"SET wait_timeout = {HOLD_SECONDS}")

    def commit(self) -> None:
        super().commit()
        while self._afterwards:
            # The rows have landed, and no fault may say otherwise.
            with suppress(RunError):
                self.run(self._afterwards.pop())

    def close(self) -> None:
        self._connection.close()

    def book(self, name: str) -> str:
        return replace(self.table, name=f"{BOOKKEEPING}_{name}").sql

    def has_book(self, name: str) -> bool:
        return catalog.engine_of(self.run, replace(self.table, name=f"{BOOKKEEPING}_{name}")) is not None

    def create_book(self, name: str, columns: str) -> None:
        if not self.run(f"SELECT 1 FROM information_schema.schemata WHERE schema_name = {VALUE}", self.table.schema):
            self.run(f"CREATE DATABASE IF NOT EXISTS {ticked(self.table.schema)}")
        self.run(f"CREATE TABLE IF NOT EXISTS {self.book(name)} ({columns}) {self._table_options}")

    def has_target(self) -> bool:
        return catalog.engine_of(self.run, self.table) is not None

    def describe(self) -> Existing | None:
        if (engine := catalog.engine_of(self.run, self.table)) in _WITHOUT_TRANSACTIONS:
            raise RunError(f"cannot write {self.table}: {engine} has no transactions. Give the table ENGINE=InnoDB.")
        return catalog.describe(self.run, self.table)

    def column_for(self, name: str, arrow_type: pa.DataType) -> Column:
        if not is_name(name):
            raise RunError(
                f"cannot write {self.table}: MySQL has no room for the name {name!r}. A name has {NAME_RULE}. "
                "Give the column another with a `rename` transform."
            )
        return catalog.column_for(name, arrow_type)

    def has_value(self, column: Column, whole_digits: int | None = None) -> bool:
        name = ticked(column.name)
        condition = f"{name} IS NOT NULL" if whole_digits is None else f"abs({name} * 1e0) >= 1e{whole_digits}"
        return bool(self.run(f"SELECT 1 FROM {self.table.sql} WHERE {condition} LIMIT 1"))

    def flaws(self, values: pa.Array, column: Column) -> Flaws:
        why, name = refusals.unfit_for(column.name, column.sql), kind(values.type)
        if name == "float":
            yield flags(pc.invert(pc.is_finite(values))), why
        elif name in INSTANTS:
            yield flags(values.is_valid()) & ~flags(matches(literals(values), "'[0-9]{4}-.*")), why
        elif name in ("string", "binary", "json"):
            room = self._packet_bytes // 2 - 4096
            too_large = f"the row's value for the column '{column.name}' is over half the server's max_allowed_packet"
            yield lengths(values.storage if name == "json" else values) > room, too_large

    def can_undo(self, plan: Plan) -> bool:
        """A table with rules must be asked, even if it has to gain a column for that."""
        return plan.existing is not None and (plan.existing.has_rules or not plan.alters)

    def reshape(self, plan: Plan) -> None:
        table = self.table.sql
        if plan.existing is None:
            index = [f"KEY {BOOKKEEPING}_key ({self._index(plan)})"] if plan.indexed else []
            parts = ", ".join([*map(self._definition, plan.columns), *index])
            self.run(f"CREATE TABLE {table} ({parts}) {self._table_options}")
            return
        before = [f"ADD {self._definition(column)}" for column in plan.added]
        after = [f"DROP {ticked(column.name)}" for column in plan.dropped]
        for change in plan.retyped:
            final = f"MODIFY {self._definition(change.new)}"
            if change.widens or not plan.starts_over:
                before.append(final)
            else:
                either = "longblob" if "longblob" in (change.old.sql, change.new.sql) else "longtext"
                before.append(f"MODIFY {self._definition(replace(change.new, sql=either))}")
                after.append(final)
        if before:
            self.run(f"ALTER TABLE {table} {', '.join(before)}")
        self._afterwards += [f"ALTER TABLE {table} {change}" for change in after]
        if plan.merges:
            self._loader(plan).create_temporary(self._index(plan))
        replaced = in_slice(plan.cleared) if plan.cleared else "true" if plan.starts_over else None
        if replaced and self._connection.attempt(f"DELETE FROM {table} WHERE {replaced}", rules.is_of_a_foreign_key):
            raise refusals.still_referred_to(self.table)

    def pack(self, plan: Plan, rows: pa.RecordBatch) -> Put:
        columns = [*rows.columns, *([pa.arange(0, len(rows))] if plan.merges else [])]
        tuples = concat("(", pc.binary_join_element_wise(*map(literals, columns), ","), ")")
        return lambda: self._loader(plan).put(tuples)

    def _loader(self, plan: Plan) -> Loader:
        return Loader(self._connection, self.table, plan, self._packet_bytes)

    def _definition(self, column: Column) -> str:
        return catalog.definition(column, is_mariadb=self._is_mariadb)

    def _index(self, plan: Plan) -> str:
        """Of a long value, only its start can be indexed."""
        key = plan.indexed
        start = f"({min(191, 700 // len(key))})"
        return ", ".join(ticked(each.name) + start * each.sql.endswith(("text", "blob", "json")) for each in key)

    @property
    def _table_options(self) -> str:
        return f"ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE {catalog.exact_collation(is_mariadb=self._is_mariadb)}"
