"""Blocks that are written in Python. They become what a YAML file's text becomes, and are loaded as that is."""

import inspect
import os
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel

from faucet_dagster.connectors.registry import Role, config_class
from faucet_dagster.core.config import Unquoted
from faucet_dagster.core.errors import ConfigError, Place, nearest
from faucet_dagster.engine.config import DlqBlock
from faucet_dagster.project.settings.yaml_file import MAX_DEPTH, YamlFile

_PACKAGE = __name__.partition(".")[0]


@dataclass(frozen=True)
class CallSite:
    """The line of the user's code that called us. A notebook's cell is in the working folder."""

    path: Path
    line: int

    @classmethod
    def of_call(cls) -> Self:
        frame = inspect.currentframe()
        assert frame is not None
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == _PACKAGE:
            frame = frame.f_back
        path = Path(frame.f_globals.get("__file__") or "<python>")
        return cls(Path(os.path.abspath(path)), frame.f_lineno)  # noqa: PTH100 - as for a linked pipeline file


class Typed:
    """A block in Python. It holds only the keys that it was given, so that the others are inherited."""

    model: ClassVar[type[BaseModel]]

    def __init__(self, **keys: Any) -> None:
        self._keys, self._site = keys, CallSite.of_call()
        known = self._known()
        for key in (key for key in keys if key not in known):
            where = f"{self._site.path}:{self._site.line}: {type(self).__name__}"
            raise ConfigError(f"{where}: unknown key '{key}'. {nearest(key, known)}")

    def __repr__(self) -> str:
        """A value may be a secret."""
        return f"{type(self).__name__}({', '.join(f'{key}=...' for key in self._keys)})"

    def _known(self) -> Set[str]:
        return self.model.model_fields.keys()

    def _written(self) -> dict[str, Any]:
        return self._keys


class Connector(Typed):
    """Takes the keys of its `config` as its own. A `connection` gives the type, as in a file."""

    system: ClassVar[str]

    def _known(self) -> Set[str]:
        return {"connection", *self.model.model_fields}

    def _written(self) -> dict[str, Any]:
        config = dict(self._keys)
        connection = config.pop("connection", None)
        return ({"type": self.system} if connection is None else {"connection": connection}) | {"config": config}


class _End(Typed):
    """Has the keys that a file has, and so takes a connector of another package."""

    def _known(self) -> Set[str]:
        return {"type", "connection", "config"}


class SourceBlock(_End):
    pass


class SinkBlock(_End):
    pass


class Dlq(Typed):
    """A sink, with the limits of a DLQ beside it. With no sink, it inherits one."""

    model = DlqBlock

    def _known(self) -> Set[str]:
        return {"sink", *self.model.model_fields} - {"type", "config"}

    def _written(self) -> dict[str, Any]:
        limits = dict(self._keys)
        sink = limits.pop("sink", {})
        if not isinstance(sink, Typed | Mapping):
            raise ConfigError(f"{self._site.path}:{self._site.line}: Dlq: sink takes a sink, such as JsonlSink.")
        return {**(sink._written() if isinstance(sink, Typed) else sink), **limits}


def connector_name(system: str, role: Role) -> str:
    """The name of its block, as in `CsvSource`. Its model's name knows the capitals in `DuckDBSink`."""
    own: str = config_class(system, role).__name__.removesuffix("Config")
    return own if own.lower() == system + role else system.capitalize() + role.capitalize()


def as_file(document: Mapping[str, Any], site: CallSite, folder: Path) -> YamlFile:
    """The document as if it were read from YAML. A block has the line on which it was made, if in the same file."""
    speller = _Speller(YamlFile(site.path, folder, None, {(): site.line}))
    return replace(speller.file, data=speller.spelt(document, ()))


@dataclass(frozen=True)
class _Speller:
    """Turns Python values into the text, lists and mappings that a YAML file gives."""

    file: YamlFile = field(repr=False)

    def spelt(self, value: Any, at: Place) -> Any:
        if len(at) > MAX_DEPTH:
            raise ConfigError(self.file.describe(at[:4], f"nested over {MAX_DEPTH} levels deep. Flatten it."))
        if isinstance(value, Typed):
            if value._site.path == self.file.path:
                self.file.lines[at] = value._site.line
            self._refuse_wrong_end(value, at)
            value = value._written()
        if isinstance(value, Mapping):
            keys = (str(self._scalar(key, at)) for key in value)
            return {key: self.spelt(each, (*at, key)) for key, each in zip(keys, value.values(), strict=True)}
        if isinstance(value, Set):  # Its order would change the pipeline's revision from one process to the next.
            return sorted(self._scalar(each, at) for each in value)
        if isinstance(value, Sequence) and not isinstance(value, str | bytes):
            return [self.spelt(each, (*at, position)) for position, each in enumerate(value)]
        return None if value is None else self._scalar(value, at)

    def _refuse_wrong_end(self, block: Typed, at: Place) -> None:
        """A system's source and sink have keys in common, so the one would pass for the other."""
        if isinstance(block, _End) and isinstance(block, SourceBlock) != (at[-1] == "source"):
            wanted = "a source, such as CsvSource" if at[-1] == "source" else "a sink, such as JsonlSink"
            raise ConfigError(self.file.describe(at, f"{type(block).__name__} cannot stand here. Give {wanted}."))

    def _scalar(self, value: Any, at: Place) -> str:
        if hasattr(type(value), "env_var_name"):  # Dagster's EnvVar, which this layer may not import.
            if isinstance(value, int):
                cure = "Only text can come from a variable when a run starts. Write the number, or use EnvVar(NAME)."
                raise ConfigError(self.file.describe(at, f"EnvVar.int is not taken. {cure}"))
            return f"${{env:{value.env_var_name}}}"
        match value:
            case Enum():
                return self._scalar(value.value, at)
            case str():
                return value
            case bool():
                return Unquoted(str(value).lower())
            case int() | float() | Decimal():
                return Unquoted(value)
            case date() | time():
                return value.isoformat()
            case timedelta():
                return f"{value.total_seconds():f}s"
            case os.PathLike():
                return os.fsdecode(value)
        cure = "Give text, a number, a date, a path, an EnvVar, a list, a dict or a block."
        raise ConfigError(self.file.describe(at, f"a value of type {type(value).__name__} cannot stand here. {cure}"))
