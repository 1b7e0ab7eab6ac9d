"""The suppress stage: drops the records of erased people, before anything else is done with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.errors import RunError
from faucet_dagster.core.page import Page
from faucet_dagster.core.types import NUMBERS, kind
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.core.values.spell import to_text
from faucet_dagster.guardrails.masking.actions import apply_mask
from faucet_dagster.guardrails.masking.config import MaskingConfig
from faucet_dagster.guardrails.suppress.cells import Identifier, Rows, is_among
from faucet_dagster.guardrails.suppress.columns import followed, standing_in
from faucet_dagster.guardrails.suppress.people import People, Spellings
from faucet_dagster.guardrails.types.stage import Records
from faucet_dagster.transforms.stage import Transforms
from faucet_dagster.transforms.trace import Trace, Traced


@dataclass(frozen=True)
class Erased:
    """Whom a pipeline keeps out, and the columns of its input and of its output that identify people.

    The target `keeps` those rows of theirs that it has, under a hold or a duty.
    """

    people: People = field(repr=False)
    inputs: Sequence[Identifier]
    outputs: Sequence[Identifier]
    keeps: bool = False

    def standing_in(self, columns: Mapping[str, Traced], trace: Trace) -> list[Identifier]:
        return standing_in(columns, [*followed(trace.inputs, self.inputs), *followed(trace.outputs, self.outputs)])

    def refuse_unseen(self, trace: Trace) -> None:
        if not (followed(trace.inputs, self.inputs) or followed(trace.outputs, self.outputs)):
            names = " or ".join(dict.fromkeys(f"'{each.field}'" for each in (*self.outputs, *self.inputs)))
            raise RunError(
                f"there is no column {names}, so erased people cannot be kept out. Restore it, or name today's "
                "column in the target's `subject`, in faucet.yaml."
            )


class Suppress:
    """Drops erased people's records from pages that have `columns`, and have yet to go through `transforms`."""

    def __init__(
        self,
        erased: Erased,
        trace: Trace,
        columns: Mapping[str, Traced],
        transforms: Transforms,
        masking: MaskingConfig | None,
    ) -> None:
        self._people = erased.people
        self._transforms = transforms
        self._given = erased.standing_in(columns, trace)
        to_come = (each for each in followed(trace.outputs, erased.outputs) if not standing_in(columns, [each]))
        self._computed = standing_in(trace.outputs, to_come)
        self._masked = _masked_by(masking)

    def __call__(self, records: Records) -> Records:
        page, unreadable = records.page, records.unreadable
        is_erased = self._rows(page, self._given)
        if self._computed:
            later = self._transforms.apply(page).page
            positions = later.positions.filter(pa.array(self._rows(later, self._computed)))
            is_erased |= flags(pc.is_in(page.positions, positions))
        if unreadable:
            is_named = self._people.named_in([each.text for each in unreadable], [*self._given, *self._computed])
            unreadable = list(compress(unreadable, ~is_named))
        keep = pa.array(~is_erased)
        cursors = None if records.cursors is None else records.cursors.filter(keep)
        return replace(records, page=page.filter(keep), unreadable=unreadable, cursors=cursors)

    def _rows(self, page: Page, identifiers: Sequence[Identifier]) -> Rows:
        """A number counts as it came, and as the target would hold it: `042` may be read as 42."""
        found = np.zeros(len(page), bool)
        for name, column in page.columns.items():
            if own := [each for each in identifiers if is_among(each.field, [name])]:
                texts = column.text()
                found |= self._people.rows({name: texts}, own, len(page), self._masked)
                if kind(column.values.type) in NUMBERS and not (numbers := to_text(column.values)).equals(texts):
                    found |= self._people.rows({name: numbers}, own, len(page))
        return found


def _masked_by(masking: MaskingConfig | None) -> Spellings | None:
    """An alias may be known only as this pipeline masks it."""
    if not (masking and masking.uses_key):
        return None
    masks = {rule.mask for rule in masking.rules if rule.mask.is_digest}
    return lambda texts: (apply_mask(mask, texts, masking.raw_key) for mask in masks)
