"""Decides the schema that a table has after a load."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import pyarrow as pa
from pyiceberg import types as ice
from pyiceberg.schema import Schema, index_by_id
from pyiceberg.table.metadata import TableMetadata

from faucet_dagster.connectors.protocol import Load
from faucet_dagster.connectors.systems.iceberg.tables import MADE_BY_US
from faucet_dagster.connectors.systems.iceberg.types import Layout, arrow_parts, parts, primitive, storable
from faucet_dagster.connectors.writing.fitting import MisfitError
from faucet_dagster.connectors.writing.row_fitter import can_take
from faucet_dagster.connectors.writing.widening import matches, roomy, widened_fields
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import kind, type_name

_PROMOTIONS = {(ice.IntegerType(), ice.LongType()), (ice.FloatType(), ice.DoubleType())}


@dataclass(frozen=True)
class Change:
    """`places` has the column of `new` that takes each column of the load."""

    old: Layout
    new: Layout
    places: list[int]
    is_ours: bool

    @classmethod
    def none(cls, metadata: TableMetadata) -> "Change":
        return cls(Layout.of(metadata), Layout.of(metadata), [], _is_ours(metadata))

    @cached_property
    def retired(self) -> set[int]:
        """The ids of fields that come back under another id. Files that have values in them must be written again."""
        return set(index_by_id(self.old.schema)) - set(index_by_id(self.new.schema))

    @property
    def cure(self) -> str:
        other = (
            "rebuild the table with --full-refresh" if self.is_ours else "alter the column (--full-refresh keeps it)"
        )
        return f"Give it the column's type with a `cast` transform, or {other}."


def change_for(load: Load, metadata: TableMetadata, table: object) -> Change:
    """A table of the user's gains columns, and keeps the types of those it has."""
    old, is_ours = Layout.of(metadata), _is_ours(metadata)
    held = [] if is_ours and load.starts_over else old.arrow
    given = [_storable(column, table) for column in load.schema]
    arrow = pa.schema(widened_fields(held, given, _wider if is_ours else lambda was, now: was))
    fields = _Evolution(count(metadata.last_column_id + 1)).fields(old.schema.fields, list(arrow))
    try:
        schema = Schema(*fields, identifier_field_ids=old.schema.identifier_field_ids)
    except ValueError:
        raise RunError(f"cannot write {table}: a column has the dotted name of a nested field. Rename one.") from None
    places = [place for place in matches(load.schema.names, arrow.names) if place is not None]
    change = Change(old, Layout.holding(schema, arrow), places, is_ours)
    for column, place in zip(load.schema, places, strict=True):
        if not can_take(arrow[place].type, column.type):
            raise RunError(
                f"cannot write {table}: its column '{arrow[place].name}' ({type_name(arrow[place].type)}) cannot "
                f"hold a {type_name(column.type)}. {change.cure}"
            )
    for place, own in enumerate(schema.fields):
        if own.required and own.write_default is None and place not in places:
            raise RunError(f"cannot write {table}: its column '{own.name}' is required. Add it, with `derive`.")
    return change


def _is_ours(metadata: TableMetadata) -> bool:
    """Partitions, a sort order and identifier fields go by field id, so with any of them a field must keep its own."""
    relies_on_ids = any(spec.fields for spec in metadata.partition_specs) or any(
        by.fields for by in metadata.sort_orders
    )
    return MADE_BY_US in metadata.properties and not relies_on_ids and not metadata.schema().identifier_field_ids


def _storable(column: pa.Field, table: object) -> pa.Field:
    try:
        return pa.field(column.name, storable(column.type))
    except MisfitError:
        raise RunError(
            f"cannot write {table}: Iceberg has no type for the column '{column.name}' ({type_name(column.type)}). "
            "Make it a string with a `cast` transform, or `drop` it."
        ) from None


def _wider(old: pa.DataType, new: pa.DataType) -> pa.DataType:
    wider = roomy(old, new)
    return old if wider == old else storable(wider)


@dataclass(frozen=True)
class _Evolution:
    """Keeps each field's id, its doc and whether it is required, unless Iceberg cannot promote its type."""

    ids: Iterator[int]

    def fields(self, olds: tuple[ice.NestedField, ...], wanted: list[pa.Field]) -> list[ice.NestedField]:
        result = []
        for new, place in zip(wanted, matches([each.name for each in wanted], [old.name for old in olds]), strict=True):
            old = None if place is None else olds[place]
            kept = self._kept(old.field_type, new.type) if old else None
            if old and kept is not None:
                result.append(old.model_copy(update={"field_type": kept, "name": new.name}))
            else:
                result.append(
                    ice.NestedField(next(self.ids), new.name, self._fresh(new.type), doc=old.doc if old else None)
                )
        return result

    def _kept(self, old: ice.IcebergType, new: pa.DataType) -> ice.IcebergType | None:
        name = kind(new)
        if isinstance(old, ice.StructType):
            return ice.StructType(*self.fields(old.fields, list(new))) if name == "struct" else None
        if isinstance(old, ice.ListType | ice.MapType):
            if name != ("list" if isinstance(old, ice.ListType) else "map"):
                return None
            inner = [
                self._kept(was.field_type, now.type) for was, now in zip(parts(old), arrow_parts(new), strict=True)
            ]
            if any(each is None for each in inner):
                return None
            if isinstance(old, ice.ListType):
                return ice.ListType(old.element_id, inner[0], old.element_required)
            return ice.MapType(old.key_id, inner[0], old.value_id, inner[1], old.value_required)
        if new.num_fields:
            return None
        now = primitive(new)
        if isinstance(old, ice.DecimalType) and isinstance(now, ice.DecimalType):
            return now if now.scale == old.scale and now.precision >= old.precision else None
        return now if now == old or (old, now) in _PROMOTIONS else None

    def _fresh(self, new: pa.DataType) -> ice.IcebergType:
        match kind(new):
            case "struct":
                return ice.StructType(*self.fields((), list(new)))
            case "list":
                return ice.ListType(next(self.ids), self._fresh(new.value_type), False)
            case "map":
                keys, items = self._fresh(new.key_type), self._fresh(new.item_type)
                return ice.MapType(next(self.ids), keys, next(self.ids), items, False)
        return primitive(new)
