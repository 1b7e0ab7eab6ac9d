"""A load's rows on their way to a server, or back from it: compressed, in a file that has no name."""

from __future__ import annotations

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from faucet_dagster.connectors.tables.books import PART_BYTES
from faucet_dagster.connectors.writing.disk import writing
from faucet_dagster.connectors.writing.groups import WriteRows, grouped
from faucet_dagster.connectors.writing.spool import BATCH_BYTES, Spool
from faucet_dagster.core.deferred import pa


class TempSpool(Spool):
    """A spool that dies with its process. Its passes share one offset and may not overlap, but `parts` is free to."""

    def __init__(self) -> None:
        super().__init__(Path(tempfile.gettempdir()))
        with writing(self.path), tempfile.TemporaryFile() as file:
            self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)

    @classmethod
    def of_parts(cls, parts: Iterable[bytes]) -> TempSpool:
        spool = cls()
        with spool._open("wb") as file:
            file.writelines(parts)
        return spool

    @contextmanager
    def filling(self, schema: pa.Schema) -> Iterator[WriteRows]:
        compressed = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with (
            self._open("wb") as file,
            pa.ipc.new_stream(file, schema, options=compressed) as stream,
            grouped(stream.write_batch, BATCH_BYTES) as write,
        ):
            yield write

    @property
    def schema(self) -> pa.Schema:
        with self._open("rb") as file:
            return pa.ipc.open_stream(file).schema

    @property
    def is_large(self) -> bool:
        return os.fstat(self._descriptor).st_size > PART_BYTES

    def parts(self) -> Iterator[bytes]:
        for start in range(0, os.fstat(self._descriptor).st_size, PART_BYTES):
            yield os.pread(self._descriptor, PART_BYTES, start)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        with self._open("rb") as file:
            yield from pa.ipc.open_stream(file)

    @contextmanager
    def _open(self, mode: str) -> Iterator[Any]:
        with writing(self.path), open(self._descriptor, mode, closefd=False) as file:
            file.seek(0)
            yield file
