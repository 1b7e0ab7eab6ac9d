"""Masking a whole column at once gives what a plain loop over its values gives, for random values."""

import json
import re
from random import Random

import pyarrow as pa
import pytest

from faucet_dagster.core.types import JSON
from faucet_dagster.guardrails.masking import checksums, detectors
from faucet_dagster.guardrails.masking.config import REDACT, Detector, MaskRule
from faucet_dagster.guardrails.masking.scope import Scope
from faucet_dagster.guardrails.masking.values import ValueMasker

PIECES = [
    *("kim@example.org", "søren@blåbær.example", "राम@डाटामेल.भारत", "a@b", "@", "078-05-1120", "078\u201105\u20111120"),
    *("4242424242424242", "4242 4242", "5555-5555-5555-4444", "3782\u00a0822463\u00a010005", "192.0.2.1", "0.4242"),
    *("+1 (202) 555-0143", "202.555.0143", "020 7946 0958", "+4741234567", "01 23 45 67 89", "(020) 7946"),
    *("GB82 WEST 1234 5698 7654 32", "de89370400440532013000", "NO93\u202f8601 1117 947", "AD1200012030200359100100"),
    *("53033190-7660-45b1-99e1-7b552e94525c", "cb3086493051086641e8a5cf", "7", "12", "0", "x", "é", "李", "🙂"),
    *' .,-/+()\n\t\0"\\{}[]:\u00a0\u2013',
    *"     ",
]
KEYS = ["a", "A", "pin", " Pin", "a.pin", "b", "my_secret", "open", "kim@example.org", '"', "\\", "é:{", ""]
PATTERNS = {Detector.EMAIL: "_EMAIL", Detector.SSN: "_SSN", Detector.PHONE: "_PHONE", Detector.IPV4: "_IPV4"}
IBAN_LENGTHS = {name: length for length, names in checksums._IBAN_COUNTRIES.items() for name in names.split()}
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]


def cards(text):
    for run in checksums._DIGIT_RUN.finditer(text):
        groups = list(re.compile("[0-9]+").finditer(text, *run.span())) if run["found"] else []
        for first, opening in enumerate(groups):
            digits = ""
            for group in groups[first : first + 5]:
                digits += group[0]
                luhn = sum(sum(divmod(int(digit) << place % 2, 10)) for place, digit in enumerate(digits[::-1]))
                if 13 <= len(digits) <= 19 and "22" <= digits[:2] <= "69" and luhn % 10 == 0:
                    yield opening.start(), group.end()
                if not 4 <= len(group[0]) <= 8:
                    break


def ibans(text):
    for head in re.finditer("(?<![A-Za-z0-9])([A-Za-z]{2})[0-9]{2}", text):
        known = IBAN_LENGTHS.get(head[1].upper())
        for length in [known] if known else range(15, 35) if head[1].isupper() else ():
            rest = re.compile(f"(?:{checksums.GAP}?[A-Za-z0-9]){{{length - 4}}}(?![A-Za-z0-9])").match(text, head.end())
            if rest and int("".join(str(int(sign, 36)) for sign in rest[0] + head[0] if sign.isalnum())) % 97 == 1:
                yield head.start(), rest.end()


def spans(text, detector):
    if detector in PATTERNS:
        matches = re.finditer(getattr(detectors, PATTERNS[detector]), text, re.VERBOSE)
        return [match.span("found") for match in matches if match["found"]]
    return cards(text) if detector is Detector.CARD else ibans(text)


def redacted(text, chosen):
    ids = [match.span() for match in detectors._OPAQUE_ID.finditer(text)]
    result, reached = "", 0
    for start, end in sorted(span for detector in chosen for span in spans(text, detector)):
        if not any(first <= start and end <= last for first, last in ids):
            result += text[reached:start] + "***" if start >= reached else ""
            reached = max(reached, end)
    return result + text[reached:]


def random_text(random):
    return "".join(random.choices(PIECES, k=random.randint(0, 7)))


def column_of(random, texts):
    """A slice, whose buffers hold more than its values, also under its nulls."""
    whole = pa.array([random_text(random), *(random_text(random) if text is None else text for text in texts), "7"])
    validity = pa.array([True, *(text is not None for text in texts), True]).buffers()[1]
    return pa.StringArray.from_buffers(len(whole), *whole.buffers()[1:], validity)[1:-1]


@pytest.mark.parametrize("seed", SEEDS)
def test_detectors_find_in_a_column_what_they_find_in_each_text(seed):
    random = Random(seed)
    for _ in range(40):
        chosen = random.sample(list(Detector), random.choice([1, 1, 2, 6]))
        texts = [random.choice([None, *[random_text(random)] * 9]) for _ in range(random.choice([1, 3, 60]))]
        scope = Scope.of_column("v", {}, (MaskRule(detect=chosen, action="redact"),))
        masked = ValueMasker(None).values(column_of(random, texts), scope)
        assert masked.to_pylist() == [text and redacted(text, chosen) for text in texts]


class Pairs(list):
    """An object, which may repeat a key."""


def random_value(random, depth=0):
    match random.choice(["text", "other", "list", "object", "object"][: 2 if depth > 3 else 5]):
        case "text":
            return random_text(random)
        case "list":
            return [random_value(random, depth + 1) for _ in range(random.randint(0, 3))]
        case "object":
            return Pairs((random.choice(KEYS), random_value(random, depth + 1)) for _ in range(random.randint(0, 3)))
    return random.choice([None, True, False, 0, -12.5, 4242424242424242])


def spelt(random, value):
    if isinstance(value, Pairs):
        text = "{" + ",".join(f"{spelt(random, key)}:{spelt(random, inner)}" for key, inner in value) + "}"
    elif isinstance(value, list):
        text = "[" + ",".join(spelt(random, inner) for inner in value) + "]"
    elif isinstance(value, str) and value.isascii() and random.random() < 0.2:
        text = '"' + "".join(f"\\u{ord(sign):04X}" for sign in value) + '"'
    else:
        text = json.dumps(value, ensure_ascii=random.random() < 0.3)
    return random.choice(["", "", " ", "\r\n\t"]) + text + random.choice(["", "", " "])


def masked_value(value, scope):
    if value is None or scope.is_idle:
        return value
    if type(value) is list:
        return [masked_value(inner, scope) for inner in value]
    if isinstance(value, Pairs) and not scope.mask:
        return [
            (redacted(key, scope.detectors), masked_value(inner, scope.member(key, in_schema=False)))
            for key, inner in value
        ]
    if scope.mask or scope.names_keys:
        return "***"
    return redacted(value, scope.detectors) if isinstance(value, str) else value


@pytest.mark.parametrize("seed", SEEDS)
def test_json_is_masked_by_position_as_it_would_be_once_parsed(seed):
    random = Random(seed)
    fields = {("a", "pin"): REDACT, ("b",): REDACT, ("open",): None}
    rules = [MaskRule(field_pattern="secret", action="redact"), MaskRule(detect=list(Detector), action="redact")]
    for _ in range(30):
        masks = dict(random.sample(list(fields.items()), random.randint(0, 3)))
        scope = Scope.of_column("v", masks, tuple(random.sample(rules, random.randint(0, 2))))
        values = [random_value(random) for _ in range(random.choice([1, 3, 20]))]
        texts = [None if value is None and random.random() < 0.5 else spelt(random, value) for value in values]
        masked = ValueMasker(None).values(pa.ExtensionArray.from_storage(JSON, column_of(random, texts)), scope)
        parsed = [json.loads(text or "null", object_pairs_hook=Pairs) for text in masked.to_pylist()]
        assert parsed == [masked_value(value, scope) for value in values]
