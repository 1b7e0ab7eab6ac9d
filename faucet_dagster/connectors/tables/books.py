"""The bookkeeping tables: the notes of pipelines, and the loads that are on their way or have landed."""

import hashlib
from collections.abc import Iterable, Iterator

from faucet_dagster.connectors.protocol import Fence, Note
from faucet_dagster.connectors.tables.session import VALUE, Session
from faucet_dagster.core.errors import written_later

_VERSION = 1
"""The version of all the books. Each note has it, and a run reads its note before it uses the other tables."""

PART_BYTES = 1 << 20
"""Well below the largest statement that any server takes."""

_OWNER_CHARACTERS = 200
_OF_OWNER = f"WHERE target = {VALUE} AND owner = {VALUE}"
_OF_LOAD = f"WHERE target = {VALUE} AND load_id = {VALUE}"


class Books:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._run = session.run
        self._target = session.target
        self._notes, self._loads, self._parts = map(session.book, ("notes", "loads", "parts"))

    def create(self, *, with_parts: bool) -> None:
        session, key = self._session, f"{self._session.key_type} NOT NULL"
        definitions = {
            "notes": f"target {key}, owner {key}, part INTEGER NOT NULL, load_id {key}, had_table INTEGER NOT NULL, "
            f"text {session.text_type} NOT NULL, version INTEGER NOT NULL, PRIMARY KEY (target, owner, part)",
            "parts": f"target {key}, load_id {key}, part INTEGER NOT NULL, data {session.bytes_type} NOT NULL, "
            "PRIMARY KEY (target, load_id, part)",
            "loads": f"target {key}, load_id {key}, landed INTEGER NOT NULL, PRIMARY KEY (target, load_id)",
        }
        for name, columns in definitions.items():
            if (with_parts or name != "parts") and not session.has_book(name):
                session.create_book(name, columns)

    def note(self, owner: str) -> Note | None:
        rows = self._of_note(owner, "load_id, text", "ORDER BY part")
        return Note(owner, rows[0][0], "".join(text for _, text in rows)) if rows else None

    def has_note_of(self, fence: Fence) -> bool:
        """Whether the fence's load has left its note. It raises if another load came between."""
        rows = self._of_note(fence.note.owner, "load_id", "AND part = 0")
        return fence.has_landed(rows[0][0] if rows else None)

    def leave(self, note: Note) -> None:
        self._run(f"DELETE FROM {self._notes} {_OF_OWNER}", self._target, _short(note.owner))
        had_table = int(self._session.has_target())
        for part, start in enumerate(range(0, len(note.text) or 1, PART_BYTES)):
            text = note.text[start : start + PART_BYTES]
            self._insert(self._notes, _short(note.owner), part, note.load_id, had_table, text, _VERSION)

    def forget_a_dropped_table(self) -> None:
        """Call this before the table is made anew, or its old notes would count again."""
        if not self._session.has_target():
            self._run(f"DELETE FROM {self._notes} WHERE target = {VALUE} AND had_table = 1", self._target)

    def has_landed(self, load_id: str, *, lock: bool = False) -> bool | None:
        """None for a load that is not in the books. The `lock` keeps it from being released meanwhile."""
        if not self._session.has_book("loads"):
            return None
        query = f"SELECT landed FROM {self._loads} {_OF_LOAD}" + (" FOR UPDATE" if lock else "")
        rows = self._run(query, self._target, load_id)
        return bool(rows[0][0]) if rows else None

    def add(self, load_id: str, *, landed: bool) -> None:
        self._insert(self._loads, load_id, int(landed))

    def mark_landed(self, load_id: str) -> None:
        self._run(f"UPDATE {self._loads} SET landed = 1 {_OF_LOAD}", self._target, load_id)

    def loads(self) -> list[str]:
        query = f"SELECT load_id FROM {self._loads} WHERE target = {VALUE} ORDER BY load_id"
        return [load_id for (load_id,) in self._run(query, self._target)] if self._session.has_book("loads") else []

    def remove(self, load_id: str) -> None:
        for name in ("loads", "parts"):
            if self._session.has_book(name):
                self._run(f"DELETE FROM {self._session.book(name)} {_OF_LOAD}", self._target, load_id)

    def add_parts(self, load_id: str, parts: Iterable[bytes]) -> None:
        for part, data in enumerate(parts):
            self._insert(self._parts, load_id, part, data)

    def parts(self, load_id: str) -> Iterator[bytes]:
        for (part,) in self._run(f"SELECT part FROM {self._parts} {_OF_LOAD} ORDER BY part", self._target, load_id):
            query = f"SELECT data FROM {self._parts} {_OF_LOAD} AND part = {VALUE}"
            yield self._run(query, self._target, load_id, part)[0][0]

    def _of_note(self, owner: str, columns: str, rest: str) -> list[tuple[str, ...]]:
        """The notes of a table that was dropped say nothing of the next one with its name."""
        if not self._session.has_book("notes"):
            return []
        query = f"SELECT version, {columns} FROM {self._notes} {_OF_OWNER} AND had_table <= {VALUE} {rest}"
        rows = self._run(query, self._target, _short(owner), int(self._session.has_target()))
        if any(row[0] > _VERSION for row in rows):
            raise written_later(f"the note in {self._notes}")
        return [row[1:] for row in rows]

    def _insert(self, book: str, *values: object) -> None:
        self._run(f"INSERT INTO {book} VALUES ({', '.join([VALUE] * (len(values) + 1))})", self._target, *values)


def _short(owner: str) -> str:
    """A partition's key may be longer than a key column allows."""
    if len(owner) <= _OWNER_CHARACTERS:
        return owner
    return f"{owner[: _OWNER_CHARACTERS - 32]} {hashlib.sha256(owner.encode()).hexdigest()[:32]}"
