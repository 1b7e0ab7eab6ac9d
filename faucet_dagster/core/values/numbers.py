"""Plain numerals as Arrow numbers, where they fit without a change.

Arrow's casts get only what is known to fit: they stop at the first bad value, and let 2**128 + 1 wrap round to 1.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.types import MAX_DIGITS, kind
from faucet_dagster.core.values.arrays import amend, concat, flags, lengths, matches, only, text_bytes

_LONGEST_SHIFT = 200
INT64_DIGITS = 18
FLOAT_DIGITS = 15


def as_number(numerals: pa.StringArray, target: pa.DataType, *, declared: bool) -> pa.Array:
    """The numerals in a numeric type, with null for each that it cannot hold."""
    if kind(target) == "float":
        return _as_float(numerals, target, declared)
    if kind(target) == "decimal":
        return _as_decimal(written_out(numerals), target)
    if declared:
        return _as_integer(_cut_to_scale(written_out(numerals), 0), target)
    return _as_integer(only(numerals, pc.ascii_is_decimal(pc.ascii_ltrim(numerals, "-"))), target)


def surely_fitting(target: pa.DataType, point: str) -> str:
    """A pattern for numbers that an int64 or a decimal holds, and that need no tidying."""
    whole, scale = (INT64_DIGITS, 0) if kind(target) == "integer" else (target.precision - target.scale, target.scale)
    before = f"(?:0|[1-9][0-9]{{0,{whole - 1}}})" if whole > 0 else "0"
    return f"-?{before}(?:[{point}][0-9]{{1,{scale}}})?" if scale > 0 else f"-?{before}"


def bare_cast(texts: pa.StringArray, target: pa.DataType) -> pa.Array | None:
    """Arrow's own cast to a declared int64 or decimal, if it is sure to agree with ours and takes every value."""
    if text_bytes(texts).max(initial=0) > ord("9"):  # A letter may be hexadecimal, or an exponent that overflows.
        return None
    if kind(target) == "decimal" and lengths(texts).max(initial=0) + target.scale > MAX_DIGITS:
        return None
    try:
        return texts.cast(target)
    except pa.ArrowInvalid:
        return None


def written_out(numerals: pa.StringArray) -> pa.StringArray:
    """The numerals with no exponent. Null for NaN, an infinity, or an exponent that no decimal could hold."""
    if text_bytes(numerals).max(initial=0) <= ord("9"):
        return numerals
    return amend(numerals, pc.match_substring_regex(numerals, "[a-zA-Z]"), _expanded)


def shifted(digits: pa.StringArray, places: int) -> pa.StringArray:
    """Whole numbers times ten to that power."""
    if places >= 0:
        return pc.if_else(pc.equal(digits, "0"), "0", concat(digits, "0" * places))
    padded = pc.ascii_lpad(pc.ascii_ltrim(digits, "-"), 1 - places, "0")
    sign = pc.if_else(pc.starts_with(digits, "-"), "-", "")
    return concat(sign, pc.binary_replace_slice(padded, places, places, "."))


