"""`faucet-dagster validate`."""

from pathlib import Path
from typing import Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, Tables, examples
from faucet_dagster.cli.output.streams import EXIT_WRONG_CALL, complain, print_json, printable

app = typer.Typer()


@app.command(epilog=examples("validate orders.yaml", "validate faucet.yaml --strict"))
def validate(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Pipeline files or folders. Left out, the whole project.")
    ] = None,
    tables: Tables = None,
    require_ownership: Annotated[
        bool, typer.Option("--require-ownership", help="Refuse a dataset with no owner, on_call or purpose.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Refuse what would only be warned of.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check pipeline files, in every environment. It needs no connection and no secret."""
    from faucet_dagster.adoption.validation import validate_files

    results = validate_files(*files or (), tables=tables or (), strict=strict, require_ownership=require_ownership)
    errors: set[str] = set()
    for result in results:
        for warning in result.warnings:
            complain("warning", warning)
        if result.error and result.error not in errors:  # A fault in faucet.yaml is every file's.
            errors.add(result.error)
            complain("error", result.error)
        if not (result.error or as_json):
            print(printable(f"{result.file}: valid"))
    if as_json:
        print_json({"valid": not errors, "files": [{"file": str(each.file), "error": each.error} for each in results]})
    if errors:
        raise typer.Exit(EXIT_WRONG_CALL)
