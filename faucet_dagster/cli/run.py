"""`faucet-dagster run`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.picking import Done, Tables, for_each, pick
from faucet_dagster.cli.progress import showing_progress
from faucet_dagster.cli.streams import EXIT_STOPPED, EXIT_WRONG_CALL, JsonFlag, examples
from faucet_dagster.core.collector import long_lived
from faucet_dagster.core.errors import ConfigError, RunError

if TYPE_CHECKING:
    from faucet_dagster.project.pipeline import Pipeline

commands = typer.Typer()


@commands.command(epilog=examples("run orders.yaml", "run pipelines/", "run orders.yaml --dry-run --limit 1000"))
def run(
    file: Annotated[Path, typer.Argument(help="A pipeline's file or name, or a folder of them.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Judge every row, and change nothing.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Read only the first N records.")] = None,
    full_refresh: Annotated[
        bool, typer.Option("--full-refresh", help="Replace the target, and learn the schema anew.")
    ] = False,
    partitions: Annotated[
        list[str] | None, typer.Option("--partition", metavar="KEY", help="The partition to load. Repeat for more.")
    ] = None,
    all_partitions: Annotated[bool, typer.Option("--all-partitions", help="Load each partition in turn.")] = False,
    tables: Tables = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a pipeline once, or each of a file's tables, or those of a folder, upstream first."""
    with long_lived():
        from faucet_dagster.cli.summary import print_line, print_summary
        from faucet_dagster.project.loading.arguments import folder_meant
        from faucet_dagster.project.loading.discovery import load_folder
        from faucet_dagster.project.runs.order import upstreams
        from faucet_dagster.project.runs.running import run_pipeline

        if (folder := folder_meant(file)) and tables:
            raise ConfigError("--table goes with one file. Name it, and not its folder.")
        found = {each.name: each for each in (load_folder(folder) if folder else pick(file, tables))}
        above = upstreams(list(found.values())) if folder else {name: [] for name in found}
        pipelines = _partitions([found[name] for name in above], partitions or [], all_partitions=all_partitions)
    unfinished = Counter(pipeline.name for pipeline in pipelines)

    def work(pipeline: "Pipeline") -> Done:
        if stopped := [name for name in above[pipeline.name] if unfinished[name]]:
            raise RunError(f"{pipeline.name} was not run, as {stopped[0]} above it did not succeed.")
        with showing_progress(pipeline.label) as on_progress:
            report = run_pipeline(
                pipeline,
                dry_run=dry_run,
                limit=limit,
                full_refresh=full_refresh,
                changes_key=all_partitions and full_refresh,
                on_progress=on_progress,
            )

        def show() -> None:
            (print_line if len(pipelines) > 1 else print_summary)(report, pipeline)

        warnings = [("warning", warning) for warning in report.warnings]
        if not report.stop:
            unfinished[pipeline.name] -= 1
            return Done(report.to_dict(), show, warnings)
        exit_code = EXIT_WRONG_CALL if report.stop.misconfigured else EXIT_STOPPED
        return Done(report.to_dict(), show, [*warnings, (report.status, report.stop.message)], exit_code)

    of_partitions = all_partitions or len(partitions or ()) > 1
    for_each(pipelines, work, as_json=as_json, of_partitions=of_partitions, of_folder=bool(folder))


def _partitions(pipelines: list["Pipeline"], keys: list[str], *, all_partitions: bool) -> list["Pipeline"]:
    if keys and all_partitions:
        raise ConfigError("give --partition or --all-partitions, and not both.")
    if keys:
        return [pipeline.for_partition(key) for pipeline in pipelines for key in dict.fromkeys(keys)]
    if not all_partitions:
        return pipelines
    found = [each for pipeline in pipelines for each in (pipeline.partitions() if pipeline.is_many else [pipeline])]
    if not any(each.partition for each in found):
        raise ConfigError(f"{pipelines[0].path}: it has no asset.partitions, or none has ended yet.")
    return found
