"""Writes rows as a table's data files: by partition, with field ids and with bounds, in bounded memory."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.conversions import to_bytes
from pyiceberg.io import OutputFile
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.partitioning import PartitionField
from pyiceberg.table import Table
from pyiceberg.transforms import VoidTransform
from pyiceberg.typedef import Record
from pyiceberg.types import NestedField, PrimitiveType, StructType
from pyiceberg.utils.truncate import truncate_upper_bound_text_string

from faucet_dagster.connectors.systems.iceberg.scanning import has_bounds, projected
from faucet_dagster.connectors.systems.iceberg.tables import whole_number
from faucet_dagster.connectors.systems.iceberg.types import Layout

_GROUP_BYTES = 32 << 20
_MAX_OPEN_FILES = 64
_BOUND_LENGTH = 16
_DICTIONARY_BYTES = 128 << 10

_Partition = tuple[Any, ...]


def write_files(
    rows: Iterable[pa.RecordBatch], table: Table, layout: Layout, new_location: Callable[[], str]
) -> list[DataFile]:
    """The rows have the layout's columns."""
    target_bytes = whole_number(table, "write.target-file-size-bytes", 512 << 20)
    opened: dict[_Partition, _File] = {}
    done = []
    try:
        for group in _groups(rows, layout):
            for partition, part in _partitioned(group, table.spec().fields, layout):
                file = opened.pop(partition, None)
                opened[partition] = file = file or _File(table, layout, table.io.new_output(new_location()), partition)
                file.write(part)
                if file.size >= target_bytes:
                    done.append(opened.pop(partition).close())
                elif len(opened) > _MAX_OPEN_FILES:
                    done.append(opened.pop(next(iter(opened))).close())
        while opened:
            done.append(opened.pop(next(iter(opened))).close())
    finally:
        for file in opened.values():
            with suppress(Exception):  # The first error is the one that explains.
                file.close()
    return done


def _groups(batches: Iterable[pa.RecordBatch], layout: Layout) -> Iterator[pa.Table]:
    schema, held, size = layout.in_files, [], 0
    for rows in filter(len, batches):
        columns = zip(rows.columns, layout.schema.fields, schema.types, strict=True)
        stored = [projected(values, own.field_type, own.field_type, to) for values, own, to in columns]
        held.append(pa.RecordBatch.from_arrays(stored, schema=schema))
        size += held[-1].nbytes
        if size >= _GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _partitioned(
    rows: pa.Table, fields: tuple[PartitionField, ...], layout: Layout
) -> Iterator[tuple[_Partition, pa.Table]]:
    if not fields:
        yield (), rows
        return
    rows = rows.combine_chunks()
    keys = {str(n): _transformed(rows, field, layout) for n, field in enumerate(fields)}
    places = pa.table({**keys, "row": np.arange(len(rows))})
    groups = places.group_by(list(keys), use_threads=False).aggregate([("row", "list")])
    for number in range(len(groups)):
        yield tuple(_internal(groups[key][number]) for key in keys), rows.take(groups["row_list"][number].values)


def _transformed(rows: pa.Table, field: PartitionField, layout: Layout) -> pa.Array:
    if isinstance(field.transform, VoidTransform):
        return pa.nulls(len(rows), pa.int32())
    path = _path_to(field.source_id, layout.schema.as_struct())
    values = pc.struct_field(rows.to_struct_array(), path).combine_chunks()
    transform = field.transform.pyarrow_transform(layout.schema.find_type(field.source_id))
    return transform(values.storage if isinstance(values, pa.ExtensionArray) else values)


def _path_to(field_id: int, struct: StructType) -> list[int]:
    for place, own in enumerate(struct.fields):
        if own.field_id == field_id:
            return [place]
        if isinstance(own.field_type, StructType) and (below := _path_to(field_id, own.field_type)):
            return [place, *below]
    return []


def _internal(value: pa.Scalar) -> Any:
    """As a manifest has it. Python has no date for every one that Iceberg does."""
    return value.value if pa.types.is_temporal(value.type) else value.as_py()


class _File:
    def __init__(self, table: Table, layout: Layout, output: OutputFile, partition: _Partition) -> None:
        self._table = table
        self._output = output
        self._partition = partition
        self._count = 0
        self._columns = {place: own for place, own in enumerate(layout.schema.fields) if own.field_type.is_primitive}
        self._nulls = dict.fromkeys(self._columns, 0)
        self._extremes: dict[int, list[pa.Scalar]] = {}
        codec = table.properties.get("write.parquet.compression-codec", "zstd")
        level = whole_number(table, "write.parquet.compression-level", 0)
        self._stream = output.create(overwrite=True)
        self._writer = pq.ParquetWriter(
            self._stream,
            layout.in_files,
            compression="none" if codec == "uncompressed" else codec,
            compression_level=level or None,
            dictionary_pagesize_limit=_DICTIONARY_BYTES,
            store_decimal_as_integer=True,
            store_schema=False,
        )

    @property
    def size(self) -> int:
        return self._stream.tell()

    def write(self, rows: pa.Table) -> None:
        self._writer.write_table(rows)
        self._count += len(rows)
        for place in self._columns:
            values = rows.column(place)
            self._nulls[place] += values.null_count
            if has_bounds(values.type) and values.null_count < len(values):
                self._extremes.setdefault(place, []).extend(pc.min_max(values).values())

    def close(self) -> DataFile:
        with self._stream:
            self._writer.close()
        counted = {place: own for place, own in self._columns.items() if self._metrics(own) != "none"}
        lower, upper = self._bounds()
        file = DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=self._output.location,
            file_format=FileFormat.PARQUET,
            partition=Record(*self._partition),
            record_count=self._count,
            file_size_in_bytes=len(self._output),
            value_counts={own.field_id: self._count for own in counted.values()},
            null_value_counts={own.field_id: self._nulls[place] for place, own in counted.items()},
            lower_bounds=lower,
            upper_bounds=upper,
        )
        file.spec_id = self._table.metadata.default_spec_id
        return file

    def _bounds(self) -> tuple[dict[int, bytes], dict[int, bytes]]:
        """From the values, since Parquet's own statistics leave out long texts."""
        lower, upper = {}, {}
        for place, extremes in self._extremes.items():
            own = self._columns[place]
            if (metrics := self._metrics(own)) in ("none", "counts"):
                continue
            low, high = map(_internal, pc.min_max(pa.array(extremes, extremes[0].type)).values())
            if isinstance(low, str) and metrics != "full":
                length = int(asked[1]) if (asked := re.fullmatch(r"truncate\((\d+)\)", metrics)) else _BOUND_LENGTH
                low, high = low[:length], _upper_bound(high, length)
            lower[own.field_id] = to_bytes(cast(PrimitiveType, own.field_type), low)
            if high is not None:
                upper[own.field_id] = to_bytes(cast(PrimitiveType, own.field_type), high)
        return lower, upper

    def _metrics(self, own: NestedField) -> str:
        properties = self._table.properties
        default = properties.get("write.metadata.metrics.default", f"truncate({_BOUND_LENGTH})")
        return properties.get(f"write.metadata.metrics.column.{own.name}", default).strip().lower()


def _upper_bound(text: str, length: int) -> str | None:
    """None where the next character is half of a surrogate pair, which no text can hold."""
    return None if "\ud7ff" in text[:length] else truncate_upper_bound_text_string(text, length)
