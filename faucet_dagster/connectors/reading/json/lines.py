"""JSON Lines: a record ends with its line, so a broken one harms no other."""

import codecs
import re
from collections.abc import Iterator

from faucet_dagster.connectors.reading import limits
from faucet_dagster.connectors.reading.json.records import Records, is_json
from faucet_dagster.connectors.reading.text import read_on


def is_lines(head: bytes) -> bool:
    """Whether a text starts like JSON Lines, even with a broken line, and not like an array or indented objects."""
    first, second, *_ = [*re.split(rb"[\r\n]\s*", head.strip(), maxsplit=2), b""]
    is_whole = is_json(first)
    if first.startswith(b"["):
        holds_records = re.match(rb"\[\s*(\{|\]|$)", first)
        return second.startswith(b"{") and (is_whole or not holds_records)
    if is_whole or not first.startswith(b"{"):
        return True
    if not second:
        return not re.search(rb"\}\s*\{", first)
    return not (first.rstrip().endswith(b"[") or first.rstrip() == b"{" or second.startswith((b'"', b"}", b",", b"[")))


def read_lines(chunks: Iterator[bytes], name: str) -> Iterator[Records]:
    rest, line, is_last = b"", 1, False
    while not is_last:
        text, is_last = read_on(chunks, rest)
        lines = text.splitlines(keepends=True)
        rest = b"" if is_last else lines.pop()
        # Files that were joined end to end leave a byte-order mark at each joint.
        if not text.isascii():
            lines = [record.removeprefix(codecs.BOM_UTF8) for record in lines]
        yield Records(lines, line)
        line += len(lines)
        limits.check_record(
            len(rest), f"{name}, line {line}", "Put each record on a line of its own, or set `records_path`."
        )
