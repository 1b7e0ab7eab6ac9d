"""Streams the rows of a table or a view out of one snapshot, each column in a type that holds all of its values."""

import re
import sqlite3
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from faucet_dagster.connectors.increments import Since, cursor_place
from faucet_dagster.connectors.systems.sqlite import catalog
from faucet_dagster.connectors.systems.sqlite.database import Table, runner, withholding
from faucet_dagster.connectors.systems.sqlite.survey import Survey
from faucet_dagster.connectors.systems.sqlite.types import spelt_type, stored
from faucet_dagster.connectors.tables.reader import TableReader, batch_of, fetched, no_such_table, refuse_repeated_names
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import quoted
from faucet_dagster.core.types import JSON, kind

QUERY_VIEW = "_faucet_query"


class SQLiteReader(TableReader):
    def __init__(self, connection: sqlite3.Connection, path: Path, name: str, since: Since | None) -> None:
        self._connection = connection
        self._path = path
        if not (declared := catalog.declared_types(runner(connection), name)):
            raise no_such_table(Table(path, name))
        # A view tells two columns of one name apart as a and a:1.
        refuse_repeated_names([re.sub(r":\d+$", "", each) if name == QUERY_VIEW else each for each in declared], path)
        self.key = catalog.primary_key(runner(connection), name)
        parts, self._floor = ([("1", "")], None) if since is None else _parts(since, declared)
        survey = Survey(connection, quoted(name), [where for where, _ in parts], self._floor)
        self._decoders = survey.decoders(declared)
        self.schema = pa.schema(decoder.field for decoder in self._decoders)
        if since and self.schema.types[cursor_place(since.column, self.schema.names)] == JSON:
            message = f"the values of '{since.column}' are of several types, so they have no order. Mend them."
            raise RunError(message, at=("source", "config", "cursor"))
        if since:
            since.place_in(self.schema)
        select = f"SELECT {', '.join(map(quoted, declared))} FROM {quoted(name)}"
        self._queries = [f"{select} WHERE {where} {order}" for where, order in parts]

    def _read(self) -> Generator[Batch, None, None]:
        with withholding(f"read {self._path}"):
            for query in self._queries:
                with closing(self._connection.cursor()) as rows:
                    try:
                        yield from fetched(rows.execute(query, {"floor": self._floor}).fetchmany, self._batch)
                    except sqlite3.OperationalError as error:
                        self._refuse_other_encodings(str(error))
                        raise

    def _batch(self, columns: Sequence[Sequence[Any]]) -> Batch:
        came = [decoder.came(values) for decoder, values in zip(self._decoders, columns, strict=True)]
        typed = [decoder.typed(values) for decoder, values in zip(self._decoders, came, strict=True)]
        return batch_of(self.schema, came, typed)

    def _refuse_other_encodings(self, text: str) -> None:
        for name in self.schema.names:
            if text.startswith(f"Could not decode to UTF-8 column '{name}'"):
                raise RunError(
                    f"cannot read {self._path}: the column '{name}' has text that is not UTF-8. Mend it, or cast it "
                    "to BLOB in a `query`."
                ) from None


def _parts(since: Since, declared: dict[str, str]) -> tuple[list[tuple[str, str]], object]:
    """Conditions, each with its order, and the value of :floor. Nulls are asked for apart, to use an index."""
    name = list(declared)[cursor_place(since.column, list(declared))]
    spelt = spelt_type(declared[name])
    cursor, bound, floor = f"{quoted(name)} COLLATE BINARY", ":floor", _bound(since.floor)
    if spelt is not None and kind(spelt) == "decimal":
        cursor = f"CAST({quoted(name)} AS NUMERIC)"
        if since.floor is not None and kind(since.floor.type) == "decimal":
            # That cast rounds a long number in SQLite's own way, so a tie needs the same text, cast alike.
            bound, floor = "CAST(:floor AS NUMERIC)", f"{since.floor.as_py():.{spelt.scale}f}"
    rest = f"{cursor} IS NOT NULL" if floor is None else f"{cursor} >= {bound}"
    return [(f"{quoted(name)} IS NULL", ""), (rest, f"ORDER BY {cursor}")], floor


def _bound(floor: pa.Scalar | None) -> object:
    if floor is None:
        return None
    if kind(floor.type) == "decimal":
        number = floor.as_py()
        return int(number) if number == int(number) and abs(number) < 2**63 else float(number)
    return stored(pa.repeat(floor, 1))[0].as_py()
