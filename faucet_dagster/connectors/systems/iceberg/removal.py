"""Removes rows from an Iceberg table, by one commit that writes their files anew."""

from collections.abc import Iterator

import pyarrow as pa
from pyiceberg.table import FileScanTask, Table

from faucet_dagster.connectors.removing.removal import Removal, cannot_be_null
from faucet_dagster.connectors.systems.iceberg import history
from faucet_dagster.connectors.systems.iceberg.data_files import write_files
from faucet_dagster.connectors.systems.iceberg.faults import attempted
from faucet_dagster.connectors.systems.iceberg.loads import Attempt
from faucet_dagster.connectors.systems.iceberg.publishing import commit_files
from faucet_dagster.connectors.systems.iceberg.scanning import Scan, plan_files
from faucet_dagster.connectors.systems.iceberg.snapshots import FileChanges
from faucet_dagster.connectors.systems.iceberg.source import IcebergSource
from faucet_dagster.connectors.systems.iceberg.tables import CommitBase, NamedTable
from faucet_dagster.connectors.systems.iceberg.types import Layout


class IcebergRemover:
    def __init__(self, source: IcebergSource) -> None:
        self._named = NamedTable(source.place, source.table)

    def obstacle(self) -> str | None:
        return None

    def remove(self, removal: Removal) -> int:
        named = self._named
        return attempted(f"change {named}", lambda: self._remove(table, removal) if (table := named.load()) else 0)

    def in_history(self, removal: Removal) -> int:
        def count() -> int:
            return sum(history.traces(table, removal).values()) if (table := self._named.load()) else 0

        return attempted(f"read the history of {self._named}", count)

    def purge(self, removal: Removal) -> None:
        attempted(f"expire the history of {self._named}", lambda: history.purge(self._named, removal))

    def _remove(self, table: Table, removal: Removal) -> int:
        layout = Layout.of(table.metadata)
        names = layout.arrow.names
        removal.refuse_unknown_blanks(names)
        for field in layout.schema.fields:
            if field.required and removal.blanked([field.name]):
                raise cannot_be_null(field.name)
        if not (read := [place for place, name in enumerate(names) if removal.reads(name)]):
            return 0
        looking, whole = Scan(table, layout.for_reading, read), Scan(table, layout)

        def count(task: FileScanTask) -> int:
            return sum(int(removal.picked(rows).sum()) for rows in looking.rows(task))

        def staying() -> Iterator[pa.RecordBatch]:
            return (removal.applied(rows, removal.picked(rows)) for task, _ in found for rows in whole.rows(task))

        if found := [(task, rows) for task in plan_files(table, self._named) if (rows := count(task))]:
            attempt = Attempt.on(table)
            added = write_files(staying(), table, layout, attempt.new_data_file)
            files = FileChanges(added, frozenset(task.file.file_path for task, _ in found))
            commit_files(CommitBase(table), layout, files, attempt, {})
        return sum(rows for _, rows in found)


REMOVER = IcebergRemover
