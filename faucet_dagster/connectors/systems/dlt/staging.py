"""A load whose rows wait in a file, and how dlt is to commit it.

dlt commits a table's rows first and its state after them, so a run may die with rows in and no note. The next run then
reads the same records. Merging or replacing twice does no harm. An append marks its rows with the commit that they
follow, and takes the place of any rows with that mark, so the second try removes the first.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from faucet_dagster.connectors.protocol import Fence, Refusal, WriteMode
from faucet_dagster.connectors.systems.dlt.books import Books
from faucet_dagster.connectors.systems.dlt.columns import COMMIT_COLUMN, Fitting
from faucet_dagster.connectors.writing.disk import writing


@dataclass(frozen=True)
class Commit:
    """One run of a dlt pipeline, which leaves `books` in its state.

    The rows take the place of those with their `key`, or with their value in the `mark_column`.
    """

    batches: Iterator[pa.RecordBatch]
    types: Mapping[str, pa.DataType]
    books: Books
    mode: WriteMode
    key: Sequence[str]
    mark_column: str | None
    drops_table: bool
    survives_csv: bool


class StagedLoad:
    """Only the process that staged it can publish it."""

    def __init__(self, mode: WriteMode, key: Sequence[str], fitting: Fitting, path: Path, file: pa.OSFile) -> None:
        self._mode = mode
        self._key = key
        self._fitting = fitting
        self._path = path
        self._writer = pa.ipc.new_stream(file, fitting.schema)
        self._has_rows = False

    def write(self, rows: pa.RecordBatch) -> None:
        fitted = self._fitting.fitted(rows)
        with writing(self._path):
            self._writer.write_batch(fitted)
        self._has_rows |= len(fitted) > 0

    def prepare(self) -> Sequence[Refusal]:
        with writing(self._path):
            self._writer.close()
        return self._fitting.refusals

    def commit_after(self, books: Books, fence: Fence, *, can_merge: bool) -> Commit:
        mode, types = self._mode, self._fitting.types if self._has_rows else {}
        is_retyped = any(books.types.get(name, new) != new for name, new in types.items())
        drops_table = mode is WriteMode.REPLACE and is_retyped
        mark = None
        if mode is WriteMode.APPEND and self._has_rows and can_merge:
            mark = hashlib.sha256(f"{fence.note.owner} {fence.follows}".encode()).hexdigest()[:16]
        return Commit(
            batches=self._batches(mark),
            types=types | ({COMMIT_COLUMN: pa.string()} if mark else {}),
            books=Books(books.notes | {fence.note.owner: fence.note}, types if drops_table else books.types | types),
            mode=WriteMode.APPEND if mode is WriteMode.MERGE and not self._has_rows else mode,
            key=self._key if self._has_rows else (),
            mark_column=COMMIT_COLUMN if mark else None,
            drops_table=drops_table,
            survives_csv=self._fitting.survives_csv,
        )

    def _batches(self, mark: str | None) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(self._path)) as file:
            for rows in filter(len, pa.ipc.open_stream(file)):
                yield rows.append_column(COMMIT_COLUMN, pa.repeat(mark, len(rows))) if mark else rows
