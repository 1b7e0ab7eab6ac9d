"""Rows that `Strays` would leave in, whatever the other rows of their table are."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.connectors.reading.tables import totals
from faucet_dagster.core.values.arrays import flags

_FILLED = r"^[^\pZ\pC]"
_LABEL = rf"(?i)^(?:{'|'.join(totals.LABELS)})(?:\PL|$)| (?:{'|'.join(totals.ENDINGS)})\PL*$"
_FIGURE = r"^(?:-?\d[\d.,]{0,40}|\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?:[ T][-+\d:.Z]{1,40})?)$"


def surely_data(cells: pa.RecordBatch) -> NDArray[np.bool_]:
    """Marks the rows that cannot be stray, under a header that `is_surely_header`.

    Names and units have no number or date, totals have a label or an empty first cell, and a note has a single cell.
    """
    first, *others = cells.columns
    has_key = _in_any([first], _FILLED, len(first)) & ~_in_any([first], _LABEL, len(first))
    return has_key & _in_any(others, _FILLED, len(first)) & _in_any(cells.columns, _FIGURE, len(first))


def _in_any(columns: Iterable[pa.StringArray], pattern: str, length: int) -> NDArray[np.bool_]:
    found = np.zeros(length, bool)
    for column in columns:
        found |= flags(pc.match_substring_regex(column, pattern))
        if found.all():
            break
    return found
