"""`faucet-dagster run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, Tables, examples
from faucet_dagster.cli.output.progress import showing_progress
from faucet_dagster.cli.output.streams import EXIT_STOPPED, EXIT_WRONG_CALL
from faucet_dagster.cli.per_pipeline import Done, for_each
from faucet_dagster.core.collector import long_lived

if TYPE_CHECKING:
    from faucet_dagster.project.pipeline import Pipeline

app = typer.Typer()


@app.command(epilog=examples("run orders.yaml", "run pipelines/", "run orders.yaml --dry-run --limit 1000"))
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
        from faucet_dagster.cli.output.run_report import print_line, print_summary
        from faucet_dagster.project.runs.batch import Batch

        batch = Batch(file, tables=tables or (), partitions=partitions or (), all_partitions=all_partitions)
    show = print_line if len(batch.pipelines) > 1 else print_summary

    def work(pipeline: "Pipeline") -> Done:
        with showing_progress(pipeline.label) as progress:
            report = batch.run(pipeline, dry_run=dry_run, limit=limit, full_refresh=full_refresh, on_progress=progress)
        messages, exit_code = [("warning", warning) for warning in report.warnings], 0
        if report.stop:
            messages.append((report.status, report.stop.message))
            exit_code = EXIT_WRONG_CALL if report.stop.misconfigured else EXIT_STOPPED
        return Done(report.to_dict(), lambda: show(report, pipeline), messages, exit_code)

    if batch.folder:
        for_each(batch.pipelines, work, as_json=as_json, listed_as="pipelines")
    elif all_partitions or len(partitions or ()) > 1:
        for_each(batch.pipelines, work, as_json=as_json, listed_as="partitions")
    else:
        for_each(batch.pipelines, work, as_json=as_json)
