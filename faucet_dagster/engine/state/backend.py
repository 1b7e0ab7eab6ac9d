"""Where states, journals and locks are kept, and the home folder as such a place."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import quote, unquote

from faucet_dagster.core.filesystem import try_lock, write_durably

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
        self.folder(owner).mkdir(parents=True, exist_ok=True)
        with (self.folder(owner) / name).open("a+") as file:
            yield lambda: try_lock(file, is_shared=is_shared)

    def read(self, owner: Owner, kind: str) -> bytes | None:
        try:
            return Path(self.place(owner, kind)).read_bytes()
        except FileNotFoundError:
            return None

    def read_partitions(self, pipeline: str, kind: str) -> dict[str, str | bytes]:
        paths = self.folder(Owner(pipeline, "")).glob(f"{_PARTITION}*/{kind}.json")
        return {unquote(path.parent.name.removeprefix(_PARTITION)): path.read_bytes() for path in paths}

    def write(self, owner: Owner, kind: str, text: str) -> None:
        write_durably(Path(self.place(owner, kind)), text.encode())

    def remove(self, owner: Owner, kind: str) -> None:
        Path(self.place(owner, kind)).unlink()
