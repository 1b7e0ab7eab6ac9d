"""Parses a block with Arrow, and sets aside the records that it cannot take."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from faucet_dagster.connectors.reading.tables.grid import Grid
from faucet_dagster.connectors.reading.text import Text, as_it_came, is_utf_8
from faucet_dagster.connectors.systems.csv.block import Block
from faucet_dagster.core.batch import Unreadable
from faucet_dagster.core.bits import Flags, Positions
from faucet_dagster.core.values.arrays import no_rows


@dataclass(frozen=True)
class CellParser:
    """Parses records of `width` cells. Those past the first `named` come from a trailing delimiter, and are empty."""

    text: Text
    width: int
    named: int
    keep_empty_text: bool

    def parse(self, block: Block) -> Grid:
        cells = self._parse_whole(block)
        grid = self._parse_by_record(block) if cells is None else Grid(cells, (), partial(self._reject, block, None))
        if self.named == self.width:
            return grid
        surplus = pc.not_equal(pc.coalesce(*grid.cells.columns[self.named :]), "")
        grid = grid.without(dict.fromkeys(pc.indices_nonzero(surplus).to_pylist(), self._ragged(self.width)))
        return Grid(grid.cells.select(range(self.named)), grid.unreadable, grid.reject)

    def _parse_whole(self, block: Block) -> pa.RecordBatch | None:
        """The fast way, in one call to Arrow. None unless every record of the block is a row."""
        if not block.is_plain:
            return None
        try:
            cells = self._read(memoryview(block.text)[: block.end + 1], block.dialect.delimiter)
        except pa.ArrowInvalid:
            return None
        return None if self._empty_rows(cells) else cells

    def _parse_by_record(self, block: Block) -> Grid:
        undecodable = _undecodable(block)
        is_row = (block.widths == self.width) & ~block.misquoted & ~undecodable
        cells = self._read(block.plain_text(is_row), block.dialect.delimiter)
        is_record = np.ones_like(is_row)
        for index in [*np.flatnonzero(~is_row).tolist(), *np.flatnonzero(is_row)[self._empty_rows(cells)].tolist()]:
            is_record[index] = not _is_blank(block.record(index), block.dialect.delimiter)
        records = np.flatnonzero(is_record)
        reject = partial(self._reject, block, records)
        unreadable = []
        for offset in np.flatnonzero(~is_row[records]).tolist():
            index = records[offset]
            if undecodable[index]:
                why = f"the record is not valid {self.text.encoding}. Correct it, or set `encoding`"
            elif block.misquoted[index]:
                why = "text follows a closing quote. Quote the whole cell, and double each quote inside it"
            else:
                why = self._ragged(block.widths[index])
            unreadable.append(reject(offset, why))
        return Grid(cells.filter(is_record[is_row]), tuple(unreadable), reject)

    def _read(self, text: bytes | memoryview, delimiter: str) -> pa.RecordBatch:
        return read_cells(text, delimiter, self.width, self.keep_empty_text)

    def _empty_rows(self, cells: pa.RecordBatch) -> list[int]:
        """The rows with nothing but spaces. In a single column, `""` is the way to write a null."""
        rows = None
        for column in cells.columns:
            is_empty = pc.ascii_is_space(column if rows is None else column.take(rows)).fill_null(self.width > 1)
            if not is_empty.true_count:
                return []
            rows = pc.indices_nonzero(is_empty) if rows is None else rows.filter(is_empty)
        return [] if rows is None else list(rows.to_pylist())

    def _ragged(self, width: int) -> str:
        return f"the record has {width} {'cell' if width == 1 else 'cells'}, and the table has {self.named}"

    def _reject(self, block: Block, records: Positions | None, offset: int, why: str) -> Unreadable:
        index = offset if records is None else int(records[offset])
        first, last = block.lines[index].tolist()
        lines = f"line {first}" if first == last else f"line {first} to line {last}"
        return Unreadable(offset, f"{self.text.name}, {lines}: {why}", as_it_came(block.record(index)))


def read_cells(text: bytes | memoryview, delimiter: str, width: int, keep_empty_text: bool) -> pa.RecordBatch:
    schema = pa.schema((str(index), pa.string()) for index in range(width))
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=schema.names, block_size=len(text) + 1, use_threads=False),
        csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=not keep_empty_text,
        ),
    )
    return table.combine_chunks().to_batches()[0] if len(table) else no_rows(schema)


def _undecodable(block: Block) -> Flags:
    if is_utf_8(block.text[: block.end]):
        return np.zeros(len(block.spans), bool)
    return np.array([not is_utf_8(block.text[start:end]) for start, end in block.spans.tolist()], bool)


def _is_blank(record: bytes, delimiter: str) -> bool:
    """Whether it has only delimiters, or only quoted empty cells. `"",,` is a row of nulls, and not blank."""
    if not record.strip(delimiter.encode() + b" \t\x1a"):
        return True
    return record.startswith(b'""') and bool(re.fullmatch(b'""(?:%b ?"")+' % re.escape(delimiter.encode()), record))
