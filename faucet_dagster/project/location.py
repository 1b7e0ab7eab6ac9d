"""The `at` of a dataset in `faucet.yaml`, which is written as a pipeline's source is."""

from dataclasses import dataclass, field
from pathlib import Path

from faucet_dagster.connectors.config import SourceBlock
from faucet_dagster.connectors.protocol import SourceConfig
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.project.assembly import connected
from faucet_dagster.project.environments import Environment
from faucet_dagster.project.settings.secrets import Secrets
from faucet_dagster.project.settings.setting import Setting
from faucet_dagster.project.settings.validation import validated


@dataclass(frozen=True)
class Location:
    dataset: Dataset
    system: str
    written: Setting = field(repr=False)
    folder: Path

    @classmethod
    def of(cls, written: Setting, environment: Environment, folder: Path) -> "Location":
        """Checks what is `written`, with no connection and no secret."""
        if named := written.get("connection"):
            written = connected(written, environment.connection(named))
        block = _block(written, folder, leave_unset=True)
        datasets = block.config.source(folder).datasets
        if getattr(block.config, "query", None) or len(datasets) != 1:
            raise written.error("this must lead to one table, file or glob. Give a table or a path, and no query.")
        return cls(datasets[0], block.type, written, folder)

    def config(self) -> SourceConfig:
        """Its connector's config, with its secrets in it."""
        return _block(self.written, self.folder, leave_unset=False).config


def _block(written: Setting, folder: Path, *, leave_unset: bool) -> SourceBlock:
    secrets = Secrets(lambda _: folder)
    try:
        data = secrets.resolve(written.data, leave_unset=leave_unset)
    except ConfigError as error:
        raise ConfigError(written.describe(error.at, error.message)) from None
    return validated(SourceBlock, data, lambda at, text: secrets.hide(written.describe(at, text)))
