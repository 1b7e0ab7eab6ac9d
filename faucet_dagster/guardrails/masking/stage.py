"""The masking stage: every row passes through it, also in a pipeline with no rules."""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.errors import AbortError
from faucet_dagster.core.names import FieldPath, dotted, starts_with
from faucet_dagster.core.page import Column, Page, Verdict, any_of
from faucet_dagster.core.types import JSON, element_type, hides_text, kind, nested_fields, struct_path
from faucet_dagster.core.values.arrays import only
from faucet_dagster.guardrails.masking.actions import REDACTED
from faucet_dagster.guardrails.masking.config import REDACT, Mask, MaskingConfig
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.guardrails.masking.page import MaskedPage
from faucet_dagster.guardrails.masking.pieces import detector_field
from faucet_dagster.guardrails.masking.replay import Done, left_to_do, pattern_field
from faucet_dagster.guardrails.masking.scope import Scope
from faucet_dagster.guardrails.masking.screen import Screen
from faucet_dagster.guardrails.masking.seal import SEAL
from faucet_dagster.guardrails.masking.values import ValueMasker
from faucet_dagster.transforms.stage import SetAside, Transformed
from faucet_dagster.transforms.trace import Traced

_TEXTUAL = ("string", "json", "map")


class Masking:
    """Turns pages into `MaskedPage`s.

    `unvetted` are the input's new columns, `used` those that an envelope may hold, and `key` is the merge key.
    """

    def __init__(
        self,
        config: MaskingConfig | None,
        coverage: Coverage,
        *,
        unvetted: Sequence[FieldPath],
        used: Collection[str],
        key: Sequence[str],
    ) -> None:
        self._rules = config.rules if config else ()
        self._secret = config.raw_key if config else None
        self._coverage = coverage
        self._merge_key = key
        self.values = ValueMasker(self._secret)
        trace = coverage.trace
        self._outputs = {name: self._scope(name, value) for name, value in trace.outputs.items()}
        self._inputs = {name: self._scope(name, value) for name, value in trace.inputs.items() if name in used}
        self._scanned_roots_of = {name: self._scanned_roots(value) for name, value in trace.outputs.items()}
        self.output_masks = _masks(self._outputs.values())
        self.input_masks = _masks(self._inputs.values())
        watched = unvetted if config else ()
        self._output_screen = Screen([place for path in watched for place in trace.in_output(path)], self._outputs)
        self._input_screen = Screen([path for path in watched if path[0] in used], self._inputs)
        self._operand_screen = Screen([path for path in watched if self._feeds_clear_output(path)], self._inputs)

    def masked_types(self, types: Mapping[str, pa.DataType]) -> dict[str, pa.DataType]:
        """The output's types once masked. It aborts if a new column's name is enough to tell that it needs a rule."""
        self._output_screen.check_names(types)
        masker = ValueMasker(self._secret)
        return {name: masker.values(pa.nulls(0, types[name]), scope).type for name, scope in self._outputs.items()}

    def uncounted(self) -> "Masking":
        """A copy that masks alike, and adds to none of the run's counts."""
        twin = copy.copy(self)
        twin.values = ValueMasker(self._secret)
        return twin

    def masks_column(self, name: str) -> bool:
        """Whether a rule names an output column or something in it, or a detector reads it."""
        scope, has_text = self._outputs[name], _may_hold(self._coverage.trace.outputs[name].type, _TEXTUAL)
        return bool(scope.mask or scope.names_keys or (scope.detectors and has_text))

    def spare(self, done: Mapping[str, Done], scanned: Mapping[str, Mask]) -> bool:
        """Leaves out what is already masked in replayed rows. False if today's rules cannot start from that."""
        scopes = {name: left_to_do(self._outputs[name], masks, scanned) for name, masks in done.items()}
        self._outputs |= {name: scope for name, scope in scopes.items() if scope}
        self._scanned_roots_of |= {name: [] for name in done}
        return all(scopes.values()) and all(self.output_masks.get(field) == mask for field, mask in scanned.items())

    @property
    def has_hashed(self) -> bool:
        return any(mask.is_digest and count for (_, mask), count in self.values.replaced.items())

    @property
    def scanned_inputs(self) -> set[str]:
        """The input's columns at which it must look, to mask what is computed from them."""
        return {root.origin.name for roots in self._scanned_roots_of.values() for root in roots}

    def mask(self, transformed: Transformed, judge_raw: Callable[[Page], Sequence[Verdict]]) -> MaskedPage:
        page = transformed.page
        columns = {name: self._mask_output(name, transformed) for name in page.columns}
        self._output_screen.check_values(page.columns)
        self._operand_screen.check_values(transformed.source.columns)
        return MaskedPage(SEAL, page.positions, columns, [*page.misfits(), *judge_raw(page)])

    def mask_set_aside(self, rows: SetAside) -> MaskedPage:
        columns = {name: self.values.column(rows.page.columns[name], scope) for name, scope in self._inputs.items()}
        self._input_screen.check_values(rows.page.columns)
        return MaskedPage(SEAL, rows.page.positions, columns, rows.verdicts)

    def _scope(self, name: str, value: Traced) -> Scope:
        masks = {**self._coverage.masks(value), **dict.fromkeys(self._coverage.withheld(value), REDACT)}
        return Scope.of_column(name, masks, self._rules, self._coverage.trace.separator)

    def _feeds_clear_output(self, path: FieldPath) -> bool:
        """Whether a column that has neither a mask nor a declassify is computed from an input's value."""
        trace = self._coverage.trace
        return any(
            root.origin is trace.inputs[path[0]].origin and starts_with(path[1:], root.path)
            for name, value in trace.outputs.items()
            if value.origin.expression is not None and () not in self._outputs[name].masks
            for root in value.roots()
        )

    def _mask_output(self, name: str, transformed: Transformed) -> Column:
        raw, scope = transformed.page.columns[name], self._outputs[name]
        masked = self.values.column(raw, scope)
        if self._scanned_roots_of[name] and () not in scope.masks:
            masked = self._redact_what_escaped(name, raw, masked, transformed)
        if name in self._merge_key and not scope.mask:
            self._refuse_blurred_key(name, raw, masked)
        return masked

    def _scanned_roots(self, value: Traced) -> list[Traced]:
        """The inputs of a computed text in which only a look at each value tells what is secret."""
        if value.origin.expression is None or not _may_hold(value.type, (*_TEXTUAL, "binary")):
            return []
        scans = any(rule.detect or rule.field_pattern for rule in self._rules)
        return value.roots() if scans else []

    def _redact_what_escaped(self, name: str, raw: Column, masked: Column, transformed: Transformed) -> Column:
        """Redacts what is computed from a secret and no longer looks like one, as it may still hold a piece of it."""
        probe = ValueMasker(self._secret)
        secret_rows = []
        for root in self._scanned_roots_of[name]:
            source = transformed.source_of_page(root.origin.name)
            source = source.below(struct_path(source.values.type, root.path) or ())
            secret_rows.append(_differ(source, probe.column(source, self._scope(root.origin.name, root))))
        escaped = pc.and_not(any_of(secret_rows, len(raw.values)), _differ(raw, masked))
        escaped = pc.and_(escaped, raw.values.is_valid())
        self.values.replaced[name, REDACT] += escaped.true_count
        return replace(masked, values=_redacted(masked.values, escaped))

    def _refuse_blurred_key(self, name: str, raw: Column, masked: Column) -> None:
        if (
            not all(mask.is_digest for mask in self._outputs[name].detectors.values())
            and _differ(raw, masked).true_count
        ):
            raise AbortError(
                f"a detector masked a value of the merge key '{name}', so different rows could share a key. "
                "Give that field a hash or tokenize rule, or declassify it.",
                at=("masking", "rules"),
            )


