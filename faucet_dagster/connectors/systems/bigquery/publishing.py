"""Lands a load and its note in one transaction. A transaction allows no DDL, so the table is made ready before it."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from faucet_dagster.connectors.protocol import Fence, overtaken
from faucet_dagster.connectors.systems.bigquery.books import Books
from faucet_dagster.connectors.systems.bigquery.faults import ClashError
from faucet_dagster.connectors.systems.bigquery.names import Table, quoted
from faucet_dagster.connectors.systems.bigquery.plan import OUR_LABELS, Existing, target_fields, with_new_fields
from faucet_dagster.connectors.systems.bigquery.resources import Field
from faucet_dagster.connectors.systems.bigquery.staging import Prepared
from faucet_dagster.connectors.systems.bigquery.statements import tombstone_statements, writing_statements
from faucet_dagster.connectors.systems.bigquery.types import type_of
from faucet_dagster.connectors.tables.conflicts import retrying_conflicts
from faucet_dagster.core.errors import RunError

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.bigquery.service import Service

_MAX_QUERY_BYTES = 1_000_000
_CLASHES_IN_A_TURN = 12


class Publication:
    """`publish` may be called again after any failure."""

    def __init__(self, service: "Service", target: Table, load_id: str, fence: Fence | None) -> None:
        self._service = service
        self._target = target
        self._id = load_id
        self._fence = fence
        self._books = Books(service, target)
        self._turn: int | None = None
        self._clashes: Counter[int | None] = Counter()

    def publish(self) -> None:
        retrying_conflicts(self._attempt, self._has_lost)

    def _has_lost(self, error: Exception) -> bool:
        """Whatever went wrong, if the turn has moved then this load or another has landed, and all is judged anew."""
        if isinstance(error, ClashError) and self._clashes[self._turn] < _CLASHES_IN_A_TURN:
            self._clashes[self._turn] += 1
            return True
        if not isinstance(error, RunError) or self._turn is None:
            return False
        return self._books.state(self._id).turn not in (None, self._turn)

    def _attempt(self) -> None:
        """The books are read first, so that whatever is read later is no older than the turn."""
        service, books, fence, self._turn = self._service, self._books, self._fence, None
        state = books.state(self._id)
        resource = service.table(self._target)
        noted = state.noted(fence.note.owner, has_table=resource is not None) if fence else None
        if (fence and fence.has_landed(noted)) or state.has_landed:
            return
        self._turn = turn = state.turn or 0
        staged = self._target.staged_rows(self._id)
        if (load := Prepared.of(staged, service.table(staged))) is None:
            if fence:
                raise overtaken()
            return
        service.find_dataset(self._target)
        if state.turn is None:
            books.create()
        if not turn:
            books.keep_for_ever()
        if resource is None and load.fields:
            books.forget_a_dropped_table(state)
            service.create(self._target, {"schema": {"fields": load.fields}, "labels": OUR_LABELS})
            resource = service.table(self._target)
        existing = Existing.of(resource, self._target)
        fields = target_fields(load.fields, existing, self._target) if load.count else []
        if resource:
            self._alter(existing, fields, resource.get("etag"))
        if fence:
            books.stage(fence.note)
        statements = [
            *books.opening_statements(turn),
            *(tombstone_statements(self._keys(), existing, self._target) if load.deletes else ()),
            *writing_statements(load, fields, existing, self._target),
            *books.closing_statements(turn, self._id, fence.note if fence else None, has_table=resource is not None),
        ]
        script = ";\n".join(["BEGIN TRANSACTION", *statements, "COMMIT TRANSACTION;"])
        if len(script.encode()) > _MAX_QUERY_BYTES:
            raise RunError(f"cannot write {self._target}: its columns make too long a query. `select` fewer.")
        service.run_once(f"{self._target.digest}_commit_{self._id}_turn{turn}", script)

    def _keys(self) -> Prepared:
        table = self._target.staged_keys(self._id)
        if (keys := Prepared.of(table, self._service.table(table))) is None:
            raise overtaken()
        return keys

    def _alter(self, existing: Existing, fields: Sequence[Field], etag: str | None) -> None:
        """Neither change does harm if the load is then given up. Only the API, and no DDL, can add a nested field."""
        old = {"type": "RECORD", "fields": list(existing.fields)}
        grown = with_new_fields(old, {"type": "RECORD", "fields": fields})
        if grown != old:
            self._service.patch(self._target, {"schema": {"fields": grown["fields"]}}, etag)
        types = {field["name"]: type_of(field) for field in grown["fields"]}
        for field in fields:
            if type_of(field) != types[field["name"]]:
                column = f"ALTER COLUMN {quoted(field['name'])} SET DATA TYPE {type_of(field)}"
                self._service.query(f"ALTER TABLE {self._target.sql} {column}")
