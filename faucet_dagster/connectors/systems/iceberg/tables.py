"""Loads, creates and commits to a table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pyiceberg import exceptions as ice
from pyiceberg.catalog import Catalog
from pyiceberg.schema import Schema
from pyiceberg.table import Table, update
from pyiceberg.table.refs import MAIN_BRANCH, SnapshotRefType
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.table.update import TableUpdate

from faucet_dagster.connectors.systems.iceberg.catalogs import CatalogPlace
from faucet_dagster.core.errors import RunError

MADE_BY_US = "faucet.made"
KEPT_SNAPSHOTS = "faucet.snapshots-to-keep"
_NEW_PROPERTIES = {
    MADE_BY_US: "true",
    KEPT_SNAPSHOTS: "20",
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "10",
    # A merge rewrites whole files.
    "write.target-file-size-bytes": str(64 << 20),
}


@dataclass(frozen=True)
class CommitBase:
    """The table that a commit builds on. One that does not exist yet comes with the updates that would create it."""

    table: Table
    creation: tuple[TableUpdate, ...] = ()

    def create(self) -> None:
        self.table._do_commit(self.creation, (update.AssertCreate(),))

    def commit(self, snapshot: Snapshot, updates: Sequence[TableUpdate] = (), expired: Sequence[Snapshot] = ()) -> None:
        """Makes `snapshot` the current one, unless the rows, the schema or the partitioning have changed meanwhile.

        It is tried once. A `Transaction` would try again on top of another writer's commit, and so go around the
        fence. Afterwards `table` is as the commit left it.
        """
        metadata = self.table.metadata
        main = metadata.refs.get(MAIN_BRANCH)
        retention = main.model_dump(exclude={"snapshot_id", "snapshot_ref_type"}) if main else {}
        changes = [
            *self.creation,
            *updates,
            update.AddSnapshotUpdate(snapshot=snapshot),
            update.SetSnapshotRefUpdate(
                ref_name=MAIN_BRANCH, type=SnapshotRefType.BRANCH, snapshot_id=snapshot.snapshot_id, **retention
            ),
        ]
        if expired:
            changes.append(update.RemoveSnapshotsUpdate(snapshot_ids=[old.snapshot_id for old in expired]))
        unchanged = (
            update.AssertTableUUID(uuid=metadata.table_uuid),
            update.AssertRefSnapshotId(ref=MAIN_BRANCH, snapshot_id=snapshot.parent_snapshot_id),
            update.AssertCurrentSchemaId(current_schema_id=metadata.current_schema_id),
            update.AssertLastAssignedFieldId(last_assigned_field_id=metadata.last_column_id),
            update.AssertDefaultSpecId(default_spec_id=metadata.default_spec_id),
        )
        self.table._do_commit(tuple(changes), (update.AssertCreate(),) if self.creation else unchanged)


def load_table(catalog: Catalog, name: str) -> Table | None:
    """None if there is no such table."""
    try:
        return catalog.load_table(name)
    except ice.NoSuchIcebergTableError:  # A kind of NoSuchTableError, for a table in another format.
        raise
    except (ice.NoSuchTableError, ice.NoSuchNamespaceError):
        return None
    except (ice.ValidationError, ValueError):
        raise RunError(f"the Iceberg table {name} has damaged metadata. Restore it.") from None


def whole_number(table: Table, name: str, default: int) -> int:
    """A table property."""
    try:
        return int(table.properties.get(name, default))
    except ValueError:
        raise RunError(f"the Iceberg table's property {name} is not a whole number. Correct it.") from None


class NamedTable:
    """A table by its name, whether it exists or not."""

    def __init__(self, place: CatalogPlace, name: str) -> None:
        self._place = place
        self.name = name

    def __str__(self) -> str:
        return f"the Iceberg table {self.name}"

    def load(self) -> Table | None:
        return load_table(self._catalog, self.name) if self._place.may_exist else None

    def find(self) -> CommitBase | None:
        """The table, or else a draft of it. None if even the namespace is missing."""
        if table := self.load():
            return CommitBase(table)
        if not (self._place.may_exist and self._catalog.namespace_exists(self._namespace)):
            return None
        return self.draft(Schema())

    def make_room(self) -> CommitBase:
        """Makes sure that every machine finds the table's storage in one place, before the table exists too."""
        if table := self.load():
            return CommitBase(table)
        self._catalog.create_namespace_if_not_exists(self._namespace)
        first, second = self.draft(Schema()), self.draft(Schema())
        if first.table.location() == second.table.location():
            return first
        with suppress(ice.TableAlreadyExistsError):
            first.create()
        return CommitBase(self._catalog.load_table(self.name))

    def draft(self, schema: Schema) -> CommitBase:
        """A table that is not created until it is committed to. The catalog gives the schema ids of its own."""
        try:
            transaction = self._catalog.create_table_transaction(self.name, schema, properties=dict(_NEW_PROPERTIES))
        except ValueError:
            raise RunError(f"cannot create {self}: the catalog has no place for it. Give it a `warehouse`.") from None
        return CommitBase(transaction._table, transaction._updates)

    @property
    def _namespace(self) -> str:
        return self.name.rpartition(".")[0]

    @cached_property
    def _catalog(self) -> Catalog:
        return self._place.open()
