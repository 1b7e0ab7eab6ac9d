"""DuckDB's types and Arrow's, each in terms of the other."""

from typing import Any

import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from faucet_dagster.connectors.tables.columns import decimal_size
from faucet_dagster.connectors.writing.fitting import MisfitError, retyped
from faucet_dagster.core.names import quoted
from faucet_dagster.core.types import JSON, MAX_DIGITS, kind

_BOTH_WAYS = {
    '"NULL"': pa.null(),
    "BOOLEAN": pa.bool_(),
    "TINYINT": pa.int8(),
    "SMALLINT": pa.int16(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "UTINYINT": pa.uint8(),
    "USMALLINT": pa.uint16(),
    "UINTEGER": pa.uint32(),
    "UBIGINT": pa.uint64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.string(),
    "BLOB": pa.binary(),
    "JSON": JSON,
    "DATE": pa.date32(),
    "TIME": pa.time64("us"),
    "TIME_NS": pa.time64("ns"),
    "TIMESTAMP_S": pa.timestamp("s"),
    "TIMESTAMP_MS": pa.timestamp("ms"),
    "TIMESTAMP": pa.timestamp("us"),
    "TIMESTAMP_NS": pa.timestamp("ns"),
    "TIMESTAMP WITH TIME ZONE": pa.timestamp("us", "UTC"),
    "TIMESTAMPTZ_NS": pa.timestamp("ns", "UTC"),
    "INTERVAL": pa.month_day_nano_interval(),
}
_TO_SQL = {arrow: name for name, arrow in _BOTH_WAYS.items()} | {pa.uuid(): "UUID", pa.duration("us"): "INTERVAL"}
_BY_ID = {
    "hugeint": pa.decimal128(MAX_DIGITS, 0),
    "uhugeint": pa.decimal128(MAX_DIGITS, 0),
    "union": JSON,
    "variant": JSON,
}
_NEAREST = {
    "string": pa.string(),
    "binary": pa.binary(),
    "json": JSON,
    "float": pa.float32(),
    "date": pa.date32(),
    "time": pa.time64("us"),
}


def parts(duck: DuckDBPyType) -> list[tuple[str, Any]]:
    """A struct's fields, a list's item, or a map's key and value. Empty for any other type."""
    match duck.id:
        case "struct" | "map" | "list":
            return list(duck.children)
        case "array":
            return list(duck.children[:1])
        case "tuple":
            return [(f"element{place}", part) for place, (_, part) in enumerate(duck.children, 1)]
    return []


def arrow_type(duck: DuckDBPyType) -> pa.DataType:
    """The type in which a column is read. What Arrow lacks (UUID, ENUM, BIT, TIMETZ, BIGNUM) is read as its text."""
    inner = [(name, arrow_type(part)) for name, part in parts(duck)]
    match duck.id:
        case "struct" | "tuple":
            return pa.struct(inner)
        case "list" | "array":
            return pa.list_(inner[0][1])
        case "map":
            return pa.map_(inner[0][1], inner[1][1])
        case "decimal":
            return pa.decimal128(*(digits for _, digits in duck.children))
    return _BOTH_WAYS.get(str(duck), _BY_ID.get(duck.id, pa.string()))


def sql_type(arrow: pa.DataType, like: DuckDBPyType | None = None) -> str:
    """A storable type in SQL. Each part of `like` that is read as the same type stays as it is, an ENUM say."""
    if like is not None and arrow_type(like) == arrow:
        return str(like)
    old = dict(parts(like)) if like is not None else {}
    match kind(arrow):
        case "struct":
            fields = ", ".join(f"{quoted(field.name)} {sql_type(field.type, old.get(field.name))}" for field in arrow)
            return f"STRUCT({fields})" if fields else "STRUCT"
        case "list":
            return f"{sql_type(arrow.value_type, old.get('child'))}[]"
        case "map":
            return f"MAP({sql_type(arrow.key_type, old.get('key'))}, {sql_type(arrow.item_type, old.get('value'))})"
        case "decimal":
            return f"DECIMAL({arrow.precision},{arrow.scale})"
    return _TO_SQL[arrow]


def storable(arrow: pa.DataType) -> pa.DataType:
    """The nearest type that DuckDB has. Raises `MisfitError` if there is none."""
    return retyped(arrow, _storable_leaf)


def _storable_leaf(leaf: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(leaf):
        return storable(leaf.value_type)
    if pa.types.is_duration(leaf):
        return pa.duration("us")
    if leaf in _TO_SQL or leaf == pa.struct([]):
        return leaf
    match kind(leaf):
        case "decimal" if leaf.scale <= MAX_DIGITS:
            precision, scale = decimal_size(leaf)
            return pa.decimal128(min(precision, MAX_DIGITS), scale)
        case "timestamptz":
            return pa.timestamp("ns" if leaf.unit == "ns" else "us", "UTC")
        case name if name in _NEAREST:
            return _NEAREST[name]
    raise MisfitError
