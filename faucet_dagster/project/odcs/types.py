"""From a logical and a physical type to ours, and back."""

import re
from dataclasses import dataclass, field

from faucet_dagster.core.types import MAX_DIGITS

LOGICAL_TYPES = {
    "string": ("string", "binary", "json"),
    "integer": ("integer",),
    "number": ("number", "integer", "float", "decimal"),
    "boolean": ("boolean",),
    "date": ("date", "timestamp", "timestamptz", "time"),  # ODCS 3.0 has no other word for these.
    "timestamp": ("timestamp", "timestamptz"),
    "time": ("time",),
    "array": ("list", "json"),
    "object": ("struct", "map", "json"),
}
"""Each with the types of ours that a physical type may narrow it to. With none, it is the first."""

_SPELLINGS = {
    "string": "string text varchar varchar2 nvarchar nvarchar2 char nchar bpchar character charactervarying clob"
    " citext tinytext mediumtext longtext uuid uniqueidentifier xml",
    "integer": "int integer bigint smallint tinyint mediumint long short int2 int4 int8 int16 int32 int64"
    " serial smallserial bigserial",
    "float": "float float4 float8 float32 float64 double doubleprecision real",
    "decimal": "decimal numeric bignumeric dec",
    "number": "number",
    "boolean": "bool boolean",
    "date": "date",
    "time": "time timewithouttimezone",
    "timestamp": "timestamp datetime datetime2 timestampntz timestampwithouttimezone",
    "timestamptz": "timestamptz timestampltz timestampwithtimezone datetimeoffset",
    "binary": "binary varbinary bytea bytes blob",
    "json": "json jsonb variant",
    "list": "array list",
    "struct": "struct record object row",
    "map": "map",
}
_PHYSICAL = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_WIDTHS = {
    **dict.fromkeys(("smallint", "short", "int2", "int16", "smallserial"), "i16"),
    **dict.fromkeys(("int4", "int32", "serial"), "i32"),
}
INTEGER_FORMATS = tuple(f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64, 128))
_SIZES = re.compile(r"[(\[]\s*([0-9]{1,10})\s*(?:,\s*([0-9]{1,3})\s*)?(?:char\s*)?[)\]]")
_EXPORTED = {
    "integer": ("integer", "bigint"),
    "float": ("number", "double"),
    "timestamptz": ("timestamp", "timestamptz"),
    "binary": ("string", "binary"),
    "list": ("array", None),
    "struct": ("object", None),
    "map": ("object", "map"),
    "json": ("object", "json"),
}


@dataclass(frozen=True)
class ColumnType:
    """`limits` are the terms that come with the type, as a length does with `varchar(20)`."""

    name: str | None = None
    limits: dict[str, int | str] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return (self.name or "").partition("(")[0]


def of_physical(written: str) -> ColumnType:
    """With no `name`, it is a type that we do not know."""
    lower = written.lower()
    if lower.endswith("[]"):
        return ColumnType("list")
    word, sizes = re.sub(r"<.*|\(.*\)|\[.*\]|[\s_]", "", lower), _SIZES.search(lower)
    name = _PHYSICAL.get(word)
    if word in _WIDTHS:
        return of_integer_format(_WIDTHS[word])
    if word in ("uuid", "uniqueidentifier"):
        return ColumnType(name, {"format": "uuid"})
    if sizes and name == "string":
        return ColumnType(name, {"max_length": int(sizes[1])})
    if sizes and name in ("decimal", "number") and int(sizes[2] or 0) <= int(sizes[1]) <= MAX_DIGITS:
        return ColumnType(f"decimal({int(sizes[1])},{int(sizes[2] or 0)})")
    return ColumnType(name)


def of_integer_format(rust_type: str) -> ColumnType:
    """Ours has 64 bits and a sign, so a wider one is a decimal."""
    bits, is_signed = int(rust_type[1:]), rust_type[0] == "i"
    if rust_type == "i64":
        return ColumnType("integer")
    if bits == 128:
        return ColumnType(f"decimal({MAX_DIGITS},0)", {} if is_signed else {"min": 0})
    low = -(2 ** (bits - 1)) if is_signed else 0
    return ColumnType("decimal(20,0)" if bits == 64 else "integer", {"min": low, "max": low + 2**bits - 1})


def exported(name: str) -> tuple[str, str | None]:
    """The logical type, and the physical one if that says more."""
    return ("number", name) if name.startswith("decimal") else _EXPORTED.get(name, (name, None))
