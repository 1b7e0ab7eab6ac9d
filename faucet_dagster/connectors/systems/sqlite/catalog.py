"""What a SQLite file says about its tables."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from faucet_dagster.connectors.systems.sqlite.types import held_type, spelt_type
from faucet_dagster.connectors.tables.columns import Column, Existing
from faucet_dagster.connectors.tables.names import caseless
from faucet_dagster.connectors.tables.session import VALUE, Run
from faucet_dagster.core.names import quoted

_OURS = "/* faucet-dagster */"


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]


def definition(column: Column) -> str:
    """SQLite has no comments on columns, but keeps those in a table's definition."""
    return f"{quoted(column.name)} {_OURS} {column.sql}"


def describe(run: Run, table: str) -> Existing | None:
    entries = entries_of(run, table)
    made = next(((what, sql) for what, _, sql in entries if what in ("table", "view")), None)
    if made is None:
        return None
    indexed = f"SELECT c.name FROM pragma_index_list({VALUE}) i, pragma_index_info(i.name) c"
    used = {name for (name,) in run(indexed, table)}
    others = run("SELECT sql FROM main.sqlite_master WHERE type IN ('view', 'trigger', 'index') AND sql NOTNULL")
    users = caseless(" ".join(sql for (sql,) in others if caseless(table).replace('"', '""') in caseless(sql)))
    columns = []
    for name, declared, hidden in run(f"SELECT name, type, hidden FROM pragma_table_xinfo({VALUE})", table):
        is_ours = f"{quoted(name)} {_OURS}" in made[1]
        is_used = name in used or bool(re.search(rf"(?<!\w){re.escape(caseless(name))}(?!\w)", users))
        held = held_type(declared) if is_ours else spelt_type(declared)
        columns.append(Column(name, declared, held, is_ours=is_ours, is_generated=bool(hidden), is_used=is_used))
    is_unique = run(f'SELECT 1 FROM pragma_index_list({VALUE}) WHERE "unique"', table)
    return Existing(
        tuple(columns),
        primary_key(run, table),
        has_rules=bool(is_unique or any(what == "trigger" for what, *_ in entries))
        or not all(column.is_ours for column in columns),
        refers_to_itself=any(caseless(key.parent) == caseless(table) for key in foreign_keys(run, table)),
        is_view=made[0] == "view",
    )


def declared_types(run: Run, table: str) -> dict[str, str]:
    """Of the columns that can be read, by name. Empty if there is no such table or view."""
    listed = run(f"SELECT name, type FROM pragma_table_xinfo({VALUE}) WHERE hidden <> 1", table)
    entries = "SELECT type, name FROM sqlite_master UNION ALL SELECT type, name FROM sqlite_temp_master"
    is_view = run(f"SELECT 1 FROM ({entries}) WHERE type = 'view' AND name = {VALUE} COLLATE NOCASE", table)
    # In a view, newer versions of SQLite call a column that has no type a BLOB.
    return {name: "" if is_view and declared == "BLOB" else declared for name, declared in listed}


def entries_of(run: Run, table: str) -> list[tuple[Any, ...]]:
    """The type, the name and the SQL of a table, its indexes and its triggers."""
    query = f"SELECT type, name, sql FROM main.sqlite_master WHERE tbl_name = {VALUE} COLLATE NOCASE AND sql NOTNULL"
    return run(query, table)


def foreign_keys(run: Run, table: str) -> list[ForeignKey]:
    keys = []
    rows = run(f'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list({VALUE}) ORDER BY id, seq', table)
    for (_, parent), group in groupby(rows, key=lambda row: row[:2]):
        _, _, own, theirs = zip(*group, strict=True)
        keys.append(ForeignKey(own, parent, theirs if theirs[0] else primary_key(run, parent)))
    return keys


def children(run: Run, table: str) -> list[str]:
    """The other tables that have a foreign key to it."""
    query = (
        "SELECT DISTINCT m.name FROM main.sqlite_master m, pragma_foreign_key_list(m.name) k WHERE m.type = 'table' "
        f'AND k."table" = {VALUE} COLLATE NOCASE AND m.name <> k."table" COLLATE NOCASE'
    )
    return [name for (name,) in run(query, table)]


def referrers(run: Run, table: str) -> list[tuple[str, ForeignKey]]:
    """The foreign keys to it, its own too, each with its table."""
    keys = ((child, key) for child in (table, *children(run, table)) for key in foreign_keys(run, child))
    return [(child, key) for child, key in keys if caseless(key.parent) == caseless(table)]


def is_indexed(run: Run, table: str, key: set[str]) -> bool:
    """Whether a row can be found by its key with no scan."""
    if (primary := primary_key(run, table)) and set(primary) <= key:
        return True
    for index, is_unique in run(f'SELECT name, "unique" FROM pragma_index_list({VALUE}) WHERE NOT partial', table):
        names = [name for (name,) in run(f"SELECT name FROM pragma_index_info({VALUE}) ORDER BY seqno", index)]
        if set(names[: len(key)]) == key or (is_unique and set(names) <= key):
            return True
    return False


def primary_key(run: Run, table: str) -> tuple[str, ...]:
    return tuple(name for (name,) in run(f"SELECT name FROM pragma_table_info({VALUE}) WHERE pk ORDER BY pk", table))
