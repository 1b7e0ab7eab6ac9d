"""Streams a query's rows out of one snapshot, each in a type that holds it exactly."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from duckdb.sqltypes import DuckDBPyType

from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.systems.duckdb.database import Connection
from faucet_dagster.connectors.systems.duckdb.types import arrow_type, parts, sql_type
from faucet_dagster.connectors.tables.names import literal
from faucet_dagster.connectors.tables.reader import BATCH_BYTES, TableReader, floor_text, refuse_repeated_names
from faucet_dagster.connectors.writing.groups import grouped
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import MAX_DIGITS, kind

_FETCH_ROWS = 2048

# Values that DuckDB would hand to Arrow as other values, with no error.
_TOO_MANY_DIGITS = f"{{0}} IS NOT NULL AND TRY_CAST({{0}} AS DECIMAL({MAX_DIGITS},0)) IS NULL"
_INEXACT = {
    "hugeint": _TOO_MANY_DIGITS,
    "uhugeint": _TOO_MANY_DIGITS,
    "interval": f"abs(hour({{0}})) >= {2**63 // (3600 * 10**9)}",
    "time": "hour({0}) = 24",
    "time_ns": "hour({0}) = 24",
    "timestamptz_ns": "isinf(CAST({0} AS TIMESTAMPTZ))",
    **dict.fromkeys(
        ("date", "timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns", "timestamp with time zone"), "isinf({0})"
    ),
}


class DuckDBReader(TableReader):
    def __init__(self, connection: Connection, query: str, path: Path, since: Since | None) -> None:
        self._path = path
        self._stream: pa.RecordBatchReader | None = None
        with self._explaining():
            relation = connection.sql(_without_semicolons(query))
            self.schema = pa.schema(zip(relation.columns, map(arrow_type, relation.types), strict=True))
            self._relation = relation.project(_projection(relation.types))
            if since:
                self._relation = _from(self._relation, since, self.schema)
        refuse_repeated_names(self.schema.names, path)

    def _read(self) -> Generator[Batch, None, None]:
        groups: list[pa.RecordBatch] = []
        with grouped(groups.append, BATCH_BYTES) as add:
            for rows in self._fetched():
                add(rows)
                while groups:
                    yield self._batch(groups.pop(0))
        yield from map(self._batch, groups)

    def close(self) -> None:
        super().close()
        self._close_stream()

    def _close_stream(self) -> None:
        """A connection runs one query at a time, and keeps the file locked while one is open."""
        if self._stream is not None:
            self._stream.close()
            self._stream = None

    def _fetched(self) -> Iterator[pa.RecordBatch]:
        self._close_stream()
        with self._explaining():
            self._stream = self._relation.to_arrow_reader(_FETCH_ROWS)
            yield from self._stream

    def _batch(self, rows: pa.RecordBatch) -> Batch:
        *columns, inexact = rows.columns
        if place := pc.min(inexact).as_py():
            raise RunError(
                f"cannot read {self._path}: column {place} has a value that no type here holds: an infinite date, "
                f"the time 24:00, over {MAX_DIGITS} digits, or an interval of centuries in hours. "
                "Cast the column to VARCHAR, or replace the value, in a `query`."
            )
        return Batch(pa.RecordBatch.from_arrays(columns, schema=self.schema))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.CatalogException, duckdb.BinderException):
            raise RunError(
                f"cannot read {self._path}: the query or view names a table, column or function that is not there, "
                "or mixes types. Run it in DuckDB to see which."
            ) from None
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            if "Out of Memory Error" in str(error):
                reason = "it needs more memory than there is, and raw rows are never spilled to disk. Sort or join less"
            else:
                reason = "DuckDB's reason is withheld, as it may quote data. Run it in DuckDB to see it"
            raise RunError(f"cannot read {self._path}: the query failed: {reason}.") from None


def _from(rows: duckdb.DuckDBPyRelation, since: Since, schema: pa.Schema) -> duckdb.DuckDBPyRelation:
    place = since.place_in(schema)
    cursor = f"c{place + 1}" + (' COLLATE "binary"' if kind(schema.types[place]) == "string" else "")
    if since.floor is not None:
        floor = f"CAST({literal(floor_text(since.floor))} AS {sql_type(since.floor.type)})"
        rows = rows.filter(f"{cursor} >= {floor} OR {cursor} IS NULL")
    return rows.order(f"{cursor} ASC NULLS FIRST")


def _without_semicolons(query: str) -> str:
    """DuckDB nests the query's text in another, where even a last semicolon is an error if a comment follows it."""
    text = bytearray(query.encode())
    for offset, _ in duckdb.tokenize(query):
        if text[offset : offset + 1] == b";":
            text[offset] = ord(" ")
    return text.decode()


def _projection(types: Sequence[DuckDBPyType]) -> str:
    """Each column in the type that it is read as, and last the place of the first one that is inexact in this row."""
    columns, cases = [], []
    for place, duck in enumerate(types, 1):
        read_as = sql_type(arrow_type(duck))
        columns.append(f"#{place} AS c{place}" if read_as == str(duck) else f"TRY_CAST(#{place} AS {read_as}) c{place}")
        if condition := _inexact(f"#{place}", duck, depth=0):
            cases.append(f"WHEN {condition} THEN {place}")
    return ", ".join([*columns, f"CASE {' '.join(cases)} END" if cases else "NULL::INTEGER"])


def _inexact(value: str, duck: DuckDBPyType, depth: int) -> str | None:
    """SQL that is true where Arrow cannot hold `value`, or anything in it. None if it always can."""
    inner = [part for _, part in parts(duck)]
    conditions: list[str | None]
    match duck.id:
        case "struct" | "tuple":
            conditions = [_inexact(f"struct_extract_at({value}, {n})", part, depth) for n, part in enumerate(inner, 1)]
        case "list" | "array":
            conditions = [_any_inexact(value, inner[0], depth)]
        case "map":
            keys, items = inner
            conditions = [
                _any_inexact(f"map_keys({value})", keys, depth),
                _any_inexact(f"map_values({value})", items, depth),
            ]
        case _:
            conditions = [_INEXACT.get(duck.id, "").format(value)]
    return " OR ".join(filter(None, conditions)) or None


def _any_inexact(values: str, item: DuckDBPyType, depth: int) -> str | None:
    condition = _inexact(f"item{depth}", item, depth + 1)
    return condition and f"len(list_filter({values}, lambda item{depth}: {condition})) > 0"
