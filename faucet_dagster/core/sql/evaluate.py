"""Computes expressions on a page, in a DuckDB that can reach no file and no network."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice, product
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.core.page import Column
from faucet_dagster.core.sql.expression import TABLE, Expression
from faucet_dagster.core.types import INSTANTS, JSON, NUMBERS, kind

if TYPE_CHECKING:
    import duckdb

_SEALED = """
    set threads = 1; set TimeZone = 'UTC'; set temp_directory = ''; set enable_progress_bar = false;
    set python_enable_replacements = false; set autoinstall_known_extensions = false;
    set autoload_known_extensions = false; set enable_external_access = false; set lock_configuration = true;
"""
# Each page is a query of its own, and would else see another time.
_STOPPED_CLOCK = """
    create macro now() as timestamptz '{now}'; create macro get_current_timestamp() as now();
    create macro transaction_timestamp() as now(); create macro current_localtimestamp() as now()::timestamp;
    create macro today() as now()::date; create macro "current_date"() as today();
"""
_STAND_INS = (pa.null(), pa.timestamp("us"), pa.string(), pa.int64(), JSON)
_MAX_TYPINGS = 200
_SPELT = (*NUMBERS, *INSTANTS, "time", "boolean")

Computed = tuple[pa.Array, pa.BooleanArray]
"""The values, and the rows on which the expression fails (they are null)."""


class SqlSession:
    """Connects when first used."""

    def __init__(self) -> None:
        self._connection: duckdb.DuckDBPyConnection | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def bind(self, expression: Expression, inputs: Mapping[str, pa.DataType], *, predicate: bool = False) -> "BoundSql":
        """Fixes the result's type from the types of the only columns that the expression will be shown."""
        import duckdb

        sql = f"(\n{expression.sql}\n)"
        problem = "cannot be computed"
        for types in islice(_typings(expression, inputs), _MAX_TYPINGS):
            empty = {name: pa.nulls(0, arrow_type) for name, arrow_type in types.items()}
            try:
                # DuckDB allows no aggregate, window or unnest in a WHERE, also those that the parser does not know.
                relation = self.on(empty, 0).sql(f"select {sql} from {TABLE} where {sql} is null")
                result_type = _result_type(relation)
            except duckdb.CatalogException as error:
                unknown = re.search(r"with name (\w+) does not exist", str(error))
                raise ConfigError(f"DuckDB has no function or type '{unknown[1] if unknown else '?'}' here.") from None
            except (duckdb.Error, pa.ArrowException):
                continue
            if not predicate and pa.types.is_interval(result_type):
                return BoundSql(self, f"{sql}::varchar", types, pa.string())  # Not every sink has such a type.
            if not predicate or kind(result_type) in ("boolean", "null"):
                return BoundSql(self, sql, types, pa.bool_() if predicate else result_type)
            problem = f"gives {kind(result_type)}, not true or false,"
        given = ", ".join(f"'{name}' ({kind(arrow_type)})" for name, arrow_type in inputs.items()) or "no column"
        raise RunError(
            f"this SQL {problem} from {given}. Check its functions, and that it is row-wise. "
            "If a column should have another type, declare it in the contract or cast it first."
        )

    def together(
        self, expressions: Iterable["BoundSql"], columns: Mapping[str, Column], length: int
    ) -> dict["BoundSql", Computed]:
        """Computes them in one query, which costs more to start than most do to run. Empty if any fails on a row."""
        types: dict[str, pa.DataType] = {}
        chosen = []
        for each in dict.fromkeys(expressions):
            if all(types.get(name, bound) == bound for name, bound in each.inputs.items()):
                types |= each.inputs
                chosen.append(each)
        if len(chosen) < 2:
            return {}
        import duckdb

        with suppress(duckdb.Error, pa.ArrowException):
            given = {name: _as_bound(columns[name], bound) for name, bound in types.items()}
            results = zip(chosen, self.select([each.sql for each in chosen], given, length), strict=True)
            return {each: (values.cast(each.type), pa.repeat(False, length)) for each, values in results}
        return {}

    def select(self, expressions: Iterable[str], columns: Mapping[str, pa.Array], length: int) -> list[pa.Array]:
        relation = self.on(columns, length).sql(f"select {', '.join(expressions)} from {TABLE}")
        return [values.combine_chunks() for values in relation.to_arrow_table().columns]

    def on(self, columns: Mapping[str, pa.Array], length: int) -> "duckdb.DuckDBPyConnection":
        import duckdb

        if self._connection is None:
            self._connection = duckdb.connect()
            self._connection.execute(_SEALED + _STOPPED_CLOCK.format(now=datetime.now(UTC)))
        return self._connection.register(TABLE, pa.table(dict(columns) or {"no column": pa.nulls(length)}))


