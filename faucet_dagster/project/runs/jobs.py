"""Makes the engine's job from a pipeline, with its secrets resolved, and keeps them out of its errors."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from faucet_dagster.core.errors import FaucetError, as_faucet_error
from faucet_dagster.core.lineage import DatasetColumn, TracedQuery
from faucet_dagster.engine.job import Ends, Job, OnePartition
from faucet_dagster.guardrails.masking.folder_values import without_folder_values
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.settings.secrets import Secrets
from faucet_dagster.project.suppression.datasets import is_held
from faucet_dagster.project.suppression.erased_list import list_for_a_load

if TYPE_CHECKING:
    from faucet_dagster.guardrails.suppress.stage import Erased

_Result = TypeVar("_Result")


def job_of(
    pipeline: Pipeline,
    *,
    dry_run: bool = False,
    limit: int | None = None,
    full_refresh: bool = False,
    changes_key: bool = False,
    needed: Collection[str] | None = None,
) -> Job:
    """`needed` are the blocks whose secrets must be set. Left out, all must."""
    secrets = pipeline.secrets()
    config = pipeline.resolved(secrets, needed=needed)
    ends = pipeline.ends(config)

    def explain(error: FaucetError) -> str:
        message = without_folder_values(secrets.hide(error.message), config.masking, config.transforms)
        return pipeline.explain(type(error)(message, at=error.at))

    job = Job(
        name=pipeline.name,
        config=config,
        written=pipeline.config,
        ends=ends,
        store=pipeline.store,
        explain=explain,
        hide=secrets.hide,
        origins=_origins,
        erased=lambda: _erased(pipeline.whole, pipeline.whole.ends() if pipeline.partition else ends, dry_run=dry_run),
        holds_payloads=lambda: ends.dlq is not None and is_held(pipeline.estate, ends.dlq.dataset),
        dry_run=dry_run,
        limit=limit,
        full_refresh=full_refresh,
    )
    if pipeline.partition:
        job = _of_partition(replace(job, changes_key=changes_key), pipeline, secrets)
    explained(job, Job.refuse_wrong_call)
    return job


def sinks_job(pipeline: Pipeline, *, dry_run: bool = False) -> Job:
    """For work on the target and the DLQ alone, which needs no other secret than theirs."""
    return job_of(pipeline, dry_run=dry_run, needed=("sink", "dlq"))


def explained(job: Job, work: Callable[[Job], _Result]) -> _Result:
    """Does the work. Any error gets its file and line, and loses its secrets, and so its cause too."""
    try:
        return work(job)
    except Exception as cause:
        error = as_faucet_error(cause)
    error.message = job.explain(error)
    error.args, error.at, error.__context__, error.__cause__ = (error.message,), (), None, None
    raise error


def _of_partition(job: Job, pipeline: Pipeline, secrets: Secrets) -> Job:
    from faucet_dagster.project.runs.partition_reading import narrowed

    partition, config, whole = pipeline.partition, pipeline.asset.partitions, pipeline.whole
    assert partition and config
    rows = partition.slice_by(config.column) if config.column else None
    written = whole.resolved(secrets, needed=())
    named = whole.ends(written)
    own = OnePartition(
        key=partition.key,
        rows=rows,
        filters=pipeline.filters_by_partition,
        inputs=tuple(named.source.datasets),
        target=named.sink.dataset,
        query=getattr(written.source.config, "query", None),
    )
    ends = job.ends
    if rows and own.filters:
        ends = replace(ends, source=narrowed(job.config, *pipeline.anchored("source", job.config.source.config), rows))
    # An expression that is recorded must be the same for every partition, or each would look like a new version.
    return replace(
        job, ends=ends, partition=own, hide=lambda text: secrets.hide(text).replace(f"'{own.key}'", "'${partition}'")
    )


def _origins(query: TracedQuery) -> dict[str, list[DatasetColumn]]:
    from faucet_dagster.lineage.graph.queries import proven_origins  # sqlglot loads only for a source with a query

    return proven_origins(query)


def _erased(pipeline: Pipeline, ends: Ends, *, dry_run: bool) -> "Erased | None":
    if not (listed := list_for_a_load(pipeline.estate, dry_run=dry_run)).people:
        return None
    from faucet_dagster.project.suppression.binding import erased_for

    return erased_for(pipeline, ends, listed)
