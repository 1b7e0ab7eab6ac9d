"""Does a command's work on one pipeline, or on each of several tables, partitions or pipelines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import typer

from faucet_dagster.cli.output.streams import complain, exit_code_of, print_json
from faucet_dagster.core.errors import FaucetError

if TYPE_CHECKING:
    from faucet_dagster.project.pipeline import Pipeline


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
    listed_as: Literal["tables", "partitions", "pipelines"] | None = None,
) -> None:
    """Does the work, prints each result, and exits with the worst code. One that fails does not stop the others.

    `--json` lists the results under `listed_as`, with the sum of their key `total`. A lone pipeline's stands alone.
    """
    done: dict[str, Done] = {}
    listed_as = listed_as or ("tables" if pipelines[0].table else None)
    for pipeline in pipelines:
        stem = pipeline.name if listed_as == "pipelines" else pipeline.table
        name = "/".join(filter(None, (stem, pipeline.partition_key)))
        done[name] = last = _or_failure(work, pipeline) if listed_as else work(pipeline)
        if not as_json:
            last.show()
        for level, message in last.complaints:
            complain(level, message)
    failed = [name for name, each in done.items() if each.exit_code]
    if as_json and listed_as:
        totals = {total: sum(each.result.get(total, 0) for each in done.values())} if total else {}
        results = {name: each.result for name, each in done.items()}
        print_json({"status": "failed" if failed else "succeeded", "failed": failed, **totals, listed_as: results})
    elif as_json:
        print_json(last.result)
    if failed and len(done) > 1:
        complain("error", f"{len(failed)} of {len(done)} {listed_as} did not succeed: {', '.join(failed)}")
    raise typer.Exit(max(each.exit_code for each in done.values()))


def _or_failure(work: Callable[["Pipeline"], Done], pipeline: "Pipeline") -> Done:
    try:
        return work(pipeline)
    except FaucetError as error:
        result = {"pipeline": pipeline.name, "status": "failed", "error": error.message}
        return Done(result, lambda: None, [("error", error.message)], exit_code_of(error))
