"""What a database says about a table, in the terms that all of them share."""

from dataclasses import dataclass

import pyarrow as pa

from faucet_dagster.core.types import MAX_DIGITS

OUR_COMMENT = "Made by faucet-dagster."


@dataclass(frozen=True)
class Column:
    name: str
    sql: str
    """Its type, as the database spells it."""
    held: pa.DataType | None
    """The type whose values it keeps exactly, or None if only the database can judge them."""
    cast: str = ""
    """Its type with no limit of `length` or `digits`."""
    length: int | None = None
    """The most characters in a text."""
    digits: int | None = None
    """The most digits after the point of a second."""
    is_ours: bool = True
    """Whether we made it. Only then may its type change, or the column go."""
    is_generated: bool = False
    is_identity: bool = False
    is_required: bool = False
    """Whether a null is sure to be refused."""
    is_used: bool = False
    """By a view, an index or a constraint."""


@dataclass(frozen=True)
class Existing:
    """A table that is there. It `has_rules` if it may refuse a row whose values its columns can hold."""

    columns: tuple[Column, ...]
    primary_key: tuple[str, ...]
    has_rules: bool = True
    refers_to_itself: bool = False
    is_view: bool = False


def decimal_type(precision: int, scale: int) -> pa.DataType:
    return (pa.decimal128 if precision <= MAX_DIGITS else pa.decimal256)(precision, scale)


def decimal_size(decimal: pa.DataType) -> tuple[int, int]:
    """The precision and the scale for SQL, where a scale is neither negative nor above the precision."""
    scale = max(decimal.scale, 0)
    return max(decimal.precision - decimal.scale, 0) + scale, scale
