"""SQLite's declared types and Arrow's, each in terms of the other.

What SQLite has no type for is kept as text. Those types have TEXT in their names, or it would turn 0.10 into a float.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.tables.columns import decimal_size, decimal_type
from faucet_dagster.core.types import JSON, NESTED, kind, value_type
from faucet_dagster.core.values.arrays import concat
from faucet_dagster.core.values.spell import to_json, to_text

_PLAIN = {
    "INTEGER": pa.int64(),
    "REAL": pa.float64(),
    "TEXT": pa.string(),
    "BLOB": pa.binary(),
    "BOOLEAN": pa.bool_(),
}
_AS_TEXT = {
    "JSON_TEXT": JSON,
    "DATE_TEXT": pa.date32(),
    "TIME_TEXT": pa.time64("us"),
    "TIME_NS_TEXT": pa.time64("ns"),
    "TIMESTAMP_TEXT": pa.timestamp("us"),
    "TIMESTAMP_NS_TEXT": pa.timestamp("ns"),
    "TIMESTAMPTZ_TEXT": pa.timestamp("us", "UTC"),
    "TIMESTAMPTZ_NS_TEXT": pa.timestamp("ns", "UTC"),
}
_BY_KIND = {kind(arrow_type): name for name, arrow_type in _PLAIN.items()} | {"date": "DATE_TEXT"}
_AFFINITIES = {"INT": "integer", "CHAR|CLOB|TEXT": "text", "BLOB|^$": "blob", "REAL|FLOA|DOUB": "real"}


def affinity(declared: str) -> str:
    """By SQLite's own rules."""
    return next((name for words, name in _AFFINITIES.items() if re.search(words, declared.upper())), "numeric")


def sql_type(arrow_type: pa.DataType) -> str:
    arrow_type = value_type(arrow_type)
    match name := kind(arrow_type):
        case "decimal":
            return "DECIMAL_TEXT({},{})".format(*decimal_size(arrow_type))
        case "integer" if arrow_type == pa.uint64():
            return "DECIMAL_TEXT(20,0)"
        case "time" | "timestamp" | "timestamptz":
            return name.upper() + ("_NS_TEXT" if arrow_type.unit == "ns" else "_TEXT")
    return "JSON_TEXT" if name in (*NESTED, "json") else _BY_KIND.get(name, "TEXT")


def spelt_type(declared: str) -> pa.DataType | None:
    """The type of the values, for one of our types that keep them as text."""
    if digits := re.fullmatch(r"DECIMAL_TEXT\((\d+),(\d+)\)", declared):
        return decimal_type(*map(int, digits.groups()))
    return _AS_TEXT.get(declared)


def held_type(declared: str) -> pa.DataType | None:
    return _PLAIN.get(declared) or spelt_type(declared)


def stored(values: pa.Array) -> pa.Array:
    """As integers, floats, text or bytes. Times are spelt as SQLite's functions spell them, and sort as text."""
    match name := kind(values.type):
        case "float":
            return values.cast(pa.float64())
        case "integer" if values.type == pa.uint64():
            return to_text(values)
        case "integer" | "boolean" | "binary" | "null":
            return values
        case "json":
            return values.storage
        case "timestamp" | "timestamptz":
            texts = pc.replace_substring(to_text(values.view(pa.timestamp(values.type.unit))), "T", " ")
            return concat(texts, "+00:00") if values.type.tz else texts
    return to_json(values) if name in NESTED else to_text(values)
