"""`faucet-dagster drift`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.picking import Done, Partition, Tables, for_each, pick
from faucet_dagster.cli.streams import JsonFlag, examples, printable

if TYPE_CHECKING:
    from faucet_dagster.project.pipeline import Pipeline

commands = typer.Typer()
drift = typer.Typer(help="Work with a pipeline's accepted schema.", no_args_is_help=True)
commands.add_typer(drift, name="drift")


@drift.command(epilog=examples('drift accept orders.yaml --reason "a new column"'))
def accept(
    file: Annotated[Path, typer.Argument(help="The pipeline's file or name.")],
    reason: Annotated[str, typer.Option(help="Why the change is right. It is kept.", show_default=False)] = "",
    by: Annotated[str | None, typer.Option(help="Who decided, if not this user.")] = None,
    partition: Partition = None,
    tables: Tables = None,
    as_json: JsonFlag = False,
) -> None:
    """Accept the drift that the last run reported."""
    from faucet_dagster.project.runs.running import accept_drift

    def work(pipeline: "Pipeline") -> Done:
        accepted = accept_drift(pipeline, partition=partition, reason=reason, by=by)
        whose = f"{pipeline.name}: " if pipeline.table else ""
        lines = [f"{whose}accepted: {drift}" for drift in accepted]
        text = "\n".join(lines) or f"{pipeline.name}: its last run left no drift to accept"
        result = {"pipeline": pipeline.name, "accepted": [asdict(drift) for drift in accepted]}
        return Done(result, lambda: print(printable(text)))

    for_each(pick(file, tables), work, as_json=as_json)
