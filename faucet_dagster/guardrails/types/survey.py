"""A first pass over the input, in memory, that settles every column's name, type and form before a row moves.

It stops as soon as nothing is left to learn, so a CSV file whose columns are all declared or masked is read once.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.batch import Batch, CameAs
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold
from faucet_dagster.core.values.profile import Profile, Resolution, reconcile
from faucet_dagster.guardrails.masking.actions import REDACTED
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.guardrails.masking.detectors import has_finding
from faucet_dagster.guardrails.types.accepted import AcceptedSchema
from faucet_dagster.guardrails.types.need import Need
from faucet_dagster.guardrails.types.small_parts import in_groups


@dataclass(frozen=True)
class SurveyedColumn:
    came_as: CameAs
    resolution: Resolution


def without_findings(texts: pa.StringArray, detectors: Sequence[Detector]) -> pa.StringArray:
    """Redacts each text with a finding, or a card number would be read as an integer, where no detector looks."""
    return pc.if_else(has_finding(texts, detectors), REDACTED, texts) if detectors else texts


class Survey:
    """Learns the input's columns and their types.

    `spelling` is how the pipeline writes the names that it knows. `needs` says what it needs of some columns.
    """

    def __init__(
        self,
        accepted: AcceptedSchema,
        spelling: Mapping[str, str],
        needs: Callable[[Sequence[str]], Mapping[str, Need]],
        detectors: Sequence[Detector],
    ) -> None:
        self._accepted = accepted
        self._spelling = {**{fold(name): name for name in accepted.names}, **spelling}
        self._needs = needs
        self._detectors = detectors
        self._fields: dict[str, pa.Field] = {}
        self._profiles: dict[str, tuple[Profile, Sequence[Detector]]] = {}
        self.has_records = False
        self.retired: frozenset[str] = frozenset()

    def read(self, schema: pa.Schema | None, batches: Iterable[Batch]) -> None:
        if schema is not None:
            _refuse_repeated(schema.names)
            self._add_columns(schema)
        for group in in_groups(batches):
            batch = group[-1]
            self.has_records |= any(map(len, group))
            self.retired = self.retired.union(*(each.retired for each in group))
            self._add_columns(batch.rows.schema)
            self._observe(group)
            more_to_learn = any(batch.more_parts or not profile.settled for profile, _ in self._profiles.values())
            if self.has_records and schema is not None and not (more_to_learn or batch.has_all_columns):
                return

    def spelt(self, name: str) -> str:
        return self._spelling.get(fold(name), name)

    def found(self, *, widen: bool) -> dict[str, SurveyedColumn]:
        return {
            field.name: SurveyedColumn(CameAs.of(field), self._resolve(field, widen)) for field in self._fields.values()
        }

    def _observe(self, group: Sequence[Batch]) -> None:
        rows = group[0].rows if len(group) == 1 else pa.concat_batches([batch.rows for batch in group])
        parts = [(batch.part, batch.rows.num_rows) for batch in group]
        for name, values in zip(rows.schema.names, rows.columns, strict=True):
            if fold(name) in self._profiles:
                profile, detectors = self._profiles[fold(name)]
                texts = values if profile.settled else without_findings(values, detectors)
                profile.observe_parts(texts, parts, group[0].hints.for_column(name))

    def _add_columns(self, schema: pa.Schema) -> None:
        new = []
        for field in schema:
            if fold(field.name) not in self._fields:
                new.append(field.with_name(self.spelt(field.name)))
                self._fields[fold(field.name)] = new[-1]
        needs = self._needs([field.name for field in self._fields.values()]) if new else {}
        for field in new:
            need, came_as = needs[field.name], CameAs.of(field)
            # JSON is surveyed even so: only its shape tells what a transform can reach inside it.
            if came_as is CameAs.JSON or (came_as is CameAs.TEXT and () not in need.untyped):
                profile = Profile(
                    came_as,
                    declared=need.declared.type if need.declared else None,
                    accepted=self._accepted.type_of(field.name),
                    kept=self._accepted.form_of(field.name),
                )
                is_inferred_text = came_as is CameAs.TEXT and not need.declared
                self._profiles[fold(field.name)] = profile, self._detectors if is_inferred_text else ()

    def _resolve(self, field: pa.Field, widen: bool) -> Resolution:
        if fold(field.name) not in self._profiles:
            return reconcile(pa.null(), field.type, widen=widen)
        try:
            return self._profiles[fold(field.name)][0].resolve(widen=widen)
        except RunError as error:
            raise RunError(f"the column '{field.name}': {error.message}", at=("source", "config")) from None


def _refuse_repeated(names: Sequence[str]) -> None:
    first: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if first.setdefault(fold(name), position) != position:
            raise RunError(f"columns {first[fold(name)]} and {position} of the input have the same name. Rename one.")
