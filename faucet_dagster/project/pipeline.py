"""A pipeline that is loaded, with all that it inherits."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from faucet_dagster.connectors.protocol import SinkConfig, Source, SourceConfig
from faucet_dagster.core.errors import ConfigError, FaucetError, Place
from faucet_dagster.core.paths import expanded
from faucet_dagster.engine.job import Ends
from faucet_dagster.project.assembly import Assembly
from faucet_dagster.project.blocks.asset import AssetConfig
from faucet_dagster.project.blocks.partitions import Partition
from faucet_dagster.project.config import PipelineConfig
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.settings.placeholders import as_glob, filled, parsable, places_of
from faucet_dagster.project.settings.secrets import Secrets
from faucet_dagster.project.settings.validation import validated

if TYPE_CHECKING:
    from faucet_dagster.engine.state.store import Store

_RULES = ("transforms", "masking", "quality", "contract", "drift")
_End = TypeVar("_End", SourceConfig, SinkConfig)


@dataclass(frozen=True)
class Pipeline:
    """A pipeline that is loaded and checked, as `load_pipeline` or `define_pipeline` gives it.

    `config` is as written, with its references unresolved. `table` is its entry in `tables:`, if it has one.

    One that has partitions is the whole of them, or else that one `partition`. One that stands around a function of
    an asset is `given` its source, and may have no sink but a file in the home folder.
    """

    name: str
    path: Path
    home: Path
    environment: str | None
    table: str | None
    config: PipelineConfig = field(repr=False)
    asset: AssetConfig = field(repr=False)
    assembly: Assembly = field(repr=False)
    estate: Estate = field(repr=False, compare=False)
    partition: Partition | None = None
    given: Source | None = field(default=None, repr=False, compare=False)
    has_sink: bool = True
    in_python: bool = False

    def for_partition(self, key: str) -> Pipeline:
        if self.asset.partitions is None:
            raise ConfigError(self.explain(ConfigError("it has no asset.partitions. Name no partition.")))
        try:
            return replace(self, partition=self.asset.partitions.find(key))
        except ConfigError as error:
            raise ConfigError(self.describe(("asset", "partitions"), error.message)) from None

    def partitions(self, *, under_way: bool = False) -> list[Pipeline]:
        """Each of them, up to the last time window that has ended, or the one that is `under_way`."""
        listed = self.asset.partitions.all(datetime.now(UTC), under_way=under_way) if self.asset.partitions else ()
        return [replace(self, partition=partition) for partition in listed]

    @property
    def partition_key(self) -> str | None:
        return self.partition.key if self.partition else None

    @property
    def whole(self) -> Pipeline:
        return replace(self, partition=None)

    @property
    def is_many(self) -> bool:
        """Whether it has partitions, and is not just one of them."""
        return self.asset.partitions is not None and self.partition is None

    @property
    def label(self) -> str:
        return f"{self.name}/{self.partition.key}" if self.partition else self.name

    @property
    def filters_by_partition(self) -> bool:
        """Whether its source also gives rows of other partitions."""
        if self.asset.partitions and self.asset.partitions.filter is not None:
            return self.asset.partitions.filter
        return not any(at[0] == "source" for at in places_of(self.written))

    @property
    def store(self) -> Store:
        from faucet_dagster.project.state_store import store_of

        return store_of(self.estate, self.name, self.partition_key)

    @property
    def asset_key(self) -> list[str]:
        """The key of its target's asset in Dagster."""
        return list(map(str, self.asset.key)) or [re.sub(r"[^A-Za-z0-9_.-]", "_", self.name)]

    @property
    def written(self) -> dict[str, Any]:
        """The `pipeline` block, with all that it inherits."""
        return dict(self.assembly.document.entries["pipeline"].data)

    @property
    def revision(self) -> str:
        """Changes with any setting that reaches this pipeline, in whichever file, and with no other."""
        return _digest([self.environment, self.assembly.document.data])

    @property
    def rules_revision(self) -> str:
        """Changes with what decides whether a row is good."""
        written = self.written
        return _digest([written.get(block) for block in _RULES])

    def folder_of(self, at: Place) -> Path:
        """The folder of the file in which a place of the `pipeline` block was written."""
        return self.assembly.document.folder_of(("pipeline", *at))

    def describe(self, at: Place, message: str) -> str:
        """A message, led by the file, the line and the keys that it concerns."""
        return self.assembly.describe(at, message)

    def explain(self, error: FaucetError) -> str:
        """An engine's error as a message with file and line. Its place starts inside the `pipeline` block."""
        if error.at:
            return self.describe(("pipeline", *error.at), error.message)
        file = self.assembly.file
        return f"{file.path}: {error.message}{self.assembly.context(file)}"

    def secrets(self) -> Secrets:
        return Secrets(self.folder_of)

    def resolved(self, secrets: Secrets, *, needed: Collection[str] | None = None) -> PipelineConfig:
        """Its config with secrets and partition filled in. A secret may be unset outside the `needed` blocks."""
        if self.assembly.document.is_literal:
            return self.config
        written = self.written
        try:
            own = filled(written, self.partition, self.config.source.type) if self.partition else parsable(written)
            data = {
                key: secrets.resolve(block, leave_unset=needed is not None and key not in needed, at=(key,))
                for key, block in own.items()
            }
        except ConfigError as error:
            raise ConfigError(self.explain(error)) from None
        if data == written:
            return self.config
        return validated(PipelineConfig, data, lambda at, text: secrets.hide(self.describe(("pipeline", *at), text)))

    def ends(self, config: PipelineConfig | None = None) -> Ends:
        """Its source, sink and DLQ, unopened. With no `config`, a reference that cannot be resolved stays as it is."""
        config = config or self.resolved(self.secrets(), needed=())
        source, folder = self.anchored("source", config.source.config)
        sinks = {role: self.anchored(role, end.config) for role in ("sink", "dlq") if (end := getattr(config, role))}
        sink, *dlq = (each.sink(start) for each, start in sinks.values())
        return Ends(self.given or source.source(folder), sink, dlq[0] if dlq else None)

    def anchored(self, role: str, config: _End) -> tuple[_End, Path]:
        """An end's config, and the folder at which its paths start.

        A `path` that was written in another folder than the `query` is made absolute. That of all partitions is a glob.
        """
        path = getattr(config, "path", None)
        if not path:
            return config, self.folder_of((role, "type"))
        if self.is_many:
            config = config.model_copy(update={"path": (path := as_glob(path))})
        folder, of_query = (self.folder_of((role, "config", key)) for key in ("path", "query"))
        if getattr(config, "query", None) and of_query != folder:
            return config.model_copy(update={"path": str(folder / expanded(path))}), of_query
        return config, folder


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:12]
