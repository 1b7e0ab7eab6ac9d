"""Finds the records in a JSON document, and what it says of further pages. The text may be cut off anywhere."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Set

from faucet_dagster.adoption.init.people import is_value
from faucet_dagster.adoption.init.source_spec import SourceSpec
from faucet_dagster.core.names import FieldPath, dotted, words

_TOKEN = re.compile(rb'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{}]')
_USUAL = frozenset(words("data results result items records rows value values entries elements hits docs content"))
_BESIDE_RECORDS = frozenset(words("errors warnings messages links included meta columns fields facets"))
_DEEPEST = 4


def record_lists(text: bytes) -> list[str]:
    """The paths of the lists that may be the records, the likeliest first.

    There is none if the document is the list itself, or one record, or one of several.
    """
    objects: Counter[FieldPath] = Counter()
    keys = set()
    for event, path in _events(text):
        if event == "another document":
            return []
        if event == "key":
            keys.add(dotted(path).lower())
        elif len(path) <= _DEEPEST and path and not _BESIDE_RECORDS & set(map(str.lower, path)):
            objects[path] += event == "record"
    is_a_record = "id" in keys
    found = [
        path
        for path, count in objects.items()
        if (path[-1].lower() in _USUAL and (count or not is_a_record)) or (count and not is_a_record)
        if not any(is_value(key) or "${" in key for key in path)
    ]
    if not found and len(objects) == len(keys) == 1 and _is_empty(text):
        found = list(objects)  # An answer with no records yet has nothing to go by but its one list.
    found.sort(key=lambda path: (objects[path] > 0, path[-1].lower() in _USUAL, objects[path]), reverse=True)
    return [dotted(path) for place, path in enumerate(found) if objects[path] or not place]


def with_records_path(spec: SourceSpec, text: bytes) -> SourceSpec:
    """The source, told where its records are, and with a note if another list of records is left unread."""
    lists = [] if "records_path" in spec.config else record_lists(text)
    if len(lists) > 1:
        # The other keys are not named: in a document that is keyed by its data, they are values.
        spec = spec.with_options(
            f"Of the document's {len(lists):,} lists of records, only `{lists[0]}` is read. Pick another with "
            "--set records_path=PATH."
        )
    return spec.with_options(records_path=lists[0]) if lists else spec


def paths_beside_records(text: bytes, telling: Set[str]) -> list[str]:
    """Of the keys that are in no list, and have one of the `telling` words in their path."""
    paths = (path for event, path in _events(text) if event == "key" and len(path) <= _DEEPEST)
    return [dotted(path) for path in paths if telling & set(words(dotted(path))) and not any(map(is_value, path))]


def _is_empty(text: bytes) -> bool:
    return re.search(rb"\[\s*\]\s*\}\s*$", text) is not None


def has_several_documents(text: bytes) -> bool:
    return any(event == "another document" for event, _ in _events(text))


def _events(text: bytes) -> Iterator[tuple[str, FieldPath]]:
    """Each key and each list that is in no list, and each object directly in such a list."""
    opened: list[bytes] = []
    keys: list[str] = []
    lists = documents = 0
    for token in _TOKEN.finditer(text):
        if token[2] and opened and not lists:
            keys[-1] = _key(token[1])
            yield "key", tuple(keys)
        elif token[0] in (b"{", b"["):
            if not opened and (documents := documents + 1) > 1:
                yield "another document", ()
            if token[0] == b"[" and not lists:
                yield "list", tuple(keys)
            elif token[0] == b"{" and lists == 1 and opened[-1] == b"[":
                yield "record", tuple(keys[:-1])
            opened.append(token[0])
            keys.append("")
            lists += token[0] == b"["
        elif token[0] in (b"}", b"]") and opened:
            lists -= opened.pop() == b"["
            keys.pop()


def _key(spelt: bytes) -> str:
    try:
        return str(json.loads(spelt))
    except ValueError:
        return ""
