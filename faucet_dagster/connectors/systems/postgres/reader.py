"""Streams a query's rows out of one snapshot by COPY, each column in a type that holds it exactly."""

from collections.abc import Generator, Iterator, Sequence

import pyarrow as pa

from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.systems.postgres import catalog, wire
from faucet_dagster.connectors.systems.postgres.connection import Connection
from faucet_dagster.connectors.systems.postgres.types import Type
from faucet_dagster.connectors.tables.names import literal
from faucet_dagster.connectors.tables.reader import (
    BATCH_BYTES,
    TableReader,
    batch_of,
    decimal_for,
    floor_text,
    refuse_repeated_names,
)
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.overlap import map_ahead
from faucet_dagster.core.types import JSON, kind

SETTINGS = (
    "TimeZone = 'UTC'",
    "DateStyle = ISO",
    "IntervalStyle = iso_8601",
    "bytea_output = hex",
    "extra_float_digits = 3",
)


class PostgresReader(TableReader):
    def __init__(self, connection: Connection, query: str, what: object, since: Since | None) -> None:
        self._connection = connection
        self._is_copying = False
        described = connection.describe(query)
        names = [name for name, *_ in described]
        if not names:
            raise RunError(f"cannot read {what}: it has no columns. Select some.")
        refuse_repeated_names(names, what)
        types = [pg_type for pg_type, _ in catalog.resolve(connection.run, [column[1:] for column in described])]
        self._source = f"({query}) q ({', '.join(f'c{place}' for place in range(len(names)))})"
        parts = [("true", "")] if since is None else _parts(since, names, types)
        self._wheres = [where for where, _ in parts]
        self._is_increment = since is not None and since.floor is not None
        self.schema = pa.schema(zip(names, self._arrow_types(types), strict=True))
        selected = ", ".join(map(_selected, range(len(names)), types, self.schema.types))
        self._queries = [f"SELECT {selected} FROM {self._source} WHERE {where} {order}" for where, order in parts]
        connection.run("SAVEPOINT pass")

    def _read(self) -> Generator[Batch, None, None]:
        if self._is_copying:
            self._connection.abandon_copy()
            self._connection.run("ROLLBACK TO pass")
        yield from map_ahead(self._batch, self._copied())

    def _copied(self) -> Iterator[bytes]:
        self._is_copying = True
        for query in self._queries:
            yield from self._connection.copy_out(f"COPY ({query}) TO STDOUT", BATCH_BYTES)
        self._is_copying = False

    def _batch(self, data: bytes) -> Batch:
        texts = wire.texts_in(data, len(self.schema))
        return batch_of(self.schema, texts, list(map(wire.received, texts, self.schema.types)))

    def _arrow_types(self, types: Sequence[Type]) -> list[pa.DataType]:
        """The catalog has no size for a bare NUMERIC and no depth for an array, so one more scan finds them."""
        asked = [measure for place, each in enumerate(types) for measure in _measures(f"c{place}", each)]
        found: dict[str, list[int]] = {measure: [] for measure in asked}
        for where in self._wheres if asked else ():
            [row] = self._connection.run(f"SELECT {', '.join(asked)} FROM {self._source} WHERE {where}")
            for measure, value in zip(asked, row, strict=True):
                found[measure] += [] if value is None else [value]
        return [
            self._arrow_type(each, [found[measure] for measure in _measures(f"c{place}", each)])
            for place, each in enumerate(types)
        ]

    def _arrow_type(self, pg_type: Type, measured: list[list[int]]) -> pa.DataType:
        """Where no value shows a size, the type is left open, so that the accepted one stands."""
        item = pg_type.item or {"record": JSON, "interval": pa.month_day_nano_interval()}.get(pg_type.name, pa.string())
        if _is_unsized(pg_type):
            wholes, scales = measured[-2:]
            item = decimal_for(max(wholes), max(scales)) if scales else pa.null()
        if not pg_type.is_array:
            return item
        depths = {*measured[0], *measured[1]}
        if len(depths) > 1 or item == JSON:
            return JSON
        if not depths:
            return pa.list_(pa.null() if self._is_increment else item)
        for _ in range(depths.pop()):
            item = pa.list_(item)
        return item


def _is_unsized(pg_type: Type) -> bool:
    return pg_type.name in ("numeric", "money") and pg_type.item is None


def _measures(column: str, pg_type: Type) -> list[str]:
    depths = [f"min(array_ndims({column}))", f"max(array_ndims({column}))"] if pg_type.is_array else []
    if not _is_unsized(pg_type):
        return depths
    number, within = f"{column}::numeric", "{}"
    if pg_type.is_array:
        number, within = "item::numeric", f"max((SELECT {{}} FROM unnest({column}) item))"
    # NaN and the infinities have no scale.
    whole = f"length(trunc(max(abs({number})) FILTER (WHERE scale({number}) NOTNULL))::text)"
    return [*depths, within.format(whole), within.format(f"max(scale({number}))")]


def _selected(place: int, pg_type: Type, read_as: pa.DataType) -> str:
    column = f"c{place}" + ("::numeric" + "[]" * pg_type.is_array if pg_type.name == "money" else "")
    if read_as == JSON:
        return column if pg_type.name in ("json", "jsonb") and not pg_type.is_array else f"to_json({column})"
    return f"to_json({column}::text[])" if pg_type.is_array else column


def _parts(since: Since, names: Sequence[str], types: Sequence[Type]) -> list[tuple[str, str]]:
    """Conditions, each with its order. Nulls are asked for apart, since an index has them last."""
    rough = [pa.decimal128(1) if _is_unsized(each) else each.held or pa.string() for each in types]
    place = since.place_in(pa.schema(zip(names, rough, strict=True)))
    cursor, pg_type = f"q.c{place}", types[place]
    floor = ""
    if since.floor is not None:
        text = floor_text(since.floor)
        # A char(n) is read with its padding, but compared without it.
        floor = literal(text.rstrip(" ") if pg_type.name == "bpchar" else text)
    if pg_type.is_array or pg_type.name in ("record", "json", "jsonb", "interval"):
        message = f"'{since.column}' has no order to go by. A cursor is a number, a date, a timestamp or text."
        raise RunError(message, at=("source", "config", "cursor"))
    if pg_type.name == "money":
        cursor += "::numeric"
    elif kind(rough[place]) == "string" and pg_type.name != "uuid":
        cursor += '::text COLLATE "C"'
    elif since.floor is not None and kind(rough[place]) == "integer" and kind(since.floor.type) != "integer":
        floor += "::numeric"
    rest = f"{cursor} >= {floor}" if floor else f"{cursor} NOTNULL"
    return [(f"q.c{place} ISNULL", ""), (rest, f"ORDER BY {cursor}")]
