"""Tells the rows at a cursor's edge apart by digests, so that state holds none of their values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.batch import Batch, CameAs
from faucet_dagster.core.digest import Digests, short_digests
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import kind
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.core.values.spell import to_json
from faucet_dagster.engine.increments.bookmark import RowDigests
from faucet_dagster.guardrails.masking.actions import NO_KEY, fingerprint

DIGEST_BYTES = 10
NO_DIGESTS: Digests = np.empty(0, f"S{DIGEST_BYTES}")


@dataclass(frozen=True)
class RowIdentity:
    """Which folded `columns` make a row the row that it is: with none, all but those `ignored`."""

    columns: tuple[str, ...] | None
    ignored: Collection[str]
    salt: str
    key: str | None = field(repr=False)

    def digests(self, batch: Batch) -> Digests:
        """One for each record."""
        pieces = [
            pc.binary_join_element_wise(name, _spelt(values, CameAs.of(column)), "\0")
            for name, column, values in sorted(self._parts(batch.rows), key=lambda part: part[0])
        ]
        texts = pc.binary_join_element_wise(pa.repeat("", batch.rows.num_rows), *pieces, "\0", null_handling="skip")
        broken = pa.array([record.text or record.message for record in batch.unreadable], pa.string())
        offsets = np.append(batch.row_offsets, [record.offset for record in batch.unreadable])
        digests = short_digests(pa.concat_arrays([texts, broken]), self.salt + (self.key or ""), DIGEST_BYTES)
        return digests[np.argsort(offsets)]

    def is_whole(self, rows: pa.RecordBatch) -> NDArray[np.bool_]:
        """Marks the rows that have a value in each of its columns."""
        filled = {name: np.zeros(rows.num_rows, bool) for name in self.columns or ()}
        for name, _, values in self._parts(rows):
            filled[name] |= flags(values.is_valid())
        return np.asarray(np.all(list(filled.values()), axis=0))

    def marks(self, digests: Digests) -> RowDigests:
        return RowDigests(
            columns=self.columns, key_fingerprint=fingerprint(self.key), digests=np.sort(digests).tobytes()
        )

    def behind(self, marks: RowDigests) -> "RowIdentity":
        """The one with which those were made."""
        if marks.key_fingerprint not in (NO_KEY, fingerprint(self.key)):
            raise ConfigError(
                "the bookmark was made under another masking key. Restore that key, or run once with --full-refresh.",
                at=("masking", "key"),
            )
        return RowIdentity(
            marks.columns, self.ignored, self.salt, None if marks.key_fingerprint == NO_KEY else self.key
        )

    def _parts(self, rows: pa.RecordBatch) -> Sequence[tuple[str, pa.Field, pa.Array]]:
        parts = zip(map(fold, rows.schema.names), rows.schema, rows.columns, strict=True)
        wanted = None if self.columns is None else set(self.columns)
        return [part for part in parts if (part[0] not in self.ignored if wanted is None else part[0] in wanted)]


def _spelt(values: pa.Array, came_as: CameAs) -> pa.StringArray:
    """A column's type may change from run to run, as when a new row widens it. An old row's text must not."""
    if came_as is CameAs.JSON:
        return values
    texts = to_json(values)
    if kind(values.type) in ("decimal", "float", "json"):
        texts = pc.replace_substring_regex(texts, r"^(-?[0-9]+)(?:\.0+|(\.[0-9]*[1-9])0+)$", r"\1\2")
    elif kind(values.type) == "timestamp":
        texts = pc.replace_substring(texts, 'T00:00:00"', '"')
    return pc.ascii_trim(texts, '"')


class LoadedRows:
    """Rows that are loaded. Each excuses one row with its digest, so that of equal rows only the new ones load."""

    def __init__(self, identity: RowIdentity, marks: RowDigests) -> None:
        self.identity = identity
        self._digests, self._left = np.unique(np.frombuffer(marks.digests, NO_DIGESTS.dtype), return_counts=True)

    @property
    def unmet(self) -> Digests:
        return np.repeat(self._digests, self._left)

    def meet(self, digests: Digests) -> NDArray[np.bool_]:
        """Marks those that were expected."""
        places = np.minimum(np.searchsorted(self._digests, digests), len(self._digests) - 1)
        order = np.argsort(digests, kind="stable")
        earlier_twins = np.empty(len(digests), np.int64)
        earlier_twins[order] = np.arange(len(digests)) - np.searchsorted(digests[order], digests[order])
        met: NDArray[np.bool_] = (self._digests[places] == digests) & (earlier_twins < self._left[places])
        np.subtract.at(self._left, places[met], 1)
        return met
