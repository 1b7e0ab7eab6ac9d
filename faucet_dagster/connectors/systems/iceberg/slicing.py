"""Finds the files that hold rows of a slice, by their bounds where those tell."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.table import FileScanTask, Table

from faucet_dagster.connectors.protocol import Slice
from faucet_dagster.connectors.systems.iceberg.evolution import Change
from faucet_dagster.connectors.systems.iceberg.scanning import Scan, bounds, has_bounds, nulls_in
from faucet_dagster.connectors.writing.fitting import fitted
from faucet_dagster.connectors.writing.widening import matches


class SliceRows:
    """An old value is judged in the type that its column will have."""

    def __init__(self, table: Table, change: Change, part: Slice) -> None:
        self._table = table
        self._change = change
        self._slice = part
        [self._old], [self._new] = (matches([part.column], each.arrow.names) for each in (change.old, change.new))

    def files(self, tasks: list[FileScanTask]) -> Iterator[tuple[FileScanTask, bool]]:
        """The files that have rows in it, and for each whether all are."""
        if self._old is None or self._new is None:
            return
        scan, to = Scan(self._table, self._change.old, [self._old]), self._change.new.arrow.types[self._new]
        for task in tasks:
            if self._may_overlap(task, self._old, to):
                marks = (self._slice.holds(fitted(rows[0], to)) for rows in scan.rows(task))
                tallies = [(each.true_count, each.false_count) for each in marks]
                if any(inside for inside, _ in tallies):
                    yield task, not any(outside for _, outside in tallies)

    def outside(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """Of rows in the table's new layout."""
        return rows.filter(pc.invert(self._slice.holds(rows[self._new])))

    def _may_overlap(self, task: FileScanTask, place: int, to: pa.DataType) -> bool:
        column = self._change.old.schema.fields[place]
        if nulls_in(task.file, column.field_id) == task.file.record_count:
            return False
        ends = bounds(task.file, column) if self._change.old.arrow.types[place] == to and has_bounds(to) else None
        try:
            return ends is None or self._slice.over(to).overlaps(*pa.array(ends, to).to_pylist())
        except OverflowError:  # Python has no date for every one that Iceberg does.
            return True
