"""Whom the columns that an edit alters reach."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from faucet_dagster.adoption.plan.comparing import WHOLE_TARGET
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.impact.decisions import Decision, Verdict, impact_of, worst_first
from faucet_dagster.lineage.graph.graph import ColumnGraph, Field
from faucet_dagster.project.loading.discovery import loadable_pipelines
from faucet_dagster.project.pipeline import Pipeline

_ANYONE = "any reader"


def consumers_of(pipeline: Pipeline, columns: Sequence[str]) -> list[Decision]:
    """A decision for each consumer of today's target. Where lineage cannot tell, it is INCOMPLETE."""
    if not columns:
        return []
    try:
        graph = pipeline.estate.graph()
    except FaucetError as error:
        return [_unknown(pipeline.name, f"lineage could not be read: {error.message}")]
    if (target := _target(graph, pipeline)) is None:
        cure = "Plan where the ledger is, or add the SQL that reads it with: faucet-dagster lineage import"
        unknown = _unknown(pipeline.name, f"lineage does not know the target. {cure}")
        return [*_readers_that_never_ran(graph, pipeline), unknown]
    decisions = [each for column in dict.fromkeys(columns) for each in _of_column(graph, target, column)]
    decisions += _readers_that_never_ran(graph, pipeline)
    placed = {target, *graph.below([target])}
    for step in graph.steps:
        gap = next((gap for gap in step.gaps if gap.hides_inputs), None)
        if gap and step.output not in placed:
            placed.add(step.output)
            label, reason = graph.nodes[step.output].label, f"it may read the target: {gap.problem}. {gap.cure}"
            decisions.append(Decision(graph.name(Field(target, None)), label, Verdict.INCOMPLETE, (), reason))
    return worst_first(decisions)


def last_wrote_its_target(pipeline: Pipeline) -> bool:
    """Whether lineage has the pipeline's last run writing the dataset that its file now names, however it is spelt."""
    with suppress(FaucetError):
        graph = pipeline.estate.graph()
        return _written(graph, pipeline) == [graph.node_of(pipeline.ends().sink.dataset)]
    return False


def _written(graph: ColumnGraph, pipeline: Pipeline) -> list[int]:
    outputs = dict.fromkeys(step.output for step in graph.steps if step.job == f"run:{pipeline.name}")
    return [node for node in outputs if not graph.nodes[node].is_quarantine]


def _target(graph: ColumnGraph, pipeline: Pipeline) -> int | None:
    written = _written(graph, pipeline)
    return written[0] if written else graph.node_of(pipeline.ends().sink.dataset)


def _readers_that_never_ran(graph: ColumnGraph, pipeline: Pipeline) -> Iterator[Decision]:
    """Lineage learns of a pipeline from its runs, so these are known only by their files."""
    if pipeline.estate.environment.project.root is None:  # With no faucet.yaml, the folder may be anything.
        return
    ran, target = {step.job for step in graph.steps}, pipeline.ends().sink.dataset
    for other in loadable_pipelines(pipeline.estate.folder)[0]:
        with suppress(FaucetError):  # Its driver is missing, say.
            if other.name != pipeline.name and f"run:{other.name}" not in ran and other.ends().source.reads(target):
                reason = "this pipeline reads the target, and no run of it has told lineage which columns"
                yield Decision(pipeline.name, other.name, Verdict.INCOMPLETE, (), reason)


def _of_column(graph: ColumnGraph, target: int, column: str) -> Iterator[Decision]:
    name = None if column == WHOLE_TARGET else graph.nodes[target].column(column) or column
    yield from impact_of(graph, Field(target, name)).decisions.values()


def _unknown(field: str, reason: str) -> Decision:
    return Decision(field, _ANYONE, Verdict.INCOMPLETE, (), reason)
