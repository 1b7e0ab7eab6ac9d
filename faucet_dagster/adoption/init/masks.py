"""Decides what to mask. Nothing that it gives holds a value, or a key that may have come with the data."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.adoption.init.people import (
    is_person,
    is_usual_name,
    is_value,
    names_a_role,
    names_a_secret,
    names_part_of_a_name,
    names_personal_data,
)
from faucet_dagster.adoption.init.sample import SampledColumn
from faucet_dagster.adoption.init.things import holds_versions, is_attribute, names_a_thing, never_names_people
from faucet_dagster.core.names import FieldPath, fold
from faucet_dagster.core.types import NUMBERS, kind
from faucet_dagster.core.values import json_text
from faucet_dagster.core.values.arrays import unnest
from faucet_dagster.guardrails.masking.config import Action, Detector
from faucet_dagster.guardrails.masking.detectors import has_finding

JUDGED_VALUES = 5_000
_MOST_RARE_KEYS = 100
_LONG_NUMBER = r"^[0-9]{13,19}$"
_WORD = r"(^|\s)\pL+\p{Ll}[,:]?(\s|$)"
_STREET = (
    r"\b[0-9]{1,5}[A-Za-z]?,? ([A-Z][\pL.]+ ){1,3}"
    r"(Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Boulevard|Blvd|Court|Way|Terrace|Place|Square)\b"
    r"|\pL(straße|strasse|str\.|gasse) [0-9]{1,4}\b|\b[0-9]{1,4},? (rue|avenue|boulevard) \pL"
)
_IPV6 = r"(?i)^(([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|([0-9a-f]{1,4}:){1,6}(:[0-9a-f]{1,4}){1,6})$"
_HOLDS = {
    Detector.EMAIL: "email addresses",
    Detector.CARD: "card numbers",
    Detector.SSN: "social security numbers",
    Detector.PHONE: "phone numbers",
    Detector.IPV4: "IP addresses",
    Detector.IBAN: "bank accounts",
}


@dataclass(frozen=True)
class Reason:
    action: Action
    why: str


@dataclass
class Masks:
    """`keys` are masked under whatever parent. `inside` has the columns in whose text each detector found something.

    `by_chance` has the columns that each detector would mistake: long numbers for cards, and versions for addresses.
    """

    fields: dict[FieldPath, Reason] = field(default_factory=dict)
    keys: dict[str, Reason] = field(default_factory=dict)
    inside: dict[Detector, dict[str, None]] = field(default_factory=dict)
    by_chance: dict[Detector, dict[str, None]] = field(default_factory=dict)
    keyed_by_values: set[str] = field(default_factory=set)

    @property
    def uses_key(self) -> bool:
        reasons = (*self.fields.values(), *self.keys.values())
        return bool(self.inside) or any(reason.action is Action.HASH for reason in reasons)


@dataclass(frozen=True)
class _Name:
    """That of a column or a key. `parent` names the table or the object that has it, beside its `siblings`."""

    text: str
    parent: str = ""
    siblings: Collection[str] = ()


def can_be_written(name: str) -> bool:
    """Whether a pipeline file can name it."""
    return bool(name.strip()) and "${" not in name


def decide_masks(columns: Sequence[SampledColumn], table: str) -> Masks:
    masks, names = Masks(), [column.name for column in columns]
    for column in columns:
        if reason := _Column(masks, column.name).reason(column, _Name(column.name, table, names)):
            masks.fields[column.name,] = reason
    # No rule will run these detectors unasked, so no finding may be missed between the judged values.
    for detector, mistaken in masks.by_chance.items():
        for column in columns:
            is_spared = detector is Detector.IPV4 and column.name in mistaken
            if (column.name,) not in masks.fields and not is_spared and _has_in_text(column, detector):
                masks.inside.setdefault(detector, {})[column.name] = None
    # What is masked whole needs no rule for its parts.
    whole = set(masks.fields)
    masks.fields = {
        path: reason for path, reason in masks.fields.items() if not any(path[:n] in whole for n in range(len(path)))
    }
    return masks


class _Column:
    """Judges one column. Its methods give the reason to mask a value whole, and add what is inside it to `masks`."""

    def __init__(self, masks: Masks, name: str) -> None:
        self._masks = masks
        self._name = name

    def reason(self, column: SampledColumn, name: _Name) -> Reason | None:
        if column.is_json:
            return self.of_json(name, (column.name,) if can_be_written(column.name) else None, column.values())
        holds = kind(column.type)
        if holds == "boolean":
            return None
        if reason := _by_name(name):
            return reason
        if holds in NUMBERS:
            return self._of_long_numbers(column.values())
        if holds == "binary":
            return _of_bytes(column)
        return self._of_text(name, column.values()) if holds == "string" else None

    def of_json(self, name: _Name, path: FieldPath | None, values: pa.StringArray) -> Reason | None:
        """With no `path`, no rule can lead to what is in it."""
        is_yes_or_no = len(values) and pc.all(pc.is_in(values, pa.array(["true", "false"]))).as_py()
        if not is_yes_or_no and (reason := _by_name(name)):
            return reason
        while (lists := json_text.is_array(values)).true_count:
            elements = unnest(json_text.items(values))[0].drop_null()
            values = pa.concat_arrays([values.filter(pc.invert(lists)), elements])
        texts = json_text.unquote(values.filter(json_text.is_string(values)))
        return (
            self._of_text(name, texts)
            or self._of_long_numbers(json_text.numbers(values).drop_null())
            or self._of_objects(name.text, path, values.filter(json_text.is_object(values)))
        )

    def _of_objects(self, name: str, path: FieldPath | None, objects: pa.StringArray) -> Reason | None:
        """A key that most objects have is taken for a name. Any other may be a value, such as a user's name.

        One object alone shows nothing of that, so of its keys only those that are known as names are taken.
        """
        keys, values = unnest(json_text.entries(objects))[0].flatten()
        if has_finding(keys, Detector).true_count:
            self._masks.keyed_by_values.add(self._name)
            return Reason(Action.REDACT, "its keys look personal")
        counts = sorted(pc.value_counts(keys).to_pylist(), key=lambda each: -each["counts"])
        spelt = {fold(each["values"]): each["values"] for each in counts}
        usual = {each["values"] for each in counts if 2 * each["counts"] > len(objects)}
        usual = usual if len(objects) > 1 else set(filter(is_usual_name, usual))
        if 2 * sum(map(is_person, spelt)) > len(spelt):
            return Reason(Action.REDACT, "its keys look personal")
        apart = dict.fromkeys(each["values"] for place, each in enumerate(counts) if place < _MOST_RARE_KEYS)
        apart |= dict.fromkeys(key for key in spelt.values() if key in usual or _by_name(_Name(key)))
        groups = [(key, values.filter(pc.equal(keys, key))) for key in apart]
        groups.append(("", values.filter(pc.invert(pc.is_in(keys, pa.array(list(apart), pa.string()))))))
        for key, members in groups:
            is_named = key in usual and can_be_written(key) and key == key.strip() and not is_value(key)
            below = (*path, key) if path and is_named else None
            reason = self.of_json(_Name(key, name, apart), below, members.drop_null()) if len(members) else None
            if reason and below:
                self._masks.fields[below] = reason
            elif reason and (_by_name(_Name(key)) or names_a_role(key)) and not is_value(key):
                self._masks.keys.setdefault(key.strip(), reason)
            elif reason:
                return Reason(Action.REDACT, "it holds personal values, under keys that vary")
        return None

    def _of_text(self, name: _Name, values: pa.StringArray) -> Reason | None:
        if not len(values):
            return None
        if reason := self._of_long_numbers(values):
            return reason
        texts = pc.utf8_trim_whitespace(_spread(values))
        texts = texts.filter(pc.not_equal(texts, ""))
        found = _findings(texts)
        if holds_versions(name.text) and found.pop(Detector.IPV4, None):
            self._masks.by_chance.setdefault(Detector.IPV4, {})[self._name] = None
        bare = {detector: _without_prose(hits) for detector, hits in found.items()}
        if bare and 4 * sum(bare.values()) >= len(texts):
            return Reason(Action.HASH, _HOLDS[max(bare, key=bare.__getitem__)])
        if len(texts) and 4 * pc.match_substring_regex(texts, _IPV6).true_count >= len(texts):
            return Reason(Action.HASH, _HOLDS[Detector.IPV4])
        distinct = [] if never_names_people(name.text, name.parent) else pc.unique(texts).to_pylist()
        if distinct and 5 * sum(map(is_person, distinct)) >= len(distinct):
            return Reason(Action.HASH, "people's names")
        is_of_people = names_a_role(name.text) or names_part_of_a_name(name.text)
        if is_of_people and 2 * pc.match_substring_regex(texts, "[0-9]").true_count < len(texts):
            return Reason(Action.HASH, "by its name")
        if pc.any(pc.match_substring_regex(values, _STREET)).as_py():
            return Reason(Action.REDACT, "street addresses, which no detector finds")
        if _is_personal_json(texts):
            return Reason(Action.REDACT, "JSON with personal keys")
        for detector in found:
            self._masks.inside.setdefault(detector, {})[self._name] = None
        return None

    def _of_long_numbers(self, values: pa.StringArray) -> Reason | None:
        """No detector looks at a number, so cards that are held as numbers need a rule."""
        digits = pc.replace_substring_regex(values.filter(pc.greater(pc.binary_length(values), 12)), r"\.0*$", "")
        long = _spread(pc.unique(digits.filter(pc.match_substring_regex(digits, _LONG_NUMBER))))
        cards = has_finding(long, [Detector.CARD]).true_count
        if cards and 2 * cards >= len(long):
            return Reason(Action.HASH, _HOLDS[Detector.CARD])
        if cards:
            self._masks.by_chance.setdefault(Detector.CARD, {})[self._name] = None
        return None


def _by_name(name: _Name) -> Reason | None:
    if is_attribute(name.text) or names_a_thing(name.text, name.parent, name.siblings):
        return None
    if names_a_secret(name.text):
        return Reason(Action.REDACT, "by its name")
    return Reason(Action.HASH, "by its name") if names_personal_data(name.text) else None


def _of_bytes(column: SampledColumn) -> Reason | None:
    """Older writers of Parquet store text so. No detector looks inside bytes, so they are masked whole."""
    try:
        texts = pa.concat_arrays([pa.array([], pa.string()), *(chunk.cast(pa.string()) for chunk in column.chunks)])
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    masks = Masks()
    reason = _Column(masks, column.name)._of_text(_Name(column.name), texts)
    return reason or (Reason(Action.REDACT, "personal values in its bytes") if masks.inside else None)


def _has_in_text(column: SampledColumn, detector: Detector) -> bool:
    if kind(column.type) != "string":
        return False
    values = json_text.unquote(column.values()) if column.is_json else column.values()
    texts = values.filter(pc.invert(pc.match_substring_regex(values, _LONG_NUMBER)))
    return bool(has_finding(texts, [detector]).true_count)


def _spread(values: pa.StringArray) -> pa.StringArray:
    """Some from all over, as the start of a sorted input is not like the rest."""
    if len(values) <= JUDGED_VALUES:
        return values
    return values.take(np.linspace(0, len(values) - 1, JUDGED_VALUES, dtype=np.int64))


def _findings(texts: pa.StringArray) -> dict[Detector, pa.StringArray]:
    """The values in which each detector finds something. Bare numbers were judged as a column."""
    others = texts.filter(pc.invert(pc.match_substring_regex(texts, _LONG_NUMBER)))
    hits = others.filter(has_finding(others, Detector))
    return {each: found for each in Detector if len(hits) and len(found := hits.filter(has_finding(hits, [each])))}


def _without_prose(texts: pa.StringArray) -> int:
    is_named_address = pc.match_substring_regex(texts, "^[^<]{0,60}<[^ ]+@[^ ]+>$")
    return len(texts) - int(pc.and_not(pc.match_substring_regex(texts, _WORD), is_named_address).true_count)


def _is_personal_json(texts: pa.StringArray) -> bool:
    objects = json_text.parsed(texts.filter(pc.match_substring_regex(texts, r'^(\[\s*)?\{\s*"')))[0].drop_null()
    masks = Masks()
    return bool(len(objects) and (_Column(masks, "").of_json(_Name(""), ("",), objects) or masks.fields or masks.keys))
