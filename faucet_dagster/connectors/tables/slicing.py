"""Finds a load's slice in a table."""

from collections.abc import Sequence

import pyarrow as pa

from faucet_dagster.connectors.protocol import Load
from faucet_dagster.connectors.slices import Point
from faucet_dagster.connectors.tables.names import literal
from faucet_dagster.connectors.writing.widening import matches
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import kind


def slice_place(load: Load, names: Sequence[str]) -> int | None:
    """The index of the slice's column among some names."""
    return matches([load.slice.column], list(names))[0] if load.slice else None


def came_as(load: Load) -> pa.DataType | None:
    """The type of the slice's column in the load, if it has one."""
    place = slice_place(load, load.schema.names)
    return None if place is None or kind(load.schema.types[place]) == "null" else load.schema.types[place]


def refuse_unsliced(load: Load, table: object) -> None:
    """Refuses rows that lack the slice's column, as no later run could replace them."""
    if load.slice and came_as(load) is None:
        raise RunError(
            f"cannot write {table}: the rows lack the column '{load.slice.column}', which tells their partition. "
            "Keep it in any `select`, or name another."
        )


def spelt(point: Point) -> str:
    """A literal in standard SQL, which takes the type of the column that it is compared with."""
    return str(point) if isinstance(point, int) else literal(str(point))
