"""A load's rows, kept on disk as an Arrow stream until they are published."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faucet_dagster.connectors.writing.disk import Sidecars
from faucet_dagster.connectors.writing.groups import WriteRows, grouped
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.filesystem import sync

BATCH_BYTES = 4 << 20


@contextmanager
def spooling(files: Sidecars, schema: pa.Schema, copy_to: WriteRows | None = None) -> Iterator[WriteRows]:
    """`copy_to` is given each batch as it is spooled."""
    with files.create(files.spool) as file, pa.ipc.new_stream(file, schema) as stream:

        def write_batch(rows: pa.RecordBatch) -> None:
            stream.write_batch(rows)
            if copy_to:
                copy_to(rows)

        with grouped(write_batch, BATCH_BYTES) as write:
            yield write
    sync(files.spool)


class Spool:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def schema(self) -> pa.Schema:
        with pa.OSFile(str(self.path)) as file:
            return pa.ipc.open_stream(file).schema

    @property
    def is_empty(self) -> bool:
        return next(iter(self), None) is None

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(self.path)) as file:
            yield from pa.ipc.open_stream(file)
