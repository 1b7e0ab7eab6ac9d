"""A table in a database file as a target: rows wait beside the file, and land in one transaction."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

from faucet_dagster.connectors.protocol import Fence, Load, Note, Refusal, Source, Staging, overtaken
from faucet_dagster.connectors.tables.books import Books
from faucet_dagster.connectors.tables.loads import labelled, load_in
from faucet_dagster.connectors.tables.names import NamedTable
from faucet_dagster.connectors.tables.refusals import Refused, by_message, changed_since, without
from faucet_dagster.connectors.tables.session import Session
from faucet_dagster.connectors.writing.disk import Sidecars, writing
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.connectors.writing.spool import Spool, spooling
from faucet_dagster.connectors.writing.staging import no_columns, staged
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.filesystem import locked, rename_durably
from faucet_dagster.core.lineage import Dataset

Answer = TypeVar("Answer")
_Table = TypeVar("_Table", bound=NamedTable)


class EmbeddedSink(ABC, Generic[_Table]):
    """A prepared load is a `ready` file. It is published once the database has it in its books."""

    is_table = True

    def __init__(self, path: Path, table: _Table) -> None:
        self._path = path
        self._table = table

    @abstractmethod
    def _look(self, question: Callable[[Session], Answer]) -> Answer:
        """Asks a question of a file that exists."""

    @abstractmethod
    def _change(self, files: Sidecars, work: Callable[[Session], None]) -> None:
        """Does `work` in one transaction, with other writers held off. A missing file is made."""

    @abstractmethod
    def _rehearse(self, files: Sidecars, load: Load, spool: Spool) -> Refused:
        """Finds the rows that the table refuses, with nothing changed and no file made."""

    @abstractmethod
    def _source(self) -> Source: ...

    def _stored(self, schema: pa.Schema) -> tuple[pa.Schema, Callable[[pa.RecordBatch], pa.RecordBatch]]:
        """The schema in which rows wait, and what gives them that."""
        return schema, lambda rows: rows

    @property
    def dataset(self) -> Dataset:
        return self._table.dataset

    def own_key(self) -> tuple[str, ...]:
        return self._ask(lambda session: session.own_key()) or ()

    def source(self) -> Source | None:
        return self._source() if self._ask(lambda session: session.has_target()) else None

    def note(self, owner: str) -> Note | None:
        return self._ask(lambda session: Books(session).note(owner))

    def stage(self, load: Load) -> AbstractContextManager[Staging]:
        files = self._files(load.id)
        return staged(files, self._spooling(files, load), lambda: self._prepare(files))

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        files = self._files(load_id)
        with writing(self._path):
            if files.ready.exists():
                self._change(files, lambda session: self._land(session, files, fence))
            elif fence and not self._ask(lambda session: Books(session).has_note_of(fence)):
                raise overtaken()

    def is_published(self, load_id: str) -> bool:
        return bool(self._ask(lambda session: Books(session).has_landed(load_id)))

    def kept(self, prefix: str) -> Sequence[str]:
        with writing(self._path):
            return self._files(prefix).kept_like()

    def release(self, load_id: str) -> None:
        def forget(session: Session) -> None:
            Books(session).remove(load_id)
            session.commit()

        files = self._files(load_id)
        with writing(self._path):
            was_prepared = files.ready.exists()
            # The rows go first: once they are out of the books, they would be published again.
            files.remove()
            if was_prepared and files.target.exists():
                # An entry that stays does no harm, while an error would fail a run whose rows have landed.
                with suppress(RunError):
                    self._change(files, forget)

    def _ask(self, question: Callable[[Session], Answer]) -> Answer | None:
        """None if there is no file. It queues behind our loads, which may outlast the wait for the file's own lock."""
        if not self._path.is_file():
            return None
        with writing(self._path), locked(self._path.resolve().parent):
            return self._look(question)

    def _files(self, load_id: str) -> Sidecars:
        return Sidecars(self._path.resolve(), load_id)

    @contextmanager
    def _spooling(self, files: Sidecars, load: Load) -> Iterator[WriteRows]:
        schema, stored = self._stored(load.schema)
        with spooling(files, labelled(schema, load)) as spool:

            def write(rows: pa.RecordBatch) -> None:
                if not schema.names:
                    raise no_columns(self._path)
                spool(stored(rows))

            yield write

    def _prepare(self, files: Sidecars) -> Sequence[Refusal]:
        spool = Spool(files.spool)
        refused = self._rehearse(files, load_in(spool.schema, files.load_id), spool)
        if refused:
            with files.create(files.draft) as file, pa.ipc.new_stream(file, spool.schema) as stream:
                for rows in without(refused, spool):
                    stream.write_batch(rows)
        rename_durably(files.draft if refused else files.spool, files.ready)
        return by_message(refused)

    def _land(self, session: Session, files: Sidecars, fence: Fence | None) -> None:
        books = Books(session)
        if books.has_landed(files.load_id) or (fence and books.has_note_of(fence)):
            return
        if not files.ready.exists():  # It was released while we waited for our turn.
            if fence:
                raise overtaken()
            return
        books.create(with_parts=False)
        books.forget_a_dropped_table()
        spool = Spool(files.ready)
        if refused := session.load(load_in(spool.schema, files.load_id), spool):
            raise changed_since(self._table, refused)
        books.add(files.load_id, landed=True)
        if fence:
            books.leave(fence.note)
        session.commit()
