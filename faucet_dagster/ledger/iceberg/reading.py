"""A snapshot as an Arrow dataset, which reads only the columns and the row groups that it is asked for."""

from collections.abc import Collection, Iterable, Sequence

import pyarrow as pa
import pyarrow.dataset as ds
from pyiceberg.manifest import DataFile, DataFileContent
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot

from faucet_dagster.connectors.systems.iceberg.scanning import bounds
from faucet_dagster.ledger.row import ENTRY


class Contents:
    """The files of one snapshot, oldest first. Files that lack a column of `schema` give nulls for it."""

    def __init__(self, table: Table, snapshot: Snapshot | None, schema: pa.Schema) -> None:
        self._table = table
        self._snapshot = snapshot
        self._schema = schema
        manifests = snapshot.manifests(table.io) if snapshot else []
        self.files = [entry.data_file for each in manifests[::-1] for entry in each.fetch_manifest_entry(table.io)]

    @property
    def has_deletes(self) -> bool:
        """Only another engine writes those."""
        return any(file.content != DataFileContent.DATA for file in self.files)

    def dataset(self, files: Iterable[DataFile] | None = None) -> ds.Dataset:
        """The files are opened now, so that one that has just expired is found out while it can be tried again."""
        if self._snapshot and self.has_deletes:
            rows = self._table.scan(snapshot_id=self._snapshot.snapshot_id).to_arrow().to_batches()
            return ds.dataset(pa.Table.from_batches([conformed(batch, self._schema) for batch in rows], self._schema))
        parquet, io = ds.ParquetFileFormat(), self._table.io
        opened = (io.new_input(file.file_path).open() for file in (self.files if files is None else files))
        return ds.FileSystemDataset(list(map(parquet.make_fragment, opened)), self._schema, parquet)

    def stored_entries(self, entries: Collection[str]) -> set[str]:
        """Which of these it has. A new entry is later than every file's last, so as a rule none is read."""
        if not entries or not (files := self._reaching(min(entries))):
            return set()
        found = self.dataset(files).to_table([ENTRY], ds.field(ENTRY).isin(list(entries)))
        return set(found[ENTRY].unique().to_pylist())

    def _reaching(self, entry: str) -> Sequence[DataFile]:
        column = self._table.schema().find_field(ENTRY)
        return [file for file in self.files if (known := bounds(file, column)) is None or known[1] >= entry]


def conformed(rows: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """With that schema's columns and types, and nulls for a column that the rows lack."""
    given = set(rows.schema.names)
    columns = [
        rows[column.name].cast(column.type) if column.name in given else pa.nulls(len(rows), column.type)
        for column in schema
    ]
    return pa.RecordBatch.from_arrays(columns, schema=schema)
