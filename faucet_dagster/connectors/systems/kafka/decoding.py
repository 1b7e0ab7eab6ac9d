"""Turns the values or keys of messages into columns. One that is missing or has a fault gives a row of nulls."""

import codecs
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Protocol

import msgspec
import numpy as np
import pyarrow as pa

from faucet_dagster.connectors.reading.json.records import Records, Splitter, is_json
from faucet_dagster.connectors.reading.text import is_utf_8
from faucet_dagster.connectors.systems.kafka.avro_types import arrow_type, with_plain_times
from faucet_dagster.connectors.systems.python.columns import Columns
from faucet_dagster.connectors.systems.python.values import UnfitError, json_of
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.types import JSON

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.kafka.registry import Registry

PREFIX_BYTES = 5
"""A zero, and a schema's id in the registry."""

Payloads = Sequence[bytes | None]
_INVALID = b"?"
_UNFIT = (pa.ArrowException, OverflowError, UnfitError)


@dataclass(repr=False)
class Decoded:
    """`columns` are by folded name, and `faults` by the message's place. `retired` is as a `Batch` has it."""

    columns: dict[str, tuple[pa.Field, pa.Array]] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    retired: frozenset[str] = frozenset()

    def gather(self, parts: Sequence[tuple[Sequence[int], pa.RecordBatch]], count: int) -> "Decoded":
        """Each part has the rows of the messages at its places."""
        pieces = defaultdict(list)
        for places, rows in parts:
            for column, values in zip(rows.schema, rows.columns, strict=True):
                pieces[fold(column.name)].append((places, column, values))
        for name, found in pieces.items():
            column = max(found, key=lambda piece: len(piece[2]) - piece[2].null_count)[1]
            arrays = [each if each.type == column.type else pa.nulls(len(each), column.type) for _, _, each in found]
            values = pa.concat_arrays(arrays)
            if len(found) > 1 or len(values) < count:
                order = np.full(count, -1)
                order[np.concatenate([places for places, _, _ in found]).astype(int)] = np.arange(len(values))
                values = values.take(pa.array(order, mask=order < 0))
            self.columns[name] = column, values
        return self


class Decoder(Protocol):
    def __call__(self, payloads: Payloads) -> Decoded: ...


@dataclass(frozen=True)
class TextDecoder:
    column: str

    def __call__(self, payloads: Payloads) -> Decoded:
        faults = {place: "it is not valid UTF-8" for place, each in enumerate(payloads) if each and not is_utf_8(each)}
        texts = pa.array([None if place in faults else each for place, each in enumerate(payloads)], pa.string())
        return Decoded({fold(self.column): (pa.field(self.column, pa.string()), texts)}, faults)


class JsonDecoder:
    """What is no object goes into the `column`, if there is one."""

    def __init__(self, column: str | None = None) -> None:
        self._opening = column and b"{%s:" % msgspec.json.encode(column)
        self._splitter = Splitter("the topic")

    def __call__(self, payloads: Payloads) -> Decoded:
        places = np.array([place for place, each in enumerate(payloads) if each is not None], int)
        texts = [each if each[:1] == b"{" else self._bare(each) for each in payloads if each is not None]
        decoded, parts, start = Decoded(), [], 0
        for batch in self._splitter.batches(Records(texts, 1)):
            for each in batch.unreadable:
                decoded.faults[int(places[start + each.offset])] = each.message.partition(": ")[2].partition(". ")[0]
            parts.append((places[start + batch.row_offsets].tolist(), batch.rows))
            start += len(batch)
        return decoded.gather(parts, len(payloads))

    def _bare(self, text: bytes) -> bytes:
        """Less the prefix of a registry's JSON Schema. It is never blank, as a splitter passes over what is."""
        is_framed = text[:1] == b"\0" and len(text) > PREFIX_BYTES
        text = (text[PREFIX_BYTES:] if is_framed else text).removeprefix(codecs.BOM_UTF8).strip() or _INVALID
        if not self._opening or text[:1] == b"{":
            return text
        # Between braces, `1,"x":2` would pass for two fields.
        return self._opening + text + b"}" if b"," not in text or is_json(text) else _INVALID


