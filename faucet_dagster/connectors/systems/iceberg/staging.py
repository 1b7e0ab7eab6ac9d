"""Takes a load's rows into the table's storage, less those that the table cannot hold."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import pyarrow as pa

from faucet_dagster.connectors.protocol import Load, Refusal, Staging
from faucet_dagster.connectors.systems.iceberg.evolution import change_for
from faucet_dagster.connectors.systems.iceberg.faults import attempted, explaining
from faucet_dagster.connectors.systems.iceberg.loads import Loads
from faucet_dagster.connectors.systems.iceberg.merging import key_places
from faucet_dagster.connectors.systems.iceberg.publishing import planned_change
from faucet_dagster.connectors.systems.iceberg.rewriting import Rewriting
from faucet_dagster.connectors.systems.iceberg.tables import NamedTable
from faucet_dagster.connectors.systems.iceberg.types import REQUIRED
from faucet_dagster.connectors.tables.slicing import refuse_unsliced
from faucet_dagster.connectors.tables.split_staging import SplitStaging
from faucet_dagster.connectors.tables.tombstones import without_flag
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.connectors.writing.row_fitter import RowFitter
from faucet_dagster.core.bits import Flags
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.values.arrays import flags


@contextmanager
def staged(named: NamedTable, load: Load) -> Iterator[Staging]:
    opened = ExitStack()
    try:
        rows = _IcebergStaging(named, without_flag(load), opened)
        yield SplitStaging(load, rows, rows.keys) if load.tombstones else rows
    finally:
        # If the file is still open, its rows are given up, and a full disk must not hide the reason.
        with suppress(Exception):
            opened.close()


class _IcebergStaging:
    def __init__(self, named: NamedTable, load: Load, opened: ExitStack) -> None:
        self._named = named
        self._load = load
        self._opened = opened
        self._action = f"write {named}"
        self._base = attempted(self._action, named.make_room)
        if self._base.table.metadata.format_version > 2:
            raise RunError(f"cannot write {named}: PyIceberg cannot write format 3. Use a table of format 2.")
        self._loads = Loads(self._base.table)
        self._begun: tuple[RowFitter, WriteRows] | None = None

    def write(self, rows: pa.RecordBatch) -> None:
        if not len(rows):
            return
        if not rows.num_columns:
            raise RunError(f"cannot write {self._named}: the rows have no columns. Check any `select` or `drop`.")
        with explaining(self._action):
            fitter, write = self._begun = self._begun or self._begin()
            write(fitter.fit(rows))

    def prepare(self) -> Sequence[Refusal]:
        with explaining(self._action):
            if not self._begun:
                self._opened.enter_context(self._loads.spooling(self._load, self._load.schema))
            self._opened.close()
        attempted(self._action, self._rehearse)
        return self._begun[0].refusals if self._begun else ()

    def keys(self, load: Load) -> Staging:
        """They are kept as they come: one that its column cannot hold is in no row."""
        key_places(load.key, load.schema, self._named)
        with explaining(self._action):
            return _Keys(self._action, self._opened.enter_context(self._loads.spooling(load, load.schema, "keys")))

    def _begin(self) -> tuple[RowFitter, WriteRows]:
        """Only now, since a load with no rows need not fit the table."""
        refuse_unsliced(self._load, self._named)
        change = change_for(self._load, self._base.table.metadata, self._named)
        schema = pa.schema(change.new.arrow[place] for place in change.places)
        return RowFitter(schema, _required, change.cure), self._opened.enter_context(
            self._loads.spooling(self._load, schema)
        )

    def _rehearse(self) -> None:
        spooled = self._loads.spooled(self._load.id)
        change = planned_change(spooled, self._base, self._named)
        Rewriting(self._base.table, self._named, change, spooled).rehearse()
        self._loads.mark_ready(self._load.id)


@dataclass(frozen=True)
class _Keys:
    """Its file is closed with that of the rows."""

    action: str
    write_rows: WriteRows

    def write(self, rows: pa.RecordBatch) -> None:
        with explaining(self.action):
            self.write_rows(rows)

    def prepare(self) -> Sequence[Refusal]:
        return ()


def _required(values: pa.Array, field: pa.Field) -> Iterator[tuple[Flags, str]]:
    if values.null_count and REQUIRED in (field.metadata or {}):
        yield (
            flags(values.is_null()),
            "has a null where the table requires a value. Fill it, or make the field optional.",
        )
