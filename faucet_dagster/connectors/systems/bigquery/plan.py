"""Decides which column of a table takes each column of a load, and how the table must change for that."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from faucet_dagster.connectors.protocol import Load
from faucet_dagster.connectors.systems.bigquery.names import Table, is_column_name
from faucet_dagster.connectors.systems.bigquery.resources import Field, Resource, fields_of
from faucet_dagster.connectors.systems.bigquery.types import (
    Typing,
    arrow_field,
    bare,
    is_repeated,
    is_writable,
    type_of,
)
from faucet_dagster.connectors.writing.fitting import MisfitError
from faucet_dagster.connectors.writing.row_fitter import can_take
from faucet_dagster.connectors.writing.widening import matches
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import type_name

OUR_LABELS = {"made_by": "faucet_dagster"}
CURE = (
    "Give it the column's type with a `cast` transform, or drop the table and run with --full-refresh "
    "(which alone keeps the table's types)."
)
# The only changes of type that BigQuery makes in place and that change no value.
_WIDER = ["INT64", "NUMERIC", "BIGNUMERIC"]


@dataclass(frozen=True)
class Existing:
    """The target as it is now. One that is missing has no fields."""

    fields: Sequence[Field] = ()
    is_ours: bool = True

    @classmethod
    def of(cls, resource: Resource | None, table: Table) -> "Existing":
        if resource is None:
            return cls()
        if resource.get("type", "TABLE") != "TABLE":
            raise RunError(f"cannot write {table}: it is a view, a snapshot or an external table. Name a plain table.")
        is_ours = OUR_LABELS.items() <= (resource.get("labels") or {}).items()
        return cls(fields_of(resource), is_ours)

    def named(self, names: list[str]) -> list[Field | None]:
        places = matches(names, [field["name"] for field in self.fields])
        return [None if place is None else self.fields[place] for place in places]

    def grown(self, old: Field, new: Field) -> Field:
        """A column with the nested fields that only `new` has, and if it is ours in the wider of two number types."""
        types = type_of(old), type_of(new)
        if self.is_ours and set(types) <= set(_WIDER) and not (is_repeated(old) or old.get("precision")):
            return old | {"type": max(types, key=_WIDER.index)}
        return with_new_fields(old, new)


def with_new_fields(old: Field, new: Field) -> Field:
    if not (type_of(old) == type_of(new) == "RECORD"):
        return old
    places = matches([each["name"] for each in old["fields"]], [each["name"] for each in new["fields"]])
    pairs = zip(old["fields"], places, strict=True)
    kept = [each if place is None else with_new_fields(each, new["fields"][place]) for each, place in pairs]
    return old | {"fields": kept + [each for place, each in enumerate(new["fields"]) if place not in places]}


def fields_for_load(load: Load, existing: Existing, typing: Typing, table: Table) -> dict[int, Field]:
    """By its place, the field that takes each column of the load. One with no type yet, and no field, is left out."""
    result = {}
    for place, (column, old) in enumerate(zip(load.schema, existing.named(load.schema.names), strict=True)):
        new = _field_for(column, typing, table)
        field = existing.grown(old, new) if old and new else old or new
        if field is None:
            continue
        if not (old or is_column_name(column.name)):
            raise RunError(
                f"cannot write {table}: column {place + 1} has a name that BigQuery does not allow. Use `rename` or "
                "`keys_case: snake`. A name has up to 300 letters, digits, spaces and _ - & % = + : ' < > # |."
            )
        if not is_writable(field):
            raise RunError(
                f"cannot write {table}: its column '{field['name']}' has a GEOGRAPHY, an INTERVAL, a RANGE or nested "
                "JSON, which cannot be loaded here. Load it into a STRING column, or `drop` it from the rows."
            )
        if not can_take(arrow_field(field).type, column.type):
            held = type_name(arrow_field(field).type)
            raise RunError(
                f"cannot write {table}: its column '{field['name']}' ({held}) cannot hold a "
                f"{type_name(column.type)}. {CURE}"
            )
        result[place] = field
    names = {field["name"] for field in result.values()}
    for old in existing.fields:
        if old.get("mode") == "REQUIRED" and not old.get("defaultValueExpression") and old["name"] not in names:
            raise RunError(f"cannot write {table}: its column '{old['name']}' is required. Add it, with `derive`.")
    return result


def key_names(load: Load, fields: dict[int, Field], table: Table) -> list[str]:
    found = [None if place is None else fields.get(place) for place in matches(list(load.key), load.schema.names)]
    if None in found:
        raise RunError(f"cannot merge into {table}: the rows lack a column of the key. Check `key`.")
    for field in filter(None, found):
        if is_repeated(field) or type_of(field) in ("JSON", "RECORD"):
            raise RunError(f"cannot merge into {table}: BigQuery cannot compare '{field['name']}'. Use another `key`.")
    return [field["name"] for field in filter(None, found)]


def target_fields(staged: Sequence[Field], existing: Existing, table: Table) -> list[Field]:
    """The field that takes each staged column when the load is published, as the table may have changed by then."""
    result = []
    for new, old in zip(staged, existing.named([field["name"] for field in staged]), strict=True):
        field = existing.grown(old, new) if old else new
        types = type_of(new), type_of(field)
        is_wider = set(types) <= set(_WIDER) and _WIDER.index(types[0]) < _WIDER.index(types[1])
        if bare(field) | {"name": "", "type": types[0] if is_wider else types[1]} != bare(new) | {"name": ""}:
            raise RunError(
                f"cannot write {table}: its column '{field['name']}' changed while the rows were staged. Run again.",
                retryable=True,
            )
        result.append(field)
    return result


def _field_for(column: pa.Field, typing: Typing, table: Table) -> Field | None:
    try:
        return typing.field_for(column.name, column.type)
    except MisfitError:
        raise RunError(
            f"cannot write {table}: BigQuery has no type for the column '{column.name}' ({type_name(column.type)}). "
            "Make it a string with a `cast` transform, or `drop` it."
        ) from None
