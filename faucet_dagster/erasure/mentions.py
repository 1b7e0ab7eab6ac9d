"""Keeps identifiers out of the free text that the ledger stores: grounds, reasons, and the paths in error messages."""

import re
from collections.abc import Collection, Iterable
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from faucet_dagster.core.errors import ConfigError, as_faucet_error
from faucet_dagster.guardrails.suppress.cells import telling_pieces
from faucet_dagster.guardrails.suppress.people import People, kinds_in

_WITHHELD = "…"
_TOKEN = re.compile(r"[^\W_]+|\S")
_MOST_TOKENS = 40
_PARTITION_VALUE = re.compile(r"(?<==)[^/\s]+(?=/)")


def refuse_mentions(key: str, digests: Collection[str], texts: Iterable[str]) -> None:
    """A short word or number passes, as it may as well be a ticket's."""
    for text in map(unquote, texts):
        if any(telling_pieces(text[span]) for span in _mentions(key, digests, text)):
            raise ConfigError("that text names the person, and the ledger would keep it. Refer to a ticket instead.")


def without_mentions(key: str, digests: Collection[str], message: str) -> str:
    """Withholds the person's identifiers, which may be part of a file's name."""
    text = unquote(message)
    if not (spans := _mentions(key, digests, text)):
        return message
    kept, end = [], 0
    for span in spans:
        if span.start >= end:
            kept += [text[end : span.start], _WITHHELD]
        end = max(end, span.stop)
    return "".join([*kept, text[end:]])


def failure_message(error: Exception) -> str:
    """Withholds the values in a partition's path, as in `email=…/part-0.parquet`. They may identify anybody."""
    return _PARTITION_VALUE.sub(_WITHHELD, as_faucet_error(error).message)


def _mentions(key: str, digests: Collection[str], text: str) -> list[slice]:
    """Where the text has an identifier of the person, in order. Only digests are known, so each stretch is tried."""
    tokens = list(_TOKEN.finditer(text))
    spans = [
        slice(first.start(), last.end()) for n, first in enumerate(tokens) for last in tokens[n : n + _MOST_TOKENS]
    ]
    people, stretches = People(key, digests), pa.array([text[span] for span in spans], pa.string())
    is_mention = np.zeros(len(spans), bool)
    for kind in kinds_in(digests):
        is_mention |= people.have(kind, stretches)
    return [spans[n] for n in np.flatnonzero(is_mention)]
