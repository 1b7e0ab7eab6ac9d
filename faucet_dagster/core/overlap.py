"""Lets reading, governing and writing go on at once.

Each has one thread, and hands over in order, so no result depends on them. The count of cores is Arrow's
(`OMP_NUM_THREADS` sets it), and with one core nothing overlaps.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, TypeVar

from faucet_dagster.core.batch import Batch
from faucet_dagster.core.deferred import pa

READ_AHEAD_BYTES = 12 << 20
# A writer works in bursts, a row group at a time, and the rows of the next group must have room to wait.
WRITE_BEHIND_BYTES = 24 << 20
_MOST_WAITING = 16
_LEAST_SHARE = 8192

ReadAhead = Callable[[Iterator[Batch]], Iterator[Batch]]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@contextmanager
def reading_ahead() -> Iterator[ReadAhead]:
    """Gives what makes a pass over an input run ahead of its reader. An error comes in its place among the batches."""
    with _worker("faucet-read") as submit:

        def ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
            # A pass that was left early may still be reading, and passes share caches and connections.
            submit(lambda: None).result()
            # Most looks at an input end after one batch, so no thread reads until a second is asked for.
            if (first := next(batches, None)) is None:
                return
            yield first
            del first
            coming: deque[Future[Batch | None]] = deque([submit(next, batches, None)])
            try:
                while (batch := coming.popleft().result()) is not None:
                    room = min(READ_AHEAD_BYTES // (batch.size + 1), _MOST_WAITING)
                    coming.extend([submit(next, batches, None) for _ in range(len(coming), max(room, 1))])
                    yield batch
            finally:
                for unwanted in reversed(coming):
                    unwanted.cancel()

        yield ahead if pa.cpu_count() > 1 else iter


def map_ahead(convert: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map`, one item ahead. `items` stays on the caller's thread, where a signal can end a wait for a server."""
    if pa.cpu_count() == 1:
        yield from map(convert, items)
        return
    with _worker("faucet-convert") as submit:
        pending: deque[Future[_Result]] = deque()
        for item in items:
            pending.append(submit(convert, item))
            if len(pending) > 1:
                yield pending.popleft().result()
        if pending:
            yield pending.pop().result()


@contextmanager
def writing_behind(write: Callable[[pa.RecordBatch], None]) -> Iterator[Callable[[pa.RecordBatch], None]]:
    """Gives a `write` that returns at once. Its error is raised by a later call, or at the end, which waits for all."""
    waiting: deque[tuple[Future[None], int]] = deque()
    is_whole = True

    def in_turn(rows: pa.RecordBatch) -> None:
        nonlocal is_whole
        if is_whole:  # After a failure, later rows would leave a hole.
            is_whole = False
            write(rows)
            is_whole = True

    def must_wait() -> bool:
        return len(waiting) > _MOST_WAITING or sum(size for _, size in waiting) > WRITE_BEHIND_BYTES

    def behind(rows: pa.RecordBatch) -> None:
        while waiting and (waiting[0][0].done() or must_wait()):
            waiting[0][0].result()  # A failed one stays, so that the end cannot pass for a success.
            waiting.popleft()
        waiting.append((submit(in_turn, rows), rows.get_total_buffer_size()))

    with _worker("faucet-write") as submit:
        yield behind if pa.cpu_count() > 1 else write
        for written, _ in waiting:
            written.result()


def in_shares(work: Callable[[pa.Array], pa.Array], values: pa.Array) -> pa.Array:
    """`work` goes value by value, outside the interpreter lock. It gets the cores that reading and writing leave."""
    count = min(pa.cpu_count() - 2, len(values) // _LEAST_SHARE)
    if count < 2:
        return work(values)
    size = -(-len(values) // count)
    with ThreadPoolExecutor(count, "faucet-share") as threads:
        return pa.concat_arrays(threads.map(work, (values[at : at + size] for at in range(0, len(values), size))))


@contextmanager
def _worker(name: str) -> Iterator[Callable[..., Future[Any]]]:
    """At the end, work that has not begun is dropped, and that which has is waited for."""
    thread, context = ThreadPoolExecutor(1, name), copy_context()
    try:
        yield lambda work, *arguments: thread.submit(context.run, work, *arguments)
    finally:
        thread.shutdown(cancel_futures=True)
