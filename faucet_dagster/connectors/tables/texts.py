"""Text for values that have no plain one: hex for bytes, and JSON for a column of several types."""

import json
import math
from base64 import b64encode
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import pyarrow as pa

from faucet_dagster.core.types import JSON


def as_hex(values: pa.Array) -> pa.StringArray:
    import polars as pl  # Arrow has no kernel for this, and polars is slow to import.

    return pl.Series(values).bin.encode("hex").to_arrow().cast(pa.string())


def as_json(values: Iterable[Any]) -> pa.Array:
    return pa.array([None if value is None else json_text(value) for value in values], JSON)


def json_text(value: Any) -> str:
    """Bytes are an object, so that they never pass for text."""
    match value:
        case bytes() | bytearray() | memoryview():
            return f'{{"base64":"{b64encode(value).decode()}"}}'
        case Decimal():
            return f"{value:f}" if value.is_finite() else f'"{value}"'
        case float() if not math.isfinite(value):
            return f'"{json.dumps(value)}"'
        case list() | tuple():
            return f"[{','.join(map(json_text, value))}]"
        case dict():
            return "{" + ",".join(f"{json_text(str(key))}:{json_text(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)
