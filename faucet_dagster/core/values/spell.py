"""Values as text: what CSV and JSON sinks write, and what masking hashes.

A value has one spelling, whatever the width or the unit of the Arrow type that holds it.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import groupby
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.types import NESTED, NUMBERS, kind
from faucet_dagster.core.values.arrays import amend, concat, offsets_of, only, text_bytes, unnest, unwrapped, with_bytes
from faucet_dagster.core.values.json_text import unquote
from faucet_dagster.core.values.numbers import shifted

FRACTION_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_UNQUOTED = NUMBERS | NESTED | {"boolean", "null", "json"}
_FAR_END = 2**31

Pieces = list[str | pa.StringArray]
"""JSON texts that are yet to be put end to end. That copies each piece of each row, so it is done only once."""


def to_text(values: pa.Array) -> pa.StringArray:
    """Each value as text. Null stays null."""
    values = bare(values)
    name = kind(values.type)
    if name in NESTED:
        return to_json(values)
    if pa.types.is_duration(values.type):
        return concat("PT", _seconds(values.view(pa.int64()), values.type.unit), "S")
    if pa.types.is_interval(values.type):
        return _interval(values)
    if pa.types.is_union(values.type):
        return _chosen(values, to_text)
    return _SPELLERS.get(name, _cast)(values)


def to_json(values: pa.Array) -> pa.StringArray:
    """Each value as one line of JSON. Null stays Arrow's null."""
    values = bare(values)
    match kind(values.type):
        case "integer" | "decimal" | "boolean" | "null":
            return to_text(values)
        case "float":
            return amend(to_text(values), pc.invert(pc.is_finite(values.cast(pa.float64()))), _quoted)
        case "json":
            return _one_line(values.storage.cast(pa.string()))
        case "struct":
            return only(_joined(_object_pieces(_fields(values)), len(values)), values.is_valid())
        case "list":
            elements, counts = unnest(values)
            return _enclosed("[", to_json(elements).fill_null("null"), offsets_of(counts, values.is_valid()), "]")
        case "map":
            pairs, counts = unnest(values)
            keys, items = pairs.flatten()
            entries = concat(_quoted(to_text(keys)), ":", to_json(items).fill_null("null"))
            return _enclosed("{", entries, offsets_of(counts, values.is_valid()), "}")
    return _chosen(values, to_json) if pa.types.is_union(values.type) else _quoted(to_text(values))


def json_pieces(values: pa.Array) -> Pieces:
    """As `to_json`, for a member of an object."""
    values = bare(values)
    if values.null_count == len(values):
        return ["null"]
    if not values.null_count and kind(values.type) == "struct":
        return _object_pieces(_fields(values))
    if values.null_count or kind(values.type) in _UNQUOTED or pa.types.is_union(values.type):
        return [to_json(values)]
    return ['"', _escaped(to_text(values)), '"']


def json_objects(members: Mapping[str, pa.StringArray | Pieces], length: int, end: str = "") -> pa.StringArray:
    """One compact JSON object a row, from the JSON texts of its members, and then `end`."""
    return _joined([*_object_pieces(members), end], length)


def json_records(rows: pa.RecordBatch, end: str = "") -> pa.StringArray:
    """Each row as a JSON object on one line, and then `end`."""
    return json_objects(dict(zip(rows.schema.names, map(json_pieces, rows.columns), strict=True)), len(rows), end)


def _fields(structs: pa.StructArray) -> dict[str, Pieces]:
    return dict(zip(structs.type.names, map(json_pieces, structs.flatten()), strict=True))


def _object_pieces(members: Mapping[str, pa.StringArray | Pieces]) -> Pieces:
    pieces: Pieces = []
    for name, texts in members.items():
        pieces.append(("," if pieces else "") + json.dumps(name, ensure_ascii=False) + ":")
        pieces += texts if isinstance(texts, list) else [texts]
    return ["{", *pieces, "}"]


def _joined(pieces: Pieces, length: int) -> pa.StringArray:
    fewest: list[pa.Scalar | pa.Array] = []
    for is_constant, group in groupby(pieces, lambda piece: isinstance(piece, str)):
        some = list(group)
        fewest += [pa.scalar("".join(some), pa.string())] if is_constant else some
    if len(fewest) == 1:
        return pa.repeat(fewest[0], length)
    return pc.binary_join_element_wise(*fewest, "", null_handling="replace", null_replacement="null")


def bare(values: pa.Array) -> pa.Array:
    """The values without a wrapping that has no spelling of its own."""
    values = unwrapped(values)
    if isinstance(values.type, pa.UuidType):
        return _uuid(values.storage)
    if isinstance(values.type, pa.Bool8Type):
        return values.storage.cast(pa.bool_())
    if isinstance(values, pa.ExtensionArray) and kind(values.type) != "json":
        return bare(values.storage)
    return values


def _cast(values: pa.Array) -> pa.StringArray:
    return values.cast(pa.string())


def _decimal(values: pa.Array) -> pa.StringArray:
    scale = values.type.scale
    if 0 <= scale <= 6:  # Arrow writes an exponent only outside these scales.
        return _cast(values)
    same_width = getattr(pa, f"decimal{values.type.bit_width}")
    digits = _cast(values.view(same_width(values.type.precision, 0)))
    return shifted(digits, -scale)


