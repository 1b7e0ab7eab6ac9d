"""Values in the type of their column, and the rows whose value would have to change to take it."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.tables.refusals import isolated
from faucet_dagster.connectors.writing.fitting import MisfitError, fitted
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.bits import Flags
from faucet_dagster.core.types import NUMBERS, element_type, kind
from faucet_dagster.core.values.arrays import flags, matches, offsets_of, only, rows_holding, spread, unnest, unwrapped
from faucet_dagster.core.values.convert import convert
from faucet_dagster.core.values.numbers import as_number
from faucet_dagster.core.values.spell import to_text

# 007 and +47 are text, and would not come back from a number.
_NUMERAL = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?"


def exactly(values: pa.Array, to: pa.DataType) -> pa.Array:
    """The values in another type, with null for each that would be rounded, cut or changed in any other way."""
    with suppress(MisfitError):
        return fitted(values, to)
    values = unwrapped(values)
    own, wanted = kind(values.type), kind(to)
    if own == wanted == "list" and not pa.types.is_fixed_size_list(to):
        items, counts = unnest(values)
        inner = exactly(items, to.value_type)
        present = flags(values.is_valid()) & ~rows_holding(lost(items, inner), counts)
        return pa.ListArray.from_arrays(offsets_of(counts, pa.array(present)), inner)
    if own == wanted and own in ("struct", "map"):
        return _row_by_row(values, to)
    if own != wanted and "binary" in (own, wanted) and wanted != "json":
        return pa.nulls(len(values), to)
    if wanted == "string":
        return to_text(values)
    if to == pa.float32():
        return _single(exactly(values, pa.float64()))
    if wanted in NUMBERS and own in (*NUMBERS, "string"):
        texts = to_text(values)
        return as_number(only(texts, matches(texts, _NUMERAL)), to, declared=wanted != "float")
    if wanted in NUMBERS and own == "boolean":
        return exactly(values.cast(pa.int8()), to)
    return convert(values, CameAs.TYPED, to, declared=True).values


def lost(before: pa.Array, after: pa.Array) -> Flags:
    """The values that a conversion has made null."""
    if before.null_count == after.null_count:
        return np.zeros(len(before), bool)
    return flags(before.is_valid()) & flags(after.is_null())


def as_deep_as(values: pa.DataType, held: pa.DataType) -> pa.DataType:
    """An array column takes any number of dimensions."""
    if kind(values) == kind(held) == "list" and kind(values.value_type) == "list":
        return pa.list_(as_deep_as(values.value_type, pa.list_(element_type(held))))
    return held


def anywhere(values: pa.Array, test: Callable[[pa.Array], pa.BooleanArray]) -> Flags:
    """The rows for whose value, or any item of whose list, a test holds."""
    if kind(values.type) != "list":
        return flags(test(values))
    items, counts = unnest(values)
    return rows_holding(anywhere(items, test), counts)


def _single(doubles: pa.Array) -> pa.Array:
    """19.99 fits, since it is the number that comes back."""
    singles = doubles.cast(pa.float32(), safe=False)
    prints_same = pc.equal(singles.cast(pa.string()).cast(pa.float64()), doubles)
    return only(singles, pc.or_(pc.or_(prints_same, pc.equal(singles, doubles)), pc.is_nan(doubles)))


def _row_by_row(values: pa.Array, to: pa.DataType) -> pa.Array:
    pieces = [pa.nulls(0, to)]

    def attempt(start: int, stop: int) -> str | None:
        try:
            pieces.append(fitted(values[start:stop], to))
        except MisfitError:
            return "misfit"
        return None

    fits = np.ones(len(values), bool)
    fits[list(isolated(len(values), attempt))] = False
    return spread(pa.concat_arrays(pieces), pa.array(fits))
