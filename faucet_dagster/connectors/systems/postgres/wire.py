"""Values as text: to PostgreSQL in COPY's CSV, and from it in COPY's own format."""

from codecs import BOM_UTF8
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from faucet_dagster.connectors.tables.exact import lost
from faucet_dagster.connectors.tables.reader import parsed
from faucet_dagster.connectors.tables.texts import as_hex
from faucet_dagster.core.types import kind
from faucet_dagster.core.values import json_text
from faucet_dagster.core.values.arrays import (
    concat,
    flags,
    matches,
    offsets_of,
    only,
    rows_holding,
    text_bytes,
    unnest,
    unwrapped,
)
from faucet_dagster.core.values.numbers import as_number
from faucet_dagster.core.values.spell import to_text

_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
_ISO_INTERVAL = (
    r"^P(?:(?P<y>-?\d+)Y)?(?:(?P<mo>-?\d+)M)?(?:(?P<d>-?\d+)D)?"
    r"(?:T(?:(?P<h>-?\d+)H)?(?:(?P<m>-?\d+)M)?(?:(?P<s>-?[\d.]+)S)?)?$"
)
_ESCAPES = {"\\": "\0", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_MOST_HOURS = 2**63 // (3600 * 10**9) - 1


def as_csv(columns: Sequence[pa.Array]) -> memoryview:
    """Arrow quotes every text and no null, which is just how COPY tells them apart."""
    rows = pa.record_batch(list(columns), [str(place) for place in range(len(columns))])
    output = pa.BufferOutputStream()
    csv.write_csv(rows, output, csv.WriteOptions(include_header=False, batch_size=8192))
    return memoryview(output.getvalue()).cast("B")


def sent(values: pa.Array, *, as_array: bool) -> pa.Array:
    """Values as text that PostgreSQL reads, or as numbers that Arrow's CSV writer spells so."""
    values = unwrapped(values)
    match kind(values.type):
        case "integer" | "boolean":
            return values
        case "json":
            return values.storage
        case "binary":
            return concat("\\x", as_hex(values))
        case "timestamp" | "timestamptz":
            texts = values.view(pa.timestamp(values.type.unit)).cast(pa.string())
            return concat(texts, "+00") if values.type.tz else texts
        case "list" if as_array:
            return _array(values)
    return to_text(values)


def has_nanoseconds(values: pa.Array) -> pa.BooleanArray:
    """For durations and intervals, which PostgreSQL would round to microseconds."""
    return matches(to_text(values), r".*\.[0-9]{9}S")


def texts_in(data: bytes, width: int) -> list[pa.StringArray]:
    """The columns of whole rows."""
    # Arrow would drop a first value's own byte order mark.
    data = BOM_UTF8 + data if data.startswith(BOM_UTF8) else data
    names = [str(place) for place in range(width)]
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
        csv.ParseOptions(delimiter="\t", quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=["\\N"],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return [_unescaped(each.chunk(0) if each.num_chunks == 1 else each.combine_chunks()) for each in table.columns]


def received(texts: pa.StringArray, to: pa.DataType) -> pa.Array:
    """Parses the server's text, with null for what the type cannot hold. An array comes as JSON, of strings."""
    if texts.null_count == len(texts):
        return pa.nulls(len(texts), to)
    match kind(to):
        case "boolean":
            return pc.starts_with(texts, "t")
        case "binary":
            import polars as pl

            return pl.Series(pc.binary_replace_slice(texts, 0, 2, "")).str.decode("hex").to_arrow().cast(to)
        case "list":
            return _list(texts, to)
        case "null":
            return pa.nulls(len(texts))
    return _interval(texts) if pa.types.is_interval(to) else parsed(texts, to)


def _unescaped(texts: pa.StringArray) -> pa.StringArray:
    """No text has a NUL, so one can stand for a backslash meanwhile."""
    data = text_bytes(texts)
    if not len(after := np.flatnonzero(data == ord("\\")) + 1):
        return texts
    used = bytes(np.unique(data[after[after < len(data)]]))
    for letter, character in _ESCAPES.items():
        if letter.encode() in used:
            texts = pc.replace_substring(texts, f"\\{letter}", character)
    return pc.replace_substring(texts, "\0", "\\")


def _array(lists: pa.Array) -> pa.StringArray:
    items, counts = unnest(lists)
    texts = sent(items, as_array=True).cast(pa.string())
    if kind(items.type) != "list":
        texts = concat('"', pc.replace_substring(pc.replace_substring(texts, "\\", "\\\\"), '"', '\\"'), '"')
    pieces = pa.ListArray.from_arrays(offsets_of(counts, lists.is_valid()), texts.fill_null("NULL"))
    return concat("{", pc.binary_join(pieces, ","), "}")


def _list(texts: pa.StringArray, to: pa.DataType) -> pa.Array:
    lists = json_text.items(texts)
    items, counts = unnest(lists)
    values = received(items if kind(to.value_type) == "list" else json_text.unquote(items), to.value_type)
    spoilt = rows_holding(lost(items, values), counts)
    return pa.ListArray.from_arrays(offsets_of(counts, pa.array(flags(lists.is_valid()) & ~spoilt)), values)


def _interval(texts: pa.StringArray) -> pa.Array:
    found = pc.extract_regex(texts, _ISO_INTERVAL)
    *whole, seconds = (pc.if_else(pc.equal(part, ""), "0", part).fill_null("0") for part in found.flatten())
    years, months, days, hours, minutes = (part.cast(pa.int64()).to_numpy() for part in whole)
    nanoseconds = as_number(seconds, pa.decimal128(18, 9), declared=True).view(pa.decimal128(18, 0)).cast(pa.int64())
    parts = np.zeros(len(texts), _INTERVAL)
    parts["months"], parts["days"] = years * 12 + months, days
    parts["nanoseconds"] = (hours * 60 + minutes) * 60 * 10**9 + nanoseconds.to_numpy()
    values = pa.Array.from_buffers(pa.month_day_nano_interval(), len(texts), [None, pa.py_buffer(parts.tobytes())])
    return only(values, pa.array(flags(found.is_valid()) & (abs(hours) <= _MOST_HOURS)))
