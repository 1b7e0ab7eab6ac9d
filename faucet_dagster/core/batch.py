"""Records as a source hands them over, before they have types."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import accumulate
from typing import TYPE_CHECKING, Literal

from faucet_dagster.core.deferred import np, pa
from faucet_dagster.core.names import fold

if TYPE_CHECKING:
    from numpy.typing import NDArray

_CAME_AS = b"faucet:came_as"


class CameAs(StrEnum):
    """How a source gives a column's values."""

    TYPED = "typed"
    """In the source's own type."""
    TEXT = "text"
    """As strings that still need a type, like the cells of a CSV file."""
    JSON = "json"
    """As strings that each hold one valid JSON value, spelt as it came. JSON's null is Arrow's null."""

    def field(self, name: str) -> pa.Field:
        """The field of a column that comes this way, as strings."""
        return pa.field(name, pa.string(), metadata={_CAME_AS: self.value})

    @classmethod
    def of(cls, column: pa.Field) -> CameAs:
        return cls((column.metadata or {}).get(_CAME_AS, b"typed").decode())


@dataclass(frozen=True)
class Hints:
    """What the user, or a file's dialect, says about how text is spelt.

    `marks` has, by folded name, the decimal mark of the columns whose numbers the source spelt itself.
    """

    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    infer_types: bool = True
    delimiter: str | None = None
    marks: Mapping[str, Literal[".", ","]] = field(default_factory=dict, hash=False)

    def for_column(self, name: str) -> Hints:
        return replace(self, decimal=self.marks[fold(name)]) if fold(name) in self.marks else self


@dataclass(frozen=True)
class Unreadable:
    """A record that could not be parsed. `offset` counts all of its batch's records, unreadable ones too."""

    offset: int
    message: str
    text: str | None = field(default=None, repr=False)

    def moved(self, by: int) -> Unreadable:
        return Unreadable(self.offset + by, self.message, self.text)


@dataclass(frozen=True)
class Batch:
    """Consecutive records of one `part` of the input (a file, say), a few megabytes at most.

    It may hold any of the input's columns, in any order and any case: one that it leaves out is null.
    `unreadable` is in order of offset. `more_parts` says that another part follows this one.
    `cursors` are the rows' cursor values as the source compares them, where the column itself has another form.
    `tombstones` marks the rows that say that their key is deleted, and have nulls in the rest.
    One that `has_all_columns` comes from a schema, so a column that it leaves out is gone. `retired` are the folded
    names of the columns that a later version of that schema has dropped, though older records still have them.
    """

    rows: pa.RecordBatch = field(repr=False)
    unreadable: tuple[Unreadable, ...] = ()
    part: str = ""
    more_parts: bool = False
    hints: Hints = Hints()
    file: str = ""
    cursors: pa.Array | None = field(default=None, repr=False)
    tombstones: pa.BooleanArray | None = field(default=None, repr=False)
    has_all_columns: bool = False
    retired: frozenset[str] = frozenset()

    @staticmethod
    def taking(held: list[Batch]) -> Batch:
        """Joins batches of the same columns. It empties `held`, so that they are freed as soon as they can be."""
        if len(held) == 1:
            return held.pop()
        names, starts = held[0].rows.schema.names, list(accumulate(map(len, held[:-1]), initial=0))
        unreadable = tuple(bad.moved(at) for each, at in zip(held, starts, strict=True) for bad in each.unreadable)
        cursors, tombstones = _joined([each.cursors for each in held]), _joined([each.tombstones for each in held])
        last = held[-1]
        rows = [each.rows if each.rows.schema.names == names else each.rows.select(names) for each in held]
        held.clear()
        return replace(last, rows=end_to_end(rows), unreadable=unreadable, cursors=cursors, tombstones=tombstones)

    def __len__(self) -> int:
        return int(self.rows.num_rows) + len(self.unreadable)

    @property
    def size(self) -> int:
        """The bytes that it holds on to."""
        return int(self.rows.get_total_buffer_size()) + sum(len(record.text or "") for record in self.unreadable)

    @property
    def row_offsets(self) -> NDArray[np.int64]:
        """The place of each row among the records."""
        return np.delete(np.arange(len(self)), [record.offset for record in self.unreadable])

    def cut(self, start: int, stop: int) -> Batch:
        """The records from one offset up to another."""
        if start == 0 and stop >= len(self):
            return self
        first, last = (bisect_left(self.unreadable, at, key=lambda record: record.offset) for at in (start, stop))
        rows = slice(start - first, min(stop, len(self)) - last)
        unreadable = tuple(record.moved(-start) for record in self.unreadable[first:last])
        cursors, tombstones = (None if each is None else each[rows] for each in (self.cursors, self.tombstones))
        return replace(self, rows=self.rows[rows], unreadable=unreadable, cursors=cursors, tombstones=tombstones)

    def only(self, keep: NDArray[np.bool_]) -> Batch:
        """The records that are marked."""
        if keep.all():
            return self
        rows, offsets = pa.array(keep[self.row_offsets]), np.cumsum(keep) - 1
        unreadable = tuple(
            replace(each, offset=int(offsets[each.offset])) for each in self.unreadable if keep[each.offset]
        )
        cursors, tombstones = (None if each is None else each.filter(rows) for each in (self.cursors, self.tombstones))
        return replace(self, rows=self.rows.filter(rows), unreadable=unreadable, cursors=cursors, tombstones=tombstones)


def end_to_end(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    """Batches of one schema as one. It takes them out of the list, to free each column once it is copied."""
    schema = batches[0].schema
    if not schema.names:
        return pa.concat_batches(batches)
    pieces = deque(zip(*(batch.columns for batch in batches), strict=True))
    batches.clear()
    return pa.RecordBatch.from_arrays([pa.concat_arrays(pieces.popleft()) for _ in schema], schema=schema)


def _joined(arrays: list[pa.Array | None]) -> pa.Array | None:
    return None if arrays[0] is None else pa.concat_arrays(arrays)
