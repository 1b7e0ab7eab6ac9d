"""The files that a load keeps beside its target on a local disk."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError, os_failure
from faucet_dagster.core.filesystem import make_folder_durably

# Of the 255 bytes that a name may have, this leaves room for the load's id even at four bytes a character.
_NAME_CHARACTERS = 32
_SYNC_BYTES = 32 << 20


@dataclass(frozen=True)
class Sidecars:
    """A load's hidden files. They are in the target's folder, since only there is a rename sure to be atomic."""

    target: Path
    load_id: str

    @property
    def spool(self) -> Path:
        """The load's rows, for as long as they may have to be written again."""
        return self._path("spool")

    @property
    def draft(self) -> Path:
        """A file that is still being written."""
        return self._path("draft")

    @property
    def ready(self) -> Path:
        """A whole file, which shows that the load was prepared."""
        return self._path("ready")

    @property
    def base(self) -> Path:
        """Says which version of the target `ready` was built on."""
        return self._path("base")

    @property
    def spill(self) -> Path:
        """A folder for work that does not fit in memory."""
        return self._path("spill")

    def make_folder(self) -> None:
        if self.target.exists() and not self.target.is_file():
            raise RunError(f"cannot write {self.target}: it is not a regular file. Give `path` a file's name.")
        make_folder_durably(self.target.parent)

    def create(self, path: Path) -> pa.NativeFile:
        """Open a new file that nobody can read who cannot read the target."""
        path.unlink(missing_ok=True)
        file = pa.OSFile(str(path), "wb")
        self.copy_access(path)
        return file

    def copy_access(self, path: Path) -> None:
        if self.target.exists():
            target = self.target.stat()
            with suppress(PermissionError):  # Only root may give a file away, and only a member may set its group.
                os.chown(path, target.st_uid if os.geteuid() == 0 else -1, target.st_gid)
            path.chmod(stat.S_IMODE(target.st_mode))

    def remove(self) -> None:
        for path in (self.spool, self.draft, self.ready, self.base):
            if path.exists():
                path.unlink()
        if self.spill.exists():
            shutil.rmtree(self.spill)

    def kept_like(self) -> list[str]:
        """The ids that start as this one does, of the loads that have files here."""
        start = self._path("").name.removesuffix(f"{self.load_id}.")
        names = os.listdir(self.target.parent) if self.target.parent.is_dir() else []  # noqa: PTH208 - no Path for each
        ends = (name[len(start) :].partition(".") for name in names if name.startswith(start + self.load_id))
        return sorted({load_id for load_id, _, role in ends if role})

    def _path(self, role: str) -> Path:
        return self.target.with_name(f".{self.target.name[:_NAME_CHARACTERS]}.{self.load_id}.{role}")


def syncing_on_the_way(write: WriteRows, file: pa.NativeFile) -> WriteRows:
    """Adds a sync every few megabytes. The disk then works during the loop, and the commit has little to wait for."""
    unsynced = 0

    def write_and_sync(rows: pa.RecordBatch) -> None:
        nonlocal unsynced
        write(rows)
        if (unsynced := unsynced + rows.get_total_buffer_size()) >= _SYNC_BYTES:
            os.fsync(file.fileno())
            unsynced = 0

    return write_and_sync


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Turn what the disk refuses into an error that names the target."""
    try:
        yield
    except OSError as error:
        raise os_failure(f"write {target}", error) from None
