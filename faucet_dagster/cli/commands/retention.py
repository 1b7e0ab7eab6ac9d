"""`faucet-dagster retention`."""

from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import By, JsonFlag, Purge, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, print_json

if TYPE_CHECKING:
    from faucet_dagster.erasure.retention import RetentionReport

app = typer.Typer(name="retention", help="Delete rows that are past their dataset's retention.", no_args_is_help=True)


@app.command(epilog=examples("retention plan"))
def plan(by: By = None, as_json: JsonFlag = False) -> None:
    """Count the rows that are due in each dataset. It deletes nothing."""
    from faucet_dagster.erasure.retention import plan_retention
    from faucet_dagster.project.estate import Estate

    report = plan_retention(Estate.around(), by=by)
    is_due = any(each.status == "due" and each.rows for each in report.datasets)
    _finish(report, f"Next: faucet-dagster retention apply {report.plan_id}" if is_due else "", as_json=as_json)


@app.command(epilog=examples("retention apply PLAN --purge"))
def apply(
    plan_id: Annotated[str, typer.Argument(metavar="PLAN", help="The id that `retention plan` gave.")],
    purge: Purge = False,
    by: By = None,
    as_json: JsonFlag = False,
) -> None:
    """Delete what a plan found due, except where a hold is in force. It is safe to run again."""
    from faucet_dagster.erasure.retention import apply_retention
    from faucet_dagster.project.estate import Estate

    _finish(apply_retention(Estate.around(), plan_id, purge=purge, by=by), "", as_json=as_json)


def _finish(report: "RetentionReport", next_step: str, *, as_json: bool) -> None:
    from faucet_dagster.cli.output.erasure import print_retention

    if as_json:
        print_json(vars(report))
    else:
        print_retention(report, next_step)
    raise typer.Exit(0 if report.succeeded else EXIT_STOPPED)
