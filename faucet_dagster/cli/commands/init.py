"""`faucet-dagster init`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.drafts import print_draft, print_project
from faucet_dagster.core.errors import ConfigError

app = typer.Typer()
_LISTS = ("columns", "null_values")


@app.command(
    epilog=examples(
        "init people.csv > people.yaml",
        "init shop.db --table orders --project shop",
        "init data/*.csv --project . --into out/warehouse.duckdb",
    )
)
def init(
    sources: Annotated[
        list[str] | None,
        typer.Argument(help="A file, a folder, a glob, or a database or API URL. With --project, a pipeline for each."),
    ] = None,
    table: Annotated[str | None, typer.Option(help="The table of a database, or the sheet of a workbook.")] = None,
    project: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a Dagster project there.")] = None,
    into: Annotated[
        str | None, typer.Option(metavar="FILE|NAME", help="Load into this DuckDB file or connection, and not Parquet.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An option of the source. Repeat for more.")
    ] = None,
    file_type: Annotated[str | None, typer.Option("--type", help="A file's format, if it is misjudged.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Look at a source, and print a pipeline for it: masks, checks and a contract. It prints no value of the data."""
    from faucet_dagster.adoption.init.draft import draft_pipeline
    from faucet_dagster.adoption.init.project import create_project

    given: dict[str, Any] = {"table": table, "options": _options(settings or []), "file_type": file_type, "into": into}
    if project is not None:
        made = create_project(project, *sources or (), **given)
        print_project(made, "Review each pipeline's masks.", as_json=as_json)
    elif sources and len(sources) > 1:
        raise ConfigError("it prints one pipeline. For one of each source, add --project DIR. Or quote the glob.")
    elif sources:
        print_draft(draft_pipeline(sources[0], **given), as_json=as_json)
    else:
        raise ConfigError("name a source, as in: faucet-dagster init people.csv. For an example, give --project DIR.")


def _options(settings: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for setting in settings:
        key, sign, value = setting.partition("=")
        block, dot, inner = key.partition(".")
        if not (block.isidentifier() and sign) or (block in options and isinstance(options[block], dict) != bool(dot)):
            raise ConfigError("--set takes KEY=VALUE, as in --set sheet=Orders or --set auth.type=bearer.")
        if dot:
            options.setdefault(block, {})[inner] = value
        else:
            options[key] = value.split(",") if key in _LISTS else value
    return options
