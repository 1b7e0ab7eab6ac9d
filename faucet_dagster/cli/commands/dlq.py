"""`faucet-dagster dlq`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import By, JsonFlag, Partition, PipelineFile, Tables, examples
from faucet_dagster.cli.per_pipeline import Done, for_each, pick_with_dlq
from faucet_dagster.core.times import typed_time

if TYPE_CHECKING:
    from faucet_dagster.engine.replay.review import EnvelopeFilter
    from faucet_dagster.project.pipeline import Pipeline

app = typer.Typer(name="dlq", help="Work with the rows in a pipeline's quarantine.", no_args_is_help=True)

_Names = list[str] | None
_FILTERS = "Filters"
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what it would do, and change nothing.")]
Stage = Annotated[
    _Names,
    typer.Option(
        help="With this reason: parse, transform, quality, contract, drift or sink.", rich_help_panel=_FILTERS
    ),
]
Check = Annotated[_Names, typer.Option(help="That failed this check.", rich_help_panel=_FILTERS)]
RunId = Annotated[_Names, typer.Option("--run", help="Of the run with this id.", rich_help_panel=_FILTERS)]
Id = Annotated[_Names, typer.Option("--id", help="With this id.", rich_help_panel=_FILTERS)]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="From this ISO time on.", rich_help_panel=_FILTERS)]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="From before this ISO time.", rich_help_panel=_FILTERS)]


@app.command(epilog=examples("dlq inspect orders.yaml --show 3"))
def inspect(
    file: PipelineFile,
    show: Annotated[int, typer.Option(min=0, metavar="N", help="Also print the first N envelopes.")] = 0,
    stage: Stage = None,
    check: Check = None,
    run: RunId = None,
    ids: Id = None,
    since: Since = None,
    until: Until = None,
    partition: Partition = None,
    tables: Tables = None,
    as_json: JsonFlag = False,
) -> None:
    """Group the open envelopes by reason and check."""
    from faucet_dagster.cli.output.dlq import print_inspection
    from faucet_dagster.project.runs.running import inspect_dlq

    chosen = _filter(stage, check, run, ids, since, until)

    def work(pipeline: "Pipeline") -> Done:
        found = inspect_dlq(pipeline, chosen, partition=partition, sample=show)
        return Done(asdict(found), lambda: print_inspection(found))

    for_each(pick_with_dlq(file, tables), work, as_json=as_json, total="open")


@app.command(epilog=examples("dlq replay orders.yaml --dry-run", "dlq replay orders.yaml --since 2026-03-01"))
def replay(
    file: PipelineFile,
    dry_run: DryRun = False,
    stage: Stage = None,
    check: Check = None,
    run: RunId = None,
    ids: Id = None,
    since: Since = None,
    until: Until = None,
    partition: Partition = None,
    tables: Tables = None,
    as_json: JsonFlag = False,
) -> None:
    """Send open envelopes through today's checks, and into the target."""
    from faucet_dagster.cli.output.dlq import print_replay
    from faucet_dagster.project.runs.running import replay_dlq

    chosen = _filter(stage, check, run, ids, since, until)

    def work(pipeline: "Pipeline") -> Done:
        report = replay_dlq(pipeline, chosen, partition=partition, dry_run=dry_run)
        return Done(asdict(report), lambda: print_replay(report))

    for_each(pick_with_dlq(file, tables), work, as_json=as_json, total="open")


@app.command(epilog=examples("dlq discard orders.yaml --check amount_gte --reason tests"))
def discard(
    file: PipelineFile,
    reason: Annotated[str, typer.Option(help="Why these rows are given up. It is kept.")],
    by: By = None,
    dry_run: DryRun = False,
    stage: Stage = None,
    check: Check = None,
    run: RunId = None,
    ids: Id = None,
    since: Since = None,
    until: Until = None,
    partition: Partition = None,
    tables: Tables = None,
    as_json: JsonFlag = False,
) -> None:
    """Close open envelopes for good."""
    from faucet_dagster.project.runs.running import discard_dlq

    chosen = _filter(stage, check, run, ids, since, until)

    def work(pipeline: "Pipeline") -> Done:
        done = discard_dlq(pipeline, chosen, partition=partition, reason=reason, by=by, dry_run=dry_run)
        line = f"{done.pipeline}: {done.discarded:,} {'would be ' * dry_run}discarded, {done.open:,} still open"
        return Done(asdict(done) | {"dry_run": dry_run}, lambda: print(line))

    for_each(pick_with_dlq(file, tables), work, as_json=as_json, total="open")


def _filter(
    stage: _Names, check: _Names, run: _Names, ids: _Names, since: str | None, until: str | None
) -> "EnvelopeFilter":
    from faucet_dagster.engine.replay.review import EnvelopeFilter

    start, end = typed_time(since, "--since"), typed_time(until, "--until")
    return EnvelopeFilter(
        reasons=stage or (), checks=check or (), run_ids=run or (), ids=ids or (), since=start, until=end
    )
