"""Which files are joined, and which snapshots go, so that a table costs the same at any age."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pyiceberg.manifest import DataFile
from pyiceberg.table.snapshots import Snapshot

JOINED_AT = 8
FULL_BYTES = 16 << 20
FULL_ROWS = 250_000
RECENT_SNAPSHOTS = 20


@dataclass(frozen=True)
class Maintained:
    files_joined: int
    snapshots_expired: int
    files_removed: int


def to_join(files: Sequence[DataFile], *, thorough: bool) -> list[DataFile]:
    """Files of about one size, once there are enough of them, so that a row is written again only a few times."""
    small = [file for file in files if file.file_size_in_bytes < FULL_BYTES and file.record_count < FULL_ROWS]
    if thorough:
        return small if len(small) > 1 else []
    alike = defaultdict(list)
    for file in small:
        alike[(file.record_count.bit_length() - 1) // 3].append(file)
    return [file for group in alike.values() if len(group) >= JOINED_AT for file in group]


def to_expire(snapshots: Sequence[Snapshot], keep: timedelta, now: datetime, *, thorough: bool) -> list[Snapshot]:
    """Those that are older than `keep`, and of the rest all but the recent ones and each day's last.

    Every commit reads and writes the whole list, which is why it is thinned. Finding a snapshot's files has a cost
    too, so they go a batch at a time.
    """
    times = {each.snapshot_id: datetime.fromtimestamp(each.timestamp_ms / 1000, UTC) for each in snapshots}
    too_old = [each for each in snapshots if now - times[each.snapshot_id] > keep]
    young = [each for each in snapshots if now - times[each.snapshot_id] <= keep]
    daily = set({times[each.snapshot_id].date(): each.snapshot_id for each in young}.values())
    surplus = [each for each in young[:-RECENT_SNAPSHOTS] if each.snapshot_id not in daily]
    return [*too_old, *surplus] if thorough or too_old or len(surplus) >= RECENT_SNAPSHOTS else []
