"""Many texts as one, so that they are searched together. Every place is a count of bytes."""

import re
from functools import cached_property
from itertools import chain
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.bits import Flags, Positions
from faucet_dagster.core.values.arrays import between, bounds_of, concat, flags, text_bytes

# At most this many characters stand between two digits of a finding, or of what its pattern looks at.
_WIDEST_GAP = 2
_BREAK = "\n" * (_WIDEST_GAP + 1)


class Places(NamedTuple):
    """Ranges of bytes, each from its start up to its end."""

    starts: Positions
    ends: Positions

    def at(self, chosen: Positions | Flags) -> "Places":
        return Places(self.starts[chosen], self.ends[chosen])

    def holding(self, others: "Places") -> Positions:
        """For each of the others, the one of these that holds it whole, or -1. These are in order, and apart."""
        before = np.searchsorted(self.starts, others.starts, "right") - 1
        return np.where(others.ends <= np.append(self.ends, -1)[before], before, -1)


NOWHERE = Places(np.empty(0, np.intp), np.empty(0, np.intp))


def joined(places: list[Places]) -> Places:
    return Places(*map(np.concatenate, zip(NOWHERE, *places, strict=True)))


class JoinedTexts:
    """The texts, of which none is null, each with a break after it that no pattern can see across."""

    def __init__(self, texts: pa.StringArray) -> None:
        padded = concat(texts, _BREAK)
        self.data = text_bytes(padded)
        self._starts = bounds_of(padded)[:-1]

    def cut(self, places: Places) -> pa.StringArray:
        return between(pa.py_buffer(self.data), *places)

    def moved(self, places: Places, origins: Positions) -> tuple[Places, Positions]:
        """The same places where each text starts at its origin, and the text that holds each."""
        rows = np.searchsorted(self._starts, places.starts, "right") - 1
        shifts = origins[rows] - self._starts[rows]
        return Places(places.starts + shifts, places.ends + shifts), rows

    def matches(self, pattern: re.Pattern[str], rough: str, within: Places) -> Places:
        """What the pattern's group `found` catches `within` those places.

        Python's `re` can look around a match, as RE2 cannot. It is slow, so it gets only what matches `rough`.
        """
        if not len(within.starts):
            return NOWHERE
        texts = self.cut(within)
        is_candidate = pc.match_substring_regex(texts, rough)
        if not is_candidate.true_count:
            return NOWHERE
        candidates = JoinedTexts(texts.filter(is_candidate))
        spans = map(methodcaller("span", "found"), pattern.finditer(str(candidates.data.data, "utf-8")))
        found = np.fromiter(chain.from_iterable(spans), np.intp)
        found = candidates.in_bytes(found[found >= 0])
        return candidates.moved(Places(found[::2], found[1::2]), within.starts[flags(is_candidate)])[0]

    @cached_property
    def digit_runs(self) -> Places:
        edges = np.flatnonzero(np.diff(self.data - np.uint8(ord("0")) < 10, prepend=False))
        return Places(edges[::2], edges[1::2])

    @cached_property
    def numbers(self) -> Places:
        """Runs of digits that stand close together, with a `(` or `+` before the first."""
        starts, ends = self.digit_runs
        if not len(starts):
            return NOWHERE
        is_apart = self.in_characters(starts[1:]) - self.in_characters(ends[:-1]) > _WIDEST_GAP
        starts, ends = starts[np.append(True, is_apart)], ends[np.append(is_apart, True)]
        before = self.data[starts - 1]
        return Places(starts - ((before == ord("(")) | (before == ord("+"))), ends)

    def words_at(self, offsets: Positions) -> Places:
        """What stands between the spaces around those bytes, which are in order. Each word comes once."""
        if not len(offsets):
            return NOWHERE
        after = np.searchsorted(self._spaces, offsets)
        after = after[np.diff(after, prepend=0) > 0]
        return Places(self._spaces[after - 1] + 1, self._spaces[after])

    def code_points(self) -> NDArray[np.uint8 | np.uint32]:
        if not len(self._continuations):
            return self.data
        return np.frombuffer(str(self.data.data, "utf-8").encode("utf-32-le"), "<u4")

    def in_characters(self, offsets: Positions) -> Positions:
        return offsets - np.searchsorted(self._continuations, offsets)

    def in_bytes(self, characters: Positions) -> Positions:
        begun = self._continuations - np.arange(len(self._continuations))
        return characters + np.searchsorted(begun, characters, "right")

    @cached_property
    def _spaces(self) -> Positions:
        return np.append(-1, np.flatnonzero(self.data <= ord(" ")))

    @cached_property
    def _continuations(self) -> Positions:
        """The bytes that start no character."""
        return np.flatnonzero(self.data & 0xC0 == 0x80)
