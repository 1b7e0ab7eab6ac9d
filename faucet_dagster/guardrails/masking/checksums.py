"""Finds card numbers and IBANs, which only their check digits tell from other codes."""

import re
import string

import numpy as np

from faucet_dagster.core.values.arrays import text_bytes
from faucet_dagster.guardrails.masking.joined_texts import JoinedTexts, Places, joined

_GAPS = " \u00a0\u202f\u2010\u2011\u2012\u2013-"
GAP = f"[{_GAPS}]"
ROUGH_CARD = f"[2-6](?:{GAP}?[0-9]){{12}}"
ROUGH_IBAN = f"[A-Za-z]{{2}}[0-9]{{2}}(?:{GAP}?[A-Za-z0-9]){{11}}"

# Digits beside a decimal point are a number, which passes Luhn one time in ten. Groups of four after one are not.
_DECIMAL = rf"[0-9]++\.(?![0-9]{{4}}{GAP}[0-9]{{4}})[0-9]++(?!\.[0-9])"
_DIGIT_RUN = re.compile(rf"{_DECIMAL}|(?P<found>[0-9]++(?:{GAP}[0-9]++)*+)")
_MOST_GROUPS = 5
_DOUBLED = np.array([0, 2, 4, 6, 8, 1, 3, 5, 7, 9], np.uint8)


def cards(text: JoinedTexts) -> Places:
    """Any whole groups of a run of digits may be the card, as an expiry date or another card may follow."""
    runs = text.matches(_DIGIT_RUN, ROUGH_CARD, text.numbers)
    if not len(runs.starts):
        return runs
    run_of = runs.holding(text.digit_runs)
    groups, run_of = text.digit_runs.at(run_of >= 0), np.append(run_of[run_of >= 0], -1)
    sizes = groups.ends - groups.starts
    digits, bounds = text_bytes(text.cut(groups)) - np.uint8(ord("0")), np.append(0, np.cumsum(sizes))
    # Luhn doubles every other digit from the end, so there is one running sum for even ends and one for odd.
    terms = np.zeros((2, len(digits) + 1), np.uint8)
    terms[:, 1:] = digits
    terms[0, 1::2], terms[1, 2::2] = _DOUBLED[digits[::2]], _DOUBLED[digits[1::2]]
    sums = np.cumsum(terms, axis=1, dtype=np.int64)

    issuers = digits[bounds[:-1]] * 10 + digits.take(bounds[:-1] + 1, mode="clip")
    first, found = np.flatnonzero((issuers >= 22) & (issuers <= 69)), []
    for further in range(_MOST_GROUPS):
        last = first + further
        start, end = bounds[first], bounds[last + 1]
        is_card = (end - start >= 13) & (end - start <= 19) & ((sums[end % 2, end] - sums[end % 2, start]) % 10 == 0)
        found.append(Places(groups.starts[first[is_card]], groups.ends[last[is_card]]))
        first = first[(sizes[last] >= 4) & (sizes[last] <= 8) & (run_of[last + 1] == run_of[last])]
    return joined(found)


_IBAN_COUNTRIES = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_SHORTEST_IBAN, _LONGEST_IBAN = 15, 34
_IBAN_LENGTHS = np.zeros((36, 36), np.uint8)
for _length, _countries in _IBAN_COUNTRIES.items():
    for _country in _countries.split():
        _IBAN_LENGTHS[divmod(int(_country, 36), 36)] = _length

# By code point, a character's value in base 36. The last entry stands for all that come after it.
_IS_GAP, _IS_OTHER = 36, 37
_VALUES = np.full(ord(max(_GAPS)) + 2, _IS_OTHER, np.int32)
_VALUES[list(map(ord, _GAPS))] = _IS_GAP
for _character in string.digits + string.ascii_letters:
    _VALUES[ord(_character)] = int(_character, 36)


def ibans(text: JoinedTexts) -> Places:
    """The country's length says where it ends. For a country that is not listed, the end of any word may."""
    codes = text.code_points()
    starts = text.in_characters(text.digit_runs.starts) - 2
    before, *head = (_VALUES.take(codes.take(starts + step, mode="wrap"), mode="clip") for step in range(-1, 4))
    opens = (before >= _IS_GAP) & (np.minimum(*head[:2]) >= 10) & (np.maximum(*head[:2]) < _IS_GAP) & (head[3] < 10)
    starts, head = starts[opens], [column[opens] for column in head]
    lengths = _IBAN_LENGTHS[head[0], head[1]]
    is_unlisted = (lengths == 0) & (np.maximum(codes[starts], codes[starts + 1]) <= ord("Z"))
    moved_to_the_end = head[0] * 10_000 + head[1] * 100 + head[2] * 10 + head[3]

    # All candidates are read together, one character at a time, until each ends.
    active = np.flatnonzero((lengths > 0) | is_unlisted)
    ends, remainders, found = starts[active] + 4, np.zeros(len(active), np.int32), []
    for length in range(5, _LONGEST_IBAN + 1):
        if not len(active):
            break
        ends = ends + (_VALUES.take(codes[ends], mode="clip") == _IS_GAP) + 1
        values = _VALUES.take(codes[ends - 1], mode="clip")
        remainders = (remainders * np.where(values < 10, 10, 100) + values) % 97
        goes_on = (values < _IS_GAP) & (is_unlisted[active] | (lengths[active] >= length))
        active, ends, remainders = active[goes_on], ends[goes_on], remainders[goes_on]
        if length >= _SHORTEST_IBAN:
            passes = (remainders * 1_000_000 + moved_to_the_end[active]) % 97 == 1
            found.append(Places(starts[active], ends).at(passes & (is_unlisted[active] | (lengths[active] == length))))
    passed = joined(found)
    # Only ASCII goes on with a code: Chinese and Japanese put no space between words.
    is_inside_a_word = _VALUES.take(codes[passed.ends], mode="clip") < _IS_GAP
    return Places(*map(text.in_bytes, passed.at(~is_inside_a_word)))
