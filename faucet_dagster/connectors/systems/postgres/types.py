"""PostgreSQL's types and Arrow's, each in terms of the other."""

from dataclasses import dataclass

import pyarrow as pa

from faucet_dagster.connectors.tables.columns import decimal_size, decimal_type
from faucet_dagster.core.types import JSON, MAX_DIGITS, NESTED, kind, value_type

_HEADER = 4
_ARROW = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "text": pa.string(),
    "varchar": pa.string(),
    "bpchar": pa.string(),
    "bytea": pa.binary(),
    "json": JSON,
    "jsonb": JSON,
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}
_SPELT_OUT = {
    "bool": "boolean",
    "int2": "smallint",
    "int4": "integer",
    "int8": "bigint",
    "float4": "real",
    "float8": "double precision",
    "time": "time without time zone",
    "timestamp": "timestamp without time zone",
    "timestamptz": "timestamp with time zone",
}
_BY_KIND = {
    "boolean": "bool",
    "binary": "bytea",
    **{name: name for name in ("date", "time", "timestamp", "timestamptz")},
}


@dataclass(frozen=True)
class Type:
    """A type, with domains resolved. `name` is the catalog's, of an array's items, or "record" for a composite."""

    name: str
    modifier: int = -1
    is_array: bool = False

    @classmethod
    def for_arrow(cls, arrow_type: pa.DataType) -> "Type":
        """JSON is `json`, since `jsonb` reorders keys and refuses some texts. A list of lists may be ragged."""
        arrow_type = value_type(arrow_type)
        match name := kind(arrow_type):
            case "list":
                item = cls.for_arrow(arrow_type.value_type)
                is_plain = not item.is_array and item.name != "json"
                return cls(item.name, item.modifier, is_array=True) if is_plain else cls("json")
            case "integer":
                bits = arrow_type.bit_width + pa.types.is_unsigned_integer(arrow_type)
                return (
                    cls("int2" if bits <= 16 else "int4" if bits <= 32 else "int8") if bits <= 64 else _numeric(20, 0)
                )
            case "float":
                return cls("float8" if arrow_type.bit_width == 64 else "float4")
            case "decimal":
                return _numeric(*decimal_size(arrow_type))
        if pa.types.is_duration(arrow_type) or pa.types.is_interval(arrow_type):
            return cls("interval")
        return cls(
            "json" if name in (*NESTED, "json") else "uuid" if arrow_type == pa.uuid() else _BY_KIND.get(name, "text")
        )

    @property
    def sql(self) -> str:
        """As the server's format_type spells those that we make."""
        size = "({},{})".format(*self._size) if self.name == "numeric" and self.modifier >= 0 else ""
        return _SPELT_OUT.get(self.name, self.name) + size + "[]" * self.is_array

    @property
    def item(self) -> pa.DataType | None:
        """The type of its values, or of their items. None if Arrow has none for all of them."""
        if self.name != "numeric" or self.modifier < 0:
            return _ARROW.get(self.name)
        precision, scale = self._size
        precision = max(precision, scale)
        return decimal_type(precision, scale) if precision <= 2 * MAX_DIGITS else None

    @property
    def held(self) -> pa.DataType | None:
        return pa.list_(self.item) if self.is_array and self.item else self.item

    @property
    def length(self) -> int | None:
        return self.modifier - _HEADER if self.name in ("varchar", "bpchar") and self.modifier >= 0 else None

    @property
    def digits(self) -> int | None:
        return self.modifier if self.name in ("time", "timestamp", "timestamptz") and self.modifier >= 0 else None

    @property
    def _size(self) -> tuple[int, int]:
        """The scale is 11 bits, with a sign."""
        return (self.modifier - _HEADER) >> 16, (((self.modifier - _HEADER) & 0x7FF) ^ 0x400) - 0x400


def _numeric(precision: int, scale: int) -> Type:
    return Type("numeric", (precision << 16 | scale) + _HEADER)
