"""Stages a merge's rows and its tombstones apart, so that no rule for a row ever sees a tombstone."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from faucet_dagster.connectors.protocol import Load, Refusal, Staging
from faucet_dagster.connectors.tables.tombstones import key_only, tombstone_flags, without_flag


class SplitStaging:
    """Sends rows to `rows`, and tombstones to what `keys` makes. `rows` is prepared last, to mark the load whole."""

    def __init__(self, load: Load, rows: Staging, keys: Callable[[Load], Staging]) -> None:
        self._load = load
        self._rows = rows
        self._new_keys = keys
        self._keys: Staging | None = None
        self._marks = [np.zeros(0, bool)]

    def write(self, rows: pa.RecordBatch) -> None:
        marks = tombstone_flags(rows, self._load.tombstones)
        self._marks.append(marks)
        self._rows.write(rows.select(without_flag(self._load).schema.names).filter(pa.array(~marks)))
        if marks.any():
            load = key_only(self._load)
            self._keys = self._keys or self._new_keys(load)
            self._keys.write(rows.select(load.schema.names).filter(pa.array(marks)))

    def prepare(self) -> Sequence[Refusal]:
        marks = np.concatenate(self._marks)
        sides = (self._keys.prepare() if self._keys else (), marks), (self._rows.prepare(), ~marks)
        return [
            Refusal(np.flatnonzero(chosen)[list(refusal.rows)].tolist(), refusal.message)
            for refusals, chosen in sides
            for refusal in refusals
        ]
