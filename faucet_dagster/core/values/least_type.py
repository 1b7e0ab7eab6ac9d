"""What a survey remembers of numbers and dates, and the least type that holds them."""

import re
from collections.abc import Set
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.types import MAX_DIGITS, NUMBERS, kind
from faucet_dagster.core.values.arrays import flags, only
from faucet_dagster.core.values.moments import Moments, as_temporal, moments_of, read_usual_iso
from faucet_dagster.core.values.number_forms import NUMERAL
from faucet_dagster.core.values.numbers import (
    FLOAT_DIGITS,
    INT64_DIGITS,
    as_number,
    digit_counts,
    survives_as_float,
    written_out,
)
from faucet_dagster.core.values.scalars import TEMPORALS
from faucet_dagster.core.values.shapes import by_shape

_TOO_LONG = MAX_DIGITS + 1


class Size(NamedTuple):
    """All that matters about a number. A column has few different ones, however long it is."""

    whole: int
    scale: int
    integer: bool
    exponent: bool
    named: bool
    """NaN or an infinity."""
    survives: bool
    """It comes back from a float as the same number."""
    fits: bool
    """The accepted type takes it."""


class Grain(NamedTuple):
    """All that matters about a date, a time or a timestamp."""

    dated: bool
    timed: bool
    zoned: bool
    needs_nanoseconds: bool
    within_nanoseconds: bool
    fits: bool


def sizes_of(numerals: pa.StringArray, accepted: pa.DataType) -> set[Size]:
    usual, rest = by_shape(numerals, lambda shape: size_of_shape(shape, accepted))
    return {*usual, *_each_size(rest, accepted)}


@lru_cache(maxsize=4096)
def size_of_shape(shape: str, accepted: pa.DataType) -> Size | None:
    """The size of every text of the shape, if they are plain numerals whose digits make no difference to it."""
    if len(shape) > FLOAT_DIGITS or not re.fullmatch(NUMERAL, shape):
        return None
    scale, name = len(shape.partition(".")[2]), kind(accepted)
    is_roomy = scale <= accepted.scale if name == "decimal" else accepted in (pa.int64(), pa.float64())
    return _each_size(pa.array([shape]), accepted).pop() if is_roomy or name not in NUMBERS else None


def _each_size(numerals: pa.StringArray, accepted: pa.DataType) -> set[Size]:
    if not len(numerals):
        return set()
    digits = written_out(numerals)
    whole, scale = digit_counts(digits)
    whole[flags(digits.is_null())] = _TOO_LONG
    respelt = ~flags(pc.equal(digits, numerals))
    named = respelt & ~flags(pc.ascii_is_decimal(pc.utf8_slice_codeunits(numerals, -1))) if respelt.any() else respelt
    integer = (scale == 0) & ~respelt
    if (whole[integer] > INT64_DIGITS).any():
        integer = flags(as_number(only(numerals, pa.array(integer)), pa.int64(), declared=False).is_valid())
    fits = np.zeros(len(numerals), bool)
    if kind(accepted) in NUMBERS:
        fits = flags(as_number(numerals, accepted, declared=False).is_valid())
    digit_fields = np.minimum(whole, _TOO_LONG), np.minimum(scale, _TOO_LONG)
    rows = _distinct(*digit_fields, integer, respelt & ~named, named, survives_as_float(numerals), fits)
    return {Size(row[0], row[1], *map(bool, row[2:])) for row in rows}


def grains_of(moments: Moments, accepted: pa.DataType) -> set[Grain]:
    moments = moments[moments["dated"] | moments["timed"]]
    if not len(moments):
        return set()
    within = flags(as_temporal(moments, pa.timestamp("ns"), declared=True).is_valid()) | ~moments["dated"]
    fits = np.zeros(len(moments), bool)
    if kind(accepted) in TEMPORALS:
        fits = flags(as_temporal(moments, accepted, declared=False).is_valid())
    fine = moments["nanosecond"] % 1000 != 0
    rows = _distinct(moments["dated"], moments["timed"], moments["zoned"], fine, within, fits)
    return {Grain(*map(bool, row)) for row in rows}


