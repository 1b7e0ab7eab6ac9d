"""Decides a column's type and form from all of its values, in bounded memory."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from faucet_dagster.core.batch import CameAs, Hints
from faucet_dagster.core.types import NESTED, NUMBERS, DeclaredType, kind
from faucet_dagster.core.values import json_text
from faucet_dagster.core.values.convert import convert
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.json_survey import JsonSurvey
from faucet_dagster.core.values.least_type import (
    Size,
    declared_number,
    number_type,
    sizes_of,
    temporal_type,
    widened_number,
    widened_temporal,
)
from faucet_dagster.core.values.number_forms import NUMERAL
from faucet_dagster.core.values.scalars import TEMPORALS
from faucet_dagster.core.values.tallies import DateTally, NumberTally
from faucet_dagster.core.values.text_survey import Reading, TextSurvey
from faucet_dagster.core.values.typed_drift import needed_type, read_type

_NULL = pa.null()
_PLAIN = Form()


@dataclass(frozen=True)
class Resolution:
    type: pa.DataType
    """What this run reads the column as."""
    needed: pa.DataType
    """The least type that holds every value seen. Where it differs from the accepted type, there is drift."""
    kept: Form = _PLAIN
    """To store with the accepted schema."""
    forms: Mapping[str, Form] = field(default_factory=dict)
    lacks_keys: bool = False
    """Some objects have keys for which `type` has no field."""

    def form_of(self, part: str) -> Form:
        if part in self.forms:
            return self.forms[part]
        return self.kept if len(self.kept.several()) == 1 else _PLAIN


class Profile:
    """Surveys a column that comes as text or as JSON."""

    def __init__(
        self,
        came_as: CameAs,
        *,
        declared: DeclaredType | None = None,
        accepted: pa.DataType = _NULL,
        kept: Form = _PLAIN,
    ) -> None:
        self._survey = _survey_for(came_as, declared, accepted, kept)

    def observe(self, values: pa.StringArray, part: str, hints: Hints) -> None:
        self._survey.observe(values.drop_null(), part, hints)

    def observe_parts(self, values: pa.StringArray, parts: Sequence[tuple[str, int]], hints: Hints) -> None:
        """Parts end to end, each with its count of values. Where there are several, each is whole."""
        start = 0
        for index, (part, count) in enumerate(parts):
            # The first part has ruled out most types.
            if index == 1 and self._survey.observe_at_once(values[start:].drop_null(), [*dict(parts[1:])], hints):
                return
            self.observe(values[start : start + count], part, hints)
            start += count

    @property
    def settled(self) -> bool:
        """Whether more values of the part last observed can no longer change the outcome."""
        return self._survey.settled

    def resolve(self, *, widen: bool) -> Resolution:
        """Raises `RunError` if a declared column's form cannot be decided."""
        return self._survey.resolve(widen)


def reconcile(accepted: pa.DataType, own: pa.DataType, *, widen: bool) -> Resolution:
    """The resolution for a column that comes with a type of its own."""
    return Resolution(read_type(accepted, own, widen=widen), needed_type(accepted, own))


class _Survey(ABC):
    settled: bool

    @abstractmethod
    def observe(self, values: pa.StringArray, part: str, hints: Hints) -> None: ...

    def observe_at_once(self, values: pa.StringArray, parts: Sequence[str], hints: Hints) -> bool:
        """Observes several whole parts in one go, and says whether it could. If not, each is observed by itself."""
        return False

    @abstractmethod
    def resolve(self, widen: bool) -> Resolution: ...


