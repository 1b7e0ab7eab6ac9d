"""Opens a watched source as a table, in the way that moves the fewest rows."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property, partial

import pyarrow as pa

from faucet_dagster.connectors.aggregates.table import LiveSource, LiveTable, PrunedSource
from faucet_dagster.connectors.increments import Since
from faucet_dagster.connectors.protocol import Source
from faucet_dagster.core.types import INSTANTS, kind
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.monitors.streamed import streamed_table


@dataclass(frozen=True)
class TableAccess:
    """The ways to query one source, each opened when it is first used, on the `stack`."""

    source: Source
    detectors: Sequence[Detector]
    stack: ExitStack

    @cached_property
    def table(self) -> LiveTable:
        if isinstance(self.source, LiveSource):
            return self.stack.enter_context(self.source.live())
        return streamed_table(self.source.open, self.detectors)

    @cached_property
    def streamed(self) -> LiveTable:
        """Its rows streamed through DuckDB, for what a database's own SQL cannot say."""
        return streamed_table(self.source.open, self.detectors, self.table.file)

    @property
    def identified_schema(self) -> pa.Schema:
        return self.source.identified_schema() if isinstance(self.source, PrunedSource) else self.table.schema

    def table_from(self, column: pa.Field, first: date) -> LiveTable:
        """The table, which may leave out the rows of days before `first`."""
        if not isinstance(self.source, PrunedSource) or kind(column.type) not in INSTANTS:
            return self.table
        floor = pa.scalar(first if kind(column.type) == "date" else datetime.combine(first, time()), column.type)
        return streamed_table(partial(self.source.open_around, Since(column.name, floor)), self.detectors)
