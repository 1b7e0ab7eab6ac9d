"""A target that is a folder of Parquet files, with a folder `COLUMN=VALUE` for each value. An append adds files."""

from __future__ import annotations

import json
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from faucet_dagster.connectors.protocol import Load, WriteMode
from faucet_dagster.connectors.reading.selection import is_hidden
from faucet_dagster.connectors.storage import hive
from faucet_dagster.connectors.storage.local import LocalStore
from faucet_dagster.connectors.storage.path import StorePath, for_each
from faucet_dagster.connectors.storage.store import Key, StoreError
from faucet_dagster.connectors.systems.parquet.format import columns_for, fitter, reading
from faucet_dagster.connectors.systems.parquet.partition_columns import PartitionColumns, footer
from faucet_dagster.connectors.systems.parquet.row_groups import row_groups
from faucet_dagster.connectors.writing.commit_folder import Change, LoadFiles
from faucet_dagster.connectors.writing.fitting import retyped
from faucet_dagster.connectors.writing.formats import cannot_append
from faucet_dagster.connectors.writing.groups import WriteRows, grouped
from faucet_dagster.connectors.writing.staging import no_columns
from faucet_dagster.connectors.writing.widening import matches
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.deferred import np, pa
from faucet_dagster.core.errors import RunError, suggestion
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import kind

MOST_PARTITIONS = 10_000
HELD_BYTES = 128 << 20
_SORTED_BYTES = 16 << 20
_FOLDER_NAME_BYTES = 255
_KINDS = ("string", "integer", "decimal", "boolean", "date", "timestamp", "timestamptz", "null")
_EMPTY = "-empty.parquet"
"""The end of the one file of a target with no rows, which keeps its columns."""


@dataclass(frozen=True)
class Partitioned:
    target: StorePath
    by: Sequence[str]

    @property
    def mark(self) -> StorePath:
        return self.target / hive.COMMIT_MARK

    def exists(self) -> bool:
        return bool(self._files())

    def version(self) -> str:
        """Always the same, as no file is built on another."""
        return ""

    @contextmanager
    def writer(self, load: Load, files: LoadFiles) -> Iterator[WriteRows]:
        self._check_folder()
        old = self._columns_now() if load.mode is WriteMode.APPEND else None
        columns = columns_for(load.schema, old, self.target)
        columns = pa.schema(column.with_type(retyped(column.type, _without_view)) for column in columns)
        names = [
            name if place is None else columns.names[place]
            for name, place in zip(self.by, matches(list(self.by), columns.names), strict=True)
        ]
        splitter, fit = _Splitter(columns, names, files), fitter(load.schema, columns, self.target)

        def write(rows: pa.RecordBatch) -> None:
            self._check_columns(rows.schema)
            gather(fit(rows))

        with grouped(splitter.add, _SORTED_BYTES) as gather:
            yield write
        files.spool.write_bytes(json.dumps(splitter.finish()).encode())

    def change(self, mode: WriteMode, files: LoadFiles) -> Change:
        places: dict[str, str] = json.loads(files.spool.read_bytes())
        old, top = self._files(), Key(self.target.name)
        if mode is WriteMode.APPEND:
            if old and all(place.endswith(_EMPTY) for place in places.values()):
                return Change()
            old = [file for file in old if file.name.endswith(_EMPTY)]
        return Change({name: str(top / place) for name, place in places.items()}, [str(top / file) for file in old])

    def _files(self) -> list[Key]:
        """The data files, relative to the target. A folder that holds anything else is not ours to change."""
        found = (entry.key.relative_to(self.target.key) for entry in self.target.files())
        files = sorted(key for key in found if not any(is_hidden(step) or step[0] == "_" for step in key.parts))
        for file in files:
            if file.suffix != ".parquet" or not 0 < len(hive.partition_of(file.parent.parts)) == len(file.parts) - 1:
                raise StoreError("it holds files that are not partitioned Parquet. Give `path` a folder of its own.")
        return files

    def _check_folder(self) -> None:
        if (entry := self.target.entry()) and not entry.is_folder:
            raise StoreError("it is a file, and `partition_by` writes a folder. Remove it, or use another `path`.")
        if isinstance(self.target.store, LocalStore) and Path(self.target.key).is_mount():
            raise StoreError("it is a mount point, and files are staged beside it. Give `path` a folder within it.")

    def _columns_now(self) -> pa.Schema | None:
        """The columns of the newest file, which has all that came before it."""
        files = self._files()
        for folder in {file.parent for file in files}:
            if [fold(name) for name, _ in hive.partition_of(folder.parts)] != list(map(fold, self.by)):
                raise cannot_append(self.target, "it is partitioned by other columns")
        if not (newest := max(files, key=lambda file: file.name, default=None)) or newest.name.endswith(_EMPTY):
            return None
        with reading(self.target / str(newest), self.target) as file:
            stored = file.schema_arrow
        given = PartitionColumns.of(hive.partition_of(newest.parent.parts), stored, str(self.target))
        # Another program's file does not say what type its folders have.
        columns = given.schema_with(stored)
        return pa.schema(
            column.with_type(pa.null()) if CameAs.of(column) is CameAs.TEXT else column for column in columns
        )

    def _check_columns(self, schema: pa.Schema) -> None:
        if not schema.names:
            raise no_columns(self.target)
        for name, place in zip(self.by, matches(list(self.by), schema.names), strict=True):
            if place is None:
                cure = suggestion(name, schema.names) or "Correct the name, or check the transforms."
                raise _refusal(f"there is no column '{name}'. {cure}")
            if (its_kind := kind(schema.types[place])) not in _KINDS:
                raise _refusal(f"the column '{name}' is of type {its_kind}, which cannot name a folder. Cast it.")
        if len(schema) == len(self.by):
            raise _refusal("every column is a partition, so the files would hold nothing. Partition by fewer.")


