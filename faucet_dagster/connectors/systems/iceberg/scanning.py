"""Reads a snapshot's files, a few megabytes at a time. PyIceberg's own scan holds whole files, and many at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyiceberg import types as ice
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions import AlwaysTrue, BooleanExpression
from pyiceberg.io.pyarrow import _read_deletes, pyarrow_to_schema
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.table import FileScanTask, Table
from pyiceberg.transforms import IdentityTransform

from faucet_dagster.connectors.resuming import resuming
from faucet_dagster.connectors.systems.iceberg.faults import explaining
from faucet_dagster.connectors.systems.iceberg.types import Layout, arrow_parts, parts
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.values.arrays import offsets_of, unnest, unwrapped

_BATCH_BYTES = 4 << 20
_MAX_BATCH_ROWS = 32_768
_EVERY_ROW = AlwaysTrue()
_MayMatch = Callable[[int, pq.Statistics], bool]


def plan_files(table: Table, name: object, only: BooleanExpression = _EVERY_ROW) -> list[FileScanTask]:
    """The files that may hold such rows."""
    if table.current_snapshot() is None:
        return []
    try:
        tasks = list(table.scan(only).plan_files())
    except (ValueError, NotImplementedError) as error:
        if "equality deletes" not in str(error):
            raise
        raise RunError(
            f"cannot read {name}: it has equality deletes. Compact it with the engine that wrote them."
        ) from None
    if any(task.file.file_format != FileFormat.PARQUET for task in tasks):
        raise RunError(f"cannot read {name}: it has ORC or Avro data files. Rewrite them as Parquet.")
    return tasks


def bounds(file: DataFile, column: ice.NestedField) -> tuple[Any, Any] | None:
    """A column's least and greatest value, or None if the manifest does not tell. A date or a time is its number."""
    low, high = ((each or {}).get(column.field_id) for each in (file.lower_bounds, file.upper_bounds))
    own = cast(ice.PrimitiveType, column.field_type)
    return None if low is None or high is None else (from_bytes(own, low), from_bytes(own, high))


def has_bounds(arrow: pa.DataType) -> bool:
    """Floats are left out, as bounds say nothing of NaN."""
    types = pa.types
    return any(test(arrow) for test in (types.is_integer, types.is_decimal, types.is_temporal, types.is_string))


def nulls_in(file: DataFile, field_id: int) -> int | None:
    return (file.null_value_counts or {}).get(field_id)


class Scan:
    """Gives some `columns` of a layout, found in each file by their ids, and less the rows that were deleted."""

    def __init__(self, table: Table, layout: Layout, columns: Sequence[int] | None = None) -> None:
        self._io, self._metadata = table.io, table.metadata
        self._action = f"read the Iceberg table {'.'.join(table.name())}"
        arrow = layout.arrow
        places = range(len(arrow)) if columns is None else columns
        self._wanted = [layout.schema.fields[place] for place in places]
        self.schema = pa.schema(arrow[place] for place in places)

    def rows(self, task: FileScanTask, may_match: _MayMatch | None = None) -> Iterator[pa.RecordBatch]:
        """`may_match` can rule out a row group, given the id of a column and its statistics."""

        def from_batch(number: int) -> Iterator[pa.RecordBatch]:
            with explaining(self._action):
                yield from islice(self._read(task, may_match), number, None)

        return resuming(from_batch, size=lambda rows: 1)

    def _read(self, task: FileScanTask, may_match: _MayMatch | None) -> Iterator[pa.RecordBatch]:
        deleted, start = self._deleted(task), 0
        with self._io.new_input(task.file.file_path).open() as stream:
            file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20, coerce_int96_timestamp_unit="us")
            stored, constants = self._stored(file.schema_arrow), self._constants(task.file)
            names = [stored[own.field_id].name for own in self._wanted if own.field_id in stored]
            ids = {own.name: id_ for id_, own in stored.items() if own.field_type.is_primitive}
            for number in range(file.num_row_groups):
                group = file.metadata.row_group(number)
                if may_match and not all(may_match(*each) for each in _statistics(group, ids)):
                    start += group.num_rows
                    continue
                # A file that has none of the columns still has rows.
                read = names or file.schema_arrow.names[:1]
                for rows in file.iter_batches(_batch_rows(group), [number], read, use_threads=False):
                    columns = [
                        projected(rows[stored[own.field_id].name], stored[own.field_id].field_type, own.field_type, to)
                        if own.field_id in stored
                        else constant_column(constants.get(own.field_id, own.initial_default), to, len(rows))
                        for own, to in zip(self._wanted, self.schema.types, strict=True)
                    ]
                    yield _without_deleted(pa.RecordBatch.from_arrays(columns, schema=self.schema), deleted, start)
                    start += len(rows)

    def _stored(self, arrow: pa.Schema) -> dict[int, ice.NestedField]:
        schema = pyarrow_to_schema(pa.schema(map(_plain, arrow)), self._metadata.name_mapping(), format_version=3)
        return {own.field_id: own for own in schema.fields}

    def _constants(self, file: DataFile) -> Mapping[int, Any]:
        """A file from a Hive table lacks the columns that it is partitioned by."""
        fields = enumerate(self._metadata.specs()[file.spec_id].fields)
        return {
            each.source_id: file.partition[n] for n, each in fields if isinstance(each.transform, IdentityTransform)
        }

    def _deleted(self, task: FileScanTask) -> NDArray[np.int64]:
        found = [_read_deletes(self._io, file).get(task.file.file_path) for file in task.delete_files]
        return np.unique(np.concatenate([np.empty(0, np.int64), *(each.to_numpy() for each in found if each)]))