def digit_counts(numerals: pa.StringArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """How many digits stand before the point (none for `0.5`) and after it, in numerals with no exponent."""
    bare = pc.ascii_ltrim(numerals, "-0")
    size, point = lengths(bare), np.asarray(pc.find_substring(bare, ".").fill_null(-1), np.int64)
    return np.where(point < 0, size, point), np.where(point < 0, 0, size - point - 1)


def survives_as_float(numerals: pa.StringArray) -> NDArray[np.bool_]:
    """Which numerals come back from a float as the same number."""
    survives = flags(numerals.is_valid()).copy()
    doubtful = lengths(numerals) > FLOAT_DIGITS
    if text_bytes(numerals).max(initial=0) > ord("9"):
        doubtful |= flags(pc.match_substring_regex(numerals, "[0-9][eE]"))
    if doubtful.any():
        texts = numerals.filter(doubtful)
        back = texts.cast(pa.float64()).cast(pa.string())
        same = flags(pc.equal(texts, back)).copy()
        same[~same] = flags(pc.equal(_significant(texts.filter(~same)), _significant(back.filter(~same))))
        survives[doubtful] = same
    return survives


def _significant(numerals: pa.StringArray) -> pa.StringArray:
    return pc.ascii_trim(pc.replace_substring_regex(numerals, r"[eE].*|\.", ""), "-0")


def _expanded(numerals: pa.StringArray) -> pa.StringArray:
    pattern = r"^(?P<sign>-?)(?P<whole>\d+)\.?(?P<fraction>\d*)[eE]\+?(?P<exponent>-?\d{1,9})$"
    sign, whole, fraction, exponent = pc.extract_regex(numerals, pattern).flatten()
    digits = pc.ascii_ltrim(concat(whole, fraction), "0")
    digits = pc.if_else(pc.equal(digits, ""), "0", concat(sign, digits))
    places = pc.subtract(exponent.cast(pa.int64()), pc.binary_length(fraction))
    result = pa.nulls(len(numerals), pa.string())
    for shift in pc.unique(places.filter(pc.less_equal(pc.abs(places), _LONGEST_SHIFT))).to_pylist():
        rows = pc.equal(places, shift).fill_null(False)
        result = pc.replace_with_mask(result, rows, shifted(digits.filter(rows), shift))
    return result


def _cut_to_scale(numerals: pa.StringArray, scale: int) -> pa.StringArray:
    """Without the zeros past that many decimals; null where more than zeros would go."""

    def cut(long: pa.StringArray) -> pa.StringArray:
        short = pc.ascii_rtrim(pc.ascii_rtrim(long, "0"), ".")
        return only(short, pa.array(digit_counts(short)[1] <= scale))

    return amend(numerals, pa.array(digit_counts(numerals)[1] > scale), cut)


def _as_decimal(numerals: pa.StringArray, target: pa.DataType) -> pa.Array:
    numerals = _cut_to_scale(numerals, max(target.scale, 0))
    if target.scale < 0:  # It counts in tens, hundreds and so on.
        numerals = only(numerals, matches(numerals, f"-?0|.*0{{{-target.scale}}}"))
        steps = pc.replace_substring_regex(numerals, f"0{{{-target.scale}}}$|^-?0$", "")
        whole = getattr(pa, f"decimal{target.bit_width}")(target.precision, 0)
        return _as_decimal(pc.ascii_lpad(steps, 1, "0"), whole).view(target)
    return only(numerals, pa.array(digit_counts(numerals)[0] <= target.precision - target.scale)).cast(target)


def _as_integer(numerals: pa.StringArray, target: pa.DataType) -> pa.Array:
    if target == pa.int64() and lengths(numerals).max(initial=0) <= INT64_DIGITS:
        return numerals.cast(target)
    wide = _as_decimal(numerals, pa.decimal128(20, 0))
    limits = np.iinfo(str(target))
    least, most = pa.array([str(limits.min), str(limits.max)]).cast(wide.type)
    return only(wide, pc.and_(pc.greater_equal(wide, least), pc.less_equal(wide, most))).cast(target)


def _as_float(numerals: pa.StringArray, target: pa.DataType, declared: bool) -> pa.Array:
    values = numerals.cast(pa.float64())
    fits = survives_as_float(numerals)
    if declared and fits.sum() + numerals.null_count < len(numerals):
        # To declare a float is to ask for the nearest one, but not for another whole number, zero or infinity.
        inexact = pc.invert(matches(numerals, r"-?[0-9]+(?:\.0*)?"))
        fits |= flags(pc.and_(inexact, pc.and_(pc.is_finite(values), pc.not_equal(values, 0))))
    narrow = values.cast(target, safe=False)
    same = pc.or_(pc.equal(narrow.cast(pa.float64()), values), pc.is_nan(values))
    return only(narrow, pa.array(fits & flags(same)))
