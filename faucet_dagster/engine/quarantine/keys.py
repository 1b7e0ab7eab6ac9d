"""Finds the envelopes that a later row with the same merge key has superseded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.names import FieldPath
from faucet_dagster.core.values.arrays import flags, no_rows
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.spell import to_json
from faucet_dagster.engine.quarantine.dlq_state import ADDRESS
from faucet_dagster.engine.quarantine.payloads import at_place, by_treatment, restored
from faucet_dagster.engine.quarantine.treatment import Treatment
from faucet_dagster.guardrails.masking.config import MaskingConfig
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.guardrails.masking.replay import finish_masking, scanning_masks
from faucet_dagster.transforms.config import Transform
from faucet_dagster.transforms.trace import Trace

_KEYED = pa.schema([("run_id", pa.string()), ("record_index", pa.int64()), ("ts_ms", pa.int64()), ("key", pa.string())])


def key_texts(columns: Iterable[pa.Array]) -> pa.StringArray:
    """One text for each row's key, and null where a part of it is."""
    return pc.binary_join_element_wise(*map(to_json, columns), ",")


@dataclass(frozen=True)
class KeyReader:
    """Reads the merge key, whose columns have `types`, from payloads. `key_fingerprint` is today's."""

    types: Mapping[str, pa.DataType]
    trace: Trace
    transforms: Sequence[Transform]
    masking: MaskingConfig | None
    key_fingerprint: str | None

    def keyed(self, envelopes: pa.RecordBatch) -> pa.RecordBatch:
        """Each envelope's address, and its key if that can be told."""
        keys = pa.nulls(len(envelopes), pa.string())
        for treatment, rows in by_treatment(envelopes) if self.types else ():
            payloads = envelopes["payload"].storage.filter(rows)
            keys = pc.replace_with_mask(
                keys, rows, key_texts(self._values(payloads, treatment, name) for name in self.types)
            )
        return envelopes.select(ADDRESS).append_column("key", keys)

    def _values(self, payloads: pa.StringArray, treatment: Treatment, name: str) -> pa.Array:
        place = self._place(treatment, name)
        if place is None:
            return pa.nulls(len(payloads))
        values = restored(at_place(payloads, place), self.types[name], CameAs.TEXT, Form(), declared=False).values
        done = treatment.masks_at(place)
        if self.masking is None:
            return pa.nulls(len(values)) if done else values
        return finish_masking(
            name, values, done, scanning_masks(treatment.masks), self.masking, Coverage(self.masking, self.trace)
        )

    def _place(self, treatment: Treatment, name: str) -> FieldPath | None:
        is_known = treatment.leads_to(self.transforms)
        place = treatment.place_of(self.trace.outputs[name], self.trace) if is_known else (name,)
        same_key = treatment.key_fingerprint == self.key_fingerprint
        return place if place and (same_key or not treatment.masks_at(place)) else None


def joined(keyed: Iterable[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.concat_batches([no_rows(_KEYED), *keyed])


def superseded(
    keyed: pa.RecordBatch, run_id: str, rows: Iterable[tuple[pa.StringArray, pa.Int64Array]]
) -> NDArray[np.bool_]:
    """Marks each envelope whose key comes again: in a later envelope, or in a later one of that run's good `rows`."""
    keys = keyed["key"].dictionary_encode()
    if not len(keys.dictionary):
        return np.zeros(len(keyed), bool)
    has_key, codes = flags(keys.is_valid()), keys.indices.fill_null(0).to_numpy()
    indexes, is_of_run = keyed["record_index"].to_numpy(), flags(pc.equal(keyed["run_id"], run_id))

    runs = keyed["run_id"].dictionary_encode().indices.to_numpy()
    run_times = np.zeros(runs.max() + 1, np.int64)
    np.maximum.at(run_times, runs, keyed["ts_ms"].to_numpy())
    rank = np.argsort(np.lexsort((indexes, runs, run_times[runs], is_of_run)))
    last_envelope = np.full(len(keys.dictionary), -1)
    np.maximum.at(last_envelope, codes[has_key], rank[has_key])

    last_row = np.full(len(keys.dictionary), -1)
    for texts, positions in _gathered(rows, len(keys.dictionary)):
        found = pc.index_in(texts, keys.dictionary)
        np.maximum.at(last_row, found.drop_null().to_numpy(), positions.filter(found.is_valid()).to_numpy())
    is_later: NDArray[np.bool_] = (last_envelope[codes] > rank) | (last_row[codes] > np.where(is_of_run, indexes, -1))
    return has_key & is_later


def _gathered(rows: Iterable[tuple[pa.Array, pa.Array]], size: int) -> Iterator[Iterator[pa.Array]]:
    """Each look-up hashes all the envelopes' keys anew, so it is given as many rows at once."""
    pieces, count = [], 0
    for piece in rows:
        pieces.append(piece)
        count += len(piece[0])
        if count >= size:
            yield map(pa.concat_arrays, zip(*pieces, strict=True))
            pieces, count = [], 0
    if pieces:
        yield map(pa.concat_arrays, zip(*pieces, strict=True))