def usual_grains(texts: pa.StringArray, accepted: pa.DataType) -> tuple[set[Grain], pa.StringArray]:
    """The grains of the texts in the usual ISO spellings, and the other texts."""
    found, rest = read_usual_iso(texts)
    # They lie well within every unit's years, so those of one type differ only to a unit that is coarser than theirs.
    if pa.types.is_timestamp(accepted) and accepted.unit in ("s", "ms"):
        return {grain for values in found for grain in grains_of(moments_of(values), accepted)}, rest
    return {_usual_grain(values.type, accepted) for values in found}, rest


@lru_cache(maxsize=64)
def _usual_grain(own: pa.DataType, accepted: pa.DataType) -> Grain:
    return grains_of(moments_of(pa.array([0], own)), accepted).pop()


def _distinct(*columns: NDArray[np.generic]) -> list[bytes]:
    """The different rows of up to eight columns of small numbers."""
    table = np.zeros((len(columns[0]), 8), np.uint8)
    for place, column in enumerate(columns):
        table[:, place] = column
    return [row.tobytes()[: len(columns)] for row in pc.unique(pa.array(table.view(np.uint64).ravel())).to_numpy()]


def number_type(sizes: Set[Size]) -> pa.DataType | None:
    """The type to infer for those numbers, if one holds them all."""
    if all(size.integer for size in sizes):
        return pa.int64()
    if any(size.exponent or size.named for size in sizes):
        # NaN beside nothing but whole numbers is a word for "missing", as a float is written with a point.
        spelt_as_float = any(size.exponent or size.scale for size in sizes)
        return pa.float64() if spelt_as_float and all(size.survives for size in sizes) else None
    scale = max(size.scale for size in sizes)
    return pa.decimal128(MAX_DIGITS, scale) if max(size.whole for size in sizes) + scale <= MAX_DIGITS else None


def widened_number(sizes: Set[Size], accepted: pa.DataType) -> tuple[pa.DataType, bool]:
    """The accepted type, widened for the numbers that widening can admit, and whether it then holds them all."""
    missed = {size for size in sizes if not size.fits}
    if not missed or kind(accepted) == "float":
        return accepted, not missed
    scale = accepted.scale if kind(accepted) == "decimal" else 0
    admissible = {size for size in missed if size.whole + max(size.scale, scale) <= MAX_DIGITS}
    # Digits before the point come first: more scale must not push out a number that had room.
    room = MAX_DIGITS - max((size.whole for size in sizes if size.fits or size in admissible), default=0)
    admitted = {size for size in admissible if size.scale <= room}
    if not admitted:
        return accepted, False
    if kind(accepted) == "integer" and all(size.integer for size in admitted):
        return pa.int64(), admitted == missed
    return pa.decimal128(MAX_DIGITS, max(scale, *(size.scale for size in admitted))), admitted == missed


def declared_number(name: str, sizes: Set[Size], accepted: pa.DataType) -> pa.DataType:
    """The type for a column declared as `number` or `decimal`. It is never narrower than the accepted one."""
    if name == "number" and kind(accepted) == "null" and (inferred := number_type(sizes)) is not None:
        return inferred
    if kind(accepted) == "null":
        accepted = pa.int64() if name == "number" else pa.decimal128(MAX_DIGITS, 0)
    widened, holds_all = widened_number(sizes, accepted)
    needs_float = not holds_all and any(size.exponent for size in sizes) and all(size.survives for size in sizes)
    return pa.float64() if name == "number" and needs_float else widened


def temporal_type(grains: Set[Grain]) -> pa.DataType | None:
    """The type to infer for those dates, times or timestamps, if one holds them all."""
    if len({(grain.dated, grain.zoned) for grain in grains}) != 1:
        return None
    unit = "ns" if any(grain.needs_nanoseconds for grain in grains) else "us"
    if not any(grain.timed for grain in grains):
        return pa.date32()
    if not any(grain.dated for grain in grains):
        return pa.time64(unit)
    if unit == "ns" and not all(grain.within_nanoseconds for grain in grains):
        return None
    return pa.timestamp(unit, "UTC" if any(grain.zoned for grain in grains) else None)


def widened_temporal(grains: Set[Grain], accepted: pa.DataType) -> tuple[pa.DataType, bool]:
    """As `widened_number`: a date widens to a timestamp."""
    if kind(accepted) == "date":
        local = {grain for grain in grains if grain.dated and not grain.zoned}
        admitted = local if temporal_type(local) else {grain for grain in local if not grain.needs_nanoseconds}
        if any(grain.timed for grain in admitted):
            return temporal_type(admitted), admitted == grains
    return accepted, all(grain.fits for grain in grains)
