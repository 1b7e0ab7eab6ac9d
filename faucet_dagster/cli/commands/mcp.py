"""`faucet-dagster mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from faucet_dagster.cli.options import examples

app = typer.Typer()


@app.command(epilog=examples("mcp --project ."))
def mcp(
    project: Annotated[Path, typer.Option(exists=True, file_okay=False, help="The project's folder.")] = Path(),
) -> None:
    """Let an agent read schemas, lineage, quality, cases and certificates, over standard input and output."""
    from faucet_dagster.mcp.server import mcp_server
    from faucet_dagster.project.estate import Estate

    Estate.around(project)  # A wrong faucet.yaml stops the start, where a person sees it.
    mcp_server(project.absolute()).run()
