"""`faucet-dagster stale` and `deprecate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.columns import print_columns
from faucet_dagster.cli.costs import DateFormat
from faucet_dagster.cli.streams import JsonFlag, complain, examples, print_json, printable

if TYPE_CHECKING:
    from faucet_dagster.costs.deprecation import Deprecating, Deprecation

deprecate = typer.Typer(help="Retire a dataset, with its owner's approval. Nothing is deleted.", no_args_is_help=True)
commands = typer.Typer()
commands.add_typer(deprecate, name="deprecate")

_Dataset = Annotated[str, typer.Argument(metavar="DATASET", help="As lineage names it.")]
_Reason = Annotated[str, typer.Option(help="Why.")]
_By = Annotated[str | None, typer.Option(metavar="NAME", help="Who. The default is this machine's user.")]


@commands.command(epilog=examples("stale --days 180"))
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


@deprecate.command(epilog=examples('deprecate propose mart.old --reason "unread since May"'))
def propose(dataset: _Dataset, reason: _Reason, by: _By = None, as_json: JsonFlag = False) -> None:
    """Ask the owner to retire a dataset."""
    _show(_steps(dataset, by).propose(reason), as_json)


@deprecate.command(epilog=examples("deprecate approve mart.old --reason agreed"))
def approve(dataset: _Dataset, reason: _Reason, by: _By = None, as_json: JsonFlag = False) -> None:
    """Agree, as its owner. That starts the waiting time."""
    _show(_steps(dataset, by).approve(reason), as_json)


@deprecate.command(epilog=examples("deprecate finish mart.old"))
def finish(dataset: _Dataset, by: _By = None, as_json: JsonFlag = False) -> None:
    """Record it as deprecated, if the time has passed with no read and it is under no hold."""
    _show(_steps(dataset, by).finish(), as_json)


@deprecate.command(epilog=examples('deprecate cancel mart.old --reason "still needed"'))
def cancel(dataset: _Dataset, reason: _Reason, by: _By = None, as_json: JsonFlag = False) -> None:
    """Keep it after all."""
    _show(_steps(dataset, by).cancel(reason), as_json)


def _steps(dataset: str, by: str | None) -> "Deprecating":
    from faucet_dagster.costs.deprecation import Deprecating
    from faucet_dagster.project.estate import Estate

    return Deprecating(Estate.around(), dataset, by=by)


def _show(state: "Deprecation | None", as_json: bool) -> None:
    if as_json:
        print_json(vars(state) if state else {"stage": None})
    elif state is None:
        print("Cancelled.")
    else:
        until = f" until {state.waits_until:%Y-%m-%d %H:%M} UTC" if state.stage == "waiting" else ""
        print(printable(f"{state.dataset} is {state.stage}{until}."))
