"""Lists the files that snapshots are made of."""

from collections.abc import Iterable

from pyiceberg.io import FileIO
from pyiceberg.manifest import ManifestFile
from pyiceberg.table.snapshots import Snapshot


def manifests_of(snapshots: Iterable[Snapshot], io: FileIO) -> dict[str, ManifestFile]:
    """By path, since snapshots share most of them."""
    return {manifest.manifest_path: manifest for snapshot in snapshots for manifest in snapshot.manifests(io)}


def files_in(manifests: Iterable[ManifestFile], io: FileIO) -> set[str]:
    """The paths of their data and delete files, less those that they mark as removed."""
    return {entry.data_file.file_path for manifest in manifests for entry in manifest.fetch_manifest_entry(io)}
