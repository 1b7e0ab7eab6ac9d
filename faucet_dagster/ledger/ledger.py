"""Writes rows to a durable spool, and reads them wherever they are by now."""

import hashlib
import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from faucet_dagster.ledger.config import LedgerConfig
from faucet_dagster.ledger.entry import DECODING_ERRORS, Entry
from faucet_dagster.ledger.place import LedgerPlace
from faucet_dagster.ledger.row import ENTRY, AnyRow, Row, from_arrow, schema_of, stored_schema, with_defaults
from faucet_dagster.ledger.shortcut import listed_dataset
from faucet_dagster.ledger.spool import Pledge, Spool
from faucet_dagster.ledger.tables import all_tables

if TYPE_CHECKING:
    import pyarrow.compute as pc
    import pyarrow.dataset as ds

    from faucet_dagster.ledger.iceberg.catalog import LedgerCatalog
    from faucet_dagster.ledger.iceberg.table import LedgerTable
    from faucet_dagster.ledger.iceberg.upkeep import Maintained

_Result = TypeVar("_Result")
Where = Mapping[str, Collection[Any]]
"""For each field, the values that it may have."""

TURN_WAIT_SECS = 60.0
BRIEF_WAIT_SECS = 0.2


@dataclass(frozen=True)
class Ledger:
    """The ledger of one environment. Making one opens nothing.

    `settings` resolves its secrets, and is asked only when Iceberg is needed. A `path` in them starts at `folder`.
    """

    home: Path
    environment: str | None
    settings: Callable[[], LedgerConfig]
    folder: Path
    keeps_cache: bool = True

    @property
    def suffix(self) -> str:
        return f"@{self.environment}" if self.environment else ""

    @property
    def spool(self) -> Spool:
        return Spool(self.home / f"spool{self.suffix}")

    @property
    def place(self) -> LedgerPlace:
        return LedgerPlace.of(self.settings(), self.home, self.folder, self.environment)

    def record(self, rows: Iterable[Row]) -> None:
        """All or none, and on the disk before this returns. It never touches Iceberg."""
        self.spool.add(rows)

    def pledge(self) -> Pledge:
        return Pledge(self.spool)

    def rows(self, table: type[AnyRow], where: Where | None = None, *, since: datetime | None = None) -> list[AnyRow]:
        """Stored or still spooled, each once, oldest first. It writes nothing."""
        return from_arrow(table, self.columns(table, schema_of(table).names, where, since=since))

    def columns(
        self, table: type[Row], names: Sequence[str], where: Where | None = None, *, since: datetime | None = None
    ) -> pa.Table:
        """As `rows`, for many rows or few fields."""
        import pyarrow.compute as pc

        read, wanted = list(dict.fromkeys([*names, table.time, ENTRY])), _wanted(table, where or {}, since)
        rows = self.spooled_arrow(table)
        rows = (rows if wanted is None else rows.filter(wanted)).select(read)
        stored = self.scanned(table, lambda dataset: dataset.to_table(read, wanted))
        if stored is not None:
            only_spooled = rows.filter(pc.invert(pc.is_in(rows[ENTRY], stored[ENTRY].unique())))
            rows = pa.concat_tables([with_defaults(table, stored), only_spooled])
        return rows.sort_by([(table.time, "ascending"), (ENTRY, "ascending")]).select(names)

    def spooled(self, table: type[AnyRow]) -> list[AnyRow]:
        """Those that may not be in Iceberg yet. Ask this before `revision`, so that a flush between loses none."""
        return [row for rows in self._from_spool(table, lambda entry: entry.rows(table)) for row in rows]

    def spooled_arrow(self, table: type[Row]) -> pa.Table:
        batches = self._from_spool(table, lambda entry: entry.arrow(table))
        return pa.Table.from_batches(batches, stored_schema(table)).combine_chunks()

    def scanned(self, table: type[Row], read: "Callable[[ds.Dataset], _Result]") -> _Result | None:
        """What `read` makes of the rows that Iceberg has now. None if it has no such table yet."""
        place = self.place
        if location := place.local_tables().get(table.table):
            with suppress(OSError, *DECODING_ERRORS):
                if (dataset := listed_dataset(place, table, location)) is not None:
                    return read(dataset)
        return self.stored(table, lambda found: read(found.contents.dataset()))

    def stored(self, table: type[Row], read: "Callable[[LedgerTable], _Result]") -> _Result | None:
        """What `read` makes of the Iceberg table itself. None if there is no such table yet."""
        place = self.place
        if not place.may_have(table.table):
            return None
        with _catalog(place) as catalog:
            return catalog.read(table, read)

    def revision(self, table: type[Row]) -> str:
        """Changes whenever the Iceberg table does. Of the local catalog, it is had without importing PyIceberg."""
        place = self.place
        found = place.local_tables().get(table.table) if place.is_local else self.stored(table, lambda it: it.revision)
        # Until there is a table, the spool is all there is to tell one ledger from the next.
        return found or hashlib.sha256(repr(self.spool.files()).encode()).hexdigest()

    def flush(self, *, brief: bool = False) -> int:
        """Moves the spool into Iceberg, and gives the number of rows.

        A `brief` one waits for no lock, leaves the work to a flush that is under way, and moves one batch at most.
        """
        if not any(self.spool.entries()):
            return 0
        place = replace(self.place, wait_secs=BRIEF_WAIT_SECS) if brief else self.place
        with self.spool.turn_to_flush(0 if brief else TURN_WAIT_SECS) as has_turn:
            if not has_turn and brief:
                return 0
            if not has_turn:
                raise place.busy()
            place.local_tables()  # If it is locked, this says so before PyIceberg is imported.
            from faucet_dagster.ledger.flush import Flush

            with _catalog(place) as catalog:
                return Flush(self.spool, place, catalog).run(1 if brief else None)

    def maintain(self) -> dict[str, "Maintained"]:
        """All that a flush does when it is due, now and for every table."""
        self.flush()
        place = self.place

        def tend(table: "LedgerTable") -> "Maintained":
            return table.maintain(place.keep_snapshots, thorough=True)

        with _catalog(place) as catalog:
            return {name: catalog.change(row, tend) for name, row in sorted(all_tables().items()) if catalog.has(row)}

    def rewrite(self, table: type[Row], edit: Callable[[pa.Table], pa.Table]) -> None:
        """Flushes, puts what `edit` gives in place of all rows, and removes every older snapshot with its files.

        `edit` may be called again, if another writer comes between. It keeps the columns that it does not know.
        """
        self.flush()
        with _catalog(self.place) as catalog:
            if catalog.has(table):
                catalog.change(table, lambda found: found.rewrite(edit))

    def _from_spool(self, table: type[Row], read: Callable[[Entry], _Result]) -> list[_Result]:
        found, unreadable = {}, []
        for path, entry in self.spool.entries():
            try:
                if entry is None:
                    unreadable.append(path)
                elif table.table in entry.tables:
                    found[entry.id] = read(entry)
            except DECODING_ERRORS:
                unreadable.append(path)
        for path in unreadable:
            logging.getLogger("faucet_dagster").warning("%s cannot be read, and is left out of the ledger.", path)
        return [found[id_] for id_ in sorted(found)]


def _catalog(place: LedgerPlace) -> "LedgerCatalog":
    from faucet_dagster.ledger.iceberg.catalog import LedgerCatalog

    return LedgerCatalog(place)


def _wanted(table: type[Row], where: Where, since: datetime | None) -> "pc.Expression | None":
    import pyarrow.compute as pc

    schema = schema_of(table)
    wanted = None if since is None else pc.field(table.time) >= pa.scalar(since, schema.field(table.time).type)
    for name, values in where.items():
        is_among = pc.field(name).isin(pa.array(list(values), schema.field(name).type))
        wanted = is_among if wanted is None else wanted & is_among
    return wanted
