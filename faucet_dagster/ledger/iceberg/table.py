"""One table of the ledger. A commit holds only if nobody has committed since the table was loaded."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

import msgspec
import pyarrow as pa
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.manifest import DataFile
from pyiceberg.table import Table, update
from pyiceberg.table.snapshots import Operation, Snapshot

from faucet_dagster.connectors.systems.iceberg.data_files import write_files
from faucet_dagster.connectors.systems.iceberg.expiry import unnamed_snapshots
from faucet_dagster.connectors.systems.iceberg.snapshots import FileChanges, new_snapshot
from faucet_dagster.connectors.systems.iceberg.tables import CommitBase
from faucet_dagster.connectors.systems.iceberg.types import Layout
from faucet_dagster.core.errors import RunError
from faucet_dagster.ledger.iceberg.reading import Contents, conformed
from faucet_dagster.ledger.iceberg.sweeping import FILE_PREFIX, Sweep
from faucet_dagster.ledger.iceberg.upkeep import Maintained, to_expire, to_join
from faucet_dagster.ledger.row import Row, stored_schema
from faucet_dagster.ledger.shortcut import FILES_PROPERTY, Listing

Edit = Callable[[pa.Table], pa.Table]


class LedgerTable:
    """`folder` is where its files are, which for a local ledger that was moved is not where its metadata says."""

    def __init__(self, table: Table, row: type[Row], folder: str) -> None:
        self._table = table
        self._row = row
        self._folder = folder
        self._contents: Contents | None = None

    @property
    def revision(self) -> str:
        return self._table.metadata_location

    @property
    def was_moved(self) -> bool:
        return self._table.location() != self._folder

    @property
    def schema(self) -> pa.Schema:
        """This release's columns, and then any that only another has."""
        own = stored_schema(self._row)
        stored = Layout(self._table.schema()).arrow
        if misfits := [each for each in stored if each.name in own.names and each.type != own.field(each.name).type]:
            name = f"{self._row.table}.{misfits[0].name}"
            raise RunError(f"the ledger's {name} has another type than this release gives it. Upgrade, or rename it.")
        return pa.schema([*own, *(each.remove_metadata() for each in stored if each.name not in own.names)])

    @property
    def contents(self) -> Contents:
        self._contents = self._contents or Contents(self._table, self._table.current_snapshot(), self.schema)
        return self._contents

    def contents_at(self, moment: datetime) -> Contents:
        """Of the last snapshot by then that is still kept."""
        snapshot = self._table.snapshot_as_of_timestamp(int(moment.timestamp() * 1000))
        return Contents(self._table, snapshot, self.schema)

    def append(self, entries: Mapping[str, pa.RecordBatch]) -> int:
        """Leaves out the entries that it has already, and gives the number of rows that were new."""
        held = self.contents.stored_entries(entries.keys())
        new = [rows for entry, rows in entries.items() if entry not in held]
        if new:
            self._commit(FileChanges(self._write(pa.Table.from_batches(new).combine_chunks().to_batches())))
        return sum(map(len, new))

    def maintain(self, keep: timedelta, *, thorough: bool) -> Maintained:
        """Joins small files and expires snapshots: those that are due, or if `thorough` all that can be."""
        contents = self.contents
        joined = [] if contents.has_deletes else to_join(contents.files, thorough=thorough)
        expired = to_expire(unnamed_snapshots(self._table), keep, datetime.now(UTC), thorough=thorough)
        if not (joined or expired or thorough):
            return Maintained(0, 0, 0)
        sweep = Sweep(self._table, self._folder, expired) if expired or thorough else None
        added = self._write(contents.dataset(joined).to_batches()) if joined else []
        # Those who follow the table's changes pass over a `replace`.
        self._commit(FileChanges(added, frozenset(file.file_path for file in joined)), expired, Operation.REPLACE)
        return Maintained(len(joined), len(expired), sweep.run(self._table) if sweep else 0)

    def rewrite(self, edit: Edit) -> None:
        """Leaves one snapshot, and no file but its own."""
        snapshots = self._table.snapshots()
        sweep = Sweep(self._table, self._folder, snapshots)
        before = self.contents.dataset().to_table()
        after = edit(before)
        self._commit(FileChanges(self._write(after.to_batches()), None), snapshots)
        sweep.run(self._table)

    def _write(self, batches: Iterable[pa.RecordBatch]) -> list[DataFile]:
        self._add_missing_columns()
        layout = Layout(self._table.schema())
        rows = (conformed(batch, layout.arrow) for batch in batches)
        return write_files(rows, self._table, layout, lambda: self._new_file("data", "parquet"))

    def _add_missing_columns(self) -> None:
        """That commit also brings in those of other writers, of which `contents` would know nothing."""
        if set(self.schema.names) <= set(self._table.schema().column_names):
            return
        snapshot_id = self._table.metadata.current_snapshot_id
        with self._table.update_schema() as change:
            change.union_by_name(stored_schema(self._row))
        if self._table.metadata.current_snapshot_id != snapshot_id:
            raise CommitFailedException

    def _new_file(self, part: str, ending: str) -> str:
        return f"{self._folder}/{part}/{FILE_PREFIX}{uuid.uuid4()}.{ending}"

    def _commit(self, files: FileChanges, expired: Sequence[Snapshot] = (), operation: Operation | None = None) -> None:
        table = self._table
        snapshot = new_snapshot(table, table.schema(), files, lambda: self._new_file("metadata", "avro"), operation)
        updates: list[update.TableUpdate] = []
        if listing := self._listing(snapshot, files):
            updates.append(update.SetPropertiesUpdate(updates={FILES_PROPERTY: msgspec.json.encode(listing).decode()}))
        if self.was_moved and files.removed is None:
            updates.append(update.SetLocationUpdate(location=self._folder))
        CommitBase(table).commit(snapshot, updates, expired)
        self._contents = None

    def _listing(self, snapshot: Snapshot, files: FileChanges) -> Listing | None:
        """Only a local table has use for one, and only plain files can be read by it."""
        if not self._folder.startswith("file://") or self.contents.has_deletes:
            return None
        old, removed = self.contents.files, files.removed
        kept = [] if removed is None else [file for file in old if file.file_path not in removed]
        paths = [file.file_path for file in (*kept, *files.added)]
        return Listing.of(snapshot.snapshot_id, self._table.schema().schema_id, self.schema, paths)
