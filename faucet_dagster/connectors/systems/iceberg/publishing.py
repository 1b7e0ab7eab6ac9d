"""Commits a load's rows, its schema and its note at once, and removes what was kept for it.

Every commit adds a snapshot, even an empty one, and requires that the table's last snapshot is the one that it saw.
So all that it read in the table's properties, the fence included, still holds when it lands.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from pyiceberg.exceptions import CommitFailedException, TableAlreadyExistsError
from pyiceberg.manifest import DataFile
from pyiceberg.schema import Schema
from pyiceberg.table import Table, update

from faucet_dagster.connectors.protocol import Fence, WriteMode, overtaken
from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.connectors.systems.iceberg.evolution import Change, change_for
from faucet_dagster.connectors.systems.iceberg.expiry import expiring, remove_files_of
from faucet_dagster.connectors.systems.iceberg.loads import RECEIPT, Attempt, Loads, SpooledLoad, parent_of
from faucet_dagster.connectors.systems.iceberg.notes import Notes
from faucet_dagster.connectors.systems.iceberg.rewriting import Rewriting
from faucet_dagster.connectors.systems.iceberg.snapshots import FileChanges, new_snapshot
from faucet_dagster.connectors.systems.iceberg.tables import CommitBase, NamedTable
from faucet_dagster.connectors.systems.iceberg.types import MEANINGS, Layout
from faucet_dagster.connectors.tables.conflicts import retrying_conflicts

# A rival's commit may also have expired the files that an attempt was reading.
_LOST_TO_A_RIVAL = (CommitFailedException, TableAlreadyExistsError, FileNotFoundError, PassingError)


@dataclass(frozen=True)
class _Written:
    """The files of a load's own rows. They serve a later attempt too, if the table then has the same `shape`."""

    shape: object
    token: str
    files: list[DataFile]


@dataclass(frozen=True)
class _Draft:
    """A commit whose data files are written. `token` is of the attempt that wrote those of the load's own rows."""

    base: CommitBase
    layout: Layout
    files: FileChanges
    token: str


def planned_change(spooled: SpooledLoad, base: CommitBase, named: NamedTable) -> Change:
    metadata, load = base.table.metadata, spooled.load
    changes_nothing = spooled.is_empty and not load.starts_over and metadata.schema().fields
    if changes_nothing or not load.schema.names:
        return Change.none(metadata)
    return change_for(load, metadata, named)


class Publication:
    """`publish` may be called again after any failure."""

    def __init__(self, named: NamedTable, load_id: str, fence: Fence | None) -> None:
        self._named = named
        self._id = load_id
        self._fence = fence
        self._reusable: _Written | None = None
        self._seen: str | None = None

    def publish(self) -> None:
        retrying_conflicts(self._attempt, self._has_lost)

    def _has_lost(self, error: Exception) -> bool:
        """Whether another writer has got on. Any other fault is tried again only a few times."""
        table = self._named.load() if isinstance(error, _LOST_TO_A_RIVAL) else None
        return table is not None and table.metadata_location != self._seen

    def _attempt(self) -> None:
        fence, base = self._fence, self._named.find()
        if base is None:
            return self._give_up()
        loads, self._seen = Loads(base.table), base.table.metadata_location
        if fence and fence.has_landed(Notes(base.table).load_id(fence.note.owner)):
            return None
        if loads.receipt(self._id):
            return None
        if not loads.is_ready(self._id):
            return self._give_up()
        # Before `ready` is looked at again, so that `release` either sees this attempt or is seen by it.
        attempt = loads.begin_attempt(self._id)
        try:
            if not loads.is_ready(self._id):
                raise CommitFailedException
            draft = self._write(base, loads, attempt)
        except Exception:
            with suppress(Exception):
                attempt.remove_data_files()
                loads.forget(self._id, attempt)
            raise
        properties = {RECEIPT + self._id: f"{draft.token} {attempt.token}"}
        if fence:
            properties |= Notes(draft.base.table).properties_for(fence.note, attempt.token)
        return commit_files(draft.base, draft.layout, draft.files, attempt, properties)

    def _give_up(self) -> None:
        """For a load that is not there. Another process may have landed and released it since the table was loaded."""
        if fence := self._fence:
            table = self._named.load()
            if not (table and Notes(table).load_id(fence.note.owner) == self._id):
                raise overtaken()

    def _write(self, base: CommitBase, loads: Loads, attempt: Attempt) -> _Draft:
        spooled = loads.spooled(self._id)
        change = planned_change(spooled, base, self._named)
        if base.creation:
            base = self._named.draft(change.new.schema)
            change = replace(change, new=Layout.holding(base.table.schema(), change.new.arrow))
        rewriting = Rewriting(base.table, self._named, change, spooled)
        shape = (change.new.schema.as_struct(), base.table.spec(), base.table.metadata.table_uuid)
        if spooled.load.mode is WriteMode.MERGE and spooled.load.key:
            return _Draft(base, change.new, rewriting.merge(attempt.new_data_file), attempt.token)
        old, own = rewriting.clear_old_rows(attempt.new_data_file), self._reusable
        if own is None or own.shape != shape:
            own = _Written(shape, attempt.token, rewriting.add(attempt.new_data_file))
            # An attempt's files are kept or removed together.
            self._reusable = None if old.added else own
        return _Draft(base, change.new, FileChanges([*old.added, *own.files], old.removed), own.token)


