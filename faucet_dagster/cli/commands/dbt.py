"""`faucet-dagster dbt`."""

from pathlib import Path
from typing import Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.drafts import print_project
from faucet_dagster.cli.output.streams import complain, print_json, printable
from faucet_dagster.core.errors import os_failure

app = typer.Typer(name="dbt", help="Work with dbt projects.", no_args_is_help=True)


@app.command(epilog=examples("dbt init transform"))
def init(
    folder: Annotated[Path, typer.Argument(help="Where the dbt project is, or is to be.")], as_json: JsonFlag = False
) -> None:
    """Write a dbt project on the pipelines' tables, and its guarded Dagster assets. It changes no file."""
    from faucet_dagster.adoption.init.dbt import create_dbt_project
    from faucet_dagster.project.estate import Estate

    print_project(create_dbt_project(Estate.around(), folder), "Write your models.", as_json=as_json)


@app.command(epilog=examples("dbt sources --out models/sources.yml"))
def sources(
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it here, and do not print it.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a dbt sources file for the tables that pipelines write, with their Dagster asset keys."""
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.graph.dbt_sources import dbt_sources

    found = dbt_sources(Estate.around())
    if found.left_out:
        complain("note", f"left out, as dbt cannot read their targets by name: {', '.join(found.left_out)}")
    if out is not None:
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            out.write_text(found.text, "utf-8")
        except OSError as error:
            raise os_failure(f"write {out}", error) from None
    if as_json:
        print_json(found.document)
    elif out is None:
        print(printable(found.text), end="")
