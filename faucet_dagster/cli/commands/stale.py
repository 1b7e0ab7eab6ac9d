"""`faucet-dagster stale`."""

from pathlib import Path
from typing import Annotated

import typer

from faucet_dagster.cli.options import DateFormat, JsonFlag, examples
from faucet_dagster.cli.output.columns import print_columns
from faucet_dagster.cli.output.streams import complain, print_json

app = typer.Typer()


@app.command(epilog=examples("stale --days 180"))
def stale(
    days: Annotated[int | None, typer.Option(min=0, max=36_500, help="Not read for this long. Default: 90.")] = None,
    reads: Annotated[Path | None, typer.Option(help="First import this log, of dataset and read_at.")] = None,
    date_format: DateFormat = None,
    as_json: JsonFlag = False,
) -> None:
    """List the datasets that were never, or not lately, read. It deletes nothing."""
    from faucet_dagster.costs.money import spelt
    from faucet_dagster.costs.reads import import_reads
    from faucet_dagster.costs.stale import stale_datasets
    from faucet_dagster.project.estate import Estate

    estate = Estate.around()
    if reads and (unmatched := import_reads(estate, reads, date_format=date_format).unmatched):
        some = ", ".join(unmatched[:10]) + (" and more" if len(unmatched) > 10 else "")
        complain("warning", f"{reads} names what is no one dataset that lineage knows: {some}. Add aliases for them.")
    found = stale_datasets(estate, days=days)
    costs = [None if each.cost is None else spelt(each.cost) for each in found]
    if as_json:
        print_json({"datasets": [vars(each) | {"cost": cost} for each, cost in zip(found, costs, strict=True)]})
    elif found:
        rows = [
            [
                each.dataset,
                each.last_read_at.date() if each.last_read_at else "never",
                each.owner,
                cost,
                len(each.consumers),
                ", ".join(each.read_below),
                "; ".join(each.holds),
                each.deprecation,
            ]
            for each, cost in zip(found, costs, strict=True)
        ]
        print_columns(
            ["dataset", "last read", "owner", "cost", "consumers", "read below", "holds", "deprecation"], rows
        )
    else:
        print("No dataset that lineage knows is stale.")
