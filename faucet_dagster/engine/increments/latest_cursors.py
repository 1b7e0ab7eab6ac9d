"""Keeps a row that turns up late from overwriting a newer one with its merge key, which an earlier run has loaded."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.batch import Batch
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.engine.increments.cursor_values import of_records
from faucet_dagster.engine.increments.row_digests import NO_DIGESTS, RowIdentity


class LatestCursors:
    """The highest cursor of each `key` among the `loaded` records. It is held in memory only."""

    def __init__(self, key: RowIdentity, loaded: Iterable[Batch]) -> None:
        self._key = key
        digests, cursors = [NO_DIGESTS], []
        for batch in loaded:
            batch = batch.only(flags(of_records(batch).is_valid()))
            batch = batch.only(key.is_whole(batch.rows))
            if len(batch):
                digests.append(key.digests(batch))
                cursors.append(batch.cursors)
        values = pa.concat_arrays(cursors) if cursors else pa.nulls(0, pa.int64())
        highest_first = pc.array_sort_indices(values, order="descending").to_numpy()
        self._digests, first = np.unique(np.concatenate(digests)[highest_first], return_index=True)
        self._cursors = values.take(highest_first[first])
        self._high = pc.max(values)

    def outdates(self, batch: Batch) -> NDArray[np.bool_]:
        """Marks the records that a loaded one with their key is ahead of."""
        cursors, is_outdated = of_records(batch), np.zeros(len(batch), bool)
        if len(self._digests) and cursors.null_count < len(cursors):
            is_late = flags(pc.less(cursors, self._high).fill_null(False))
            if len(late := batch.only(is_late)):
                digests = self._key.digests(late)
                places = np.minimum(np.searchsorted(self._digests, digests), len(self._digests) - 1)
                is_behind = flags(pc.less(late.cursors, self._cursors.take(places)))
                is_outdated[is_late] = (self._digests[places] == digests) & is_behind
        return is_outdated
