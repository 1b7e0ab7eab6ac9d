"""The statements that put rows into a MySQL table, and find those that it refuses."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from faucet_dagster.connectors.systems.mysql import catalog, rules
from faucet_dagster.connectors.systems.mysql.address import Table
from faucet_dagster.connectors.systems.mysql.connection import Connection
from faucet_dagster.connectors.tables.names import BOOKKEEPING, ticked
from faucet_dagster.connectors.tables.plan import Plan
from faucet_dagster.connectors.tables.refusals import Refused, breaks, isolated, null_in
from faucet_dagster.core.values.arrays import lengths

_STATEMENT_BYTES = 1 << 20
_PLACE = f"{BOOKKEEPING}_place"
_IS_OLD = f"{BOOKKEEPING}_is_old"


class Loader:
    """Writes rows that are spelt as SQL tuples. For a merge each ends in its index, and goes to a temporary table."""

    def __init__(self, connection: Connection, table: Table, plan: Plan, packet_bytes: int) -> None:
        self._connection = connection
        self._table = table
        self._plan = plan
        self._packet_bytes = packet_bytes
        self._rows = replace(table, name=f"{BOOKKEEPING}_rows").sql
        self._names = [ticked(column.name) for column in plan.columns]

    def create_temporary(self, index: str) -> None:
        """The outer join lets each column be null, and leaves that for the target to judge."""
        names = ", ".join(f"t.{name}" for name in self._names)
        self._connection.run(f"DROP TEMPORARY TABLE IF EXISTS {self._rows}")
        self._connection.run(
            f"CREATE TEMPORARY TABLE {self._rows} ({_PLACE} INT PRIMARY KEY, {_IS_OLD} BOOL, KEY ({index})) "
            f"ENGINE=InnoDB SELECT 0 AS {_PLACE}, {names} "
            f"FROM (SELECT 1) one LEFT JOIN {self._table.sql} t ON false LIMIT 0"
        )

    def put(self, tuples: pa.StringArray) -> Refused:
        refused: Refused = {}
        cuts = np.flatnonzero(np.diff(np.cumsum(lengths(tuples)) // _STATEMENT_BYTES)) + 1
        for first, last in pairwise([0, *cuts.tolist(), len(tuples)]):
            failed = isolated(last - first, partial(self._insert, tuples[first:last].to_pylist()))
            refused |= {first + row: why for row, why in failed.items()}
        if self._plan.deletes:
            refused |= isolated(len(tuples), self._delete)
        elif self._plan.merges:
            # By a join, as NOT EXISTS would scan a table with no index for each row.
            self._connection.run(f"UPDATE {self._joined} SET {_IS_OLD} = true")
            if self._merge(0, len(tuples)):
                refused |= self._screen()
                refused |= isolated(len(tuples), self._merge)
        if self._plan.merges:
            self._connection.run(f"DELETE FROM {self._rows}")
        return refused

    @property
    def _joined(self) -> str:
        same = " AND ".join(f"t.{self._names[place]} = r.{self._names[place]}" for place in self._plan.key)
        return f"{self._table.sql} t JOIN {self._rows} r ON {same}"

    def _insert(self, tuples: list[str], start: int, stop: int) -> str | None:
        table, names = (self._rows, [*self._names, _PLACE]) if self._plan.merges else (self._table.sql, self._names)
        statement = f"INSERT INTO {table} ({', '.join(names)}) VALUES {','.join(tuples[start:stop])}"
        if len(statement.encode()) + 1024 > self._packet_bytes:
            return "the row is larger than the server's max_allowed_packet"
        return self._attempt(statement)

    def _delete(self, start: int, stop: int) -> str | None:
        """With no alias, which MySQL would look for in the database of the connection. That may have none."""
        table = self._table.sql
        same = " AND ".join(f"{table}.{self._names[place]} = r.{self._names[place]}" for place in self._plan.key)
        chosen = f"r.{_PLACE} BETWEEN {start} AND {stop - 1}"
        return self._attempt(f"DELETE {table} FROM {table} JOIN {self._rows} r ON {same} WHERE {chosen}")

    def _merge(self, start: int, stop: int) -> str | None:
        plan, table, names = self._plan, self._table.sql, self._names
        chosen, listed = f"r.{_PLACE} BETWEEN {start} AND {stop - 1}", ", ".join(names)
        changes = [f"t.{names[place]} = r.{names[place]}" for place in plan.updated]
        changes += [f"t.{ticked(column.name)} = NULL" for column in plan.nulled]
        update = f"UPDATE {self._joined} SET {', '.join(changes)} WHERE {chosen} AND {_IS_OLD}"
        new = f"SELECT {listed} FROM {self._rows} r WHERE {chosen} AND {_IS_OLD} IS NULL ORDER BY {_PLACE}"
        self._connection.run("SAVEPOINT attempt")
        why = (self._attempt(update) if changes else None) or self._attempt(f"INSERT INTO {table} ({listed}) {new}")
        if why:
            self._connection.run("ROLLBACK TO attempt")
        return why

    def _screen(self) -> Refused:
        """Takes out the rows that can be judged alone, since with no index each try at the table is a scan of it."""
        run = self._connection.run
        if catalog.has_triggers(run, self._table):
            return {}
        columns = {ticked(column.name): column for column in catalog.columns(run, self._table)}
        absent = columns.keys() - self._names
        broken = {f"{name} IS NULL": null_in(columns[name].name) for name in self._names if columns[name].is_required}
        for clause, name in catalog.checks(run, self._table).items() if self._connection.is_mariadb else ():
            # Under our sql_mode, a backslash would mean something else.
            if not any(part in clause for part in ("\\", *absent)):
                broken[f"NOT ({clause})"] = breaks("CHECK constraint", name)
        refused: Refused = {}
        for condition, why in broken.items():
            refused |= {place: why for (place,) in run(f"SELECT {_PLACE} FROM {self._rows} WHERE {condition}")}
            run(f"DELETE FROM {self._rows} WHERE {condition}")
        return refused

    def _attempt(self, statement: str) -> str | None:
        failure = self._connection.attempt(statement, rules.is_of_a_row)
        return rules.reason(failure, self._plan.existing) if failure else None
