"""What may be written for a key, by its annotation.

Pydantic's own schema tells what a model holds. A file is looser: it has shorthands, its numbers may be text, and what
it leaves out or sets to null may be inherited.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, SecretStr
from pydantic.fields import FieldInfo

from faucet_dagster.core.config import Constant, Names
from faucet_dagster.core.spans import Span
from faucet_dagster.core.types import TYPE_NAMES, DeclaredType
from faucet_dagster.project.blocks.asset import UpstreamKey
from faucet_dagster.project.schema.descriptions import description_of

Schema = dict[str, Any]

NEEDED = " Required, unless it is inherited."
TEXT: Schema = {"type": ["string", "number"]}
CONSTANT: Schema = {"type": ["string", "number", "boolean"]}

_SPAN: Schema = {"anyOf": [{"type": "string", "examples": ["90s", "15m", "24h", "7d"]}, {"type": "number"}]}
_PLAIN: dict[Any, Schema] = {
    **dict.fromkeys((str, SecretStr), TEXT),
    **dict.fromkeys((float, Decimal), {"type": "number"}),  # noqa: RUF024 - no schema is ever changed in place
    **dict.fromkeys((timedelta, Span), _SPAN),
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    date: {"type": "string", "examples": ["2030-12-31"]},
    DeclaredType: {"type": "string", "examples": [*TYPE_NAMES, "decimal(10,2)"]},
}
_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


class Shapes:
    """Collects a definition for each model that it meets. `special` has, by model and key, what no annotation tells."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self.special: dict[tuple[type[BaseModel], str], Schema] = {}
        self._names: dict[type[BaseModel], str] = {}

    def define(self, name: str, schema: Schema) -> Schema:
        self.definitions[name] = schema
        return reference(name)

    def model(self, model: type[BaseModel], name: str = "", *, inherits: bool) -> Schema:
        """A block that `inherits` may leave out any key. A list's entries never do, as they are not merged."""
        if model not in self._names:
            name = name or model.__name__.removesuffix("Config")
            if name in self._names.values() or name in self.definitions:
                name = model.__module__.rpartition(".")[2].capitalize() + name
            self._names[model] = name
            self.define(name, self.keys(model, inherits=inherits))
        return reference(self._names[model])

    def keys(self, model: type[BaseModel], *, inherits: bool) -> Schema:
        model.model_rebuild()  # Until then, one that holds itself has a name for an annotation.
        properties, required = {}, []
        for name, field in model.model_fields.items():
            key, description = field.alias or name, description_of(model, name)
            special = (self.special[owner, name] for owner in model.__mro__ if (owner, name) in self.special)
            shape = next(special, None) or self.of(field.annotation, field.metadata, inherits=inherits)
            if field.is_required() and inherits:
                description += NEEDED
            elif field.is_required():
                required.append(key)
            shape = shape if key in required else or_null(shape)
            properties[key] = {"description": description, **shape, **_default(field.default)}
        return mapping(properties) | ({"required": required} if required else {})

    def of(self, annotation: Any, marks: Sequence[Any] = (), *, inherits: bool = False) -> Schema:
        """A type that is not known here, as in another package's connector, takes anything."""
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return self.of(arguments[0], [*arguments[1:], *marks], inherits=inherits)
        if origin in (Union, UnionType):
            return either(*(self.of(each, marks, inherits=inherits) for each in arguments if each is not NoneType))
        if origin is Literal:
            return choice(arguments)
        if origin in (tuple, frozenset, list):
            item = self.of(arguments[0])
            listed = {"type": "array", "items": or_null(item) if item == CONSTANT else item}
            if _is_like(UpstreamKey, marks):
                return either(TEXT, listed)
            return either(item, listed) if _is_like(Names, marks) else listed
        if origin is dict:
            return {"type": "object", "additionalProperties": or_null(self.of(arguments[1], inherits=inherits))}
        if isinstance(annotation, type) and issubclass(annotation, Enum):
            return choice(list(annotation))
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return self.model(annotation, inherits=inherits)
        return CONSTANT if _is_like(Constant, marks) else _PLAIN.get(annotation, {}) | dict(_bounds(marks))


def reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def mapping(properties: Mapping[str, Schema]) -> Schema:
    """A key with nothing below it is null."""
    return {"type": ["object", "null"], "properties": dict(properties), "additionalProperties": False}


def choice(values: Sequence[str]) -> Schema:
    """To an editor, a `1` with no quotes is a number."""
    return {"enum": [*map(str, values), *(int(each) for each in values if str(each).isdigit())]}


def either(*shapes: Schema) -> Schema:
    each_once: list[Schema] = []
    for shape in (each for given in shapes for each in given.get("anyOf", [given])):
        each_once += [] if shape in each_once else [shape]
    return each_once[0] if len(each_once) == 1 else {"anyOf": each_once}


def or_null(shape: Schema) -> Schema:
    if "anyOf" in shape:
        return shape if any("$ref" in each for each in shape["anyOf"]) else either(shape, {"type": "null"})
    if "enum" in shape:
        return shape | {"enum": [*shape["enum"], None]}
    if "type" in shape:
        types = [shape["type"]] if isinstance(shape["type"], str) else shape["type"]
        return shape | {"type": list(dict.fromkeys([*types, "null"]))}
    return shape


def _is_like(alias: Any, marks: Sequence[Any]) -> bool:
    """Whether the marks hold the validator that gives that alias its shorthand."""
    return any(mark in marks for mark in get_args(alias) if isinstance(mark, BeforeValidator))


def _bounds(marks: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    for mark in marks:
        if isinstance(mark, FieldInfo):
            yield from _bounds(mark.metadata)
        yield from ((word, getattr(mark, name)) for name, word in _BOUNDS.items() if hasattr(mark, name))


def _default(value: Any) -> Schema:
    match value:
        case timedelta():
            hours = int(value.total_seconds() // 3600)
            return {"default": f"{hours}h" if hours % 24 else f"{value.days}d"}
        case Decimal():
            return {"default": float(value)}
        case frozenset() | tuple() if value:
            return {"default": sorted(map(str, value))}
        case str() if value:
            return {"default": str(value)}
        case bool() | int() | float():
            return {"default": value}
    return {}
