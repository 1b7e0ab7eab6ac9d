"""The hidden folder beside a target in a store, where loads are staged and the last commit is written down."""

import secrets
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from faucet_dagster.connectors.protocol import Note, WriteMode
from faucet_dagster.connectors.storage.path import StorePath
from faucet_dagster.connectors.writing.paths import shortened
from faucet_dagster.core.errors import RunError, written_later

_VERSION = 1
_NAME_BYTES = 200


@dataclass(frozen=True)
class Change:
    """`moves` gives staged files their places, and then `drops` go. Both are relative to the target's parent."""

    moves: dict[str, str] = field(default_factory=dict)
    drops: list[str] = field(default_factory=list)
    version: int = _VERSION


@dataclass(frozen=True)
class Ready:
    """A prepared load. Its `change` holds for as long as the target is as `base` says."""

    mode: WriteMode
    rewrites: bool
    base: str
    change: Change
    version: int = _VERSION


@dataclass(frozen=True)
class Book:
    """The record of the last commit. To replace it is to commit.

    `plan` names the file with that commit's `Change`, which is gone once the change is carried out.
    """

    notes: list[Note] = field(default_factory=list)
    plan: str = ""
    version: int = _VERSION


_Record = TypeVar("_Record", Change, Ready, Book)


@dataclass(frozen=True)
class CommitFolder:
    path: StorePath

    @classmethod
    def beside(cls, target: StorePath) -> "CommitFolder":
        return cls(target.parent / f".{shortened(target.name, _NAME_BYTES)}.faucet-commits")

    @property
    def book(self) -> StorePath:
        return self.path / "book"

    def names(self) -> set[str]:
        return {entry.key.name for entry in self.path.files(1)}

    def read_book(self) -> Book:
        return read_record(self.book, Book) or Book()


@dataclass(frozen=True)
class LoadFiles:
    """One load's files in the commit folder. No name ends as a data file's does, so no glob for data finds them."""

    commits: CommitFolder
    load_id: str

    @property
    def staged(self) -> StorePath:
        """An empty file, which shows that the load has begun and is not released."""
        return self._path("staged")

    @property
    def spool(self) -> StorePath:
        """What a layout needs to work out its change."""
        return self._path("spool")

    @property
    def ready(self) -> StorePath:
        """The load's `Ready`, which exists from when it is prepared until it is published."""
        return self._path("ready")

    def new(self, role: str) -> StorePath:
        """A name that is used once, so that a writer who has lost its turn cannot spoil another's file."""
        return self._path(f"{secrets.token_hex(6)}.{role}")

    def owns(self, name: str) -> bool:
        return load_of(name) == self.load_id

    def _path(self, role: str) -> StorePath:
        return self.commits.path / f"load-{self.load_id}.{role}"


def load_of(name: str) -> str | None:
    return name.removeprefix("load-").partition(".")[0] if name.startswith("load-") else None


def read_record(file: StorePath, kind: type[_Record]) -> _Record | None:
    try:
        stored = msgspec.json.decode(file.read_bytes())
        if stored["version"] != _VERSION:
            raise written_later(file)
        return msgspec.convert(stored, kind)
    except FileNotFoundError:
        return None
    except (msgspec.MsgspecError, KeyError, TypeError):
        raise RunError(f"{file} is damaged. Restore it, or delete it and run with --full-refresh.") from None
