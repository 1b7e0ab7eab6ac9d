"""Removes rows from files, each of which is written anew if it has any."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from faucet_dagster.connectors.reading.source import FileSource
from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.removing.drafts import Draft, draft_of
from faucet_dagster.connectors.removing.removal import Removal, as_texts
from faucet_dagster.connectors.writing.text import old_text
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.values.json_text import members, parsed

_Item = TypeVar("_Item")
_RECORDS_AT_ONCE = 8192
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])


class FileRemover(ABC):
    def __init__(self, source: FileSource) -> None:
        self._source = source

    @abstractmethod
    def _rewrite(self, file: StoredFile, out: pa.NativeFile, removal: Removal) -> None:
        """Writes all that stays."""

    def obstacle(self) -> str | None:
        return None

    def remove(self, removal: Removal) -> int:
        count = 0
        for file in self._source.selection.files():
            draft = draft_of(file)
            draft.discard()  # What a killed removal left.
            picked, rows = self._count(file, removal)
            if picked == rows > 0 and not removal.blank and any(removal.reads(name) for name, _ in file.partition):
                draft.remove_file()
            elif picked:
                self._replace(file, draft, removal, picked)
            count += picked
        return count

    def purge(self, removal: Removal) -> None:  # noqa: B027
        """A file that was written anew has nothing left."""

    def _count(self, file: StoredFile, removal: Removal) -> tuple[int, int]:
        """How many rows are picked, and how many there are."""
        with self._source.open_files([file]) as reader:
            if reader.schema is not None and reader.schema.names:
                removal.refuse_unknown_blanks(reader.schema.names)
            counts = [(int(removal.picked(batch.rows).sum()), len(batch)) for batch in reader.batches("")]
        return sum(picked for picked, _ in counts), sum(rows for _, rows in counts)

    def _replace(self, file: StoredFile, draft: Draft, removal: Removal, expected: int) -> None:
        for name in removal.blanked(name for name, _ in file.partition):
            raise cannot_rewrite(file, f"its '{name}' is in a folder's name, which cannot be redacted")
        picker = _Picker(removal, file)
        with draft.replacing():
            with draft.create() as out:
                self._rewrite(file, out, replace(removal, pick=picker.pick))
            # A source reads more layouts than a rewrite, which keeps every other byte, can follow.
            if picker.count < expected:
                raise cannot_rewrite(file, "it is not laid out as a sink of its type would write it")
            removal.on_rewrite(file, StoredFile.at(draft.path, file.name, file.partition))


class _Picker:
    """Picks and counts the rows of one file, given also the columns that its folders stand for."""

    def __init__(self, removal: Removal, file: StoredFile) -> None:
        self.count = 0
        self._removal = removal
        self._partition = {
            fold(name): pa.scalar(value, pa.string()) for name, value in file.partition if removal.reads(name)
        }

    def pick(self, texts: Mapping[str, pa.StringArray], length: int) -> NDArray[np.bool_]:
        from_folders = {name: pa.repeat(value, length) for name, value in self._partition.items()}
        picked = self._removal.pick(from_folders | dict(texts), length)
        self.count += int(picked.sum())
        return picked


def cannot_rewrite(file: StoredFile, reason: str) -> RunError:
    return RunError(f"cannot rewrite {file.name}: {reason}. Remove the rows by other means, and verify.")


def text_of(file: StoredFile) -> Iterator[bytes]:
    """The file's text, in chunks. A byte order mark is a chunk by itself."""
    try:
        for place, chunk in enumerate(old_text(file.path, file.path)):
            has_mark = not place and chunk.startswith(codecs.BOM_UTF8)
            yield from (chunk[:3], chunk[3:]) if has_mark else (chunk,)
    except RunError as error:
        if error.retryable:
            raise
        raise cannot_rewrite(file, "it is not UTF-8 text, plain or as .gz or .zst") from None


def lines_of(file: StoredFile) -> Iterator[bytes]:
    """The file's lines, each with its end. A byte order mark is a line by itself."""
    rest: list[bytes] = []
    for chunk in text_of(file):
        *lines, last = chunk.splitlines(keepends=True) or [b""]
        if chunk == codecs.BOM_UTF8 and not rest:
            yield chunk
        elif lines:
            yield from b"".join([*rest, *lines]).splitlines(keepends=True)
            rest = [last]
        else:
            rest.append(last)
    yield from b"".join(rest).splitlines(keepends=True)


def some_at_a_time(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    rest = iter(items)
    while some := list(islice(rest, _RECORDS_AT_ONCE)):
        yield some


def json_records(records: Iterable[bytes], removal: Removal) -> Iterator[bytes]:
    """Each record as it is to be written: unchanged, redacted, or empty if it is deleted."""
    for some in some_at_a_time(records):
        fields = members(parsed(pa.array(some, pa.binary()).cast(pa.string()))[0])
        rows = pa.record_batch(list(fields.values()), pa.schema(map(CameAs.JSON.field, fields)))
        picked = removal.pick(as_texts(rows, removal.reads), len(some))
        for record, is_picked in zip(some, picked.tolist(), strict=True):
            yield _blanked(record, removal) if is_picked else record


def _blanked(record: bytes, removal: Removal) -> bytes:
    if not removal.blank:
        return b""
    fields = _OBJECT.decode(record)
    return msgspec.json.encode(fields | dict.fromkeys(removal.blanked(fields))) + record[len(record.rstrip()) :]
