"""Finds the rows of a load that break a table's constraints, by asking for them: DuckDB cannot undo one statement."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from faucet_dagster.connectors.systems.duckdb.catalog import Existing, Rule
from faucet_dagster.connectors.systems.duckdb.database import Connection
from faucet_dagster.connectors.systems.duckdb.names import Table
from faucet_dagster.connectors.systems.duckdb.staged import PLACE
from faucet_dagster.connectors.tables import refusals
from faucet_dagster.core.names import quoted

CANDIDATES = "_faucet_candidates"


class Violations:
    """`CANDIDATES` has each row as it would stand in the table, with its `PLACE`. A merge has a `key`."""

    def __init__(self, connection: Connection, table: Table, existing: Existing, key: Sequence[str]) -> None:
        self._connection = connection
        self._table = table
        self._existing = existing
        self._key = list(map(quoted, key))

    def find(self, *, gone: str) -> refusals.Refused:
        """`gone` is the condition for the old rows that the load deletes."""
        refused: refusals.Refused = {}
        for rule in self._existing.rules:
            if condition := self._broken_where(rule):
                why = _reason(rule)
                refused = dict.fromkeys(self._places(condition), why) | refused
        uniques = list(self._uniques())
        for expressions, why in uniques:
            refused = dict.fromkeys(self._clashing_with_old(expressions, gone), why) | refused
        return refused | self._repeated(uniques, refused)

    def _broken_where(self, rule: Rule) -> str | None:
        names = list(map(quoted, rule.columns))
        match rule.kind:
            case "NOT NULL":
                return f"{names[0]} IS NULL"
            case "CHECK":  # An expression that fails counts as broken, and one that is null does not.
                return f"TRY(CAST(({rule.expression}) AS BOOLEAN) IS NOT FALSE) IS NOT TRUE"
            case "FOREIGN KEY":
                pairs = zip(rule.parent_columns, names, strict=True)
                same = " AND ".join(f"parent.{quoted(theirs)} = new.{own}" for theirs, own in pairs)
                given = " AND ".join(f"{name} IS NOT NULL" for name in names)
                return (
                    f"{given} AND NOT EXISTS (FROM {self._table.schema_sql}.{quoted(rule.parent)} parent WHERE {same})"
                )
        return None

    def _uniques(self) -> Iterator[tuple[str, str]]:
        """The expressions of each, with why it refuses a row."""
        for rule in self._existing.rules:
            if rule.kind in ("PRIMARY KEY", "UNIQUE"):
                yield ", ".join(map(quoted, rule.columns)), _reason(rule)
        for index in self._existing.indexes:
            if index.is_unique and (listed := re.search(r'^(?:"[^"]*"|[^"(])*\((.*)\);?$', index.sql, re.DOTALL)):
                yield listed[1], refusals.breaks("unique index", index.name)

    def _clashing_with_old(self, expressions: str, gone: str) -> list[int]:
        """The row that a merge updates is no clash."""
        own = f"row({', '.join(self._key)})" if self._key else "NULL"
        old = f"SELECT row({expressions}) AS value, {own} AS own FROM {self._table.sql} WHERE NOT ({gone})"
        is_other = "old.own IS DISTINCT FROM new.own" if self._key else "true"
        new = f"SELECT *, {own} AS own FROM ({self._valued(expressions, self._key)})"
        query = f"SELECT {PLACE} FROM ({new}) new SEMI JOIN ({old}) old ON old.value = new._faucet_value AND {is_other}"
        return [place for (place,) in self._run(query)]

    def _repeated(self, uniques: Sequence[tuple[str, str]], refused: refusals.Refused) -> refusals.Refused:
        """The first row with a value stays, unless it is refused itself. So they are gone through in their order."""
        twins: list[tuple[int, int, int]] = []
        for number, (expressions, _) in enumerate(uniques):
            twins += self._run(
                f"SELECT {PLACE}, {number}, min({PLACE}) OVER same FROM ({self._valued(expressions)}) "
                "WINDOW same AS (PARTITION BY _faucet_value) QUALIFY count(*) OVER same > 1"
            )
        taken, repeated = defaultdict[int, set[int]](set), {}
        for place, group in groupby(sorted(twins), key=lambda twin: twin[0]):
            values = [] if place in refused else [(number, value) for _, number, value in group]
            if clashes := [number for number, value in values if value in taken[number]]:
                repeated[place] = uniques[clashes[0]][1]
            else:
                for number, value in values:
                    taken[number].add(value)
        return repeated

    def _valued(self, expressions: str, more: Sequence[str] = ()) -> str:
        """A null equals nothing."""
        selected = ", ".join([PLACE, f"row({expressions}) AS _faucet_value", *more])
        return f"SELECT {selected} FROM {CANDIDATES} WHERE constant_or_null(true, {expressions})"

    def _places(self, condition: str) -> list[int]:
        return [place for (place,) in self._run(f"SELECT {PLACE} FROM {CANDIDATES} new WHERE {condition}")]

    def _run(self, query: str) -> list[Any]:
        return self._connection.execute(query).fetchall()


def _reason(rule: Rule) -> str:
    if rule.kind == "NOT NULL":
        return refusals.null_in(rule.columns[0])
    words = {"CHECK": "CHECK constraint", "FOREIGN KEY": "foreign key"}.get(rule.kind, "unique constraint")
    return refusals.breaks(words, columns=list(dict.fromkeys(rule.columns)))
