"""Turns what a model refuses into messages with a file, a line and a cure."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from faucet_dagster.core.errors import ConfigError, Place, nearest

MAX_PROBLEMS_SHOWN = 10

_Model = TypeVar("_Model", bound=BaseModel)
_EXPECTED = {
    **dict.fromkeys(("model_type", "dict_type"), "keys with values, each as key: value on a line of its own"),
    **dict.fromkeys(("tuple_type", "list_type"), "a list, with each item after a '-' or all inside [ ]"),
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "a whole number"),
    **dict.fromkeys(("decimal_parsing", "decimal_type", "float_parsing", "float_type"), "a number, such as 0.95"),
    **dict.fromkeys(("bool_parsing", "bool_type"), "true or false"),
    "string_type": "one value, in quotes if it holds { or [",
    **dict.fromkeys(("too_short", "string_too_short"), "something here, or remove the key"),
}


def validated(model: type[_Model], data: Any, describe: Callable[[Place, str], str]) -> _Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        details = error.errors(include_url=False)
    # A list whose every item is refused is also too short, which says nothing more.
    causes = [each for each in details if not any(_is_inside(other, each) for other in details)]
    problems = dict.fromkeys(describe(*_problem(each)) for each in causes[:MAX_PROBLEMS_SHOWN])
    raise ConfigError("\n".join(problems))


def _is_inside(inner: ErrorDetails, outer: ErrorDetails) -> bool:
    return len(inner["loc"]) > len(outer["loc"]) and inner["loc"][: len(outer["loc"])] == outer["loc"]


def _problem(error: ErrorDetails) -> tuple[Place, str]:
    at, context = tuple(step for step in error["loc"] if step != "[key]"), error.get("ctx", {})
    match error["type"]:
        case "refusal":
            return (*at, *context["at"]), context["message"]
        case "missing":
            return at, f"{at[-1]} is missing. Add it."
        case "enum" | "literal_error":
            choices = re.findall(r"'([^']*)'", context["expected"])
            return at, f"this is not a valid choice. {nearest(str(error['input']), choices)}"
        case known if known in _EXPECTED:
            return at, f"write {_EXPECTED[known]}."
    return at, f"{error['msg'].replace('Input should', 'it should').removeprefix('Value error, ')}."
