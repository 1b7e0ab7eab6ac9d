"""Decides a column's form from which forms read which of its values."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.values.arrays import flags
from faucet_dagster.core.values.form import Form

_CLEAR_LEAD = 3
"""A form beats a rival if it alone reads over three times as many values as the rival alone does."""

Vote = frozenset[frozenset[Form]]
"""The forms that read a value, grouped by what they make of it. Empty for junk."""


@dataclass
class FormVotes:
    """Counts one file's values by the forms that read them. `forms` are the candidates, the most usual first."""

    forms: Sequence[Form]
    counts: Counter[Vote] = field(default_factory=Counter)

    def count_agreed(self, forms: Iterable[Form], values: int) -> None:
        """Values that those forms read alike, and no other form reads."""
        self.count_groups([forms], values)

    def count_groups(self, groups: Iterable[Iterable[Form]], values: int) -> None:
        """Values that the forms of each group read alike, and otherwise than the other groups."""
        if values:
            self.counts[frozenset(filter(None, map(frozenset(self.forms).intersection, groups)))] += values

    def count(self, readings: Mapping[Form, pa.Array], values: int) -> None:
        """What each form made of the same values: null where it could not read one."""
        readers = [form for form, reading in readings.items() if reading.null_count < values]
        if not readers:
            self.count_agreed((), values)
            return
        # Each cell names the first reader that makes the same of a value, counting from 1.
        groups = np.zeros((values, len(readers)), np.uint8)
        for column, form in enumerate(readers):
            for earlier in range(column, -1, -1):
                groups[flags(pc.equal(readings[form], readings[readers[earlier]])), column] = earlier + 1
        rows = pa.FixedSizeBinaryArray.from_buffers(pa.binary(len(readers)), values, [None, pa.py_buffer(groups)])
        for tally in pc.value_counts(rows).to_pylist():
            row = tally["values"]
            vote = (
                frozenset(f for f, own in zip(readers, row, strict=True) if own == group) for group in set(row) - {0}
            )
            self.counts[frozenset(vote)] += tally["counts"]

    @property
    def total(self) -> int:
        return self.counts.total()

    def read_by(self, form: Form, but_not: Form | None = None) -> int:
        return sum(n for vote, n in self.counts.items() if _group_of(vote, form) and not _group_of(vote, but_not))

    def disputes(self, one: Form, other: Form) -> bool:
        """Whether the two forms make different things of some value."""
        return any(len({_group_of(vote, one), _group_of(vote, other)} - {None}) == 2 for vote in self.counts)

    def contenders(self) -> list[Form]:
        """The form that reads most, then each that the values do not rule out beside it."""
        scores: Counter[Form] = Counter()
        for vote, count in self.counts.items():
            scores.update(dict.fromkeys(chain.from_iterable(vote), count))
        readers = [form for form in self.forms if form in scores] or self.forms
        leader, *others = sorted(readers, key=lambda form: -scores[form])
        return [leader, *(form for form in others if self._keeps_up(form, leader, scores[form] == scores[leader]))]

    def agreed(self, forms: Sequence[Form]) -> Form | None:
        """The first of the forms, unless another would read the column otherwise."""
        if not forms or any(self.disputes(forms[0], form) or self.read_by(form, forms[0]) for form in forms[1:]):
            return None
        return forms[0]

    def _keeps_up(self, form: Form, leader: Form, tied: bool) -> bool:
        leader_alone = self.read_by(leader, but_not=form)
        if self.disputes(form, leader):
            return leader_alone <= _CLEAR_LEAD * self.read_by(form, but_not=leader)
        # With nothing to misread, the plain form takes a tie, and the other values are misfits.
        return tied and not (leader_alone and leader == Form())


def _group_of(vote: Vote, form: Form | None) -> frozenset[Form] | None:
    for group in vote:
        if form in group:
            return group
    return None
