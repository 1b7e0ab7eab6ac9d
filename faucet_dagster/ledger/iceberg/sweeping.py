"""Removes the files that no snapshot needs: those of expired ones, and those of commits that failed or were killed."""

from collections.abc import Sequence

from pyiceberg.io import FileIO
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot

from faucet_dagster.connectors.systems.iceberg.manifests import files_in, manifests_of
from faucet_dagster.connectors.systems.iceberg.storage import Storage

FILE_PREFIX = "ledger-"
"""How the names of the data files and manifests that we write begin."""


class Sweep:
    """Make it before a commit that adds a snapshot, and run it after.

    Whoever wrote a file that was there before, and has not committed it, started from an older snapshot and never
    can. So no clock is needed to tell an orphan from work in progress.
    """

    def __init__(self, table: Table, folder: str, expiring: Sequence[Snapshot]) -> None:
        self._storage = Storage(table.io)
        self._candidates = {
            f"{folder}/{part}/{name}"
            for part in ("data", "metadata")
            for name in self._storage.names(f"{folder}/{part}")
            if name.startswith(FILE_PREFIX) or name.endswith(".metadata.json")
        }
        self._candidates |= {path for path in _files_of(expiring, table.io) if path.startswith(f"{folder}/")}

    def run(self, table: Table) -> int:
        """Gives the number of files removed. Names are compared, as a ledger's folder may have been moved."""
        logged = (each.metadata_file for each in table.metadata.metadata_log)
        needed = set(map(_name, (table.metadata_location, *logged, *_files_of(table.metadata.snapshots, table.io))))
        unneeded = [path for path in self._candidates if _name(path) not in needed]
        for path in unneeded:
            self._storage.remove(path)
        return len(unneeded)


def _files_of(snapshots: Sequence[Snapshot], io: FileIO) -> set[str]:
    manifests = manifests_of(snapshots, io)
    return {*(snapshot.manifest_list for snapshot in snapshots), *manifests, *files_in(manifests.values(), io)}


def _name(path: str) -> str:
    return path.rpartition("/")[2]
