"""One writer at a time, in a store that has no locks and to which Arrow can send no conditional write.

A writer leaves a claim, lists the folder, and has the turn if its claim is alone there. Of two that try at once, at
least one sees the other, as a listing shows all that was written before it. A holder that gives no sign of life
loses its claim. If it was only asleep it still cannot commit, since its draft goes with its claim.
"""

import random
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from faucet_dagster.connectors.storage.local import LocalStore
from faucet_dagster.connectors.storage.path import StorePath
from faucet_dagster.connectors.storage.store import Entry, StoreError
from faucet_dagster.core.filesystem import locked

SILENCE_SECS = 10.0
_BEAT_SECS = 2.0
_MOST_PAUSE_SECS = 0.5
_START = "turn-"


@dataclass(frozen=True)
class Turn:
    folder: StorePath
    holder: str

    def file(self, role: str) -> StorePath:
        return self.folder / f"{_START}{self.holder}.{role}"

    def commit(self, content: bytes, to: StorePath) -> None:
        """Replaces `to`, if it is still our turn. A rival removes the claim and then the draft, so we go backwards."""
        self.file("draft").write_bytes(content)
        try:
            self.check()
            self.file("draft").move(to)
        except Exception:
            self.file("draft").remove()
            self.check()
            raise

    def check(self) -> None:
        if self.file("claim").entry() is None:
            raise StoreError("this run stalled, and another took its turn. Run again.", retryable=True)


@contextmanager
def turn_in(folder: StorePath) -> Iterator[Turn]:
    """Waits until no other writer is at work in the folder, which must exist."""
    turn = Turn(folder, secrets.token_hex(8))
    is_local = isinstance(folder.store, LocalStore)
    with ExitStack() as held:
        if is_local:  # This lock dies with its holder, so a claim that is found under it is a dead one.
            held.enter_context(locked(Path(folder.key)))
        held.callback(_drop, turn.file("claim"))
        for entry in _claim(turn) if is_local else _await(turn):
            (folder / entry.key.name).remove()
        held.enter_context(_beating(turn))
        yield turn


def _drop(file: StorePath) -> None:
    """One that stays only makes the next writer wait."""
    with suppress(Exception):
        file.remove()


def _claim(turn: Turn) -> list[Entry]:
    turn.file("claim").write_bytes(b"")
    return _of_others(turn)


def _await(turn: Turn) -> list[Entry]:
    """Claims until no rival does, and gives what rivals left behind. Silence is timed by this machine's clock alone."""
    since: dict[tuple[Entry, ...], float] = {}
    others = _claim(turn)
    while _claims(others):
        turn.file("claim").remove()
        while claims := _claims(others):
            for claim in claims:
                signs = tuple(entry for entry in others if entry.key.stem == claim.key.stem)
                if time.monotonic() - since.setdefault(signs, time.monotonic()) > SILENCE_SECS:
                    (turn.folder / claim.key.name).remove()
            time.sleep(random.uniform(0, _MOST_PAUSE_SECS))
            others = _of_others(turn)
        others = _claim(turn)
    return others


@contextmanager
def _beating(turn: Turn) -> Iterator[None]:
    """Writes a heartbeat for rivals to see. Each beat has another size, as times are listed in whole seconds."""
    done, beats = threading.Event(), count(1)

    def beat() -> None:
        while not done.wait(_BEAT_SECS):
            with suppress(Exception):
                turn.file("beat").write_bytes(b"." * next(beats))

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        done.set()
        heart.join()
        if next(beats) > 1:
            _drop(turn.file("beat"))


def _of_others(turn: Turn) -> list[Entry]:
    found = (entry for entry in turn.folder.files(1) if entry.key.name.startswith(_START))
    return sorted((entry for entry in found if entry.key.stem != _START + turn.holder), key=lambda entry: entry.key)


def _claims(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.key.suffix == ".claim"]
