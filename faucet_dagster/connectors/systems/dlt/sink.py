"""A table of any dlt destination, as a sink.

dlt commits a table's rows first and its state after them, so a run may die with rows in and no note. The next run then
reads the same records. Merging or replacing twice does no harm. An append marks its rows with the commit that they
follow, and takes the place of any rows with that mark, so the second try removes the first.
"""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from faucet_dagster.connectors.once import StreamSource
from faucet_dagster.connectors.protocol import Fence, Load, Note, Refusal, Sink, Source, Staging, WriteMode, overtaken
from faucet_dagster.connectors.systems.dlt.books import Books
from faucet_dagster.connectors.systems.dlt.config import DltOptions
from faucet_dagster.connectors.user_code import stop_dlt_telemetry
from faucet_dagster.connectors.writing.disk import locked, rename_durably, writing
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError, missing_extra
from faucet_dagster.core.home import find_home
from faucet_dagster.core.lineage import Dataset

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.dlt.columns import Fitting
    from faucet_dagster.connectors.systems.dlt.destination import Destination


@dataclass
class _Staged:
    """The rows wait in a file. Only the process that staged them publishes them."""

    load: Load
    fitting: Fitting
    key: list[str]
    path: Path
    writer: pa.ipc.RecordBatchStreamWriter
    rows: int = 0

    def write(self, rows: pa.RecordBatch) -> None:
        fitted = self.fitting.fitted(rows)
        with writing(self.path):
            self.writer.write_batch(fitted)
        self.rows += len(fitted)

    def prepare(self) -> Sequence[Refusal]:
        with writing(self.path):
            self.writer.close()
        return self.fitting.refusals

    def batches(self, mark: str | None) -> Iterator[pa.RecordBatch]:
        from faucet_dagster.connectors.systems.dlt.columns import COMMIT_COLUMN

        with pa.OSFile(str(self.path)) as file:
            for rows in filter(len, pa.ipc.open_stream(file)):
                yield rows.append_column(COMMIT_COLUMN, pa.repeat(mark, len(rows))) if mark else rows


@dataclass
class DltSink:
    options: DltOptions
    folder: Path
    _staged: dict[str, _Staged] = field(default_factory=dict, repr=False)
    is_table = True

    @property
    def dataset(self) -> Dataset:
        options = self.options
        return Dataset(options.namespace or f"dlt://{options.destination}", f"{options.dataset}.{options.table}")

    def own_key(self) -> tuple[str, ...]:
        return ()

    def source(self) -> Source | None:
        with self._visit("read") as destination:
            if not (types := self._books(destination).types):
                return None
        return StreamSource(self.dataset, lambda floor: self._read(types))

    def note(self, owner: str) -> Note | None:
        with self._visit("read") as destination:
            return self._books(destination).notes.get(owner)

    @contextmanager
    def stage(self, load: Load) -> Iterator[Staging]:
        from faucet_dagster.connectors.systems.dlt.columns import Fitting

        with self._visit("write") as destination:
            if load.mode is WriteMode.MERGE and not destination.merges:
                raise RunError("this destination of dlt cannot merge, and would append. Use another write_mode.")
            landed = {} if load.mode is WriteMode.REPLACE else self._books(destination).types
            fitting = Fitting(load.schema, landed, destination.column_name)
            key = list(map(destination.column_name, load.key))
        path = self._work / f"{load.id}.arrows"
        with writing(path):
            file = pa.OSFile(str(path), "wb")
        with file:
            self._staged[load.id] = _Staged(load, fitting, key, path, pa.ipc.new_stream(file, fitting.schema))
            yield self._staged[load.id]

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        if fence is None:
            return  # Only a DLQ is published with none.
        with self._visit("write") as destination:
            books = self._books(destination)
            noted = books.notes.get(fence.note.owner)
            if fence.has_landed(noted.load_id if noted else None):
                return
            if load_id not in self._staged:
                raise overtaken()
            self._load(destination, self._staged[load_id], books, fence)

    def is_published(self, load_id: str) -> bool:
        with self._visit("read") as destination:
            return any(note.load_id == load_id for note in self._books(destination).notes.values())

    def kept(self, prefix: str) -> Sequence[str]:
        return [path.stem for path in self._work.glob(f"{prefix}*.arrows")]

    def release(self, load_id: str) -> None:
        self._staged.pop(load_id, None)
        (self._work / f"{load_id}.arrows").unlink(missing_ok=True)

    def _load(self, destination: Destination, staged: _Staged, books: Books, fence: Fence) -> None:
        from faucet_dagster.connectors.systems.dlt.columns import COMMIT_COLUMN

        mode, types = staged.load.mode, staged.fitting.types if staged.rows else {}
        anew = mode is WriteMode.REPLACE and any(books.types.get(name, each) != each for name, each in types.items())
        after = Books(books.notes | {fence.note.owner: fence.note}, ({} if anew else books.types) | types)
        mark = None
        if mode is WriteMode.APPEND and staged.rows and destination.merges:
            mark = hashlib.sha256(f"{fence.note.owner} {fence.follows}".encode()).hexdigest()[:16]
        if mode is WriteMode.MERGE and not staged.rows:
            mode = WriteMode.APPEND
        key, displaces = staged.key if staged.rows else [], COMMIT_COLUMN if mark else None
        types = types | ({COMMIT_COLUMN: pa.string()} if mark else {})
        batches, survives_csv = staged.batches(mark), staged.fitting.survives_csv
        destination.load(
            batches, types, after, mode, key=key, displaces=displaces, anew=anew, survives_csv=survives_csv
        )
        if not destination.keeps_state:
            with writing(self._work):
                (self._work / "books.new").write_text(after.text)
                rename_durably(self._work / "books.new", self._work / "books.json")

    def _books(self, destination: Destination) -> Books:
        if destination.keeps_state:
            return destination.books()
        path = self._work / "books.json"
        return Books.parsed(path.read_text() if path.exists() else None)

    def _read(self, types: dict[str, pa.DataType]) -> Generator[Batch, None, None]:
        """It takes no turn, as it lasts for as long as its caller likes."""
        from faucet_dagster.connectors.systems.dlt.destination import visit

        with visit(self.options, self.folder, None, f"read {self.dataset.name}") as destination:
            yield from map(Batch, destination.read(types))

    @property
    def _work(self) -> Path:
        return find_home(self.folder) / "dlt" / hashlib.sha256(repr(self.dataset).encode()).hexdigest()[:16]

    @contextmanager
    def _visit(self, verb: str) -> Iterator[Destination]:
        """Those of one home folder take turns, so a working folder that is found there is a dead run's."""
        stop_dlt_telemetry()
        try:
            from faucet_dagster.connectors.systems.dlt.destination import visit
        except ImportError:
            raise missing_extra("dlt", "this sink needs dlt") from None
        with writing(self._work):
            self._work.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self._work):
            for left in self._work.glob("visit-*"):
                shutil.rmtree(left, ignore_errors=True)
            with visit(self.options, self.folder, self._work, f"{verb} {self.dataset.name}") as destination:
                yield destination


class DltSinkConfig(DltOptions):
    def sink(self, folder: Path) -> Sink:
        return DltSink(self, folder)


CONFIG = DltSinkConfig
