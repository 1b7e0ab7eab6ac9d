"""The column types that users name, and how they map to Arrow's."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError, nearest
from faucet_dagster.core.names import FieldPath, fold

if TYPE_CHECKING:
    JSON: pa.DataType
    """Mixed values, each held as its JSON text."""
else:

    def __getattr__(name: str) -> pa.DataType:
        """Arrow is imported only for a module that asks for `JSON`."""
        if name != "JSON":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return pa.json_()


MAX_DIGITS = 38
_OPEN_DECIMAL_SCALE = 18

_EXACT: dict[str, Callable[[], pa.DataType]] = {
    "string": lambda: pa.string(),
    "integer": lambda: pa.int64(),
    "float": lambda: pa.float64(),
    "boolean": lambda: pa.bool_(),
    "date": lambda: pa.date32(),
    "time": lambda: pa.time64("us"),
    "timestamp": lambda: pa.timestamp("us"),
    "timestamptz": lambda: pa.timestamp("us", "UTC"),
    "binary": lambda: pa.binary(),
    "json": lambda: pa.json_(),
}
_OPEN = ("number", "decimal", "list", "struct", "map")
TYPE_NAMES = (*_EXACT, *_OPEN)
NUMBERS = frozenset({"integer", "float", "decimal"})
INSTANTS = frozenset({"date", "timestamp", "timestamptz"})
NESTED = frozenset({"list", "struct", "map"})


@dataclass(frozen=True)
class DeclaredType:
    """A type as a contract or a cast names it. `digits` are a decimal's precision and scale."""

    name: str
    digits: tuple[int, int] | None = None

    @cached_property
    def exact(self) -> pa.DataType | None:
        """None where the values decide the rest, as for `number`."""
        if self.digits:
            return pa.decimal128(*self.digits)
        return _EXACT[self.name]() if self.name in _EXACT else None

    @classmethod
    def parse(cls, text: str) -> DeclaredType:
        name = re.sub(r"\s", "", text).lower()
        if name in _EXACT or name in _OPEN:
            return cls(name)
        if digits := re.fullmatch(r"decimal\(([0-9]{1,3})(?:,([0-9]{1,3}))?\)", name):
            precision, scale = int(digits[1]), int(digits[2] or 0)
            if not (1 <= precision <= MAX_DIGITS and scale <= precision):
                raise ValueError(f"a decimal has 1 to {MAX_DIGITS} digits, and no more of them after the point")
            return cls(f"decimal({precision},{scale})", (precision, scale))
        if name.startswith("decimal("):
            raise ValueError('write a decimal type whole, and in quotes inside { }: "decimal(10,2)"')
        raise ValueError(f"unknown type '{text}'. {nearest(name, TYPE_NAMES)}")

    def admits(self, arrow_type: pa.DataType) -> bool:
        """Whether a column of that type already is what was declared."""
        if self.name == "number":
            return kind(arrow_type) in NUMBERS
        if self.name in ("time", "timestamp", "timestamptz") or self.exact is None:
            return kind(arrow_type) == self.name
        return bool(arrow_type == self.exact)

    def for_column(self, arrow_type: pa.DataType) -> pa.DataType:
        """The type to give a column whose values cannot be surveyed, such as a computed one."""
        if self.admits(arrow_type):
            return arrow_type
        if self.exact is not None:
            return self.exact
        if kind(arrow_type) == "null":
            return arrow_type
        if self.name in NESTED:
            raise RunError(f"a column of type {kind(arrow_type)} cannot become a {self.name} here. Use json.")
        return pa.decimal128(MAX_DIGITS, 0 if kind(arrow_type) == "integer" else _OPEN_DECIMAL_SCALE)


def value_type(arrow_type: pa.DataType) -> pa.DataType:
    """The type of a dictionary's values. Any other type is itself."""
    return arrow_type.value_type if pa.types.is_dictionary(arrow_type) else arrow_type


def kind(arrow_type: pa.DataType) -> str:
    """The user's word for an Arrow type, less its details. `null` is a column that never had a value."""
    types = pa.types
    if isinstance(arrow_type, pa.JsonType):
        return "json"
    if types.is_dictionary(arrow_type):
        return kind(arrow_type.value_type)
    if types.is_timestamp(arrow_type):
        return "timestamptz" if arrow_type.tz else "timestamp"
    return _kinds().get(arrow_type.id) or str(arrow_type)


