"""A pipeline's outline where no dry run gives one: from the file, and from whatever is known of the input."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress

import pyarrow as pa

from faucet_dagster.core.errors import FaucetError
from faucet_dagster.core.names import fold
from faucet_dagster.core.sql.evaluate import SqlSession
from faucet_dagster.core.types import DeclaredType, changed_at, kind
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.engine.consistency import declared_key, named_columns
from faucet_dagster.engine.state.models import State
from faucet_dagster.engine.state.outline import Outline
from faucet_dagster.guardrails.check import OnFailure
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.transforms.compile import compile_transforms, sketch
from faucet_dagster.transforms.trace import Trace, Traced

Inputs = Mapping[str, pa.DataType | None]


def remembered_inputs(state: State) -> Inputs:
    accepted = state.accepted.schema if state.accepted else ()
    return {field.name: field.type for field in (*accepted, *(state.last_read or ()))}


def named_inputs(configs: Sequence[EngineConfig]) -> Inputs:
    """The columns that any of them names, and that none of its transforms makes."""
    names: dict[str, str] = {}
    for config in configs:
        trace = sketch(config.transforms, {})
        made = {fold(name) for stage in trace.stages for name in stage.columns}
        named = [name for folded, name in named_columns(config).items() if folded not in made]
        masked = {fold(rule.field or "") for rule in (config.masking.rules if config.masking else ())}
        # The masks' names come last, so that a column which `keys_case` renames keeps its mask.
        for name in sorted([*trace.inputs, *named], key=lambda name: fold(name) in masked):
            names.setdefault(fold(name), name)
    return dict.fromkeys(names.values())


def sketched(pipeline: Pipeline, inputs: Inputs) -> Outline:
    config = pipeline.config
    coverage = Coverage(config.masking, _trace(config, inputs))
    contract = config.contract
    is_closed = contract and not contract.allow_extra_fields and contract.on_breach is not OnFailure.WARN
    types = {}
    for name, value in coverage.trace.outputs.items():
        field = contract.field(name) if contract else None
        if field or not is_closed:
            types[name] = _type(value, field.type if field else None, coverage)
    resolved = pipeline.resolved(pipeline.secrets(), needed=())
    return Outline.of(config, resolved, coverage.trace, types, declared_key(config))


def _trace(config: EngineConfig, inputs: Inputs) -> Trace:
    """Where every input's type is known, so is that of what is computed."""
    if config.transforms and all(each is not None for each in inputs.values()):
        with suppress(FaucetError), closing(SqlSession()) as session:
            return compile_transforms(config.transforms, inputs, session)[0]
    return sketch(config.transforms, inputs)


def _type(value: Traced, declared: DeclaredType | None, coverage: Coverage) -> pa.DataType | DeclaredType | None:
    known = value.type
    for path in (path for path, mask in coverage.masks(value).items() if mask):
        known = changed_at(known, path, _as_text) if known is not None else None if path else pa.string()
    if declared and (known is None or not declared.admits(known)):
        return declared
    return value.casts[-1] if known is None and value.casts else known


def _as_text(arrow_type: pa.DataType) -> pa.DataType:
    return pa.list_(_as_text(arrow_type.value_type)) if kind(arrow_type) == "list" else pa.string()
