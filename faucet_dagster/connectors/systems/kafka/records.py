"""Makes a batch of messages: their values, with their keys in the columns that the values leave empty."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.reading.text import as_it_came
from faucet_dagster.connectors.systems.kafka.decoding import Decoded, Decoder
from faucet_dagster.connectors.systems.kafka.fetching import Message
from faucet_dagster.core.batch import Batch, CameAs, Unreadable
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.values.arrays import flags, matches
from faucet_dagster.core.values.convert import convert
from faucet_dagster.core.values.json_text import numbers
from faucet_dagster.core.values.spell import to_json

_NO_KEY = "it is a tombstone, and the source reads no keys. Set `key_column` or `key_format`"
_WHOLE_NUMBER = "0|-?[1-9][0-9]*"


class BatchBuilder:
    """`key_columns` are typed as the values have them, so the key `7` is a number where the value's `id` is one."""

    def __init__(
        self, values: Decoder, keys: Decoder | None, key_columns: pa.Schema | None, *, is_typed: bool, metadata: bool
    ) -> None:
        self._values = values
        self._keys = keys
        self._is_typed = is_typed
        self._metadata = metadata
        self._types = {each.name: each.type for each in key_columns or ()}

    @property
    def key_columns(self) -> pa.Schema | None:
        return pa.schema(self._types) if self._types else None

    def batch(self, messages: Sequence[Message]) -> Batch:
        decoded = self._values([each.value for each in messages])
        has_all_columns = self._is_typed and bool(decoded.columns)
        is_tombstone = np.array([each.value is None for each in messages], bool)
        if self._keys:
            self._add_keys(decoded, self._keys([each.key for each in messages]))
        else:
            decoded.faults |= dict.fromkeys(np.flatnonzero(is_tombstone).tolist(), _NO_KEY)
        if self._metadata:
            _add_metadata(decoded, messages)
        rows = pa.RecordBatch.from_struct_array(pa.array([{}] * len(messages), pa.struct([])))
        for column, values in decoded.columns.values():
            rows = rows.append_column(column, values)
        if decoded.faults:
            is_whole = ~np.isin(np.arange(len(messages)), list(decoded.faults))
            rows, is_tombstone = rows.filter(pa.array(is_whole)), is_tombstone[is_whole]
        unreadable = tuple(_unreadable(place, messages[place], why) for place, why in sorted(decoded.faults.items()))
        tombstones = pa.array(is_tombstone)
        return Batch(rows, unreadable, tombstones=tombstones, has_all_columns=has_all_columns, retired=decoded.retired)

    def _add_keys(self, decoded: Decoded, keys: Decoded) -> None:
        faults = {place: f"in its key, {why}" for place, why in keys.faults.items()}
        for name, (column, values) in keys.columns.items():
            own_column, own = decoded.columns.get(name, (column, None))
            if own is not None and self._is_typed:
                self._types[name] = own.type
            elif own is not None and own.null_count < len(own):
                self._types.setdefault(name, pa.int64() if numbers(own).null_count == own.null_count else pa.string())
            if not self._is_typed:
                column, values = CameAs.JSON.field(own_column.name), self._as_json(name, column, values)
            elif name in self._types:
                result = convert(values, _came_as(column), self._types[name], declared=True)
                column, values = pa.field(own_column.name, self._types[name]), result.values
                if result.misfit is not None:
                    missed = result.misfit if own is None else pc.and_(result.misfit, own.is_null())
                    why = f"its key is not of the type of '{column.name}'"
                    faults |= dict.fromkeys(np.flatnonzero(flags(missed)).tolist(), why)
            decoded.columns[name] = column, values if own is None else _filled(own, values)
        decoded.faults = faults | decoded.faults
        decoded.retired = decoded.retired.difference(keys.columns)

    def _as_json(self, name: str, column: pa.Field, values: pa.Array) -> pa.StringArray:
        if CameAs.of(column) is CameAs.JSON:
            return values
        if column.type == pa.string() and self._types.get(name) == pa.int64():
            return pc.if_else(matches(values, _WHOLE_NUMBER), values, to_json(values))
        return to_json(values)


def _came_as(column: pa.Field) -> CameAs:
    """A key's string is read as a value of the column's type."""
    return CameAs.TEXT if column.type == pa.string() and CameAs.of(column) is CameAs.TYPED else CameAs.of(column)


def _filled(own: pa.Array, keys: pa.Array) -> pa.Array:
    """As `coalesce`, which lacks a kernel for some types."""
    return pa.concat_arrays([own, keys]).take(np.arange(len(own)) + len(own) * flags(own.is_null()))


def _add_metadata(decoded: Decoded, messages: Sequence[Message]) -> None:
    times = [None if each.timestamp < 0 else each.timestamp for each in messages]
    added = {
        "_partition": pa.array([each.partition for each in messages], pa.int64()),
        "_offset": pa.array([each.offset for each in messages], pa.int64()),
        "_timestamp": pa.array(times, pa.timestamp("ms", "UTC")),
    }
    for name, values in added.items():
        if fold(name) in decoded.columns:
            raise RunError(
                f"the messages have a field {name} of their own. Remove `metadata`.", at=("source", "config")
            )
        decoded.columns[fold(name)] = pa.field(name, values.type), values


def _unreadable(place: int, message: Message, why: str) -> Unreadable:
    raw = message.key if message.value is None else message.value
    text = None if raw is None else as_it_came(raw)
    return Unreadable(place, f"partition {message.partition}, offset {message.offset}: {why}", text)
