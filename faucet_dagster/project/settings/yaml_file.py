"""Reads a YAML file as it was typed, and remembers the line of everything in it."""

import codecs
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from faucet_dagster.core.config import Unquoted
from faucet_dagster.core.errors import ConfigError, Place, os_failure

MAX_BYTES = 5_000_000
MAX_DEPTH = 32
MAX_VALUES = 200_000

_NULLS = ("", "~", "null")
_REFERENCE_CURE = ' Inside { } or [ ], put a reference or a placeholder in quotes: "${env:NAME}".'


@dataclass(frozen=True)
class YamlFile:
    """No scalar is guessed to be a number or a boolean, so `NO` and `007` stay what they are."""

    path: Path
    folder: Path
    data: Any = field(repr=False)
    lines: dict[Place, int] = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> "YamlFile":
        return cls.parse(path, read_text(path))

    @classmethod
    def parse(cls, path: Path, text: str) -> "YamlFile":
        builder = _Builder(path)
        try:
            _refuse_deep_nesting(path, text)
            root = yaml.compose(text, Loader=_LOADER)
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(path, text, error) from None
        except yaml.YAMLError:
            raise ConfigError(f"{path}: it holds characters that YAML does not allow. Save it as UTF-8 text.") from None
        folder = Path(os.path.abspath(path)).parent  # noqa: PTH100 - a linked file's paths are relative to the link
        return cls(path, folder, root and builder.build(root, ()), builder.lines)

    def line(self, at: Place) -> int:
        """The line of a place, or of as much of it as is written in this file."""
        return next((self.lines[at[:size]] for size in range(len(at), -1, -1) if at[:size] in self.lines), 1)

    def describe(self, at: Place, message: str) -> str:
        """A message, led by file, line and keys."""
        line, keys = self.line(at), spelt_place(at)
        return f"{self.path}:{line}: {keys}: {message}" if keys else f"{self.path}:{line}: {message}"


_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def spelt_place(at: Place) -> str:
    """As in `pipeline.masking.rules[0]`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in at).lstrip(".")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{os_failure(f'read {path}', error).message}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path}: it has over {MAX_BYTES:,} bytes. Is it a data file? Name the YAML file instead.")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if is_utf16 else ("utf-8-sig", "cp1252"):
        try:
            return content.decode(encoding)
        except UnicodeDecodeError:
            continue
    raise ConfigError(f"{path}: it is not text. Save it as UTF-8.")


def _refuse_deep_nesting(path: Path, text: str) -> None:
    """The parser's events come one at a time, where building the tree would overflow the stack."""
    depth = 0
    for event in yaml.parse(text, Loader=_LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise ConfigError(f"{path}:{line}: nested over {MAX_DEPTH} levels deep. Flatten it.")


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> ConfigError:
    """The parser's own message shows the line, and that may hold a key."""
    lines = text.splitlines()
    number = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    line = lines[number - 1]
    if "\t" in line[: len(line) - len(line.lstrip())]:
        problem = "a tab indents this line. Use spaces."
    elif odd := next((n for n in (number, number - 1) if n and re.search(r"^ *\xa0|[:-]\xa0", lines[n - 1])), None):
        number, problem = odd, "a no-break space, as in text copied from a web page, stands for a space. Type it again."
    elif "single document" in (error.context or ""):
        problem = "a second YAML document starts here. Keep one in each file."
    elif "escape" in (error.problem or "") or "hexdecimal" in (error.problem or ""):
        problem = "a backslash is special inside double quotes. Use single quotes."
    else:
        began = error.context_mark.line + 1 if error.context_mark else number
        problem = "this is not valid YAML. Check the indentation, and that quotes and brackets close"
        problem += f" (from line {began})." if began < number else "."
        problem += _REFERENCE_CURE if "${" in line else " Put a value in quotes if it holds ': ' or starts with * or @."
    return ConfigError(f"{path}:{number}: {problem}")


def _is_left_out(node: yaml.Node) -> bool:
    return node.value == "" and not getattr(node, "style", None)


class _Builder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = 0
        self.lines: dict[Place, int] = {}

    def build(self, node: yaml.Node, at: Place) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or len(at) > MAX_DEPTH:
            raise self._error(node, f"its aliases make over {MAX_VALUES:,} values, or never end. Write them out.")
        if node.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "seq", "map"):
            raise self._error(node, "YAML tags are not read. Put a value that starts with ! in quotes.")
        self.lines.setdefault(at, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*at, position)) for position, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, at)
        if getattr(node, "style", None):
            return node.value
        return None if node.value in _NULLS else Unquoted(node.value)

    def _mapping(self, node: yaml.MappingNode, at: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be a plain name. Put the value in quotes if it holds { or [.")
            if node.flow_style and not key.style and _is_left_out(value) and re.search(r"[:@=\s]", key.value):
                # As an unknown key it would be quoted, and it may be a password.
                cure = "Put a space after each key's colon, and quotes around a value that has a comma."
                raise self._error(key, f"something inside {{ }} is a key with no value. {cure}")
            if key.value in own:
                first = self.lines[*at, key.value]
                raise self._error(key, f"the key '{key.value}' is repeated (first on line {first}). Keep one.")
            if key.value == "<<" and not key.style:
                merged = self._merged(value, at) | merged
            else:
                self.lines[*at, key.value] = key.start_mark.line + 1
                own[key.value] = self.build(value, (*at, key.value))
        return merged | own

    def _merged(self, node: yaml.Node, at: Place) -> dict[str, Any]:
        built = self.build(node, (*at, "<<"))
        mappings = built if isinstance(built, list) else [built]
        if not all(isinstance(mapping, dict) for mapping in mappings):
            raise self._error(node, "<< takes an alias of a mapping, such as <<: *shared.")
        return {key: value for mapping in reversed(mappings) for key, value in mapping.items()}

    def _error(self, node: yaml.Node, problem: str) -> ConfigError:
        return ConfigError(f"{self._path}:{node.start_mark.line + 1}: {problem}")
