"""The types stage: makes pages of typed rows from a source's batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.batch import Batch, CameAs, Unreadable
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.page import Column, Page, Verdict
from faucet_dagster.core.types import kind
from faucet_dagster.core.values.convert import convert, with_other_keys
from faucet_dagster.core.values.spell import to_json
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.guardrails.types.column import InputColumn
from faucet_dagster.guardrails.types.gathering import gathered
from faucet_dagster.guardrails.types.survey import without_findings


@dataclass(frozen=True, repr=False)
class Records:
    """A page, and the records among its rows that could not be parsed. Their `offset` is their place in the input.

    `tombstones` are the positions of the rows that delete.
    """

    page: Page
    unreadable: Sequence[Unreadable] = ()
    cursors: pa.Array | None = None
    tombstones: pa.Int64Array | None = None

    def __len__(self) -> int:
        return len(self.page) + len(self.unreadable)

    def cursors_at(self, positions: pa.Int64Array) -> pa.StringArray:
        """As JSON."""
        if self.cursors is None:
            return pa.nulls(len(positions), pa.string())
        return to_json(self.cursors.take(pc.index_in(positions, self.page.positions)))


@dataclass(frozen=True)
class Types:
    """`known` are the folded names of all the input's columns, also of those that are not read."""

    columns: Sequence[InputColumn]
    known: frozenset[str]
    detectors: Sequence[Detector]

    def gathered(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The same records, in fewer batches if they come from small files."""
        return gathered(batches, lambda part: tuple(each.resolution.form_of(part) for each in self.columns))

    def pages(self, batches: Iterable[Batch], page_size: int, start: int) -> Iterator[Records]:
        """`start` is the first record's place in the input."""
        for batch in batches:
            for first in range(0, len(batch), page_size):
                piece = batch.cut(first, first + page_size)
                unreadable = [record.moved(start) for record in piece.unreadable]
                positions = pa.array(start + piece.row_offsets)
                tombstones = None if piece.tombstones is None else positions.filter(piece.tombstones)
                yield Records(self._page(piece, positions), unreadable, piece.cursors, tombstones)
                start += len(piece)

    def _page(self, batch: Batch, positions: pa.Int64Array) -> Page:
        given: dict[str, pa.Array] = {}
        for name, values in zip(batch.rows.schema.names, batch.rows.columns, strict=True):
            # Records may spell one key in several ways, but no record has it twice.
            given[fold(name)] = pc.coalesce(given[fold(name)], values) if fold(name) in given else values
        if not given.keys() <= self.known:
            raise RunError("the input gained a column while it was being read. Run again.", retryable=True)
        return Page(
            positions, {each.name: self._read(each, given, batch.part, len(positions)) for each in self.columns}
        )

    def _read(self, column: InputColumn, given: dict[str, pa.Array], part: str, length: int) -> Column:
        came = given.get(fold(column.name))
        if came is None or column.came_as is None:
            return Column(pa.nulls(length, column.type))
        declared = column.need.declared is not None
        if column.came_as is CameAs.TYPED:
            return Column(came).converted(column.type, column.fault, declared=declared)
        is_text = column.came_as is CameAs.TEXT
        if is_text and kind(column.type) == "string":
            return Column(came, came, CameAs.TEXT)
        form = column.resolution.form_of(part)
        readable = without_findings(came, self.detectors) if is_text and not declared else came
        result = convert(readable, column.came_as, column.type, form, declared=declared)
        if column.resolution.lacks_keys:
            result = result.also_missed(with_other_keys(came, column.type))
        return Column(result.values, came, column.came_as, form, Verdict.of_misfits(column.fault, result.misfit))
