"""A tombstone has a key and nothing else, so it goes through only those transforms that read no more than that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.positions import PositionedSource
from faucet_dagster.connectors.protocol import Feature, Load, WriteMode
from faucet_dagster.core.page import Column, Fault, Page, Reason, Verdict
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.judged import Judged
from faucet_dagster.engine.merge import null_keys
from faucet_dagster.engine.stages import Stages
from faucet_dagster.transforms.stage import Transformed, Transforms
from faucet_dagster.transforms.steps import Cast, Compute, Copy, Filter, Step

_MARK = "_faucet_tombstone"
_NO_MERGE = Fault(Reason.SINK, "tombstone", "it is a tombstone, which only write_mode: merge can apply")


@dataclass(frozen=True)
class Deletes:
    """A page's tombstones. The `unfinished` are those that a transform set aside."""

    judged: Sequence[Judged] = ()
    unfinished: Sequence[Judged] = ()
    filtered: int = 0


def for_tombstones(load: Load, job: Job) -> Load:
    """With a column to mark them, if the source may give some and the sink can take them."""
    source, can_delete = job.ends.source, Feature.TOMBSTONES in job.config.sink.config.supports
    if load.mode is WriteMode.MERGE and can_delete and isinstance(source, PositionedSource) and source.has_tombstones:
        return replace(load, schema=load.schema.append(pa.field(_MARK, pa.bool_())), tombstones=_MARK)
    return load


def split_tombstones(page: Page, tombstones: pa.Int64Array | None) -> tuple[Page, Page | None]:
    """The rows, and those at the positions of `tombstones`."""
    if tombstones is None or not len(tombstones):
        return page, None
    is_tombstone = pc.is_in(page.positions, tombstones)
    return page.filter(pc.invert(is_tombstone)), page.filter(is_tombstone)


def transform_keys(tombstones: Page, stages: Stages) -> Transformed:
    """What would be computed from any other column is null."""
    known = {name for name, column in tombstones.columns.items() if column.has_value().true_count}
    done = Transforms(list(_within(known, stages.transforms.steps)), stages.transforms.declared).apply(tombstones)
    columns = {
        name: done.page.columns.get(name) or Column(pa.nulls(len(done.page), value.type))
        for name, value in stages.trace.outputs.items()
    }
    return replace(done, page=replace(done.page, columns=columns))


def judge_tombstones(tombstones: Page | None, stages: Stages) -> Deletes:
    """On their keys alone, which are masked as any row's are."""
    if not tombstones:
        return Deletes()
    transformed = transform_keys(tombstones, stages)
    page = stages.masking.mask(transformed, lambda raw: ())
    set_aside = [stages.masking.mask_set_aside(rows) for rows in transformed.set_aside]
    keyless = null_keys(page, stages.key) if stages.key else [Verdict(_NO_MERGE, pa.repeat(True, len(page)))]
    return Deletes(
        judged=[Judged(page, [*page.verdicts, *keyless], are_tombstones=True)],
        unfinished=[Judged(each, each.verdicts, are_tombstones=True) for each in set_aside],
        filtered=transformed.filtered,
    )


def _within(known: set[str], steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        if not isinstance(step, Filter):
            columns = {name: recipe for name, recipe in step.columns.items() if known.issuperset(_inputs(recipe))}
            known = set(columns)
            yield replace(step, columns=columns)
        elif known.issuperset(step.sql.inputs):
            yield step


def _inputs(recipe: Copy | Cast | Compute) -> Sequence[str]:
    return list(recipe.sql.inputs) if isinstance(recipe, Compute) else [recipe.column]
