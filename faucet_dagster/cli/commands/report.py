"""`faucet-dagster report`."""

from pathlib import Path
from typing import Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.streams import complain, print_json, printable

app = typer.Typer()


@app.command(epilog=examples("report week.html --days 7"))
def report(
    out: Annotated[Path, typer.Argument(help="The file to write.")] = Path("faucet-report.html"),
    days: Annotated[int, typer.Option(min=1, max=3660, help="How far back its histories go.")] = 30,
    as_json: JsonFlag = False,
) -> None:
    """Write one HTML page of the column graph, cases, quality, drift, quarantine, tags, erasures and costs."""
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.querying import emptiness
    from faucet_dagster.report.page import write_report

    if warning := emptiness(estate := Estate.around()):
        complain("warning", warning)
    path = write_report(estate, out, days=days)
    if as_json:
        print_json({"path": str(path)})
    else:
        print(printable(f"Wrote {path}"))
