"""Small files that have one header, and are so regular that they can be parsed together.

Finding a layout, parsing and looking for stray rows each have a fixed cost, which is most of a small file's. A file
that leaves any doubt is read by itself, so none reads otherwise for the files beside it.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise

import pyarrow as pa

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.reading.source import Part
from faucet_dagster.connectors.reading.tables.header import is_surely_header
from faucet_dagster.connectors.reading.tables.sample import Row
from faucet_dagster.connectors.reading.tables.sure_rows import surely_data
from faucet_dagster.connectors.reading.tables.table import Table
from faucet_dagster.connectors.reading.text import Text
from faucet_dagster.connectors.systems.csv.cells import read_cells
from faucet_dagster.connectors.systems.csv.layout import Layout
from faucet_dagster.connectors.systems.csv.options import DELIMITERS, CsvOptions
from faucet_dagster.connectors.systems.csv.part import CsvPart
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import RunError


class _Template:
    """A file whose first line, `header`, is the header of any file in which each line has as many cells."""

    def __init__(self, part: CsvPart, layout: Layout, table: Table, header: bytes) -> None:
        self.part = part
        self.layout = layout
        self.table = table
        self.header = header
        mark = re.escape(layout.dialect.delimiter.encode())
        cell = rb'(?:"[^"\r\n]*+(?:""[^"\r\n]*+)*"|[^"\r\n%b]*+)' % mark
        self._odd_line = re.compile(rb"\n(?!%b(?:%b%b){%d}(?:\r?\n|\Z)|\Z)" % (cell, mark, cell, layout.width - 1))
        self._rivals = b"" if part.config.delimiter else DELIMITERS.replace(layout.dialect.delimiter, "").encode()

    @staticmethod
    def of(part: CsvPart, head: bytes) -> "_Template | None":
        layout, table = part.layout, part.table
        if not layout or not table or layout.header_row != 1 or layout.width != len(layout.header):
            return None
        header = head[: layout.offset]
        may_be_padded = f"{layout.dialect.delimiter} ".encode() in header
        if may_be_padded or not header.endswith(b"\n") or not is_surely_header(Row(1, layout.header)):
            return None
        return _Template(part, layout, table, header)

    def fits(self, head: bytes) -> bool:
        is_small = len(self.header) < len(head) <= limits.SMALL_FILE_BYTES
        return is_small and head.startswith(self.header) and not self._odd_line.search(b"\n" + head)

    def may_have_another_delimiter(self, head: bytes) -> bool:
        return any(rival in head for rival in self._rivals)


class _Group:
    """Files that fit a template. Their batches are held from when the first is asked for until the last is."""

    def __init__(self, template: _Template) -> None:
        self.template = template
        self._texts: list[Text] = []
        self._counts: list[int] = []
        self._size = 0
        self._held: list[Batch | None] = []
        self._have_only_data: list[bool] = []

    @property
    def is_full(self) -> bool:
        return self._size >= limits.GROUP_BYTES or len(self._texts) >= limits.GROUP_FILES

    def add(self, text: Text, head: bytes) -> int:
        """Adds a file, and gives its place in the group."""
        self._texts.append(text)
        self._counts.append(head.count(b"\n") - head.endswith(b"\n"))
        self._size += len(head)
        return len(self._texts) - 1

    def batch(self, place: int) -> Batch | None:
        """The rows of the file at that place, or None if it has to be read by itself."""
        batches = (self._held if place else None) or self._read()
        self._held = batches if place + 1 < len(batches) else []
        return batches[place]

    def _read(self) -> list[Batch | None]:
        part, layout = self.template.part, self.template.layout
        try:
            text = b"\n".join([b"", *(text.head()[layout.offset :] for text in self._texts)])
            cells = read_cells(text, layout.dialect.delimiter, layout.width, part.config.keep_empty_text)
        except (RunError, pa.ArrowInvalid):  # It comes again, in its own file's turn.
            return [None] * len(self._texts)
        if cells.num_rows != sum(self._counts):
            return [None] * len(self._texts)
        spans, rows = list(pairwise(accumulate(self._counts, initial=0))), self.template.table.rows_of(cells)
        if not self._have_only_data:
            is_data = surely_data(cells)
            self._have_only_data = [bool(is_data[start:end].all()) for start, end in spans]
        # A copy, as a slice would count as large as its whole group.
        return [
            Batch(pa.concat_batches([rows[start:end]]), hints=part.hints) if has_only_data else None
            for (start, end), has_only_data in zip(spans, self._have_only_data, strict=True)
        ]


class _Member:
    """The `Part` of a file in a group. `alone` reads it by itself, where the group cannot."""

    def __init__(self, text: Text, head: bytes, group: _Group, alone: CsvPart | None) -> None:
        self.name = text.name
        self.schema = group.template.part.schema
        self._text = text
        self._group = group
        self._place = group.add(text, head)
        self._alone = alone

    def batches(self) -> Iterator[Batch]:
        if (batch := self._group.batch(self._place)) is not None:
            return iter([batch])
        self._alone = self._alone or CsvPart(self._text, self._text.head(), self._group.template.part.config)
        return self._alone.batches()

    def detected(self) -> Mapping[str, str]:
        return self._group.template.part.layout_findings | self._text.detected()


class PartBuilder:
    """Makes the parts of a source's texts, which it is given in order."""

    def __init__(self, config: CsvOptions) -> None:
        self._config = config
        self._group: _Group | None = None

    def build(self, text: Text) -> Part:
        head, group = text.head(), self._group
        if group is None or not group.template.fits(head):
            part = CsvPart(text, head, self._config)
            if len(head) <= limits.SMALL_FILE_BYTES and not (group and head.startswith(group.template.header)):
                template = _Template.of(part, head)
                self._group = _Group(template) if template else None
            return part
        alone = CsvPart(text, head, self._config) if group.template.may_have_another_delimiter(head) else None
        if alone and alone.layout_findings != group.template.part.layout_findings:
            return alone
        if group.is_full:
            group = self._group = _Group(group.template)
        return _Member(text, head, group, alone)