def _may_hold(arrow_type: pa.DataType, kinds: Collection[str]) -> bool:
    inner_types = (element_type(field_type) for _, field_type in nested_fields(arrow_type))
    return any(kind(inner) in kinds or hides_text(inner) for inner in inner_types)


def _redacted(values: pa.Array, rows: pa.BooleanArray) -> pa.Array:
    """A type that cannot hold `***` gets null."""
    match kind(values.type):
        case "string":
            return pc.if_else(rows, REDACTED, values)
        case "json":
            return pa.ExtensionArray.from_storage(JSON, pc.if_else(rows, f'"{REDACTED}"', values.storage))
    return only(values, pc.invert(rows))


def _differ(raw: Column, masked: Column) -> pa.BooleanArray:
    if masked.values is raw.values:
        return pa.repeat(False, len(raw.values))
    return pc.fill_null(pc.not_equal(raw.json(), masked.json()), False)


def _masks(scopes: Iterable[Scope]) -> dict[str, Mask]:
    masks: dict[str, Mask] = {}
    for scope in scopes:
        masks |= {dotted((scope.field, *path)): mask for path, mask in scope.masks.items() if mask}
        masks |= {detector_field(name): mask for name, mask in scope.detectors.items()}
        masks |= {pattern_field(rule): rule.mask for rule in scope.patterns}
    return masks
