"""The four actions, each on a whole column of text."""

import hmac

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.digest import hex_digests
from faucet_dagster.core.values.arrays import concat
from faucet_dagster.guardrails.masking.config import Action, Mask

REDACTED = "***"
TOKEN_DIGITS = 16
NO_KEY = "none"


def apply_mask(mask: Mask, texts: pa.StringArray, key: str | None) -> pa.StringArray:
    match mask.action:
        case Action.REDACT:
            return pc.if_else(texts.is_valid(), REDACTED, pa.scalar(None, pa.string()))
        case Action.HASH:
            return hex_digests(texts, key)
        case Action.TOKENIZE:
            return concat(mask.prefix, pc.utf8_slice_codeunits(hex_digests(texts, key), 0, TOKEN_DIGITS))
        case Action.PARTIAL:
            return _partial(texts, mask.keep_last)


def fingerprint(key: str | None) -> str:
    """Tells keys apart, and gives none away."""
    return NO_KEY if key is None else hmac.digest(key.encode(), b"faucet-dagster key fingerprint", "sha256")[:8].hex()


def _partial(texts: pa.StringArray, keep_last: int) -> pa.StringArray:
    lengths = pc.utf8_length(texts)
    if keep_last == 0:
        return pc.binary_repeat("*", lengths)
    is_short = pc.less_equal(lengths, keep_last)
    stars = pc.binary_repeat("*", pc.if_else(is_short, lengths, pc.subtract(lengths, keep_last)))
    return concat(stars, pc.if_else(is_short, "", pc.utf8_slice_codeunits(texts, -keep_last)))
