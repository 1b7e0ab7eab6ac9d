"""Converts the next batch on a thread, while a database works on this one.

`core.overlap` runs a whole pass on its thread. A connection must stay on the caller's, where a signal can end a wait.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_ahead(convert: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map`, one item ahead. Only `convert` runs on the thread, and with one core there is none."""
    if pa.cpu_count() == 1:
        yield from map(convert, items)
        return
    with ThreadPoolExecutor(1, "faucet-convert") as thread:
        pending: list[Future[_Result]] = []
        for item in items:
            pending.append(thread.submit(convert, item))
            if len(pending) > 1:
                yield pending.pop(0).result()
        if pending:
            yield pending.pop().result()
