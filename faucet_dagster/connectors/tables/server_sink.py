"""A table on a server as a target.

A prepared load is kept in the books, where any machine can publish it. To find what the table refuses, preparing
loads it for real. That transaction is held open, so a publisher in the same process has only to leave its note and
commit. The server ends it if that takes seconds, and then the rows are loaded again from the books.
"""

from __future__ import annotations

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from faucet_dagster.connectors.protocol import Fence, Load, Note, Refusal, Source, Staging, overtaken
from faucet_dagster.connectors.retrying import PassingError, retrying
from faucet_dagster.connectors.tables.books import Books
from faucet_dagster.connectors.tables.loads import labelled, load_in
from faucet_dagster.connectors.tables.names import NamedTable
from faucet_dagster.connectors.tables.refusals import Refused, by_message, changed_since, without
from faucet_dagster.connectors.tables.temp_spool import TempSpool
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.connectors.writing.staging import no_columns
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.lineage import Dataset

if TYPE_CHECKING:
    from faucet_dagster.connectors.tables.server_session import ServerSession

_Answer = TypeVar("_Answer")
_Table = TypeVar("_Table", bound=NamedTable)


class _Pool:
    """A sink's sessions: those that are idle, and by load id those whose transaction is held open."""

    def __init__(self) -> None:
        self.idle: list[ServerSession] = []
        self.held: dict[str, ServerSession] = {}

    def close_idle(self) -> None:
        with suppress(IndexError):  # The thread that stores a load may take the last one.
            while self.idle:
                self.idle.pop().close()

    def close_held(self) -> None:
        while self.held:
            self.held.popitem()[1].close()

    def close(self) -> None:
        self.close_idle()
        self.close_held()


class _ThreadPools(threading.local):
    """The pools in which this thread may hold a transaction."""

    def __init__(self) -> None:
        self.pools: weakref.WeakSet[_Pool] = weakref.WeakSet()


