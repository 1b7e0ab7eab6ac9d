"""What is watched, and how."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from faucet_dagster.core.config import Block, Name, Names, refusal
from faucet_dagster.core.spans import Duration
from faucet_dagster.guardrails.check import OnFailure
from faucet_dagster.guardrails.quality.config import CheckConfig
from faucet_dagster.project.blocks.asset import UpstreamKey, valid_cron

LONGEST_GRACE = timedelta(days=7)

_Cron = Annotated[Name, AfterValidator(valid_cron)]


class MonitorsConfig(Block):
    enabled: bool = True
    """With `false`, only the datasets that say `enabled: true` are watched."""
    anomaly_above: float = Field(default=3, ge=2, le=100)
    """The z-score above which a value is an anomaly."""
    volume_cron: _Cron = "*/15 * * * *"
    """When row counts and the columns' statistics are measured, in UTC."""
    schema_cron: _Cron = "0 * * * *"
    """When shapes are compared, in UTC."""
    checks_cron: _Cron = "0 * * * *"
    """When the checks on whole tables run, in UTC."""
    paused: bool = False
    """Defines the monitors' schedules as stopped."""


class ProjectMonitors(Block):
    monitors: MonitorsConfig = Field(default_factory=MonitorsConfig)
    """The monitors' settings, for each dataset that does not say otherwise."""


class MonitorConfig(Block):
    enabled: bool | None = None
    """Whether it is watched. Left out, it is as `monitors` says."""
    anomaly_above: float | None = Field(default=None, ge=2, le=100)
    """The z-score above which a value is an anomaly. Left out, it is as `monitors` says."""
    partition_by: Name | None = None
    """A column with a date or a time. Each UTC day is measured by itself."""
    grace: Duration = timedelta(hours=6)
    """How long after its day a partition may still fill, up to `7d`."""
    appends: bool | None = None
    """With no `partition_by`: whether the table only grows. Left out, it goes by the write mode."""
    columns: Names | None = None
    """The columns that get metrics. Left out, all do."""
    skip_columns: Names = ()
    """The columns that get no metrics."""
    id_columns: Names = ()
    """What names a row that fails a check. Left out, it is the primary key, else `id`."""
    asset: UpstreamKey | None = None
    """The key of the Dagster asset that gets the checks, such as a dbt model's."""

    @model_validator(mode="after")
    def _must_be_coherent(self) -> Self:
        if "grace" in self.model_fields_set and not self.partition_by:
            raise refusal("grace is for a partition. Add partition_by: COLUMN, or remove it.", "grace")
        if self.grace > LONGEST_GRACE:
            raise refusal(f"a partition may fill for {LONGEST_GRACE.days} days at most. Shorten this.", "grace")
        if self.appends and self.partition_by:
            raise refusal("each partition has its own count already. Remove appends.", "appends")
        return self


def _as_warning(written: Any) -> Any:
    if not isinstance(written, Mapping):
        return written
    if written.get("on_failure", OnFailure.WARN) != OnFailure.WARN:
        raise refusal("these rows are in the table already, so a check can only warn. Remove this.", "on_failure")
    return {**written, "on_failure": OnFailure.WARN}


class DatasetMonitors(Block):
    monitor: MonitorConfig = Field(default_factory=MonitorConfig)
    """How it is watched."""
    checks: tuple[Annotated[CheckConfig, BeforeValidator(_as_warning)], ...] = ()
    """Checks on the whole table. They only warn, so they need no `on_failure`."""
    include: Names = ()
    """Rule files, whose checks come before its own."""
