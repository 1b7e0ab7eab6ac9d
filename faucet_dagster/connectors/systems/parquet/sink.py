"""Writes Parquet: one file, or with `partition_by` a folder of them."""

from pathlib import Path
from typing import Any

from pydantic import field_validator, model_validator

from faucet_dagster.connectors.protocol import Sink, SourceConfig
from faucet_dagster.connectors.storage.places import store_path
from faucet_dagster.connectors.systems.parquet.format import ParquetFormat
from faucet_dagster.connectors.systems.parquet.source import ParquetSourceConfig
from faucet_dagster.connectors.writing.file_sink import FileSinkConfig
from faucet_dagster.connectors.writing.formats import FileFormat
from faucet_dagster.core.config import Names, refusal
from faucet_dagster.core.names import fold


class ParquetSinkConfig(FileSinkConfig):
    partition_by: Names = ()
    """Columns by which to split the rows. `path` is then a folder in Hive's layout."""

    @model_validator(mode="before")
    @classmethod
    def _a_folder_may_end_in_a_slash(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("partition_by") and isinstance(data.get("path"), str):
            return data | {"path": data["path"].removesuffix("/")}
        return data

    @field_validator("partition_by")
    @classmethod
    def _each_column_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(map(fold, names))) < len(names):
            raise refusal("this names a column twice. Remove one.")
        return names

    def file_format(self) -> FileFormat:
        return ParquetFormat()

    def read_back(self, path: str) -> SourceConfig:
        return ParquetSourceConfig(path=path, storage=self.storage)

    def of_all_matches(self) -> SourceConfig:
        files = "/*" * len(self.partition_by) + "/*.parquet" if self.partition_by else ""
        return self.read_back(self.path + files)

    def sink(self, folder: Path) -> Sink:
        if not self.partition_by:
            return super().sink(folder)
        from faucet_dagster.connectors.systems.parquet.partitioned import Partitioned

        return self._in_store(Partitioned(store_path(self.path, self.storage, folder), self.partition_by), folder)


CONFIG = ParquetSinkConfig
