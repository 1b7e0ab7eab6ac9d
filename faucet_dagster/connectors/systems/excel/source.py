"""Reads one sheet of each workbook."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice

from faucet_dagster.connectors.reading.source import Part
from faucet_dagster.connectors.reading.stored import StoredFile
from faucet_dagster.connectors.reading.tables.header import find_header, is_lone_title, looks_like_data, missing_header
from faucet_dagster.connectors.reading.tables.sample import SAMPLE_ROWS, Row
from faucet_dagster.connectors.reading.tables.table import Table, TableConfig
from faucet_dagster.connectors.systems.excel.sheet import Body, Cell, Flaw, as_row
from faucet_dagster.connectors.systems.excel.workbook import Rows, read_sheet
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.config import Constant
from faucet_dagster.core.deferred import pa
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold


class ExcelSourceConfig(TableConfig):
    suffixes = (".xlsx", ".xlsm", ".xls")

    sheet: Constant | None = None
    """The sheet's name."""

    def parts(self, file: StoredFile) -> Sequence[Part]:
        sheet, rows = read_sheet(file, self.sheet)
        if self.null_values:
            rows = ((number, list(map(self._unless_null, cells))) for number, cells in rows)
        return [SheetPart(file.name, sheet, rows, self)]

    def _unless_null(self, cell: Cell) -> Cell:
        return "" if isinstance(cell, Flaw) and cell.shown in self.null_values else cell


class SheetPart:
    """One sheet. All its rows are read at once, as a column's type depends on all of them."""

    def __init__(self, name: str, sheet: str, rows: Rows, config: ExcelSourceConfig) -> None:
        self.name = name
        self._place = f"{name}, sheet '{sheet}'"
        self._config = config
        self._found = {"sheet": sheet}
        self._hints = config.hints
        self._table = self._read(row for row in rows if row[0] >= (config.header_row or 1))

    @property
    def schema(self) -> pa.Schema:
        return self._table.schema if self._table else pa.schema([])

    def batches(self) -> Iterator[Batch]:
        return self._table.batches(self._hints) if self._table else iter(())

    def detected(self) -> Mapping[str, str]:
        return self._found

    def _read(self, rows: Rows) -> Table | None:
        config = self._config
        first = list(islice(rows, SAMPLE_ROWS))
        sample = [as_row(number, cells) for number, cells in first]
        if config.header_row and (not sample or sample[0].number != config.header_row):
            raise RunError(f"{self._place} has no header in row {config.header_row}. Check `header_row`.")
        if not sample:
            return None
        start = self._rows_before_body(sample)
        header = sample[start - 1] if start else Row(sample[0].number, ("",) * sample[0].width)
        place = f"{self._place}, row {header.number}"
        if start and any(isinstance(cell, Flaw) for cell in first[start - 1][1]) and not config.columns:
            raise RunError(f"{place}: the header holds an error, or a formula with no saved result. Type the names.")
        self._found["header_row"] = str(header.number) if start else "none"
        body = Body(self._place, header.width, chain(first[start:], rows), config.decimal)
        codes = {index for index, column in enumerate(body.columns) if column.is_codes}
        table = Table(place, header.cells, sample[start:], body.grids, config, stated_text=codes)
        marks = {fold(name): body.marks[index] for index, name in table.names.items() if index in body.marks}
        self._hints = replace(config.hints, marks=marks)
        return table

    def _rows_before_body(self, sample: Sequence[Row]) -> int:
        if self._config.header_row or self._config.columns:
            return 1 if self._config.header_row else 0
        top = find_header(sample)
        if looks_like_data(sample[top], sample[top + 1 :]) or is_lone_title(sample[top], sample[top + 1 :]):
            raise missing_header(f"{self._place}, row {sample[top].number}", sample[0].width)
        return top + 1


CONFIG = ExcelSourceConfig
