"""Finds personal values inside text, in a whole column at once.

Arrow picks out the texts that have the rough shape, and then the words and numbers in them that have it. Each
detector's exact pattern runs once, over all of those.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.bits import Positions
from faucet_dagster.core.values.arrays import bounds_of, flags
from faucet_dagster.guardrails.masking.checksums import GAP, ROUGH_CARD, ROUGH_IBAN, cards, ibans
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.guardrails.masking.joined_texts import NOWHERE, JoinedTexts, Places, joined

KINDS: tuple[Detector | None, ...] = (*sorted(Detector), None)
"""What a finding may be. It is None where the findings of several detectors overlap in part."""

# By chance, a piece of a UUID or of a hash often looks like a phone number, or passes a checksum.
_OPAQUE_ID = re.compile(
    r"""(?<![^\W_]) (?P<found>
        [0-9a-f]{8} (?: -[0-9a-f]{4} ){3} -[0-9a-f]{12}
      | (?! ad[0-9]{10} ) (?= [0-9]*[a-f] ) [0-9a-f]{24,}  # An Andorran IBAN is such a word too.
    ) (?![^\W_])""",
    re.VERBOSE | re.IGNORECASE,
)
_ROUGH_ID = "[0-9a-fA-F-]{24}"


@dataclass(frozen=True, repr=False)
class Findings:
    """In order, and with no overlap: their places in the `text_bytes`, their rows, and their places among `KINDS`."""

    places: Places
    rows: Positions
    kinds: Positions


_NONE = Findings(NOWHERE, NOWHERE.starts, NOWHERE.starts)


def candidates(texts: pa.StringArray, detectors: Iterable[Detector]) -> pa.BooleanArray:
    """Marks every value that holds a finding, and some that do not."""
    rough = "|".join(_DETECTORS[detector].rough for detector in detectors)
    return pc.fill_null(pc.match_substring_regex(texts, rough), False)


def find(texts: pa.StringArray, detectors: Iterable[Detector]) -> Findings:
    detectors = sorted(detectors)
    if not (detectors and len(texts) and (searched := candidates(texts, detectors)).true_count):
        return _NONE
    text, rows = JoinedTexts(texts.filter(searched)), np.flatnonzero(flags(searched))
    found = [_DETECTORS[detector].places(text) for detector in detectors]
    kinds = np.repeat(list(map(KINDS.index, detectors)), [len(each.starts) for each in found])
    places = joined(found)
    order = np.lexsort((-places.ends, places.starts))
    ids = text.matches(_OPAQUE_ID, _ROUGH_ID, text.words_at(places.starts[order]))
    order = order[ids.holding(places.at(order)) < 0]
    if not len(order):
        return _NONE
    places, kinds = _merged(places.at(order), kinds[order])
    bounds = bounds_of(texts)
    places, holders = text.moved(places, (bounds[rows] - bounds[0]).astype(np.intp))
    return Findings(places, rows[holders], kinds)


def has_finding(texts: pa.StringArray, detectors: Iterable[Detector]) -> pa.BooleanArray:
    found = np.zeros(len(texts), bool)
    found[find(texts.cast(pa.string()), detectors).rows] = True
    return pa.array(found)


def _merged(places: Places, kinds: Positions) -> tuple[Places, Positions]:
    """Joins places that overlap. They come by their starts, the longest first, so one inside another adds nothing."""
    reach = np.maximum.accumulate(places.ends)
    reached = np.append(0, reach[:-1])
    opens = places.starts >= reached
    finding, merged = np.cumsum(opens) - 1, kinds[opens]
    merged[finding[(places.ends > reached) & (kinds != merged[finding])]] = KINDS.index(None)
    return Places(places.starts[opens], reach[np.append(opens[1:], True)]), merged


# Python's \w lacks accents and vowel signs that are characters of their own, as in Hindi or Thai, and the joiners.
_MARKS = "".join(sign for sign in map(chr, range(0x300, 0x1E00)) if unicodedata.category(sign) in ("Mn", "Mc"))
_LETTER = rf"\w{_MARKS}\u200c\u200d\u3099\u309a"
_IN_NAME = rf"[{_LETTER}.%+'\u2019&-]"
_DOMAIN = rf"(?: [{_LETTER}-]{{1,63}}+ \. ){{1,16}} [^\W\d_] [{_LETTER}-]{{0,61}} [{_LETTER}]"
# A long word with no @ after it is passed in one step, not tried from each of its letters.
_EMAIL = rf"{_IN_NAME}{{16,}}+ (?!@) | (?P<found> \w {_IN_NAME}{{0,254}}+ @ {_DOMAIN} )"
_SSN = rf"(?<![0-9]) (?P<found> [0-9]{{3}} (?P<gap>{GAP}) [0-9]{{2}} (?P=gap) [0-9]{{4}} ) (?![0-9])"
_OCTET = r"(?: 25[0-5] | 2[0-4][0-9] | [01]?[0-9]?[0-9] )"
_IPV4 = rf"(?<![0-9]) (?<![0-9]\.) (?P<found> (?: {_OCTET} \. ){{3}} {_OCTET} ) (?! \.?[0-9] )"

_INTERNATIONAL = rf"(?! \+[0-9]+\.[0-9]+ (?![0-9]|\.[0-9]) ) \+ [1-9] (?: (?:{GAP}|[()./]){{0,2}} [0-9] ){{7,14}}"
_NORTH_AMERICAN = rf"""
    (?: 1 (?:{GAP}|\.)? )? (?: \([0-9]{{3}}\) {GAP}? | [0-9]{{3}} (?:{GAP}|\.) ) [0-9]{{3}} (?:{GAP}|\.) [0-9]{{4}}
