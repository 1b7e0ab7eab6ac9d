"""Expires old snapshots of a table that asks for it, and removes the files that only they had."""

import time
from collections.abc import Sequence

from pyiceberg.table import Table
from pyiceberg.table.refs import MAIN_BRANCH
from pyiceberg.table.snapshots import Operation, Snapshot

from faucet_dagster.connectors.systems.iceberg.manifests import files_in, manifests_of
from faucet_dagster.connectors.systems.iceberg.storage import Storage
from faucet_dagster.connectors.systems.iceberg.tables import KEPT_SNAPSHOTS, whole_number

_FIVE_DAYS_MS = 5 * 24 * 3600 * 1000


def expiring(table: Table) -> list[Snapshot]:
    """Those to expire with the next commit. A surplus goes a batch at a time, since finding its files has a cost."""
    properties = table.properties
    if not properties.get(KEPT_SNAPSHOTS, "").isdecimal() or properties.get("gc.enabled") == "false":
        return []
    most = max(int(properties[KEPT_SNAPSHOTS]), 1)
    least = whole_number(table, "history.expire.min-snapshots-to-keep", 1)
    earliest = time.time() * 1000 - whole_number(table, "history.expire.max-snapshot-age-ms", _FIVE_DAYS_MS)
    named = {ref.snapshot_id for ref in table.metadata.refs.values()}
    newest_first = table.metadata.snapshots[::-1]
    is_crowded = len(newest_first) - len(named) >= 2 * most
    return [
        snapshot
        for rank, snapshot in enumerate(newest_first)
        if snapshot.snapshot_id not in named
        and rank >= least
        and (snapshot.timestamp_ms < earliest or (is_crowded and rank >= most))
    ]


def unnamed_snapshots(table: Table) -> list[Snapshot]:
    """All but those that a tag or another branch names, oldest first. The current one is among them."""
    named = {ref.snapshot_id for name, ref in table.metadata.refs.items() if name != MAIN_BRANCH}
    return [snapshot for snapshot in table.snapshots() if snapshot.snapshot_id not in named]


def remove_files_of(expired: Sequence[Snapshot], table: Table) -> None:
    """`table` is as the commit left it. Files that were added to it from elsewhere are not ours to remove."""
    storage, kept = Storage(table.io), table.metadata.snapshots
    needed = manifests_of(kept, table.io)
    unneeded = {path: manifest for path, manifest in manifests_of(expired, table.io).items() if path not in needed}
    files: set[str] = set()
    if any(not each.summary or each.summary.operation != Operation.APPEND for each in (*expired, *kept)):
        files = files_in(unneeded.values(), table.io) - files_in(needed.values(), table.io)
    own = table.location_provider().data_path + "/"
    files = {path for path in files if path.startswith(own)}
    for path in (*files, *unneeded, *(snapshot.manifest_list for snapshot in expired)):
        storage.remove(path)
    for folder in {path.rpartition("/")[0] for path in files}:
        storage.remove_if_empty(folder)
