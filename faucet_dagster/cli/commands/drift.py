"""`faucet-dagster drift`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import By, JsonFlag, Partition, PipelineFile, Tables, examples
from faucet_dagster.cli.output.streams import printable
from faucet_dagster.cli.per_pipeline import Done, for_each, pick

if TYPE_CHECKING:
    from faucet_dagster.project.pipeline import Pipeline

app = typer.Typer(name="drift", help="Work with a pipeline's accepted schema.", no_args_is_help=True)


@app.command(epilog=examples('drift accept orders.yaml --reason "a new column"'))
def accept(
    file: PipelineFile,
    reason: Annotated[str, typer.Option(help="Why the change is right. It is kept.", show_default=False)] = "",
    by: By = None,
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
