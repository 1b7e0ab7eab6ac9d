"""Writes one JSON array, with an object on each line."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from contextlib import contextmanager

from faucet_dagster.connectors.protocol import SourceConfig
from faucet_dagster.connectors.systems.json.source import JsonSourceConfig
from faucet_dagster.connectors.writing.file_sink import FileSinkConfig
from faucet_dagster.connectors.writing.formats import AnyPath, FileFormat, cannot_append
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.connectors.writing.text import old_text, text_output
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.values.arrays import concat, text_bytes


class JsonFormat:
    @contextmanager
    def writer(
        self, file: pa.NativeFile, schema: pa.Schema, target: AnyPath, old: AnyPath | None
    ) -> Iterator[WriteRows]:
        from faucet_dagster.core.values.spell import json_records

        with text_output(file, target) as out:
            out.write(b"[")
            has_records = old is not None and _copy_records(old, target, out)

            def write(rows: pa.RecordBatch) -> None:
                nonlocal has_records
                text = text_bytes(concat(",\n", json_records(rows)))
                out.write(text if has_records else text[1:])
                has_records = True

            yield write
            out.write(b"\n]\n")


def _copy_records(old: AnyPath, target: AnyPath, out: pa.NativeFile) -> bool:
    """Copy what stands between the old array's brackets, and say whether there was anything."""
    not_an_array = cannot_append(target, "it does not hold one whole JSON array of objects")
    chunks = old_text(old, target)
    start = next(chunks, b"").removeprefix(codecs.BOM_UTF8).lstrip()
    if not start.startswith(b"["):
        raise not_an_array
    held = start[1:]
    for chunk in chunks:
        # All from the last closing brace on may be the array's end, and is held back.
        held += chunk
        cut = max(held.rfind(b"}"), 0)
        out.write(held[:cut])
        held = held[cut:]
    records, bracket, rest = held.rpartition(b"]")
    records = records.rstrip()
    if not bracket or rest.strip() or records[-1:] not in (b"", b"}"):
        raise not_an_array
    out.write(records)
    return bool(records)


class JsonSinkConfig(FileSinkConfig):
    def file_format(self) -> FileFormat:
        return JsonFormat()

    def read_back(self, path: str) -> SourceConfig:
        return JsonSourceConfig(path=path, storage=self.storage)


CONFIG = JsonSinkConfig