def _survey_for(came_as: CameAs, declared: DeclaredType | None, accepted: pa.DataType, kept: Form) -> _Survey:
    if declared is not None:
        accepted = accepted if declared.admits(accepted) else _NULL
        name = declared.name if declared.exact is None else kind(declared.exact)
        if name in NESTED:
            return _DeclaredNesting(came_as, name, accepted)
        if name in NUMBERS | TEMPORALS | {"number"}:
            return _DeclaredSpelling(came_as, declared, accepted, kept)
        return _Formless(declared.exact, settled=True)
    if came_as is CameAs.JSON:
        return _UndeclaredJson(accepted)
    if kind(accepted) == "null":
        return _InferredText(kept)
    if kind(accepted) in NUMBERS | TEMPORALS:
        return _AcceptedSpelling(accepted, kept)
    return _Formless(accepted, settled=kind(accepted) == "string")


def _resolved(read_as: pa.DataType, needed: pa.DataType, reading: Reading[Any]) -> Resolution:
    return Resolution(read_as, needed, reading.kept, reading.forms)


class _Formless(_Survey):
    """A known type with one spelling. Unless it is settled, texts are watched for one that it cannot take."""

    def __init__(self, arrow_type: pa.DataType, *, settled: bool) -> None:
        self._type = self._needed = arrow_type
        self.settled = settled

    def observe(self, values: pa.StringArray, part: str, hints: Hints) -> None:
        if not self.settled and convert(values, CameAs.TEXT, self._type, declared=False).misfit is not None:
            self._needed, self.settled = pa.string(), True

    def observe_at_once(self, values: pa.StringArray, parts: Sequence[str], hints: Hints) -> bool:
        self.observe(values, parts[0], hints)
        return True

    def resolve(self, widen: bool) -> Resolution:
        return Resolution(self._type, self._needed)


class _InferredText(_Survey):
    """Texts of no known type: they may be booleans, dates or numbers until a value shows otherwise."""

    def __init__(self, kept: Form) -> None:
        self._booleans = True
        self._dates: TextSurvey[Any] | None = TextSurvey(DateTally, None, _NULL, kept)
        self._numbers: TextSurvey[Any] | None = TextSurvey(NumberTally, None, _NULL, kept)
        self._may_pack_dates = any(form.is_date_form for form in kept.several())
        self._any_value = False
        self.settled = False

    def observe(self, values: pa.StringArray, part: str, hints: Hints) -> None:
        self.settled |= not hints.infer_types
        # Most columns rule out most types with their first value, which saves trying those on all the rest.
        for texts in (values,) if self._any_value else (values[:1], values[1:]):
            if len(texts) and not self.settled:
                self._rule_out(texts, part, hints)

    def observe_at_once(self, values: pa.StringArray, parts: Sequence[str], hints: Hints) -> bool:
        if self.settled or not (survey := self._dates or self._numbers):
            self.observe(values, parts[0], hints)
            return True
        return not (self._booleans or (self._dates and self._numbers)) and survey.observe_at_once(values, parts, hints)

    def _rule_out(self, texts: pa.StringArray, part: str, hints: Hints) -> None:
        self._any_value = True
        # Only a form that the user named, such as YYYYMMDD, takes a numeral for a date.
        if self._dates and not (hints.date_format or self._may_pack_dates) and re.fullmatch(NUMERAL, texts[0].as_py()):
            self._dates = None
        self._booleans = self._booleans and convert(texts, CameAs.TEXT, pa.bool_(), declared=False).misfit is None
        if self._dates and not self._dates.observe(texts, part, hints).reads_all:
            self._dates = None
        if self._numbers and not self._numbers.observe(texts, part, hints).reads_all:
            self._numbers = None
        self.settled = not (self._booleans or self._dates or self._numbers)

    def resolve(self, widen: bool) -> Resolution:
        if self.settled:
            return Resolution(pa.string(), pa.string())
        if self._booleans:
            inferred = pa.bool_() if self._any_value else _NULL
            return Resolution(inferred, inferred)
        for survey, least_type in ((self._dates, temporal_type), (self._numbers, number_type)):
            reading = survey.read() if survey else None
            if reading and reading.complete and not reading.looks_like_codes:
                inferred = least_type(reading.facts)
                if inferred is not None:
                    return _resolved(inferred, inferred, reading)
        return Resolution(pa.string(), pa.string())


