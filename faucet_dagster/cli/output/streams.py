"""Results go to standard output; progress, warnings and errors to standard error."""

import json
import re
import sys
from collections.abc import Mapping
from typing import Any

from faucet_dagster.core.errors import ConfigError

EXIT_STOPPED = 1
EXIT_WRONG_CALL = 2


def exit_code_of(error: Exception) -> int:
    return EXIT_WRONG_CALL if isinstance(error, ConfigError) else EXIT_STOPPED


def printable(text: str) -> str:
    """A name that came with the data must not drive the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


def complain(level: str, message: str) -> None:
    for line in printable(message).splitlines():
        print(f"{level}: {line}", file=sys.stderr)


def print_json(result: Mapping[str, Any]) -> None:
    """A decimal keeps its digits."""
    import msgspec

    text = msgspec.json.format(msgspec.json.Encoder(decimal_format="number").encode(result), indent=0).decode()
    print(re.sub(r"[^ -~]", lambda odd: json.dumps(odd[0])[1:-1], text))
