"""The rows that an Iceberg table still has on its storage, though it no longer shows them."""

from collections import Counter
from collections.abc import Iterator

import pyarrow.parquet as pq
from pyiceberg.manifest import ManifestContent
from pyiceberg.table import Table

from faucet_dagster.connectors.aggregates.table import FIELD_ID
from faucet_dagster.connectors.removing.removal import Removal
from faucet_dagster.connectors.systems.iceberg.expiry import remove_files_of, unnamed_snapshots
from faucet_dagster.connectors.systems.iceberg.loads import Attempt
from faucet_dagster.connectors.systems.iceberg.manifests import files_in, manifests_of
from faucet_dagster.connectors.systems.iceberg.scanning import Scan, plan_files
from faucet_dagster.connectors.systems.iceberg.snapshots import forgetful_snapshot
from faucet_dagster.connectors.systems.iceberg.storage import Storage
from faucet_dagster.connectors.systems.iceberg.tables import CommitBase, NamedTable
from faucet_dagster.connectors.systems.iceberg.types import Layout
from faucet_dagster.core.errors import RunError


def traces(table: Table, removal: Removal) -> Counter[str]:
    """By file: those of old snapshots, those that no snapshot has, and the rows that a delete file only hides."""
    tasks = {task.file.file_path: task for task in plan_files(table, ".".join(table.name()))}
    old = (_in_snapshots(table) | set(_in_folder(table))) - tasks.keys()
    found = Counter({path: _count(table, path, removal) for path in old})
    layout = Layout.of(table.metadata).for_reading
    for path, task in tasks.items():
        if task.delete_files:
            shown = sum(int(removal.picked(rows).sum()) for rows in Scan(table, layout).rows(task))
            found[path] = _count(table, path, removal) - shown
    return +found


def purge(named: NamedTable, removal: Removal) -> None:
    """Expires every snapshot that no branch or tag names, if there are such rows, and removes the files."""
    if (table := named.load()) is None or not (found := traces(table, removal)):
        return
    if table.properties.get("gc.enabled") == "false":
        raise RunError(f"cannot expire the history of {named}: gc.enabled is false. Ask whoever owns its files.")
    if current := table.current_snapshot():
        expired = unnamed_snapshots(table)
        CommitBase(table).commit(forgetful_snapshot(table, current, Attempt.on(table).new_manifest), expired=expired)
        remove_files_of(expired, table)
    own = table.location_provider().data_path + "/"
    for path in found.keys() - _in_snapshots(table):
        if path.startswith(own):
            Storage(table.io).remove(path)


def _in_snapshots(table: Table) -> set[str]:
    manifests = manifests_of(table.snapshots(), table.io).values()
    return files_in((manifest for manifest in manifests if manifest.content == ManifestContent.DATA), table.io)


def _in_folder(table: Table) -> Iterator[str]:
    """Only a folder in the table's own location is sure to hold no other table's files."""
    folder = table.location_provider().data_path
    if folder.startswith(table.location().rstrip("/") + "/"):
        yield from (path for path in Storage(table.io).below(folder) if _is_whole(table, path))


def _is_whole(table: Table, path: str) -> bool:
    """As Parquet. A writer that was killed, or is at work, has a file with no footer, which nobody can read."""
    with table.io.new_input(path).open() as stream:
        size = stream.seek(0, 2)
        stream.seek(max(size - 4, 0))
        return size > 8 and stream.read(4) == b"PAR1"


def _count(table: Table, path: str, removal: Removal) -> int:
    """A column goes by today's name for its id, and one that was dropped by its own."""
    today = {str(own.field_id).encode(): own.name for own in table.schema().fields}
    with table.io.new_input(path).open() as stream:
        file = pq.ParquetFile(stream)
        ids = {each.name: (each.metadata or {}).get(FIELD_ID, b"") for each in file.schema_arrow}
        names = {name: today.get(field_id) or name for name, field_id in ids.items()}
        if not (read := [stored for stored, name in names.items() if removal.reads(name)]):
            return 0
        batches = (rows.rename_columns([names[name] for name in read]) for rows in file.iter_batches(columns=read))
        return sum(int(removal.picked(rows).sum()) for rows in batches)
