"""Puts a load into a PostgreSQL table, inside one transaction."""

import hashlib
from secrets import token_hex
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.systems.postgres import catalog, wire
from faucet_dagster.connectors.systems.postgres.address import MAX_NAME_BYTES, Table
from faucet_dagster.connectors.systems.postgres.binary import as_binary
from faucet_dagster.connectors.systems.postgres.connection import Connection
from faucet_dagster.connectors.systems.postgres.statements import REFUSED, ROW_STATES, ROWS, Statements, in_slice
from faucet_dagster.connectors.systems.postgres.types import Type
from faucet_dagster.connectors.tables import refusals
from faucet_dagster.connectors.tables.columns import OUR_COMMENT, Column, Existing
from faucet_dagster.connectors.tables.exact import anywhere
from faucet_dagster.connectors.tables.names import BOOKKEEPING, literal
from faucet_dagster.connectors.tables.plan import Plan, Retyped
from faucet_dagster.connectors.tables.server_session import HOLD_SECONDS, TURN_SECONDS, ServerSession
from faucet_dagster.connectors.tables.session import VALUE
from faucet_dagster.connectors.tables.writer import Flaws, Put
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import quoted
from faucet_dagster.core.types import element_type, kind
from faucet_dagster.core.values.arrays import text_bytes

_RULES = {
    "23503": "foreign key",
    "23505": "unique constraint",
    "23514": "CHECK constraint",
    "23P01": "exclusion constraint",
}
_DURABLY = "SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off'"


