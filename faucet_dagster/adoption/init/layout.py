"""Lays a drafted pipeline out as a commented file."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from faucet_dagster.adoption.init.masks import Masks, Reason, can_be_written
from faucet_dagster.adoption.init.sample import Sample
from faucet_dagster.adoption.init.terms import MAX_FIELDS, Entry, Terms
from faucet_dagster.adoption.init.yaml_text import as_comment, flow
from faucet_dagster.core.names import dotted
from faucet_dagster.guardrails.masking.config import Detector

KEY_VARIABLE = "MASK_KEY"
_WIDTH = 120
_MOST_NAMED = 3


def pipeline_text(
    ends: Mapping[str, Mapping[str, Any]], sample: Sample, masks: Masks, terms: Terms, notes: Sequence[str]
) -> str:
    rows = f"all {sample.rows:,}" if sample.is_whole else f"the first {sample.rows:,}"
    opening = f"Drafted by `faucet-dagster init` from {rows} rows. It holds no value of theirs. Review the masks."
    blocks = [_ends(ends), _masking(masks), _quality(terms), _contract(terms, sample)]
    body = "\n\n".join("\n".join(f"  {line}" for line in lines) for block in blocks if (lines := list(block)))
    return "\n".join([*(line for text in (opening, *notes) for line in _comment(text)), "pipeline:", body, ""])


def _ends(ends: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    comments = {"sink": "each run replaces it", "dlq": "bad rows, masked too"}
    for role, block in ends.items():
        if len(line := f"{role}: {flow(block)}") < _WIDTH or role in comments:
            yield _commented(line, comments.get(role, ""))
        else:
            yield from (f"{role}:", f"  type: {block['type']}", "  config:")
            yield from (f"    {key}: {flow(value)}" for key, value in block["config"].items())


def _masking(masks: Masks) -> Iterator[str]:
    if masks.fields or masks.keys or masks.inside:
        yield from _comment("What looks personal. A hash still joins and counts. Delete a rule that is wrong.")
    else:
        yield from _comment("Nothing looks personal. This guards against what comes later.")
    yield "masking:"
    if masks.uses_key:
        yield f"  key: ${{env:{KEY_VARIABLE}}}"
    yield "  rules:"
    yield from _items(list(_rules(masks)))


def _rules(masks: Masks) -> Iterator[Entry]:
    def by_pattern(name: str, reason: Reason) -> Entry:
        pattern = re.escape(name.strip()).replace("\\ ", " ")
        return Entry({"field_pattern": f"^{pattern}$", "action": reason.action.value}, reason.why)

    for path, reason in masks.fields.items():
        if can_be_written(path[0]):
            yield Entry({"field": dotted(path).strip(), "action": reason.action.value}, reason.why)
        else:
            yield by_pattern(path[0], reason)
    yield from (by_pattern(key, reason) for key, reason in masks.keys.items())
    if masks.inside:
        holders = list({name: None for names in masks.inside.values() for name in names})
        found = [detector.value for detector in Detector if detector in masks.inside]
        yield Entry({"detect": found, "action": "hash"}, f"found inside {_some(holders)}")
    if rest := [detector.value for detector in Detector if detector not in (*masks.inside, *masks.by_chance)]:
        why = "".join(
            f"; no {detector.value}, as values in {_some(list(columns))} pass for one by chance"
            for detector, columns in masks.by_chance.items()
            if detector not in masks.inside
        )
        yield Entry({"detect": rest, "action": "redact"}, f"inside any text{why}")


def _quality(terms: Terms) -> Iterator[str]:
    yield from _comment("These only warn. With `quarantine` a bad row goes to the dlq, and `abort` stops the run.")
    yield from ("quality:", "  checks:", *_items(terms.checks))


def _contract(terms: Terms, sample: Sample) -> Iterator[str]:
    if not terms.fields:
        return
    yield from _comment("The output, after masking. A row that breaks it goes to the dlq.")
    if any(field.comment and "type" not in field.settings for field in terms.fields) and not sample.is_whole:
        yield from _comment("Where rows that were not read could prove a type wrong, the first run learns it.")
    if terms.left_out:
        yield from _comment(
            f"It leaves out {terms.left_out:,} of the columns, which are loaded and watched for drift: those past "
            f"{MAX_FIELDS}, and those whose name gives no check of its own. To list such a one, `rename` it."
        )
    yield from ("contract:", "  version: 1", "  on_breach: quarantine", "  fields:", *_items(terms.fields))


def _items(entries: Sequence[Entry]) -> Iterator[str]:
    return (_commented(f"    - {flow(entry.settings)}", entry.comment) for entry in entries)


def _commented(line: str, comment: str) -> str:
    return f"{line}  {as_comment(comment)}" if comment else line


def _comment(text: str) -> list[str]:
    return [as_comment(line) for line in textwrap.wrap(text, _WIDTH - 4)]


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
