"""Finds the JSON values in which a masked key may stand under another name."""

import json
from collections.abc import Iterator
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.names import fold
from faucet_dagster.core.types import nested_fields
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.guardrails.masking.scope import Scope


def may_hide_masked_key(misfits: pa.StringArray, arrow_type: pa.DataType, scope: Scope) -> pa.BooleanArray:
    """Marks each value that lacks a key that a rule names, and has one that the column's type does not know.

    The survey learns nothing from a value that misses its type, so the checks on new keys never see these.
    """
    named = [path[-1] for path, mask in scope.masks.items() if path and mask]
    has_all = reduce(pc.and_, (pc.match_substring(misfits, f'"{key}"', ignore_case=True) for key in named))
    suspects = flags(pc.and_not(pc.match_substring(misfits, "{"), has_all).fill_null(False)).copy()
    known = {fold(path[-1]) for path, _ in nested_fields(arrow_type) if path}
    rows = np.flatnonzero(suspects)
    suspects[rows] = [not known.issuperset(_keys(text)) for text in misfits.take(rows).to_pylist()]
    return pa.array(suspects)


def _keys(text: str) -> Iterator[str]:
    pending = [json.loads(text, parse_int=str)]  # Python refuses a whole number of very many digits.
    while pending:
        match pending.pop():
            case dict() as members:
                yield from map(fold, members)
                pending += members.values()
            case list() as items:
                pending += items
