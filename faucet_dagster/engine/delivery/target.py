"""Where the good rows end. Those that the sink refuses go on to the DLQ."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.protocol import Feature, Load, Staging, WriteMode
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import RunError, located
from faucet_dagster.core.values.arrays import only
from faucet_dagster.core.values.convert import convert
from faucet_dagster.engine.delivery.good_rows import GoodRows, PositionedRows
from faucet_dagster.engine.delivery.quarantining import Quarantine
from faucet_dagster.engine.judged import Judged
from faucet_dagster.guardrails.types.stage import Records


class Target:
    """Counts the `good` rows that it is given, those `staged` (the last of each merge key), and those `refused`.

    `kept` spools the rows, for a merge and for a sink that may refuse some. `load` says how tombstones are marked.
    """

    def __init__(
        self, staging: Staging, schema: pa.Schema, key: Sequence[str], kept: GoodRows | None, load: Load | None = None
    ) -> None:
        self._staging = staging
        self._load = load
        self._schema = schema
        self._key = key
        self._kept = kept
        self.good = 0
        self.staged = 0
        self.refused = 0

    def write(self, judged: Sequence[Judged], records: Records) -> None:
        """The good rows of one stretch of the input, in its order."""
        parts = [
            self._placed(each, records).filter(good) for each in judged if (good := pc.invert(each.bad)).true_count
        ]
        if parts:
            self.add(reduce(PositionedRows.merged_with, parts))

    def add(self, placed: PositionedRows) -> None:
        self.good += len(placed.rows)
        if self._kept:
            self._kept.write(placed)
        if not self._key:
            self._stage(placed.rows)

    def prepare(self, quarantine: Quarantine, held: Sequence[pa.RecordBatch] = ()) -> None:
        """`held` are the target's own rows that outlast a replace. They are not of the input, so no count has them."""
        if self._kept and self._key:
            self._kept.keep_last()
            for good in self._outgoing():
                self._stage(self._marked(good))
        with located("sink"):
            for rows in held:
                self._staging.write(rows)
            why_refused = {row: refusal.message for refusal in self._staging.prepare() for row in refusal.rows}
            if why := next((message for row, message in why_refused.items() if row >= self.staged), None):
                raise RunError(f"a row that is held would be lost, as {why}. Write to another target.")
        if why_refused:
            self._quarantine_refused(why_refused, quarantine)
        if self._starts_over and self._key:
            self.staged += sum(good.is_tombstone.true_count for good in self._kept or ())

    def keys(self) -> Iterator[tuple[pa.StringArray, pa.Int64Array]]:
        """The merge keys that it was given, with their places in the input."""
        return self._kept.keys() if self._kept else iter(())

    @property
    def _starts_over(self) -> bool:
        return self._load is not None and self._load.mode is WriteMode.REPLACE

    def _placed(self, judged: Judged, records: Records) -> PositionedRows:
        if not self._schema.names:
            raise RunError("no column is left to write. Check the transforms, and that the input's records have keys.")
        columns = [_fitted(judged.page.columns[each.name].values, each.type) for each in self._schema]
        rows, positions = pa.RecordBatch.from_arrays(columns, schema=self._schema), judged.page.positions
        cursors = records.cursors_at(positions) if self._kept else pa.nulls(len(positions), pa.string())
        return PositionedRows(rows, positions, cursors, pa.repeat(judged.are_tombstones, len(positions)))

    def _quarantine_refused(self, why_refused: Mapping[int, str], quarantine: Quarantine) -> None:
        """The sink names them by their places among the staged rows."""
        refused, start = np.array(sorted(why_refused), np.int64), 0
        for good in self._outgoing():
            is_refused = np.isin(np.arange(start, start + len(good.rows)), refused)
            if is_refused.any():
                messages = [why_refused[start + row] for row in np.flatnonzero(is_refused).tolist()]
                quarantine.write_refused(good.filter(pa.array(is_refused)), messages)
            start += len(good.rows)
        self.refused = len(why_refused)

    def _outgoing(self) -> Iterator[PositionedRows]:
        """Where no old row stays, a tombstone has done its work by being the last with its key."""
        return (good.filter(pc.invert(good.is_tombstone)) if self._starts_over else good for good in self._kept or ())

    def _marked(self, good: PositionedRows) -> pa.RecordBatch:
        if self._load and self._load.tombstones:
            alive, columns = pc.invert(good.is_tombstone), zip(self._schema.names, good.rows.columns, strict=True)
            arrays = [values if name in self._key else only(values, alive) for name, values in columns]
            return pa.RecordBatch.from_arrays([*arrays, good.is_tombstone], schema=self._load.schema)
        if good.is_tombstone.true_count:
            cure = "Use one that can, such as postgres, duckdb or iceberg."
            raise RunError(
                f"the input has a tombstone, and this sink cannot {Feature.TOMBSTONES}. {cure}", at=("sink",)
            )
        return good.rows

    def _stage(self, rows: pa.RecordBatch) -> None:
        with located("sink"):
            self._staging.write(rows)
        self.staged += rows.num_rows


def _fitted(values: pa.Array, arrow_type: pa.DataType) -> pa.Array:
    """The types differ only where drift keeps a new field of a struct out of the target."""
    return values if values.type == arrow_type else convert(values, CameAs.TYPED, arrow_type, declared=False).values
