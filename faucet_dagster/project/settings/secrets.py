"""Resolves `${env:NAME}` and `${file:PATH}`, and keeps what they give out of every message."""

import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from faucet_dagster.core.config import SECRET_REFERENCE
from faucet_dagster.core.errors import ConfigError, Place, os_failure
from faucet_dagster.core.paths import expanded
from faucet_dagster.project.settings.variables import variable

MAX_FILE_BYTES = 1_000_000
_MIN_HIDDEN_LENGTH = 4
PLACEHOLDER = re.compile(r"\$\{partition(?:\.(?P<bound>start|end)(?::(?P<format>[^{}]+))?)?\}")
_ATTEMPTED_REFERENCE = re.compile(r"\$\{(?!(?:env|file):[^{}]+\})")
_NAMES = ("name", "field", "type", "version")


def refuse_malformed(data: Any, at: Place = ()) -> None:
    """A mistyped reference would otherwise pass as text, and a key would be the very words that name it."""
    for place, text in texts_in(data, at):
        if "${table}" in text:
            raise ConfigError("only a file with tables: has a ${table}. Write ${pipeline}, or a name.", at=place)
        if _ATTEMPTED_REFERENCE.search(PLACEHOLDER.sub("", text)):
            cure = "Write ${env:NAME}, ${file:PATH}, ${pipeline} or ${table}."
            if "${partition" in text:
                cure = "Write ${partition}, ${partition.start}, ${partition.end} or ${partition.start:%Y/%m}."
            raise ConfigError(f"this is not a reference. {cure}", at=place)
        if _is_name(place) and SECRET_REFERENCE.search(text):
            raise ConfigError("a name, a type or a version is printed and stored. Write it out.", at=place)


class Secrets:
    """`folder_of` gives the folder of the file in which a place was written, where its paths start."""

    def __init__(self, folder_of: Callable[[Place], Path]) -> None:
        self._folder_of = folder_of
        self._references: dict[str, str] = {}

    def resolve(self, data: Any, *, leave_unset: bool = False, at: Place = ()) -> Any:
        if isinstance(data, dict):
            return {key: self.resolve(each, leave_unset=leave_unset, at=(*at, key)) for key, each in data.items()}
        if isinstance(data, list):
            return [self.resolve(each, leave_unset=leave_unset, at=(*at, n)) for n, each in enumerate(data)]
        if isinstance(data, str) and SECRET_REFERENCE.search(data):
            with suppress(ConfigError) if leave_unset else nullcontext():
                return SECRET_REFERENCE.sub(lambda reference: self._value(reference, at), data)
        return data

    def hide(self, text: str) -> str:
        """Puts each reference back in place of its value. A very short value cannot be told from other text."""
        values = sorted((value for value in self._references if len(value) >= _MIN_HIDDEN_LENGTH), key=len)
        if not values:
            return text
        return re.sub("|".join(map(re.escape, reversed(values))), lambda found: self._references[found[0]], text)

    def _value(self, reference: re.Match[str], at: Place) -> str:
        name = reference[2].strip()
        value = variable(name, self._folder_of(at)) if reference[1] == "env" else self._file(name, at)
        if not value.strip():
            what = f"the variable {name} is unset or empty" if reference[1] == "env" else f"the file {name} is empty"
            raise ConfigError(f"{what}. Give it a value.", at=at)
        self._references[value] = reference[0]
        return value

    def _file(self, name: str, at: Place) -> str:
        """An editor's BOM and last line end are no part of the secret."""
        try:
            with (self._folder_of(at) / expanded(name)).open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        except OSError as error:
            raise ConfigError(f"{os_failure(f'read {name}', error).message}. Check the path.", at=at) from None
        except UnicodeDecodeError:
            raise ConfigError(f"the file {name} is not text. Save the secret as hex or base64.", at=at) from None
        if len(content) > MAX_FILE_BYTES:
            raise ConfigError(f"the file {name} has over {MAX_FILE_BYTES:,} bytes. Check the path.", at=at)
        return text.rstrip("\r\n")


def _is_name(place: Place) -> bool:
    return place[-1] in _NAMES and not {"config", "transport", "derive"} & set(place)


def texts_in(data: Any, at: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(data, str):
        yield at, data
    elif isinstance(data, dict | list):
        for key, each in data.items() if isinstance(data, dict) else enumerate(data):
            yield from texts_in(each, (*at, key))
