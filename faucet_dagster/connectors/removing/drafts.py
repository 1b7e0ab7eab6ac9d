"""A file's next version, which is built beside it and takes its place by one move."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import pyarrow as pa

from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.storage.path import StorePath
from faucet_dagster.connectors.writing.disk import Sidecars, writing
from faucet_dagster.connectors.writing.paths import shortened
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.filesystem import locked, rename_durably


class Draft(ABC):
    path: Path | StorePath

    def __init__(self, file: StoredFile) -> None:
        self._file = file

    @abstractmethod
    def create(self) -> AbstractContextManager[pa.NativeFile]: ...

    @abstractmethod
    def discard(self) -> None: ...

    @abstractmethod
    def replacing(self) -> AbstractContextManager[None]:
        """Write the draft inside this. If that ends well and the file is unchanged, the draft takes its place."""

    @abstractmethod
    def remove_file(self) -> None:
        """Removes the file, and the partition folders that it leaves empty, as their names are values too."""

    def _changed(self) -> RunError:
        return RunError(f"{self._file.name} changed while it was being rewritten. Run again.", retryable=True)


def draft_of(file: StoredFile) -> Draft:
    return _OnDisk(file, file.path) if isinstance(file.path, Path) else _InStore(file, file.path)


class _OnDisk(Draft):
    def __init__(self, file: StoredFile, path: Path) -> None:
        super().__init__(file)
        self._files = Sidecars(path.resolve(), "removal")
        self.path = self._files.draft

    def create(self) -> AbstractContextManager[pa.NativeFile]:
        out: AbstractContextManager[pa.NativeFile] = self._files.create(self._files.draft)
        return out

    def discard(self) -> None:
        with writing(self._files.target):
            self._files.remove()

    @contextmanager
    def replacing(self) -> Iterator[None]:
        target = self._files.target
        try:
            with writing(target):
                yield
                with locked(target.parent):
                    if StoredFile.at(target, self._file.name).stamp != self._file.stamp:
                        raise self._changed()
                    rename_durably(self._files.draft, target)
        finally:
            self.discard()

    def remove_file(self) -> None:
        target = self._files.target
        with writing(target):
            target.unlink()
        for folder in target.parents[: len(self._file.partition)]:
            with suppress(OSError):
                folder.rmdir()


class _InStore(Draft):
    def __init__(self, file: StoredFile, path: StorePath) -> None:
        super().__init__(file)
        self._target = path
        self.path = self._draft = path.parent / f".{shortened(path.name, 200)}.removal.draft"

    def create(self) -> AbstractContextManager[pa.NativeFile]:
        return self._draft.create()

    def discard(self) -> None:
        with self._target.reporting("write"):
            self._draft.remove()

    @contextmanager
    def replacing(self) -> Iterator[None]:
        try:
            with self._target.reporting("write"):
                before = self._target.version()
                yield
                if self._target.version() != before:
                    raise self._changed()
                self._draft.move(self._target)
        finally:
            self.discard()

    def remove_file(self) -> None:
        place = self._target
        with place.reporting("write"):
            place.remove()
            for _ in self._file.partition:
                place = place.parent
                place.remove_folder()
