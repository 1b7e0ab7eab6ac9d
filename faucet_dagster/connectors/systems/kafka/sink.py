"""A topic, as a sink. A load waits in the home folder, so nothing is produced before it is published."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from faucet_dagster.connectors.protocol import Fence, Load, Note, Refusal, Sink, Source, Staging, WriteMode, overtaken
from faucet_dagster.connectors.systems.kafka.config import KafkaOptions, SinkOptions
from faucet_dagster.connectors.systems.kafka.driver import require_driver
from faucet_dagster.connectors.systems.kafka.source import KafkaSourceConfig
from faucet_dagster.connectors.writing.disk import writing
from faucet_dagster.core.deferred import np, pa, pc
from faucet_dagster.core.errors import ConfigError, located, missing_column
from faucet_dagster.core.home import find_home
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.kafka.producing import Topics

_USUAL_MAX_BYTES = 1_000_000
_OVERHEAD_BYTES = 200
_NOBODY = ""
"""Owns the note of a load that is published with no fence."""


@dataclass(frozen=True)
class KafkaSink:
    options: SinkOptions
    folder: Path
    is_table = True

    @property
    def dataset(self) -> Dataset:
        return self.options.dataset

    def own_key(self) -> tuple[str, ...]:
        return ()

    def source(self) -> Source:
        shared = {name: getattr(self.options, name) for name in KafkaOptions.model_fields if name != "key_column"}
        return KafkaSourceConfig(**shared).source(self.folder)

    def note(self, owner: str) -> Note | None:
        topics = self._topics()
        if (note := topics.notes().get(owner)) is None:
            topics.refuse_expiring_notes()
        return note

    @contextmanager
    def stage(self, load: Load) -> Iterator[Staging]:
        if load.mode is not WriteMode.APPEND:
            raise ConfigError("a topic can only be appended to, so it has no --full-refresh. Write to a new topic.")
        require_driver()
        path = self._work / f"{load.id}.arrows"
        with writing(path):
            self._work.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = pa.OSFile(str(path), "wb")
        with file:
            yield _Spool(self, load.schema, path, pa.ipc.new_stream(file, _messages_schema()))

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        path, topics = self._work / f"{load_id}.arrows", self._topics()
        note = fence.note if fence else Note(_NOBODY, load_id, "")
        producer = topics.claim(note.owner)
        found = topics.notes(settled=True).get(note.owner)
        last = found.load_id if found else None
        if fence.has_landed(last) if fence else last == load_id:
            return
        if path.with_suffix(".prefix").exists():
            topics.produce(producer, _messages(path), note)
        elif fence:
            raise overtaken()

    def is_published(self, load_id: str) -> bool:
        return any(note.load_id == load_id for note in self._topics().notes(settled=True).values())

    def kept(self, prefix: str) -> Sequence[str]:
        return [path.stem for path in self._work.glob(f"{prefix}*.arrows")]

    def release(self, load_id: str) -> None:
        for suffix in ("prefix", "arrows"):
            (self._work / f"{load_id}.{suffix}").unlink(missing_ok=True)

    def _topics(self) -> Topics:
        require_driver()
        from faucet_dagster.connectors.systems.kafka.producing import Topics

        return Topics(self.options, self.folder)

    @property
    def _work(self) -> Path:
        return find_home(self.folder) / "kafka" / hashlib.sha256(repr(self.dataset).encode()).hexdigest()[:16]


class _Spool:
    """A load is prepared once the file beside it has the prefix of its values, which names their schema."""

    def __init__(self, sink: KafkaSink, schema: pa.Schema, path: Path, writer: pa.ipc.RecordBatchStreamWriter) -> None:
        from faucet_dagster.connectors.systems.kafka.encoding import AvroEncoder

        self._sink = sink
        self._path = path
        self._writer = writer
        self._avro = AvroEncoder(schema) if sink.options.format == "avro" else None
        limit = sink.options.client.get("message.max.bytes", "")
        self._max_bytes = int(limit) if limit.isdecimal() else _USUAL_MAX_BYTES
        self._too_large: list[int] = []
        self._rows = 0

    def write(self, rows: pa.RecordBatch) -> None:
        from faucet_dagster.connectors.systems.kafka.encoding import as_json

        keys, values = self._keys(rows), (self._avro or as_json)(rows)
        sizes = pc.add(pc.binary_length(keys).fill_null(0), pc.binary_length(values)).to_numpy()
        fits = sizes + _OVERHEAD_BYTES <= self._max_bytes
        self._too_large += (self._rows + np.flatnonzero(~fits)).tolist()
        self._rows += len(rows)
        with writing(self._path):
            self._writer.write_batch(pa.record_batch([keys, values], _messages_schema()).filter(pa.array(fits)))

    def prepare(self) -> Sequence[Refusal]:
        options, prefix = self._sink.options, b""
        if self._avro and self._rows:
            from faucet_dagster.connectors.systems.kafka.registry import Registry

            with closing(Registry(options, self._sink.folder)) as registry:
                prefix = registry.register(f"{options.topic}-value", self._avro.schema)
        with writing(self._path):
            self._writer.close()
            self._path.with_suffix(".prefix").write_bytes(prefix)
        why = f"its message would be larger than message.max.bytes, {self._max_bytes:,}"
        return [Refusal(self._too_large, why)] if self._too_large else []

    def _keys(self, rows: pa.RecordBatch) -> pa.BinaryArray:
        from faucet_dagster.core.values.spell import to_text

        if (column := self._sink.options.key_column) is None:
            return pa.nulls(len(rows), pa.binary())
        for name in rows.schema.names:
            if fold(name) == fold(column):
                return (rows[name] if rows[name].type == pa.binary() else to_text(rows[name])).cast(pa.binary())
        with located("sink", "config", "key_column"):
            raise missing_column(column, rows.schema.names)


def _messages(path: Path) -> Iterator[tuple[bytes | None, bytes]]:
    prefix = path.with_suffix(".prefix").read_bytes()
    with pa.OSFile(str(path)) as file:
        for batch in pa.ipc.open_stream(file):
            for key, value in zip(batch["key"].to_pylist(), batch["value"].to_pylist(), strict=True):
                yield key, prefix + value


class KafkaSinkConfig(SinkOptions):
    def sink(self, folder: Path) -> Sink:
        return KafkaSink(self, folder)


def _messages_schema() -> pa.Schema:
    return pa.schema([("key", pa.binary()), ("value", pa.binary())])


CONFIG = KafkaSinkConfig
