"""The folder in which entries wait for Iceberg, one file each."""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec

from faucet_dagster.core.errors import os_failure
from faucet_dagster.core.filesystem import rename_durably, try_lock
from faucet_dagster.ledger.entry import Entry
from faucet_dagster.ledger.row import Row

_DONE, _PLEDGED, _DRAFT = ".json", ".pledge", ".draft"
_DAY_SECS = 24 * 3600


@dataclass(frozen=True)
class Spool:
    """A folder of entries. Its other files, such as locks and drafts, have names that start with a dot."""

    folder: Path

    @property
    def unreadable(self) -> Path:
        return self.folder / "unreadable"

    def add(self, rows: Iterable[Row]) -> None:
        entry = Entry.of(rows)
        if entry.tables:
            self.write(entry, self.folder / f"{entry.id}{_DONE}").close()

    def write(self, entry: Entry, path: Path) -> BinaryIO:
        """Whole or not at all, and on the disk. It is locked for as long as the file that is given stays open."""
        draft = self.folder / f".{entry.id}{_DRAFT}"
        with self.writing():
            file = draft.open("wb")
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
                file.write(msgspec.json.encode(entry))
                file.flush()
                rename_durably(draft, path)
            except BaseException:
                draft.unlink(missing_ok=True)
                file.close()
                raise
        return file

    def files(self) -> list[Path]:
        """Oldest first."""
        try:
            with os.scandir(self.folder) as found:
                names = [each.name for each in found if each.is_file() and not each.name.startswith(".")]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise os_failure(f"read the ledger's spool {self.folder}", error) from None
        return [self.folder / name for name in sorted(names)]

    def entries(self) -> Iterator[tuple[Path, Entry | None]]:
        """None stands for one that cannot be read. A file that has gone since it was listed is in Iceberg."""
        for path in self.files():
            try:
                with path.open("rb") as file:
                    content = None if path.suffix == _PLEDGED and _is_held(file, path) else file.read()
            except FileNotFoundError:
                continue
            except OSError:
                content = b""
            if content is not None:
                yield path, Entry.read(content)

    def set_aside(self, path: Path) -> None:
        with self.writing():
            self.unreadable.mkdir(exist_ok=True)
            place = self.unreadable / path.name
            path.replace(place.with_name(f"{time.time_ns()}-{path.name}") if place.exists() else place)

    def set_aside_files(self) -> list[Path]:
        return sorted(self.unreadable.glob("*"))

    def remove_old_drafts(self) -> None:
        """The writers of these died before they could say that anything was recorded."""
        for draft in self.folder.glob(f".*{_DRAFT}"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _DAY_SECS:
                    draft.unlink()

    def is_due_for_upkeep(self) -> bool:
        """True once a day."""
        mark = self.folder / ".upkeep"
        with self.writing():
            is_due = mark.exists() and time.time() - mark.stat().st_mtime > _DAY_SECS
            if is_due or not mark.exists():
                mark.touch()
        return is_due

    def count_run(self) -> int:
        """Counts one more run, and gives the total. The file gains a byte for each, which needs no lock."""
        with self.writing(), (self.folder / ".runs").open("ab", buffering=0) as tally:
            tally.write(b".")
            return tally.tell()

    @contextmanager
    def turn_to_flush(self, wait_secs: float) -> Iterator[bool]:
        """Takes the lock that lets one process flush at a time, and gives whether it came in time."""
        with self.writing():
            lock = (self.folder / ".lock").open("ab")
        with lock:
            deadline = time.monotonic() + wait_secs
            while not (has_turn := try_lock(lock)) and time.monotonic() < deadline:
                time.sleep(0.05)
            yield has_turn

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise os_failure(f"write to the ledger's spool {self.folder}", error) from None


class Pledge:
    """Rows that count as recorded if this process dies before it has settled them.

    They are in a file that it keeps locked, and the system lets go of a dead process's locks. The true rows take the
    place of the pledged ones in one step, so exactly one of the two is recorded.
    """

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._path = spool.folder / f"{Entry.of(()).id}{_PLEDGED}"
        self._held: BinaryIO | None = None

    def hold(self, rows: Iterable[Row]) -> None:
        """In place of those that it held before."""
        before, self._held = self._held, self._spool.write(Entry.of(rows), self._path)
        if before:
            before.close()

    def settle(self, rows: Iterable[Row]) -> None:
        """The file keeps its name, so that nobody who has listed the spool misses it."""
        try:
            self.hold(rows)
        finally:
            if self._held:
                self._held.close()


def _is_held(file: BinaryIO, path: Path) -> bool:
    """Whether a living process has the pledge. It unlocks one file only once another has taken its place."""
    return not try_lock(file, is_shared=True) or not os.path.samestat(os.fstat(file.fileno()), path.stat())
