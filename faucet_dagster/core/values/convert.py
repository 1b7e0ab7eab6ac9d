"""Gives values a type, and marks each that would have to change to take it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.names import respelt
from faucet_dagster.core.types import NESTED, NUMBERS, kind
from faucet_dagster.core.values import json_text
from faucet_dagster.core.values.arrays import flags, offsets_of, only, rows_holding, trimmed, unnest, unwrapped
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.moments import as_temporal, moments_of
from faucet_dagster.core.values.numbers import as_number
from faucet_dagster.core.values.scalars import TEMPORALS, as_binary, read_scalars
from faucet_dagster.core.values.spell import to_json, to_text

_PLAIN = Form()


@dataclass(frozen=True, repr=False)
class Converted:
    """A value that missed its type is null, and its row is marked in `misfit`, which is None if none did."""

    values: pa.Array
    misfit: pa.BooleanArray | None = None

    def also_missed(self, rows: pa.BooleanArray | None) -> "Converted":
        if rows is None or not rows.true_count:
            return self
        return Converted(self.values, rows if self.misfit is None else pc.or_(self.misfit, rows))


def convert(
    values: pa.Array, came_as: CameAs, target: pa.DataType, form: Form = _PLAIN, *, declared: bool
) -> Converted:
    """The values in the `target` type. No value makes this raise.

    A `declared` type takes every spelling that loses nothing. An inferred or accepted one takes only its own kind.
    """
    if came_as is CameAs.TYPED and values.type == target:
        return Converted(values)
    if values.null_count == len(values):
        return Converted(pa.nulls(len(values), target))
    if pa.types.is_dictionary(target):
        decoded = convert(values, came_as, target.value_type, form, declared=declared)
        return Converted(decoded.values.dictionary_encode().cast(target), decoded.misfit)
    read = {CameAs.TEXT: _from_text, CameAs.JSON: _from_json, CameAs.TYPED: _from_typed}[came_as]
    return read(unwrapped(values), target, form, declared)


def with_other_keys(texts: pa.StringArray, target: pa.DataType) -> pa.BooleanArray | None:
    """The JSON values that hold, at any depth, a key for which `target` has no field. `convert` leaves those out."""
    if kind(target) == "list":
        elements, counts = unnest(json_text.items(texts))
        return _rows_with(with_other_keys(elements, target.value_type), counts)
    if kind(target) not in NESTED:
        return None
    pairs, counts = unnest(json_text.entries(texts))
    keys, values = pairs.flatten()
    if kind(target) == "map":
        return _rows_with(with_other_keys(values, target.item_type), counts)
    others = pc.and_not(values.is_valid(), pc.is_in(keys, pa.array(target.names, pa.string())))
    members = json_text.members(texts, target.names)
    found = [_rows_with(others, counts), *(with_other_keys(members[field.name], field.type) for field in target)]
    marked = [rows for rows in found if rows is not None]
    return reduce(pc.or_, marked) if marked else None


def _compared(came: pa.Array, values: pa.Array) -> Converted:
    """Whatever had a value and now has none is a misfit."""
    if values.null_count == came.null_count:
        return Converted(values)
    return Converted(values, pc.and_(came.is_valid(), values.is_null()))


def _from_text(texts: pa.StringArray, target: pa.DataType, form: Form, declared: bool) -> Converted:
    if kind(target) in NESTED | {"json"}:
        result = _from_unchecked_json(texts, target, declared)
    else:
        result = _compared(texts, read_scalars(texts, target, form, declared=declared))
    if declared and result.misfit is not None:
        # A blank cell is an empty one, to any type but text.
        return Converted(result.values).also_missed(pc.and_kleene(result.misfit, pc.not_equal(trimmed(texts), "")))
    return result


def _from_unchecked_json(texts: pa.StringArray, target: pa.DataType, declared: bool, form: Form = _PLAIN) -> Converted:
    valid, broken = json_text.parsed(texts)
    return _from_json(valid, target, form, declared).also_missed(broken)


def _from_json(texts: pa.StringArray, target: pa.DataType, form: Form, declared: bool) -> Converted:
    name = kind(target)
    if name == "json":
        return Converted(pa.ExtensionArray.from_storage(target, texts.cast(target.storage_type)))
    if name not in NESTED:
        return _compared(texts, _json_scalars(texts, target, form, declared))
    held = json_text.unwrap_strings(texts) if declared else texts
    if name == "list":
        result = _as_list(json_text.items(held), CameAs.JSON, target, declared)
    elif name == "map":
        result = _as_map(json_text.entries(held), CameAs.JSON, target, declared)
    else:
        fields = json_text.struct_members(held, target.names)
        result = _as_struct(fields, json_text.is_object(held), CameAs.JSON, target, declared)
    return result.also_missed(_compared(texts, result.values).misfit)


def _json_scalars(texts: pa.StringArray, target: pa.DataType, form: Form, declared: bool) -> pa.Array:
    name, strings = kind(target), json_text.is_string(texts)
    if name in NUMBERS:
        values = as_number(json_text.numbers(texts), target, declared=declared)
        if declared and strings.true_count:
            spelt = read_scalars(json_text.unquote(only(texts, strings)), target, form, declared=True)
            return pc.coalesce(values, spelt)
        return values
    if declared and name != "binary":
        wanted = pc.invert(pc.or_(json_text.is_object(texts), json_text.is_array(texts)))
    else:
        wanted = pc.invert(strings) if name == "boolean" else strings
    return read_scalars(json_text.unquote(only(texts, wanted)), target, form, declared=declared)


def _from_typed(values: pa.Array, target: pa.DataType, form: Form, declared: bool) -> Converted:
    own, name = kind(values.type), kind(target)
    if own == "json":
        return _from_unchecked_json(values.storage.cast(pa.string()), target, declared, form)
    if own == "string" and (declared or name == "string"):
        return _from_text(values, target, form, declared)
    if own == name == "list":
        return _as_list(values, CameAs.TYPED, target, declared)
    if own == name == "map":
        return _as_map(values, CameAs.TYPED, target, declared)
    if own == name == "struct":
        fields = respelt(dict(zip(values.type.names, values.flatten(), strict=True)), target.names)
        return _as_struct(fields, values.is_valid(), CameAs.TYPED, target, declared)
    if name == "json" or (declared and own in NESTED):
        return _from_json(to_json(values), target, _PLAIN, declared)
    return _compared(values, _typed_scalars(values, target, declared))


def _typed_scalars(values: pa.Array, target: pa.DataType, declared: bool) -> pa.Array:
    own, name = kind(values.type), kind(target)
    if values.type == target:
        return values
    if own == name == "binary":
        return as_binary(values, target)
    if own in TEMPORALS and name in TEMPORALS:
        return as_temporal(moments_of(values), target, declared=declared)
    if pa.types.is_signed_integer(values.type) and target == pa.int64():
        return values.cast(target)
    if own in NUMBERS and name in NUMBERS:
        # A number's type says nothing of its spelling, so 12.0 is a whole number even where nothing was declared.
        return as_number(to_text(values), target, declared=declared or name == "integer")
    if declared and (name == "string" or "binary" not in (own, name)):
        return read_scalars(to_text(values), target, _PLAIN, declared=True)
    return pa.nulls(len(values), target)


def _as_struct(
    fields: Mapping[str, pa.Array], present: pa.BooleanArray, came_as: CameAs, target: pa.DataType, declared: bool
) -> Converted:
    if not target.num_fields:
        return Converted(only(pa.repeat(pa.scalar({}, target), len(present)), present))
    absent = pa.nulls(len(present))
    children = [convert(fields.get(field.name, absent), came_as, field.type, declared=declared) for field in target]
    result = Converted(
        pa.StructArray.from_arrays([child.values for child in children], fields=list(target), mask=pc.invert(present))
    )
    for child in children:
        result = result.also_missed(child.misfit)
    return result


def _as_list(lists: pa.Array, came_as: CameAs, target: pa.DataType, declared: bool) -> Converted:
    sized = pa.types.is_fixed_size_list(target)
    fitting = only(lists, pc.equal(pc.list_value_length(lists), target.list_size)) if sized else lists
    elements, counts = unnest(fitting)
    inner = convert(elements, came_as, target.value_type, declared=declared)
    offsets = offsets_of(counts, fitting.is_valid())
    values = pa.ListArray.from_arrays(offsets, inner.values, pa.list_(target.value_field))
    return _compared(lists, values if values.type == target else values.cast(target)).also_missed(
        _rows_with(inner.misfit, counts)
    )


def _as_map(maps: pa.MapArray, came_as: CameAs, target: pa.DataType, declared: bool) -> Converted:
    pairs, counts = unnest(maps)
    keys, items = pairs.flatten()
    # JSON can only write a key as a string, whatever its type.
    keys = convert(keys, CameAs.TYPED, target.key_type, declared=declared or came_as is CameAs.JSON).values
    if (keyless := _rows_with(keys.is_null(), counts)) is not None:
        return _as_map(only(maps, pc.invert(keyless)), came_as, target, declared).also_missed(keyless)
    inner = convert(items, came_as, target.item_type, declared=declared)
    values = pa.MapArray.from_arrays(offsets_of(counts, maps.is_valid()), keys, inner.values, target)
    return Converted(values, _rows_with(inner.misfit, counts))


def _rows_with(marked: pa.BooleanArray | None, counts: NDArray[np.int64]) -> pa.BooleanArray | None:
    """The rows that hold a marked element, if any does."""
    return pa.array(rows_holding(flags(marked), counts)) if marked is not None and marked.true_count else None
