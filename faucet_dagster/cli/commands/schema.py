"""`faucet-dagster schema`."""

from enum import StrEnum
from typing import Annotated

import typer

from faucet_dagster.cli.options import examples

app = typer.Typer()


class File(StrEnum):
    PIPELINE = "pipeline"
    PROJECT = "project"


@app.command(epilog=examples("schema pipeline > pipeline.schema.json", "schema project > faucet.schema.json"))
def schema(file: Annotated[File, typer.Argument(help="A pipeline file, or a project's faucet.yaml.")]) -> None:
    """Print a file's JSON Schema, by which an editor completes and checks it."""
    from faucet_dagster.project.schema.files import as_text, json_schema

    print(as_text(json_schema(file.value)), end="")
