"""Rows as the values of messages."""

from io import BytesIO

import pyarrow as pa

from faucet_dagster.connectors.systems.kafka.avro_types import as_numbers, avro_type, nearest_in_avro
from faucet_dagster.core.values.arrays import unwrapped
from faucet_dagster.core.values.spell import json_objects, to_json, to_text


def as_json(rows: pa.RecordBatch) -> pa.BinaryArray:
    return json_objects({name: to_json(rows[name]) for name in rows.schema.names}, len(rows)).cast(pa.binary())


class AvroEncoder:
    """Its `schema` is made from the columns. One whose type Avro lacks is written as text."""

    def __init__(self, columns: pa.Schema) -> None:
        from fastavro import parse_schema

        self._types = {each.name: nearest_in_avro(unwrapped(pa.nulls(0, each.type)).type) for each in columns}
        row = pa.struct({name: pa.string() if arrow is None else arrow for name, arrow in self._types.items()})
        self.schema = avro_type(row, "faucet")
        self._plain = parse_schema(avro_type(as_numbers(row), "faucet"))

    def __call__(self, rows: pa.RecordBatch) -> pa.BinaryArray:
        """Null for a row that Avro cannot hold. Halving finds those few without a slow pass over the rest."""
        try:
            return self._encoded(rows)
        except (pa.ArrowInvalid, KeyError):  # A time out of range, and a map with a key twice.
            if len(rows) <= 1:
                return pa.nulls(len(rows), pa.binary())
        half = len(rows) // 2
        return pa.concat_arrays([self(rows[:half]), self(rows[half:])])

    def _encoded(self, rows: pa.RecordBatch) -> pa.BinaryArray:
        from fastavro import schemaless_writer

        columns = {
            name: to_text(rows[name]) if arrow is None else unwrapped(rows[name]).cast(arrow).cast(as_numbers(arrow))
            for name, arrow in self._types.items()
        }
        values = []
        for record in pa.record_batch(columns).to_pylist(maps_as_pydicts="strict"):
            stream = BytesIO()
            schemaless_writer(stream, self._plain, record)
            values.append(stream.getvalue())
        return pa.array(values, pa.binary())
