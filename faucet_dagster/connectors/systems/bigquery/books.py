"""A target's own bookkeeping table: its notes, the loads that have landed, and the turn.

Each commit requires the turn that it read, and updates it. BigQuery cancels one of two transactions that update a
table at once, which it would not do for two inserts. As no other target shares this table, none of theirs is cancelled.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa

from faucet_dagster.connectors.protocol import Note
from faucet_dagster.connectors.systems.bigquery.names import Table, literal
from faucet_dagster.connectors.systems.bigquery.uploads import KEPT_DAYS, Upload
from faucet_dagster.core.errors import written_later

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.bigquery.service import Service

_VERSION = 1
# A query has at most 1 MB, and escapes may double a text.
_MAX_INLINE = 200_000
_PART = 1_000_000
_COLUMNS = "kind, version, turn, made, owner, load_id, had_table, part, text"
_PARTS = [{"name": "part", "type": "INT64"}, {"name": "text", "type": "STRING"}]


@dataclass(frozen=True)
class BookState:
    """`notes` has, by owner, a load's id and whether the target existed then. `turn` is None if there are no books."""

    turn: int | None = None
    notes: Mapping[str, tuple[str, bool]] = field(default_factory=dict)
    has_landed: bool = False

    def noted(self, owner: str, *, has_table: bool) -> str | None:
        """The notes of a table that was dropped say nothing of the next one with its name."""
        load_id, had_table = self.notes.get(owner, (None, False))
        return load_id if has_table or not had_table else None


class Books:
    def __init__(self, service: "Service", target: Table) -> None:
        self._service = service
        self._target = target
        self._table = target.beside("notes")

    def state(self, load_id: str) -> BookState:
        wanted = f"kind = 'turn' OR (kind = 'note' AND part = 0) OR (kind = 'load' AND load_id = {literal(load_id)})"
        rows = self._select("kind, turn, owner, load_id, had_table", wanted)
        return BookState(
            next((int(row[1]) for row in rows if row[0] == "turn"), None),
            {row[2]: (row[3], row[4] == "true") for row in rows if row[0] == "note"},
            any(row[0] == "load" for row in rows),
        )

    def note(self, owner: str) -> Note | None:
        rows = self._select("load_id, had_table, text", f"kind = 'note' AND owner = {literal(owner)} ORDER BY part")
        if not rows or (rows[0][1] == "true" and self._service.table(self._target) is None):
            return None
        return Note(owner, rows[0][0], "".join(row[2] for row in rows))

    def create(self) -> None:
        """Makes the table with its first turn in it, in one step."""
        types = {"owner": "STRING", "load_id": "STRING", "had_table": "BOOL", "part": "INT64", "text": "STRING"}
        nulls = ", ".join(f"CAST(NULL AS {sql_type}) AS {name}" for name, sql_type in types.items())
        first = f"SELECT 'turn' AS kind, {_VERSION} AS version, 0 AS turn, CURRENT_TIMESTAMP() AS made, {nulls}"
        self._service.query(f"CREATE TABLE IF NOT EXISTS {self._table.sql} AS {first}")

    def keep_for_ever(self) -> None:
        """A dataset may give each new table an expiry."""
        if (self._service.table(self._table) or {}).get("expirationTime"):
            self._service.patch(self._table, {"expirationTime": None})

    def forget_a_dropped_table(self, state: BookState) -> None:
        """Before it is made anew, or its old notes would count again."""
        if any(had_table for _, had_table in state.notes.values()):
            stale = f"kind = 'note' AND had_table AND turn <= {state.turn}"
            self._service.query(f"DELETE FROM {self._table.sql} WHERE {stale}")

    def opening_statements(self, turn: int) -> list[str]:
        """Fail unless the turn is still this one, and take it."""
        return [
            f"SELECT IF(MAX(turn) = {turn}, 1, ERROR('concurrent update')) FROM {self._table.sql} WHERE kind = 'turn'",
            f"UPDATE {self._table.sql} SET turn = {turn + 1} WHERE kind = 'turn'",
        ]

    def closing_statements(self, turn: int, load_id: str, note: Note | None, *, has_table: bool) -> list[str]:
        """Record the load and its note. A load is remembered until long after its staging table has expired."""
        insert, this = f"INSERT INTO {self._table.sql} ({_COLUMNS})", f"{_VERSION}, {turn + 1}, CURRENT_TIMESTAMP()"
        old = f"kind = 'load' AND made < TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL {2 * KEPT_DAYS} DAY)"
        landed = f"{insert} VALUES ('load', {this}, NULL, {literal(load_id)}, NULL, NULL, NULL)"
        if note is None:
            return [f"DELETE FROM {self._table.sql} WHERE {old}", landed]
        owner, staged = literal(note.owner), self._target.staged_note(load_id)
        parts = f"0, {literal(note.text)}" if self._is_short(note) else f"part, text FROM {staged.sql}"
        return [
            f"DELETE FROM {self._table.sql} WHERE ({old}) OR (kind = 'note' AND owner = {owner})",
            landed,
            f"{insert} SELECT 'note', {this}, {owner}, {literal(load_id)}, {str(has_table).upper()}, {parts}",
        ]

    def stage(self, note: Note) -> None:
        """Uploads a note that is too long for a query, as rows are."""
        if self._is_short(note):
            return
        texts = [note.text[start : start + _PART] for start in range(0, len(note.text), _PART)]
        with ExitStack() as stack:
            upload = Upload(self._service, self._target.staged_note(note.load_id), _PARTS, stack)
            upload.write(pa.record_batch({"part": range(len(texts)), "text": texts}))
            upload.finish()

    def _is_short(self, note: Note) -> bool:
        return len(note.text) <= _MAX_INLINE

    def _select(self, columns: str, condition: str) -> Sequence[Sequence[str]]:
        if self._service.table(self._table) is None:
            return []
        rows = self._service.query(f"SELECT version, {columns} FROM {self._table.sql} WHERE {condition}").texts()
        if any(int(row[0]) > _VERSION for row in rows):
            raise written_later(self._table)
        return [row[1:] for row in rows]
