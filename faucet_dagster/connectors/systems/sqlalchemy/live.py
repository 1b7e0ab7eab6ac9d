"""Asks any database that SQLAlchemy reaches. One with no dialect here gets standard SQL, as sqlglot spells it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

from faucet_dagster.connectors.aggregates.dialect import MYSQL, POSTGRES, STANDARD
from faucet_dagster.connectors.aggregates.table import Answer, LiveTable, typed
from faucet_dagster.connectors.systems.sqlalchemy.reader import connected, withholding
from faucet_dagster.connectors.tables.reader import no_such_table
from faucet_dagster.core.types import JSON, MAX_DIGITS

# After the reader, which says how to install it.
import sqlalchemy as sa  # isort: skip

_DIALECTS = {"postgres": POSTGRES, "mysql": MYSQL}
_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
    date: pa.date32(),
    time: pa.time64("us"),
    dict: JSON,
    list: JSON,
}


@dataclass(frozen=True)
class Server:
    """`dialect` is sqlglot's name for it, if it has one."""

    url: str = field(repr=False)
    path: Path | None
    name: str
    dialect: str

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        with connected(self.url, self.path, self.name) as connection, withholding(self.name):
            if self.dialect == "postgres":
                connection.exec_driver_sql("SET LOCAL TimeZone = 'UTC'")
            yield connection

    def ask(self, sql: str) -> Answer:
        own = _translated(sql, self.dialect) if self.dialect and self.dialect not in _DIALECTS else sql
        with self.connection() as connection:
            return connection.exec_driver_sql(own, execution_options={"no_parameters": True}).fetchall()


def live_table(server: Server, schema: str | None, name: str) -> LiveTable:
    with server.connection() as connection:
        inspector, driver = sa.inspect(connection), connection.dialect
        if not inspector.has_table(name, schema):
            raise no_such_table(f"the table {name} of {server.name}")
        columns, key = inspector.get_columns(name, schema), inspector.get_pk_constraint(name, schema)

    def stored(name: str) -> str:
        """SQLAlchemy gives in lower case what some databases keep in upper."""
        return str(driver.denormalize_name(name) if driver.requires_name_normalize else name)

    dialect = _DIALECTS.get(server.dialect, STANDARD)
    return LiveTable(
        dialect,
        ".".join(dialect.quoted(stored(part)) for part in (schema, name) if part),
        pa.schema(_field(stored(each["name"]), each["type"]) for each in columns),
        tuple(map(stored, key["constrained_columns"])),
        server.ask,
    )


def _translated(sql: str, dialect: str) -> str:
    import sqlglot

    return sqlglot.transpile(sql, STANDARD.sqlglot, dialect)[0]


def _field(name: str, own: Any) -> pa.Field:
    python_type: type = object
    with suppress(NotImplementedError):
        python_type = own.python_type
    if python_type is datetime:
        return pa.field(name, pa.timestamp("us", "UTC" if own.timezone else None))
    if python_type is Decimal:
        size = f"({own.precision},{own.scale})" if own.precision and own.scale is not None else ""
        return typed(name, pa.decimal128(MAX_DIGITS), f"decimal{size}")
    if python_type in _TYPES:
        return pa.field(name, _TYPES[python_type])
    return typed(name, pa.string(), type(own).__name__.lower())
