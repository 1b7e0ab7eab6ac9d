"""`faucet-dagster lineage`: importing, tracing, forgetting and sending again."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.lineage import print_gaps, print_imported
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, print_json, printable
from faucet_dagster.core.times import typed_time

app = typer.Typer(name="lineage", help="Work with the column graph, and with lineage events.", no_args_is_help=True)


@app.command("import", epilog=examples("lineage import warehouse/ --dialect duckdb"))
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="SQL, a dbt manifest, OpenLineage events, or folders of them.")],
    dialect: Annotated[str | None, typer.Option(help="The SQL's dialect, as sqlglot names it.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add to the column graph. A file that is imported again replaces what it said before."""
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.graph.tracing import import_lineage

    imported = import_lineage(Estate.around(), paths, dialect=dialect)
    if as_json:
        print_json(asdict(imported))
    else:
        print_imported(imported)
    print_gaps(imported.gaps)


@app.command(epilog=examples("lineage trace raw.orders.amount", "lineage trace mart.sales.total --upstream"))
def trace(
    field: Annotated[str, typer.Argument(metavar="DATASET.COLUMN", help="The column to start from.")],
    upstream: Annotated[bool, typer.Option("--upstream", help="Where it comes from, and what was done to it.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show where a column's value goes."""
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.graph.tracing import trace_column

    found = trace_column(Estate.around(), field, upstream=upstream)
    if as_json:
        print_json(found.to_dict())
        return
    for hop in found.edges:
        ends = f"{hop.target} ← {hop.source}" if upstream else f"{hop.source} → {hop.target}"
        how = ", ".join(filter(None, (hop.kind, "masked" if hop.masked else "")))
        print(printable(f"{ends}  ({how}{': ' if hop.expression else ''}{hop.expression})"))
    if not found.edges:
        print(printable(f"{found.field} {'comes from' if upstream else 'goes to'} no column that lineage knows of."))
    for quarantine in found.quarantines:
        print(printable(f"A bad row takes it to {quarantine}."))
    print_gaps(found.gaps)


@app.command(epilog=examples("lineage jobs"))
def jobs(as_json: JsonFlag = False) -> None:
    """List the jobs whose evidence makes the graph."""
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.graph.tracing import known_jobs

    known = known_jobs(Estate.around())
    if as_json:
        print_json({"jobs": [{"job": job, "observed_at": time} for job, time in known.items()]})
    for job, time in () if as_json else known.items():
        print(printable(f"{time:%Y-%m-%d %H:%M}  {job}"))


@app.command(epilog=examples("lineage forget run:orders"))
def forget(jobs: Annotated[list[str], typer.Argument(metavar="JOB...", help="As `lineage jobs` lists it.")]) -> None:
    """Take a job that no longer runs out of the graph."""
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.graph.tracing import forget_jobs

    forget_jobs(Estate.around(), jobs)
    print(printable(f"Forgotten: {', '.join(jobs)}"))


@app.command(epilog=examples("lineage replay --from 2026-03-01 --to 2026-03-08"))
def replay(
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help="From this ISO time on.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="From before this ISO time.")] = None,
    url: Annotated[str | None, typer.Option(help="Send to this server, and not where the runs would.")] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Do not resume a replay that stopped.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Send recorded events again, in order. After an outage, the same command goes on where it stopped."""
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.graph.forwarding import replay_lineage

    done = replay_lineage(
        Estate.around(), typed_time(start, "--from"), typed_time(end, "--to"), url=url, restart=restart
    )
    if as_json:
        print_json(asdict(done))
    else:
        print(f"Sent: {done.sent:,}. Sent before it stopped: {done.sent_before:,}. Left: {done.left:,}.")
    if done.without_transport:
        complain(
            "warning", f"{done.without_transport:,} events were passed over, as their pipelines have no transport."
        )
    if done.error:
        complain("error", f"{done.error} Then give the same command again, to resume.")
        raise typer.Exit(EXIT_STOPPED)
