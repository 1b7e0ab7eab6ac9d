"""A load's messages, encoded, in a file of the home folder.

It is prepared once the file beside it has the prefix of its values, which names their schema in the registry.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.protocol import Refusal, Staging
from faucet_dagster.connectors.systems.kafka.config import SinkOptions
from faucet_dagster.connectors.systems.kafka.encoding import AvroEncoder, as_json
from faucet_dagster.connectors.writing.disk import writing
from faucet_dagster.core.errors import located, missing_column
from faucet_dagster.core.names import fold
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.core.values.spell import to_text

_USUAL_MAX_BYTES = 1_000_000
_OVERHEAD_BYTES = 200
_MESSAGES = pa.schema([("key", pa.binary()), ("value", pa.binary())])


@contextmanager
def staged(options: SinkOptions, folder: Path, schema: pa.Schema, path: Path) -> Iterator[Staging]:
    with writing(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = pa.OSFile(str(path), "wb")
    with file:
        yield _KafkaStaging(options, folder, schema, path, file)


def prepared_messages(path: Path) -> Iterator[tuple[bytes | None, bytes]]:
    """Each as its key and its value."""
    prefix = path.with_suffix(".prefix").read_bytes()
    with pa.OSFile(str(path)) as file:
        for batch in pa.ipc.open_stream(file):
            for key, value in zip(batch["key"].to_pylist(), batch["value"].to_pylist(), strict=True):
                yield key, prefix + value


class _KafkaStaging:
    def __init__(self, options: SinkOptions, folder: Path, schema: pa.Schema, path: Path, file: pa.OSFile) -> None:
        self._options = options
        self._folder = folder
        self._path = path
        self._writer = pa.ipc.new_stream(file, _MESSAGES)
        self._avro = AvroEncoder(schema) if options.format == "avro" else None
        limit = options.client.get("message.max.bytes", "")
        self._max_bytes = int(limit) if limit.isdecimal() else _USUAL_MAX_BYTES
        self._too_large: list[int] = []
        self._unencodable: list[int] = []
        self._rows = 0

    def write(self, rows: pa.RecordBatch) -> None:
        keys, values = self._keys(rows), (self._avro or as_json)(rows)
        sizes = pc.add(pc.binary_length(keys).fill_null(0), pc.binary_length(values).fill_null(0)).to_numpy()
        is_encoded, fits = flags(values.is_valid()), sizes + _OVERHEAD_BYTES <= self._max_bytes
        self._too_large += (self._rows + np.flatnonzero(is_encoded & ~fits)).tolist()
        self._unencodable += (self._rows + np.flatnonzero(~is_encoded)).tolist()
        self._rows += len(rows)
        with writing(self._path):
            self._writer.write_batch(pa.record_batch([keys, values], _MESSAGES).filter(pa.array(is_encoded & fits)))

    def prepare(self) -> Sequence[Refusal]:
        prefix = self._register(self._avro) if self._avro and self._rows else b""
        with writing(self._path):
            self._writer.close()
            self._path.with_suffix(".prefix").write_bytes(prefix)
        refusals = [
            Refusal(self._too_large, f"its message would be larger than message.max.bytes, {self._max_bytes:,}"),
            Refusal(self._unencodable, "it has a time out of Avro's range, or a map with one key twice"),
        ]
        return [refusal for refusal in refusals if refusal.rows]

    def _register(self, avro: AvroEncoder) -> bytes:
        from faucet_dagster.connectors.systems.kafka.registry import Registry

        with closing(Registry(self._options, self._folder)) as registry:
            return registry.register(f"{self._options.topic}-value", avro.schema)

    def _keys(self, rows: pa.RecordBatch) -> pa.BinaryArray:
        if (column := self._options.key_column) is None:
            return pa.nulls(len(rows), pa.binary())
        for name in rows.schema.names:
            if fold(name) == fold(column):
                return (rows[name] if rows[name].type == pa.binary() else to_text(rows[name])).cast(pa.binary())
        with located("sink", "config", "key_column"):
            raise missing_column(column, rows.schema.names)
