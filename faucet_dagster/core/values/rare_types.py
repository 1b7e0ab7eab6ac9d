"""Reads back our own spelling of the types that only a typed source gives: UUIDs, durations and intervals."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow as pa

from faucet_dagster.core.values.spell import FRACTION_DIGITS

_SPAN = re.compile(r"P(?:(-?[0-9]{1,9})M(-?[0-9]{1,9})D)?T(-?[0-9]{1,19}(?:\.[0-9]{1,9})?)S")


def read_rare(texts: pa.StringArray, target: pa.DataType) -> pa.Array:
    """Null for any other text, and for any other type."""
    if isinstance(target, pa.UuidType):
        return pa.ExtensionArray.from_storage(target, _each(texts, lambda text: UUID(text).bytes, target.storage_type))
    if pa.types.is_duration(target):
        return _each(texts, lambda text: _duration(text, target.unit), target)
    if pa.types.is_interval(target):
        return _each(texts, lambda text: _span(text, "ns"), target)
    return pa.nulls(len(texts), target)


def _each(texts: pa.StringArray, read: Callable[[str], Any], arrow_type: pa.DataType) -> pa.Array:
    def value(text: str | None) -> Any:
        with suppress(ValueError):
            return None if text is None else read(text)
        return None

    return pa.array(map(value, texts.to_pylist()), arrow_type)


def _duration(text: str, unit: str) -> int | None:
    months, days, ticks = _span(text, unit)
    return None if months or days else ticks


def _span(text: str, unit: str) -> tuple[int, int, int]:
    spelt = _SPAN.fullmatch(text)
    ticks = Decimal(spelt[3]).scaleb(FRACTION_DIGITS[unit]) if spelt else None
    if spelt is None or ticks is None or ticks != int(ticks) or abs(ticks) >= 2**63:
        raise ValueError
    return int(spelt[1] or 0), int(spelt[2] or 0), int(ticks)