def release(named: NamedTable, load_id: str) -> None:
    """Removes the files of each attempt that has not landed, once it is sure that it never will."""
    if (base := named.find()) is None:
        return
    Loads(base.table).withdraw(load_id)
    if Loads(base.table).attempts(load_id):
        _settle_attempts(named, load_id)
    if (stale := Notes(base.table).of_released_loads()) and (table := named.load()):
        Notes(table).sweep(stale)


def _settle_attempts(named: NamedTable, load_id: str) -> None:
    """The table is loaded first: a receipt stays for as long as one of its load's attempts is listed."""
    if (table := named.load()) is None:
        return  # A commit that creates it may still be under way, and nothing can shut that out.
    loads = Loads(table)
    attempts, landed = loads.attempts(load_id), loads.receipt(load_id)
    if not landed and any(each.parent == parent_of(table) for each in attempts):
        # A commit may still be on its way. An empty one, on top of the same snapshot, shuts it out.
        commit_files(CommitBase(table), Layout.of(table.metadata), FileChanges([]), Attempt.on(table), {})
    for each in attempts:
        if each.token not in landed:
            each.remove_data_files()
        if each.token not in landed[1:]:
            each.remove_manifests()
        loads.forget(load_id, each)


def commit_files(
    base: CommitBase, layout: Layout, files: FileChanges, attempt: Attempt, properties: Mapping[str, str]
) -> None:
    """Also drops the receipts of loads that were released, and expires the snapshots that are due."""
    table = base.table
    schema, updates = _schema_updates(table, layout.schema)
    snapshot = new_snapshot(table, schema, files, attempt.new_manifest)
    updates.append(update.SetPropertiesUpdate(updates={**properties, **_schema_properties(table, layout)}))
    kept = Loads(table).ids()
    if spent := [key for key in table.properties if key.startswith(RECEIPT) and key[len(RECEIPT) :] not in kept]:
        updates.append(update.RemovePropertiesUpdate(removals=spent))
    expired = expiring(table)
    base.commit(snapshot, updates, expired)
    if expired:
        with suppress(OSError):  # The rows have landed, and a file that stays is only an orphan.
            remove_files_of(expired, table)


def _schema_updates(table: Table, wanted: Schema) -> tuple[Schema, list[update.TableUpdate]]:
    if wanted.as_struct() == table.schema().as_struct():
        return table.schema(), []
    for known in table.metadata.schemas:
        if known == wanted:
            return known, [update.SetCurrentSchemaUpdate(schema_id=known.schema_id)]
    schema = wanted.model_copy(update={"schema_id": max(table.schemas()) + 1})
    return schema, [update.AddSchemaUpdate(schema_=schema), update.SetCurrentSchemaUpdate(schema_id=-1)]


def _schema_properties(table: Table, layout: Layout) -> dict[str, str]:
    return {MEANINGS: layout.stored_meanings} if layout.meanings or MEANINGS in table.properties else {}
