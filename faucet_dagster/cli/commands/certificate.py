"""`faucet-dagster certificate`."""

from pathlib import Path
from typing import Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, print_json, printable

app = typer.Typer(name="certificate", help="Work with the proof of an impact decision.", no_args_is_help=True)


@app.command(epilog=examples("certificate verify proof.json"))
def verify(file: Annotated[Path, typer.Argument(help="The certificate.")], as_json: JsonFlag = False) -> None:
    """Derive a certificate again. Exit 1 if it was edited, or the lineage has changed."""
    from faucet_dagster.impact.assessment import verify_certificate
    from faucet_dagster.project.estate import Estate

    found = verify_certificate(Estate.around(), file)
    if as_json:
        print_json({"valid": found.valid, "signed": found.signed, "problems": found.problems})
    elif found.valid:
        print(printable(f"{file} holds: today's lineage gives the same. It is {'' if found.signed else 'not '}signed."))
    for problem in found.problems:
        complain("error", f"{file}: {problem}")
    raise typer.Exit(0 if found.valid else EXIT_STOPPED)
