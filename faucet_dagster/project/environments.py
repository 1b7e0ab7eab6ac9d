"""`faucet.yaml`: what pipelines share, as one environment sees it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from faucet_dagster.core.errors import ConfigError, nearest
from faucet_dagster.core.home import PROJECT_FILE, find_project_file
from faucet_dagster.project.config import ConnectionConfig, ProjectFile
from faucet_dagster.project.settings.inheritance import as_document, merged_end
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.project.settings.validation import validated
from faucet_dagster.project.settings.yaml_file import YamlFile, read_text


@dataclass(frozen=True)
class Connection:
    name: str
    max_runs: int | None
    setting: Setting = field(repr=False)


@dataclass(frozen=True)
class Environment:
    """With no `name`, it is the file as it stands. `defaults` are pipeline files in shape, the lowest first."""

    name: str | None
    connections: Mapping[str, Connection]
    defaults: tuple[Setting, ...]
    requires_masking_key: bool
    project: "Project"

    def connection(self, written: Setting) -> Connection:
        """The name is never quoted, as someone will write a URL there."""
        name = written.data
        if not isinstance(name, str):
            raise written.error(f"write the name of a connection in {PROJECT_FILE}.")
        if name in self.connections:
            return self.connections[name]
        if others := [other for other, each in self.project.config.environments.items() if name in each.connections]:
            cure = "Define it here too" if self.name else "Set FAUCET_ENV, and add require_environment: true there"
            raise written.error(f"{PROJECT_FILE} has this connection only for: {', '.join(others)}. {cure}.")
        cure = nearest(name, self.connections) if self.connections else f"Add it to connections: in {PROJECT_FILE}."
        raise written.error(f"there is no such connection. {cure}")


@dataclass(frozen=True)
class Project:
    """`root` is None where there is no `faucet.yaml`."""

    root: Setting | None
    config: ProjectFile = field(repr=False)
    _known: dict[str | None, Environment] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def around(cls, folder: Path) -> "Project":
        path = find_project_file(folder)
        return _project(path, read_text(path) if path else "")

    def chosen(self) -> Environment:
        """The one that `$FAUCET_ENV` names."""
        self.refuse_unknown_choice()
        if self.root and self.config.require_environment and not _choice():
            message = f"FAUCET_ENV is not set. Set it to one of: {', '.join(self.config.environments)}."
            raise ConfigError(self.root.describe(("require_environment",), message))
        return self._environment(_choice())

    def refuse_unknown_choice(self) -> None:
        name, known = _choice(), self.config.environments
        if name is None or name in known:
            return
        if self.root is None:
            raise ConfigError(f"FAUCET_ENV is '{name}', and there is no {PROJECT_FILE} to define it. Unset it.")
        cure = nearest(name, known) if known else "Define it, or unset the variable."
        raise ConfigError(self.root.describe(("environments",), f"FAUCET_ENV is '{name}', which is not here. {cure}"))

    def environments(self) -> list[Environment]:
        """All that could be chosen."""
        names = [*([] if self.config.require_environment else [None]), *self.config.environments]
        return [self._environment(name) for name in names]

    def _environment(self, name: str | None) -> Environment:
        if name not in self._known:
            self._known[name] = self._layered(name)
        return self._known[name]

    def _layered(self, name: str | None) -> Environment:
        own = self.root.get("environments", name) if self.root and name else None
        layers = [layer for layer in (self.root, own) if layer]
        settings: dict[str, Setting] = {}
        for connections in filter(None, (layer.get("connections") for layer in layers)):
            for key, setting in connections.entries.items():
                if key not in settings and not setting.get("type"):
                    raise setting.error("type is missing. Add it.")
                settings[key] = merged_end(settings[key], setting) if key in settings else setting
        return Environment(
            name,
            {key: _connection(key, setting) for key, setting in settings.items()},
            tuple(as_document(defaults) for layer in layers if (defaults := layer.get("defaults"))),
            name is not None and self.config.environments[name].require_masking_key,
            self,
        )


@lru_cache(maxsize=16)
def _project(path: Path | None, text: str) -> Project:
    """Each pipeline file asks for it. An edit changes the text, and so is seen at once."""
    if path is None:
        return Project(None, ProjectFile.model_construct())  # Its validator is slow to build.
    root = Setting.of(YamlFile.parse(path, text))
    return Project(root, validated(ProjectFile, {} if root.value is None else root.data, root.describe))


def _choice() -> str | None:
    return os.environ.get("FAUCET_ENV", "").strip() or None


def _connection(name: str, setting: Setting) -> Connection:
    config = validated(ConnectionConfig, setting.data, setting.describe)
    if config.type is None:
        raise setting.error("type is empty. Fill it in, or remove it.")
    return Connection(name, config.max_runs, setting.without("max_runs"))
