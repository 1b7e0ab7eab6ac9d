"""A target that no single rename can publish: a file in a store, or a folder of files anywhere.

The commit is one small file, the book. It holds the notes and names a plan, which is then carried out, by this writer
or by the next. A staged file is removed once it is in its place, so no step of an old plan can be taken late.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Protocol

from msgspec.json import encode

from faucet_dagster.connectors.protocol import Fence, Load, Note, Source, Staging, WriteMode, overtaken
from faucet_dagster.connectors.storage.path import StorePath, for_each
from faucet_dagster.connectors.storage.ranges import ChangedError
from faucet_dagster.connectors.writing.commit_folder import (
    Book,
    Change,
    CommitFolder,
    LoadFiles,
    Ready,
    load_of,
    read_record,
)
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.connectors.writing.staging import staged_by
from faucet_dagster.connectors.writing.turns import Turn, turn_in
from faucet_dagster.core.errors import RunError, UnfinishedError
from faucet_dagster.core.lineage import Dataset

_TRIAL = ".faucet-trial"


class Layout(Protocol):
    """How rows become the files of a target."""

    @property
    def target(self) -> StorePath: ...

    @property
    def mark(self) -> StorePath | None:
        """A file that tells readers that a commit is under way, if they could see part of one."""

    def exists(self) -> bool: ...

    def version(self) -> str:
        """A text that changes when another program changes the target in a way that would spoil a `Change`."""

    def writer(self, load: Load, files: LoadFiles) -> AbstractContextManager[WriteRows]: ...

    def change(self, mode: WriteMode, files: LoadFiles) -> Change:
        """What publishes the rows that were written, over the target as it is now."""


@dataclass(frozen=True)
class StoreSink:
    layout: Layout
    read_back: Callable[[], Source]
    is_table = False

    @property
    def dataset(self) -> Dataset:
        return self.layout.target.dataset

    def own_key(self) -> tuple[str, ...]:
        return ()

    def source(self) -> Source | None:
        with self.layout.target.reporting("read"):
            return self.read_back() if self.layout.exists() else None

    def note(self, owner: str) -> Note | None:
        with self._writing():
            book = self._commits.read_book()
            note = next((note for note in book.notes if note.owner == owner), None)
            return note if note and (book.plan in self._commits.names() or self.layout.exists()) else None

    def stage(self, load: Load) -> AbstractContextManager[Staging]:
        files = self._files(load.id)
        with self._writing():
            self._commits.path.make_folder()
            files.staged.write_bytes(b"")
            read_at = self._version(self._commits.read_book()) if load.rewrites else None

        def prepare() -> None:
            base = read_at or self._version(self._commits.read_book())
            try:
                change = self.layout.change(load.mode, files)
            except ChangedError:  # Another writer came between. It is worked out again in this one's turn.
                base, change = "", Change()
            files.ready.write_bytes(encode(Ready(load.mode, load.rewrites, base, change)))

        return staged_by(self.layout.writer(load, files), prepare, self._writing)

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        files = self._files(load_id)
        with self._writing():
            if fence is None and not self._has_work(files):
                return
            self._commits.path.make_folder()
            with self._turn() as (turn, book):
                notes = book.notes if book.notes and self.layout.exists() else []
                if fence:
                    found = next((note.load_id for note in notes if note.owner == fence.note.owner), None)
                    if fence.has_landed(found):
                        return
                    notes = [fence.note, *(note for note in notes if note.owner != fence.note.owner)]
                if ready := read_record(files.ready, Ready):
                    self._commit(turn, files, self._change(ready, files, book), notes)
                elif fence:
                    raise overtaken()

    def is_published(self, load_id: str) -> bool:
        files = self._files(load_id)
        with self._writing():
            return files.owns(self._commits.read_book().plan) or files.ready.entry() is None

    def kept(self, prefix: str) -> Sequence[str]:
        with self._writing():
            return sorted({load for load in map(load_of, self._commits.names()) if load and load.startswith(prefix)})

    def release(self, load_id: str) -> None:
        """A load that was committed is carried out first."""
        files, folder = self._files(load_id), self._commits.path
        with self._writing(), ExitStack() as held:
            if self._has_work(files):
                held.enter_context(self._turn())
                files.ready.remove()
            for_each(folder.store, lambda name: (folder / name).remove(), filter(files.owns, self._commits.names()))

    @property
    def _commits(self) -> CommitFolder:
        return CommitFolder.beside(self.layout.target)

    def _files(self, load_id: str) -> LoadFiles:
        return LoadFiles(self._commits, load_id)

    def _writing(self) -> AbstractContextManager[None]:
        return self.layout.target.reporting("write")

    def _version(self, book: Book) -> str:
        return f"{book.plan} {self.layout.version()}"

    def _has_work(self, files: LoadFiles) -> bool:
        return any(files.owns(name) and name.endswith((".ready", ".plan")) for name in self._commits.names())

    @contextmanager
    def _turn(self) -> Iterator[tuple[Turn, Book]]:
        """Waits to be the only writer, and first finishes what the last one left undone."""
        with turn_in(self._commits.path) as turn:
            book = self._commits.read_book()
            if book.plan and (change := read_record(self._commits.path / book.plan, Change)):
                self._carry_out(book.plan, change)
            elif self.layout.mark:
                self.layout.mark.remove()
            yield turn, book

    def _change(self, ready: Ready, files: LoadFiles, book: Book) -> Change:
        is_current = ready.base == self._version(book)
        if ready.rewrites and not is_current:
            raise overtaken()
        change = ready.change if is_current else self.layout.change(ready.mode, files)
        if not change.moves.keys() <= self._commits.names():  # A rival has begun to sweep it away.
            raise overtaken()
        return change

    def _commit(self, turn: Turn, files: LoadFiles, change: Change, notes: list[Note]) -> None:
        if (mark := self.layout.mark) and change.moves:
            # This finds out before the commit whether files can be moved into the folder, and removed from it.
            mark.parent.make_folder()
            turn.commit(b"", mark.parent / _TRIAL)
            (mark.parent / _TRIAL).remove()
        plan = files.new("plan")
        plan.write_bytes(encode(change))
        try:
            with self._writing():
                turn.commit(encode(Book(notes, plan.name)), self._commits.book)
                self._carry_out(plan.name, change)
        except RunError as error:
            raise UnfinishedError(error.message, retryable=error.retryable) from None

    def _carry_out(self, plan: str, change: Change) -> None:
        staged, top = self._commits.path, self.layout.target.parent
        moves = {name: top / change.moves[name] for name in sorted(change.moves.keys() & self._commits.names())}
        if self.layout.mark and change.moves:
            self.layout.mark.parent.make_folder()
            self.layout.mark.write_bytes(b"")
        for folder in {place.parent for place in moves.values()}:
            folder.make_folder()
        for_each(top.store, lambda name: (staged / name).move(moves[name]), moves)
        for_each(top.store, lambda drop: (top / drop).remove(), change.drops)
        for emptied in sorted(_folders(change.drops) - _folders(list(change.moves.values())), reverse=True):
            (top / emptied).remove_folder()
        if self.layout.mark:
            self.layout.mark.remove()
        self._files(load_of(plan) or "").ready.remove()
        (staged / plan).remove()


def _folders(places: list[str]) -> set[str]:
    """The folders of these places that are below the target's own."""
    return {str(folder) for place in places for folder in PurePosixPath(place).parents[:-2]}
