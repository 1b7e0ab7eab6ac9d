"""Removes rows from a CSV file. Every other row stays, byte for byte."""

import codecs
import re
from collections.abc import Iterator

import pyarrow as pa

from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.removing.files import FileRemover, cannot_rewrite, lines_of, some_at_a_time
from faucet_dagster.connectors.removing.removal import Removal
from faucet_dagster.connectors.writing.text import text_output
from faucet_dagster.core.names import fold


class CsvRemover(FileRemover):
    def _rewrite(self, file: StoredFile, out: pa.NativeFile, removal: Removal) -> None:
        with self._source.open_files([file]) as reader:
            found = reader.detected()
        if found.get("header_row") != "1":
            raise cannot_rewrite(file, "its first line is not its header")
        delimiter = found["delimiter"].encode()
        records = _records(file, delimiter)
        with text_output(out, file.path) as text:
            header, ending = next(records)
            text.write(delimiter.join(header) + ending)
            names = [_value(cell.removeprefix(codecs.BOM_UTF8)) or "" for cell in header]
            read = {fold(name): place for place, name in enumerate(names) if removal.reads(name)}
            blanked = {place for place, name in enumerate(names) if removal.blanked([name])}
            for some in some_at_a_time(records):
                whole = [cells if len(cells) == len(names) else [b""] * len(names) for cells, _ in some]
                texts = {name: pa.array([_value(row[at]) for row in whole], pa.string()) for name, at in read.items()}
                picked, lines = removal.pick(texts, len(some)), []
                for (cells, ending), is_picked in zip(some, picked.tolist(), strict=True):
                    if blanked or not is_picked:
                        kept = (b"" if is_picked and at in blanked else cell for at, cell in enumerate(cells))
                        lines.append(delimiter.join(kept) + ending)
                text.write(b"".join(lines))


def _records(file: StoredFile, delimiter: bytes) -> Iterator[tuple[list[bytes], bytes]]:
    """Each record's cells as they are spelt, and its line end."""
    between = re.escape(delimiter)
    cell = rb'(?:\xef\xbb\xbf)?+(?:"(?:[^"]++|"")*+"[^%b]*+|(?!")[^%b]*+)' % (between, between)
    whole, cells = re.compile(rb"(?:%b%b)++" % (cell, between)), re.compile(rb"(%b)%b" % (cell, between))
    record = b""
    for line in lines_of(file):
        record += line
        body = record.rstrip(b"\r\n")
        if record != codecs.BOM_UTF8 and whole.fullmatch(body + delimiter):
            yield cells.findall(body + delimiter), record[len(body) :]
            record = b""
    if record:
        raise cannot_rewrite(file, "a quote in it is never closed")


def _value(cell: bytes) -> str | None:
    return (cell[1:].rstrip().removesuffix(b'"').replace(b'""', b'"') if cell[:1] == b'"' else cell).decode() or None


REMOVER = CsvRemover
