"""Finds the rows that a merge replaces, so that only the files which hold them are written again."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyiceberg.table import FileScanTask, Table

from faucet_dagster.connectors.systems.iceberg.evolution import Change
from faucet_dagster.connectors.systems.iceberg.scanning import Scan, bounds, has_bounds
from faucet_dagster.connectors.writing.fitting import fitted
from faucet_dagster.connectors.writing.widening import matches
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.core.values.spell import to_text

Rows = Callable[[], Iterator[pa.RecordBatch]]

_BOUNDED = {"memory_limit": "256MB", "threads": "2", "preserve_insertion_order": "false"}


class KeyMatches:
    """Pairs the table's rows with the load's, by `key`. Both are masked, so what outgrows memory may go to disk.

    `new` gives the load's keys in the table's new types. The old rows are numbered file by file, less deleted ones.
    """

    def __init__(self, stack: ExitStack, table: Table, change: Change, key: Sequence[int], new: Rows) -> None:
        self._table = table
        self._change = change
        self._new = new
        self._key = key
        self._types = [change.new.arrow.types[place] for place in key]
        self.folder = Path(stack.enter_context(TemporaryDirectory(prefix="faucet-merge-")))
        self._stack = stack
        self._numbers: dict[str, int] = {}

    @cached_property
    def _database(self) -> duckdb.DuckDBPyConnection:
        return self._stack.enter_context(duckdb.connect(config={**_BOUNDED, "temp_directory": str(self.folder)}))

    def find(self, tasks: Sequence[FileScanTask]) -> set[str]:
        """The paths of the files that have a match."""
        names = self._change.new.arrow.names
        old = matches([names[place] for place in self._key], self._change.old.arrow.names)
        if None in old:
            return set()
        scan = Scan(self._table, self._change.old, places := [place for place in old if place is not None])
        tasks = self._within_bounds(tasks, scan, places)
        if not tasks:
            return set()
        self._numbers = {task.file.file_path: number for number, task in enumerate(tasks)}
        self._store("new", self._keys(0, self._new()))
        keys = (rows for number, task in enumerate(tasks) for rows in self._keys(number, scan.rows(task)))
        self._store("old", keys)
        same = " AND ".join(f"old.k{n} = new.k{n}" for n in range(len(self._key)))
        pairs = f"SELECT old.file, old.place, new.place AS taker FROM old JOIN new ON {same} ORDER BY old.file"
        self._database.execute(f"CREATE TABLE pairs AS {pairs}")
        found = self._database.execute("SELECT DISTINCT file FROM pairs").fetchall()
        return {tasks[number].file.file_path for (number,) in found}

    def in_file(self, task: FileScanTask) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The rows of a file that are replaced, in order, and the row of the load that replaces each."""
        query = "SELECT place, taker FROM pairs WHERE file = ? ORDER BY place"
        found = self._database.execute(query, [self._numbers[task.file.file_path]]).fetchnumpy()
        return np.asarray(found["place"]), np.asarray(found["taker"])

    def _within_bounds(self, tasks: Sequence[FileScanTask], scan: Scan, places: list[int]) -> list[FileScanTask]:
        for key, (place, held, to) in enumerate(zip(places, scan.schema.types, self._types, strict=True)):
            if held == to and has_bounds(to) and not pa.types.is_duration(to) and tasks:
                extremes = [each for rows in self._new() for each in pc.min_max(rows[key]).values()]
                low, high = pc.min_max(pa.array(extremes, to)).values()
                column = self._change.old.schema.fields[place]
                files = [(task, bounds(task.file, column)) for task in tasks]
                lows, highs = (pa.array([ends and ends[end] for _, ends in files], to) for end in (0, 1))
                is_apart = flags(pc.or_(pc.less(highs, low), pc.greater(lows, high)))
                tasks = [task for task, apart in zip(tasks, is_apart, strict=True) if not apart]
        return list(tasks)

    def _keys(self, file: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        start = 0
        for rows in batches:
            keys = {f"k{n}": _comparable(fitted(rows[n], to)) for n, to in enumerate(self._types)}
            places = {"file": np.full(len(rows), file, np.int32), "place": np.arange(start, start + len(rows))}
            yield pa.record_batch(places | keys)
            start += len(rows)

    def _store(self, name: str, batches: Iterator[pa.RecordBatch]) -> None:
        """Through a file, so that a fault of the table's storage is raised here, and not inside DuckDB."""
        [nothing] = self._keys(0, iter([pa.record_batch([pa.nulls(0)] * len(self._types), ["k"] * len(self._types))]))
        path = self.folder / f"{name}.parquet"
        with pq.ParquetWriter(path, nothing.schema, use_dictionary=False, compression="lz4") as file:
            for rows in batches:
                file.write_batch(rows)
        self._database.read_parquet(str(path)).create_view(name)


class CarriedColumns:
    """The columns that only the user fills. They wait in a file, from the rows that go to those that replace them."""

    def __init__(self, stack: ExitStack, path: Path, schema: pa.Schema, places: list[int], sizes: list[int]) -> None:
        self._path = path
        self._places = places
        self._starts = np.cumsum([0, *sizes])
        self._pieces: defaultdict[int, list[int]] = defaultdict(list)
        self._count = 0
        self._schema = pa.schema([*(schema[place] for place in places), ("", pa.int64())])
        self._writer = stack.enter_context(pa.ipc.new_file(str(path), self._schema))

    def keep(self, replaced: pa.RecordBatch, takers: NDArray[np.int64]) -> None:
        order = np.argsort(takers)
        rows = pa.RecordBatch.from_arrays([*replaced.select(self._places).columns, takers], schema=self._schema)
        rows, cuts = rows.take(order), np.searchsorted(takers[order], self._starts)
        for batch in np.flatnonzero(np.diff(cuts)).tolist():
            self._writer.write_batch(rows[cuts[batch] : cuts[batch + 1]])
            self._pieces[batch].append(self._count)
            self._count += 1

    def given_to(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        self._writer.close()
        with pa.OSFile(str(self._path)) as file:
            stored = pa.ipc.open_file(file)
            for number, rows in enumerate(batches):
                columns = rows.columns
                if pieces := [stored.get_batch(piece) for piece in self._pieces[number]]:
                    *kept, takers = pa.concat_batches(pieces).columns
                    found = pc.index_in(pa.array(np.arange(len(rows)) + self._starts[number]), takers)
                    for place, values in zip(self._places, kept, strict=True):
                        columns[place] = values.take(found)
                yield pa.RecordBatch.from_arrays(columns, schema=rows.schema)


def key_places(key: Sequence[str], load: pa.Schema, table: object) -> list[int]:
    places = matches(list(key), load.names)
    if not places or None in places:
        raise RunError(f"cannot merge into {table}: the rows lack a column of the key. Check `key`.")
    return [place for place in places if place is not None]


def _comparable(values: pa.Array) -> pa.Array:
    return values if pa.types.is_integer(values.type) else to_text(values)