class _Splitter:
    """Holds rows by partition until memory is short, and then writes a file for each of the fullest."""

    def __init__(self, columns: pa.Schema, names: Sequence[str], files: LoadFiles) -> None:
        self._names = names
        self._files = files
        self._stored = pa.schema((column for column in columns if column.name not in names), footer(columns, names))
        self._held: dict[str, list[pa.RecordBatch]] = defaultdict(list)
        self._bytes: dict[str, int] = defaultdict(int)
        self._places: dict[str, str] = {}
        self._stem = f"part-{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(4)}"

    def add(self, rows: pa.RecordBatch) -> None:
        keys = {str(place): rows[name].cast(pa.string()) for place, name in enumerate(self._names)}
        numbered = pa.table({**keys, "rows": np.arange(len(rows))})
        groups = numbered.group_by(list(keys), use_threads=False).aggregate([("rows", "list")])
        stored = rows.select(self._stored.names)
        for taken, *values in zip(groups["rows_list"], *(groups[key].to_pylist() for key in keys), strict=True):
            folder, some = self._folder(values), stored.take(taken.values)
            self._held[folder].append(some)
            self._bytes[folder] += some.nbytes
            if len(self._bytes) > MOST_PARTITIONS:
                raise _refusal(f"a load may have {MOST_PARTITIONS:,} partitions at most. Use a coarser column.")
        if (total := sum(self._bytes.values())) > HELD_BYTES:
            fullest = sorted(self._held, key=self._bytes.__getitem__, reverse=True)
            enough = np.searchsorted(np.cumsum([self._bytes[folder] for folder in fullest]), total / 2)
            self._write(fullest[: enough + 1])

    def finish(self) -> dict[str, str]:
        """Where in the target each staged file goes."""
        if self._bytes:
            self._write(list(self._held))
        else:
            self._write_file(self._folder([None] * len(self._names)), f"{self._stem}{_EMPTY}")
        return self._places

    def _folder(self, values: Sequence[str | None]) -> str:
        steps = list(map(hive.folder_name, self._names, values))
        for name in (name for name, step in zip(self._names, steps, strict=True) if len(step) > _FOLDER_NAME_BYTES):
            raise _refusal(f"a value of '{name}' is too long to name a folder. Partition by a shorter column.")
        return "/".join(steps)

    def _write(self, folders: Sequence[str]) -> None:
        name = f"{self._stem}-{len(self._places):06}.parquet"
        for_each(self._files.commits.path.store, lambda folder: self._write_file(folder, name), folders)
        self._bytes.update(dict.fromkeys(folders, 0))

    def _write_file(self, folder: str, name: str) -> None:
        staged = self._files.new("data")
        with (
            staged.create() as file,
            row_groups(file, self._stored) as write,
        ):
            for rows in self._held.pop(folder, ()):
                write(rows)
        self._places[staged.name] = f"{folder}/{name}"


def _without_view(leaf: pa.DataType) -> pa.DataType:
    """Arrow cannot pick rows out of a view."""
    return pa.string() if leaf == pa.string_view() else pa.binary() if leaf == pa.binary_view() else leaf


def _refusal(message: str) -> RunError:
    return RunError(f"`partition_by`: {message}")
