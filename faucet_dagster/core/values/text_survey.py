"""Surveys a column of texts, file by file, as numbers or as dates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

import pyarrow as pa

from faucet_dagster.core.batch import Hints
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.types import DeclaredType, kind
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.number_forms import DECIMAL_COMMA, PLAIN
from faucet_dagster.core.values.tallies import Fact, Tally


@dataclass(frozen=True)
class Reading(Generic[Fact]):
    """Each part's form, and what the values come to when read so."""

    forms: dict[str, Form]
    kept: Form
    facts: set[Fact]
    complete: bool
    """Every value was read."""
    looks_like_codes: bool


class TextSurvey(Generic[Fact]):
    def __init__(
        self, tally: type[Tally[Fact]], declared: DeclaredType | None, accepted: pa.DataType, kept: Form
    ) -> None:
        self._new_tally: type[Tally[Fact]] = tally
        self._declared = declared
        self._accepted = accepted
        self._kept = kept.several()
        self._tallies: dict[str, Tally[Fact]] = {}
        self._tallied_with: dict[str, str] = {}

    def observe(self, texts: pa.StringArray, part: str, hints: Hints) -> Tally[Fact]:
        if part not in self._tallies:
            self._tallies[part] = self._tally(hints)
        if len(texts):
            self._tallies[part].observe(texts)
        return self._tallies[part]

    def observe_at_once(self, texts: pa.StringArray, parts: Sequence[str], hints: Hints) -> bool:
        """All the texts of those parts. Unless they are clearly of one form, it learns nothing and says so."""
        tally = self._tally(hints)
        if not tally.count_at_once(texts):
            return False
        self._tallies[parts[0]] = tally
        self._tallied_with |= dict.fromkeys(parts[1:], parts[0])
        return True

    def read(self) -> Reading[Fact]:
        """Raises if the column is declared and a part's form cannot be decided."""
        siblings = self._clear_parts()
        forms: dict[str, Form] = {}
        facts: set[Fact] = set()
        complete, codes = True, False
        for part, tally in self._tallies.items():
            form = tally.choose(siblings[tally.hints.delimiter])
            if form is None and self._declared:
                raise RunError(tally.cannot_decide)
            forms[part] = form or tally.undecided_form
            complete &= form is not None and tally.votes.read_by(form) == tally.votes.total
            if form is not None:
                facts |= tally.facts[form]
                codes |= tally.looks_like_codes(form)
        others = {part: forms[first] for part, first in self._tallied_with.items()}
        return Reading(forms | others, self._to_keep(forms), facts, complete, codes)

    def _tally(self, hints: Hints) -> Tally[Fact]:
        # The plain form is kept under no name, but fractions that were accepted in it were read with a point.
        kept = self._kept or ([PLAIN] if kind(self._accepted) in ("decimal", "float") else [])
        return self._new_tally(hints, self._declared, self._accepted, kept)

    def _clear_parts(self) -> defaultdict[str | None, list[Sequence[Form]]]:
        """The contenders of the parts that leave no doubt. Files with other delimiters come from other programs."""
        clear: defaultdict[str | None, list[Sequence[Form]]] = defaultdict(list)
        for tally in self._tallies.values():
            contenders = tally.votes.contenders()
            if tally.votes.agreed(contenders) and contenders not in clear[tally.hints.delimiter]:
                clear[tally.hints.delimiter].append(contenders)
        return clear

    def _to_keep(self, forms: dict[str, Form]) -> Form:
        """Every form that the column has come in, less those that a hint now rules out."""
        tallies = self._tallies
        kept = {form for form in self._kept if all(form in tally.kept for tally in tallies.values())}
        used = {form for part, form in forms.items() if form.name and tallies[part].votes.read_by(form)}
        kept |= used
        if kept == {DECIMAL_COMMA} and any(form == PLAIN and _has_points(tallies[p]) for p, form in forms.items()):
            kept.add(PLAIN)
        return Form.of_several(kept)


def _has_points(tally: Tally[Fact]) -> bool:
    return tally.votes.disputes(PLAIN, DECIMAL_COMMA) or tally.votes.read_by(PLAIN, but_not=DECIMAL_COMMA) > 0
