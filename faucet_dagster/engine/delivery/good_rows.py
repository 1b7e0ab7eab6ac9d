"""Holds a load's good rows, which are masked, in a scratch file: to merge them, and to find those that are refused."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.engine.quarantine.keys import key_texts
from faucet_dagster.guardrails.quality.seen import SeenValues

_KEYS = pa.schema([("key", pa.string()), ("position", pa.int64())])


@dataclass(frozen=True, repr=False)
class PositionedRows:
    """Rows, with their places in the input and their cursors as JSON."""

    rows: pa.RecordBatch
    positions: pa.Int64Array
    cursors: pa.StringArray
    is_tombstone: pa.BooleanArray

    def filter(self, keep: pa.BooleanArray) -> "PositionedRows":
        if keep.true_count == len(keep):
            return self
        # Column by column Arrow copies whole stretches, where for a batch it takes row by row.
        rows = pa.RecordBatch.from_arrays([each.filter(keep) for each in self.rows.columns], schema=self.rows.schema)
        return PositionedRows(rows, *(each.filter(keep) for each in (self.positions, self.cursors, self.is_tombstone)))

    def merged_with(self, other: "PositionedRows") -> "PositionedRows":
        """In the input's order."""
        pairs = (
            (self.positions, other.positions),
            (self.cursors, other.cursors),
            (self.is_tombstone, other.is_tombstone),
        )
        positions, cursors, is_tombstone = map(pa.concat_arrays, pairs)
        rows, order = pa.concat_batches([self.rows, other.rows]), pc.sort_indices(positions)
        return PositionedRows(*(each.take(order) for each in (rows, positions, cursors, is_tombstone)))


class GoodRows:
    """The merge `key`, if there is one, goes to a file of its own, which is quick to read again."""

    def __init__(self, schema: pa.Schema, new_file: Callable[[], Path], key: Sequence[str] = ()) -> None:
        self._schema = schema
        self._stored = pa.schema(
            [*schema, ("position", pa.int64()), ("cursor", pa.string()), ("is_tombstone", pa.bool_())]
        )
        self._new_file = new_file
        self._key = key
        self._path, self._keys_path = new_file(), new_file()
        self._writing = ExitStack()
        self._writer = self._writing.enter_context(pa.ipc.new_stream(self._created(self._path), self._stored))
        self._keys_writer = self._writing.enter_context(pa.ipc.new_file(self._created(self._keys_path), _KEYS))
        self._survivors: list[pa.BooleanArray] | None = None

    def write(self, good: PositionedRows) -> None:
        columns = [*good.rows.columns, good.positions, good.cursors, good.is_tombstone]
        self._writer.write_batch(pa.record_batch(columns, self._stored))
        if self._key:
            texts = key_texts(good.rows[name] for name in self._key)
            self._keys_writer.write_batch(pa.record_batch([texts, good.positions], _KEYS))

    def close(self) -> None:
        self._writing.close()
        self._path.unlink(missing_ok=True)
        self._keys_path.unlink(missing_ok=True)

    def keep_last(self) -> None:
        """Of rows with one key. Read from the end, the last row with a key is the first one met."""
        pa.default_memory_pool().release_unused()  # NumPy cannot use what the pages have left with Arrow.
        seen, survivors = SeenValues(self._new_file), []
        for texts, _ in self.keys(backwards=True):
            backwards = pa.array(np.arange(len(texts))[::-1])
            survivors.append(pc.invert(seen.repeats(texts.take(backwards)).take(backwards)))
        self._survivors = survivors[::-1]

    def keys(self, *, backwards: bool = False) -> Iterator[tuple[pa.StringArray, pa.Int64Array]]:
        """Of all the rows that were written, page by page, with their places in the input."""
        self._writing.close()
        with pa.OSFile(str(self._keys_path)) as file:
            pages = pa.ipc.open_file(file)
            for number in range(pages.num_record_batches)[:: -1 if backwards else 1]:
                texts, positions = pages.get_batch(number).columns
                yield texts, positions

    def __iter__(self) -> Iterator[PositionedRows]:
        """In their order."""
        self._writing.close()
        with pa.OSFile(str(self._path)) as file:
            for number, page in enumerate(pa.ipc.open_stream(file)):
                *columns, positions, cursors, is_tombstone = page.columns
                good = PositionedRows(
                    pa.RecordBatch.from_arrays(columns, schema=self._schema), positions, cursors, is_tombstone
                )
                yield good if self._survivors is None else good.filter(self._survivors[number])

    def _created(self, path: Path) -> pa.OSFile:
        return self._writing.enter_context(pa.OSFile(str(path), "wb"))
