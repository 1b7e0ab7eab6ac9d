"""Why SQLite refuses a row, or would change one."""

import re
import sqlite3
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.systems.sqlite.catalog import ForeignKey
from faucet_dagster.connectors.systems.sqlite.database import Table
from faucet_dagster.connectors.systems.sqlite.types import affinity, stored
from faucet_dagster.connectors.tables import refusals
from faucet_dagster.connectors.tables.columns import Column, Existing
from faucet_dagster.connectors.tables.exact import exactly, lost
from faucet_dagster.connectors.tables.names import caseless, literal
from faucet_dagster.core.bits import Flags
from faucet_dagster.core.names import quoted
from faucet_dagster.core.types import kind
from faucet_dagster.core.values.arrays import flags, matches, only

ROW_ERRORS = (sqlite3.IntegrityError, sqlite3.DataError)

_LOOKS_NUMERIC = r"\s*[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\s*"


def changed(values: pa.Array, column: Column) -> Flags:
    """SQLite stores a NaN as null. In a numeric column it turns whatever looks like a number into one."""
    own_affinity = affinity(column.sql)
    if kind(values.type) == "float":
        return flags(pc.is_nan(values.cast(pa.float64())))
    if column.held is not None or own_affinity in ("text", "blob"):
        return np.zeros(len(values), bool)
    values = stored(values)
    if kind(values.type) == "string":
        values = only(values, matches(values, _LOOKS_NUMERIC))
    elif kind(values.type) != "integer":
        return np.zeros(len(values), bool)
    as_float = lost(values, exactly(values, pa.float64()))
    if own_affinity == "real":
        return as_float
    # Only a bare integer is read as one: with a point in it, it goes by way of a float.
    whole = only(values, matches(values, "-?[0-9]+")) if kind(values.type) == "string" else values
    return as_float & flags(exactly(whole, pa.int64()).is_null())


def guards(table: Table, keys: Sequence[ForeignKey]) -> Iterator[str]:
    """Triggers that hold foreign keys row by row. SQLite's own check names no key, and may wait for the commit."""
    for place, key in enumerate(keys):
        given = " AND ".join(f"NEW.{quoted(name)} NOTNULL" for name in key.columns)
        pairs = zip(key.parent_columns, key.columns, strict=False)
        same = " AND ".join(f"parent.{quoted(theirs)} = NEW.{quoted(own)}" for theirs, own in pairs) or "0"
        missing = f"NOT EXISTS (SELECT 1 FROM main.{quoted(key.parent)} parent WHERE {same})"
        for name, event in (("insert", "INSERT"), ("update", f"UPDATE OF {', '.join(map(quoted, key.columns))}")):
            yield (
                f"CREATE TEMP TRIGGER _faucet_{name}_{place} AFTER {event} ON {table.sql} WHEN {given} AND {missing} "
                f"BEGIN SELECT RAISE(ABORT, {literal(_broken(key))}); END"
            )


def delete_guards(table: Table, referrers: Sequence[tuple[str, ForeignKey]]) -> Iterator[str]:
    for place, (child, key) in enumerate(referrers):
        pairs = zip(key.parent_columns, key.columns, strict=False)
        same = " AND ".join(f"OLD.{quoted(theirs)} = child.{quoted(own)}" for theirs, own in pairs) or "0"
        yield (
            f"CREATE TEMP TRIGGER _faucet_delete_{place} AFTER DELETE ON {table.sql} "
            f"WHEN EXISTS (SELECT 1 FROM main.{quoted(child)} child WHERE {same}) "
            f"BEGIN SELECT RAISE(ABORT, {literal(_broken(key))}); END"
        )


def reason(error: sqlite3.Error, existing: Existing | None, keys: Sequence[ForeignKey]) -> str:
    text, columns = str(error), existing.columns if existing else ()
    rule = text.partition("failed: ")[2]
    named = [column for column in columns if f".{column.name}, " in f"{rule or text}, "]
    match error.sqlite_errorname.removeprefix("SQLITE_").removeprefix("CONSTRAINT_"):
        case "NOTNULL" if named:
            return refusals.null_in(named[0].name)
        case "UNIQUE" | "PRIMARYKEY" | "ROWID":
            index = re.fullmatch("index '(.*)'", rule)
            return refusals.breaks("unique constraint", index[1] if index else "", [each.name for each in named])
        case "CHECK":
            # In place of a name, SQLite gives the expression, which may have values in it.
            words = set(re.findall(r"\w+", caseless(rule)))
            within = [each.name for each in columns if caseless(each.name) in words or quoted(each.name) in rule]
            return refusals.breaks("CHECK constraint", "" if within or not rule.isidentifier() else rule, within)
        case "TRIGGER":
            return text if text in map(_broken, keys) else refusals.BY_TRIGGER
        case "MISMATCH" if existing and existing.primary_key:
            return refusals.unfit_for(existing.primary_key[0], "INTEGER")
    return refusals.unfit_for(named[0].name, named[0].sql) if named else refusals.BY_LIMIT


def _broken(key: ForeignKey) -> str:
    return refusals.breaks("foreign key", columns=key.columns)
