"""Shows that a long run is moving."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TERMINAL_EVERY_SECS = 0.5
LOG_EVERY_SECS = 10.0
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def showing_progress(pipeline: str) -> Iterator[Callable[[int], None]]:
    """One line that rewrites itself on a terminal, and a new line now and then in a log. A short run shows none."""
    is_terminal, started, ended = sys.stderr.isatty(), time.monotonic(), threading.Event()
    read = 0

    def count(rows: int) -> None:
        nonlocal read
        read = rows

    def show() -> None:
        while not ended.wait(TERMINAL_EVERY_SECS if is_terminal else LOG_EVERY_SECS):
            doing = f"{read:,} rows read" if read else "looking at the input"
            line = f"{pipeline}: {doing} ({time.monotonic() - started:.0f} s)"
            print(_CLEAR_LINE + line if is_terminal else f"{line}\n", end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=show, daemon=True)
    ticker.start()
    try:
        yield count
    finally:
        ended.set()
        ticker.join()
        print(_CLEAR_LINE if is_terminal else "", end="", file=sys.stderr, flush=True)
