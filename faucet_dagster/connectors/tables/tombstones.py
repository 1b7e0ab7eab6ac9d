"""Tells the rows of a load that delete from those that are written."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from faucet_dagster.connectors.protocol import Load
from faucet_dagster.connectors.writing.widening import matches
from faucet_dagster.core.bits import Flags
from faucet_dagster.core.values.arrays import flags


def tombstone_flags(rows: pa.RecordBatch, tombstones: str | None) -> Flags:
    return np.zeros(len(rows), bool) if tombstones is None else flags(rows.column(tombstones))


def without_flag(load: Load) -> Load:
    """The load without the column that flags its tombstones."""
    if load.tombstones is None:
        return load
    return replace(load, schema=load.schema.remove(load.schema.names.index(load.tombstones)), tombstones=None)


def key_only(load: Load) -> Load:
    places = matches(list(load.key), load.schema.names)
    fields = [load.schema.field(place) for place in places if place is not None]
    return replace(load, schema=pa.schema(fields), tombstones=None)


def for_existing_table(load: Load, batches: Iterable[pa.RecordBatch]) -> Load:
    """The columns that such a table must have. A load that only deletes says nothing of those beside its key."""
    only_deletes = load.tombstones and all(tombstone_flags(rows, load.tombstones).all() for rows in batches)
    return key_only(load) if only_deletes else without_flag(load)
