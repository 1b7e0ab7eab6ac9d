"""`asset.partitions` as Dagster's partitions, and which of them a schedule's tick is for."""

from datetime import UTC, datetime
from typing import Any

from dagster import (
    PartitionsDefinition,
    StaticPartitionsDefinition,
    TimeWindow,
    TimeWindowPartitionsDefinition,
    partition_loading_context,
)

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.blocks.asset import AssetConfig
from faucet_dagster.project.blocks.partitions import DAY_FORMAT, HOUR_FORMAT, Kind, PartitionsConfig

_CRON = {Kind.HOURLY: "0 * * * *", Kind.DAILY: "0 0 * * *", Kind.WEEKLY: "0 0 * * {day}", Kind.MONTHLY: "0 0 1 * *"}
_CRON_WORDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def partitions_def(config: PartitionsConfig | None) -> PartitionsDefinition | None:
    if config is None:
        return None
    if not config.is_timed:
        return StaticPartitionsDefinition([each.key for each in config.all(datetime.now(UTC))])
    return _windows(config)


def as_written(definition: PartitionsDefinition) -> dict[str, Any]:
    """The `asset.partitions` that has the same keys."""
    if isinstance(definition, StaticPartitionsDefinition):
        return {"type": Kind.STATIC, "values": list(definition.get_partition_keys())}
    if isinstance(definition, TimeWindowPartitionsDefinition):
        day = definition.cron_schedule.split()[-1]
        for kind in (kind for kind, cron in _CRON.items() if cron.format(day=day) == definition.cron_schedule):
            spelling = HOUR_FORMAT if kind is Kind.HOURLY else DAY_FORMAT
            if definition.fmt == spelling:
                first = definition.time_window_for_partition_key(definition.start.strftime(spelling)).start
                start = first.strftime("%Y-%m-%dT%H:%M" if kind is Kind.HOURLY else DAY_FORMAT)
                return {"type": kind, "start": start, "timezone": definition.timezone}
    kinds = "hourly, daily, weekly or monthly windows, with no fmt and no offset in minutes, hours or days of the month"
    raise ConfigError(f"these partitions cannot be governed. Use static ones, or {kinds}.")


def due_keys(asset: AssetConfig, config: PartitionsConfig, tick: datetime) -> list[str]:
    """The windows that have ended since the tick before this one. Static values and key ranges are all due."""
    if not config.is_timed:
        return [each.key for each in config.all(tick)]
    cron = _CRON_WORDS.get(str(asset.cron), asset.cron)
    ticks = TimeWindowPartitionsDefinition("2000", "%Y", cron_schedule=cron, timezone=asset.zone)
    with partition_loading_context(effective_dt=tick):
        since: TimeWindow | None = ticks.get_last_partition_window()
    known = len(config.all(since.start)) if since else 0
    return [each.key for each in config.all(tick)[known:]]


def _windows(config: PartitionsConfig) -> TimeWindowPartitionsDefinition:
    spelling = HOUR_FORMAT if config.type is Kind.HOURLY else DAY_FORMAT
    start, end = datetime.fromisoformat(str(config.start)), config.end and datetime.fromisoformat(config.end)
    return TimeWindowPartitionsDefinition(
        start.strftime(spelling),
        spelling,
        end=end.strftime(spelling) if end else None,
        timezone=config.timezone,
        cron_schedule=_CRON[config.type].format(day=start.isoweekday() % 7),
    )
