"""Streams a query's rows out of one snapshot, as the server's own text, and gives each column its exact type."""

from collections.abc import Generator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pymysql.constants import FIELD_TYPE, FLAG

from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.systems.mysql import catalog
from faucet_dagster.connectors.systems.mysql.address import Address, Table
from faucet_dagster.connectors.systems.mysql.connection import Connection
from faucet_dagster.connectors.systems.mysql.literals import literals
from faucet_dagster.connectors.tables.columns import decimal_type
from faucet_dagster.connectors.tables.names import ticked
from faucet_dagster.connectors.tables.reader import TableReader, batch_of, fetched, parsed, refuse_repeated_names
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import INSTANTS, JSON, kind
from faucet_dagster.core.values import json_text
from faucet_dagster.core.values.arrays import concat, only

_BINARY_CHARSET = 63
_INTEGER_BITS = {FIELD_TYPE.TINY: 8, FIELD_TYPE.SHORT: 16, FIELD_TYPE.INT24: 32, FIELD_TYPE.LONG: 32}
_TYPES = {
    FIELD_TYPE.FLOAT: pa.float32(),
    FIELD_TYPE.DOUBLE: pa.float64(),
    FIELD_TYPE.NULL: pa.null(),
    FIELD_TYPE.DATE: pa.date32(),
    FIELD_TYPE.TIME: pa.time64("us"),
    FIELD_TYPE.DATETIME: pa.timestamp("us"),
    FIELD_TYPE.TIMESTAMP: pa.timestamp("us", "UTC"),
    FIELD_TYPE.YEAR: pa.int16(),
    FIELD_TYPE.BIT: pa.uint64(),
    FIELD_TYPE.JSON: JSON,
}
# The server spells a FLOAT with only six digits, and a BIT as bytes.
_CASTS = {FIELD_TYPE.FLOAT: "CAST({} AS DOUBLE)", FIELD_TYPE.BIT: "CAST({} AS UNSIGNED)"}


class MySQLReader(TableReader):
    def __init__(self, connection: Connection, address: Address, query: str, what: object, since: Since | None) -> None:
        self._connection = connection
        fields = connection.fields(query)
        if not fields:
            raise RunError(f"cannot read {what}: a query must be one SELECT statement.")
        refuse_repeated_names([field.name for field in fields], what)
        origins = [(Table(address, (each.db or b"").decode(), each.org_table), each.org_name) for each in fields]
        marked = {table: self._marked(table) for table in {table for table, _ in origins if table.name}}
        types = [
            marked.get(table, {}).get(name) or _type(each) for each, (table, name) in zip(fields, origins, strict=True)
        ]
        self.schema = pa.schema(zip((field.name for field in fields), types, strict=True))
        values = [_CASTS.get(field.type_code, "{}").format(f"q.c{place}") for place, field in enumerate(fields)]
        names = ", ".join(f"c{place}" for place in range(len(fields)))
        select = f"WITH _faucet_rows ({names}) AS ({query}) SELECT {', '.join(values)} FROM _faucet_rows q"
        if since:
            self._queries = [f"{select} WHERE {part}" for part in _parts(since, self.schema, values)]
        else:  # Nested, a query loses its order.
            self._queries = [select if any(field.type_code in _CASTS for field in fields) else query]

    def ask(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """For the catalog, which is text."""
        rows = self._connection.run(statement, *values)
        return [tuple(each if each is None else each.decode() for each in row) for row in rows]

    def _marked(self, table: Table) -> dict[str, pa.DataType]:
        """The columns that hold more than their type says."""
        checks = catalog.checks(self.ask, table) if self._connection.is_mariadb else {}
        columns = catalog.columns(self.ask, table)
        marked = {
            each.name: each.held
            for each in columns
            if each.is_ours and kind(each.held) in ("boolean", "timestamptz", "json")
        }
        return marked | {each.name: JSON for each in columns if f"json_valid({ticked(each.name)})" in checks}

    def _read(self) -> Generator[Batch, None, None]:
        for query in self._queries:
            yield from fetched(self._connection.stream(query), self._batch)

    def _batch(self, columns: Sequence[Sequence[Any]]) -> Batch:
        came = [_came(pa.array(values, pa.binary()), to) for values, to in zip(columns, self.schema.types, strict=True)]
        return batch_of(self.schema, came, list(map(_typed, came, self.schema.types)))


def _type(field: Any) -> pa.DataType:
    is_unsigned = bool(field.flags & FLAG.UNSIGNED)
    if field.type_code in (*_INTEGER_BITS, FIELD_TYPE.LONGLONG):
        return getattr(pa, f"{'u' * is_unsigned}int{_INTEGER_BITS.get(field.type_code, 64)}")()
    if field.type_code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        digits = field.length - bool(field.scale) - (not is_unsigned)
        return decimal_type(min(max(digits, field.scale, 1), 76), field.scale)
    return _TYPES.get(field.type_code, pa.binary() if field.charsetnr == _BINARY_CHARSET else pa.string())


def _came(values: pa.Array, to: pa.DataType) -> pa.Array:
    """A zero date is MySQL's way to say that there is none."""
    if kind(to) == "binary":
        return values
    texts = values.cast(pa.string())
    return only(texts, pc.invert(pc.starts_with(texts, "0000-00-00"))) if kind(to) in INSTANTS else texts


def _typed(came: pa.Array, to: pa.DataType) -> pa.Array:
    match kind(to):
        case "binary":
            return came
        case "null":
            return pa.nulls(len(came))
        case "json":
            return parsed(json_text.parsed(came)[0], to)
    return parsed(concat(came, "Z") if kind(to) == "timestamptz" else came, to)


def _parts(since: Since, schema: pa.Schema, values: Sequence[str]) -> list[str]:
    """Nulls are asked for apart, so that both parts can use an index. Zero dates count as nulls."""
    place = since.place_in(schema)
    cursor, name = values[place], kind(schema.types[place])
    is_null = f"({cursor} IS NULL OR {cursor} < '0001-01-01')" if name in INSTANTS else f"{cursor} IS NULL"
    ordered = f"CAST(CONVERT({cursor} USING utf8mb4) AS BINARY)" if name == "string" else cursor
    if since.floor is None:
        return [is_null, f"NOT ({is_null}) ORDER BY {ordered}"]
    floor = pa.repeat(since.floor, 1)
    bound = literals(floor.cast(pa.binary()) if name == "string" else floor)[0].as_py()
    return [is_null, f"{ordered} >= {bound} ORDER BY {ordered}"]
