"""Reads the files that have not been loaded. A file is known by its content, under any name."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from operator import attrgetter

from faucet_dagster.connectors.increments import FileSetSource, InputFile
from faucet_dagster.connectors.protocol import Reader
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import FaucetError, RunError
from faucet_dagster.engine.increments.bookmark import FilesBookmark, LoadedFile
from faucet_dagster.engine.increments.increment import ReaderView


class NewFiles:
    """Only a target that `merges` can take a file again after it has changed."""

    can_pause = True

    def __init__(self, source: FileSetSource, bookmark: FilesBookmark | None, *, merges: bool) -> None:
        self._source = source
        self._merges = merges
        self._known = dict(bookmark.files) if bookmark else {}
        self._earlier = dict(bookmark.earlier) if bookmark else {}
        self._new: dict[str, LoadedFile] = {}
        self._twins: dict[str, LoadedFile] = {}
        self._current: str | None = None

    @contextmanager
    def open(self) -> Iterator[Reader]:
        files = self._sorted_out(self._source.files())
        done = {name: file.records for name, file in self._new.items()}
        with self._source.open_files(files) as reader:
            yield ReaderView(reader, lambda run_id: _after(dict(done), reader.batches(run_id)))

    def merge_by(self, columns: Collection[str]) -> bool:
        return False

    def taken(self, batch: Batch) -> Batch:
        file, self._current = self._new[batch.file], batch.file
        self._new[batch.file] = file.model_copy(update={"records": file.records + len(batch)})
        return batch

    def bookmark(self, *, at_end: bool) -> FilesBookmark:
        names = list(self._new)
        whole = len(names) if at_end else names.index(self._current) if self._current else 0
        for place, name in enumerate(names if at_end else names[: whole + 1]):
            self._remember(name, self._new[name].model_copy(update={"whole": place < whole}))
        loaded = {file.content: file for file in chain(self._known.values(), *self._earlier.values()) if file.whole}
        for name, twin in self._twins.items():
            if twin.content in loaded:
                self._remember(name, loaded[twin.content].model_copy(update={"stamp": twin.stamp}))
        return FilesBookmark(files=self._known, earlier=self._earlier)

    def warnings(self) -> Sequence[FaucetError]:
        return ()

    def _remember(self, name: str, file: LoadedFile) -> None:
        """What a file held before stays known, as it may turn up under another name, like a log that is rotated."""
        place = _digest(name)
        before, self._known[place] = self._known.get(place), file
        if before and before.whole and before.content != file.content:
            others = (each for each in self._earlier.get(place, ()) if each.content != file.content)
            self._earlier[place] = (*others, before)

    def _sorted_out(self, files: Sequence[InputFile]) -> list[InputFile]:
        """Those that have records to give. Of files with one content, only the first does."""
        furthest = sorted(chain(self._known.values(), *self._earlier.values()), key=attrgetter("whole", "records"))
        by_content = {file.content: file for file in furthest}
        self._new, self._twins, self._current, chosen = {}, {}, None, set()
        for file in files:
            before = self._known.get(_digest(file.name))
            content = before.content if before and before.stamp == file.stamp else file.digest()
            alike = by_content.get(content)
            if self._merges and any(each.content == content for each in self._earlier.get(_digest(file.name), ())):
                # It has changed back, so its rows are the newest again.
                alike = before if before and before.content == content else None
            if before and before.records and not (alike or self._merges):
                raise RunError(
                    f"{file.name} has changed since it was loaded, so its rows would land twice. Restore it and save "
                    "the new rows under a new name, or use write_mode: merge, or start over with --full-refresh.",
                    at=("source", "config", "only_new_files"),
                )
            entry = LoadedFile(content=content, stamp=file.stamp, records=alike.records if alike else 0, whole=False)
            is_twin = content in chosen or (alike and alike.whole)
            (self._twins if is_twin else self._new)[file.name] = entry
            chosen.add(content)
        return [file for file in files if file.name in self._new]


def _after(done: dict[str, int], batches: Iterator[Batch]) -> Iterator[Batch]:
    """Less the records that an earlier run got to."""
    for batch in batches:
        skipped = min(done[batch.file], len(batch))
        done[batch.file] -= skipped
        yield batch.cut(skipped, len(batch))


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
