"""Fits rows, and those of the file that they are added to, to columns that Parquet can store."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from faucet_dagster.connectors.systems.parquet.row_groups import parquet_writer, row_groups
from faucet_dagster.connectors.writing.fitting import MisfitError, fitted, retyped
from faucet_dagster.connectors.writing.formats import AnyPath, cannot_append
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.connectors.writing.staging import no_columns
from faucet_dagster.connectors.writing.widening import matches, roomy, widened_fields
from faucet_dagster.core.deferred import pa, pq
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import MAX_DIGITS, type_name

_OLD_BATCH_ROWS = 8192


class ParquetFormat:
    @contextmanager
    def writer(
        self, file: pa.NativeFile, schema: pa.Schema, target: AnyPath, old: AnyPath | None
    ) -> Iterator[WriteRows]:
        # The old file is opened once, so that its columns and its rows are of one version.
        with reading(old, target) if old else nullcontext() as old_file:
            stored = columns_for(schema, old_file.schema_arrow if old_file else None, target)
            with row_groups(file, stored) as write:
                for rows in _old_rows(old_file, target) if old_file else ():
                    write(fitter(rows.schema, stored, target)(rows))
                fit = fitter(schema, stored, target)
                yield lambda rows: write(fit(rows))


def columns_for(schema: pa.Schema, old: pa.Schema | None, target: AnyPath) -> pa.Schema:
    """The columns as Parquet can store them, with room for the old file's rows too."""
    stored = pa.schema(_storable(column, target) for column in schema)
    if old is None:
        return stored
    return pa.schema(widened_fields([_storable(column, target) for column in old], stored, roomy))


def _storable(column: pa.Field, target: AnyPath) -> pa.Field:
    column = pa.field(column.name, retyped(column.type, _storable_leaf))
    try:
        parquet_writer(pa.BufferOutputStream(), pa.schema([column])).close()
    except (pa.ArrowException, OSError):
        raise RunError(
            f"cannot write {target}: Parquet has no type for the column '{column.name}' ({type_name(column.type)}). "
            "Make it a string with a `cast` transform, or `drop` it."
        ) from None
    return column


def _storable_leaf(leaf: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(leaf):  # A row group may have more distinct values than any one batch.
        return pa.dictionary(pa.int32(), leaf.value_type, leaf.ordered)
    if pa.types.is_decimal(leaf) and not 0 <= leaf.scale <= leaf.precision:  # Parquet has no other scales.
        digits = max(leaf.precision - leaf.scale, leaf.scale)
        if digits <= 2 * MAX_DIGITS:
            return (pa.decimal128 if digits <= MAX_DIGITS else pa.decimal256)(digits, max(leaf.scale, 0))
    return leaf


def fitter(schema: pa.Schema, stored: pa.Schema, target: AnyPath) -> Callable[[pa.RecordBatch], pa.RecordBatch]:
    """What gives rows of `schema` the file's columns and types."""
    places = matches(stored.names, schema.names)

    def fit_column(values: pa.Array, column: pa.Field) -> pa.Array:
        try:
            return fitted(values, column.type)
        except MisfitError:
            types = f"{type_name(values.type)} values as {type_name(column.type)}"
            raise cannot_append(target, f"the column '{column.name}' cannot hold its {types}") from None

    def fit(rows: pa.RecordBatch) -> pa.RecordBatch:
        if not places:
            raise no_columns(target)
        arrays = (pa.nulls(len(rows)) if place is None else rows.column(place) for place in places)
        return pa.RecordBatch.from_arrays(list(map(fit_column, arrays, stored)), schema=stored)

    return fit


@contextmanager
def reading(old: AnyPath, target: AnyPath) -> Iterator[pq.ParquetFile]:
    """Opens a file that is appended to."""
    with old.open("rb") as stored:
        with _reporting_damage(target):
            file = pq.ParquetFile(stored, pre_buffer=False, buffer_size=64 << 10)
        with file:
            # Arrow reads an INT96 that is out of its range as another instant, with no error.
            if any(column.physical_type == "INT96" for column in file.schema):
                raise cannot_append(target, "it has INT96 timestamps, which cannot be written again unchanged")
            yield file


def _old_rows(file: pq.ParquetFile, target: AnyPath) -> Iterator[pa.RecordBatch]:
    with _reporting_damage(target):
        # One row group at a time: a batch of nested or dictionary columns cannot span two.
        for group in range(file.num_row_groups):
            yield from file.iter_batches(_OLD_BATCH_ROWS, row_groups=[group], use_threads=False)


@contextmanager
def _reporting_damage(target: AnyPath) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise cannot_append(target, "it is not a whole Parquet file") from None
