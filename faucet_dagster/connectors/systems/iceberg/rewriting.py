"""Turns a load into the files that a table gains and loses."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa
from pyiceberg.manifest import DataFile
from pyiceberg.table import FileScanTask, Table

from faucet_dagster.connectors.systems.iceberg.data_files import write_files
from faucet_dagster.connectors.systems.iceberg.evolution import Change
from faucet_dagster.connectors.systems.iceberg.loads import SpooledLoad
from faucet_dagster.connectors.systems.iceberg.merging import CarriedColumns, KeyMatches, key_places
from faucet_dagster.connectors.systems.iceberg.scanning import Scan, constant_column, nulls_in, plan_files
from faucet_dagster.connectors.systems.iceberg.slicing import SliceRows
from faucet_dagster.connectors.systems.iceberg.snapshots import FileChanges
from faucet_dagster.connectors.tables.exact import exactly
from faucet_dagster.connectors.writing.fitting import MisfitError, fitted
from faucet_dagster.connectors.writing.widening import matches
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import type_name


@dataclass(frozen=True)
class Rewriting:
    table: Table
    name: object
    change: Change
    spooled: SpooledLoad

    def rehearse(self) -> None:
        """Raises now, before the load is prepared, if the table's old rows would stop its commit."""
        load = self.spooled.load
        if load.key and not self.spooled.is_empty:
            key_places(load.key, load.schema, self.name)
        summary = snapshot.summary if (snapshot := self.table.current_snapshot()) else None
        has_equality_deletes = summary and summary.get("total-equality-deletes") not in (None, "0")
        if not self._reads_old_rows or not (self.change.retired or has_equality_deletes):
            return
        old, new = self.change.old, self.change.new
        changed = [n for n, own in enumerate(old.schema.fields) if own.field_type != new.schema.fields[n].field_type]
        scan, schema = Scan(self.table, old, changed), pa.schema(new.arrow[place] for place in changed)
        for task in filter(self._is_outgrown, plan_files(self.table, self.name)):
            for _ in self._shaped(scan.rows(task), scan.schema, schema) if changed else ():
                pass

    def add(self, new_location: Callable[[], str]) -> list[DataFile]:
        """The load's own rows. These files do not depend on what the table holds."""
        return write_files(self._new(), self.table, self.change.new, new_location)

    def clear_old_rows(self, new_location: Callable[[], str]) -> FileChanges:
        """What an append or a replace does to the old rows."""
        load = self.spooled.load
        if not self._reads_old_rows:
            return FileChanges([], None if load.starts_over else frozenset())
        tasks = plan_files(self.table, self.name)
        sliced = SliceRows(self.table, self.change, load.slice) if load.slice else None
        is_whole = {task.file.file_path: whole for task, whole in sliced.files(tasks)} if sliced else {}
        tasks = [task for task in tasks if task.file.file_path in is_whole or self._is_outgrown(task)]
        old = (rows for task in tasks if not is_whole.get(task.file.file_path) for rows in self._old(task))
        added = write_files(map(sliced.outside, old) if sliced else old, self.table, self.change.new, new_location)
        return FileChanges(added, frozenset(task.file.file_path for task in tasks))

    def merge(self, new_location: Callable[[], str]) -> FileChanges:
        if not self._reads_old_rows:
            return FileChanges([])
        try:
            with ExitStack() as stack:
                return self._merge(stack, plan_files(self.table, self.name), new_location)
        except duckdb.Error:
            message = f"cannot merge into {self.name}: matching its keys needs more memory or room in the temp folder."
            raise RunError(message, retryable=True) from None

    @property
    def _reads_old_rows(self) -> bool:
        spooled, load = self.spooled, self.spooled.load
        changes_some = not (spooled.is_empty or load.starts_over) and (load.key or self.change.retired)
        return bool(changes_some or spooled.deletes or load.slice)

    def _merge(self, stack: ExitStack, tasks: list[FileScanTask], new_location: Callable[[], str]) -> FileChanges:
        change, schema = self.change, self.change.new.arrow
        pairs, carried, matched = None, None, set()
        key = [place for place in matches(list(self.spooled.load.key), schema.names) if place is not None]
        if tasks and len(key) == len(self.spooled.load.key):
            pairs = KeyMatches(stack, self.table, change, key, lambda: self._keys(key))
            matched = pairs.find(tasks)
            others = [place for place in range(len(schema)) if place not in change.places]
            if matched and others and not change.is_ours:
                carried = CarriedColumns(
                    stack, pairs.folder / "carried", schema, others, list(map(len, self.spooled.rows()))
                )
        tasks = [task for task in tasks if task.file.file_path in matched or self._is_outgrown(task)]

        def staying() -> Iterator[pa.RecordBatch]:
            for task in tasks:
                rows = self._old(task)
                if pairs and task.file.file_path in matched:
                    rows = _without_replaced(rows, *pairs.in_file(task), carried)
                yield from rows

        # Apart, so that rows which keep changing gather in files of their own.
        added = write_files(staying(), self.table, change.new, new_location)
        new = carried.given_to(self._new()) if carried else self._new()
        added += write_files(new, self.table, change.new, new_location)
        return FileChanges(added, frozenset(task.file.file_path for task in tasks))

    def _is_outgrown(self, task: FileScanTask) -> bool:
        """Whether the file has values in a field whose type changes in a way that Iceberg cannot promote."""
        return any(nulls_in(task.file, field_id) != task.file.record_count for field_id in self.change.retired)

    def _old(self, task: FileScanTask) -> Iterator[pa.RecordBatch]:
        scan = Scan(self.table, self.change.old)
        return self._shaped(scan.rows(task), scan.schema, self.change.new.arrow)

    def _new(self) -> Iterator[pa.RecordBatch]:
        return self._shaped(self.spooled.rows(), self.spooled.load.schema, self.change.new.arrow)

    def _keys(self, key: list[int]) -> Iterator[pa.RecordBatch]:
        """Those of the load's rows, and then those of its tombstones."""
        yield from (rows.select(key) for rows in self._new())
        schema = pa.schema(self.change.new.arrow[place].with_nullable(True) for place in key)
        for rows in self.spooled.tombstones():
            yield pa.RecordBatch.from_arrays(list(map(exactly, rows.columns, schema.types)), schema=schema)

    def _shaped(self, batches: Iterator[pa.RecordBatch], given: pa.Schema, to: pa.Schema) -> Iterator[pa.RecordBatch]:
        places = matches(to.names, given.names)
        defaults = {own.name: own.write_default for own in self.change.new.schema.fields}
        for rows in batches:
            columns = [
                constant_column(defaults[column.name], column.type, len(rows))
                if place is None
                else self._fitted(rows[place], column)
                for column, place in zip(to, places, strict=True)
            ]
            yield pa.RecordBatch.from_arrays(columns, schema=to)

    def _fitted(self, values: pa.Array, column: pa.Field) -> pa.Array:
        try:
            return fitted(values, column.type)
        except MisfitError:
            raise RunError(
                f"cannot write {self.name}: its column '{column.name}' would have to be a {type_name(column.type)}, "
                f"which cannot hold both its old values and the new ones. {self.change.cure}"
            ) from None


def _without_replaced(
    batches: Iterator[pa.RecordBatch], places: np.ndarray, takers: np.ndarray, carried: CarriedColumns | None
) -> Iterator[pa.RecordBatch]:
    start = 0
    for rows in batches:
        first, last = np.searchsorted(places, [start, start + len(rows)])
        stays = np.ones(len(rows), bool)
        stays[places[first:last] - start] = False
        if carried and last > first:
            carried.keep(rows.filter(pa.array(~stays)), takers[first:last])
        yield rows.filter(pa.array(stays)) if last > first else rows
        start += len(rows)
