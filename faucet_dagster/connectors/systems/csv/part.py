"""One file of delimited text, read by itself."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pyarrow as pa

from faucet_dagster.connectors.reading.tables.grid import Grid
from faucet_dagster.connectors.reading.tables.table import Table
from faucet_dagster.connectors.reading.text import Text
from faucet_dagster.connectors.systems.csv.block import blocks
from faucet_dagster.connectors.systems.csv.cells import CellParser
from faucet_dagster.connectors.systems.csv.layout import Layout, find_layout
from faucet_dagster.connectors.systems.csv.options import CsvOptions
from faucet_dagster.core.batch import Batch


class CsvPart:
    """Finds its layout when it is made. `head` is `text.head()`, which the caller has read already."""

    def __init__(self, text: Text, head: bytes, config: CsvOptions) -> None:
        self.name = text.name
        self.config = config
        self.layout: Layout | None = None
        self.table: Table | None = None
        self.hints = config.hints
        self.layout_findings: dict[str, str] = {}
        self._text = text
        if layout := find_layout(text, config.delimiter, config, head):
            place = f"{text.name}, line {layout.header_row or 1}"
            self.layout = rows = replace(layout, body=[])
            self.table = Table(place, layout.header, layout.body, lambda: self._grids(rows), config)
            self.hints = replace(config.hints, delimiter=layout.dialect.delimiter)
            self.layout_findings = {
                "delimiter": layout.dialect.delimiter,
                "header_row": str(layout.header_row or "none"),
            }

    @property
    def schema(self) -> pa.Schema:
        return self.table.schema if self.table else pa.schema([])

    def batches(self) -> Iterator[Batch]:
        return self.table.batches(self.hints) if self.table else iter(())

    def detected(self) -> Mapping[str, str]:
        return self.layout_findings | self._text.detected()

    def _grids(self, layout: Layout) -> Iterator[Grid]:
        parser = CellParser(self._text, layout.width, len(layout.header), self.config.keep_empty_text)
        for block in blocks(self._text.chunks_after(layout.offset), layout.dialect, layout.first_line, self.name):
            if block.end > 0:
                yield parser.parse(block)
