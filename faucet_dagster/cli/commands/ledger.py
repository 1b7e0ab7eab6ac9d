"""`faucet-dagster ledger`."""

from dataclasses import asdict, fields

import typer

from faucet_dagster.cli.options import JsonFlag, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, print_json, printable

app = typer.Typer(name="ledger", help="Look after the ledger.", no_args_is_help=True)


@app.command(epilog=examples("ledger flush"))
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


@app.command(epilog=examples("ledger maintain"))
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
