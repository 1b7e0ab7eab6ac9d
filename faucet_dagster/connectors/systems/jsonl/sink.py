"""Writes one JSON object a line."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from contextlib import contextmanager

from faucet_dagster.connectors.protocol import SourceConfig
from faucet_dagster.connectors.systems.jsonl.source import JsonlSourceConfig
from faucet_dagster.connectors.writing.file_sink import FileSinkConfig
from faucet_dagster.connectors.writing.formats import AnyPath, FileFormat, cannot_append
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.connectors.writing.text import old_text, text_output
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.values.arrays import text_bytes


class JsonLinesFormat:
    @contextmanager
    def writer(
        self, file: pa.NativeFile, schema: pa.Schema, target: AnyPath, old: AnyPath | None
    ) -> Iterator[WriteRows]:
        from faucet_dagster.core.values.spell import json_records

        with text_output(file, target) as out:
            if old:
                _copy_lines(old, target, out)
            yield lambda rows: out.write(text_bytes(json_records(rows, "\n")))


def _copy_lines(old: AnyPath, target: AnyPath, out: pa.NativeFile) -> None:
    last = b""
    for chunk in old_text(old, target):
        if not last and not _starts_with_a_record(chunk):
            raise cannot_append(target, "its first line is not a JSON object")
        out.write(chunk)
        last = chunk
    if last and not last.endswith(b"\n"):
        out.write(b"\n")


def _starts_with_a_record(text: bytes) -> bool:
    line, ending, _ = text.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")
    return not line or (line.startswith(b"{") and (not ending or line.rstrip().endswith(b"}")))


class JsonLinesSinkConfig(FileSinkConfig):
    def file_format(self) -> FileFormat:
        return JsonLinesFormat()

    def read_back(self, path: str) -> SourceConfig:
        return JsonlSourceConfig(path=path, storage=self.storage)


CONFIG = JsonLinesSinkConfig
