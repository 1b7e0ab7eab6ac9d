"""Copies a CSV file that is appended to, byte for byte.

New columns get empty cells, and blank lines above the header are left out.
"""

from __future__ import annotations

import codecs
import re

from faucet_dagster.connectors.writing.formats import AnyPath, cannot_append
from faucet_dagster.connectors.writing.text import old_text
from faucet_dagster.core.deferred import pa

_START = re.compile(rb"(?:%b)?[\r\n]*" % codecs.BOM_UTF8)


class OldCsv:
    """Reads the header when it is made. `names` is empty if the file has only blank lines."""

    def __init__(self, old: AnyPath, target: AnyPath, delimiter: str) -> None:
        self._target = target
        self._delimiter = delimiter.encode()
        self._between = re.escape(self._delimiter)
        self._cell = rb'(?:"(?:[^"]++|"")*+"|(?!")[^%b\r\n]*+)' % self._between
        self._any_record = re.compile(self._record(b"*+"))
        self._chunks = old_text(old, target)
        self._text = b""
        self._ended = False
        self.line_end = "\n"
        self._header = b""
        self.names: list[str] = []
        self._read_header()

    def copy(self, out: pa.NativeFile, new_header_cells: list[str]) -> None:
        added = b"".join(self._delimiter + cell.encode() for cell in new_header_cells)
        out.write(self._header + added + self.line_end.encode())
        record = self._record(b"{%d}" % (len(self.names) - 1))
        padding = self._delimiter * len(new_header_cells)
        while True:
            rows = _leading(re.compile(rb"(?:[\r\n]|%b)*+" % record), self._text)
            out.write(re.sub(record, lambda row: _padded(row[0], padding), rows) if padding else rows)
            self._text = self._text[len(rows) :]
            if self._any_record.match(self._text):
                raise cannot_append(self._target, "not every row of it has as many cells as its first line")
            if not self._read_on():
                return

    def _read_header(self) -> None:
        while self._read_on():
            start = _leading(_START, self._text)
            if header := self._any_record.match(self._text, len(start)):
                cells = header[0].rstrip(b"\r\n")
                self.line_end = header[0][len(cells) :].decode()
                self._header, self._text = start.rstrip(b"\r\n") + cells, self._text[header.end() :]
                found = re.findall(rb"(%b)%b" % (self._cell, self._between), cells + self._delimiter)
                self.names = [_unquoted(cell.decode()) for cell in found]
                return

    def _record(self, further_cells: bytes) -> bytes:
        """The pattern of a record that is not blank, with its line end."""
        return rb"(?![\r\n])%b(?:%b%b)%b(?:\r\n|\n|\r)" % (self._cell, self._between, self._cell, further_cells)

    def _read_on(self) -> bool:
        """At least double the text in hand, so that a very long record is not scanned over and over."""
        if self._ended:
            if not _START.fullmatch(self._text):
                raise cannot_append(self._target, "a quote in it is not closed where its cell ends")
            return False
        chunks = [self._text]
        for chunk in self._chunks:
            chunks.append(chunk)
            if sum(map(len, chunks)) >= 2 * len(self._text):
                break
        else:
            self._ended = True
            if chunks[-1] and not chunks[-1].endswith((b"\n", b"\r")):
                chunks.append(self.line_end.encode())
        self._text = b"".join(chunks)
        return True


def _leading(pattern: re.Pattern[bytes], text: bytes) -> bytes:
    return found[0] if (found := pattern.match(text)) else b""


def _padded(record: bytes, padding: bytes) -> bytes:
    cells = record.rstrip(b"\r\n")
    return cells + padding + record[len(cells) :]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell
