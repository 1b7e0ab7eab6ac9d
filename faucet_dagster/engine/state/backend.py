"""Where states, journals and locks are kept, and the home folder as such a place."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import quote, unquote

_PARTITION = "partition="


class Owner(NamedTuple):
    """`pipeline` has its environment in it. `partition` is empty for the pipeline as a whole."""

    pipeline: str
    partition: str

    @classmethod
    def of(cls, pipeline: str, environment: str | None, partition: str | None = None) -> "Owner":
        return cls(f"{pipeline}@{environment}" if environment else pipeline, partition or "")


class Backend(Protocol):
    def place(self, owner: Owner, kind: str) -> str:
        """Of a record, for people."""

    def lock(self, owner: Owner, name: str, *, is_shared: bool) -> AbstractContextManager[Callable[[], bool]]:
        """Gives what tries to take the lock, with no wait. Leaving lets go of it."""

    def read(self, owner: Owner, kind: str) -> str | bytes | None: ...

    def read_partitions(self, pipeline: str, kind: str) -> dict[str, str | bytes]: ...

    def write(self, owner: Owner, kind: str, text: str) -> None:
        """At once or not at all, and durable before this returns. It fails if a lock that was taken is lost."""

    def remove(self, owner: Owner, kind: str) -> None:
        """It fails as `write` does."""


@dataclass(frozen=True)
class HomeFolder:
    home: Path

    def folder(self, owner: Owner) -> Path:
        folder = self.home / "pipelines" / owner.pipeline
        return folder / (_PARTITION + quote(owner.partition, safe="")) if owner.partition else folder

    def place(self, owner: Owner, kind: str) -> str:
        return str(self.folder(owner) / f"{kind}.json")

    @contextmanager
    def lock(self, owner: Owner, name: str, *, is_shared: bool) -> Iterator[Callable[[], bool]]:
        def acquire() -> bool:
            try:
                fcntl.flock(file, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True

        self.folder(owner).mkdir(parents=True, exist_ok=True)
        with (self.folder(owner) / name).open("a+") as file:
            yield acquire

    def read(self, owner: Owner, kind: str) -> bytes | None:
        try:
            return Path(self.place(owner, kind)).read_bytes()
        except FileNotFoundError:
            return None

    def read_partitions(self, pipeline: str, kind: str) -> dict[str, str | bytes]:
        paths = self.folder(Owner(pipeline, "")).glob(f"{_PARTITION}*/{kind}.json")
        return {unquote(path.parent.name.removeprefix(_PARTITION)): path.read_bytes() for path in paths}

    def write(self, owner: Owner, kind: str, text: str) -> None:
        path = Path(self.place(owner, kind))
        draft = path.with_suffix(".draft")
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def remove(self, owner: Owner, kind: str) -> None:
        Path(self.place(owner, kind)).unlink()
