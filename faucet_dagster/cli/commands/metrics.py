"""`faucet-dagster metrics`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import examples
from faucet_dagster.cli.output.streams import complain, printable
from faucet_dagster.core.errors import ConfigError

if TYPE_CHECKING:
    from faucet_dagster.metrics.scrape import Declarations

app = typer.Typer()


@app.command(epilog=examples("metrics", "metrics --serve --port 9464"))
def metrics(
    serve: Annotated[bool, typer.Option("--serve", help="Serve them over HTTP until interrupted.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to serve on. 0 picks a free one.")] = 9464,
    host: Annotated[str, typer.Option(help="The address to serve on.")] = "127.0.0.1",
    push: Annotated[bool, typer.Option("--push", help="Send them all to the Pushgateway of faucet.yaml.")] = False,
    alert_rules: Annotated[bool, typer.Option("--alert-rules", help="Print Prometheus's alert rules.")] = False,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Print the Grafana dashboard.")] = False,
    forget: Annotated[
        str | None, typer.Option(metavar="NAME", help="Remove those of a retired pipeline or dataset.")
    ] = None,
) -> None:
    """Print the metrics of every pipeline as Prometheus text."""
    if serve + push + alert_rules + dashboard + (forget is not None) > 1:
        raise ConfigError("give only one of --serve, --push, --alert-rules, --dashboard and --forget.")
    if alert_rules or dashboard:
        from importlib.resources import files

        shipped = files("faucet_dagster.metrics") / ("alerts.yml" if alert_rules else "dashboard.json")
        typer.echo(shipped.read_text("utf-8"), nl=False)
    elif push:
        _push()
    elif forget is not None:
        _forget(forget)
    else:
        _expose((host, port) if serve else None)


def _expose(address: tuple[str, int] | None) -> None:
    from faucet_dagster.core.home import find_home
    from faucet_dagster.metrics.exposition import metrics_text, serve_metrics
    from faucet_dagster.metrics.store import MetricStore

    home = find_home(Path.cwd())
    if not MetricStore(home).path.exists():
        typer.echo(f"No run has been counted in {home} yet. If yours are elsewhere, set FAUCET_HOME.", err=True)
    if address is None:
        typer.echo(metrics_text(home, _declarations), nl=False)
        return
    port, serving = serve_metrics(home, *address, _declarations)
    with suppress(KeyboardInterrupt):
        typer.echo(f"Serving the metrics of {home} at http://{address[0]}:{port}/metrics", err=True)
        serving.join()


def _declarations() -> "Declarations":
    from faucet_dagster.project.runs.metering import declarations

    declared = declarations(Path())
    for problem in declared.problems:
        complain("warning", problem)
    return declared


def _push() -> None:
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.runs.metering import push_all

    groups, problems = push_all(Estate.around())
    for problem in problems:
        complain("warning", problem)
    print(f"Pipelines and datasets pushed: {groups:,}")


def _forget(name: str) -> None:
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.runs.metering import forget

    forget(Estate.around(), name)
    print(printable(f"Removed the metrics of {name}."))