def projected(values: pa.Array, stored: ice.IcebergType, wanted: ice.IcebergType, to: pa.DataType) -> pa.Array:
    """`values` are of the type `stored`. `to` is how `wanted` is held in Arrow."""
    if wanted.is_primitive:
        return _leaf(values, to)
    if isinstance(wanted, ice.StructType):
        inner = values.flatten()
    else:
        items, counts = unnest(values)
        offsets, inner = offsets_of(counts, values.is_valid()), items.flatten() if pa.types.is_map(to) else [items]
    given = {own.field_id: (child, own.field_type) for child, own in zip(inner, parts(stored), strict=True)}
    children = [
        projected(*given[own.field_id], own.field_type, field.type)
        if own.field_id in given
        else constant_column(own.initial_default, field.type, len(inner[0]))
        for own, field in zip(parts(wanted), arrow_parts(to), strict=True)
    ]
    if isinstance(wanted, ice.StructType):
        return pa.StructArray.from_arrays(children, fields=list(to), mask=values.is_null())
    return (pa.MapArray if pa.types.is_map(to) else pa.ListArray).from_arrays(offsets, *children, type=to)


def _leaf(values: pa.Array, to: pa.DataType) -> pa.Array:
    if values.type == to:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), to)
    if pa.types.is_null(to):
        raise RunError("another writer has filled a column that had no type yet. Give it one with a `cast` transform.")
    values = unwrapped(values.storage if isinstance(values, pa.ExtensionArray) else values)
    if isinstance(to, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(to, values.cast(to.storage_type))
    return values.cast(to)


def _plain(field: pa.Field) -> pa.Field:
    """Other writers leave Arrow types in a file that PyIceberg cannot name. Only the ids and the shape count."""
    inner = list(map(_plain, arrow_parts(field.type)))
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(inner))
    if pa.types.is_map(field.type):
        return field.with_type(pa.map_(*inner))
    return field.with_type(pa.list_(inner[0]) if inner else pa.string())


def constant_column(value: Any, to: pa.DataType, length: int) -> pa.Array:
    return pa.nulls(length, to) if value is None else pa.repeat(pa.scalar(value, to), length)


def _statistics(group: pq.RowGroupMetaData, ids: Mapping[str, int]) -> Iterator[tuple[int, pq.Statistics]]:
    for column in map(group.column, range(group.num_columns)):
        if column.path_in_schema in ids and column.is_stats_set:
            yield ids[column.path_in_schema], column.statistics


def _batch_rows(group: pq.RowGroupMetaData) -> int:
    return int(min(_MAX_BATCH_ROWS, 1 + group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1)))


def _without_deleted(rows: pa.RecordBatch, deleted: NDArray[np.int64], start: int) -> pa.RecordBatch:
    first, last = np.searchsorted(deleted, [start, start + len(rows)])
    return rows if first == last else rows.take(np.delete(np.arange(len(rows)), deleted[first:last] - start))
