"""Decides which column of a table takes each column of a load, and in what type."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from faucet_dagster.connectors.systems.duckdb.catalog import Column, Existing
from faucet_dagster.connectors.systems.duckdb.names import Table
from faucet_dagster.connectors.systems.duckdb.types import arrow_type, sql_type, storable
from faucet_dagster.connectors.tables.plan import cannot_hold, generated
from faucet_dagster.connectors.writing.fitting import MisfitError, fitted
from faucet_dagster.connectors.writing.widening import matches, roomy, widened
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import NESTED, kind, nested_fields, type_name
from faucet_dagster.core.values.arrays import unnest


@dataclass(frozen=True)
class MappedColumn:
    """A column of the load is sent as the Arrow type `sent`, to the column `name`, which is then of type `stored`."""

    name: str
    sent: pa.DataType
    stored: str
    old: Column | None = None

    @property
    def widens(self) -> bool:
        return self.old is not None and str(self.old.type) != self.stored

    @property
    def shown(self) -> str:
        """Its old type, for a message. An ENUM's would spell out its values."""
        if self.old is None:
            return self.stored
        return self.old.type.id.upper() if "ENUM(" in str(self.old.type) else str(self.old.type)


def storable_schema(schema: pa.Schema, table: Table) -> pa.Schema:
    columns = []
    for place, column in enumerate(schema, 1):
        if not _has_usable_names(column):
            raise RunError(
                f"cannot write {table}: column {place}, or a key in it, has a name that DuckDB cannot tell apart: "
                "one that is empty, has a NUL, or differs from another only in case. Rename it, or cast it to json."
            )
        try:
            columns.append(pa.field(column.name, storable(column.type)))
        except MisfitError:
            raise _no_type(column, table) from None
    return pa.schema(columns)


def storable_rows(rows: pa.RecordBatch, schema: pa.Schema, table: Table) -> pa.RecordBatch:
    columns = []
    for values, column, stored in zip(rows.columns, rows.schema, schema, strict=True):
        try:
            columns.append(fitted(values, stored.type))
        except MisfitError:
            raise _no_type(column, table) from None
        if any(map(_has_nanosecond_intervals, _leaves(columns[-1]))):
            raise _no_type(column, table)
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def map_columns(schema: pa.Schema, existing: Existing | None, table: Table) -> list[MappedColumn]:
    """One for each column of the load, in its order. A column of the user's keeps its type, but may gain a field."""
    olds = existing.columns if existing else ()
    result = []
    for column, place in zip(schema, matches(schema.names, [old.name for old in olds]), strict=True):
        if existing is None or place is None:
            result.append(MappedColumn(column.name, column.type, sql_type(column.type)))
            continue
        old, held = olds[place], arrow_type(olds[place].type)
        if old.is_generated:
            raise generated(table, old.name)
        sent = widened(held, column.type, roomy if existing.is_ours else lambda was, _: was)
        sent = column.type if sql_type(column.type) == str(old.type) else sent
        stored = str(old.type) if sql_type(sent) == sql_type(held) else sql_type(sent, old.type)
        result.append(MappedColumn(old.name, sent, stored, old))
        if existing.is_ours and not _is_akin(column.type, sent):
            raise cannot_hold(table, old.name, result[-1].shown, column.type)
    return result


def _is_akin(new: pa.DataType, held: pa.DataType) -> bool:
    """Whether any value of one type could be one of the other."""
    try:
        fitted(pa.nulls(0, new), held)
    except MisfitError:
        return kind(held) == "json"
    return True


def _has_usable_names(column: pa.Field) -> bool:
    paths = [path for path, _ in nested_fields(column.type, (column.name,))]
    is_unique = len({tuple(map(fold, path)) for path in paths}) == len(paths)
    return is_unique and all(path[-1] and "\0" not in path[-1] for path in paths)


def _leaves(values: pa.Array) -> Iterator[pa.Array]:
    if kind(values.type) not in NESTED:
        yield values
        return
    for inner in values.flatten() if kind(values.type) == "struct" else unnest(values)[:1]:
        yield from _leaves(inner)


def _has_nanosecond_intervals(values: pa.Array) -> bool:
    """DuckDB would cut them to microseconds, with no error."""
    if not pa.types.is_interval(values.type) or not len(values := values.drop_null()):
        return False
    words = np.frombuffer(values.buffers()[1], np.int64, 2 * len(values), 16 * values.offset)
    return bool((words[1::2] % 1000).any())


def _no_type(column: pa.Field, table: Table) -> RunError:
    return RunError(
        f"cannot write {table}: DuckDB has no type for every value of '{column.name}' ({type_name(column.type)}). "
        "Make it a string with a `cast` transform, or `drop` it."
    )
