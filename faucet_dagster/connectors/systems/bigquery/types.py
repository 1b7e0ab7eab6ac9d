"""BigQuery's types and Arrow's."""

from dataclasses import dataclass

import pyarrow as pa

from faucet_dagster.connectors.systems.bigquery.names import Lists, is_column_name
from faucet_dagster.connectors.systems.bigquery.resources import Field
from faucet_dagster.connectors.writing.fitting import MisfitError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import JSON, kind

JSON_TEXT = "JSON text."
"""The description of a STRING that holds JSON. BigQuery's own JSON type changes numbers, and the order of keys."""

NUMERIC = pa.decimal128(38, 9)
_MAX_DEPTH = 15
_ALIASES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "STRUCT": "RECORD"}
_ARROW = {
    "STRING": pa.string(),
    "BYTES": pa.binary(),
    "INT64": pa.int64(),
    "FLOAT64": pa.float64(),
    "BOOL": pa.bool_(),
    "DATE": pa.date32(),
    "TIME": pa.time64("us"),
    "DATETIME": pa.timestamp("us"),
    "TIMESTAMP": pa.timestamp("us", "UTC"),
    "JSON": JSON,
    "NUMERIC": NUMERIC,
    "BIGNUMERIC": pa.decimal256(76, 38),
}
_BY_KIND = {kind(arrow): name for name, arrow in _ARROW.items()}


def type_of(field: Field) -> str:
    return _ALIASES.get(field["type"], str(field["type"]))


def is_repeated(field: Field) -> bool:
    return field.get("mode") == "REPEATED"


def is_writable(field: Field, *, is_nested: bool = False) -> bool:
    """Parquet carries no JSON, and only a whole column is parsed on its way from there."""
    if type_of(field) == "RECORD":
        return all(is_writable(inner, is_nested=True) for inner in field["fields"])
    return type_of(field) in _ARROW and not (type_of(field) == "JSON" and (is_nested or is_repeated(field)))


def arrow_field(field: Field) -> pa.Field:
    """Its metadata has the rules that the type does not tell. GEOGRAPHY, INTERVAL and RANGE are read as text."""
    name = type_of(field)
    if name == "RECORD":
        arrow = pa.struct(map(arrow_field, field["fields"]))
    elif name == "STRING" and field.get("description") == JSON_TEXT:
        arrow = JSON
    elif name.endswith("NUMERIC") and field.get("precision"):
        digits = int(field["precision"]), int(field.get("scale") or 0)
        arrow = pa.decimal128(*digits) if digits[0] <= NUMERIC.precision else pa.decimal256(*digits)
    else:
        arrow = _ARROW.get(name, pa.string())
    rules = {"type": name, "mode": field.get("mode") or "", "length": str(field.get("maxLength") or "")}
    if is_repeated(field):
        return pa.field(field["name"], pa.list_(pa.field("element", arrow, metadata=rules)))
    return pa.field(field["name"], arrow, metadata=rules)


def bare(field: Field) -> Field:
    """Its name and type, with none of the table's rules and settings."""
    result = {"name": field["name"], "type": type_of(field), "mode": "REPEATED" if is_repeated(field) else "NULLABLE"}
    return result | ({"fields": list(map(bare, field["fields"]))} if field.get("fields") else {})


@dataclass(frozen=True)
class Typing:
    """Which of BigQuery's types a new column gets."""

    lists: Lists = "array"
    native_json: bool = False

    def field_for(self, name: str, arrow: pa.DataType, depth: int = 1) -> Field | None:
        """None while it has no type. Raises `MisfitError` if BigQuery has none for it."""
        if pa.types.is_dictionary(arrow):
            arrow = arrow.value_type
        field: Field = {"name": name, "mode": "NULLABLE"}
        as_text = field | {"type": "STRING", "description": JSON_TEXT}
        match kind(arrow):
            case "null":
                return None
            case "json" if self.native_json and depth == 1:
                return field | {"type": "JSON"}
            case "json" | "map":
                return as_text
            case "list" if self.lists == "json" or kind(arrow.value_type) in ("list", "null"):
                return as_text
            case "list":
                return (Typing(self.lists).field_for(name, arrow.value_type, depth) or as_text) | {"mode": "REPEATED"}
            case "struct":
                is_nameable = all(map(is_column_name, arrow.names)) and len(set(map(fold, arrow.names))) == len(arrow)
                inner = (self.field_for(each.name, each.type, depth + 1) for each in arrow)
                fields = list(filter(None, inner)) if is_nameable and depth < _MAX_DEPTH else []
                return field | {"type": "RECORD", "fields": fields} if fields else as_text
        return field | {"type": _scalar(arrow)}


def _scalar(arrow: pa.DataType) -> str:
    if arrow == pa.uint64() or (kind(arrow) == "decimal" and arrow.scale <= 9 and arrow.precision - arrow.scale <= 29):
        return "NUMERIC"
    if arrow == pa.uuid() or pa.types.is_duration(arrow) or pa.types.is_interval(arrow):
        return "STRING"
    if kind(arrow) not in _BY_KIND:
        raise MisfitError
    return _BY_KIND[kind(arrow)]
