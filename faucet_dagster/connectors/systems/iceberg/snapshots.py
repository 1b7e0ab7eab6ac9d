"""Writes the manifests of a new snapshot."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pyiceberg.manifest import (
    DataFile,
    ManifestContent,
    ManifestEntry,
    ManifestFile,
    write_manifest,
    write_manifest_list,
)
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation, Snapshot, SnapshotSummaryCollector, Summary, update_snapshot_summaries

# Manifests of about one size are joined when there are so many, so each entry is written again only a few times.
_JOINED_AT = 16
_FULL_BYTES = 4 << 20


@dataclass(frozen=True)
class FileChanges:
    """The files that a commit adds, and the paths of those that it removes. None removes every file."""

    added: list[DataFile]
    removed: frozenset[str] | None = frozenset()


def new_snapshot(
    table: Table,
    schema: Schema,
    files: FileChanges,
    new_location: Callable[[], str],
    operation: Operation | None = None,
) -> Snapshot:
    """The `operation` is by default an append or an overwrite, by whether a file goes."""
    parent, writer = table.current_snapshot(), _Manifests(table, schema, new_location)
    old = [manifest for manifest in parent.manifests(table.io) if _live_files(manifest) != 0] if parent else []
    # The newest come first, as other writers have them.
    manifests = [*writer.adding(files), *writer.joining([*writer.removing(old, files.removed)])]
    counts = writer.counts.build()
    own = Operation.OVERWRITE if "deleted-data-files" in counts else Operation.APPEND
    # PyIceberg adds up the totals only for its own operations.
    totals = update_snapshot_summaries(Summary(own, **counts), parent.summary if parent else None)
    return writer.snapshot(manifests, Summary(operation or own, **totals.additional_properties))


def forgetful_snapshot(table: Table, parent: Snapshot, new_location: Callable[[], str]) -> Snapshot:
    """Has the same rows, and no entry for a removed file, which would keep its least and greatest values."""
    writer = _Manifests(table, table.schema(), new_location)
    counts = parent.summary.additional_properties if parent.summary else {}
    totals = {key: count for key, count in counts.items() if key.startswith("total-")}
    return writer.snapshot([*writer.forgetting(parent.manifests(table.io))], Summary(Operation.REPLACE, **totals))


class _Manifests:
    """Writes those of one new snapshot."""

    def __init__(self, table: Table, schema: Schema, new_location: Callable[[], str]) -> None:
        self.table = table
        self.schema = schema
        self.new_location = new_location
        self.id = table.metadata.new_snapshot_id()
        self.counts = SnapshotSummaryCollector()

    def snapshot(self, manifests: list[ManifestFile], summary: Summary) -> Snapshot:
        metadata, parent, location = self.table.metadata, self.table.current_snapshot(), self.new_location()
        parent_id, sequence = parent.snapshot_id if parent else None, metadata.next_sequence_number()
        output = self.table.io.new_output(location)
        with write_manifest_list(metadata.format_version, output, self.id, parent_id, sequence, "deflate") as listing:
            listing.add_manifests(manifests)
        return Snapshot(
            snapshot_id=self.id,
            parent_snapshot_id=parent_id,
            sequence_number=sequence,
            manifest_list=location,
            summary=summary,
            schema_id=self.schema.schema_id,
        )

    def adding(self, files: FileChanges) -> Iterator[ManifestFile]:
        spec = self.table.spec()
        for file in files.added:
            self.counts.add_file(file, self.schema, spec)
        if files.added:
            yield self._write(spec.spec_id, added=[ManifestEntry.from_args(data_file=file) for file in files.added])

    def removing(self, manifests: list[ManifestFile], paths: frozenset[str] | None) -> Iterator[ManifestFile]:
        """A delete file outlives the rows that it names, which does no harm. It goes when every file does."""
        for manifest in manifests:
            is_data = manifest.content == ManifestContent.DATA
            entries = self._entries(manifest) if paths is None or (paths and is_data) else []
            gone = [entry for entry in entries if paths is None or entry.data_file.file_path in paths]
            for entry in gone:
                self.counts.remove_file(entry.data_file, self.schema, self.table.specs()[manifest.partition_spec_id])
            if not gone:
                yield manifest
            elif is_data:
                kept = [entry for entry in entries if paths and entry.data_file.file_path not in paths]
                yield self._write(manifest.partition_spec_id, kept=kept, gone=gone)

    def forgetting(self, manifests: list[ManifestFile]) -> Iterator[ManifestFile]:
        for manifest in manifests:
            if manifest.content != ManifestContent.DATA or manifest.deleted_files_count == 0:
                yield manifest
            elif entries := self._entries(manifest):
                yield self._write(manifest.partition_spec_id, kept=entries)

    def joining(self, manifests: list[ManifestFile]) -> list[ManifestFile]:
        alike = defaultdict(list)
        for manifest in manifests if self.table.properties.get("commit.manifest-merge.enabled") != "false" else ():
            is_settled = manifest.content == ManifestContent.DATA and manifest.added_snapshot_id != self.id
            if is_settled and manifest.manifest_length < _FULL_BYTES and (count := _live_files(manifest)):
                alike[manifest.partition_spec_id, (count.bit_length() - 1) // 4].append(manifest)
        for (spec_id, _), group in alike.items():
            if len(group) >= _JOINED_AT:
                joined = self._write(spec_id, kept=[entry for each in group for entry in self._entries(each)])
                manifests = [joined if each is group[0] else each for each in manifests if each not in group[1:]]
        return manifests

    def _entries(self, manifest: ManifestFile) -> list[ManifestEntry]:
        return manifest.fetch_manifest_entry(self.table.io)

    def _write(
        self,
        spec_id: int,
        added: Sequence[ManifestEntry] = (),
        kept: Sequence[ManifestEntry] = (),
        gone: Sequence[ManifestEntry] = (),
    ) -> ManifestFile:
        version, spec = self.table.metadata.format_version, self.table.specs()[spec_id]
        output = self.table.io.new_output(self.new_location())
        with write_manifest(version, spec, self.schema, output, self.id, "deflate") as writer:
            for entries, write in ((added, writer.add), (kept, writer.existing), (gone, writer.delete)):
                for entry in entries:
                    write(entry)
        return writer.to_manifest_file()


def _live_files(manifest: ManifestFile) -> int | None:
    """Format 1 need not count them."""
    added, existing = manifest.added_files_count, manifest.existing_files_count
    return None if added is None or existing is None else added + existing
