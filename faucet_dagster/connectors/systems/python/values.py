"""Python's values as Arrow columns or as JSON texts, with none changed."""

import dataclasses
import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv6Address
from itertools import chain
from pathlib import PurePath
from typing import Any
from uuid import UUID

import msgspec
import numpy as np
import pyarrow as pa

from faucet_dagster.core.values.json_text import MAX_DEPTH
from faucet_dagster.core.values.spell import to_text

_PLAIN = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64(), bytes: pa.binary()}
_PLAIN |= {date: pa.date32(), timedelta: pa.duration("us")}
_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_ROWS = ("Row", "Record", "DictRow")
"""Those of sqlite3 and BigQuery, asyncpg, and psycopg2."""
_encode = msgspec.json.Encoder().encode


class UnfitError(Exception):
    """A value that no column can hold. The message quotes none."""


def native(values: Sequence[Any]) -> pa.Array | None:
    """The values in the Arrow type of their Python type, if they have one and the same."""
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        if (arrow_type := _native_type(values)) is not None:
            return pa.array(values, arrow_type)
    return None


def _native_type(values: Sequence[Any]) -> pa.DataType | None:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int, float}:
        return pa.float64()  # Arrow refuses an integer that a float would round.
    if kinds == {list}:
        items = list(chain.from_iterable(filter(None, values)))
        return pa.list_(pa.float64()) if set(map(type, items)) - {int, type(None)} == {float} else None
    if kinds and all(issubclass(each, datetime) and not hasattr(each, "nanosecond") for each in kinds):
        zoned = {value.utcoffset() is not None for value in values if value is not None}
        return pa.timestamp("us", "UTC" if True in zoned else None) if len(zoned) == 1 else None
    if kinds == {time}:
        return None if any(value and value.tzinfo for value in values) else pa.time64("us")
    return _PLAIN.get(kinds.pop()) if len(kinds) == 1 else None


def json_of(value: Any) -> bytes | None:
    """A value as JSON, spelt as our JSON sinks spell it, so that a nested date is read back as one."""
    try:
        text = _encode(value if type(value) in _AS_THEY_ARE else _plain(value, 1))
    except UnicodeError:
        raise UnfitError("has half of a surrogate pair, which is no character") from None
    except (OverflowError, pa.ArrowException):
        raise UnfitError("has a date or a duration that is out of range, or in a unit that no column has") from None
    except ValueError:
        raise UnfitError("has a number with too many digits") from None
    return None if text == b"null" else text


def as_mapping(value: Any) -> Mapping[Any, Any] | None:
    """For a dict, a dataclass, a named tuple, a Pydantic model, or a driver's row that knows its columns."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    for method in ("_asdict", "model_dump"):
        if hasattr(type(value), method):
            return dict(getattr(value, method)())
    if type(value).__name__ in _ROWS and hasattr(value, "keys"):
        return dict(value)
    return None


def _plain(value: Any, depth: int) -> Any:
    if type(value) in _AS_THEY_ARE:
        return value
    if depth >= MAX_DEPTH:
        raise UnfitError(f"is nested deeper than the limit of {MAX_DEPTH} levels")
    if type(value) is not list and (scalar := _scalar(value)) is not NotImplemented:
        return scalar
    if (members := as_mapping(value)) is not None:
        plain = {_key(key): _plain(each, depth + 1) for key, each in members.items()}
        if len(plain) < len(members):
            raise UnfitError("has two keys with the same text")
        return plain
    if isinstance(value, Enum):
        return _plain(value.value, depth + 1)
    if isinstance(value, np.generic | np.ndarray):
        return _plain(pa.scalar(value).as_py() if value.dtype.kind in "Mm" else value.tolist(), depth + 1)
    if isinstance(value, list | tuple):
        return [_plain(each, depth + 1) for each in value]
    if isinstance(value, set | frozenset):
        return sorted((_plain(each, depth + 1) for each in value), key=_encode)
    raise UnfitError(f"holds a value of type {type(value).__name__}, which no column can. Convert it")


def _scalar(value: Any) -> Any:
    match value:
        case dict() | Enum():
            return NotImplemented
        case float() if math.isfinite(value):
            return msgspec.Raw(float.__repr__(value).encode())
        case Decimal() if value.is_finite():
            return msgspec.Raw(format(value, "f" if abs(value.adjusted()) < 100 else "e").encode())
        case float() | Decimal():
            return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
        case _ if type(value).__name__ in ("NAType", "NaTType"):
            return None
        case datetime() if value.utcoffset() is not None:
            return _short(value.astimezone(UTC).replace(tzinfo=None).isoformat()) + "Z"
        case date() | time():
            return _short(value.isoformat())
        case timedelta():
            return to_text(pa.array([value]))[0].as_py()
        case bytes() | bytearray() | memoryview():
            return b64encode(value).decode()
        case str() | UUID() | PurePath() | IPv4Address() | IPv6Address():
            return str(value)
        case int():
            return int(value)
    return NotImplemented


def _short(moment: str) -> str:
    return moment.removesuffix("000") if "." in moment else moment


def _key(key: Any) -> str:
    plain = _plain(key, MAX_DEPTH - 2)
    return plain if isinstance(plain, str) else _encode(plain).decode()
