"""Turns the grids under a header into batches."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import lru_cache

from pydantic import Field, field_validator

from faucet_dagster.connectors.reading.names import column_names
from faucet_dagster.connectors.reading.source import FileSourceConfig
from faucet_dagster.connectors.reading.spelling import DateFormat, DecimalMark
from faucet_dagster.connectors.reading.tables.grid import Grid
from faucet_dagster.connectors.reading.tables.sample import Row
from faucet_dagster.core.batch import Batch, CameAs, Hints
from faucet_dagster.core.config import Constants, Names, refusal
from faucet_dagster.core.deferred import pa, pc
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.values.arrays import only, trimmed


class TableConfig(FileSourceConfig):
    header_row: int | None = Field(default=None, ge=1)
    """The header's line or row, from 1. Left out, it is detected."""
    columns: Names = ()
    """Names for a table with no header. With `header_row`, they replace the header's."""
    decimal: DecimalMark | None = None
    """The decimal mark. Left out, it is detected."""
    date_format: DateFormat | None = None
    """The form of dates: `%d/%m/%Y` or `DD/MM/YYYY`. Left out, it is detected."""
    null_values: Constants = ()
    """Cells to read as null, beside the empty one. Case counts."""
    infer_types: bool = True
    """With `false`, columns that are not declared stay text."""
    keep_stray_rows: bool = False
    """Loads totals, units, notes and further headers as data."""

    @field_validator("columns")
    @classmethod
    def _refuse_repeats(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(map(fold, names))) < len(names):
            raise refusal("two names are the same, apart from case and spaces")
        return names

    @property
    def hints(self) -> Hints:
        return Hints(decimal=self.decimal, date_format=self.date_format, infer_types=self.infer_types)


class Table:
    """The columns and rows under one header. `body` is a sample of the rows, and `grids` reads them all.

    `place` is where the header is. The columns in `stated_text` are text because the file says so.
    """

    def __init__(
        self,
        place: str,
        header: Sequence[str],
        body: Sequence[Row],
        grids: Callable[[], Iterable[Grid]],
        config: TableConfig,
        stated_text: Container[int] = (),
    ) -> None:
        from faucet_dagster.connectors.reading.tables.strays import Strays

        if config.columns and len(config.columns) != len(header):
            raise RunError(f"{place}: there are {len(header)} columns, and `columns` names {len(config.columns)}.")
        given = config.columns or header
        names = column_names(given, place, "Rename one, or set `header_row` and name them all with `columns`.")
        empty = _empty_throughout({index for index, name in enumerate(given) if not name}, grids)
        self.names = {index: name for index, name in enumerate(names) if index not in empty}
        """By each column's place in the header."""
        self.schema = _schema(tuple((name, index in stated_text) for index, name in self.names.items()))
        self._grids = grids
        self._null_values = config.null_values
        self._strays = None if config.keep_stray_rows else Strays(header, body, grids)

    def batches(self, hints: Hints) -> Iterator[Batch]:
        grids = filter(len, self._grids())
        for grid in self._strays.remove(grids) if self._strays else grids:
            yield Batch(self.rows_of(grid.cells), grid.unreadable, hints=hints)

    def rows_of(self, cells: pa.RecordBatch) -> pa.RecordBatch:
        columns = [self._with_nulls(cells.column(index)) for index in self.names]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def _with_nulls(self, cells: pa.StringArray) -> pa.StringArray:
        if not self._null_values:
            return cells
        return only(cells, pc.invert(pc.is_in(trimmed(cells), pa.array(self._null_values, pa.string()))))


@lru_cache(maxsize=8)  # Most files of a folder have one header.
def _schema(columns: tuple[tuple[str, bool], ...]) -> pa.Schema:
    return pa.schema(
        pa.field(name, pa.string()) if is_stated else CameAs.TEXT.field(name) for name, is_stated in columns
    )


def _empty_throughout(columns: set[int], grids: Callable[[], Iterable[Grid]]) -> set[int]:
    """Those of the columns that have no value. The table is read only as far as it takes to tell."""
    remaining = iter(grids())
    while columns and (grid := next(remaining, None)) is not None:
        columns = {i for i in columns if not pc.any(pc.not_equal(pc.utf8_trim_whitespace(grid.cells[i]), "")).as_py()}
    return columns
