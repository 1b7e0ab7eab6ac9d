"""Remembers the values of a whole run in bounded memory."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.digest import short_digests
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.core.values.spell import to_text

Digests = NDArray[np.uint64]
"""Two rows: the first halves, by which they are sorted, and the second halves. Numbers compare faster than bytes."""

MAX_IN_MEMORY = 1_000_000
_LONGEST_MERGED = 100_000
_RANGES = np.arange(1, 16, dtype=np.uint64) << 60


class SeenValues:
    """A set of 128 bits of each value's HMAC, under a key that dies with the run: what spills tells nothing."""

    def __init__(self, new_file: Callable[[], Path]) -> None:
        self._new_file = new_file
        self._key = secrets.token_hex(16)
        self._in_memory: list[Digests] = []
        self._spilled: list[Path] = []
        self._filter: _BloomFilter | None = None
        self.count = 0

    def repeats(self, values: pa.Array) -> pa.BooleanArray:
        """Marks each value that came before, in this page or an earlier one, and remembers the others."""
        repeated = flags(values.is_valid()).copy()
        if pa.types.is_floating(values.type):
            values = pc.add(values.cast(pa.float64()), 0.0)  # -0.0 equals 0.0, and is spelt otherwise.
        given = short_digests(to_text(values.drop_null()), self._key, 16).view(np.uint64).reshape(-1, 2).T.copy()
        first = _first_of_each(given)
        digests = given.take(first, 1)
        is_old = np.zeros(len(first), bool)
        doubtful = np.flatnonzero(self._filter.may_have(digests)) if self._filter else np.arange(len(first))
        wanted = digests.take(doubtful, 1)
        for run in self._runs() if wanted.size else ():
            is_old[doubtful[_are_in(run, wanted)]] = True
        self._remember(digests.compress(~is_old, 1))
        repeated[np.flatnonzero(repeated)[first[~is_old]]] = False
        return pa.array(repeated)

    def _runs(self) -> Iterator[Digests]:
        yield from self._in_memory
        for path in self._spilled:
            # Mapped anew each time, so that what was read of it does not stay in memory.
            yield np.asarray(np.memmap(path, np.uint64, "r")).reshape(2, -1)

    def _remember(self, digests: Digests) -> None:
        """Adds a sorted run. Short ones are merged, so that there are few to search."""
        if not digests.size:
            return
        self.count += digests.shape[1]
        if self._filter:
            self._filter.add(digests)
        runs = self._in_memory
        runs.append(digests)
        while len(runs) > 1 and runs[-2].size < 2 * runs[-1].size and runs[-2].shape[1] < _LONGEST_MERGED:
            runs[-2:] = [_merged(runs[-2:])]
        if sum(run.shape[1] for run in runs) >= MAX_IN_MEMORY:
            self._spill()

    def _spill(self) -> None:
        """Writes all to disk as one run, merged a range of digests at a time, so that no second copy is whole."""
        runs, self._in_memory = self._in_memory, []
        self._spilled.append(self._new_file())
        half_size, written = sum(run[0].nbytes for run in runs), 0
        with self._spilled[-1].open("wb") as file:
            for parts in zip(*(np.hsplit(run, np.searchsorted(run[0], _RANGES)) for run in runs), strict=True):
                merged = _merged(parts)
                for number, half in enumerate(merged):
                    file.seek(number * half_size + written)
                    file.write(half.data)
                written += merged[0].nbytes
        if not self._filter:
            self._filter = _BloomFilter()
            for run in runs:
                self._filter.add(run)


class _BloomFilter:
    """16 MB that tell of most new values that they are new, so that the disk is spared. A digest marks one word."""

    _WORD_BITS = 21

    def __init__(self) -> None:
        self._words = np.zeros(1 << self._WORD_BITS, np.uint64)

    def add(self, digests: Digests) -> None:
        np.bitwise_or.at(self._words, *self._marks(digests))

    def may_have(self, digests: Digests) -> NDArray[np.bool_]:
        places, bits = self._marks(digests)
        return np.asarray(self._words[places] & bits == bits)

    def _marks(self, digests: Digests) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
        bits = np.zeros(digests.shape[1], np.uint64)
        for shift in range(0, 30, 6):
            bits |= np.uint64(1) << (digests[1] >> shift & 63)
        return (digests[0] >> 64 - self._WORD_BITS).astype(np.intp), bits


def _merged(runs: Sequence[Digests]) -> Digests:
    digests = np.concatenate(runs, axis=1)
    return digests.take(np.argsort(digests[0], kind="stable"), 1)


def _first_of_each(digests: Digests) -> NDArray[np.intp]:
    """Where each distinct one first stands, in the order of the digests."""
    if not digests.size:
        return np.empty(0, np.intp)
    order = np.argsort(digests[0])
    differs = np.diff(digests.take(order, 1)) != 0
    if (differs[1] & ~differs[0]).any():  # Two share their first half, once in a great while.
        order = np.lexsort(digests[::-1])
        differs = np.diff(digests.take(order, 1)) != 0
    return np.minimum.reduceat(order, np.flatnonzero(np.append(True, differs[0] | differs[1])))


def _are_in(run: Digests, wanted: Digests) -> NDArray[np.bool_]:
    found = np.zeros(wanted.shape[1], bool)
    sought, places = np.arange(len(found)), np.searchsorted(run[0], wanted[0])
    while len(sought):
        is_alike = (places < run.shape[1]) & (run[0].take(places, mode="clip") == wanted[0, sought])
        sought, places = sought[is_alike], places[is_alike]
        found[sought] = is_same = run[1, places] == wanted[1, sought]
        sought, places = sought[~is_same], places[~is_same] + 1
    return found
