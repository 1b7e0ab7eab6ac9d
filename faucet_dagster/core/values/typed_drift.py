"""Compares the type that a source gives a column with the accepted one, through structs, lists and maps."""

import pyarrow as pa

from faucet_dagster.core.names import respelt
from faucet_dagster.core.types import kind, value_type, widens
from faucet_dagster.core.values.nested_types import elements_of, fields_of, with_elements, with_fields


def read_type(accepted: pa.DataType, own: pa.DataType, *, widen: bool) -> pa.DataType:
    """The type to read the column as: its own, wherever that is no change to the accepted one."""
    old, new = kind(accepted), kind(own)
    if old == "null":
        return own
    if old == new == "struct":
        known, found = fields_of(accepted), respelt(fields_of(own), accepted.names)
        fields = {
            key: read_type(known.get(key, pa.null()), found.get(key, pa.null()), widen=widen) for key in known | found
        }
        return with_fields(own, fields)
    if _are_like_containers(accepted, own):
        return with_elements(own, read_type(elements_of(accepted), elements_of(own), widen=widen))
    accepted, value = value_type(accepted), value_type(own)
    if widens(accepted, value):
        return own if widen else accepted
    if old == new == "decimal" and value.scale < accepted.scale:
        return accepted
    return own if old == new != "map" else accepted


def needed_type(accepted: pa.DataType, own: pa.DataType) -> pa.DataType:
    """The accepted type wherever the column's own fits in it, and its own elsewhere."""
    if kind(accepted) == kind(own) == "struct":
        known, found = fields_of(accepted), respelt(fields_of(own), accepted.names)
        fields = {key: needed_type(known.get(key, pa.null()), found[key]) for key in known | found if key in found}
        return with_fields(accepted, fields)
    if _are_like_containers(accepted, own):
        return with_elements(accepted, needed_type(elements_of(accepted), elements_of(own)))
    return accepted if _fits(value_type(own), value_type(accepted)) else own


def _fits(own: pa.DataType, accepted: pa.DataType) -> bool:
    """By the user's types: a width or a unit is no part of one, nor are the digits before a decimal's point."""
    if kind(own) == kind(accepted):
        return kind(own) != "map" and not widens(accepted, own)
    return kind(own) == "null" or kind(accepted) == "json" or widens(own, accepted)


def _are_like_containers(accepted: pa.DataType, own: pa.DataType) -> bool:
    if kind(accepted) == kind(own) == "map":
        return kind(accepted.key_type) == kind(own.key_type)
    return kind(accepted) == kind(own) == "list"
