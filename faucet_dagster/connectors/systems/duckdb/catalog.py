"""What a database says about a table that is loaded."""

from dataclasses import dataclass
from typing import Any

from duckdb.sqltypes import DuckDBPyType

from faucet_dagster.connectors.systems.duckdb.database import Connection
from faucet_dagster.connectors.systems.duckdb.names import Table, catalog_name
from faucet_dagster.connectors.tables.columns import OUR_COMMENT
from faucet_dagster.connectors.tables.names import caseless
from faucet_dagster.core.names import quoted


@dataclass(frozen=True)
class Column:
    name: str
    type: DuckDBPyType
    is_generated: bool
    comment: str | None
    default: str | None
    """Or the expression of a generated one."""


@dataclass(frozen=True)
class Index:
    name: str
    sql: str
    is_unique: bool


@dataclass(frozen=True)
class Rule:
    """A constraint. Only a CHECK has an `expression`, and only a foreign key a `parent`."""

    kind: str
    columns: list[str]
    expression: str
    parent: str
    parent_columns: list[str]


@dataclass(frozen=True)
class Existing:
    """A table `is_ours` if we made it, and nobody has since given it a constraint, a default or another comment."""

    columns: tuple[Column, ...]
    indexes: tuple[Index, ...]
    is_ours: bool
    rules: tuple[Rule, ...]


def describe(connection: Connection, table: Table) -> Existing | None:
    tables = _about(connection, table, "duckdb_tables", "comment")
    if not tables:
        return None
    columns = _about(connection, table, "duckdb_columns", "column_name, is_generated, comment, column_default")
    about_rules = "constraint_type, constraint_column_names, expression, referenced_table, referenced_column_names"
    rules = tuple(Rule(*row) for row in _about(connection, table, "duckdb_constraints", about_rules))
    indexes = _about(connection, table, "duckdb_indexes", "index_name, sql, is_unique")
    relation = connection.sql(f"FROM {table.sql}")
    types = dict(zip(relation.columns, relation.types, strict=True))
    has_defaults = any(default is not None for *_, default in columns)
    return Existing(
        columns=tuple(Column(name, types[name], *rest) for name, *rest in columns),
        indexes=tuple(Index(name, _unambiguous(sql, table), is_unique) for name, sql, is_unique in indexes),
        is_ours=tables == [(OUR_COMMENT,)] and not rules and not has_defaults,
        rules=rules,
    )


def column_names(connection: Connection, table: Table) -> list[str]:
    """Of a table or a view. Empty if there is neither."""
    return [name for (name,) in _about(connection, table, "duckdb_columns", "column_name")]


def primary_key(connection: Connection, table: Table) -> tuple[str, ...]:
    rules = _about(connection, table, "duckdb_constraints", "constraint_type, constraint_column_names")
    return next((tuple(names) for kind, names in rules if kind == "PRIMARY KEY"), ())


def is_view(connection: Connection, table: Table) -> bool:
    return bool(column_names(connection, table)) and not _about(connection, table, "duckdb_tables", "comment")


def referrers(connection: Connection, table: Table) -> list[tuple[Any, ...]]:
    """Of each foreign key to it: the table that has it, its columns there, and those that it refers to."""
    return connection.execute(
        "SELECT table_name, constraint_column_names, referenced_column_names FROM duckdb_constraints() "
        "WHERE database_name = current_database() AND lower(schema_name) = lower(?) "
        "AND lower(referenced_table) = lower(?)",
        [table.schema, table.name],
    ).fetchall()


def _unambiguous(index_sql: str, table: Table) -> str:
    """DuckDB leaves the catalog out of an index's SQL, and then refuses it if the schema has the catalog's name."""
    if caseless(table.schema) != caseless(catalog_name(table.path)):
        return index_sql
    return index_sql.replace(" ON ", f" ON {quoted(table.schema)}.", 1)


def _about(connection: Connection, table: Table, function: str, columns: str) -> list[tuple[Any, ...]]:
    rows = connection.execute(
        f"SELECT schema_name, table_name, {columns} FROM {function}() "
        "WHERE database_name = current_database() AND lower(table_name) = lower(?)",
        [table.name],
    ).fetchall()
    wanted = (caseless(table.schema), caseless(table.name))
    return [tuple(rest) for schema, name, *rest in rows if (caseless(schema), caseless(name)) == wanted]
