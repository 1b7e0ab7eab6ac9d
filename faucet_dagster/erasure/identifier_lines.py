"""Reads a person's identifiers as they are typed or saved. No error repeats one."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.lineage.importing.text import read_text

_ENTRY = re.compile(r"""([A-Za-z]\w*)\s*=\s*(?:"(.*)"|'(.*)'|(.*))""")


def lines_in(file: Path) -> list[str]:
    """The lines of a file, or for `-` of standard input."""
    if str(file) != "-":
        return read_text(file).split("\n")
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ConfigError("standard input is not UTF-8. Save it to a file, and give that to --from.") from None


def identifiers_in(entries: Iterable[str], called: str) -> Iterator[tuple[str, str]]:
    """Parses KIND=VALUE lines, passing over blanks and # comments. An error says what a line is `called`."""
    for number, entry in enumerate(map(str.strip, entries), 1):
        if found := _ENTRY.fullmatch(entry):
            yield found[1].lower(), found[2] or found[3] or found[4] or ""
        elif entry and not entry.startswith("#"):
            raise ConfigError(f"{called} {number} is not KIND=VALUE. Write it as email=ann@example.com.")
