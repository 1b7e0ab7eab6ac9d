"""The Arrow type that holds all of a column's Python values. Drivers agree on no other account of a type."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from faucet_dagster.connectors.tables.reader import decimal_for
from faucet_dagster.connectors.tables.texts import as_json
from faucet_dagster.core.types import JSON, kind

_PLAIN = {
    bool: pa.bool_(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
    bytearray: pa.binary(),
    memoryview: pa.binary(),
    date: pa.date32(),
    timedelta: pa.duration("us"),
    list: JSON,
    tuple: JSON,
    dict: JSON,
}
_WHOLE_IN_A_FLOAT = 2**53


class Tally:
    """What the values of one column have been so far."""

    def __init__(self) -> None:
        self._types: set[pa.DataType] = set()
        self._largest = 0
        self._whole = 1
        self._scale = 0

    def add(self, values: Sequence[Any]) -> None:
        for python_type in set(map(type, values)) - {type(None)}:
            if python_type in _PLAIN:
                self._types.add(_PLAIN[python_type])
            else:
                self._types |= self._types_of(python_type, [each for each in values if type(each) is python_type])

    @property
    def type(self) -> pa.DataType:
        kinds = set(map(kind, self._types))
        if "decimal" in kinds and kinds <= {"integer", "decimal"}:
            return decimal_for(max(self._whole, len(str(self._largest))), self._scale)
        if kinds == {"integer", "float"} and self._largest <= _WHOLE_IN_A_FLOAT:
            return pa.float64()
        return JSON if len(self._types) > 1 else next(iter(self._types), pa.null())

    def _types_of(self, python_type: Any, values: list[Any]) -> set[pa.DataType]:
        if python_type is int:
            self._largest = max(self._largest, max(values), -1 - min(values))
            return {pa.int64() if self._largest < 2**63 else pa.decimal128(1)}
        if issubclass(python_type, Decimal):
            if not all(map(Decimal.is_finite, values)):
                return {JSON}
            self._whole = max(self._whole, max(map(Decimal.adjusted, values)) + 1)
            self._scale = max(self._scale, -min(each.as_tuple().exponent for each in values))
            return {pa.decimal128(1)}
        if issubclass(python_type, datetime):
            return {pa.timestamp("us", "UTC" if each else None) for each in {bool(one.tzinfo) for one in values}}
        is_plain_time = issubclass(python_type, time) and not any(each.tzinfo for each in values)
        return {pa.time64("us") if is_plain_time else pa.string()}


def as_array(values: Sequence[Any], to: pa.DataType) -> pa.Array:
    """The values in their tallied type. It raises if they do not fit it."""
    if to == JSON:
        return as_json(values)
    if to == pa.string():
        values = [value if value is None else str(value) for value in values]
    elif to == pa.int64() and not set(map(type, values)) <= {int, type(None)}:
        raise TypeError
    return pa.array(values, to)
