"""A value from a YAML file that keeps its file and line, wherever inheritance takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from faucet_dagster.core.errors import ConfigError, Place
from faucet_dagster.core.paths import expanded
from faucet_dagster.project.settings.yaml_file import YamlFile


@dataclass(frozen=True, eq=False)
class Setting:
    """`value` is text, None, or a list or a mapping of settings. `at` is where it stands in `file`."""

    value: Any = field(repr=False)
    file: YamlFile
    at: Place

    @classmethod
    def of(cls, file: YamlFile) -> "Setting":
        def build(data: Any, at: Place) -> Setting:
            if isinstance(data, dict):
                data = {key: build(each, (*at, key)) for key, each in data.items()}
            elif isinstance(data, list):
                data = [build(each, (*at, position)) for position, each in enumerate(data)]
            return cls(data, file, at)

        return build(file.data, ())

    @property
    def data(self) -> Any:
        if isinstance(self.value, dict):
            return {key: each.data for key, each in self.value.items()}
        return [each.data for each in self.value] if isinstance(self.value, list) else self.value

    @property
    def entries(self) -> dict[str, "Setting"]:
        """A mapping's settings, by key. Anything else has none."""
        return self.value if isinstance(self.value, dict) else {}

    @cached_property
    def is_literal(self) -> bool:
        """Whether no key or text in it has a reference or a placeholder."""
        return "${" not in repr(self.data)

    def get(self, *at: str) -> "Setting | None":
        """The setting at those keys. None if it is not written, or is null."""
        found, rest = self._nearest(at)
        return None if rest or found.value is None else found

    def holding(self, value: Any) -> "Setting":
        """Another value at the same file and line."""
        return Setting(value, self.file, self.at)

    def updated(self, **entries: "Setting") -> "Setting":
        return self.holding(self.entries | entries)

    def without(self, *keys: str) -> "Setting":
        return self.holding({key: each for key, each in self.entries.items() if key not in keys})

    def filled(self, placeholders: Mapping[str, str]) -> "Setting":
        """With each `${name}` replaced, in values and in keys."""

        def fill(text: str) -> str:
            for name, value in placeholders.items() if "${" in text else ():
                text = text.replace(f"${{{name}}}", value)
            return text

        if self.is_literal:
            return self
        if isinstance(self.value, dict):
            return self.holding({fill(key): each.filled(placeholders) for key, each in self.value.items()})
        if isinstance(self.value, list):
            return self.holding([each.filled(placeholders) for each in self.value])
        return self.holding(fill(self.value))

    def file_of(self, at: Place) -> YamlFile:
        return self._nearest(at)[0].file

    def folder_of(self, at: Place) -> Path:
        """What a path that is written there is relative to."""
        return self.file_of(at).folder

    def named_file(self) -> Path:
        """The file whose path this text is. It must be there."""
        path = self.file.folder / expanded(self.value.strip())
        if not path.is_file():
            raise self.error(f"there is no file {path}. A path starts at the folder of the file that names it.")
        return path

    def describe(self, at: Place, message: str) -> str:
        """A message, led by the file, the line and the keys under which the setting at that place was written."""
        found, rest = self._nearest(at)
        return found.file.describe((*found.at, *rest), message)

    def error(self, message: str) -> ConfigError:
        return ConfigError(self.describe((), message))

    def _nearest(self, at: Place) -> tuple["Setting", Place]:
        """The last setting on the way to a place, and the steps that are left."""
        found = self
        for depth, step in enumerate(at):
            if step not in (range(len(found.value)) if isinstance(found.value, list) else found.entries):
                return found, at[depth:]
            found = found.value[step]
        return found, ()
