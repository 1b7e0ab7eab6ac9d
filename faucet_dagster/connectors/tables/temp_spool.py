"""A load's rows on their way to a server, or back from it: compressed, in a file that has no name."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from faucet_dagster.connectors.tables.books import PART_BYTES
from faucet_dagster.connectors.writing.disk import writing
from faucet_dagster.connectors.writing.groups import WriteRows, grouped
from faucet_dagster.connectors.writing.spool import BATCH_BYTES, Spool

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class TempSpool(Spool):
    """It goes when its process does. One pass over it ends before the next begins, but `parts` may run beside one."""

    def __init__(self) -> None:
        super().__init__(Path(tempfile.gettempdir()))
        with writing(self.path), tempfile.TemporaryFile() as file:
            self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)

    @classmethod
    def of_parts(cls, parts: Iterable[bytes]) -> "TempSpool":
        spool = cls()
        with spool._open("wb") as file:
            file.writelines(parts)
        return spool

    @contextmanager
    def filling(self, schema: pa.Schema) -> Iterator[WriteRows]:
        with (
            self._open("wb") as file,
            pa.ipc.new_stream(file, schema, options=_COMPRESSED) as stream,
            grouped(stream.write_batch, BATCH_BYTES) as write,
        ):
            yield write

    @property
    def is_large(self) -> bool:
        return os.fstat(self._descriptor).st_size > PART_BYTES

    def parts(self) -> Iterator[bytes]:
        for start in range(0, os.fstat(self._descriptor).st_size, PART_BYTES):
            yield os.pread(self._descriptor, PART_BYTES, start)

    def _reading(self) -> AbstractContextManager[Any]:
        return self._open("rb")

    @contextmanager
    def _open(self, mode: str) -> Iterator[Any]:
        with writing(self.path), open(self._descriptor, mode, closefd=False) as file:
            file.seek(0)
            yield file
