"""A table of any dlt destination, as a sink."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from faucet_dagster.connectors.once import StreamSource
from faucet_dagster.connectors.protocol import Fence, Load, Note, Sink, Source, Staging, WriteMode, overtaken
from faucet_dagster.connectors.systems.dlt.books import Books
from faucet_dagster.connectors.systems.dlt.config import DltOptions
from faucet_dagster.connectors.user_code import stop_dlt_telemetry
from faucet_dagster.connectors.writing.disk import writing
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError, missing_extra
from faucet_dagster.core.filesystem import locked, write_durably
from faucet_dagster.core.home import find_home
from faucet_dagster.core.lineage import Dataset

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.dlt.destination import Destination
    from faucet_dagster.connectors.systems.dlt.staging import StagedLoad


@dataclass
class DltSink:
    options: DltOptions
    folder: Path
    _staged: dict[str, StagedLoad] = field(default_factory=dict, repr=False)
    is_table = True

    @property
    def dataset(self) -> Dataset:
        options = self.options
        return Dataset(options.namespace or f"dlt://{options.destination}", f"{options.dataset}.{options.table}")

    def own_key(self) -> tuple[str, ...]:
        return ()

    def source(self) -> Source | None:
        with self._session("read") as destination:
            if not (types := self._books(destination).types):
                return None
        return StreamSource(self.dataset, lambda floor: self._read(types))

    def note(self, owner: str) -> Note | None:
        with self._session("read") as destination:
            return self._books(destination).notes.get(owner)

    @contextmanager
    def stage(self, load: Load) -> Iterator[Staging]:
        from faucet_dagster.connectors.systems.dlt.columns import Fitting
        from faucet_dagster.connectors.systems.dlt.staging import StagedLoad

        with self._session("write") as destination:
            if load.mode is WriteMode.MERGE and not destination.merges:
                raise RunError("this destination of dlt cannot merge, and would append. Use another write_mode.")
            landed = {} if load.mode is WriteMode.REPLACE else self._books(destination).types
            fitting = Fitting(load.schema, landed, destination.column_name)
            key = list(map(destination.column_name, load.key))
        path = self._work / f"{load.id}.arrows"
        with writing(path):
            file = pa.OSFile(str(path), "wb")
        with file:
            self._staged[load.id] = StagedLoad(load.mode, key, fitting, path, file)
            yield self._staged[load.id]

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        if fence is None:
            return  # Only a DLQ is published with none.
        with self._session("write") as destination:
            books = self._books(destination)
            noted = books.notes.get(fence.note.owner)
            if fence.has_landed(noted.load_id if noted else None):
                return
            if load_id not in self._staged:
                raise overtaken()
            commit = self._staged[load_id].commit_after(books, fence, can_merge=destination.merges)
            destination.load(commit)
            if not destination.keeps_state:
                with writing(self._work):
                    write_durably(self._work / "books.json", commit.books.text.encode())

    def is_published(self, load_id: str) -> bool:
        with self._session("read") as destination:
            return any(note.load_id == load_id for note in self._books(destination).notes.values())

    def kept(self, prefix: str) -> Sequence[str]:
        return [path.stem for path in self._work.glob(f"{prefix}*.arrows")]

    def release(self, load_id: str) -> None:
        self._staged.pop(load_id, None)
        (self._work / f"{load_id}.arrows").unlink(missing_ok=True)

    def _books(self, destination: Destination) -> Books:
        if destination.keeps_state:
            return destination.books()
        path = self._work / "books.json"
        return Books.parsed(path.read_text() if path.exists() else None)

    def _read(self, types: dict[str, pa.DataType]) -> Generator[Batch, None, None]:
        """This takes no lock, as it lasts for as long as its caller likes."""
        from faucet_dagster.connectors.systems.dlt.destination import session

        with session(self.options, self.folder, None, f"read {self.dataset.name}") as destination:
            yield from map(Batch, destination.read(types))

    @property
    def _work(self) -> Path:
        return find_home(self.folder) / "dlt" / hashlib.sha256(repr(self.dataset).encode()).hexdigest()[:16]

    @contextmanager
    def _session(self, verb: str) -> Iterator[Destination]:
        """The sessions of one home folder take turns, so a working folder that is found there is a dead run's."""
        stop_dlt_telemetry()
        try:
            from faucet_dagster.connectors.systems.dlt.destination import session
        except ImportError:
            raise missing_extra("dlt", "this sink needs dlt") from None
        with writing(self._work):
            self._work.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self._work):
            for left in self._work.glob("session-*"):
                shutil.rmtree(left, ignore_errors=True)
            with session(self.options, self.folder, self._work, f"{verb} {self.dataset.name}") as destination:
                yield destination


class DltSinkConfig(DltOptions):
    def sink(self, folder: Path) -> Sink:
        return DltSink(self, folder)


CONFIG = DltSinkConfig
