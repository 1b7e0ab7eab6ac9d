"""The steps of a load, for a database that can undo one statement and go on."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.connectors.protocol import Load, WriteMode
from faucet_dagster.connectors.tables.columns import Column, Existing
from faucet_dagster.connectors.tables.exact import anywhere, as_deep_as, exactly, lost
from faucet_dagster.connectors.tables.plan import Plan, Planner, plan
from faucet_dagster.connectors.tables.refusals import Refused, is_a_view, null_in, unfit_for
from faucet_dagster.connectors.tables.session import Session
from faucet_dagster.connectors.tables.tombstones import tombstone_flags
from faucet_dagster.connectors.writing.spool import Spool
from faucet_dagster.core.bits import Flags
from faucet_dagster.core.overlap import map_ahead
from faucet_dagster.core.types import JSON, kind
from faucet_dagster.core.values.arrays import flags, unwrapped
from faucet_dagster.core.values.spell import FRACTION_DIGITS, to_json

Put = Callable[[], Refused]
"""Writes or deletes some rows, less those that the database refuses."""

Flaws = Iterator[tuple[Flags, str]]
"""Rows that must be refused, with the reason."""


@dataclass(frozen=True, repr=False)
class _Chosen:
    """A batch, the place of its first row in the load, and which rows a plan is for: the tombstones, or the rest."""

    rows: pa.RecordBatch
    start: int
    flags: Flags


@dataclass(frozen=True, repr=False)
class _Vetted:
    """`rows` are in the types of their columns. `refused` are those that were left out of them."""

    rows: pa.RecordBatch
    places: NDArray[np.int64]
    refused: Refused


class Writer(Session, Planner):
    """Loads a table: `plan`, then `reshape`, then `pack` and put each batch, and `finish`."""

    @abstractmethod
    def describe(self) -> Existing | None: ...

    @abstractmethod
    def reshape(self, plan: Plan) -> None:
        """Creates or alters the table, and for a replace empties it or its slice."""

    @abstractmethod
    def pack(self, plan: Plan, rows: pa.RecordBatch) -> Put:
        """Encodes rows for the database. This runs beside the put of the batch before, so it uses no connection."""

    def flaws(self, values: pa.Array, column: Column) -> Flaws:
        """The values that this database would change or refuse, though the type that is `held` has them."""
        return iter(())

    def finish(self, plan: Plan) -> None:
        """After the last row."""

    def has_target(self) -> bool:
        return self.describe() is not None

    def own_key(self) -> tuple[str, ...]:
        existing = self.describe()
        return existing.primary_key if existing else ()

    def load(self, load: Load, spool: Spool) -> Refused:
        planned = self.plan(load, spool)
        return self.carry_out(planned, spool) if planned else {}

    def plan(self, load: Load, spool: Spool) -> Plan | None:
        """None if there is nothing to do."""
        existing = self.describe()
        if existing and existing.is_view:
            raise is_a_view(self.table)
        if existing and spool.is_empty and load.mode is not WriteMode.REPLACE:
            return None
        return plan(load, spool, existing, self) if existing or load.schema.names else None

    def vet(self, plan: Plan, spool: Spool) -> Refused:
        """The rows that are refused before the database sees them. Nothing is changed."""
        batches = (self._vetted(step, chosen) for step in _steps(plan) for chosen in _chosen(step, spool))
        return {place: why for vetted in batches for place, why in vetted.refused.items()}

    def carry_out(self, plan: Plan, spool: Spool) -> Refused:
        self.reshape(plan)
        refused: Refused = {}
        waiting = [(step, self._offer(step, spool, refused)) for step in _steps(plan)]
        for step, batches in reversed(waiting):
            if batches:
                places = np.concatenate([each.places for each in batches])
                self._offer_again(
                    step, _Vetted(pa.concat_batches([each.rows for each in batches]), places, {}), refused
                )
        self.finish(plan)
        return refused

    def _offer(self, plan: Plan, spool: Spool, refused: Refused) -> list[_Vetted]:
        """Adds to `refused`, and gives those of its rows that may pass later."""
        waiting = []
        for vetted, put in self._packed(plan, spool):
            failed = put() if put else {}
            refused |= vetted.refused | {int(vetted.places[row]): why for row, why in failed.items()}
            if failed and plan.existing and plan.existing.refers_to_itself:
                waiting.append(_only(vetted, failed))
        return waiting

    def _offer_again(self, plan: Plan, waiting: _Vetted, refused: Refused) -> None:
        """A row may refer to a later one. Each round goes the other way, so that a long chain lands in one."""
        while len(waiting.rows):
            waiting = _Vetted(waiting.rows[::-1], waiting.places[::-1], {})
            failed = self.pack(plan, waiting.rows)()
            if len(failed) == len(waiting.rows):
                return
            for place in np.delete(waiting.places, list(failed)).tolist():
                del refused[place]
            waiting = _only(waiting, failed)

    def _packed(self, plan: Plan, spool: Spool) -> Iterator[tuple[_Vetted, Put | None]]:
        def pack(chosen: _Chosen) -> tuple[_Vetted, Put | None]:
            vetted = self._vetted(plan, chosen)
            return vetted, self.pack(plan, vetted.rows) if len(vetted.rows) else None

        return map_ahead(pack, _chosen(plan, spool))

    def _vetted(self, plan: Plan, chosen: _Chosen) -> _Vetted:
        refused: Refused = {}
        columns, good, start = [], chosen.flags.copy(), chosen.start
        for place, (name, column) in enumerate(zip(plan.load.schema.names, plan.columns, strict=True)):
            columns.append(_held(values := chosen.rows.column(name), column))
            if plan.deletes and place not in plan.key:
                continue
            for marks, why in (*_flaws(values, columns[-1], column), *self.flaws(columns[-1], column)):
                refused |= dict.fromkeys((start + np.flatnonzero(marks & good)).tolist(), why)
                good &= ~marks
        held = pa.record_batch(columns, [f"c{place}" for place in range(len(columns))])
        return _Vetted(held if good.all() else held.filter(pa.array(good)), start + np.flatnonzero(good), refused)


def _chosen(plan: Plan, spool: Spool) -> Iterator[_Chosen]:
    start = 0
    for rows in spool:
        if (chosen := tombstone_flags(rows, plan.tombstones) == plan.deletes).any():
            yield _Chosen(rows, start, chosen)
        start += len(rows)


def _steps(plan: Plan) -> list[Plan]:
    """Deletes go first, as they may free a unique value for a row that is written."""
    return [replace(plan, deletes=True), plan] if plan.tombstones and plan.existing else [plan]


def _only(vetted: _Vetted, rows: Refused) -> _Vetted:
    chosen = np.array(sorted(rows), np.int64)
    return _Vetted(vetted.rows.take(chosen), vetted.places[chosen], {})


def _held(values: pa.Array, column: Column) -> pa.Array:
    values = unwrapped(values)
    if column.held is None:
        return values
    # Text for a user's JSON column is taken to be JSON already.
    if column.held == JSON and (column.is_ours or kind(values.type) != "string"):
        texts = values.storage.cast(pa.string()) if kind(values.type) == "json" else to_json(values)
        return pa.ExtensionArray.from_storage(JSON, texts)
    return exactly(values, as_deep_as(values.type, column.held))


def _flaws(came: pa.Array, held: pa.Array, column: Column) -> Flaws:
    length, digits = column.length, column.digits
    yield lost(unwrapped(came), held), unfit_for(column.name, column.sql)
    if column.is_required and held.null_count:
        yield flags(held.is_null()), null_in(column.name)
    if length is not None:
        too_long = anywhere(held, lambda texts: pc.greater(pc.utf8_length(texts), length))
        yield too_long, f"the row's value is too long for the column '{column.name}' ({column.sql})"
    if digits is not None:
        yield anywhere(held, lambda times: _finer_than(times, digits)), unfit_for(column.name, column.sql)


def _finer_than(times: pa.Array, digits: int) -> pa.BooleanArray:
    """Which times, timestamps or durations have more than that many digits after the point of a second."""
    ticks = times.view(pa.int64()).fill_null(0).to_numpy()
    return pa.array(ticks % 10 ** max(FRACTION_DIGITS[times.type.unit] - digits, 0) != 0)
