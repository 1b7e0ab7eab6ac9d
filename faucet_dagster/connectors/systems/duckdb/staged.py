"""A load's rows, as a table that one statement can scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from faucet_dagster.connectors.systems.duckdb.columns import MappedColumn
from faucet_dagster.connectors.systems.duckdb.database import Connection
from faucet_dagster.connectors.tables.exact import exactly
from faucet_dagster.connectors.tables.refusals import Refused, without
from faucet_dagster.connectors.tables.tombstones import tombstone_flags
from faucet_dagster.connectors.writing.spool import Spool

STAGED = "_faucet_staged"
PLACE = "_faucet_place"
IS_TOMBSTONE = "_faucet_is_tombstone"


@dataclass(frozen=True)
class Staged:
    """`STAGED` has the columns `names` as c0, c1 and so on, then each row's `PLACE`, and whether it `IS_TOMBSTONE`."""

    connection: Connection
    spool: Spool
    names: Sequence[str]
    tombstones: str | None

    def run(
        self, statement: str, columns: Sequence[MappedColumn], refused: Refused, only: Sequence[int] | None = None
    ) -> list[tuple[Any, ...]]:
        """With `only`, it has just the columns at those places. DuckDB holds on to all that it is given."""
        given = range(len(columns)) if only is None else only
        names, types = [self.names[index] for index in given], [columns[index].sent for index in given]
        fields = [(f"c{index}", columns[index].sent) for index in given]
        schema = pa.schema([*fields, (PLACE, pa.int64()), (IS_TOMBSTONE, pa.bool_())])

        def batches() -> Iterator[pa.RecordBatch]:
            start = 0
            for rows in self.spool:
                places = pa.arange(start, start := start + len(rows))
                values = map(exactly, rows.select(names).columns, types)
                yield pa.record_batch([*values, places, pa.array(tombstone_flags(rows, self.tombstones))], schema)

        self.connection.register(STAGED, _Stream(schema, without(refused, batches())))
        return self.connection.execute(statement).fetchall()


class _Stream:
    """Given a pyarrow reader itself, DuckDB scans it through Arrow's datasets, which read far ahead."""

    def __init__(self, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> None:
        self._schema = schema
        self._batches = batches

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches).__arrow_c_stream__()