class _AcceptedSpelling(_Survey):
    """Texts that earlier runs read as numbers or as dates."""

    settled = False

    def __init__(self, accepted: pa.DataType, kept: Form) -> None:
        self._accepted = accepted
        self._numeric = kind(accepted) in NUMBERS
        self._texts: TextSurvey[Any] = TextSurvey(NumberTally if self._numeric else DateTally, None, accepted, kept)

    def observe(self, values: pa.StringArray, part: str, hints: Hints) -> None:
        self._texts.observe(values, part, hints)

    def observe_at_once(self, values: pa.StringArray, parts: Sequence[str], hints: Hints) -> bool:
        return self._texts.observe_at_once(values, parts, hints)

    def resolve(self, widen: bool) -> Resolution:
        reading = self._texts.read()
        widened, holds_all = (widened_number if self._numeric else widened_temporal)(reading.facts, self._accepted)
        needed = widened if holds_all and reading.complete else pa.string()
        return _resolved(widened if widen else self._accepted, needed, reading)


class _DeclaredSpelling(_Survey):
    """Declared numbers or dates. In JSON only the strings have a form."""

    def __init__(self, came_as: CameAs, declared: DeclaredType, accepted: pa.DataType, kept: Form) -> None:
        self._came_as = came_as
        self._declared = declared
        self._accepted = accepted
        tally = DateTally if declared.name in TEMPORALS else NumberTally
        self._texts: TextSurvey[Any] = TextSurvey(tally, declared, accepted, kept)
        self._json_sizes: set[Size] = set()
        self.settled = False

    def observe(self, values: pa.StringArray, part: str, hints: Hints) -> None:
        if self._came_as is CameAs.JSON:
            if self._declared.exact is None:
                self._json_sizes |= sizes_of(json_text.numbers(values), self._accepted)
            values = json_text.unquote(values.filter(json_text.is_string(values)))
        self.settled = self._texts.observe(values, part, hints).certain

    def observe_at_once(self, values: pa.StringArray, parts: Sequence[str], hints: Hints) -> bool:
        return self._came_as is CameAs.TEXT and self._texts.observe_at_once(values, parts, hints)

    def resolve(self, widen: bool) -> Resolution:
        reading, read_as = self._texts.read(), self._declared.exact
        if read_as is None:
            read_as = declared_number(self._declared.name, reading.facts | self._json_sizes, self._accepted)
        return _resolved(read_as, read_as, reading)


class _DeclaredNesting(_Survey):
    """A declared list, struct or map. What is in it is inferred from the values that are one."""

    settled = False

    def __init__(self, came_as: CameAs, name: str, accepted: pa.DataType) -> None:
        self._came_as = came_as
        self._is_wanted = json_text.is_array if name == "list" else json_text.is_object
        empty = {"list": pa.list_(_NULL), "map": pa.map_(pa.string(), _NULL), "struct": _NULL}[name]
        self._values = JsonSurvey(empty if accepted == _NULL else accepted)

    def observe(self, values: pa.StringArray, part: str, hints: Hints) -> None:
        texts = json_text.unwrap_strings(values if self._came_as is CameAs.JSON else json_text.parsed(values)[0])
        self._values.observe(texts.filter(self._is_wanted(texts)))

    def resolve(self, widen: bool) -> Resolution:
        _, needed = self._values.resolve(widen=True)
        return Resolution(needed, needed)


class _UndeclaredJson(_Survey):
    def __init__(self, accepted: pa.DataType) -> None:
        self._values = JsonSurvey(accepted)
        self.settled = self._values.settled

    def observe(self, values: pa.StringArray, part: str, hints: Hints) -> None:
        self._values.observe(values)
        self.settled = self._values.settled

    def resolve(self, widen: bool) -> Resolution:
        return Resolution(*self._values.resolve(widen=widen), lacks_keys=self._values.overflows)
