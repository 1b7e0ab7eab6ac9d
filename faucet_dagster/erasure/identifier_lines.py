"""Reads a person's identifiers as they are typed or saved. No error repeats one."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.lineage.importing.text import decoded, read_text

_ENTRY = re.compile(r"""([A-Za-z]\w*)\s*=\s*(?:"(.*)"|'(.*)'|(.*))""")


def lines_in(file: Path) -> list[str]:
    """The lines of a file, or for `-` of standard input."""
    text = decoded(sys.stdin.buffer.read(), "standard input") if str(file) == "-" else read_text(file)
    return text.split("\n")


def identifiers_in(entries: Iterable[str], called: str) -> Iterator[tuple[str, str]]:
    """Parses KIND=VALUE lines, passing over blanks and # comments. An error says what a line is `called`."""
    for number, entry in enumerate(map(str.strip, entries), 1):
        if found := _ENTRY.fullmatch(entry):
            yield found[1].lower(), found[2] or found[3] or found[4] or ""
        elif entry and not entry.startswith("#"):
            raise ConfigError(f"{called} {number} is not KIND=VALUE. Write it as email=ann@example.com.")