class ServerSink(ABC, Generic[_Table]):
    is_table = True
    _of_this_thread = _ThreadPools()

    def __init__(self, table: _Table) -> None:
        self._table = table
        self._pool = _Pool()
        weakref.finalize(self, self._pool.close)

    @abstractmethod
    def _connect(self) -> ServerSession: ...

    @abstractmethod
    def _source(self) -> Source: ...

    @property
    def dataset(self) -> Dataset:
        return self._table.dataset

    def own_key(self) -> tuple[str, ...]:
        return self._transact(lambda session: session.own_key())

    def source(self) -> Source | None:
        return self._source() if self._transact(lambda session: session.has_target()) else None

    def note(self, owner: str) -> Note | None:
        return self._transact(lambda session: Books(session).note(owner))

    @contextmanager
    def stage(self, load: Load) -> Iterator[Staging]:
        self._of_this_thread.pools.add(self._pool)
        spool, opened = TempSpool(), ExitStack()
        write = opened.enter_context(spool.filling(labelled(load.schema, load)))
        # Weakly, so that a sink that is dropped ends its held transaction, whoever keeps the staging.
        prepare = partial(ServerSink._prepare, weakref.proxy(self), load, spool)
        try:
            yield _Staging(self._table, write, opened, prepare)
        finally:
            # If it is still open, its rows are given up, and a full disk must not hide the reason.
            with suppress(Exception):
                opened.close()

    def publish(self, load_id: str, fence: Fence | None = None) -> None:
        def attempt() -> None:
            held = self._pool.held.pop(load_id, None)
            # To queue for the target with the DLQ's turn in hand would stall a rival that has them the other way round.
            for pool in (self._pool,) if held else (self._pool, *self._of_this_thread.pools):
                pool.close_held()
            with self._transaction(held) as session:
                has_landed = self._land(session, load_id, fence, is_loaded=held is not None)
                if held and not has_landed:
                    raise _UnwantedError

        with suppress(_UnwantedError):
            retrying(attempt)

    def is_published(self, load_id: str) -> bool:
        return bool(self._transact(lambda session: Books(session).has_landed(load_id)))

    def kept(self, prefix: str) -> Sequence[str]:
        return [each for each in self._transact(lambda session: Books(session).loads()) if each.startswith(prefix)]

    def release(self, load_id: str) -> None:
        if held := self._pool.held.pop(load_id, None):
            held.close()
        self._transact(lambda session: Books(session).remove(load_id))

    def _prepare(self, load: Load, spool: TempSpool) -> Refused:
        self._pool.close_held()
        self._transact(lambda session: Books(session).create(with_parts=True))
        try:
            with ThreadPoolExecutor(1) as beside:
                # Most loads have no row refused, so the rows are stored while the table is asked.
                storing = beside.submit(copy_context().run, self._store, load.id, spool) if spool.is_large else None
                refused = retrying(lambda: self._rehearse(load, spool))
            if storing and not refused:
                storing.result()
            else:
                self._store(load.id, _without_refused(spool, refused))
            if held := self._pool.held.get(load.id):
                with suppress(PassingError):
                    held.hold()
        except BaseException:
            self._pool.close_held()
            raise
        return refused

    def _rehearse(self, load: Load, spool: TempSpool) -> Refused:
        with ExitStack() as stack:
            session = self._begun()
            stack.callback(session.close)
            session.take_turn()
            plan = session.plan(load, spool)
            if plan is None or not session.can_undo(plan):
                refused = session.vet(plan, spool) if plan else {}
                session.commit()
                self._pool.idle.append(session)
            else:
                Books(session).forget_a_dropped_table()
                refused = session.carry_out(plan, spool)
                self._pool.held[load.id] = session
            stack.pop_all()
            return refused

    def _store(self, load_id: str, spool: TempSpool) -> None:
        def store(session: ServerSession) -> None:
            books = Books(session)
            books.remove(load_id)
            books.add(load_id, landed=False)
            books.add_parts(load_id, spool.parts())

        self._transact(store)

    def _land(self, session: ServerSession, load_id: str, fence: Fence | None, *, is_loaded: bool) -> bool:
        """Whether this transaction is the one that lands it."""
        if not is_loaded:
            session.take_turn()
        books = Books(session)
        has_landed = books.has_landed(load_id, lock=True)
        if has_landed or (fence and books.has_note_of(fence)) or (has_landed is None and not fence):
            return False
        if has_landed is None:
            raise overtaken()
        if not is_loaded:
            spool = TempSpool.of_parts(books.parts(load_id))
            books.forget_a_dropped_table()
            if refused := session.load(load_in(spool.schema, load_id), spool):
                raise changed_since(self._table, refused)
        books.mark_landed(load_id)
        if fence:
            books.leave(fence.note)
        return True

    def _transact(self, work: Callable[[ServerSession], _Answer]) -> _Answer:
        def attempt() -> _Answer:
            with self._transaction() as session:
                return work(session)

        return retrying(attempt)

    @contextmanager
    def _transaction(self, begun: ServerSession | None = None) -> Iterator[ServerSession]:
        """After any fault the connection is given up, which rolls back and frees every lock."""
        session = begun or self._begun()
        try:
            yield session
            session.commit()
        except BaseException:
            session.close()
            raise
        self._pool.idle.append(session)

    def _begun(self) -> ServerSession:
        try:
            session = self._pool.idle.pop()
        except IndexError:
            session = self._connect()
        try:
            session.begin()
        except BaseException:
            session.close()
            self._pool.close_idle()
            raise
        return session


class _UnwantedError(Exception):
    """Rolls back a held transaction whose load has been released, or landed by another."""


@dataclass(frozen=True)
class _Staging:
    table: NamedTable
    write_rows: WriteRows
    opened: ExitStack
    finish: Callable[[], Refused]

    def write(self, rows: pa.RecordBatch) -> None:
        if len(rows) and not rows.num_columns:
            raise no_columns(self.table)
        self.write_rows(rows)

    def prepare(self) -> Sequence[Refusal]:
        self.opened.close()
        return by_message(self.finish())


def _without_refused(spool: TempSpool, refused: Refused) -> TempSpool:
    if not refused:
        return spool
    rest = TempSpool()
    with rest.filling(spool.schema) as write:
        for rows in without(refused, spool):
            write(rows)
    return rest
