"""A whole project in one environment: its settings, its ledger and its column graph."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from pydantic import BaseModel

from faucet_dagster.core.errors import ConfigError, Place
from faucet_dagster.core.home import PROJECT_FILE, find_home
from faucet_dagster.core.identity import parse_dataset
from faucet_dagster.ledger.config import LedgerConfig
from faucet_dagster.lineage.evidence import Column, Description
from faucet_dagster.project.config import ProjectFile
from faucet_dagster.project.environments import Environment, Project
from faucet_dagster.project.location import Location
from faucet_dagster.project.settings.secrets import Secrets
from faucet_dagster.project.settings.validation import validated

if TYPE_CHECKING:
    from faucet_dagster.ledger.ledger import Ledger
    from faucet_dagster.lineage.graph.graph import ColumnGraph

_Model = TypeVar("_Model", bound=BaseModel)


@dataclass(frozen=True)
class Estate:
    """A project in the environment that `$FAUCET_ENV` names. `Estate.around(folder)` gives it.

    `folder` is that of `faucet.yaml`, or with none the one that was asked for.
    """

    folder: Path
    home: Path
    environment: Environment = field(repr=False)
    keeps_cache: bool = True

    @classmethod
    def around(cls, folder: str | os.PathLike[str] = ".") -> Self:
        return cls.of(Path(folder), Project.around(Path(folder)).chosen())

    @classmethod
    def of(cls, folder: Path, environment: Environment) -> Self:
        root = environment.project.root
        return cls((root.file.folder if root else folder).absolute(), find_home(folder), environment)

    @property
    def config(self) -> ProjectFile:
        """`faucet.yaml` as written, with its references unresolved."""
        return self.environment.project.config

    @cached_property
    def ledger(self) -> Ledger:
        from faucet_dagster.ledger.ledger import Ledger

        name = self.environment.name
        is_own = name is not None and self.config.environments[name].ledger is not None
        at = ("environments", str(name), "ledger") if is_own else ("ledger",)
        return Ledger(self.home, name, lambda: self.resolved(LedgerConfig, *at), self.folder, self.keeps_cache)

    def graph(self) -> ColumnGraph:
        """The column graph, as the evidence stands now."""
        from faucet_dagster.lineage.graph.archive import current_graph

        return current_graph(self.ledger, self.declared)

    @cached_property
    def declared(self) -> dict[str, Description]:
        """What the graph takes from `datasets:`."""
        return {
            name: Description(
                parse_dataset(name),
                columns=tuple(map(Column, dataset.columns)),
                aliases=(*map(parse_dataset, dataset.aliases), *([self.location(name).dataset] if dataset.at else [])),
                owner=dataset.owner or "",
                about=dataset.purpose or "",
            )
            for name, dataset in self.config.datasets.items()
        }

    def location(self, name: str) -> Location:
        """Where the `at` of a declared dataset leads."""
        assert self.environment.project.root is not None
        written = self.environment.project.root.entries["datasets"].entries[name].entries["at"]
        return Location.of(written, self.environment, self.folder)

    def secrets(self) -> Secrets:
        """Resolves the references in `faucet.yaml`."""
        return Secrets(lambda _: self.folder)

    def resolved(self, model: type[_Model], *at: str) -> _Model:
        """The block at that place in `faucet.yaml`, with its secrets in it."""
        root = self.environment.project.root
        written, secrets = root.get(*at) if root else None, self.secrets()
        try:
            data = secrets.resolve(written.data if written else {}, at=at)
        except ConfigError as error:
            raise self.error(error.at, error.message) from None
        return validated(model, data, lambda place, text: secrets.hide(self.describe((*at, *place), text)))

    def describe(self, at: Place, message: str) -> str:
        """A message, led by the file, the line and the keys that it concerns."""
        root = self.environment.project.root
        return root.describe(at, message) if root else f"there is no {PROJECT_FILE} in {self.folder}: {message}"

    def error(self, at: Place, message: str) -> ConfigError:
        return ConfigError(self.describe(at, message))
