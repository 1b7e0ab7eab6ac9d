"""The notes of a file target, in a hidden file beside it.

A note is written before its load's rename, and counts only once that has happened. Until then the one before it does.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from faucet_dagster.connectors.protocol import Note
from faucet_dagster.connectors.writing.disk import Sidecars
from faucet_dagster.connectors.writing.paths import shortened
from faucet_dagster.core.errors import RunError, written_later
from faucet_dagster.core.filesystem import rename_durably

_VERSION = 1
_NAME_BYTES = 255 - len("..faucet")


@dataclass(frozen=True)
class FileNotes:
    """Reads and writes the notes. Change them only under the lock of the target's folder."""

    target: Path

    def current(self, owner: str) -> Note | None:
        """The notes of a target that is gone say nothing of the next one there."""
        landed = (note for note in self._all() if note.owner == owner and not self._is_waiting(note))
        return next(landed, None) if self.target.exists() else None

    def add(self, note: Note, files: Sidecars) -> None:
        kept = [other for other in self._all() if other.owner != note.owner]
        self._save([note, *filter(None, [self.current(note.owner)]), *kept], files)

    def withdraw(self, files: Sidecars) -> None:
        """Must come before an unpublished load's files are removed, or its note would begin to count."""
        notes = self._all() if files.ready.exists() else []
        if any(note.load_id == files.load_id for note in notes):
            self._save([note for note in notes if note.load_id != files.load_id], files)

    @property
    def _path(self) -> Path:
        return self.target.with_name(f".{shortened(self.target.name[:200], _NAME_BYTES)}.faucet")

    def _is_waiting(self, note: Note) -> bool:
        return Sidecars(self.target, note.load_id).ready.exists()

    def _all(self) -> list[Note]:
        """Of one owner's notes, the newest comes first."""
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["version"] != _VERSION:
                raise written_later(self._path)
            return [Note(**note) for note in stored["notes"]]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (ValueError, KeyError, TypeError):
            raise RunError(f"{self._path} is damaged. Restore it, or delete it and run with --full-refresh.") from None

    def _save(self, notes: list[Note], files: Sidecars) -> None:
        with files.create(files.draft) as file:
            file.write(json.dumps({"version": _VERSION, "notes": list(map(asdict, notes))}).encode())
        rename_durably(files.draft, self._path)
