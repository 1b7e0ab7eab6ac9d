"""What is kept for a load, in the folder `_faucet/loads` of the table's storage.

ID.rows has its rows, ID.keys those of its tombstones, and the empty ID.ready says that they are whole. ID.TOKEN.PARENT
is left by each attempt to commit it on top of the snapshot PARENT, before that attempt writes the files named by TOKEN.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

import pyarrow as pa
from pyiceberg.table import Table

from faucet_dagster.connectors.protocol import Load
from faucet_dagster.connectors.systems.iceberg.storage import Storage
from faucet_dagster.connectors.tables.loads import labelled, load_in
from faucet_dagster.connectors.writing.groups import WriteRows, grouped

RECEIPT = "faucet.load."
_BATCH_BYTES = 4 << 20


@dataclass(frozen=True)
class SpooledLoad:
    """A load that waits in the table's storage. It `deletes` if it has tombstones, which do not count as its rows."""

    storage: Storage
    location: str
    load: Load
    is_empty: bool
    deletes: bool

    def rows(self) -> Iterator[pa.RecordBatch]:
        return self._read("rows")

    def tombstones(self) -> Iterator[pa.RecordBatch]:
        return self._read("keys") if self.deletes else iter(())

    def _read(self, role: str) -> Iterator[pa.RecordBatch]:
        with self.storage.io.new_input(f"{self.location}.{role}").open() as file:
            yield from pa.ipc.open_stream(file)


@dataclass(frozen=True)
class Attempt:
    """One attempt at a commit, on top of the snapshot `parent`. Its files are named by its `token`."""

    table: Table
    token: str
    parent: str
    _numbers: Iterator[int] = field(default_factory=count)

    @classmethod
    def on(cls, table: Table) -> "Attempt":
        return cls(table, secrets.token_hex(12), parent_of(table))

    def new_data_file(self) -> str:
        return f"{self._data_folder}/{next(self._numbers):05}.parquet"

    def new_manifest(self) -> str:
        return self.table.location_provider().new_metadata_location(f"{self.token}-{next(self._numbers)}.avro")

    def remove_data_files(self) -> None:
        Storage(self.table.io).clear(self._data_folder)
        Storage(self.table.io).remove_if_empty(self._data_folder)

    def remove_manifests(self) -> None:
        Storage(self.table.io).clear(self.table.location_provider().metadata_path, self.token)

    @property
    def _data_folder(self) -> str:
        return f"{self.table.location_provider().data_path}/{self.token}"


class Loads:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._storage = Storage(table.io)
        self._folder = f"{table.location()}/_faucet/loads"

    def ids(self) -> set[str]:
        return {name.partition(".")[0] for name in self._storage.names(self._folder)}

    def receipt(self, load_id: str) -> list[str]:
        """For a load that has landed, the tokens of its data files and of its manifests."""
        return self._table.properties.get(RECEIPT + load_id, "").split()

    @contextmanager
    def spooling(self, load: Load, schema: pa.Schema, role: str = "rows") -> Iterator[WriteRows]:
        schema = labelled(schema, load)
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        with (
            self._table.io.new_output(f"{self._folder}/{load.id}.{role}").create(overwrite=True) as file,
            pa.ipc.new_stream(file, schema, options=options) as stream,
            grouped(stream.write_batch, _BATCH_BYTES) as write,
        ):
            yield write

    def spooled(self, load_id: str) -> SpooledLoad:
        location = f"{self._folder}/{load_id}"
        with self._table.io.new_input(f"{location}.rows").open() as file:
            stream = pa.ipc.open_stream(file)
            load, is_empty = load_in(stream.schema, load_id), next(iter(stream), None) is None
        deletes = bool(load.key) and self._storage.exists(f"{location}.keys")
        return SpooledLoad(self._storage, location, load, is_empty, deletes)

    def mark_ready(self, load_id: str) -> None:
        self._storage.write(f"{self._folder}/{load_id}.ready")

    def is_ready(self, load_id: str) -> bool:
        return self._storage.exists(f"{self._folder}/{load_id}.ready")

    def withdraw(self, load_id: str) -> None:
        """No attempt can begin after this."""
        for role in ("ready", "rows", "keys"):
            self._storage.remove(f"{self._folder}/{load_id}.{role}")

    def begin_attempt(self, load_id: str) -> Attempt:
        new = Attempt.on(self._table)
        self._storage.write(f"{self._folder}/{load_id}.{new.token}.{new.parent}")
        return new

    def attempts(self, load_id: str) -> list[Attempt]:
        names = [name.split(".") for name in self._storage.names(self._folder)]
        return [Attempt(self._table, name[1], name[2]) for name in names if name[0] == load_id and len(name) == 3]

    def forget(self, load_id: str, old: Attempt) -> None:
        self._storage.remove(f"{self._folder}/{load_id}.{old.token}.{old.parent}")


def parent_of(table: Table) -> str:
    """What the next commit is made on top of."""
    snapshot = table.current_snapshot()
    return str(snapshot.snapshot_id) if snapshot else "none"