@dataclass(frozen=True, repr=False, eq=False)
class BoundSql:
    session: SqlSession
    sql: str
    inputs: Mapping[str, pa.DataType]
    type: pa.DataType

    def __call__(self, columns: Mapping[str, Column], length: int) -> Computed:
        return self._compute({name: _as_bound(columns[name], bound) for name, bound in self.inputs.items()}, length)

    def _compute(self, columns: Mapping[str, pa.Array], length: int) -> Computed:
        import duckdb

        with suppress(duckdb.Error):
            return self._select(self.sql, columns, length).cast(self.type), pa.repeat(False, length)
        with suppress(duckdb.Error):
            # The wrapper is null only where the expression failed, not where its value is null.
            wrapped = self._select(f"try({{'value': {self.sql}}})", columns, length)
            return pc.struct_field(wrapped, 0).cast(self.type), wrapped.is_null()
        if length <= 1:
            return pa.nulls(length, self.type), pa.repeat(True, length)
        # TRY refuses volatile functions and lets some errors through: halve the page until they are found.
        half = length // 2
        left = self._compute({name: values[:half] for name, values in columns.items()}, half)
        right = self._compute({name: values[half:] for name, values in columns.items()}, length - half)
        return pa.concat_arrays([left[0], right[0]]), pa.concat_arrays([left[1], right[1]])

    def _select(self, sql: str, columns: Mapping[str, pa.Array], length: int) -> pa.Array:
        return self.session.select([sql], columns, length)[0]


def _typings(expression: Expression, inputs: Mapping[str, pa.DataType]) -> Iterator[dict[str, pa.DataType]]:
    """The types to try for the inputs, their own first.

    A column that never had a value has no type, and some functions need one to choose among their forms. A text
    function takes a number or a date as its text, so that `left(zip, 2)` does not depend on what was inferred.
    """
    typed = {read.path[0] for read in expression.resolve(inputs) if not read.may_be_text}

    def choices(name: str, own: pa.DataType) -> tuple[pa.DataType, ...]:
        if kind(own) == "null":
            return _STAND_INS
        return (own, pa.string()) if kind(own) in _SPELT and name not in typed else (own,)

    for types in product(*(choices(name, own) for name, own in inputs.items())):
        yield dict(zip(inputs, types, strict=True))


def _as_bound(column: Column, bound: pa.DataType) -> pa.Array:
    if kind(column.values.type) == "null":
        return pa.nulls(len(column.values), bound)
    return column.text() if kind(bound) == "string" != kind(column.values.type) else column.values


def _result_type(relation: "duckdb.DuckDBPyRelation") -> pa.DataType:
    arrow_type = relation.to_arrow_table().schema.field(0).type
    if str(relation.types[0]) == "JSON":
        return JSON
    if kind(arrow_type) == "timestamptz":
        return pa.timestamp(arrow_type.unit, "UTC")
    if kind(arrow_type) == "integer" and arrow_type != pa.uint64():
        return pa.int64()
    return pa.string() if kind(arrow_type) == "string" else arrow_type
