"""`faucet-dagster validate`."""

from pathlib import Path
from typing import Annotated

import typer

from faucet_dagster.cli.picking import Tables
from faucet_dagster.cli.streams import EXIT_WRONG_CALL, JsonFlag, complain, examples, print_json
from faucet_dagster.core.errors import FaucetError

commands = typer.Typer()


@commands.command(epilog=examples("validate orders.yaml", "validate faucet.yaml --strict"))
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
    from faucet_dagster.policy.validation import validate_policy
    from faucet_dagster.project.loading.validating import files_to_validate, validate_file

    errors: dict[Path, str | None] = dict.fromkeys(files_to_validate(files or ()))
    for file in errors:
        try:
            for warning in validate_file(file, tables or (), strict=strict):
                complain("warning", warning)
            for warning in validate_policy(file, require_ownership=require_ownership, strict=strict):
                complain("warning", warning)
        except FaucetError as error:
            if error.message not in errors.values():  # A fault in faucet.yaml is every file's.
                complain("error", error.message)
            errors[file] = error.message
        else:
            if not as_json:
                print(f"{file}: valid")
    is_valid = not any(errors.values())
    if as_json:
        print_json(
            {"valid": is_valid, "files": [{"file": str(file), "error": error} for file, error in errors.items()]}
        )
    if not is_valid:
        raise typer.Exit(EXIT_WRONG_CALL)
