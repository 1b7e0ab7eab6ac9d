"""JSON held as text, so that `0.10` and a number of 30 digits stay as they came.

Each value of an array here is one valid JSON value. JSON's null is Arrow's null, in results too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.names import first_spellings, fold
from faucet_dagster.core.values.arrays import (
    amend,
    edge_bytes,
    flags,
    lengths,
    matches,
    offsets_of,
    only,
    text_bytes,
)
from faucet_dagster.core.values.json_outline import Marks, Outline, Spans

MAX_DEPTH = 64
"""How deeply arrays and objects may nest."""

_STRINGS = msgspec.json.Decoder(list[str])
_ANY = msgspec.json.Decoder(msgspec.Raw)
_SPACE = " \t\r\n"


def is_object(texts: pa.StringArray) -> pa.BooleanArray:
    return _opens_with(texts, "{")


def is_array(texts: pa.StringArray) -> pa.BooleanArray:
    return _opens_with(texts, "[")


def is_string(texts: pa.StringArray) -> pa.BooleanArray:
    return _opens_with(texts, '"')


@dataclass(frozen=True, repr=False)
class Members:
    """The members of some objects. `codes` has each one's place among the `keys`, in order of appearance."""

    keys: pa.StringArray
    codes: NDArray[np.int32]
    values: Spans

    @classmethod
    def of(cls, objects: Outline) -> "Members":
        keys, values = objects.members()
        return cls(*distinct_keys(keys), values)

    def columns(self, length: int, names: Sequence[str] | None = None) -> dict[str, pa.StringArray]:
        """The values of all keys, or of those named, with null in the rows that lack one. The last of two wins."""
        codes, spans = self.codes, self.values
        if names is None:
            names = self.keys.to_pylist()
        else:
            codes = pc.index_in(self.keys, pa.array(names, pa.string())).fill_null(-1).to_numpy()[codes]
            wanted = np.flatnonzero(codes >= 0)
            codes, spans = codes[wanted], spans.at(wanted)
        # All columns are picked at once, as a wide table has few rows in a block.
        values, places = _stripped(spans.texts()), np.full(len(names) * length, -1, np.int32)
        own = np.arange(len(values), dtype=np.int32)
        own[_is_null(values)] = -1
        places[codes.astype(np.intp) * length + spans.rows] = own
        cells = values.take(pa.array(places, mask=places < 0))
        return {name: cells.slice(index * length, length) for index, name in enumerate(names)}


def distinct_keys(keys: Spans) -> tuple[pa.StringArray, NDArray[np.int32]]:
    """What the keys say, and the place of each among those. Spellings of one key count as one."""
    spelt = keys.texts().dictionary_encode()
    meant = _contents(spelt.dictionary).dictionary_encode()
    return meant.dictionary, meant.indices.to_numpy().take(spelt.indices.to_numpy())


def repeats(objects: NDArray[np.intp], codes: NDArray[np.int32]) -> NDArray[np.intp]:
    """The places of the keys that their object has had before."""
    pairs = objects.astype(np.int64) << 32 | codes
    if (pairs[1:] > pairs[:-1]).all():  # Most objects have their keys in one order.
        return np.empty(0, np.intp)
    order = np.argsort(pairs, kind="stable")
    return np.asarray(order[1:][np.diff(pairs[order]) == 0])


def entries(texts: pa.StringArray) -> pa.MapArray:
    """Each object as a map from its keys to JSON texts; null for other rows. Of a repeated key, the last wins."""
    rows = is_object(texts)
    found = _members(texts, rows)
    holders, codes, values = found.values.rows, found.codes, _values(found.values.texts())
    if len(repeats(holders, codes)):
        last = {pair: place for place, pair in enumerate(zip(holders.tolist(), codes.tolist(), strict=True))}
        kept = np.array(list(last.values()))
        holders, codes, values = holders[kept], codes[kept], values.take(kept)
    offsets = offsets_of(np.bincount(holders, minlength=len(texts)), rows)
    return pa.MapArray.from_arrays(offsets, found.keys.take(codes), values)


def members(texts: pa.StringArray, names: Sequence[str] | None = None) -> dict[str, pa.StringArray]:
    """Every key, in order of first appearance, with its values: null in rows that lack it or are not objects.

    With `names`, those keys alone. Others then cost little, however many there are.
    """
    return _members(texts, is_object(texts)).columns(len(texts), names)


def struct_members(texts: pa.StringArray, names: Sequence[str]) -> dict[str, pa.StringArray]:
    """As `members`, but another key that is like one of the `names` stands in where an object lacks that one."""
    found, exact, spelling = _members(texts, is_object(texts)), set(names), first_spellings(names)
    others = [key for key in found.keys.to_pylist() if key not in exact and fold(key) in spelling]
    columns = found.columns(len(texts), [*names, *others])
    for key in others:
        name = spelling[fold(key)]
        columns[name] = pc.coalesce(columns[name], columns.pop(key))
    return columns


