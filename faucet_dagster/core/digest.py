"""SHA-256 over a whole column."""

import hashlib
import hmac
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.overlap import in_shares

Digests = NDArray[np.bytes_]

# Arrow has no hash kernel. That of Polars is seven times as fast as hashlib, but Polars is slow to import. A process
# pays for that once, so the count is the process's: one page does not tell a short run from a long one of wide rows.
_WORTH_LOADING = 20_000
_SAMPLE = 1024
_hashed_so_far = 0


def hex_digests(texts: pa.StringArray, key: str | None) -> pa.StringArray:
    """Lower-case hex HMAC-SHA256 of each text, or plain SHA-256 with no key. Null stays null."""
    if not _has_repeats(texts):
        return _each_digest(texts, key)
    coded = texts.dictionary_encode()
    return _each_digest(coded.dictionary, key).take(coded.indices)


def _has_repeats(texts: pa.StringArray) -> bool:
    """Whether to find the distinct texts pays. It costs a sixth of hashing them all."""
    sample = texts[:_SAMPLE].drop_null()
    return len(texts) > _SAMPLE and len(sample.unique()) < 0.98 * len(sample)


def _each_digest(texts: pa.StringArray, key: str | None) -> pa.StringArray:
    global _hashed_so_far
    _hashed_so_far += len(texts)
    if _hashed_so_far < _WORTH_LOADING:
        return by_hashlib(texts, key)
    return in_shares(partial(by_polars, key=key), texts)


def by_hashlib(texts: pa.StringArray, key: str | None) -> pa.StringArray:
    def digest(text: bytes) -> bytes:
        return hashlib.sha256(text).digest() if key is None else hmac.digest(key.encode(), text, "sha256")

    encoded = texts.cast(pa.binary()).to_pylist()
    return pa.array([None if text is None else digest(text).hex() for text in encoded], pa.string())


def by_polars(texts: pa.StringArray, key: str | None) -> pa.StringArray:
    import polars as pl
    import polars_hash

    column = polars_hash.col("text").chash
    digest = column.sha2_256() if key is None else column.hmac_sha256(key=key)
    hashed = pl.DataFrame({"text": pl.Series(texts, dtype=pl.String)}).select(digest).to_series()
    return hashed.to_arrow(compat_level=pl.CompatLevel.oldest()).cast(pa.string())


def short_digests(texts: pa.StringArray, key: str | None, size: int) -> Digests:
    """The first `size` bytes of each digest. No text may be null."""
    starts = pc.binary_slice(hex_digests(texts, key).cast(pa.binary()), 0, 2 * size)
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(starts)], starts), b"")[0].as_py()
    return np.frombuffer(bytes.fromhex(joined.decode()), dtype=f"S{size}")
