"""What one file's texts say about a column of numbers, or of dates: its form, and how large a type it needs."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.batch import Hints
from faucet_dagster.core.types import DeclaredType
from faucet_dagster.core.values.arrays import FIXED_SPACES, flags, matches, trimmed
from faucet_dagster.core.values.date_forms import (
    BUILT_IN_FORMS,
    DATE_FORMS,
    SHORT_YEAR_FORMS,
    date_form,
    forms_shaped_like,
    leading_field,
    without_clock,
)
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.form_votes import FormVotes
from faucet_dagster.core.values.least_type import Grain, Size, grains_of, size_of_shape, sizes_of, usual_grains
from faucet_dagster.core.values.moments import read_moments
from faucet_dagster.core.values.number_forms import (
    DECIMAL_COMMA,
    GROUPED,
    NUMBER_FORMS,
    PLAIN,
    POINT_FORMS,
    WHOLE,
    numerals,
)
from faucet_dagster.core.values.shapes import FEW_SHAPES, by_shape, digits_as_ones

Fact = TypeVar("Fact", Size, Grain)

_FIRST_CHECKPOINT = 1_000
_SHORT_SHAPE = 80

# Plain numerals, less those like 1.234, in which the dot may stand between thousands.
_SURELY_PLAIN = r"-?(?:(?:0|[1-9]\d{3,})(?:\.\d+)?|[1-9]\d{0,2}(?:\.(?:\d\d?|\d{4,}))?)"
# Wider than every undeclared form, so that a column of words or dates is ruled out without trying each.
_MAYBE_A_NUMBER = rf"[-−]?(?:[0-9.,'’ {FIXED_SPACES}]+(?:[eE][-+−]?\d+)?|NaN|Infinity)"
_OCTET = r"(?:[01]?\d?\d|2[0-4]\d|25[0-5])"
_PHONE_OR_ADDRESS = rf"\d{{1,3}}(?: \d{{3}})+|{_OCTET}(?:\.{_OCTET}){{3}}"
_VERSION_OR_SCORE = r"\d{4}\.(?:\d\.\d+|\d+\.\d)|\d:\d\d"
_USUAL_YEAR = r"(?:^|\D)(?:1[6-9]\d\d|2[01]\d\d|9999)(?:\D|$)|^\d{4}-\d\d-\d\d"


class Tally(ABC, Generic[Fact]):
    """Counts one file's texts. `declared` and `accepted` are the column's types, and `kept` its earlier forms."""

    cannot_decide: ClassVar[str]
    undecided_form: ClassVar[Form]
    """Reads only the values that every form reads alike."""

    def __init__(
        self, hints: Hints, declared: DeclaredType | None, accepted: pa.DataType, kept: Sequence[Form]
    ) -> None:
        self.hints = hints
        self._declared = declared
        self._accepted = accepted
        self.configured = self._configured_forms()
        self.votes = FormVotes(self._candidates(kept))
        self.kept = [form for form in kept if form in self.votes.forms]
        self.facts: defaultdict[Form, set[Fact]] = defaultdict(set)
        self.certain = False
        self._code_like = False
        self._checkpoint = _FIRST_CHECKPOINT

    def observe(self, texts: pa.StringArray) -> None:
        """Texts with no nulls. Certainty is judged at fixed counts, so that it does not depend on the batches."""
        if self._declared is None or self._declared.exact is None:
            self._count(texts)
            return
        while len(texts) and not self.certain:
            room = self._checkpoint - self.votes.total
            self._count(texts[:room])
            texts = texts[room:]
            if self.votes.total == self._checkpoint:
                self.certain = self._is_certain()
                self._checkpoint *= 2

    def count_at_once(self, texts: pa.StringArray) -> bool:
        """The texts of several files. Says whether this tally can stand for the tally of each.

        It can if the most usual form reads every value, no form reads one otherwise, and all the values that rule out
        some forms rule out the same. Then each file has that form, and is the same example to its siblings.
        """
        if len(texts):
            self._count(texts)
        usual = self.votes.forms[0]
        decisive = [vote for vote in self.votes.counts if vote != {frozenset(self.votes.forms)}]
        is_clear = len(decisive) <= 1 and all(len(vote) == 1 and usual in next(iter(vote)) for vote in decisive)
        return is_clear and {*self.configured, *self.kept} <= {usual} and not self._code_like

    @property
    def reads_all(self) -> bool:
        """Whether some one form reads every value."""
        return any(self.votes.read_by(form) == self.votes.total for form in self.votes.forms)

    def choose(self, siblings: Sequence[Sequence[Form]]) -> Form | None:
        """The file's form, if it can be known. `siblings` are the contenders of like files that leave no doubt."""
        votes, contenders = self.votes, self.votes.contenders()
        for known in (self.configured, self.kept):
            if form := votes.agreed([form for form in contenders if form in known]):
                return form
        if form := votes.agreed(contenders):
            return self._unless_against_kept(form)
        relevant = [forms for forms in siblings if set(forms) & set(contenders)]
        shared = [form for form in contenders if all(form in forms for forms in relevant)]
        if shared == contenders:
            return self._presumed(contenders)
        return votes.agreed(shared)

    def _unless_against_kept(self, form: Form) -> Form:
        rivals = [kept for kept in self.kept if self.votes.disputes(kept, form)]
        backed = any(self._side(kept) == self._side(form) and self.votes.read_by(kept) for kept in self.kept)
        return rivals[0] if rivals and not backed else form

    def _configured_forms(self) -> Sequence[Form]:
        """The forms that the user named."""
        return ()

    def _is_certain(self) -> bool:
        """Whether most values so far were read, and all by forms of one side, which is not against the kept one."""
        contenders = self.votes.contenders()
        if 2 * self.votes.read_by(contenders[0]) < self.votes.total or self.votes.agreed(contenders) is None:
            return False
        sides = {self._side(form) for form in contenders}
        if self.kept and sides.isdisjoint(map(self._side, self.kept)) and sides != {""}:
            return False
        return len(sides) == 1 or self._needs_no_side()

    def _needs_no_side(self) -> bool:
        """Whether the values show that none will come that the sides read differently."""
        return False

    def _presumed(self, contenders: Sequence[Form]) -> Form | None:
        """The form to take when nothing speaks for one."""
        return None

    @abstractmethod
    def looks_like_codes(self, form: Form) -> bool:
        """Whether values that the form reads are as likely to be something else, so that inference leaves them."""

    @abstractmethod
    def _candidates(self, kept: Sequence[Form]) -> Sequence[Form]:
        """The forms that the hints allow."""

    @abstractmethod
    def _side(self, form: Form) -> str:
        """The form's decimal mark, or its leading date field. Forms of one side never read a value differently."""

    @abstractmethod
    def _count(self, texts: pa.StringArray) -> None: ...


