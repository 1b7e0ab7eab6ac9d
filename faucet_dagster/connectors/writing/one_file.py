"""A target in a store that is one file. Its next version is staged whole, and takes its place in one step."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain

from faucet_dagster.connectors.protocol import Load, WriteMode
from faucet_dagster.connectors.storage.path import StorePath
from faucet_dagster.connectors.storage.store import StoreError
from faucet_dagster.connectors.writing.commit_folder import Change, LoadFiles
from faucet_dagster.connectors.writing.formats import FileFormat
from faucet_dagster.connectors.writing.groups import WriteRows, grouped
from faucet_dagster.connectors.writing.spool import BATCH_BYTES
from faucet_dagster.core.deferred import pa


@dataclass(frozen=True)
class OneFile:
    target: StorePath
    file_format: FileFormat
    mark = None

    def exists(self) -> bool:
        return (entry := self.target.entry()) is not None and not entry.is_folder

    def version(self) -> str:
        return str(self.target.version())

    @contextmanager
    def writer(self, load: Load, files: LoadFiles) -> Iterator[WriteRows]:
        """The spool of a replace is its file. That of an append is its rows, which may have to be written again."""
        if (entry := self.target.entry()) and entry.is_folder:
            raise StoreError("it is a folder. Give `path` a file's name.")
        with files.spool.create() as file:
            if load.mode is WriteMode.REPLACE:
                with self.file_format.writer(file, load.schema, self.target, None) as write:
                    yield write
            else:
                with (
                    pa.ipc.new_stream(
                        file, load.schema, options=pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
                    ) as stream,
                    grouped(stream.write_batch, BATCH_BYTES) as write,
                ):
                    yield write

    def change(self, mode: WriteMode, files: LoadFiles) -> Change:
        whole = files.spool if mode is WriteMode.REPLACE else self._appended(files)
        if whole is None:
            return Change()
        _check_size(whole)
        return Change({whole.name: self.target.name})

    def _appended(self, files: LoadFiles) -> StorePath | None:
        old, whole = self.target.version(), files.new("data")
        with files.spool.open("rb") as spool:
            batches = pa.ipc.open_stream(spool)
            first = next(iter(batches), None)
            if old and first is None:
                return None
            kept = self.target if old and old.size else None
            with whole.create() as file, self.file_format.writer(file, batches.schema, self.target, kept) as write:
                for rows in () if first is None else chain([first], batches):
                    write(rows)
        return whole


def _check_size(staged: StorePath) -> None:
    most = staged.store.most_file_bytes
    if most and (entry := staged.entry()) and entry.size > most:
        raise StoreError(
            f"it would pass the limit of {most >> 30} GiB for one file there. Write Parquet with `partition_by`."
        )
