"""Binds every stage to the input's real columns, so that what can be refused is refused before a row moves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from faucet_dagster.connectors.slices import Slice
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import FieldPath, fold_path
from faucet_dagster.core.page import Fault
from faucet_dagster.core.sql.evaluate import SqlSession
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.engine.consistency import check_against_masks
from faucet_dagster.engine.input.reading import Reading
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.merge import merge_key
from faucet_dagster.engine.slicing import bound_slice
from faucet_dagster.engine.state.models import State
from faucet_dagster.guardrails.contract.stage import Contract, type_fault
from faucet_dagster.guardrails.drift.policy import without
from faucet_dagster.guardrails.drift.stage import DriftStage
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.guardrails.masking.stage import Masking
from faucet_dagster.guardrails.quality.stage import Quality
from faucet_dagster.guardrails.types.stage import Records
from faucet_dagster.transforms.compile import compile_transforms
from faucet_dagster.transforms.stage import Transforms
from faucet_dagster.transforms.steps import Step
from faucet_dagster.transforms.trace import Trace


@dataclass(frozen=True)
class Stages:
    """`schema` is the target's, `key` its merge key, and `unused` the input's columns that nothing reads.

    In a partition's run, a good row is in the `slice`.
    """

    trace: Trace
    transforms: Transforms
    masking: Masking
    quality: Quality
    contract: Contract | None
    drift: DriftStage
    schema: pa.Schema
    key: tuple[str, ...]
    unused: tuple[str, ...]
    slice: Slice | None = None
    suppress: Callable[[Records], Records] = lambda records: records

    @property
    def key_inputs(self) -> set[str]:
        """The input's columns that the merge key is made of."""
        return {root.origin.name for name in self.key for root in self.trace.outputs[name].roots()}


def bind_stages(job: Job, reading: Reading, state: State, quality: Quality, session: SqlSession) -> Stages:
    config = job.config
    trace, steps = _compile(config, reading, session)
    coverage = Coverage(config.masking, trace)
    key = merge_key(config, job.ends.sink, trace.outputs) if reading.has_records else ()
    coverage.refuse_withheld_outputs()
    check_against_masks(config, coverage, key)

    declared = _declared_types(config, coverage)
    raw_types = {name: declared[name][0] if name in declared else value.type for name, value in trace.outputs.items()}
    used = {column.name for column in reading.types.columns if column.need.used}
    masking = Masking(config.masking, coverage, unvetted=_unvetted(reading, state, trace), used=used, key=key)
    types = masking.masked_types(raw_types)

    quality.bind(config.quality.checks, raw_types, types, has_rows=reading.has_records)
    contract = Contract(config.contract, types) if config.contract and reading.has_records else None
    drift = DriftStage(reading.drift, trace)
    left_out = [*drift.left_out, *((name,) for name in (contract.left_out if contract else ()))]
    schema = _schema(types, left_out)
    unused = tuple(name for name in trace.inputs if name not in used)
    rows = job.partition.rows if job.partition else None
    rows = bound_slice(rows, coverage) if rows and reading.has_records else rows
    return Stages(trace, Transforms(steps, declared), masking, quality, contract, drift, schema, key, unused, rows)


def _compile(config: EngineConfig, reading: Reading, session: SqlSession) -> tuple[Trace, Sequence[Step]]:
    try:
        return compile_transforms(config.transforms, {each.name: each.type for each in reading.types.columns}, session)
    except RunError:
        if reading.has_records:
            raise
    # An empty input passes, though it lacks columns that the transforms need.
    return compile_transforms((), {}, session)


def _declared_types(config: EngineConfig, coverage: Coverage) -> dict[str, tuple[pa.DataType, Fault]]:
    """The contract's types for the columns that did not get theirs when they were read."""
    declared = {}
    for name, value in coverage.trace.outputs.items():
        field = config.contract.field(name) if config.contract else None
        if field and field.type and not field.type.admits(value.type) and not coverage.mask_of(value):
            declared[name] = field.type.for_column(value.type), type_fault(field)
    return declared


def _unvetted(reading: Reading, state: State, trace: Trace) -> list[FieldPath]:
    if state.vetted is None:
        return []
    vetted = set(state.vetted)
    return [path for path in reading.fields if fold_path(path) not in vetted and path[0] in trace.inputs]


def _schema(types: Mapping[str, pa.DataType], left_out: Sequence[FieldPath]) -> pa.Schema:
    kept = ((name, without(name, arrow_type, left_out)) for name, arrow_type in types.items())
    return pa.schema([(str(name), arrow_type) for name, arrow_type in kept if arrow_type is not None])
