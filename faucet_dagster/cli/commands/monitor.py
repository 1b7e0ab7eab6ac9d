"""`faucet-dagster monitor`."""

from typing import Annotated

import typer

from faucet_dagster.cli.options import By, JsonFlag, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, print_json
from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.core.times import typed_time
from faucet_dagster.monitors.kinds import Monitor

app = typer.Typer(name="monitor")


@app.callback(invoke_without_command=True, epilog=examples("monitor", "monitor --dataset orders --only volume"))
def monitor(
    context: typer.Context,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Measure as if it were this time.")] = None,
    dataset: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this dataset. Repeatable.")] = None,
    only: Annotated[list[Monitor] | None, typer.Option(help="Only this monitor. Repeatable.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure every target and declared dataset: volume, schema and checks. Exit 1 only if one cannot be read."""
    if context.invoked_subcommand:
        if as_of or dataset or only or as_json:
            raise ConfigError(f"an option before '{context.invoked_subcommand}' is not its own. Put it after.")
        return
    from faucet_dagster.cli.output.findings import print_findings
    from faucet_dagster.monitors import watch
    from faucet_dagster.project.estate import Estate

    estate, now = Estate.around(), typed_time(as_of, "--as-of")
    found = watch.monitor(estate, as_of=now, datasets=dataset or (), only=only or ())
    try:
        estate.ledger.flush()
    except FaucetError as error:
        complain("warning", f"the findings wait in the ledger's spool: {error.message}")
    if as_json:
        print_json({"datasets": found})
    else:
        print_findings(found)
    for each in found:
        for message in each.warnings:
            complain("warning", f"{each.label}: {message}")
        for message in each.errors:
            complain("error", f"{each.label}: {message}")
    raise typer.Exit(EXIT_STOPPED if any(each.errors for each in found) else 0)


@app.command(epilog=examples('monitor accept orders --reason "a holiday"'))
def accept(
    dataset: Annotated[str, typer.Argument(help="A pipeline, or a key under datasets:.")],
    reason: Annotated[str, typer.Option(help="Why this is fine. It goes into the ledger.")],
    by: By = None,
    as_json: JsonFlag = False,
) -> None:
    """Close a dataset's open anomalies and schema breaks."""
    from faucet_dagster.cli.output.findings import print_accepted
    from faucet_dagster.monitors.open_findings import accept_findings
    from faucet_dagster.project.estate import Estate

    accepted = accept_findings(Estate.around(), dataset, reason=reason, by=by)
    if as_json:
        print_json({"accepted": accepted})
    else:
        print_accepted(dataset, accepted)
