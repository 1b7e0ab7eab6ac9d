"""A table's shape, its fingerprint, and how two shapes differ."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import pyarrow as pa

from faucet_dagster.connectors.aggregates.table import FIELD_ID, OWN_TYPE, TABLE_UUID
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import element_type, kind, type_name

_UNKNOWN = "null"
_INTEGER_DIGITS = {
    "int8": 3,
    "int16": 5,
    "int32": 10,
    "integer": 19,
    "uint8": 3,
    "uint16": 5,
    "uint32": 10,
    "uint64": 20,
}
_WIDER = {
    "int8": ("int16", "int32", "integer"),
    "int16": ("int32", "integer"),
    "int32": ("integer",),
    "uint8": ("uint16", "uint32", "uint64", "int16", "int32", "integer"),
    "uint16": ("uint32", "uint64", "int32", "integer"),
    "uint32": ("uint64", "integer"),
    "float32": ("float",),
    "date": ("timestamp",),
}


class DriftType(StrEnum):
    COLUMN_ADDED = "COLUMN_ADDED"
    COLUMN_DROPPED = "COLUMN_DROPPED"
    TYPE_CHANGED = "TYPE_CHANGED"
    RENAME = "RENAME"


@dataclass(frozen=True)
class Change:
    """`column` is the name that it has now, or had last."""

    type: DriftType
    column: str
    old_type: str | None
    new_type: str | None
    is_safe: bool
    old_name: str | None = None

    def __str__(self) -> str:
        match self.type:
            case DriftType.RENAME:
                return f"'{self.old_name}' was renamed to '{self.column}'"
            case DriftType.TYPE_CHANGED:
                return f"'{self.column}' changed from {self.old_type} to {self.new_type}"
        return f"'{self.column}' was {'added' if self.type is DriftType.COLUMN_ADDED else 'dropped'}"


@dataclass(frozen=True)
class Shape:
    """`types` has every column, and every field of a struct by its dotted name. `ids` hold within one `table_uuid`."""

    types: Mapping[str, str]
    ids: Mapping[str, int] = field(default_factory=dict)
    table_uuid: str | None = None

    @classmethod
    def of(cls, schema: pa.Schema, last: "Shape | None" = None) -> "Shape":
        """A type that only the values tell stays as it `last` was, for as long as they fit it."""
        uuid = (schema.metadata or {}).get(TABLE_UUID)
        types, ids = {}, {}
        for column in schema:
            is_inferred = CameAs.of(column) is not CameAs.TYPED
            for name, each in _fields(column.name, column):
                now = _type_name(each, is_inferred=is_inferred)
                was = last.types.get(name, now) if last else now
                still_fits = is_inferred and (was in ("string", "json") or widens(now, was))
                types[name] = was if still_fits or _is_unknown(now) else now
                if uuid:
                    ids[name] = int(each.metadata[FIELD_ID])
        return cls(types, ids, uuid.decode() if uuid else None)

    @cached_property
    def fingerprint(self) -> str:
        """The columns' order does not count."""
        columns = sorted((name, type_, self.ids.get(name)) for name, type_ in self.types.items())
        return hashlib.sha256(json.dumps(columns).encode()).hexdigest()[:16]

    def serves(self, column: str, old_type: str | None) -> bool:
        """Whether it has what a reader of that column needs."""
        found = (type_ for name, type_ in self.types.items() if fold(name) == fold(column))
        return any(old_type is None or type_ == old_type or widens(old_type, type_) for type_ in found)


def changes(old: Shape, new: Shape) -> Iterator[Change]:
    """Columns are paired by field id if both shapes are of one Iceberg table, and else by name."""
    by_id = old.table_uuid is not None and old.table_uuid == new.table_uuid
    before, after = ({each.ids[name] if by_id else fold(name): name for name in each.types} for each in (old, new))
    gone = [name for key, name in before.items() if key not in after]
    come = [name for key, name in after.items() if key not in before]
    yield from (Change(DriftType.COLUMN_DROPPED, name, old.types[name], None, False) for name in _outermost(gone, old))
    yield from (Change(DriftType.COLUMN_ADDED, name, None, new.types[name], True) for name in _outermost(come, new))
    pairs = {before[key]: name for key, name in after.items() if key in before}
    for old_name, name in pairs.items():
        change = Change(DriftType.RENAME, name, old.types[old_name], new.types[name], True, old_name)
        parent = _parent(old_name, old)
        if by_id and name != (pairs[parent] + old_name[len(parent) :] if parent in pairs else old_name):
            yield change
        was, now = old.types[old_name], new.types[name]
        if was != now and not _is_unknown(was):
            yield replace(change, type=DriftType.TYPE_CHANGED, is_safe=widens(was, now), old_name=None)


def widens(old: str, new: str) -> bool:
    """Whether the new type holds every value of the old, and means the same by it."""
    if old.startswith("list<") and new.startswith("list<"):
        return widens(old[5:-1], new[5:-1])
    (old_kind, old_size), (new_kind, new_size) = _sized(old), _sized(new)
    if new_kind == "decimal" and old in _INTEGER_DIGITS:
        old_kind, old_size = "decimal", [_INTEGER_DIGITS[old], 0]
    if old_kind != new_kind:
        return new in _WIDER.get(old, ())
    if not (old_size and new_size):
        return bool(old_size)
    if old_kind == "decimal":
        return new_size[1] >= old_size[1] and new_size[0] - new_size[1] >= old_size[0] - old_size[1]
    return new_size >= old_size


def _sized(type_: str) -> tuple[str, list[int]]:
    sized = re.fullmatch(r"(\w+)\(([-\d,]+)\)", type_)
    return (sized[1], list(map(int, sized[2].split(",")))) if sized else (type_, [])


def _is_unknown(type_: str) -> bool:
    return type_.rstrip(">").rpartition("<")[2] == _UNKNOWN


def _fields(name: str, column: pa.Field) -> Iterator[tuple[str, pa.Field]]:
    yield name, column
    if kind(inner := element_type(column.type)) == "struct":
        for member in inner:
            yield from _fields(f"{name}.{member.name}", member)


def _type_name(column: pa.Field, *, is_inferred: bool) -> str:
    if own := (column.metadata or {}).get(OWN_TYPE):
        return str(own.decode())
    match name := kind(column.type):
        case "list":
            return f"list<{_type_name(column.type.value_field, is_inferred=is_inferred)}>"
        case "integer" | "float" if pa.types.is_primitive(column.type) and column.type not in (
            pa.int64(),
            pa.float64(),
        ):
            return f"float{column.type.bit_width}" if name == "float" else str(column.type)
    return name if name == "struct" or is_inferred else type_name(column.type)


def _parent(name: str, shape: Shape) -> str:
    """The struct that holds a field. It is empty for a column, whose own name may have dots."""
    above = (name[: dot.start()] for dot in reversed(list(re.finditer(r"\.", name))))
    return next((each for each in above if "struct" in shape.types.get(each, "")), "")


def _outermost(names: list[str], shape: Shape) -> list[str]:
    return [name for name in names if _parent(name, shape) not in names]
