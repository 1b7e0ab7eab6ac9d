"""What a function has returned, as a source."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from faucet_dagster.connectors.once import StreamSource
from faucet_dagster.connectors.protocol import Reader, Source
from faucet_dagster.connectors.systems.python.columns import Columns
from faucet_dagster.connectors.systems.python.items import is_from, items_of
from faucet_dagster.connectors.systems.python.source import batches_of
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.values.arrays import no_rows


def source_of(given: Any, dataset: Dataset) -> Source:
    """A whole frame says which columns it has, so one that it lacks is drift. All else is read once, as it comes."""
    is_frame = (is_from(given, "polars") or is_from(given, "pandas")) and hasattr(type(given), "shape")
    if isinstance(given, pa.Table | pa.RecordBatch) or (is_frame and len(given.shape) == 2):
        return _Frame(dataset, given)
    return StreamSource(dataset, lambda _: batches_of(given, dataset.name))


def in_kind_of(given: Any, rows: pa.Table) -> Any:
    """A frame of the library that `given` is from, and else the table itself."""
    if is_from(given, "polars"):
        import polars as pl

        return pl.DataFrame(rows)
    # pandas would make floats of a column of integers that has a null, and lose digits.
    return rows.to_pandas(integer_object_nulls=True) if is_from(given, "pandas") else rows


@dataclass(frozen=True)
class _Frame:
    dataset: Dataset
    frame: Any = field(repr=False)

    @property
    def datasets(self) -> Sequence[Dataset]:
        return [self.dataset]

    def reads(self, dataset: Dataset) -> bool:
        return dataset == self.dataset

    def signature(self) -> None:
        return None

    @contextmanager
    def open(self) -> Iterator[Reader]:
        columns, items = Columns(self.dataset.name), list(items_of(self.frame))
        if records := [item for item in items if isinstance(item, dict)]:
            yield _Held([columns.of_dicts(records)])
        else:
            items = items or [no_rows(pa.table(self.frame).schema)]
            yield _Held(list(map(columns.of_frame, items)))


@dataclass(frozen=True)
class _Held:
    held: Sequence[Batch] = field(repr=False)

    @property
    def schema(self) -> pa.Schema:
        return self.held[0].rows.schema

    def batches(self, run_id: str) -> Iterator[Batch]:
        return filter(len, self.held)

    def detected(self) -> Mapping[str, str]:
        return {}
