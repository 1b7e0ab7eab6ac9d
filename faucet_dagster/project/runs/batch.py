"""Several runs in turn: a file's tables or a folder's pipelines, upstream first, and each one's partitions."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.engine.report import RunReport
from faucet_dagster.project.loading.arguments import folder_meant, pipelines_called
from faucet_dagster.project.loading.discovery import load_folder
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.order import upstreams
from faucet_dagster.project.runs.running import run_pipeline


class Batch:
    """`pipelines` has one item for each run, in the order in which they are to be given to `run`."""

    def __init__(
        self, path: Path, *, tables: Sequence[str] = (), partitions: Sequence[str] = (), all_partitions: bool = False
    ) -> None:
        if partitions and all_partitions:
            raise ConfigError("give --partition or --all-partitions, and not both.")
        self.folder = folder_meant(path)
        if self.folder and tables:
            raise ConfigError("--table goes with one file. Name it, and not its folder.")
        loaded = load_folder(self.folder) if self.folder else pipelines_called(path, tables)
        if any(pipeline.given for pipeline in loaded):
            raise ConfigError(f"only Dagster can call the function of {path}. Materialize the asset.")
        by_name = {pipeline.name: pipeline for pipeline in loaded}
        self._upstreams = upstreams(loaded) if self.folder else {name: [] for name in by_name}
        ordered = [by_name[name] for name in self._upstreams]
        self.pipelines = _every_partition(ordered) if all_partitions else _chosen_partitions(ordered, partitions)
        self._has_all_partitions = all_partitions
        self._unfinished = Counter(pipeline.name for pipeline in self.pipelines)

    def run(
        self,
        pipeline: Pipeline,
        *,
        dry_run: bool = False,
        limit: int | None = None,
        full_refresh: bool = False,
        on_progress: Callable[[int], None] | None = None,
    ) -> RunReport:
        """Refuses a pipeline that reads one which has not succeeded."""
        if stopped := [name for name in self._upstreams[pipeline.name] if self._unfinished[name]]:
            raise RunError(f"{pipeline.name} was not run, as {stopped[0]} above it did not succeed.")
        report = run_pipeline(
            pipeline,
            dry_run=dry_run,
            limit=limit,
            full_refresh=full_refresh,
            changes_key=full_refresh and self._has_all_partitions,
            on_progress=on_progress,
        )
        if report.succeeded:
            self._unfinished[pipeline.name] -= 1
        return report


def _chosen_partitions(pipelines: list[Pipeline], keys: Sequence[str]) -> list[Pipeline]:
    return [pipeline.for_partition(key) for pipeline in pipelines for key in dict.fromkeys(keys)] or pipelines


def _every_partition(pipelines: list[Pipeline]) -> list[Pipeline]:
    runs = [run for pipeline in pipelines for run in (pipeline.partitions() if pipeline.is_many else [pipeline])]
    if not any(run.partition for run in runs):
        raise ConfigError(f"{pipelines[0].path}: it has no asset.partitions, or none has ended yet.")
    return runs
