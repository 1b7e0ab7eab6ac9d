"""Looks at the input before a row moves: its columns and their types, what masking has seen, and its drift."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from faucet_dagster.connectors.protocol import Reader
from faucet_dagster.core.batch import Batch, CameAs
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import FieldPath, fold, starts_with
from faucet_dagster.core.types import NESTED, kind, nested_fields, type_at
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.engine.consistency import named_columns
from faucet_dagster.engine.input.needs import needs
from faucet_dagster.engine.quarantine.treatment import transform_digest
from faucet_dagster.engine.state.models import State
from faucet_dagster.guardrails.drift.compare import Change, changes
from faucet_dagster.guardrails.drift.policy import Ruling, rule_on_drift
from faucet_dagster.guardrails.masking.config import MaskingConfig
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.guardrails.masking.presence import (
    may_be_unflattened,
    refuse_personal_names,
    refuse_unseen,
    seen_fields,
)
from faucet_dagster.guardrails.types.accepted import NOTHING_ACCEPTED
from faucet_dagster.guardrails.types.column import InputColumn, decide
from faucet_dagster.guardrails.types.keys import shows_key
from faucet_dagster.guardrails.types.stage import Types
from faucet_dagster.guardrails.types.survey import Survey, SurveyedColumn
from faucet_dagster.transforms.compile import sketch
from faucet_dagster.transforms.trace import Trace


@dataclass(frozen=True)
class Reading:
    """`shown` are the columns that the input has, and `fields` every path that is read, nested ones too."""

    types: Types
    shown: Sequence[InputColumn]
    drift: Ruling
    masked_fields_seen: frozenset[str]
    has_records: bool
    is_sparse: bool
    inspection: "InputInspection" = field(repr=False, compare=False)

    @property
    def fields(self) -> list[FieldPath]:
        return _paths(self.types.columns)

    @property
    def is_typed(self) -> bool:
        """Whether the source's own schema tells every type, with no look at the values."""
        return all(column.came_as is CameAs.TYPED for column in self.shown)


def read_input(config: EngineConfig, reader: Reader, state: State, run_id: str, seen: Collection[str] = ()) -> Reading:
    """`seen` are the masked fields that the reader need not show."""
    inspection = InputInspection(config, reader, state, run_id, seen)
    found = inspection.found()
    try:
        return inspection.reading(found, sparse=reader.schema is None or not (found or inspection.survey.has_records))
    except RunError:
        if inspection.survey.has_records:
            raise
    # An empty input passes. Its only line may be a row of data that was taken for the header, so it is not kept.
    return inspection.reading({}, sparse=True)


