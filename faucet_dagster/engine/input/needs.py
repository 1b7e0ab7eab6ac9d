"""Works out, from the trace, what the pipeline needs to know of each input column's type."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from faucet_dagster.core.names import FieldPath, starts_with
from faucet_dagster.core.types import element_type, kind, nested_fields
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.guardrails.contract.config import ContractField
from faucet_dagster.guardrails.contract.stage import type_fault
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.guardrails.quality.meaning import subjects
from faucet_dagster.guardrails.types.need import Declaration, Need
from faucet_dagster.transforms.stage import cast_fault
from faucet_dagster.transforms.trace import Origin, Traced

_NEED_A_TYPE = ("gt", "gte", "lt", "lte", "not_future", "within", "expression")


def needs(config: EngineConfig, coverage: Coverage) -> dict[str, Need]:
    trace = coverage.trace
    computed_from = _by_origin([*trace.computed_from, *_judged_raw(config, coverage)])
    steps = _by_origin(trace.values)
    outputs: dict[Origin, list[tuple[Traced, ContractField | None]]] = defaultdict(list)
    for name, value in trace.outputs.items():
        outputs[value.origin].append((value, config.contract.field(name) if config.contract else None))
    return {
        name: _need(coverage, column, steps[column.origin], computed_from[column.origin], outputs[column.origin])
        for name, column in trace.inputs.items()
    }


def _need(
    coverage: Coverage,
    column: Traced,
    steps: list[Traced],
    computed_from: list[Traced],
    outputs: list[tuple[Traced, ContractField | None]],
) -> Need:
    casts = [value for value in steps if value.casts]
    if not (computed_from or outputs or casts):
        # A struct stays one if a transform depends on the columns that it is flattened to.
        return Need(used=False, untyped=tuple(_leaves(column)) if column.origin in coverage.trace.opened else ((),))
    uncast = [(value, field) for value, field in outputs if not value.casts]
    unmasked = [(value, field) for value, field in uncast if not coverage.mask_of(value)]
    for value, field in unmasked:
        if field and field.type and not value.path:
            return Need(True, Declaration(field.type, type_fault(field)))
    read = [value.path for value in computed_from if not value.casts]
    if casts and not casts[0].path and not (read or unmasked):
        return Need(True, Declaration(casts[0].casts[0], cast_fault(casts[0].aliases[-1][-1])))
    # What is masked, cast, or typed by the contract after the transforms is taken as it came.
    candidates = [value.path for value in casts] + [value.path for value, field in unmasked if field and field.type]
    for value in (column, *(value for value, _ in uncast)):
        candidates += [(*value.path, *path) for path, mask in coverage.masks(value).items() if mask]
    kept = [value.path for value, _ in outputs] + [value.path for value in casts]
    candidates += [leaf for leaf in _leaves(column) if leaf and not any(starts_with(leaf, path) for path in kept)]
    opened = [value.path for value in steps]
    inferred = [value.path for value, field in unmasked if not (field and field.type)]

    def is_needed(path: FieldPath) -> bool:
        return (
            any(starts_with(path, other) or starts_with(other, path) for other in read)
            or any(len(other) > len(path) and starts_with(other, path) for other in opened)
            or any(starts_with(other, path) for other in inferred)
        )

    return Need(True, untyped=tuple(path for path in dict.fromkeys(candidates) if not is_needed(path)))


def _leaves(column: Traced) -> Iterator[FieldPath]:
    fields = nested_fields(column.type) if column.type is not None else ()
    return (path for path, arrow_type in fields if kind(element_type(arrow_type)) != "struct")


def _judged_raw(config: EngineConfig, coverage: Coverage) -> Iterator[Traced]:
    outputs = coverage.trace.outputs
    for check in config.quality.checks:
        for path, rule in subjects(check, outputs) if check.before_masking else ():
            if rule in _NEED_A_TYPE:
                yield outputs[path[0]].below(path[1:])


def _by_origin(values: Iterable[Traced]) -> dict[Origin, list[Traced]]:
    grouped = defaultdict(list)
    for value in values:
        grouped[value.origin].append(value)
    return grouped
