"""Gives rows a table's types, and holds back each row of which a value would change or be refused.

It is for targets with nested fields, and never turns text into a number, as `tables.exact` does for a SQL column.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.connectors.protocol import Refusal
from faucet_dagster.connectors.writing.fitting import MisfitError, fitted
from faucet_dagster.connectors.writing.widening import matches
from faucet_dagster.core.bits import Flags
from faucet_dagster.core.types import JSON, NESTED, kind
from faucet_dagster.core.values import arrays
from faucet_dagster.core.values.arrays import flags, offsets_of, only, unnest, unwrapped
from faucet_dagster.core.values.spell import to_json, to_text

Rule = Callable[[pa.Array, pa.Field], Iterable[tuple[Flags, str]]]
"""Judges the values of a field at any depth, once they have its type. Each reason completes "the column 'x' ..."."""

_UUID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class RowFitter:
    """Fits batches to `schema`, which has their columns in their order. `cure` is for a value that does not fit."""

    def __init__(self, schema: pa.Schema, rule: Rule, cure: str) -> None:
        self._schema = schema
        self._rule = rule
        self._cure = cure
        self._seen = 0
        self._refused: defaultdict[str, list[int]] = defaultdict(list)
        self._column = ""
        self._is_good: Flags = np.ones(0, bool)

    @property
    def refusals(self) -> Sequence[Refusal]:
        return [Refusal(rows, message) for message, rows in self._refused.items()]

    def fit(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        self._is_good = np.ones(len(rows), bool)
        columns = []
        for values, column in zip(rows.columns, self._schema, strict=True):
            self._column = column.name
            columns.append(self._field(values, column, np.arange(len(rows)), np.ones(len(rows), bool)))
        self._seen += len(rows)
        result = pa.RecordBatch.from_arrays(columns, schema=self._schema)
        return result if self._is_good.all() else result.filter(pa.array(self._is_good))

    def _field(self, values: pa.Array, field: pa.Field, rows: NDArray[np.int64], present: Flags) -> pa.Array:
        """`rows` has the row of each value. One that is not `present` stands in a struct that is null."""
        values = self._typed(unwrapped(values), field.type, rows)
        for marks, reason in self._rule(values, field):
            self._refuse(rows[marks & present], reason)
        return values

    def _typed(self, values: pa.Array, to: pa.DataType, rows: NDArray[np.int64]) -> pa.Array:
        if pa.types.is_null(values.type):
            return pa.nulls(len(values), to)
        if kind(to) not in NESTED or kind(to) != kind(values.type):
            result = _nulling_misfits(_respelt(values, to), to)
            if result.null_count > values.null_count:
                changed = flags(result.is_null()) & flags(values.is_valid())
                self._refuse(rows[changed], f"cannot hold this value unchanged. {self._cure}")
            return result
        if kind(to) == "struct":
            given, present = values.flatten(), flags(values.is_valid())
            children = [
                self._field(pa.nulls(len(values)) if place is None else given[place], field, rows, present)
                for field, place in zip(to, matches(to.names, values.type.names), strict=True)
            ]
            return pa.StructArray.from_arrays(children, fields=list(to), mask=values.is_null())
        items, counts = unnest(values)
        offsets, rows, present = (
            offsets_of(counts, values.is_valid()),
            np.repeat(rows, counts),
            np.ones(len(items), bool),
        )
        if kind(to) == "list":
            return pa.ListArray.from_arrays(offsets, self._field(items, to.value_field, rows, present), type=to)
        keys, items = items.flatten()
        return pa.MapArray.from_arrays(
            offsets, fitted(keys, to.key_type), self._field(items, to.item_field, rows, present), type=to
        )

    def _refuse(self, rows: NDArray[np.int64], reason: str) -> None:
        new = np.unique(rows[self._is_good[rows]])
        if len(new):
            self._is_good[new] = False
            self._refused[f"the column '{self._column}' {reason}"] += (new + self._seen).tolist()


def can_take(to: pa.DataType, new: pa.DataType) -> bool:
    """Whether a column of one type is a place for values of another, if each of them fits."""
    if pa.types.is_dictionary(new):
        new = new.value_type
    match kind(to), kind(new):
        case _, "null":
            return True
        case "struct", "struct":
            pairs = zip(new, matches(new.names, to.names), strict=True)
            return all(kind(own.type) == "null" if at is None else can_take(to[at].type, own.type) for own, at in pairs)
        case "list", "list":
            return can_take(to.value_type, new.value_type)
        case "map", "map":
            return can_take(to.key_type, new.key_type) and can_take(to.item_type, new.item_type)
    try:
        fitted(_respelt(pa.nulls(0, new), to), to)
    except MisfitError:
        return False
    return True


def _respelt(values: pa.Array, to: pa.DataType) -> pa.Array:
    """Between text and the types that are no more than a spelling of it."""
    was = values.type
    if to == JSON and kind(was) in NESTED:
        return pa.ExtensionArray.from_storage(JSON, to_json(values))
    if to == pa.string() and kind(was) == "json":
        return values.storage
    if to == pa.string() and (was == pa.uuid() or pa.types.is_interval(was) or pa.types.is_duration(was)):
        return to_text(values)
    if to == pa.uuid() and kind(was) == "string":
        texts = only(values, arrays.matches(values, _UUID)).to_pylist()
        return pa.array([text and uuid.UUID(text).bytes for text in texts], pa.binary(16)).cast(to)
    return values


def _nulling_misfits(values: pa.Array, to: pa.DataType) -> pa.Array:
    try:
        return fitted(values, to)
    except MisfitError:
        return _by_halves(_less_plain_misfits(values, to), to)


def _less_plain_misfits(values: pa.Array, to: pa.DataType) -> pa.Array:
    """A column in which every value misses would take long by halves."""
    if kind(to) != kind(values.type) and (kind(values.type), kind(to)) != ("timestamp", "date"):
        return values
    try:
        back = values.cast(to, safe=False).cast(values.type, safe=False)
        return only(values, pc.or_(pc.equal(values, back), pc.not_equal(values, values)))
    except pa.ArrowException:
        return values


def _by_halves(values: pa.Array, to: pa.DataType) -> pa.Array:
    try:
        return fitted(values, to)
    except MisfitError:
        if len(values) <= 1:
            return pa.nulls(len(values), to)
        half = len(values) // 2
        return pa.concat_arrays([_by_halves(values[:half], to), _by_halves(values[half:], to)])
