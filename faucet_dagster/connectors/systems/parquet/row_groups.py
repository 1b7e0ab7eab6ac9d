"""Writes one Parquet file, in row groups of a bounded size, compressed where that pays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from faucet_dagster.connectors.writing.groups import WriteRows, grouped
from faucet_dagster.core.deferred import pa, pc, pq

_MIN_GROUP_BYTES, _MAX_GROUP_BYTES = 16 << 20, 32 << 20
# The writer keeps a footer entry for each column of each group, so a wide table needs larger groups.
_GROUP_BYTES_PER_COLUMN = 128 << 10
# Hashes and ids fill a dictionary and gain nothing by it. A small one is given up early, which halves the time.
_DICTIONARY_BYTES = 128 << 10
_CODEC = "snappy"
_SAMPLE_ROWS = 1024
_SAMPLE_BYTES = range(32 << 10, 1 << 20)


@contextmanager
def row_groups(file: pa.NativeFile, schema: pa.Schema) -> Iterator[WriteRows]:
    """The first group decides which columns are compressed."""
    with ExitStack() as stack:
        writers: list[pq.ParquetWriter] = []

        def write_group(rows: pa.RecordBatch) -> None:
            if not writers:
                writers.append(stack.enter_context(parquet_writer(file, schema, _codecs(rows))))
            writers[0].write_batch(rows)

        group_bytes = min(max(len(schema) * _GROUP_BYTES_PER_COLUMN, _MIN_GROUP_BYTES), _MAX_GROUP_BYTES)
        with grouped(write_group, group_bytes) as write:
            yield write
        if not writers:
            parquet_writer(file, schema).close()


def parquet_writer(file: pa.NativeFile, schema: pa.Schema, codecs: str | dict[str, str] = _CODEC) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        file, schema, compression=codecs, dictionary_pagesize_limit=_DICTIONARY_BYTES, store_decimal_as_integer=True
    )


def _codecs(rows: pa.RecordBatch) -> str | dict[str, str]:
    """Each column's codec. To compress hashes takes a quarter of the writer's time, and saves 3 bytes in 100."""
    plain = {name for name, values in zip(rows.schema.names, rows.columns, strict=True) if _will_not_shrink(values)}
    if not plain:
        return _CODEC
    empty = pa.BufferOutputStream()
    parquet_writer(empty, rows.schema).close()
    leaves = pq.read_metadata(pa.BufferReader(empty.getvalue())).schema
    return {leaf.path: "none" if leaf.path in plain else _CODEC for leaf in leaves}


def _will_not_shrink(values: pa.Array) -> bool:
    if values.type != pa.string():
        return False
    sample = values[:_SAMPLE_ROWS].drop_null()
    if (size := pc.sum(pc.binary_length(sample)).as_py() or 0) not in _SAMPLE_BYTES:
        return False
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(sample)], sample), "")[0].as_buffer()
    return bool(len(pa.compress(text, _CODEC)) > 0.9 * size)
