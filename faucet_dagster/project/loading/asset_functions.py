"""A pipeline whose source is a function that someone else calls, as Dagster calls an asset's."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.parquet as pq

from faucet_dagster.connectors.once import StreamSource
from faucet_dagster.connectors.systems.python.frames import source_of
from faucet_dagster.connectors.writing.file_sink import FileSinkConfig
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.python import define
from faucet_dagster.project.pipeline import Pipeline


def define_around(name: str, blocks: Mapping[str, Any], folder: Path) -> Pipeline:
    """With no sink among the blocks, the good rows are committed to a Parquet file in the home folder."""
    is_split, has_sink = "partitions" in blocks["asset"], "sink" in blocks
    # The placeholder says that the function gives one partition's rows, so that those of another are a fault.
    call = {"call": f"asset:_{name}", "arguments": {"partition": "${partition}"} if is_split else {}}
    ends = {"source": {"type": "python", "config": call}}
    if not has_sink:
        estate = Estate.around(folder)
        stem = "@".join(filter(None, (name, estate.environment.name))) + ("/${partition}" if is_split else "")
        path = estate.home / "frames" / f"{stem}.parquet"
        ends["sink"] = {"type": "parquet", "config": {"path": path, "write_mode": "replace"}}
    return define(name, {**ends, **blocks}, folder, given=StreamSource(_dataset(name), _refuse), has_sink=has_sink)


def with_result(pipeline: Pipeline, result: Any) -> Pipeline:
    return replace(pipeline, given=source_of(result, _dataset(pipeline.name)))


def good_rows(pipeline: Pipeline) -> pa.Table:
    """The rows that the last run committed, of a pipeline that was given no sink."""
    sink = pipeline.resolved(pipeline.secrets(), needed=("sink",)).sink.config
    assert isinstance(sink, FileSinkConfig)
    if not Path(sink.path).exists():  # No run has had a row or a column to write.
        return pa.table({})
    with pq.ParquetFile(sink.path) as file:
        return file.read()


def _dataset(name: str) -> Dataset:
    return Dataset("python", f"asset.{name}")


def _refuse(floor: pa.Scalar | None) -> NoReturn:
    raise ConfigError("only Dagster can call this asset's function. Materialize the asset.")