def items(texts: pa.StringArray) -> pa.ListArray:
    """Each array as a list of JSON texts; null for other rows."""
    rows = is_array(texts)
    spans = _among(Outline(_chosen(texts, rows)).elements(), rows)
    elements = _stripped(spans.texts())
    is_filled = lengths(elements) > 0
    offsets = offsets_of(np.bincount(spans.rows[is_filled], minlength=len(texts)), rows)
    return pa.ListArray.from_arrays(offsets, _values(_chosen(elements, pa.array(is_filled))))


def unquote(texts: pa.StringArray) -> pa.StringArray:
    """A JSON string's content, and any other value's JSON text."""
    return amend(texts, is_string(texts), _contents)


def numbers(texts: pa.StringArray) -> pa.StringArray:
    """The numbers, and null for every other value."""
    first = openings(texts)
    return only(_stripped(texts), pa.array((first == ord("-")) | ((first >= ord("0")) & (first <= ord("9")))))


def openings(texts: pa.StringArray) -> NDArray[np.uint8]:
    """Each value's first byte, which tells its kind; 0 for null."""
    first = _edges(texts, last=False)
    if _has_space(first):
        first = _edges(pc.ascii_ltrim(texts, _SPACE), last=False)
    return first


def unwrap_strings(texts: pa.StringArray) -> pa.StringArray:
    """Each string as the JSON that it holds, or null if it holds none. Other values stay."""
    return amend(texts, is_string(texts), lambda strings: parsed(_contents(strings))[0])


def parsed(texts: pa.StringArray) -> tuple[pa.StringArray, pa.BooleanArray]:
    """Any text as the JSON that it holds, and which rows hold none (or nest too deeply). Those are null."""
    texts = pc.ascii_trim(texts, _SPACE)
    distinct = pc.unique(texts.filter(matches(texts, r'(?s)[-0-9"{\[tfn].*')))
    sound = pa.array([_is_json(text) for text in distinct.to_pylist()], pa.bool_())
    valid = pc.is_in(texts, distinct.filter(sound))
    return only(texts, pc.and_(valid, pc.not_equal(texts, "null"))), pc.and_not(texts.is_valid(), valid)


def _is_json(text: str) -> bool:
    if text.count("[") + text.count("{") > MAX_DEPTH and _depth(text) > MAX_DEPTH:
        return False
    try:
        _ANY.decode(text)
    except msgspec.DecodeError:
        return False
    return True


def _depth(text: str) -> int:
    return int(Marks.of(text.encode()).depths.max(initial=0))


def _opens_with(texts: pa.StringArray, mark: str) -> pa.BooleanArray:
    return pa.array(openings(texts) == ord(mark))


def _edges(texts: pa.StringArray, *, last: bool) -> NDArray[np.uint8]:
    edges = edge_bytes(texts, last=last)
    return edges * flags(texts.is_valid()) if texts.null_count else edges


def _has_space(edges: NDArray[np.uint8]) -> bool:
    return bool(((edges > 0) & (edges <= ord(" "))).any())


def _stripped(texts: pa.StringArray) -> pa.StringArray:
    is_padded = _has_space(_edges(texts, last=False)) or _has_space(_edges(texts, last=True))
    return pc.ascii_trim(texts, _SPACE) if is_padded else texts


def _contents(strings: pa.StringArray) -> pa.StringArray:
    inner = pc.binary_slice(_stripped(strings).view(pa.binary()), 1, -1).view(pa.string())
    if not (text_bytes(inner) == ord("\\")).any():
        return inner
    return amend(inner, pc.match_substring(inner, "\\"), _unescaped)


def _unescaped(contents: pa.StringArray) -> pa.StringArray:
    return pa.array(_STRINGS.decode(b'["' + _joined(contents, '","') + b'"]'), pa.string())


def _joined(texts: pa.StringArray, separator: str) -> bytes:
    return text_bytes(pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), separator)).tobytes()


def _chosen(texts: pa.StringArray, rows: pa.BooleanArray) -> pa.StringArray:
    return texts if rows.true_count == len(texts) else texts.filter(rows)


def _among(spans: Spans, rows: pa.BooleanArray) -> Spans:
    """Those that were found in the chosen rows, numbered among all rows."""
    return spans if rows.true_count == len(rows) else replace(spans, rows=np.flatnonzero(flags(rows))[spans.rows])


def _members(texts: pa.StringArray, objects: pa.BooleanArray) -> Members:
    found = Members.of(Outline(_chosen(texts, objects)))
    return replace(found, values=_among(found.values, objects))


def _values(texts: pa.StringArray) -> pa.StringArray:
    texts = _stripped(texts)
    return only(texts, pa.array(~_is_null(texts)))


def _is_null(stripped: pa.StringArray) -> NDArray[np.bool_]:
    return np.asarray(edge_bytes(stripped) == ord("n"))
