"""Which envelopes are open. The DLQ only grows, so this is kept in the state, and commits with the target."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from enum import StrEnum
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field

from faucet_dagster.core.stored import Stored
from faucet_dagster.core.values.arrays import flags, no_rows
from faucet_dagster.engine.quarantine.envelope import ENVELOPE_SCHEMA, now_ms

ADDRESS = ("run_id", "record_index", "ts_ms")
"""The columns of an envelope by which it is opened and closed."""
DISCARDS_KEPT = 100


class Closure(StrEnum):
    REPLAYED = "replayed"
    DISCARDED = "discarded"
    SUPERSEDED = "superseded"
    EXPIRED = "expired"
    ERASED = "erased"


class Discard(Stored):
    at: datetime
    by: str
    reason: str
    envelopes: int


class _Remainder(Stored):
    """Of a run's envelopes up to the record `through`, only those in `open` are. None is later than `last_ms`."""

    through: int
    last_ms: int
    open: bytes


class DlqState(Stored):
    """No envelope dated before `before_ms` is open, and none is dated after `last_ms`.

    From `keyed_since_ms` on, every run has closed the envelopes that its rows superseded by `key`. `undone` are
    the spans of time, first and last, whose commits the target has lost.
    """

    before_ms: int = 0
    last_ms: int = 0
    runs: dict[str, _Remainder] = Field(default_factory=dict)
    key: tuple[str, ...] = ()
    keyed_since_ms: int = 0
    undone: tuple[tuple[int, int], ...] = ()
    open: int = 0
    closed: dict[Closure, int] = Field(default_factory=dict)
    discards: tuple[Discard, ...] = ()

    @property
    def may_have_open(self) -> bool:
        return self.last_ms >= self.before_ms

    def is_open(self, envelopes: pa.RecordBatch) -> NDArray[np.bool_]:
        is_open = flags(pc.greater_equal(envelopes["ts_ms"], self.before_ms)).copy()
        indexes, times = envelopes["record_index"].to_numpy(), envelopes["ts_ms"].to_numpy()
        for first, last in self.undone:
            is_open &= (times < first) | (times > last)
        for run_id, rows in _by_run(envelopes):
            if left := self.runs.get(run_id):
                is_open[rows] &= (indexes[rows] > left.through) | np.isin(indexes[rows], _unpacked(left.open))
        return is_open

    def for_run(self, key: tuple[str, ...], *, replaces: bool) -> "DlqState":
        """As a run with that merge key leaves it, before any envelope of its own."""
        after_all = max(now_ms(), self.last_ms + 1, self.before_ms)
        changes: dict[str, object] = {}
        if replaces:
            counts = Counter(self.closed) + Counter({Closure.SUPERSEDED: self.open})
            changes |= {"before_ms": after_all, "runs": {}, "open": 0, "closed": dict(counts)}
        if key != self.key:
            changes |= {"key": key, "keyed_since_ms": after_all}
        return self.model_copy(update=changes)

    @property
    def earliest_ms(self) -> int:
        """A clock that runs behind must not date a new envelope into the past that is closed."""
        return max(self.before_ms, self.keyed_since_ms, self.last_ms + 1)

    def undoing(self, lost: "DlqState") -> "DlqState":
        """For a target that was put back to this. The rows of the envelopes that came since will be read again."""
        if lost.last_ms <= self.last_ms:
            return self
        undone = (*self.undone, (self.last_ms + 1, lost.last_ms))
        return self.model_copy(update={"undone": undone, "last_ms": lost.last_ms})

    def with_envelopes(self, envelopes: pa.RecordBatch) -> "DlqState":
        last_ms = max(self.last_ms, pc.max(envelopes["ts_ms"]).as_py())
        return self.model_copy(update={"last_ms": last_ms, "open": self.open + len(envelopes)})

    def closing(self, opened: pa.RecordBatch, closed: Mapping[Closure, NDArray[np.bool_]]) -> "DlqState":
        """`opened` has the addresses of all the open envelopes, and `closed` marks those that now are not."""
        stays = ~np.any([np.zeros(len(opened), bool), *closed.values()], axis=0)
        if stays.all():
            return self
        indexes, times = opened["record_index"].to_numpy(), opened["ts_ms"].to_numpy()
        runs = dict(self.runs)
        for run_id, rows in _by_run(opened):
            if not stays[rows].all():
                before = runs.get(run_id, _Remainder(through=-1, last_ms=0, open=b""))
                through, last_ms = max(before.through, indexes[rows].max()), max(before.last_ms, times[rows].max())
                runs[run_id] = _Remainder(through=through, last_ms=last_ms, open=_packed(indexes[rows][stays[rows]]))
        last_ms = max(self.last_ms, int(times.max()))
        before_ms = int(times[stays].min()) if stays.any() else last_ms + 1
        counts = Counter(self.closed) + Counter({closure: int(rows.sum()) for closure, rows in closed.items()})
        runs = {run_id: left for run_id, left in runs.items() if left.last_ms >= before_ms}
        return self.model_copy(
            update={
                "before_ms": before_ms,
                "last_ms": last_ms,
                "runs": runs,
                "open": int(stays.sum()),
                "closed": dict(counts),
            }
        )

    def with_discard(self, discard: Discard) -> "DlqState":
        return self.model_copy(update={"discards": (*self.discards, discard)[-DISCARDS_KEPT:]})


def addresses(batches: Iterable[pa.RecordBatch]) -> pa.RecordBatch:
    nothing = no_rows(ENVELOPE_SCHEMA)
    return pa.concat_batches([envelopes.select(ADDRESS) for envelopes in chain([nothing], batches)])


def _by_run(envelopes: pa.RecordBatch) -> Iterator[tuple[str, NDArray[np.intp]]]:
    runs = envelopes["run_id"].dictionary_encode()
    codes = runs.indices.to_numpy()
    order = np.argsort(codes, kind="stable")
    return zip(runs.dictionary.to_pylist(), np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=False)


def _packed(indexes: NDArray[np.int64]) -> bytes:
    return zlib.compress(np.diff(np.sort(indexes), prepend=0).astype("<i8").tobytes())


def _unpacked(packed: bytes) -> NDArray[np.int64]:
    return np.cumsum(np.frombuffer(zlib.decompress(packed), "<i8"))
