"""Reads a database file between loads. A reader locks writers out, so it lets go as soon as one comes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol, TypeVar

from faucet_dagster.connectors.tables.reader import refuse_missing_file
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.filesystem import is_locked, locked

_TRIES = 20
_WATCH_SECS = 0.05


class Interruptible(Protocol):
    def interrupt(self) -> None: ...


_Connection = TypeVar("_Connection", bound=Interruptible)
_Result = TypeVar("_Result")


def between_loads(
    path: Path, opened: Callable[[], AbstractContextManager[_Connection]], question: Callable[[_Connection], _Result]
) -> _Result:
    """The file is open for this one question, which is asked again if a load cuts it short."""
    refuse_missing_file(path)
    folder = path.resolve().parent
    for _ in range(_TRIES):
        with locked(folder):
            pass  # Only to wait for a load that is under way.
        gave_way = threading.Event()
        try:
            with opened() as connection, _watching(folder, connection, gave_way):
                return question(connection)
        except RunError:
            if not gave_way.is_set():
                raise
    raise RunError(f"cannot read {path}: loads keep it busy, and they go first. Try again later.", retryable=True)


@contextmanager
def _watching(folder: Path, connection: Interruptible, gave_way: threading.Event) -> Iterator[None]:
    """A load takes its turn in the folder, and then tries the file for some seconds."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_WATCH_SECS):
            if is_locked(folder):
                gave_way.set()
                connection.interrupt()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
