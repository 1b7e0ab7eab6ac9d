"""`faucet-dagster query` and `ledger`."""

import sys
from dataclasses import asdict, fields
from typing import Annotated

import typer

from faucet_dagster.cli.streams import EXIT_STOPPED, JsonFlag, complain, examples, print_json, printable
from faucet_dagster.cli.times import moment

commands = typer.Typer()
upkeep = typer.Typer(help="Look after the ledger.", no_args_is_help=True)
commands.add_typer(upkeep, name="ledger")


@commands.command(epilog=examples('query "select pipeline, status, rows_written from runs"'))
def query(
    sql: Annotated[str, typer.Argument(help="One SELECT, or - to read it from standard input. Try: show tables")],
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="As the ledger was at this ISO time.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask the ledger, in DuckDB's SQL."""
    from faucet_dagster.cli.result_table import as_records, as_text
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.querying import query_ledger

    text = sys.stdin.read().removeprefix("\ufeff") if sql == "-" else sql
    answer = query_ledger(Estate.around(), text, as_of=moment(as_of, "--as-of"))
    if as_json:
        print_json({"rows": as_records(answer.rows)})
    else:
        print(as_text(answer.rows))
    for warning in answer.warnings:
        complain("warning", warning)


@upkeep.command(epilog=examples("ledger flush"))
def flush(as_json: JsonFlag = False) -> None:
    """Move the spool into Iceberg. Exit 1 if some of it is left out."""
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.querying import left_out

    ledger = Estate.around().ledger
    rows = ledger.flush()
    if as_json:
        print_json({"rows": rows, "unreadable": list(map(str, ledger.spool.set_aside_files()))})
    else:
        print(printable(f"Moved {rows:,} row{'s' * (rows != 1)} into {ledger.place}."))
    if problem := left_out(ledger):
        complain("error", problem)
        raise typer.Exit(EXIT_STOPPED)


@upkeep.command(epilog=examples("ledger maintain"))
def maintain(as_json: JsonFlag = False) -> None:
    """Flush, join small files, and remove old snapshots and unused files. A flush also does so when it is due."""
    from faucet_dagster.ledger.iceberg.upkeep import Maintained
    from faucet_dagster.project.estate import Estate

    done = Estate.around().ledger.maintain()
    if as_json:
        print_json({"tables": {name: asdict(each) for name, each in done.items()}})
        return
    totals = (sum(getattr(each, count.name) for each in done.values()) for count in fields(Maintained))
    print("Files joined: {:,}. Snapshots expired: {:,}. Files removed: {:,}.".format(*totals))
