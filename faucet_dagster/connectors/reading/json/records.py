"""Splits JSON records into columns, each value spelt as it came."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.reading.text import as_it_came, count_lines, is_utf_8
from faucet_dagster.core.batch import Batch, CameAs, Unreadable
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.core.values.json_outline import Marks, Outline
from faucet_dagster.core.values.json_text import MAX_DEPTH, Members, distinct_keys, is_object, repeats

_check = msgspec.json.Decoder(msgspec.Raw).decode


@dataclass(frozen=True, repr=False)
class Records:
    """Consecutive pieces of a text, which between them hold all its line ends from `first_line` on."""

    texts: Sequence[bytes]
    first_line: int

    def line(self, index: int) -> int:
        text = self.texts[index]
        return self._lines[index] + count_lines(text[: len(text) - len(text.lstrip())])

    @cached_property
    def _lines(self) -> list[int]:
        return list(accumulate(map(count_lines, self.texts), initial=self.first_line))


class Splitter:
    """Makes the batches of one file."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._columns: set[str] = set()

    def batches(self, records: Records) -> Iterator[Batch]:
        texts, is_row = _objects(records.texts)
        rows = texts if is_row.all() else texts.filter(is_row)
        members, faulty = _members(rows)
        if len(faulty):
            is_row[np.flatnonzero(is_row)[faulty]] = False
            rows = texts.filter(is_row)
            members = Members.of(Outline(rows))
        self._count_columns(members.keys.to_pylist())
        is_record = is_row.copy()
        is_record[~is_row] = [bool(records.texts[index].strip()) for index in np.flatnonzero(~is_row).tolist()]
        places, step = np.flatnonzero(is_record), max(1, limits.BATCH_CELLS // max(len(members.keys), 1))
        for start in range(0, len(places), step):
            some = places[start : start + step]
            if len(some) < len(places):
                members = Members.of(Outline(texts.take(some[is_row[some]])))
            bad = np.flatnonzero(~is_row[some]).tolist()
            unreadable = tuple(self._reject(records, int(some[offset]), offset) for offset in bad)
            yield Batch(_rows(members, len(some) - len(bad)), unreadable)

    def _count_columns(self, keys: Sequence[str]) -> None:
        self._columns.update(map(fold, keys))
        if len(self._columns) > limits.COLUMNS:
            raise RunError(
                f"{self._name} has more keys than the limit of {limits.COLUMNS:,} columns. Check `records_path`."
            )

    def _reject(self, records: Records, index: int, offset: int) -> Unreadable:
        text = records.texts[index]
        return Unreadable(offset, f"{self._name}, line {records.line(index)}: {_fault(text)}", as_it_came(text.strip()))


def _objects(records: Sequence[bytes]) -> tuple[pa.StringArray, NDArray[np.bool_]]:
    """The records as texts, and which of them are JSON objects. The others must not be read."""
    is_valid = np.fromiter(map(is_json, records), bool, len(records))
    texts = pa.array(records, pa.binary()).view(pa.string())
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        is_valid &= np.fromiter(map(is_utf_8, records), bool, len(records))
    return texts, is_valid & flags(is_object(texts))


def is_json(text: bytes) -> bool:
    try:
        _check(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _members(objects: pa.StringArray) -> tuple[Members, NDArray[np.intp]]:
    """The objects' members, and the rows that nest too deeply or repeat a key. Top-level keys are compared folded."""
    outline = Outline(objects)
    members, (inner, holders) = Members.of(outline), outline.inner_keys()
    names = pa.array(map(fold, members.keys.to_pylist()), pa.string()).dictionary_encode().indices.to_numpy()
    rows = members.values.rows
    repeating = rows[repeats(rows, names[members.codes])], inner.rows[repeats(holders, distinct_keys(inner)[1])]
    return members, np.concatenate([*repeating, outline.deeper_than(MAX_DEPTH)])


def _rows(members: Members, length: int) -> pa.RecordBatch:
    """A column for each key. Keys that different records spell differently share one."""
    names: dict[str, str] = {}
    columns: dict[str, pa.Array] = {}
    for key, values in members.columns(length).items():
        name = names.setdefault(fold(key), key.strip())
        columns[name] = pc.coalesce(columns[name], values) if name in columns else values
    if not columns:
        return pa.RecordBatch.from_struct_array(pa.array([{}] * length, pa.struct([])))
    return pa.RecordBatch.from_arrays(list(columns.values()), schema=pa.schema(map(CameAs.JSON.field, columns)))


def _fault(text: bytes) -> str:
    """Why a record is unreadable."""
    if text.count(b"{") + text.count(b"[") > MAX_DEPTH and Marks.of(text).depths.max(initial=0) > MAX_DEPTH:
        return f"the record is nested deeper than the limit of {MAX_DEPTH} levels"
    if not is_utf_8(text):
        return "the record is not valid UTF-8. Correct it, or set `encoding`"
    constants: list[str] = []
    try:
        value = json.loads(text.decode(), parse_int=len, parse_float=len, parse_constant=constants.append)
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeError:
        return "the record has half of a surrogate pair, which is no character"
    except (ValueError, RecursionError):
        return "the record is not valid JSON"
    if constants:
        return "the record is not valid JSON, which has no NaN or Infinity. Write null, or put the word in quotes"
    if not isinstance(value, dict):
        return "the record is not a JSON object"
    return "two keys of one object are the same, apart from case and spaces"
