"""Writes UTF-8 CSV with a header. Null is an empty cell, and empty text is `""`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import field_validator

from faucet_dagster.connectors.protocol import SourceConfig
from faucet_dagster.connectors.systems.csv.appending import OldCsv
from faucet_dagster.connectors.systems.csv.options import DELIMITERS
from faucet_dagster.connectors.systems.csv.source import CsvSourceConfig
from faucet_dagster.connectors.writing.file_sink import FileSinkConfig
from faucet_dagster.connectors.writing.formats import AnyPath, FileFormat, cannot_append
from faucet_dagster.connectors.writing.groups import WriteRows
from faucet_dagster.connectors.writing.staging import no_columns
from faucet_dagster.connectors.writing.text import text_output
from faucet_dagster.connectors.writing.widening import matches
from faucet_dagster.core.config import refusal
from faucet_dagster.core.deferred import pa, pc
from faucet_dagster.core.types import NUMBERS, kind
from faucet_dagster.core.values.arrays import amend, concat, text_bytes

# What a spreadsheet takes for the start of a formula, in full width too.
_FORMULA = r"^[=+\-@\t\r\n＝＋－＠]"
_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$"
# Readers that guess the dialect take any of the usual delimiters for one, and drop outer spaces and a byte order mark.
_NEEDS_QUOTES = r'^$|^[ \x{FEFF}]| $|^sep=|["\r\n,;|\t\x{%x}]'


@dataclass(frozen=True)
class CsvFormat:
    delimiter: str
    escape_formulas: bool

    @contextmanager
    def writer(
        self, file: pa.NativeFile, schema: pa.Schema, target: AnyPath, old: AnyPath | None
    ) -> Iterator[WriteRows]:
        with text_output(file, target) as out:
            places, line_end = self._start(out, schema.names, target, old)

            def write(rows: pa.RecordBatch) -> None:
                if not places:
                    raise no_columns(target)
                columns = [pa.nulls(len(rows)) if place is None else rows.column(place) for place in places]
                out.write(text_bytes(self._lines(columns, line_end)))

            yield write

    def _start(
        self, out: pa.NativeFile, names: list[str], target: AnyPath, old: AnyPath | None
    ) -> tuple[list[int | None], str]:
        """Write all that goes before the new rows. Gives each file column's place among `names`, and the line end."""
        shown = self._texts(pa.array(names, pa.string()))
        header = self._quoted(shown).to_pylist()
        old_csv = OldCsv(old, target, self.delimiter) if old else None
        if old_csv is None or not old_csv.names:
            out.write((self.delimiter.join(header) + "\n").encode() if names else b"")
            return list(range(len(names))), "\n"
        places = matches(old_csv.names, shown.to_pylist())
        if names and set(places) == {None}:
            reason = f"its first line, cut at {self.delimiter!r}, names none of these columns. Check `delimiter`"
            raise cannot_append(target, reason)
        added = sorted(set(range(len(names))) - set(places))
        old_csv.copy(out, [header[place] for place in added])
        return [*places, *added], old_csv.line_end

    def _lines(self, columns: list[pa.Array], line_end: str) -> pa.StringArray:
        # A line with nothing on it would not be read as a row.
        null = '""' if len(columns) == 1 else ""
        cells = [self._quoted(self._texts(values)) for values in columns]
        lines = pc.binary_join_element_wise(*cells, self.delimiter, null_handling="replace", null_replacement=null)
        return concat(lines, line_end)

    def _texts(self, values: pa.Array) -> pa.StringArray:
        from faucet_dagster.core.values import spell

        # In a JSON column a string keeps its quotes, or "1" could not be told from 1.
        texts = spell.to_json(values) if kind(values.type) == "json" else spell.to_text(values)
        if not self.escape_formulas or kind(values.type) in NUMBERS:
            return texts
        runs = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NEGATIVE_NUMBER))
        return amend(texts, runs, lambda formulas: concat("'", formulas))

    def _quoted(self, texts: pa.StringArray) -> pa.StringArray:
        needs_quotes = pc.match_substring_regex(texts, _NEEDS_QUOTES % ord(self.delimiter))
        return amend(texts, needs_quotes, lambda cells: concat('"', pc.replace_substring(cells, '"', '""'), '"'))


class CsvSinkConfig(FileSinkConfig):
    delimiter: str = ","
    """One ASCII mark, or `tab`."""
    escape_formulas: bool = False
    """Puts `'` before text that a spreadsheet would run as a formula. In a DLQ it is on."""

    @field_validator("delimiter")
    @classmethod
    def _one_mark(cls, delimiter: str) -> str:
        delimiter = "\t" if delimiter in ("\\t", "tab") else delimiter
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter.isalnum() or delimiter in '"\r\n\0':
            raise refusal('a delimiter is one ASCII mark other than a quote or a line end, such as ";" or "\\t".')
        return delimiter

    def file_format(self) -> FileFormat:
        return CsvFormat(self.delimiter, self.escape_formulas)

    def read_back(self, path: str) -> SourceConfig:
        """The first line is the header and all others are rows, whatever they look like."""
        # A usual delimiter is left to be detected, so that a file from before `delimiter` was changed still reads.
        delimiter = None if self.delimiter in DELIMITERS else self.delimiter
        return CsvSourceConfig(path=path, storage=self.storage, delimiter=delimiter, header_row=1, keep_stray_rows=True)


CONFIG = CsvSinkConfig
