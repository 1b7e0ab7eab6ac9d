"""A whole pipeline file, and `faucet.yaml`."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, RootModel, field_validator, model_validator

from faucet_dagster.connectors.registry import system_names
from faucet_dagster.core.config import Block, Names, refusal
from faucet_dagster.core.errors import nearest
from faucet_dagster.engine.config import EngineConfig
from faucet_dagster.ledger.config import LedgerConfig
from faucet_dagster.lineage.config import LineageConfig
from faucet_dagster.project.blocks.alerts import ProjectAlerts
from faucet_dagster.project.blocks.asset import AssetConfig
from faucet_dagster.project.blocks.costs import ProjectCosts
from faucet_dagster.project.blocks.datahub import ProjectDataHub
from faucet_dagster.project.blocks.datasets import DatasetConfig
from faucet_dagster.project.blocks.dbt import ProjectDbt
from faucet_dagster.project.blocks.erasure import ProjectErasure
from faucet_dagster.project.blocks.lifecycle import ProjectLifecycle
from faucet_dagster.project.blocks.monitors import ProjectMonitors
from faucet_dagster.project.blocks.policy import ProjectPolicy
from faucet_dagster.project.blocks.review import ProjectReview
from faucet_dagster.project.blocks.state import StateConfig

MAX_NAME_LENGTH = 100
MAX_POOL_SLOTS = 1000


def _must_name_a_folder(name: str) -> str:
    if not name.strip(". ") or len(name) > MAX_NAME_LENGTH or not name.isprintable() or {"/", "\\"} & set(name):
        raise refusal(f"a pipeline's name has 1 to {MAX_NAME_LENGTH} characters and no slash. Set name: to one.")
    if "${" in name:
        raise refusal("a name is printed and stored. Write it out. Only a file with tables: may put ${table} in it.")
    return name


class PipelineConfig(EngineConfig):
    lineage: LineageConfig = Field(default_factory=LineageConfig)
    """The OpenLineage events of each run."""


class WrittenFile(Block):
    """The top of a pipeline file. What stands below is judged once it has inherited the rest."""

    name: str = ""
    """Names the state, the asset and the lineage job. Left out, it is the file's stem."""
    asset: Any = None
    """How Dagster shows and runs the pipeline."""
    pipeline: dict[str, Any] | None
    """Its two ends, and the guardrails between them."""
    tables: Any = None
    """Makes a pipeline for each table: a list of names, or each name with its overrides."""


class PipelineFile(Block):
    name: Annotated[str, AfterValidator(_must_name_a_folder)]
    asset: AssetConfig = Field(default_factory=AssetConfig)
    pipeline: PipelineConfig


def _only_blocks(layer: dict[str, Any], others: Collection[str]) -> dict[str, Any]:
    known = {*PipelineConfig.model_fields, *others}
    for key in layer:
        if key == "pipeline":
            raise refusal("write the pipeline's blocks here with no pipeline: above them.", key)
        if key not in known:
            raise refusal(f"unknown key '{key}'. {nearest(key, known)}", key)
    return layer


def _must_be_a_word(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}", name):
        raise refusal("this name may have up to 60 letters, digits, _ and -. Rename it.")
    return name


_MayBeEmpty = BeforeValidator(lambda written: {} if written is None else written)
_Word = Annotated[str, AfterValidator(_must_be_a_word)]
_Defaults = Annotated[dict[str, Any], _MayBeEmpty, AfterValidator(lambda layer: _only_blocks(layer, ["asset"]))]
Overrides = RootModel[Annotated[dict[str, Any], AfterValidator(lambda layer: _only_blocks(layer, ["asset", "name"]))]]


class ConnectionConfig(Block):
    """An environment's may leave out the `type` that the file's own gives."""

    type: str | None = None
    """The connector. An environment may leave it out."""
    config: Annotated[dict[str, Any], _MayBeEmpty] = Field(default_factory=dict, repr=False)
    """As much of a source's or a sink's `config` as its users share."""
    max_runs: int | None = Field(default=None, ge=1, le=MAX_POOL_SLOTS)
    """How many of its pipelines Dagster runs at once."""

    @field_validator("type")
    @classmethod
    def _must_be_known(cls, system: str | None) -> str | None:
        known = {*system_names("source"), *system_names("sink")}
        if system is not None and system not in known:
            raise refusal(f"there is no connector of this type. {nearest(system, known)}")
        return system


class _Shared(Block):
    connections: Annotated[dict[_Word, ConnectionConfig], _MayBeEmpty] = Field(default_factory=dict)
    """By name, the systems that a source, sink or DLQ can take with `connection`."""
    defaults: _Defaults = Field(default_factory=dict, repr=False)
    """What every pipeline inherits: any block of `pipeline`, and `asset`."""
    state: StateConfig | None = None
    """Keeps the pipelines' state in a database, for workers on several machines."""


class EnvironmentConfig(_Shared):
    require_masking_key: bool = False
    """Refuses a pipeline that uses `hash` or `tokenize` with no `key`."""
    ledger: LedgerConfig | None = None
    """A ledger of its own."""


class ProjectFile(
    _Shared,
    ProjectAlerts,
    ProjectCosts,
    ProjectDataHub,
    ProjectDbt,
    ProjectErasure,
    ProjectLifecycle,
    ProjectMonitors,
    ProjectPolicy,
    ProjectReview,
):
    """`faucet.yaml`. It also marks the project's root, beside which state lives."""

    version: Literal["1"] = "1"
    """Of this file's format."""
    environments: Annotated[dict[_Word, Annotated[EnvironmentConfig, _MayBeEmpty]], _MayBeEmpty] = Field(
        default_factory=dict
    )
    """By name, the settings that `$FAUCET_ENV` puts over the others."""
    require_environment: bool = False
    """Makes it an error that `$FAUCET_ENV` is unset."""
    python_modules: Names = ()
    """The modules that define pipelines in Python, which the rest of the project imports to find them."""
    ledger: Annotated[LedgerConfig, _MayBeEmpty] = Field(default_factory=LedgerConfig)
    """Where runs, findings and decisions are recorded."""
    datasets: Annotated[dict[str, Annotated[DatasetConfig, _MayBeEmpty]], _MayBeEmpty] = Field(default_factory=dict)
    """By name, what is known of a table or a file: its owner, tags, monitors and subjects."""

    @model_validator(mode="after")
    def _must_have_one_to_require(self) -> Self:
        if self.require_environment and not self.environments:
            raise refusal("there are no environments. Add one, or remove this.", "require_environment")
        return self