@dataclass(frozen=True)
class _Writer:
    """The schema that some messages were written with. A field with no Arrow type is JSON."""

    schema: Any
    types: Mapping[str, pa.DataType | None]
    is_record: bool

    def rows(self, records: Sequence[Any]) -> pa.RecordBatch:
        columns = {}
        for name, arrow in self.types.items():
            values = [record[name] for record in records] if self.is_record else records
            columns[name] = pa.array(values, arrow) if arrow is not None else _json(values)
        return pa.record_batch(columns)

    def holds(self, record: Any) -> bool:
        try:
            self.rows([record])
        except _UNFIT:
            return False
        return True


class AvroDecoder:
    """Each message is read by its own schema. What is no record goes into the `column`, if there is one."""

    def __init__(self, registry: "Registry", column: str | None = None) -> None:
        self._registry = registry
        self._column = column
        self._writers: dict[bytes, _Writer | str] = {}
        self._versions: dict[str, dict[bytes, set[str]]] = defaultdict(dict)
        self._columns = Columns("the topic")

    def __call__(self, payloads: Payloads) -> Decoded:
        by_prefix: dict[bytes, dict[int, bytes]] = defaultdict(dict)
        decoded, parts = Decoded(), []
        for place, payload in enumerate(payloads):
            if payload is not None:
                by_prefix[payload[:PREFIX_BYTES]][place] = payload
        for prefix, some in by_prefix.items():
            writer = self._writer(prefix)
            if isinstance(writer, str):
                decoded.faults |= dict.fromkeys(some, writer)
                continue
            records = _records(some, writer)
            try:
                rows = writer.rows(list(records.values()))
            except _UNFIT:
                records = {place: record for place, record in records.items() if writer.holds(record)}
                rows = writer.rows(list(records.values()))
            why = f"it does not fit its schema, {int.from_bytes(prefix)}"
            decoded.faults |= dict.fromkeys(some.keys() - records.keys(), why)
            if records:
                self._columns.of_frame(rows)  # So that every part is then given the widest types.
                parts.append((list(records), rows))
                if writer.is_record:
                    self._versions[writer.schema["name"]][prefix] = set(map(fold, writer.types))
        decoded.retired = self._retired()
        return decoded.gather([(places, self._columns.of_frame(rows).rows) for places, rows in parts], len(payloads))

    def _retired(self) -> frozenset[str]:
        """Of two schemas of one record, the later has the higher id. Another record is no version of it."""
        steps = (step for versions in self._versions.values() for step in pairwise(sorted(versions.items())))
        return frozenset(name for (_, earlier), (_, later) in steps for name in earlier - later)

    def _writer(self, prefix: bytes) -> _Writer | str:
        if len(prefix) < PREFIX_BYTES or prefix[0]:
            return "it does not start with the id of a schema"
        if prefix not in self._writers:
            self._writers[prefix] = self._looked_up(int.from_bytes(prefix))
        return self._writers[prefix]

    def _looked_up(self, schema_id: int) -> _Writer | str:
        if (schemas := self._registry.schemas(schema_id)) is None:
            return f"the registry has no Avro schema {schema_id}"
        try:
            (typed, named), (plain, _) = _parsed(schemas), _parsed(with_plain_times(schemas))
        except Exception:
            raise RunError(f"schema {schema_id} of the registry is not valid Avro. Check registry.url.") from None
        if isinstance(typed, dict) and typed["type"] == "record" and typed["fields"]:
            types = {each["name"]: arrow_type(each["type"], named, (typed["name"],)) for each in typed["fields"]}
            return _Writer(plain, types, is_record=True)
        if self._column:
            return _Writer(plain, {self._column: arrow_type(typed, named)}, is_record=False)
        return f"its schema, {schema_id}, is not a record with fields"


def _parsed(schemas: Sequence[Any]) -> tuple[Any, dict[str, Any]]:
    """The last, and the named types of all."""
    from fastavro import parse_schema

    named: dict[str, Any] = {}
    return [parse_schema(schema, named) for schema in schemas][-1], named


def _records(payloads: Mapping[int, bytes], writer: _Writer) -> dict[int, Any]:
    """Of those that can be read, with no byte left over."""
    from fastavro import schemaless_reader

    records = {}
    for place, payload in payloads.items():
        stream = BytesIO(payload)
        stream.seek(PREFIX_BYTES)
        try:
            record = schemaless_reader(stream, writer.schema, None)
        except Exception:  # Broken bytes raise errors of every kind.
            continue
        if stream.tell() == len(payload):
            records[place] = record
    return records


def _json(values: Sequence[Any]) -> pa.Array:
    return pa.ExtensionArray.from_storage(JSON, pa.array(list(map(json_of, values)), pa.string()))
