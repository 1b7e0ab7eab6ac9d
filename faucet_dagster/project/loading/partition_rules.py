"""Refuses a pipeline whose partitions could overwrite one another, or load a row twice."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from faucet_dagster.connectors.protocol import Feature, WriteMode
from faucet_dagster.connectors.writing.file_sink import FileSinkConfig
from faucet_dagster.core.errors import ConfigError, Place
from faucet_dagster.project.blocks.partitions import PartitionsConfig
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.placeholders import filled, may_stand_at, places_of

_SINK_PATH = ("sink", "config", "path")
_SAMPLED_DAYS = 400


def check_partitions(pipeline: Pipeline) -> None:
    partitions, places = pipeline.asset.partitions, places_of(pipeline.written)
    for at in places:
        if partitions is None:
            raise ConfigError("there are no partitions. Add partitions: to the asset block, or remove this.", at=at)
        if not may_stand_at(at):
            where = "the source's query, path or options, a file target's path, or a transform's SQL"
            raise ConfigError(f"a partition cannot stand here. It goes into {where}.", at=at)
    if partitions is None:
        return
    for partition in partitions.all(datetime.now(UTC)) if partitions.values else [partitions.first]:
        for at, text in places.items():
            filled(text, partition, pipeline.config.source.type, at)
    _check_target(pipeline, partitions, places)
    if pipeline.filters_by_partition and not partitions.column:
        cure = "Put ${partition} into its query or path, or add column: to asset.partitions, to filter by it."
        raise ConfigError(f"every partition would load the whole input. {cure}", at=("source",))


def _check_target(pipeline: Pipeline, partitions: PartitionsConfig, places: Collection[Place]) -> None:
    sink = pipeline.config.sink
    if sink.config.write_mode is WriteMode.APPEND and not pipeline.config.source.config.is_incremental:
        cure = "Use replace, which replaces only that partition's rows, or merge."
        raise ConfigError(f"a partition that runs again would append its rows twice. {cure}", at=("sink", "config"))
    if isinstance(sink.config, FileSinkConfig):
        if not _tells_apart(sink.config.path, partitions):
            cure = "Put ${partition} into the path, as in out/${partition}.parquet, or write to a table."
            raise ConfigError(f"partitions would overwrite one another's file. {cure}", at=_SINK_PATH)
    elif _SINK_PATH in places:
        raise ConfigError("all partitions go into one table. Remove the partition from its path.", at=_SINK_PATH)
    elif Feature.SLICES not in sink.config.supports:
        raise ConfigError(Feature.SLICES.lacked_by(sink.type), at=("sink", "type"))
    elif not partitions.column:
        cure = "Add column: to asset.partitions."
        raise ConfigError(
            f"a partition replaces its own rows, so a column must tell which they are. {cure}", at=("sink",)
        )


def _tells_apart(path: str, partitions: PartitionsConfig) -> bool:
    """The sample is long enough to show a format that leaves out the hour, the day, the month or the year."""
    if "${partition}" in path:
        return True
    start = datetime.fromisoformat(str(partitions.start)) if partitions.is_timed else datetime.now(UTC)
    sample = partitions.all(start.replace(tzinfo=UTC) + timedelta(_SAMPLED_DAYS))
    return len({filled(path, each, "", _SINK_PATH) for each in sample}) == len(sample)