def _float(values: pa.Array) -> pa.StringArray:
    texts = _cast(values.cast(pa.float64()))
    texts = amend(texts, pc.match_substring_regex(texts, r"e\+1[0-5]$"), _written_out)
    texts = amend(texts, pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-")), lambda whole: concat(whole, ".0"))
    named = pc.index_in(texts, pa.array(["nan", "-nan", "inf", "-inf"]))
    return pc.coalesce(pa.array(["NaN", "NaN", "Infinity", "-Infinity"]).take(named), texts)


def _written_out(texts: pa.StringArray) -> pa.StringArray:
    """Arrow takes to exponents at 1e10, where people, Python and JSON writers still expect digits."""
    fixed = _cast(texts.cast(pa.decimal128(22, 6)))
    return pc.ascii_rtrim(pc.ascii_rtrim(fixed, "0"), ".")


def _date(values: pa.Array) -> pa.StringArray:
    return _calendar(values.cast(pa.date32(), safe=False))


def _timestamp(values: pa.Array) -> pa.StringArray:
    local = values.view(pa.timestamp(values.type.unit))
    with suppress(pa.ArrowInvalid):  # Most have no fraction to write, and then none need be cut off.
        local = local.cast(pa.timestamp("s"))
    texts = _short_fraction(_calendar(local), local.type.unit)
    spaces = text_bytes(texts) == ord(" ")
    texts = with_bytes(texts, text_bytes(texts) + spaces * np.uint8(ord("T") - ord(" ")))
    return _followed_by(texts, "Z") if values.type.tz else texts


def _calendar(values: pa.Array) -> pa.StringArray:
    texts = _cast(values)
    remote = pc.starts_with(texts, "<")  # Past the year 32767 Arrow writes "<value out of range>".
    if not remote.true_count:
        return texts
    spelt = np.datetime_as_string(values.filter(remote).to_numpy(zero_copy_only=False))
    return pc.replace_with_mask(texts, remote, pa.array(spelt.tolist(), pa.string()))


def _short_fraction(texts: pa.StringArray, unit: str) -> pa.StringArray:
    """With 0, 3, 6 or 9 digits after the point: the fewest that hold the value."""
    digits, shortest = FRACTION_DIGITS[unit], texts
    for zeros in range(3, digits + 1, 3):
        cut = zeros + 1 if zeros == digits else zeros
        shortest = pc.if_else(pc.ends_with(texts, "0" * zeros), pc.binary_replace_slice(texts, -cut, 99, ""), shortest)
    return shortest


def _seconds(ticks: pa.Int64Array, unit: str) -> pa.StringArray:
    return _short_fraction(shifted(_cast(ticks), -FRACTION_DIGITS[unit]), unit)


def _interval(values: pa.Array) -> pa.StringArray:
    layout = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
    parts = np.frombuffer(values.buffers()[1] or b"", layout, len(values), values.offset * layout.itemsize)
    months, days, nanoseconds = (pa.array(parts[name]) for name in ("months", "days", "nanoseconds"))
    texts = concat("P", _cast(months), "M", _cast(days), "DT", _seconds(nanoseconds, "ns"), "S")
    return only(texts, values.is_valid())


def _chosen(union: pa.UnionArray, spell: Callable[[pa.Array], pa.StringArray]) -> pa.StringArray:
    """Arrow has no kernels for unions, which only a database's UNION column gives."""
    members = [pa.nulls(1) if value.value is None else pa.repeat(value.value, 1) for value in union]
    return pa.concat_arrays([pa.array([], pa.string()), *map(spell, members)])


def _encoded(values: pa.Array, encoding: Literal["hex", "base64"]) -> pa.StringArray:
    import polars as pl

    return _cast(pl.Series(values.cast(pa.binary())).bin.encode(encoding).to_arrow())


def _uuid(values: pa.Array) -> pa.StringArray:
    return pc.replace_substring_regex(_encoded(values, "hex"), "^(.{8})(.{4})(.{4})(.{4})", r"\1-\2-\3-\4-")


def _quoted(texts: pa.StringArray) -> pa.StringArray:
    return _wrapped('"', _escaped(texts), '"')


def _escaped(texts: pa.StringArray) -> pa.StringArray:
    data = text_bytes(texts)
    controls = np.unique(data[data < 0x20]).tolist() if data.min(initial=0x20) < 0x20 else []
    for code in [*(code for code in b'\\"' if (data == code).any()), *controls]:
        texts = pc.replace_substring(texts, chr(code), json.dumps(chr(code))[1:-1])
    return texts


def _wrapped(opening: str, texts: pa.StringArray, closing: str) -> pa.StringArray:
    """In less than half the time of `concat`."""
    return _followed_by(pc.binary_replace_slice(texts, 0, 0, opening), closing)


def _followed_by(texts: pa.StringArray, closing: str) -> pa.StringArray:
    return pc.binary_replace_slice(texts, _FAR_END, _FAR_END, closing)


def _one_line(texts: pa.StringArray) -> pa.StringArray:
    """In valid JSON a line break can only stand between tokens."""
    return pc.replace_substring_regex(texts, r"[\r\n]+", "") if text_bytes(texts).min(initial=0x20) < 0x20 else texts


def _enclosed(opening: str, pieces: pa.StringArray, offsets: pa.Int32Array, closing: str) -> pa.StringArray:
    return _wrapped(opening, pc.binary_join(pa.ListArray.from_arrays(offsets, pieces), ","), closing)


_SPELLERS: dict[str, Callable[[pa.Array], pa.StringArray]] = {
    "decimal": _decimal,
    "float": _float,
    "date": _date,
    "time": lambda values: _short_fraction(_cast(values), values.type.unit),
    "timestamp": _timestamp,
    "timestamptz": _timestamp,
    "binary": lambda values: _encoded(values, "base64"),
    "json": lambda values: unquote(values.storage.cast(pa.string())),
}
