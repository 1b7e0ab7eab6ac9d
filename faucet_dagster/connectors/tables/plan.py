"""Decides which column of a table takes each column of a load, and how the table must change for that."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import pyarrow as pa

from faucet_dagster.connectors.protocol import Load, Slice, WriteMode
from faucet_dagster.connectors.slices import Extent
from faucet_dagster.connectors.tables.columns import Column, Existing
from faucet_dagster.connectors.tables.exact import exactly
from faucet_dagster.connectors.tables.names import NamedTable
from faucet_dagster.connectors.tables.slicing import came_as, refuse_unsliced, slice_place
from faucet_dagster.connectors.tables.tombstones import for_existing_table, without_flag
from faucet_dagster.connectors.writing.spool import Spool
from faucet_dagster.connectors.writing.widening import matches, roomy, widened
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import NUMBERS, element_type, kind, type_name

_FAMILIES = (NUMBERS, frozenset({"date", "timestamp"}))


class Planner(Protocol):
    """What a database is asked while a load is planned."""

    table: NamedTable

    @abstractmethod
    def column_for(self, name: str, arrow_type: pa.DataType) -> Column:
        """The column that it would make. It refuses a name that the database would refuse, or shorten."""

    @abstractmethod
    def has_value(self, column: Column, whole_digits: int | None = None) -> bool:
        """Whether a row has any value there, or else a number with over that many digits before its point."""


@dataclass(frozen=True)
class Retyped:
    """A change of type. The old values are kept if it `widens`. Else there are none, or they are being replaced."""

    old: Column
    new: Column
    widens: bool


@dataclass(frozen=True)
class Cleared:
    """The old rows of a slice. `column` is as it will be once the table is altered."""

    slice: Slice
    column: Column
    came: pa.DataType | None

    @property
    def extent(self) -> Extent:
        return self.slice.over(self.column.held or self.came or self.slice.own_type, self.came)


@dataclass(frozen=True)
class Plan:
    """How a load goes into a table.

    `columns` take those of `load`, in its order, and `key` has places among them. `absent` are ours that it lacks.
    A plan that `deletes` is for the rows that the column `tombstones` marks, and any other is for the rest.
    """

    load: Load
    existing: Existing | None
    columns: Sequence[Column]
    key: Sequence[int]
    added: Sequence[Column] = ()
    retyped: Sequence[Retyped] = ()
    absent: Sequence[Column] = ()
    cleared: Cleared | None = None
    tombstones: str | None = None
    deletes: bool = False

    @property
    def starts_over(self) -> bool:
        return self.load.starts_over

    @property
    def indexed(self) -> list[Column]:
        """The columns by which later loads will look for rows."""
        place = slice_place(self.load, [column.name for column in self.columns])
        return [self.columns[each] for each in (self.key if place is None else [place])]

    @property
    def dropped(self) -> list[Column]:
        return [column for column in self.absent if not column.is_used] if self.starts_over else []

    @property
    def alters(self) -> bool:
        return bool(self.added or self.retyped or self.dropped)

    @property
    def merges(self) -> bool:
        """Into a new table, a merge is an append."""
        return self.load.mode is WriteMode.MERGE and self.existing is not None

    @property
    def updated(self) -> list[int]:
        """The places of the columns that a merge sets in a row that is there."""
        return [place for place, column in enumerate(self.columns) if place not in self.key and not column.is_identity]

    @property
    def nulled(self) -> list[Column]:
        """The columns that a merge empties in such a row."""
        return [column for column in self.absent if not column.is_required]


def plan(given: Load, spool: Spool, existing: Existing | None, planner: Planner) -> Plan:
    if not spool.is_empty:
        refuse_unsliced(given, planner.table)
    load = for_existing_table(given, spool) if existing else without_flag(given)
    if existing and (not load.schema.names or (load.slice and spool.is_empty)) and not load.key:
        return Plan(
            replace(load, schema=pa.schema([])), existing, (), (), cleared=_cleared(load, existing, (), planner)
        )
    olds = existing.columns if existing else ()
    places = matches(load.schema.names, [old.name for old in olds])
    columns, added, retyped = [], [], []
    for field, place in zip(load.schema, places, strict=True):
        if place is None:
            added.append(planner.column_for(field.name, field.type))
            columns.append(added[-1])
            continue
        old = olds[place]
        if old.is_generated:
            raise generated(planner.table, old.name)
        values = (rows.column(field.name) for rows in spool)
        if change := _retyped(old, field.type, values, planner, load) if old.is_ours else None:
            retyped.append(change)
        columns.append(change.new if change else old)
    absent = [old for place, old in enumerate(olds) if old.is_ours and place not in places]
    cleared = _cleared(load, existing, retyped, planner) if existing else None
    key = key_places(load, planner.table)
    return Plan(load, existing, columns, key, added, retyped, absent, cleared, given.tombstones)


def key_places(load: Load, table: object) -> list[int]:
    if load.mode is not WriteMode.MERGE:
        return []
    places = matches(list(load.key), load.schema.names)
    if not places or None in places:
        raise RunError(f"cannot merge into {table}: the rows lack a column of the key. Check `key`.")
    return [place for place in places if place is not None]


def generated(table: object, column: str) -> RunError:
    return RunError(f"cannot write {table}: its column '{column}' is generated. `drop` it from the rows.")


def cannot_hold(table: object, column: str, sql_type: str, new: pa.DataType) -> RunError:
    return RunError(
        f"cannot write {table}: its column '{column}' ({sql_type}) cannot hold these {type_name(new)} values "
        "unchanged. Give them its type with a `cast` transform, or rebuild the table with --full-refresh."
    )


def _cleared(load: Load, existing: Existing, retyped: Sequence[Retyped], planner: Planner) -> Cleared | None:
    place = slice_place(load, [old.name for old in existing.columns])
    if load.slice is None or place is None or not planner.has_value(old := existing.columns[place]):
        return None
    return Cleared(load.slice, next((change.new for change in retyped if change.old == old), old), came_as(load))


def _retyped(
    old: Column, arrow_type: pa.DataType, values: Iterator[pa.Array], planner: Planner, load: Load
) -> Retyped | None:
    """A column of ours changes only if a value needs it to, or if it starts over."""
    if kind(arrow_type) == "null" or (kind(element_type(arrow_type)) == "null" and old.sql.endswith("[]")):
        return None
    wanted = planner.column_for(old.name, arrow_type)
    if wanted.sql == old.sql:
        return None
    was, now = _kinds(old), _kinds(wanted)
    starts_over = was != now and (load.starts_over or not planner.has_value(old))
    are_akin = was == now or (was[0] == now[0] and any({was[1], now[1]} <= family for family in _FAMILIES))
    if starts_over and not (are_akin and old.is_used):
        return Retyped(old, replace(wanted, is_required=old.is_required), widens=False)
    if old.held is None or wanted.held is None or not are_akin:
        if was[1] == "json":
            return None
        raise cannot_hold(planner.table, old.name, old.sql, arrow_type)
    wider = planner.column_for(old.name, widened(old.held, wanted.held, roomy))
    if wider.sql == old.sql or all(exactly(each, old.held).null_count == each.null_count for each in values):
        return None
    leaf = element_type(wider.held)
    if kind(leaf) == "string" or (kind(leaf) == "decimal" and planner.has_value(old, leaf.precision - leaf.scale)):
        return Retyped(old, wanted, widens=False) if load.starts_over else None
    return Retyped(old, replace(wider, is_required=old.is_required), widens=True)


def _kinds(column: Column) -> tuple[bool, str]:
    """Whether it holds lists, and of what kind its values or their items are."""
    if column.held is None:
        return False, column.sql
    return kind(column.held) == "list", kind(element_type(column.held))
