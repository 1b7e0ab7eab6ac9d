"""Consecutive rows of a table, as text."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from faucet_dagster.core.batch import Unreadable
from faucet_dagster.core.deferred import np, pa

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Grid:
    """`reject(offset, why)` gives the record at an offset as unreadable, with its place in the file and its text."""

    cells: pa.RecordBatch = field(repr=False)
    unreadable: tuple[Unreadable, ...]
    reject: Callable[[int, str], Unreadable]

    def __len__(self) -> int:
        return int(self.cells.num_rows) + len(self.unreadable)

    @property
    def ends_in_a_row(self) -> bool:
        return not self.unreadable or self.unreadable[-1].offset < len(self) - 1

    def reject_row(self, row: int, why: str) -> Unreadable:
        return self.reject(int(self._offsets[row]), why)

    def without(self, reasons: Mapping[int, str]) -> Grid:
        """This grid, with the given rows of `cells` made unreadable, each for its reason."""
        if not reasons:
            return self
        keep = np.ones(self.cells.num_rows, bool)
        keep[list(reasons)] = False
        unreadable = [*self.unreadable, *(self.reject_row(row, why) for row, why in reasons.items())]
        return Grid(self.cells.filter(keep), tuple(sorted(unreadable, key=lambda record: record.offset)), self.reject)

    @cached_property
    def _offsets(self) -> NDArray[np.intp]:
        return np.delete(np.arange(len(self)), [record.offset for record in self.unreadable])
