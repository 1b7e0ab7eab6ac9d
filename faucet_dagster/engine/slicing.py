"""Keeps a partition's run to its own rows. Another's are left out or are bad, and so is a row that has no partition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.slices import Slice
from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.page import Fault, Page, Reason, Verdict
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.guardrails.masking.page import MaskedPage
from faucet_dagster.transforms.stage import Transformed, Transforms
from faucet_dagster.transforms.trace import Trace


def bound_slice(rows: Slice, coverage: Coverage) -> Slice:
    """With its column spelt as the output spells it."""
    for name, value in coverage.trace.outputs.items():
        if fold(name) == fold(rows.column):
            if coverage.mask_of(value):
                raise ConfigError(f"the partition's column '{name}' is masked. Partition by another.", at=("masking",))
            return replace(rows, column=name)
    raise RunError(
        f"the rows lack the column '{rows.column}', which tells their partition. Correct asset.partitions.column, "
        "keep it in any `select`, or `derive` it from '${partition}'."
    )


def input_behind(trace: Trace, column: str) -> str | None:
    """The input's column that comes out as that one, unchanged."""
    for name, value in trace.outputs.items():
        if fold(name) == fold(column) and not (value.origin.expression or value.path or value.casts):
            return value.origin.name
    return None


def outside_partition(page: MaskedPage, rows: Slice | None) -> list[Verdict]:
    if rows is None or not len(page):
        return []
    fault = Fault(Reason.SINK, "outside_partition", f"'{rows.column}' is null, or is not in this partition")
    return [Verdict(fault, pc.invert(rows.holds(page.columns[rows.column].values)))]


def within(rows: Slice, batches: Sequence[pa.RecordBatch]) -> list[pa.RecordBatch]:
    return [batch.filter(rows.holds(batch[rows.column])) for batch in batches if rows.column in batch.schema.names]


def filtering_by_partition(transforms: Transforms, trace: Trace, rows: Slice) -> Transforms:
    if rows.column not in trace.outputs:  # The input has no records.
        return transforms
    early = None if rows.column in transforms.declared else input_behind(trace, rows.column)
    return _PartitionFilter(transforms.steps, transforms.declared, rows, early)


@dataclass(frozen=True)
class _PartitionFilter(Transforms):
    """Transforms that also filter by the partition.

    Where it can, that comes first, by the column `early`: a transform's failure is then only its own partition's.
    """

    rows: Slice
    early: str | None

    def apply(self, source: Page) -> Transformed:
        if self.early:
            return replace(super().apply(self._filtered(source, self.early)), source=source)
        transformed = super().apply(source)
        return replace(transformed, page=self._filtered(transformed.page, self.rows.column))

    def _filtered(self, page: Page, column: str) -> Page:
        values = page.columns[column].values
        return page.filter(pc.or_(self.rows.holds(values), values.is_null()))
