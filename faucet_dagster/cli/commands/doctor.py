"""`faucet-dagster doctor`."""

import atexit
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, print_json, printable

app = typer.Typer()


@app.command(epilog=examples("doctor", "doctor orders.yaml --json"))
def doctor(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Pipeline files or folders. Default: the whole project.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.1, max=3600, metavar="SECS", help="The wait for each answer.")] = 15,
    as_json: JsonFlag = False,
) -> None:
    """Check connections, extras, keys and the ledger. It changes nothing. Exit 1 if something is wrong."""
    from faucet_dagster.adoption.doctor.checkup import diagnose

    checkup = diagnose(*paths or (), timeout_secs=timeout)
    if as_json:
        print_json(checkup.to_dict())
    else:
        width = max(len(finding.subject) for finding in checkup.findings)
        for finding in checkup.findings:
            message = " ".join(finding.message.splitlines())
            print(printable(f"{finding.level:<8} {finding.subject:<{width}}  {finding.topic:<7} {message}"))
    if checkup.still_waits:  # Arrow's own handler would wait at the exit for an object store's answer.
        sys.stdout.flush()
        atexit.register(os._exit, EXIT_STOPPED)
    raise typer.Exit(0 if checkup.ok else EXIT_STOPPED)
