"""Lets a run be planned again in its middle, when an input that is read once shows more than its first records did.

A load has one schema, which is then known only at its end. So the good rows wait, masked, in scratch files, and are
staged when the commit is prepared.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import path_below
from faucet_dagster.core.types import kind, type_at
from faucet_dagster.core.values.convert import convert
from faucet_dagster.engine.delivery.good_rows import GoodRows
from faucet_dagster.engine.delivery.quarantining import Quarantine
from faucet_dagster.engine.delivery.staging import Delivery, NoStaging
from faucet_dagster.engine.delivery.target import Target
from faucet_dagster.engine.stages import Stages
from faucet_dagster.guardrails.quality.config import UNIQUE_RULES, CheckConfig


class GrowingDelivery(Delivery):
    _deferred: "_DeferredTarget"

    @contextmanager
    def target(self, commit: str, mode: WriteMode) -> Iterator[Target]:
        real = super().target
        with ExitStack() as stack:
            self._deferred = _DeferredTarget(lambda: stack.enter_context(real(commit, mode)), stack, self._new_file)
            self._deferred.go_on_with(self._stages.schema)
            yield self._deferred

    def go_on_with(self, stages: Stages, quarantine: Quarantine) -> None:
        _refuse_respelling(self._stages, stages, self._job.config.quality.checks)
        stages.masking.values.replaced.update(self._stages.masking.values.replaced)
        self._deferred.go_on_with(stages.schema)
        super().go_on_with(stages, quarantine)


class _DeferredTarget(Target):
    """It stages nowhere, and hands its rows to the real target when it is prepared."""

    def __init__(self, open_real: Callable[[], Target], stack: ExitStack, new_file: Callable[[], Path]) -> None:
        super().__init__(NoStaging(), pa.schema([]), (), None)
        self._open_real = open_real
        self._real: Target | None = None
        self._stack = stack
        self._new_file = new_file
        self._parts: list[GoodRows] = []

    def go_on_with(self, schema: pa.Schema) -> None:
        self._schema, self._kept = schema, self._stack.enter_context(closing(GoodRows(schema, self._new_file)))
        self._parts.append(self._kept)

    def prepare(self, quarantine: Quarantine, held: Sequence[pa.RecordBatch] = ()) -> None:
        self._real = real = self._open_real()
        for part in self._parts:
            for narrow in part:
                real.add(replace(narrow, rows=_widened(narrow.rows, self._schema)))
            part.close()
        real.prepare(quarantine, held)
        self.staged, self.refused = real.staged, real.refused

    def keys(self) -> Iterator[tuple[pa.StringArray, pa.Int64Array]]:
        return self._real.keys() if self._real else iter(())


def _widened(rows: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    columns = {column.name: pa.nulls(len(rows), column.type) for column in schema}
    for name, values in zip(rows.schema.names, rows.columns, strict=True):
        if values.null_count < len(values):
            wide = convert(values, CameAs.TYPED, columns[name].type, declared=False) if name in columns else None
            if wide is None or wide.misfit is not None:
                raise _outgrown(name, "its earlier values do not fit that")
            columns[name] = wide.values
    return pa.RecordBatch.from_arrays(list(columns.values()), schema=schema)


def _refuse_respelling(old: Stages, new: Stages, checks: Sequence[CheckConfig]) -> None:
    """Keys and distinct values are remembered by their text, and 1 is not 1.0 there."""
    distinct = (name for check in checks if check.rule.name in (*UNIQUE_RULES, "min_distinct") for name in check.fields)
    for field in (*old.key, *distinct):
        for name in old.schema.names:
            if (below := path_below(field, name)) is not None and name in new.schema.names:
                before, now = (type_at(each.schema.field(name).type, below) for each in (old, new))
                if before is not None and kind(before) != "null" and before != now:
                    raise _outgrown(field, "its values are being compared")


def _outgrown(name: str, why: str) -> RunError:
    message = f"'{name}' needs a wider type than the first records showed, and {why}."
    return RunError(f"{message} Give it a type in the contract, or raise typed_over.", at=("source", "config"))
