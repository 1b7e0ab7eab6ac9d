"""`faucet-dagster deprecate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import By, JsonFlag, Reason, examples
from faucet_dagster.cli.output.streams import print_json, printable

if TYPE_CHECKING:
    from faucet_dagster.costs.deprecation import Deprecating, Deprecation

app = typer.Typer(
    name="deprecate", help="Retire a dataset, with its owner's approval. Nothing is deleted.", no_args_is_help=True
)

_Dataset = Annotated[str, typer.Argument(metavar="DATASET", help="As lineage names it.")]


@app.command(epilog=examples('deprecate propose mart.old --reason "unread since May"'))
def propose(dataset: _Dataset, reason: Reason, by: By = None, as_json: JsonFlag = False) -> None:
    """Ask the owner to retire a dataset."""
    _show(_deprecation_of(dataset, by).propose(reason), as_json=as_json)


@app.command(epilog=examples("deprecate approve mart.old --reason agreed"))
def approve(dataset: _Dataset, reason: Reason, by: By = None, as_json: JsonFlag = False) -> None:
    """Agree, as its owner. That starts the waiting time."""
    _show(_deprecation_of(dataset, by).approve(reason), as_json=as_json)


@app.command(epilog=examples("deprecate finish mart.old"))
def finish(dataset: _Dataset, by: By = None, as_json: JsonFlag = False) -> None:
    """Record it as deprecated, if the time has passed with no read and it is under no hold."""
    _show(_deprecation_of(dataset, by).finish(), as_json=as_json)


@app.command(epilog=examples('deprecate cancel mart.old --reason "still needed"'))
def cancel(dataset: _Dataset, reason: Reason, by: By = None, as_json: JsonFlag = False) -> None:
    """Keep it after all."""
    _show(_deprecation_of(dataset, by).cancel(reason), as_json=as_json)


def _deprecation_of(dataset: str, by: str | None) -> "Deprecating":
    from faucet_dagster.costs.deprecation import Deprecating
    from faucet_dagster.project.estate import Estate

    return Deprecating(Estate.around(), dataset, by=by)


def _show(state: "Deprecation | None", *, as_json: bool) -> None:
    if as_json:
        print_json(vars(state) if state else {"stage": None})
    elif state is None:
        print("Cancelled.")
    else:
        until = f" until {state.waits_until:%Y-%m-%d %H:%M} UTC" if state.stage == "waiting" else ""
        print(printable(f"{state.dataset} is {state.stage}{until}."))