"""
_WITH_TRUNK_ZERO = rf"""
    (?<![0-9][.,/-]) (?= (?: \D{{0,2}} [0-9] ){{10}} )
    (?: \(0[1-9][0-9]{{0,3}}\) {GAP}? | 0[1-9][0-9]{{0,3}} (?:{GAP}|/) ) [0-9]{{3,8}} (?: {GAP} [0-9]{{2,6}} ){{0,2}}
"""
_IN_PAIRS = rf"0[1-9] (?: (?:{GAP}|\.) [0-9]{{2}} ){{4}}"
# A number of no fixed length may take in the start of the next one, so the search goes on inside it.
_PHONE = rf"""
    (?<![0-9]) (?= (?P<found> {_INTERNATIONAL} | {_NORTH_AMERICAN} | {_WITH_TRUNK_ZERO} | {_IN_PAIRS} ) (?![0-9]) )
    (?: (?: {_NORTH_AMERICAN} | {_IN_PAIRS} ) (?![0-9]) | . )
"""


@dataclass(frozen=True)
class _Detector:
    """`rough` is an RE2 pattern that every finding holds a match of."""

    rough: str
    places: Callable[[JoinedTexts], Places]


def _by_pattern(rough: str, pattern: str, within: Callable[[JoinedTexts], Places]) -> _Detector:
    # Compiled when first used, and then cached by `re`: most runs have no detector.
    return _Detector(rough, lambda text: text.matches(re.compile(pattern, re.VERBOSE), rough, within(text)))


def _addresses(text: JoinedTexts) -> Places:
    return text.words_at(np.flatnonzero(text.data == ord("@")))


def _numbers(text: JoinedTexts) -> Places:
    return text.numbers


_DETECTORS = {
    Detector.EMAIL: _by_pattern("@", _EMAIL, _addresses),
    Detector.CARD: _Detector(ROUGH_CARD, cards),
    Detector.SSN: _by_pattern(f"[0-9]{{3}}{GAP}[0-9]{{2}}{GAP}[0-9]{{4}}", _SSN, _numbers),
    Detector.PHONE: _by_pattern(
        r"\+[1-9](?:\D{0,2}[0-9]){7}|[0-9]{3}\D{1,2}[0-9]{3}\D[0-9]{4}|0[1-9][0-9]{0,3}\D{1,2}[0-9]{3}"
        r"|0[1-9](?:[^0-9:T][0-9]{2}){4}",
        _PHONE,
        _numbers,
    ),
    Detector.IPV4: _by_pattern(r"[0-9]\.[0-9]{1,3}\.[0-9]{1,3}\.[0-9]", _IPV4, _numbers),
    Detector.IBAN: _Detector(ROUGH_IBAN, ibans),
}
