"""A file as a target. On a local disk its next version is built beside it, and published by one rename."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, field_validator, model_validator

from faucet_dagster.connectors.protocol import (
    Fence,
    Load,
    Note,
    Sink,
    SinkConfig,
    Source,
    SourceConfig,
    Staging,
    WriteMode,
    overtaken,
)
from faucet_dagster.connectors.storage.options import StorageOptions, check_options
from faucet_dagster.connectors.storage.places import store_path
from faucet_dagster.connectors.storage.url import is_url
from faucet_dagster.connectors.writing.disk import Sidecars, syncing_on_the_way, writing
from faucet_dagster.connectors.writing.formats import FileFormat
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.connectors.writing.notes import FileNotes
from faucet_dagster.connectors.writing.paths import one_file
from faucet_dagster.connectors.writing.spool import Spool, spooling
from faucet_dagster.connectors.writing.staging import staged
from faucet_dagster.core.config import Name, refusal
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.filesystem import locked, rename_durably, sync
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.paths import expanded

if TYPE_CHECKING:
    from faucet_dagster.connectors.writing.store_sink import Layout

# A run that stops must wait for its writing thread, so a larger target is copied by `prepare`.
MOST_COPIED_BEHIND = 32 << 20


class FileSinkConfig(SinkConfig):
    path: Annotated[Name, AfterValidator(one_file)]
    """One file, local or a URL. Text is compressed if the name ends in `.gz` or `.zst`."""
    storage: StorageOptions | None = None
    """The credentials and the endpoint, for a `path` that is a URL."""
    write_mode: WriteMode = WriteMode.REPLACE
    """A file is replaced or appended to, and cannot be merged into."""

    @field_validator("write_mode", mode="before")
    @classmethod
    def _refuse_merge(cls, mode: object) -> object:
        if mode == WriteMode.MERGE:
            raise refusal("a file cannot be merged into. Use `replace` or `append`, or a table as the sink.")
        return mode

    @field_validator("path")
    @classmethod
    def _refuse_other_archives(cls, path: str) -> str:
        if re.search(r"\.(zip|bz2|xz|7z|lz4)$", path, re.IGNORECASE):
            raise refusal("a sink cannot write this kind of archive. To compress text, end the path in .gz or .zst.")
        return path

    @model_validator(mode="after")
    def _storage_fits_the_path(self) -> Self:
        check_options(self.path, self.storage)
        return self

    @abstractmethod
    def file_format(self) -> FileFormat: ...

    @abstractmethod
    def read_back(self, path: str) -> SourceConfig:
        """The source that reads what this sink writes at `path`."""

    def of_all_matches(self) -> SourceConfig:
        """What reads every target that `path` matches, once that has been made a glob."""
        return self.read_back(self.path)

    def sink(self, folder: Path) -> Sink:
        if is_url(self.path):
            from faucet_dagster.connectors.writing.one_file import OneFile

            return self._in_store(OneFile(store_path(self.path, self.storage, folder), self.file_format()), folder)
        return FileSink(folder / expanded(self.path), self.file_format(), self.read_back)

    def _in_store(self, layout: Layout, folder: Path) -> Sink:
        from faucet_dagster.connectors.writing.store_sink import StoreSink

        return StoreSink(layout, lambda: self.read_back(self.path).source(folder))


@dataclass(frozen=True)
class FileSink:
    """A prepared load is published once its `ready` file is gone."""

    path: Path
    file_format: FileFormat
    read_back: Callable[[str], SourceConfig]
    is_table = False

    @property
    def dataset(self) -> Dataset:
        return Dataset.of_file(self.path)

    def own_key(self) -> tuple[str, ...]:
        return ()

    def source(self) -> Source | None:
        return self.read_back(self.path.name).source(self.path.parent) if self.path.exists() else None

    def note(self, owner: str) -> Note | None:
        with writing(self.path):
            return self._notes.current(owner)

    def stage(self, load: Load) -> AbstractContextManager[Staging]:
        files = self._files(load.id)
        if load.rewrites:
            with writing(self.path):
                files.base.write_text(_version(files.target))
        if load.mode is WriteMode.APPEND:
            return self._stage_append(files, load.schema)
        return staged(files, self._drafting(files, load.schema), lambda: rename_durably(files.draft, files.ready))

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        files = self._files(load_id)
        if fence is None and self.is_published(load_id):
            return
        with writing(self.path), locked(files.target.parent):
            found = self._notes.current(fence.note.owner) if fence else None
            if (fence and fence.has_landed(found.load_id if found else None)) or not (fence or files.ready.exists()):
                return
            if not _is_built_on_target(files):
                if files.spool.exists():
                    self._build_from_spool(files)
                elif files.base.exists():
                    raise overtaken()
            if fence:
                if not files.ready.exists():
                    raise overtaken()
                self._notes.add(fence.note, files)
            if _changes_nothing(files):
                files.ready.unlink()
                sync(files.target.parent)
            else:
                files.copy_access(files.ready)
                rename_durably(files.ready, files.target)

    def is_published(self, load_id: str) -> bool:
        with writing(self.path):
            return not self._files(load_id).ready.exists()

    def kept(self, prefix: str) -> Sequence[str]:
        with writing(self.path):
            return self._files(prefix).kept_like()

    def release(self, load_id: str) -> None:
        files = self._files(load_id)
        if files.target.parent.is_dir():
            with writing(self.path), locked(files.target.parent):
                self._notes.withdraw(files)
                files.remove()

    @property
    def _notes(self) -> FileNotes:
        return FileNotes(self.path.resolve())

    def _files(self, load_id: str) -> Sidecars:
        return Sidecars(self.path.resolve(), load_id)

    @contextmanager
    def _drafting(self, files: Sidecars, schema: pa.Schema, old: Path | None = None) -> Iterator[WriteRows]:
        with files.create(files.draft) as file, self.file_format.writer(file, schema, self.path, old) as write:
            yield syncing_on_the_way(write, file)

    def _stage_append(self, files: Sidecars, schema: pa.Schema) -> AbstractContextManager[Staging]:
        with writing(self.path):
            is_large = _size(files.target) > MOST_COPIED_BEHIND
        if is_large:
            return staged(files, spooling(files, schema), partial(self._build_from_spool, files))
        draft = self._append_draft(files, schema)
        return staged(files, _appending(files, schema, draft), draft.make_ready)

    def _append_draft(self, files: Sidecars, schema: pa.Schema) -> _AppendDraft:
        return _AppendDraft(files, partial(self._drafting, files, schema))

    def _build_from_spool(self, files: Sidecars) -> None:
        spool = Spool(files.spool)
        draft = self._append_draft(files, spool.schema)
        with draft.opened:
            for rows in spool:
                draft.write(rows)
        draft.make_ready()


class _AppendDraft:
    """The target's rows and then a load's. The target is copied only once there is a row to add to it."""

    def __init__(self, files: Sidecars, drafting: Callable[[Path | None], AbstractContextManager[WriteRows]]) -> None:
        self.opened = ExitStack()
        self._files = files
        self._drafting = drafting
        self._write: WriteRows | None = None
        self._base = ""

    def write(self, rows: pa.RecordBatch) -> None:
        if self._write is None:
            target = self._files.target
            self._base = _version(target)
            self._write = self.opened.enter_context(self._drafting(target if _size(target) else None))
        self._write(rows)

    def make_ready(self) -> None:
        """Comes after `opened` is closed. No crash may leave `base` beside a `ready` that it does not describe."""
        files = self._files
        if self._write is None:
            self._base = _version(files.target)
            with self._drafting(None):
                pass
        files.base.unlink(missing_ok=True)
        rename_durably(files.draft, files.ready)
        files.base.write_text(self._base)


@contextmanager
def _appending(files: Sidecars, schema: pa.Schema, draft: _AppendDraft) -> Iterator[WriteRows]:
    """The draft is built while the rows come. They are spooled too, in case another writer changes the target."""
    with draft.opened, spooling(files, schema, copy_to=draft.write) as write:
        yield write


def _changes_nothing(files: Sidecars) -> bool:
    return files.spool.exists() and files.target.exists() and Spool(files.spool).is_empty


def _is_built_on_target(files: Sidecars) -> bool:
    """False if another writer came between. A `base` that a crash lost or tore only costs a rebuild."""
    return files.base.exists() and files.base.read_text() == _version(files.target)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _version(path: Path) -> str:
    if not path.exists():
        return "missing"
    status = path.stat()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