class InputInspection:
    def __init__(self, config: EngineConfig, reader: Reader, state: State, run_id: str, seen: Collection[str]) -> None:
        self._config = config
        self._seen = seen
        self._look: Callable[[], Iterable[Batch]] = lambda: reader.batches(run_id)
        self._is_sparse = reader.schema is None
        self._keys_shown: set[FieldPath] = set()
        self._state = state
        self._accepted = state.accepted or NOTHING_ACCEPTED
        if not getattr(config.source.config, "infer_types", True):
            self._accepted = self._accepted.without_types()  # They may have been inferred before it was turned off.
        self._detectors = config.masking.detectors if config.masking else []
        self.survey = Survey(
            self._accepted,
            named_columns(config),
            lambda names: needs(config, self._coverage(dict.fromkeys(names))),
            self._detectors,
        )
        self.survey.read(reader.schema, self._look())

    def found(self) -> dict[str, SurveyedColumn]:
        return self.survey.found(widen=self._config.drift.on_drift.writes_changes)

    def reading_on(self, found: Mapping[str, SurveyedColumn], batch: Batch) -> Reading:
        """For an input that is read once, of which only this batch is still at hand."""
        self._look = lambda: [batch]
        return self.reading(found, sparse=self._is_sparse)

    def reading(self, found: Mapping[str, SurveyedColumn], *, sparse: bool) -> Reading:
        names = dict.fromkeys([*map(self.survey.spelt, self._accepted.names), *found])
        shapes = {
            name: found[name].resolution.type if name in found else self._accepted.type_of(name) for name in names
        }
        coverage = self._coverage(shapes)
        # A column that has gone is kept as null, unless the transforms now give its name to one that has come.
        inputs, displaced = coverage.trace.inputs, coverage.trace.displaced
        if gone := [name for name in names if name not in found and inputs[name].origin in displaced]:
            shapes = {name: shape for name, shape in shapes.items() if name not in gone}
            names, coverage = dict.fromkeys(shapes), self._coverage(shapes)
        need, policy = needs(self._config, coverage), self._config.drift.on_drift
        columns = [
            decide(name, found.get(name), self._accepted.type_of(name), need[name], widen=policy.writes_changes)
            for name in names
        ]
        seen = self._verify_names(columns, coverage.trace, sparse) if found or self.survey.has_records else set()
        ruling = rule_on_drift(
            policy,
            columns,
            self._state.accepted,
            input_order=list(found),
            sparse=sparse,
            is_drift=lambda change: self._is_drift(change, coverage.trace),
            retired=self.survey.retired,
        )
        types = Types(ruling.to_read(columns), frozenset(map(fold, found)), self._detectors)
        shown = [column for column in columns if column.came_as]
        return Reading(types, shown, ruling, frozenset(seen), self.survey.has_records, sparse, self)

    def _coverage(self, inputs: Mapping[str, pa.DataType | None]) -> Coverage:
        return Coverage(self._config.masking, sketch(self._config.transforms, inputs))

    def _verify_names(self, columns: Sequence[InputColumn], trace: Trace, sparse: bool) -> set[str]:
        masking = self._config.masking
        if masking is None:
            return set()
        shown = {column.name: column for column in columns if column.came_as}
        has_unknown = any(change.old is None for change in changes(columns, self._accepted, sparse=sparse))
        seen = seen_fields(masking, trace, lambda path: self._shows(shown.get(path[0]), path)) | {*self._seen}
        if not has_unknown:
            # A key that is left out this time passes, as nothing has come that could be it under another name.
            left_out = {rule.field for rule in masking.rules if rule.field and (sparse or "." in rule.field)}
            known = seen_fields(masking, trace, self._was_accepted) | self._still_seen(masking, trace)
            seen |= known & set(map(fold, left_out))
        refuse_unseen(masking, seen, trace)
        refuse_personal_names(path[-1] for path in _paths(columns))
        return seen

    def _still_seen(self, masking: MaskingConfig, trace: Trace) -> set[str]:
        """The masked fields that earlier runs showed, less those whose value may now go by another name."""
        remembered, transforms = set(self._state.masked_fields_seen), self._config.transforms
        with_column = remembered & seen_fields(masking, trace, lambda path: self._accepted.has(path[0]))
        outline = self._state.outline
        if outline is None or outline.transforms != tuple(map(transform_digest, transforms)):
            return with_column
        return with_column | {field for field in remembered if not may_be_unflattened(field, trace)}

    def _was_accepted(self, path: FieldPath) -> bool:
        return self._accepted.has(path[0]) and type_at(self._accepted.type_of(path[0]), path[1:]) is not None

    def _shows(self, column: InputColumn | None, path: FieldPath) -> bool:
        if column is None or len(path) == 1:
            return column is not None
        if column.came_as is CameAs.TYPED and type_at(column.resolution.needed, path[1:]) is not None:
            return True
        if path not in self._keys_shown and kind(column.type) in (*NESTED, "json") and shows_key(self._look(), path):
            self._keys_shown.add(path)
        return path in self._keys_shown

    def _is_drift(self, change: Change, trace: Trace) -> bool:
        """Not if the output never has it, and not if an edit of the pipeline asks for it."""
        column = trace.inputs[change.path[0]]
        outputs = [path[0] for path in trace.in_output(change.path)]
        if change.old is not None:
            read = (value.path for value in trace.computed_from if value.origin is column.origin)
            return bool(outputs) or any(starts_with(change.path[1:], path) for path in read)
        if len(change.path) > 1:
            return bool(outputs)
        contract, before = self._config.contract, self._state.contract
        newly_declared = contract and any(
            contract.field(name) and not (before and before.field(name)) for name in outputs
        )
        return bool(outputs) and column.origin not in trace.asked_for and not newly_declared


def _paths(columns: Sequence[InputColumn]) -> list[FieldPath]:
    return [path for column in columns for path, _ in nested_fields(column.type, (column.name,))]
