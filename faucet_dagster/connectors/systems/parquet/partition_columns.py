"""The columns that a file's folders stand for. A footer that we write says what type each has, and where it goes."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass

from faucet_dagster.connectors.storage.hive import Partition
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError, written_later
from faucet_dagster.core.names import fold

_FOOTER_KEY = b"faucet:partitions"
_VERSION = 1


def footer(schema: pa.Schema, names: Sequence[str]) -> dict[bytes, bytes]:
    """The metadata for files that have the columns of `schema`, less the partition columns `names`."""
    places = [place for place, name in enumerate(schema.names) if name in names]
    columns = base64.b64encode(pa.schema(map(schema.field, places)).serialize()).decode()
    return {_FOOTER_KEY: json.dumps({"version": _VERSION, "places": places, "columns": columns}).encode()}


@dataclass(frozen=True)
class PartitionColumns:
    """Each has its place among all columns, and its one value. They are in order of place."""

    columns: Sequence[tuple[int, pa.Field, pa.Scalar]]

    @classmethod
    def of(cls, partition: Partition, stored: pa.Schema, file: str) -> PartitionColumns:
        """A column that the file has itself is taken from there. One that its footer does not name comes as text."""
        if not partition:
            return cls(())
        own, typed = set(map(fold, stored.names)), _typed(stored, file)
        values = {fold(name): (name, text) for name, text in partition if fold(name) not in own}
        columns = []
        for folded, (name, text) in values.items():
            place, column = typed.get(folded, (len(own) + len(typed) + len(values), CameAs.TEXT.field(name)))
            try:
                value = pa.scalar(None, column.type) if text is None else pa.scalar(text).cast(column.type)
            except pa.ArrowException:
                raise RunError(f"{file} is in a folder whose name does not fit its column. Move it back.") from None
            columns.append((place, column, value))
        return cls(sorted(columns, key=lambda each: each[0]))

    def added_to(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        for place, column, value in self.columns:
            rows = rows.add_column(min(place, rows.num_columns), column, pa.repeat(value, rows.num_rows))
        return rows

    def schema_with(self, stored: pa.Schema) -> pa.Schema:
        for place, column, _ in self.columns:
            stored = stored.insert(min(place, len(stored)), column)
        return stored


def _typed(stored: pa.Schema, file: str) -> dict[str, tuple[int, pa.Field]]:
    if (text := (stored.metadata or {}).get(_FOOTER_KEY)) is None:
        return {}
    try:
        entry = json.loads(text)
        if entry["version"] != _VERSION:
            raise written_later(file)
        columns = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(entry["columns"])))
        return {fold(each.name): (int(place), each) for place, each in zip(entry["places"], columns, strict=True)}
    except (ValueError, KeyError, TypeError, OSError):
        raise RunError(f"{file} has a damaged footer. Get a whole copy of it.") from None
