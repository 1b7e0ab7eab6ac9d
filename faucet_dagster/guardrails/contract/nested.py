"""Judges what is nested in a column: a struct's fields and a list's items. No value is changed."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.page import Column, any_of
from faucet_dagster.core.types import JSON, NESTED, DeclaredType, kind, struct_path
from faucet_dagster.core.values.arrays import flags, rows_holding, unnest
from faucet_dagster.core.values.convert import Converted, convert
from faucet_dagster.guardrails.contract.config import Terms
from faucet_dagster.guardrails.predicates import failing

_OF_ANYTHING = {"list": pa.list_(JSON), "struct": pa.struct([("_", JSON)]), "map": pa.map_(pa.string(), JSON)}


def broken_inside(terms: Terms, values: pa.Array) -> pa.BooleanArray:
    """Marks each value that holds one that breaks its terms."""
    return any_of(_breaches(terms, values), len(values))


def _breaches(terms: Terms, values: pa.Array) -> Iterator[pa.BooleanArray]:
    if terms.fields:
        structs = _opened(values, pa.struct([(field.name, JSON) for field in terms.fields]))
        yield pc.and_(values.is_valid(), structs.is_null())
        for field in terms.fields:
            keys = struct_path(structs.type, (field.name,))
            member = pc.struct_field(structs, list(keys)) if keys else pa.nulls(len(values))
            yield pc.and_(structs.is_valid(), _broken(field, member))
    if terms.items:
        lists = _opened(values, _OF_ANYTHING["list"])
        yield pc.and_(values.is_valid(), lists.is_null())
        items, counts = unnest(lists)
        yield pa.array(rows_holding(flags(_broken(terms.items, items)), counts))


def _broken(terms: Terms, values: pa.Array) -> pa.BooleanArray:
    read = _as_declared(values, terms.type)
    limits = (failing(rule.name, rule.argument, read.values.type)(Column(read.values)) for rule in terms.rules.values())
    misfits = () if read.misfit is None else (read.misfit,)
    return any_of((*misfits, *limits, *_breaches(terms, values)), len(values))


def _as_declared(values: pa.Array, declared: DeclaredType | None) -> Converted:
    if declared is None or declared.admits(values.type):
        return Converted(values)
    target = _OF_ANYTHING[declared.name] if declared.name in NESTED else declared.for_column(values.type)
    return convert(values, CameAs.TYPED, target, declared=True)


def _opened(values: pa.Array, shape: pa.DataType) -> pa.Array:
    """Mixed values that are not of that shape become null."""
    return values if kind(values.type) == kind(shape) else convert(values, CameAs.TYPED, shape, declared=True).values
