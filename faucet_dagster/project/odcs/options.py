"""A property's types and its `logicalTypeOptions`, as the terms of a contract field."""

import re

import pyarrow as pa
from pydantic_core import PydanticCustomError

from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import DeclaredType
from faucet_dagster.guardrails.comparison import ordering
from faucet_dagster.guardrails.contract.formats import TextFormat
from faucet_dagster.guardrails.patterns import valid_pattern
from faucet_dagster.project.odcs.entries import Shortfall, choice, flag, made, number, text
from faucet_dagster.project.odcs.types import INTEGER_FORMATS, LOGICAL_TYPES, ColumnType, of_integer_format, of_physical
from faucet_dagster.project.settings.setting import Setting

Terms = dict[str, Setting]
"""By the keys of a contract field."""

NUMERIC = ("integer", "float", "decimal", "number")
TEMPORAL = ("date", "time", "timestamp", "timestamptz")
BOUNDS = {"minimum": "min", "maximum": "max", "exclusiveMinimum": "exclusive_min", "exclusiveMaximum": "exclusive_max"}
_LENGTHS = {"minLength": "min_length", "maxLength": "max_length", "minItems": "min_length", "maxItems": "max_length"}
_OTHERS = ("pattern", "format", "timezone", "defaultTimezone", "required", "multipleOf", "uniqueItems")
_BEYOND_US = dict.fromkeys(("minProperties", "maxProperties"), "the keys of an object are not counted.")
_ISO_FORM = re.compile(r"(yyyy-MM-dd)?(( |'T'|T)?HH:mm:ss(\.S+)?[XZx]*)?")
_UTC = ("", "utc", "etc/utc", "z", "gmt")


def terms_of(prop: Setting, shortfall: Shortfall) -> Terms:
    options = prop.get("logicalTypeOptions") or prop.holding({})
    shortfall.add_others(options, (*BOUNDS, *_LENGTHS, *_OTHERS), _BEYOND_US)
    typed = _type(prop, options, shortfall)
    origin = prop.get("physicalType") or prop
    terms = {key: made(origin, limit) for key, limit in typed.limits.items()}
    if typed.name:
        terms["type"] = made(prop.get("logicalType") or origin, typed.name)
    for key, limit in (*_bounds(options, typed).items(), *_lengths(options).items()):
        tighter = max if "min" in key else min
        terms[key] = tighter(limit, terms[key], key=number) if key in terms else limit
    if (pattern := options.get("pattern")) and is_usable(pattern, shortfall):
        terms["pattern"] = pattern
    if written := options.get("format"):
        terms |= _format(written, typed, shortfall)
    if (zone := options.get("defaultTimezone")) and text(zone).lower() not in _UTC:
        shortfall.add(zone, "a time with no zone is taken as UTC. Convert it with a derive.")
    return terms


def is_usable(pattern: Setting, shortfall: Shortfall) -> bool:
    """ODCS has JavaScript's patterns, which can do more than RE2's."""
    try:
        valid_pattern(text(pattern))
    except PydanticCustomError:
        if not re.search(r"\(\?<?[=!]|\\[1-9kuc]|\{[0-9,]{4,}\}", text(pattern)):
            raise pattern.error("this is not a regular expression. Check its brackets and backslashes.") from None
        shortfall.add(pattern, "RE2 has no lookaround, backreference, \\u or count over 1000. Write it without.")
        return False
    return True


def _type(prop: Setting, options: Setting, shortfall: Shortfall) -> ColumnType:
    logical, written = choice(prop.get("logicalType"), LOGICAL_TYPES), prop.get("physicalType")
    typed, form = of_physical(text(written)), text(options.get("format"))
    is_opaque = logical == "object" and not (prop.get("properties") or options.entries)
    if written and not typed.name:
        rest = f"The value is held to its logicalType, {logical}" if logical and not is_opaque else "Any value passes"
        shortfall.add(written, f"this type is not known. {rest}.")
    if written and is_opaque:
        return typed  # Generators write `object` for each type of a database's own.
    if logical and typed.kind not in LOGICAL_TYPES[logical]:
        if written and typed.name and (logical, typed.kind) not in (("integer", "decimal"), ("integer", "number")):
            shortfall.add(written, f"the value is held to its logicalType, {logical}, and not stored as this.")
        typed = ColumnType(LOGICAL_TYPES[logical][0])
    if typed.kind == "date" and "H" in form:
        typed = ColumnType("timestamp" if "y" in form else "time")
    if flag(zoned := options.get("timezone")) and zoned and typed.kind != "timestamptz":
        if typed.kind == "timestamp":
            return ColumnType("timestamptz")
        shortfall.add(zoned, "only a timestamp keeps its zone.")
    if logical == "integer" and form:
        return of_integer_format(choice(options.get("format"), INTEGER_FORMATS))
    return ColumnType("float") if typed.kind == "number" and form in ("f32", "f64") else typed


def _bounds(options: Setting, typed: ColumnType) -> Terms:
    bounds = {key: bound for name, key in BOUNDS.items() if (bound := options.get(name))}
    for key in ("min", "max"):
        # In ODCS 3.0 it is a flag on the inclusive one.
        if text(bounds.get(f"exclusive_{key}")).lower() in ("true", "false"):
            marker = bounds.pop(f"exclusive_{key}")
            if flag(marker) and key not in bounds:
                raise marker.error(f"this needs a {key}imum beside it. Add one, or write the bound here.")
            if flag(marker):
                bounds[f"exclusive_{key}"] = bounds.pop(key)
    if typed.kind in NUMERIC:
        return {key: made(bound, number(bound)) for key, bound in bounds.items()}
    for bound in bounds.values() if typed.name else ():
        try:
            ordering("gte", text(bound), DeclaredType.parse(str(typed.name)).exact or pa.null())
        except RunError:
            cure = "Write it as 2024-12-31, 2024-12-31 23:59:00 or 23:59:00" if typed.kind in TEMPORAL else "Remove it"
            raise bound.error(f"this is no bound for a {typed.name}. {cure}.") from None
    return bounds


def _lengths(options: Setting) -> Terms:
    return {key: length for name, key in _LENGTHS.items() if (length := options.get(name))}


def _format(written: Setting, typed: ColumnType, shortfall: Shortfall) -> Terms:
    form = text(written)
    if typed.kind in TEMPORAL:
        if not _ISO_FORM.fullmatch(form):
            cure = "If the input's form is ambiguous, give the source a date_format."
            shortfall.add(written, f"values are read in the form that their column has, and written as ISO's. {cure}")
        return {}
    if (typed.kind in NUMERIC and form.lower() in (*INTEGER_FORMATS, "f32", "f64")) or form in ("password", "binary"):
        return {}
    known = "base64" if form == "byte" else form.lower()
    if typed.kind in ("string", "") and known in tuple(TextFormat):
        return {"format": made(written, known)}
    shortfall.add(written, "this format is not known. Give a pattern.")
    return {}
