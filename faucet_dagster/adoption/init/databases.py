"""Picks a table of a database, or lists those that there are."""

from contextlib import closing
from dataclasses import replace

from faucet_dagster.adoption.init.source_spec import SourceSpec, as_name
from faucet_dagster.connectors.tables.names import BOOKKEEPING, split
from faucet_dagster.core.errors import ConfigError, suggestion
from faucet_dagster.core.names import quoted
from faucet_dagster.core.paths import expanded

DATABASES = ("postgres", "mysql", "duckdb", "sqlite")
_MOST_LISTED = 100
_TABLES = "select table_schema, table_name, table_schema = {own} from information_schema.tables where {mine}"


def table_source(database: SourceSpec, table: str | None) -> SourceSpec:
    if "query" in database.config:
        return database
    if table is not None:
        return replace(database.with_options(table=table), name=as_name((split(table) if table else ("", ""))[1]))
    tables = tables_of(database)
    if not tables:
        raise ConfigError("this database has no table that this user can see. Check its name, and the user's rights.")
    more = [f"and {len(tables) - _MOST_LISTED:,} more"] if len(tables) > _MOST_LISTED else []
    listed = "\n".join(f"  {each}" for each in (*tables[:_MOST_LISTED], *more))
    raise ConfigError(f"this is a database. Name one of its tables with --table:\n{listed}")


def refuse_unknown_table(spec: SourceSpec) -> None:
    """For a table that could not be read."""
    table, tables = spec.config.get("table"), tables_of(spec)
    if not table:
        return
    namesakes = [each for each in tables if split(each)[1].lower() == split(table)[1].lower()]
    if not namesakes:
        cure = suggestion(table, tables) or "Leave out --table to list them."
        raise ConfigError(f"the database has no table '{table}'. {cure}")
    if not split(table)[0] and all(split(each)[0] for each in namesakes):
        raise ConfigError(f"the table '{table}' is in another schema. Name it as one of: {', '.join(namesakes)}.")


def tables_of(database: SourceSpec) -> list[str]:
    """Its tables and views, each as `table:` takes it."""
    found = {"postgres": _postgres, "mysql": _mysql, "duckdb": _duckdb, "sqlite": _sqlite}[database.type](database)
    return sorted(
        ".".join(quoted(part) if {".", '"'} & set(part) else part for part in ([name] if is_own else [schema, name]))
        for schema, name, is_own in found
        if schema != BOOKKEEPING and not name.startswith(f"{BOOKKEEPING}_")
    )


def _postgres(database: SourceSpec) -> list[tuple[str, str, bool]]:
    from faucet_dagster.connectors.systems.postgres.address import Address
    from faucet_dagster.connectors.systems.postgres.connection import Connection

    address = Address(_url(database))
    mine = "table_schema not in ('pg_catalog', 'information_schema')"
    with closing(Connection(address, f"list the tables of {address}")) as connection:
        return connection.run(_TABLES.format(own="current_schema()", mine=mine))


def _mysql(database: SourceSpec) -> list[tuple[str, str, bool]]:
    from faucet_dagster.connectors.systems.mysql.address import Address
    from faucet_dagster.connectors.systems.mysql.connection import Connection

    address = Address(_url(database))
    any_but_its_own = "table_schema not in ('mysql', 'sys', 'information_schema', 'performance_schema')"
    mine = "table_schema = database()" if address.database else any_but_its_own
    with closing(Connection(address, f"list the tables of {address}")) as connection:
        return connection.run(_TABLES.format(own="database()", mine=mine))


def _duckdb(database: SourceSpec) -> list[tuple[str, str, bool]]:
    from faucet_dagster.connectors.systems.duckdb.database import reading, withholding

    path = expanded(database.config["path"])
    with withholding(f"read {path}"), reading(path) as connection:
        return connection.execute(_TABLES.format(own="'main'", mine="table_catalog = current_database()")).fetchall()


def _sqlite(database: SourceSpec) -> list[tuple[str, str, bool]]:
    from faucet_dagster.connectors.systems.sqlite.database import connected, withholding

    path = expanded(database.config["path"])
    query = "select 'main', name, true from sqlite_master where type in ('table', 'view') and name not glob 'sqlite_*'"
    with connected(path) as connection, withholding(f"read {path}"):
        return connection.execute(query).fetchall()


def _url(database: SourceSpec) -> str:
    database.with_options(table="any").parsed()  # This refuses one that is malformed, and does not quote it.
    return str(database.config["url"])