class NumberTally(Tally[Size]):
    cannot_decide = (
        "its numbers do not show whether a comma or a dot is the decimal mark. "
        'Set the source\'s `decimal` option to "." or ",".'
    )
    undecided_form = WHOLE

    def looks_like_codes(self, form: Form) -> bool:
        if self._code_like and not any(size.scale or size.whole <= 3 for size in self.facts[form]):
            return True
        # In a comma-separated file, the odd "2,4" among whole numbers is a list.
        few_commas = 2 * self.votes.read_by(DECIMAL_COMMA, but_not=PLAIN) < self.votes.total
        return form == DECIMAL_COMMA and self.hints.delimiter == "," and not self.hints.decimal and few_commas

    def _candidates(self, kept: Sequence[Form]) -> Sequence[Form]:
        if self.hints.decimal is None:
            return NUMBER_FORMS
        if self.hints.decimal == ",":
            return [DECIMAL_COMMA]
        return POINT_FORMS if self._declared is None else [GROUPED]

    def _side(self, form: Form) -> str:
        return "," if form == DECIMAL_COMMA else "."

    def _needs_no_side(self) -> bool:
        """Integers of four digits with no mark in them show that the column has no marks."""
        return self._integers and self.hints.delimiter != ";" and any(size.whole > 3 for size in self.facts[PLAIN])

    @property
    def _integers(self) -> bool:
        return self._declared is not None and self._declared.name == "integer"

    def _presumed(self, contenders: Sequence[Form]) -> Form | None:
        doubt = self._integers or self.hints.delimiter == ";" or self.votes.read_by(DECIMAL_COMMA, but_not=PLAIN)
        return PLAIN if contenders[0] == PLAIN and not doubt else None

    def _count(self, texts: pa.StringArray) -> None:
        usual, rest = by_shape(texts, lambda shape: _readings_of(shape, self._accepted))
        for readings, count in usual.items():
            self.votes.count_groups([forms for forms, _ in readings], count)
            for forms, size in readings:
                for form in forms:
                    self.facts[form].add(size)
        if len(rest):
            self._count_each(rest)

    def _count_each(self, texts: pa.StringArray) -> None:
        plain = matches(texts, _SURELY_PLAIN)
        pointed = pc.match_substring(texts, ".")
        for rows, forms in ((pc.and_not(plain, pointed), NUMBER_FORMS), (pc.and_(plain, pointed), POINT_FORMS)):
            if rows.true_count:
                self.votes.count_agreed(forms, rows.true_count)
                sizes = sizes_of(texts.filter(rows), self._accepted)
                for form in forms:
                    self.facts[form] |= sizes
        rest = texts.filter(pc.invert(plain))
        if len(rest) and not self._declared and not matches(trimmed(rest), _MAYBE_A_NUMBER).true_count:
            self.votes.count_agreed((), len(rest))
        elif len(rest):
            readings = {form: numerals(rest, form, declared=bool(self._declared)) for form in self.votes.forms}
            self.votes.count(readings, len(rest))
            self._code_like |= matches(trimmed(rest), _PHONE_OR_ADDRESS).true_count > 0
            for form, reading in readings.items():
                self.facts[form] |= sizes_of(reading, self._accepted)