class PostgresSession(ServerSession):
    table: Table
    bytes_type = "bytea"

    def __init__(self, table: Table) -> None:
        self.table = table
        self._connection = Connection(table.address, f"write {table}")
        self._place = catalog.Place("", "")
        self._has_temporary = False
        self._takes_copy = True

    @property
    def target(self) -> str:
        return self._place.name

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        return self._connection.run(statement, *values)

    def begin(self) -> None:
        # A deferred constraint would refuse its row only at the commit, and all others with it.
        self._connection.begin("ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE", "jit = off")
        self.run(_DURABLY)
        self._place, self._has_temporary = catalog.find(self.run, self.table), False

    def take_turn(self) -> None:
        self._lock(self._place.sql)
        self._place = catalog.find(self.run, self.table)

    def hold(self) -> None:
        self.run(f"SET LOCAL idle_in_transaction_session_timeout = {HOLD_SECONDS * 1000}")

    def close(self) -> None:
        self._connection.close()

    def book(self, name: str) -> str:
        return f"{quoted(self._place.schema)}.{BOOKKEEPING}_{name}"

    def has_book(self, name: str) -> bool:
        return catalog.find_exactly(self.run, [self._place.schema], f"{BOOKKEEPING}_{name}") is not None

    def create_book(self, name: str, columns: str) -> None:
        """IF NOT EXISTS does not hold against another creator at the same moment."""
        self._lock(self._place.schema)
        if self.has_book(name):
            return
        if not self.run(f"SELECT 1 FROM pg_namespace WHERE nspname = {VALUE}", self._place.schema):
            self.run(f"CREATE SCHEMA {quoted(self._place.schema)}")
        self.run(f"CREATE TABLE {self.book(name)} ({columns})")
        if name == "parts":  # They are compressed already.
            self.run(f"ALTER TABLE {self.book(name)} ALTER data SET STORAGE EXTERNAL")

    def has_target(self) -> bool:
        return self._place.oid is not None

    def describe(self) -> Existing | None:
        return None if self._place.oid is None else catalog.describe(self.run, self._place.oid)

    def column_for(self, name: str, arrow_type: pa.DataType) -> Column:
        if not 0 < len(name.encode()) <= MAX_NAME_BYTES or "\0" in name:
            raise RunError(
                f"cannot write {self.table}: the column {name!r} has a name that is empty, has a NUL, or is over "
                f"{MAX_NAME_BYTES} bytes, which PostgreSQL would cut. Give it another with a `rename` transform."
            )
        made = Type.for_arrow(arrow_type)
        return Column(name, made.sql, made.held, made.sql)

    def has_value(self, column: Column, whole_digits: int | None = None) -> bool:
        value, rows = f"t.{quoted(column.name)}", f"{self._place.sql} t"
        if column.sql.endswith("[]"):
            value, rows = "u.item", f"{rows}, unnest({value}) u (item)"
        condition = f"{value} NOTNULL" if whole_digits is None else f"abs({value}::numeric) >= 1e{whole_digits}"
        return bool(self.run(f"SELECT 1 FROM {rows} WHERE {condition} LIMIT 1"))

    def flaws(self, values: pa.Array, column: Column) -> Flaws:
        leaf = element_type(values.type)
        if kind(leaf) == "string":
            nul = f"the column '{column.name}' cannot hold the NUL character in the row's value"
            yield anywhere(values, _has_nul), nul
        elif pa.types.is_duration(leaf) or pa.types.is_interval(leaf):
            yield anywhere(values, wire.has_nanoseconds), refusals.unfit_for(column.name, column.sql)

    def reshape(self, plan: Plan) -> None:
        table = self._place.sql
        if plan.existing is None:
            self.run(f"CREATE TABLE {table} ({', '.join(f'{quoted(each.name)} {each.sql}' for each in plan.columns)})")
            self._place = catalog.find(self.run, self.table)
        else:
            # Not TRUNCATE, which blocks readers, and shows an empty table to those that began before it.
            if plan.starts_over:
                self._delete("true")
            for column in plan.dropped:
                self.run(f"ALTER TABLE {table} DROP COLUMN {quoted(column.name)}")
            for change in plan.retyped:
                self._retype(change)
            for column in plan.added:
                self.run(f"ALTER TABLE {table} ADD COLUMN {quoted(column.name)} {column.sql}")
            if plan.cleared:
                self._delete(in_slice(plan.cleared))
        if plan.added:
            comment = literal(OUR_COMMENT)
            self.run("".join(f"COMMENT ON COLUMN {table}.{quoted(each.name)} IS {comment};" for each in plan.added))
        if plan.existing is None and plan.indexed and not any(each.sql == "json" for each in plan.indexed):
            key = ", ".join(quoted(each.name) for each in plan.indexed)
            self.run(f"CREATE INDEX {BOOKKEEPING}_key_{token_hex(6)} ON {table} ({key})")
        # COPY fails under row security, and passes a table's rules by.
        query = f"SELECT NOT (relrowsecurity OR relhasrules) FROM pg_class WHERE oid = {VALUE}"
        [(self._takes_copy,)] = self.run(query, self._place.oid)

    def pack(self, plan: Plan, rows: pa.RecordBatch) -> Put:
        statements = Statements(self._place.sql, plan)
        is_direct = self._takes_copy and not plan.merges
        binary = as_binary(rows.columns, plan.columns) if is_direct else None
        data = binary or _as_csv(plan, rows)

        def put() -> refusals.Refused:
            copy = statements.copy_to_target(is_binary=binary is not None)
            if is_direct and self._connection.attempt(copy, ROW_STATES, data):
                return {}
            return self._put_staged(statements, _as_csv(plan, rows) if binary else data, may_all_pass=not is_direct)

        return put

    def _delete(self, condition: str) -> None:
        if not self._connection.attempt(f"DELETE FROM {self._place.sql} WHERE {condition}", ("23",)):
            raise refusals.still_referred_to(self.table)

    def _put_staged(self, statements: Statements, data: memoryview, *, may_all_pass: bool) -> refusals.Refused:
        self.run(f"TRUNCATE {ROWS}, {REFUSED} RESTART IDENTITY" if self._has_temporary else statements.create_temporary)
        self._has_temporary = True
        self._connection.attempt(statements.copy_to_temporary, (), data)
        if may_all_pass and self._connection.attempt(statements.all_at_once, ROW_STATES):
            return {}
        self.run(statements.one_by_one)
        found = self.run(f"SELECT array_agg(n - 1), state, rule, name FROM {REFUSED} GROUP BY state, rule, name")
        return {row: _reason(statements.plan, *why) for rows, *why in found for row in rows}

    def _retype(self, change: Retyped) -> None:
        name, to = quoted(change.old.name), change.new.sql
        value = name if change.widens else f"{name}::text"
        statement = f"ALTER TABLE {self._place.sql} ALTER {name} TYPE {to} USING {value}::{to}"
        if not self._connection.attempt(statement, ("0A", "2B", "22", "23", "427", "428")):
            raise RunError(
                f"cannot write {self.table}: its column '{change.old.name}' must become {to}, and a view, a "
                "constraint or a default keeps PostgreSQL from changing it. Drop that for one run, or `cast` it."
            )

    def _lock(self, name: str) -> None:
        """Another load may take a while, so this waits longer than for other locks."""
        key = int.from_bytes(hashlib.sha256(f"faucet {name}".encode()).digest()[:8], signed=True)
        [(usual,)] = self.run("SHOW lock_timeout")
        timeout = "SET LOCAL lock_timeout = {};".format
        self.run(f"{timeout(TURN_SECONDS * 1000)} SELECT pg_advisory_xact_lock({key}); {timeout(literal(usual))}")


def _as_csv(plan: Plan, rows: pa.RecordBatch) -> memoryview:
    pairs = zip(rows.columns, plan.columns, strict=True)
    return wire.as_csv([wire.sent(values, as_array=column.cast.endswith("[]")) for values, column in pairs])


def _has_nul(texts: pa.StringArray) -> pa.BooleanArray:
    return pa.repeat(False, len(texts)) if text_bytes(texts).all() else pc.match_substring(texts, "\0")


def _reason(plan: Plan, state: str, rule: str, name: str) -> str:
    if state.startswith("P0"):
        return refusals.BY_TRIGGER
    if state == "23502" and name:
        return refusals.null_in(name)
    if state.startswith("23"):
        return refusals.breaks(_RULES.get(state, "constraint"), rule)
    column = next((column for column in plan.columns if column.name == name), None)
    return refusals.unfit_for(column.name, column.sql) if column else refusals.BY_LIMIT
