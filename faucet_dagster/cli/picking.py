"""Does a command's work on a file's pipeline, or on each of its tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from faucet_dagster.cli.streams import EXIT_STOPPED, EXIT_WRONG_CALL, complain, print_json
from faucet_dagster.core.errors import ConfigError, FaucetError

if TYPE_CHECKING:
    from faucet_dagster.project.pipeline import Pipeline

Tables = Annotated[
    list[str] | None,
    typer.Option("--table", metavar="NAME", help="Only this one of the file's tables. Repeat for more."),
]
Partition = Annotated[str | None, typer.Option(metavar="KEY", help="Only this partition, and not all of them.")]


@dataclass(frozen=True)
class Done:
    """`result` is what `--json` prints, and `show` prints it for a person."""

    result: dict[str, Any]
    show: Callable[[], None]
    complaints: Sequence[tuple[str, str]] = ()
    exit_code: int = 0


def pick(file: Path, tables: list[str] | None) -> list["Pipeline"]:
    from faucet_dagster.project.loading.arguments import pipelines_called

    return pipelines_called(file, tables or ())


def pick_with_dlq(file: Path, tables: list[str] | None) -> list["Pipeline"]:
    """A table with no DLQ is passed over, unless it is asked for or none has one."""
    pipelines = pick(file, tables)
    return pipelines if tables else [pipeline for pipeline in pipelines if pipeline.config.dlq] or pipelines


def for_each(
    pipelines: Sequence["Pipeline"],
    work: Callable[["Pipeline"], Done],
    *,
    as_json: bool,
    total: str | None = None,
    of_partitions: bool = False,
    of_folder: bool = False,
) -> None:
    """A table that fails does not stop the others. `total` is a key of the results, to be summed over the tables."""
    done: dict[str, Done] = {}
    is_list = bool(pipelines[0].table or of_partitions or of_folder)
    what = "pipelines" if of_folder else "partitions" if of_partitions else "tables"
    for pipeline in pipelines:
        name = "/".join(filter(None, (pipeline.name if of_folder else pipeline.table, pipeline.partition_key)))
        done[name] = last = _or_failure(work, pipeline) if is_list else work(pipeline)
        if not as_json:
            last.show()
        for level, message in last.complaints:
            complain(level, message)
    failed = [table for table, each in done.items() if each.exit_code]
    if as_json and is_list:
        totals = {total: sum(each.result.get(total, 0) for each in done.values())} if total else {}
        results = {table: each.result for table, each in done.items()}
        print_json({"status": "failed" if failed else "succeeded", "failed": failed, **totals, what: results})
    elif as_json:
        print_json(last.result)
    if failed and len(done) > 1:
        complain("error", f"{len(failed)} of {len(done)} {what} did not succeed: {', '.join(failed)}")
    raise typer.Exit(max(each.exit_code for each in done.values()))


def _or_failure(work: Callable[["Pipeline"], Done], pipeline: "Pipeline") -> Done:
    try:
        return work(pipeline)
    except FaucetError as error:
        result = {"pipeline": pipeline.name, "status": "failed", "error": error.message}
        exit_code = EXIT_WRONG_CALL if isinstance(error, ConfigError) else EXIT_STOPPED
        return Done(result, lambda: None, [("error", error.message)], exit_code)
