"""How far an incremental source has been loaded."""

from typing import Literal

from pydantic import Field

from faucet_dagster.core.stored import Stored, StoredValue


class RowDigests(Stored):
    """Digests of rows, end to end, made from those `columns` (with none, from all) under that key."""

    columns: tuple[str, ...] | None
    key_fingerprint: str
    digests: bytes


class CursorBookmark(Stored):
    """Every row below `floor` is loaded. Of the rest, those with a null cursor too, the ones in `loaded` are."""

    kind: Literal["cursor"] = "cursor"
    column: str
    table: str | None = None
    salt: str
    floor: StoredValue | None = None
    high: StoredValue | None = None
    form: str = ""
    loaded: tuple[RowDigests, ...] = ()


class LoadedFile(Stored):
    """Its first `records` are loaded, and they are known to be all if it is `whole`."""

    content: str
    stamp: str
    records: int
    whole: bool


class FilesBookmark(Stored):
    """By the digest of each file's name, as a name may be personal. `earlier` are the contents that it has had."""

    kind: Literal["files"] = "files"
    files: dict[str, LoadedFile]
    earlier: dict[str, tuple[LoadedFile, ...]] = Field(default_factory=dict)


class PositionBookmark(Stored):
    """Only the source can read its `position`."""

    kind: Literal["position"] = "position"
    position: str


Bookmark = CursorBookmark | FilesBookmark | PositionBookmark
