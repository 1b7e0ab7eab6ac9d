"""Decides the contract and the checks. They hold no value of the input, so none can be personal or go out of date."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.adoption.init.masks import Masks, can_be_written
from faucet_dagster.adoption.init.people import names_personal_data, names_sensitive_data
from faucet_dagster.adoption.init.sample import Sample, SampledColumn
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.names import check_name, words
from faucet_dagster.core.types import NESTED, NUMBERS, kind
from faucet_dagster.guardrails.contract.config import check_name_of
from faucet_dagster.guardrails.masking.config import Action

MAX_FIELDS = 500
_MOST_SIGN_CHECKS = 5
_TELLING_ROWS = 100
_MEASURES = frozenset(words("amount price cost total rate weight score balance fee"))
_NEVER_NEGATIVE = frozenset(words("age qty quantity count price weight duration"))
_SCALARS = (*NUMBERS, "string", "boolean", "date", "time", "timestamp", "timestamptz", "binary")


@dataclass(frozen=True)
class Entry:
    """An item of a list in the pipeline file."""

    settings: dict[str, Any]
    comment: str = ""


@dataclass(frozen=True)
class Terms:
    """`left_out` are the columns that the contract does not name."""

    fields: list[Entry]
    checks: list[Entry]
    left_out: int


def decide_terms(sample: Sample, masks: Masks, name: str) -> Terms:
    key = _key(sample, name)
    named: dict[str, SampledColumn] = {}
    for column in sample.columns:
        if can_be_written(column.name) and (len(named) < MAX_FIELDS or column.name in key):
            named.setdefault(check_name_of(column.name.strip()), column)  # A field is a check, with its own name.
    fields = [_field(column, sample, masks, key) for column in named.values()]
    checks = {check_name(f"{each.settings.get('field')}_{rule}"): each for rule, each in _checks(sample, masks, key)}
    return Terms(fields, [each for its, each in checks.items() if its not in named], len(sample.columns) - len(named))


def _key(sample: Sample, name: str) -> tuple[str, ...]:
    """The table's own, else a column named like one, in which no value is missing or repeated."""
    full = [each for each in sample.columns if each.filled == sample.rows and can_be_written(each.name)]
    if sample.key:
        return sample.key if set(sample.key) <= {column.name for column in full} else ()
    for column in full if sample.rows else ():
        *about, last = words(column.name) or [""]
        is_own = not about or about[-1] in (name.split("_")[-1], name.split("_")[-1].removesuffix("s"))
        is_named = last in ("id", "uuid") and is_own and kind(column.type) in ("integer", "string")
        if is_named and len(pc.unique(column.values())) == sample.rows:
            return (column.name,)
    return ()


def _field(column: SampledColumn, sample: Sample, masks: Masks, key: tuple[str, ...]) -> Entry:
    settings: dict[str, Any] = {"name": column.name.strip()}
    comments = []
    seen = _type(column, masks)
    if (column.name,) in masks.fields:
        settings["type"] = "list" if kind(column.type) == "list" else "string"
        if kind(column.type) == "json":  # Its lists stay lists, and the rest becomes text.
            del settings["type"]
    elif seen and (sample.is_whole or column.came_as is CameAs.TYPED or seen == "string"):
        settings["type"] = seen
    elif seen:
        comments.append(f"{seen} so far")
    if column.name in key and (sample.is_whole or sample.key):
        settings |= {"required": True} | ({"primary_key": True} if sample.key else {})
    if (column.name,) not in masks.fields and names_sensitive_data(column.name):
        comments.append("sensitive, and not masked")
    elif (column.name,) not in masks.fields and seen == "string" and names_personal_data(column.name):
        comments.append("not masked, as it seems to identify nobody")
    return Entry(settings, "; ".join(comments))


def _type(column: SampledColumn, masks: Masks) -> str | None:
    """The widest that still says something, and none that would change a value."""
    holds, is_typed = kind(column.type), column.came_as is CameAs.TYPED
    if holds in NESTED or holds == "json":
        # A pattern makes a map `json`, and a declared type would keep the keys of an object that is masked whole.
        return None if column.name in masks.keyed_by_values or (holds == "map" and masks.keys) else holds
    if holds not in _SCALARS or (getattr(column.type, "unit", None) == "ns" and not is_typed):
        return None
    if column.type in (pa.uint64(), pa.float32(), pa.float16()):
        return "number"
    may_get_fractions = not is_typed and column.filled < _TELLING_ROWS and _MEASURES & set(words(column.name))
    return "number" if holds == "integer" and may_get_fractions else holds


def _checks(sample: Sample, masks: Masks, key: tuple[str, ...]) -> Iterator[tuple[str, Entry]]:
    def warning(column: str | None, rule: str, argument: int | None = None) -> tuple[str, Entry]:
        subject = {"field": column.strip()} if column else {}
        return rule, Entry(subject | {"rule": rule if argument is None else {rule: argument}, "on_failure": "warn"})

    yield warning(None, "min_rows", 1)
    if len(key) == 1 and getattr(masks.fields.get(key), "action", None) is not Action.REDACT:
        yield warning(key[0], "unique")
    signed = [column for column in sample.columns if (column.name,) not in masks.fields and _is_never_negative(column)]
    yield from (warning(column.name, "gte", 0) for column in signed[:_MOST_SIGN_CHECKS])


def _is_never_negative(column: SampledColumn) -> bool:
    """By its name, and in the sample."""
    is_named = can_be_written(column.name) and (words(column.name) or [""])[-1] in _NEVER_NEGATIVE
    if not (is_named and kind(column.type) in NUMBERS):
        return False
    return not pc.any(pc.match_substring_regex(column.values(), r"(?i)^\s*[-−]|nan")).as_py()