@lru_cache(maxsize=4096)
def _readings_of(shape: str, accepted: pa.DataType) -> tuple[tuple[Sequence[Form], Size], ...] | None:
    """Which forms read the numerals of a shape alike, and what size they make of them."""
    if (size := size_of_shape(shape, accepted)) is None:
        return None
    if re.fullmatch(_SURELY_PLAIN, shape):
        return ((POINT_FORMS if size.scale else NUMBER_FORMS, size),)
    grouped = size_of_shape(shape.replace(".", ""), accepted)
    return grouped and ((POINT_FORMS, size), ((DECIMAL_COMMA,), grouped))


class DateTally(Tally[Grain]):
    cannot_decide = (
        "its dates do not show whether the day or the month comes first. "
        'Set the source\'s `date_format` option, for example to "%d/%m/%Y" or "%m/%d/%Y".'
    )
    undecided_form = PLAIN

    def looks_like_codes(self, form: Form) -> bool:
        return self._code_like and form not in self.configured

    def _candidates(self, kept: Sequence[Form]) -> Sequence[Form]:
        forms = [*DATE_FORMS, *(SHORT_YEAR_FORMS if self._declared else ()), *(f for f in kept if f.is_date_form)]
        if self.configured and (side := self._side(self.configured[0])):
            forms = [form for form in forms if self._side(form) in ("", side)]
        return list(dict.fromkeys([PLAIN, *self.configured, *forms]))

    def _configured_forms(self) -> Sequence[Form]:
        if not self.hints.date_format:
            return ()
        form = date_form(self.hints.date_format)
        return form, without_clock(form)

    def _side(self, form: Form) -> str:
        return leading_field(form)

    def _count(self, texts: pa.StringArray) -> None:
        if not any(form.name.startswith(("%Y-", "%F")) for form in self.votes.forms):  # None rivals ISO dates.
            grains, rest = usual_grains(texts, self._accepted)
            self.votes.count_agreed([PLAIN], len(texts) - len(rest))
            self.facts[PLAIN] |= grains
            texts = rest
        if len(texts):
            self.votes.count(self._read(texts), len(texts))

    def _read(self, texts: pa.StringArray) -> dict[Form, pa.Array]:
        """The day that each form makes of each text."""
        encoded = trimmed(texts).dictionary_encode()
        distinct, readings = encoded.dictionary, {}
        dated = np.zeros(len(distinct), bool)
        for form in self._worth_trying(distinct):
            moments = read_moments(distinct, form, declared=bool(self._declared))
            if (read := moments["dated"] | moments["timed"]).any():
                readings[form] = pa.array(moments["day"], mask=~read).take(encoded.indices)
                self.facts[form] |= grains_of(moments, self._accepted)
                dated |= moments["dated"]
        if readings:
            odd_year = dated & ~flags(pc.match_substring_regex(distinct, _USUAL_YEAR))
            self._code_like |= bool(odd_year.any() or matches(distinct, _VERSION_OR_SCORE).true_count)
        return readings

    def _worth_trying(self, texts: pa.StringArray) -> list[Form]:
        """A column's dates have few shapes, and those rule out most forms at little cost."""
        shapes = pc.unique(pc.utf8_lower(digits_as_ones(texts))).to_pylist()
        if len(shapes) > FEW_SHAPES or max(map(len, shapes)) > _SHORT_SHAPE:
            return list(self.votes.forms)
        likely = frozenset().union(*map(forms_shaped_like, shapes))
        return [form for form in self.votes.forms if form in likely or form not in BUILT_IN_FORMS]
