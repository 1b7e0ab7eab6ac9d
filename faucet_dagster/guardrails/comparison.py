"""Compares a column with constants as they were typed, exactly, whatever the column's type."""

import re
from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.page import Column
from faucet_dagster.core.types import INSTANTS, NUMBERS, DeclaredType, kind
from faucet_dagster.core.values.convert import convert

Test = Callable[[Column], pa.BooleanArray]
"""True for the values that are good. What it gives for a null does not matter."""

_ORDERINGS = {"gt": pc.greater, "gte": pc.greater_equal, "lt": pc.less, "lte": pc.less_equal}
NUMERAL = re.compile(r"-?(0|[1-9][0-9]*)?(\.[0-9]+)?(?<=[0-9])([eE][-+]?[0-9]{1,3})?")
_EXACT = Context(prec=2000)
INSTANT = pa.timestamp("us", "UTC")
TEXTUAL = ("string", "json")


def read_as(column: Column, target: pa.DataType) -> pa.Array:
    """A text column's values in another type; null where they are not of it."""
    return convert(column.text(), CameAs.TEXT, target, column.form, declared=True).values


def ordering(rule: str, bound: str, arrow_type: pa.DataType) -> Test:
    compare, column_kind = _ORDERINGS[rule], kind(arrow_type)
    if column_kind in TEXTUAL:
        return _text_ordering(compare, bound)
    if column_kind in NUMBERS and NUMERAL.fullmatch(bound):
        return _number_ordering(rule, Decimal(bound), arrow_type)
    if column_kind in (*INSTANTS, "time") and (value := _time_bound(bound, arrow_type)).is_valid:
        return lambda column: compare(column.values.cast(value.type, safe=False), value)
    raise _incomparable(arrow_type)


def membership(allowed: Sequence[str], arrow_type: pa.DataType) -> Test:
    """A constant that is no value of the column's type, as `007` is no number, still matches its own text."""
    column_kind = kind(arrow_type)
    if column_kind not in (*NUMBERS, *INSTANTS, "time", "boolean"):
        texts = pa.array(allowed, pa.string())
        return lambda column: pc.is_in(column.text(), texts)
    candidates = [text if column_kind not in NUMBERS or NUMERAL.fullmatch(text) else None for text in allowed]
    constants = _constants(candidates, pa.float64() if column_kind == "float" else arrow_type)
    values, texts = constants.drop_null(), pa.array(allowed, pa.string()).filter(constants.is_null())
    if column_kind == "float":
        nearest = values.cast(_float_type(arrow_type), safe=False)
        # To `is_in`, the two zeros differ.
        values = pa.concat_arrays([nearest, pc.negate(nearest.filter(pc.equal(nearest, 0)))])
    if len(texts) == 0:
        return lambda column: pc.is_in(column.values, values)
    return lambda column: pc.or_(pc.is_in(column.values, values), pc.is_in(column.text(), texts))


def _constants(texts: Sequence[str | None], arrow_type: pa.DataType) -> pa.Array:
    return convert(pa.array(texts, pa.string()), CameAs.TEXT, arrow_type, declared=True).values


def _float_type(arrow_type: pa.DataType) -> pa.DataType:
    """A constant is rounded as the column's values were, so that a 32-bit 0.1 equals 0.1."""
    return arrow_type if arrow_type == pa.float32() else pa.float64()


def _time_bound(bound: str, arrow_type: pa.DataType) -> pa.Scalar:
    """In the column's type if that holds it, else in microseconds. A date is compared as its midnight."""
    own = _constants([bound], arrow_type)[0]
    usual = DeclaredType("timestamp" if kind(arrow_type) == "date" else kind(arrow_type)).exact
    return own if own.is_valid else _constants([bound], usual)[0]


def _text_ordering(compare: Callable[..., pa.BooleanArray], bound: str) -> Test:
    """One stray word makes a whole column text. Its numbers must still compare as numbers, and the word fail."""
    for target in (pa.float64(),) if NUMERAL.fullmatch(bound) else (INSTANT, pa.time64("us")):
        if (value := _constants([bound], target)[0]).is_valid:
            return _converting(compare, target, value)
    return lambda column: compare(column.text(), bound)


def _converting(compare: Callable[..., pa.BooleanArray], target: pa.DataType, bound: pa.Scalar) -> Test:
    return lambda column: compare(read_as(column, target), bound)


def _number_ordering(rule: str, bound: Decimal, arrow_type: pa.DataType) -> Test:
    compare = _ORDERINGS[rule]
    if kind(arrow_type) == "float":
        nearest = pa.scalar(float(bound), _float_type(arrow_type))
        return lambda column: compare(column.values.cast(nearest.type), nearest)
    # Rounded to the column's scale, in the direction that keeps the answer the same for every value it can hold.
    is_decimal = kind(arrow_type) == "decimal"
    step = Decimal(1).scaleb(-arrow_type.scale if is_decimal else 0)
    rounded = bound.quantize(step, ROUND_CEILING if rule in ("gte", "lt") else ROUND_FLOOR, _EXACT)
    try:
        value = pa.scalar(rounded if is_decimal else int(rounded), arrow_type)
    except (pa.ArrowInvalid, OverflowError):
        holds_for_all = (bound < 0) == (rule in ("gt", "gte"))
        return lambda column: pa.repeat(holds_for_all, len(column.values))
    return lambda column: compare(column.values, value)


def _incomparable(arrow_type: pa.DataType) -> RunError:
    return RunError(
        f"the column is of type {kind(arrow_type)}, and cannot be compared with this bound. "
        "Correct the bound (write numbers as 1234.5, dates as 2024-12-31), or declare the column's type."
    )
