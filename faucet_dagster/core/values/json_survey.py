"""Surveys JSON values, and all that is nested in them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.names import first_spellings, fold
from faucet_dagster.core.types import JSON, NESTED, NUMBERS, kind
from faucet_dagster.core.values import json_text
from faucet_dagster.core.values.arrays import flags, matches, places_of, unnest
from faucet_dagster.core.values.convert import convert
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.least_type import (
    Grain,
    Size,
    grains_of,
    number_type,
    sizes_of,
    temporal_type,
    usual_grains,
    widened_number,
    widened_temporal,
)
from faucet_dagster.core.values.moments import read_moments
from faucet_dagster.core.values.nested_types import elements_of, with_elements, with_fields
from faucet_dagster.core.values.scalars import TEMPORALS

MAX_KEYS = 1_000
"""Objects with more different keys than this are maps, not records."""

_MAX_TYPED_DEPTH = 24  # Parquet and Arrow's own files refuse types that nest much deeper.
_OPENINGS = {"{": "object", "[": "array", '"': "string", "t": "boolean", "f": "boolean"}
_CONTAINERS = {"struct": "object", "map": "object", "list": "array"}
_AS_WE_WRITE = r'"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.(?:\d{3}){0,2}(?:[1-9]\d\d|\d[1-9]\d|\d\d[1-9]))?Z?)?"'


class JsonSurvey:
    """One place in a JSON column: the column itself, a key of its objects, or the elements of its arrays."""

    def __init__(self, accepted: pa.DataType, depth: int = 0) -> None:
        self._accepted = accepted
        self._kind = kind(accepted)
        self._depth = depth
        self._seen: set[str] = set()
        self._sizes: set[Size] = set()
        self._grains: set[Grain] = set()
        self._free_text = False
        self._missed = False
        self._too_many_keys = False
        known = accepted if self._kind == "struct" else ()
        self._fields = {field.name: JsonSurvey(field.type, depth + 1) for field in known}
        self._known_keys = len(self._fields)
        self._spelling = first_spellings(list(self._fields))
        self._elements: JsonSurvey | None = None

    @property
    def settled(self) -> bool:
        """Whether it is JSON, whatever else comes."""
        if self._kind != "null":
            return self._kind == "json"
        too_deep = self._depth >= _MAX_TYPED_DEPTH and bool(self._seen & {"object", "array"})
        return len(self._seen) > 1 or self._too_many_keys or too_deep

    @property
    def overflows(self) -> bool:
        """Whether an accepted struct in it has gained more keys than it can take."""
        inner = [*self._fields.values(), *filter(None, [self._elements])]
        return (self._kind == "struct" and self._too_many_keys) or any(survey.overflows for survey in inner)

    def observe(self, texts: pa.StringArray) -> None:
        if self.settled or not len(texts := texts.drop_null()):
            return
        openings = np.flatnonzero(np.bincount(json_text.openings(texts))).tolist()
        found = {_OPENINGS.get(chr(opening), "number") for opening in openings}
        self._seen |= found
        if self._kind == "null" and self.settled:
            self._fields, self._elements = {}, None
            return
        if "object" in found and self._kind in ("null", "struct"):
            pairs, counts = unnest(json_text.entries(texts))
            keys, values = pairs.flatten()
            self._observe_members(self._as_accepted(keys, counts), values)
        if "object" in found and self._kind == "map":
            self._element_survey().observe(json_text.entries(texts).items)
        if "array" in found and self._kind in ("null", "list"):
            self._element_survey().observe(json_text.items(texts).flatten())
        if "number" in found and self._kind in NUMBERS | {"null"}:
            self._sizes |= sizes_of(json_text.numbers(texts), self._accepted)
        if "string" in found and self._kind in TEMPORALS | {"null"}:
            self._observe_strings(texts.filter(json_text.is_string(texts)))
        if self._kind not in NESTED | NUMBERS | TEMPORALS | {"null"} and not self._missed:
            self._missed = convert(texts, CameAs.JSON, self._accepted, declared=False).misfit is not None

    def resolve(self, *, widen: bool) -> tuple[pa.DataType, pa.DataType]:
        """The type to read the values as, and the type that they need."""
        if self._kind == "null":
            inferred = self._inferred()
            return inferred, inferred
        if self._kind in NESTED:
            read_as, needed = self._nested(self._kind, widen)
            return read_as, JSON if self._too_many_keys or self._seen - {_CONTAINERS[self._kind]} else needed
        widened, holds_all = self._accepted, not self._missed
        if self._kind in NUMBERS:
            widened, holds_all = widened_number(self._sizes, self._accepted)
            holds_all &= self._seen <= {"number"}
        elif self._kind in TEMPORALS:
            widened, holds_all = widened_temporal(self._grains, self._accepted)
            holds_all &= self._seen <= {"string"} and not self._free_text
        loose = pa.string() if self._kind in TEMPORALS and self._seen == {"string"} else JSON
        return widened if widen else self._accepted, widened if holds_all else loose

    def _as_accepted(self, keys: pa.StringArray, counts: NDArray[np.int64]) -> pa.StringArray:
        """Respells a key that is like an accepted one, unless an object has both: then they are two keys."""
        if not self._spelling:
            return keys
        distinct = pc.unique(keys).to_pylist()
        for name in {self._spelling.get(fold(key)) for key in distinct if key not in self._fields} - {None}:
            alike = [key for key in distinct if self._spelling.get(fold(key)) == name]
            holders = np.repeat(np.arange(len(counts)), counts)[flags(pc.is_in(keys, pa.array(alike)))]
            if np.diff(holders).all():
                others = pa.array([key for key in alike if key not in self._fields])
                keys = pc.if_else(pc.is_in(keys, others), name, keys)
        return keys

    def _observe_members(self, keys: pa.StringArray, values: pa.StringArray) -> None:
        if not self._too_many_keys:
            new = [key for key in pc.unique(keys).to_pylist() if key not in self._fields]
            self._too_many_keys = len(self._fields) - self._known_keys + len(new) > MAX_KEYS
            if self._too_many_keys:
                self._fields = dict(list(self._fields.items())[: self._known_keys])
            else:
                self._fields |= {key: JsonSurvey(pa.null(), self._depth + 1) for key in new}
        for survey, places in zip(self._fields.values(), places_of(list(self._fields), keys), strict=True):
            if len(places):
                survey.observe(values.take(places))

    def _observe_strings(self, strings: pa.StringArray) -> None:
        if self._kind == "null":
            self._free_text = self._free_text or matches(strings, _AS_WE_WRITE).false_count > 0
            if self._free_text:
                return
        grains, rest = usual_grains(json_text.unquote(strings), self._accepted)
        self._grains |= grains
        if len(rest):
            others = read_moments(rest, Form(), declared=False)
            self._free_text |= not (others["dated"] | others["timed"]).all()
            self._grains |= grains_of(others, self._accepted)

    def _element_survey(self) -> "JsonSurvey":
        if self._elements is None:
            self._elements = JsonSurvey(elements_of(self._accepted), self._depth + 1)
        return self._elements

    def _inferred(self) -> pa.DataType:
        if self.settled:
            return JSON
        match list(self._seen):
            case ["object"]:
                return self._nested("struct", widen=True)[0] if self._fields else JSON
            case ["array"]:
                return self._nested("list", widen=True)[0]
            case ["number"]:
                return number_type(self._sizes) or JSON
            case ["string"]:
                # A date among timestamps would be written back with a time.
                uniform = not self._free_text and len({grain.timed for grain in self._grains}) == 1
                return (temporal_type(self._grains) if uniform else None) or pa.string()
            case ["boolean"]:
                return pa.bool_()
        return pa.null()

    def _nested(self, name: str, widen: bool) -> tuple[pa.DataType, pa.DataType]:
        if name == "struct":
            fields = {key: survey.resolve(widen=widen) for key, survey in self._fields.items()}
            read_as, needed = ({key: types[which] for key, types in fields.items()} for which in (0, 1))
            return with_fields(self._accepted, read_as), with_fields(self._accepted, needed)
        element, needed_element = self._element_survey().resolve(widen=widen)
        return with_elements(self._accepted, element), with_elements(self._accepted, needed_element)