@cache
def _kinds() -> dict[int, str]:
    by_kind = {
        "string": (pa.string(), pa.large_string(), pa.string_view()),
        "integer": (pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()),
        "decimal": (pa.decimal32(1), pa.decimal64(1), pa.decimal128(1), pa.decimal256(1)),
        "float": (pa.float16(), pa.float32(), pa.float64()),
        "boolean": (pa.bool_(),),
        "date": (pa.date32(), pa.date64()),
        "time": (pa.time32("s"), pa.time64("us")),
        "null": (pa.null(),),
        "struct": (pa.struct([]),),
        "map": (pa.map_(pa.string(), pa.null()),),
        "list": (pa.list_(pa.null()), pa.large_list(pa.null()), pa.list_(pa.null(), 1)),
        "binary": (pa.binary(), pa.large_binary(), pa.binary(1), pa.binary_view()),
    }
    return {example.id: name for name, examples in by_kind.items() for example in examples}


def hides_text(arrow_type: pa.DataType) -> bool:
    """Whether users have no word for a type that holds text or keys, as a union, a list view or an extension may."""
    return kind(arrow_type) not in TYPE_NAMES and _has_text(arrow_type)


def _has_text(arrow_type: pa.DataType) -> bool:
    if kind(arrow_type) in ("string", "json", "struct", "map"):
        return True
    if isinstance(arrow_type, pa.BaseExtensionType):
        return _has_text(arrow_type.storage_type)
    return any(_has_text(arrow_type.field(index).type) for index in range(arrow_type.num_fields))


def type_name(arrow_type: pa.DataType) -> str:
    """A type as users write it, with what is nested in it."""
    match name := kind(arrow_type):
        case "decimal":
            return f"decimal({arrow_type.precision},{arrow_type.scale})"
        case "list":
            return f"list<{type_name(arrow_type.value_type)}>"
        case "map":
            return f"map<{type_name(arrow_type.key_type)}, {type_name(arrow_type.item_type)}>"
        case "struct":
            return "struct<" + ", ".join(f"{field.name}: {type_name(field.type)}" for field in arrow_type) + ">"
    return name


def widens(old: pa.DataType, new: pa.DataType) -> bool:
    """Whether `new` is wider than `old`, for types with nothing nested: never to text, and never to a float."""
    match kind(old), kind(new):
        case ("integer", "decimal") | ("date", "timestamp"):
            return True
        case "decimal", "decimal":
            return bool(new.scale > old.scale)
    return False


def element_type(arrow_type: pa.DataType) -> pa.DataType:
    """What a list holds, through any depth of lists; any other type as it is."""
    while kind(arrow_type) == "list":
        arrow_type = arrow_type.value_type
    return arrow_type


def nested_fields(arrow_type: pa.DataType, path: FieldPath = ()) -> Iterator[tuple[FieldPath, pa.DataType]]:
    """`path` with its type, then every struct field below it, parents first."""
    yield path, arrow_type
    inner = element_type(arrow_type)
    if kind(inner) == "struct":
        for field in inner:
            yield from nested_fields(field.type, (*path, field.name))


def struct_path(arrow_type: pa.DataType, path: FieldPath) -> FieldPath | None:
    """`path` in the type's own spelling, if it leads through structs alone."""
    keys = []
    for step in path:
        field = _member(arrow_type, step)
        if field is None:
            return None
        keys.append(field.name)
        arrow_type = field.type
    return tuple(keys)


def type_at(arrow_type: pa.DataType, path: FieldPath) -> pa.DataType | None:
    """The type of the struct field that `path` leads to, through lists too."""
    for step in path:
        field = _member(element_type(arrow_type), step)
        if field is None:
            return None
        arrow_type = field.type
    return arrow_type


def changed_at(
    arrow_type: pa.DataType, path: FieldPath, change: Callable[[pa.DataType], pa.DataType | None]
) -> pa.DataType | None:
    """The type with the field at `path` changed, or left out where `change` gives None."""
    if not path:
        return change(arrow_type)
    if kind(arrow_type) == "list":
        element = changed_at(arrow_type.value_type, path, change)
        return arrow_type if element == arrow_type.value_type else pa.list_(element)
    if kind(arrow_type) != "struct":
        return arrow_type
    fields = [
        (field, changed_at(field.type, path[1:], change) if fold(field.name) == fold(path[0]) else field.type)
        for field in arrow_type
    ]
    return pa.struct([field.with_type(changed) for field, changed in fields if changed is not None])


def _member(arrow_type: pa.DataType, key: str) -> pa.Field | None:
    """The field spelt exactly so, else the first that differs only in case."""
    if kind(arrow_type) != "struct":
        return None
    alike = [field for field in arrow_type if fold(field.name) == fold(key)]
    return next((field for field in alike if field.name == key), alike[0] if alike else None)
