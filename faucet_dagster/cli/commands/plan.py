"""`faucet-dagster plan`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, Tables, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, printable
from faucet_dagster.cli.per_pipeline import Done, for_each, pick
from faucet_dagster.core.errors import ConfigError

if TYPE_CHECKING:
    from faucet_dagster.project.pipeline import Pipeline

app = typer.Typer()


@app.command(epilog=examples("plan orders.yaml", "plan orders.yaml --against origin/main > plan.md"))
def plan(
    file: Annotated[Path, typer.Argument(help="The pipeline file, as edited.")],
    against: Annotated[
        str | None, typer.Option(metavar="FILE|REF", help="Compare with this file or git ref, and not the last run.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Judge only the first N records.")] = None,
    partition: Annotated[
        str | None, typer.Option(metavar="KEY", help="Judge this partition, and not the one that was loaded last.")
    ] = None,
    tables: Tables = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 also if something could not be checked.")] = False,
    markdown: Annotated[
        bool | None,
        typer.Option(
            "--markdown/--text", help="Markdown for a pull request, or text. Only a terminal gets text unasked."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what an edit would do, and change nothing. Exit 1 if it is a breaking change."""
    if markdown is not None and as_json:
        raise ConfigError("give only one of --markdown, --text and --json.")
    from faucet_dagster.adoption.plan.planning import plan_pipeline
    from faucet_dagster.adoption.plan.showing import format_plan

    pipelines = pick(file, tables)
    as_markdown = not sys.stdout.isatty() if markdown is None else markdown

    def work(pipeline: "Pipeline") -> Done:
        made = plan_pipeline(pipeline, against=against, partition=partition, limit=limit)
        shown = printable(format_plan(made, markdown=as_markdown)) + "\n" * (pipeline is not pipelines[-1])
        exit_code = EXIT_STOPPED if made.breaking or (strict and made.gaps) else 0
        return Done(made.to_dict(), lambda: print(shown), exit_code=exit_code)

    for_each(pipelines, work, as_json=as_json)
