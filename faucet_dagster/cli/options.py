"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
PipelineFile = Annotated[Path, typer.Argument(help="The pipeline's file or name.")]
Tables = Annotated[
    list[str] | None,
    typer.Option("--table", metavar="NAME", help="Only this one of the file's tables. Repeat for more."),
]
Partition = Annotated[str | None, typer.Option(metavar="KEY", help="Only this partition, and not all of them.")]
By = Annotated[str | None, typer.Option("--by", metavar="NAME", help="Who does this. Default: your login.")]
Reason = Annotated[str, typer.Option(help="Why. It is kept.")]
Role = Annotated[str, typer.Option(help="One of policy.roles. You vouch for it.")]
Region = Annotated[str, typer.Option(help="Where the reader is: one of policy.regions. You vouch for it.")]
Purge = Annotated[
    bool, typer.Option("--purge", help="Also expire Iceberg snapshots and rewrite databases, to remove old bytes.")
]
DateFormat = Annotated[str | None, typer.Option(help="How the file writes dates, where it cannot be told: %d/%m/%Y.")]

SPAN_OR_TIME = "A span such as 12h, or a time (UTC unless it has a zone)."


def examples(*calls: str) -> str:
    """The end of a command's help."""
    return "\n".join([f"Example{'s' * (len(calls) > 1)}:", *(f"faucet-dagster {call}" for call in calls)])
