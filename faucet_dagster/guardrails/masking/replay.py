"""What is left to mask in a row that comes back from the DLQ. Nothing is masked twice."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from faucet_dagster.core.names import FieldPath, starts_with
from faucet_dagster.guardrails.masking.config import REDACT, Mask, MaskingConfig, MaskRule
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.guardrails.masking.pieces import detector_field
from faucet_dagster.guardrails.masking.scope import Scope
from faucet_dagster.guardrails.masking.values import ValueMasker

Done = Mapping[FieldPath, Mask]
"""The masks that were applied inside one column."""


def pattern_field(rule: MaskRule) -> str:
    return f"pattern:{rule.field_pattern}"


def scanning_masks(masks: Mapping[str, Mask]) -> dict[str, Mask]:
    """Of the masks by field, those of detectors and patterns."""
    return {field: mask for field, mask in masks.items() if field.startswith(("detect:", "pattern:"))}


def left_to_do(scope: Scope, done: Done, scanned: Mapping[str, Mask]) -> Scope | None:
    """The scope less what is done. None if today's rules give another result, and would need the raw value for it."""
    masks = dict(scope.masks)
    for path, mask in done.items():
        if masks.get(path) == mask:
            masks[path] = None
        elif not any(today == REDACT and starts_with(path, above) for above, today in scope.masks.items()):
            return None
    patterns = tuple(rule for rule in scope.patterns if pattern_field(rule) not in scanned)
    if patterns and len(patterns) < len(scope.patterns):
        return None  # A key inside JSON may match an old pattern and a new one.
    detectors = {name: mask for name, mask in scope.detectors.items() if detector_field(name) not in scanned}
    return replace(scope, masks=masks, patterns=patterns, detectors=detectors).unless_declassified()


def finish_masking(
    name: str, values: pa.Array, done: Done, scanned: Mapping[str, Mask], config: MaskingConfig, coverage: Coverage
) -> pa.Array:
    """An output's values from envelopes, as today's rules give them. Null if they cannot."""
    trace = coverage.trace
    today = Scope.of_column(name, coverage.masks(trace.outputs[name]), config.rules, trace.separator)
    scope, masker = left_to_do(today, done, scanned), ValueMasker(config.raw_key)
    return pa.nulls(len(values)) if scope is None else masker.values(values, scope)


def type_when_masked(name: str, arrow_type: pa.DataType, done: Done, rules: tuple[MaskRule, ...]) -> pa.DataType:
    return ValueMasker(None).values(pa.nulls(0, arrow_type), Scope.of_column(name, done, rules)).type
