"""A sink and its tests as another package would write them, from the kit alone. Its tables are in memory."""

from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Literal

import pyarrow as pa

from faucet_dagster.connectors.conformance import Target, sink_suite
from faucet_dagster.connectors.kit import (
    Dataset,
    Feature,
    RunError,
    SinkConfig,
    StreamSource,
    WriteMode,
    batches_of,
    overtaken,
)


@dataclass
class Stored:
    rows: list | None = None
    notes: dict = field(default_factory=dict)
    prepared: dict = field(default_factory=dict)
    published: set = field(default_factory=set)


SERVER, LOCK = defaultdict(Stored), Lock()


class MemorySink:
    is_table = True

    def __init__(self, table):
        self.dataset, self.stored = Dataset("memory", table), SERVER[table]

    def own_key(self):
        return ()

    def source(self):
        rows = self.stored.rows
        return None if rows is None else StreamSource(self.dataset, lambda floor: batches_of(rows, "memory"))

    def note(self, owner):
        return self.stored.notes.get(owner)

    @contextmanager
    def stage(self, load):
        yield MemoryStaging(self.stored, load)

    def publish(self, load_id, fence=None):
        stored = self.stored
        with LOCK:
            note = fence and self.note(fence.note.owner)
            if (fence and fence.has_landed(note and note.load_id)) or load_id in stored.published:
                return
            if load_id in stored.prepared:
                stored.rows = applied(stored.rows or [], *stored.prepared[load_id])
                stored.published.add(load_id)
                stored.notes |= {fence.note.owner: fence.note} if fence else {}
            elif fence:
                raise overtaken()

    def is_published(self, load_id):
        return load_id in self.stored.published

    def kept(self, prefix):
        return [load_id for load_id in self.stored.prepared if load_id.startswith(prefix)]

    def release(self, load_id):
        with LOCK:
            self.stored.prepared.pop(load_id, None)
            self.stored.published.discard(load_id)


class MemoryStaging:
    def __init__(self, stored, load):
        self.stored, self.load, self.rows = stored, load, []

    def write(self, rows):
        self.rows += rows.to_pylist()

    def prepare(self):
        part = self.load.slice
        if part and self.rows and part.column.lower() not in map(str.lower, self.load.schema.names):
            raise RunError(f"the rows lack the column '{part.column}'")
        self.stored.prepared[self.load.id] = self.load, self.rows
        return []


def applied(old, load, new):
    if load.slice:
        inside = load.slice.holds(pa.array([row.get(load.slice.column.lower()) for row in old])).to_pylist()
        return [row for row, is_inside in zip(old, inside, strict=True) if not is_inside] + new
    return new if load.starts_over else old + new


class MemoryConfig(SinkConfig):
    supports = frozenset({Feature.SLICES})
    takes_envelopes = False
    write_mode: Literal[WriteMode.APPEND, WriteMode.REPLACE]
    table: str

    def sink(self, folder):
        return MemorySink(f"{folder}/{self.table}")


class MemoryTarget(Target):
    system = "memory"
    cannot = frozenset({"columns", "types", "nested types", "constraints", "long notes"})

    @property
    def stored(self):
        return SERVER[f"{self.folder}/{self.config()['table']}"]

    def place(self):
        return {"table": "t"}

    def exists(self):
        return self.stored.rows is not None

    def rows(self):
        return self.stored.rows or []

    def leftovers(self):
        return list(self.stored.prepared)


TestSink = sink_suite(MemoryTarget)
