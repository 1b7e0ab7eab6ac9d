"""Cuts pieces out of a column of texts, and puts others in their place."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from faucet_dagster.core.values.arrays import between, bounds_of, only, text_bytes
from faucet_dagster.guardrails.masking.joined_texts import Places, joined


def detector_field(detector: str | None) -> str:
    return f"detect:{detector or 'overlap'}"


def pieces(texts: pa.StringArray, places: Places) -> pa.StringArray:
    """The places are in the `text_bytes`, in order and apart."""
    return between(pa.py_buffer(text_bytes(texts)), *places)


def spliced(texts: pa.StringArray, changes: Sequence[tuple[Places, pa.StringArray]]) -> pa.StringArray:
    """Each change gives places in the `text_bytes`, and what comes there. None is empty, and no two overlap."""
    places = joined([places for places, _ in changes])
    if not (count := len(places.starts)):
        return texts
    order = np.argsort(places.starts, kind="stable")
    starts, ends = places.at(order)
    bounds = bounds_of(texts) - bounds_of(texts)[0]
    kept = pieces(texts, Places(np.append(0, ends), np.append(starts, bounds[-1])))
    turns = np.empty(2 * count + 1, np.intp)
    turns[::2], turns[1::2] = np.arange(count + 1), count + 1 + order
    woven = pa.concat_arrays([kept, *(new for _, new in changes)]).take(turns)
    # A text starts in a piece that is kept, as far into it as before.
    piece = np.searchsorted(starts, bounds)
    moved = bounds_of(woven)[2 * piece] + bounds - np.append(0, ends)[piece]
    whole = pa.StringArray.from_buffers(len(texts), pa.py_buffer(moved.astype(np.int32)), woven.buffers()[2])
    return only(whole, texts.is_valid())
