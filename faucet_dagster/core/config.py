"""The base of every block in a pipeline file."""

import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import EnumType
from functools import cache
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    model_validator,
)
from pydantic_core import PydanticCustomError

from faucet_dagster.core.errors import Place, nearest
from faucet_dagster.core.types import DeclaredType

SECRET_REFERENCE = re.compile(r"\$\{(env|file):([^{}]+)\}")


class Unquoted(str):
    """A YAML scalar with no quotes. It stays as it was typed until a model asks for a number or a boolean."""

    __slots__ = ()


def refusal(message: str, *at: str | int) -> PydanticCustomError:
    """What a validator raises. `at` leads from the model being validated to the spot at fault."""
    place: Place = at
    return PydanticCustomError("refusal", "{message}", {"at": place, "message": message})


class Block(BaseModel):
    """Frozen, closed to unknown keys, and never quoting its input in an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_wrong_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            known = _keys_of(cls)
            for key in data:
                if key not in known:
                    raise refusal(f"unknown key '{key}'. {_cure_for_key(str(key), known)}", str(key))
            for name, field in cls.model_fields.items():
                if isinstance(field.annotation, EnumType) and field.is_required() and name not in data:
                    choices = ", ".join(map(str, field.annotation.__members__.values()))
                    raise refusal(f"{name} is missing. Add it. Use one of: {choices}.", name)
        return data


def _cure_for_key(key: str, known: frozenset[str]) -> str:
    """Inside { }, YAML ends a value at a comma, and takes the rest for a key."""
    is_a_rest = ")" in key and "(" not in key
    return 'Put a value with a comma in quotes, as in "decimal(10,2)".' if is_a_rest else nearest(key, known)


@cache
def _keys_of(block: type[Block]) -> frozenset[str]:
    return frozenset(field.alias or name for name, field in block.model_fields.items())


def _as_typed(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, int | float | Decimal) else value


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
"""A list of names, or one name alone."""

Constant = Annotated[str, BeforeValidator(_as_typed)]
"""A value as it was typed. It gets its type from the column that it is compared with."""

Constants = tuple[Annotated[Constant, BeforeValidator(lambda value: "null" if value is None else value)], ...]


def _as_declared_type(value: Any) -> DeclaredType:
    if isinstance(value, DeclaredType):
        return value
    try:
        return DeclaredType.parse(str(value))
    except ValueError as error:
        raise refusal(str(error)) from None


TypeName = Annotated[
    DeclaredType,
    PlainValidator(_as_declared_type, json_schema_input_type=str),
    PlainSerializer(lambda declared: declared.name),
]
