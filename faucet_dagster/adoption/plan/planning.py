"""Makes a plan: it compares a pipeline with what it was, and asks lineage whom the differences reach."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from faucet_dagster.adoption.plan import comparing
from faucet_dagster.adoption.plan.consumers import consumers_of, last_wrote_its_target
from faucet_dagster.adoption.plan.earlier import earlier_pipelines
from faucet_dagster.adoption.plan.masks import mask_changes
from faucet_dagster.adoption.plan.result import Area, Change, Plan
from faucet_dagster.adoption.plan.sides import Side, last_success, sides_of
from faucet_dagster.adoption.plan.withholding import without_data_in_names
from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.engine.state.outline import MaskingOutline
from faucet_dagster.project.loading.files import pipelines_in
from faucet_dagster.project.pipeline import Pipeline


def plan_pipeline(
    pipeline: Pipeline,
    *,
    against: str | os.PathLike[str] | None = None,
    partition: str | None = None,
    limit: int | None = None,
) -> Plan:
    """What a pipeline would do, beside what it did in its last run. It changes nothing.

    With `against`, a file or a git ref, it is compared with that form of its file. `limit` is how many records are
    judged. Of partitions, `partition` is judged, else the one that was loaded last.
    """
    if limit is not None and limit < 1:
        raise ConfigError("--limit takes a number of rows, from 1.")
    pipeline = _one_partition(replace(pipeline, estate=replace(pipeline.estate, keeps_cache=False)), partition)
    earlier = [] if against is None else earlier_pipelines(pipeline, against)
    old = next((each for each in earlier if each.table == pipeline.table), None)
    if old and old.asset.partitions:
        old = replace(old, partition=pipeline.partition)
    sides = sides_of(pipeline, old, limit)
    before, label = (sides.last_run, "the last run") if against is None else (sides.earlier, os.fspath(against))

    is_same_target = before is not None and (
        before.outline.target == sides.edited.outline.target or _has_same_target(old, pipeline)
    )
    changes = [*_changes(before, sides.edited, is_same_target=is_same_target), *_lost_names(earlier, old, pipeline)]
    if before and limit is None:
        changes += comparing.row_changes(before.outline.rows, sides.edited.outline.rows)
    altered = [column for change in changes for column in change.alters]
    plan = Plan(
        pipeline=pipeline.label,
        against=label if before else None,
        changes=tuple(changes),
        checks=tuple(comparing.check_changes(before.outline if before else None, sides.edited.outline)),
        judged=sides.judged,
        same_rows=old is not None,
        rows_before=before.outline.rows if before else None,
        rows_after=sides.edited.outline.rows,
        consumers=tuple(consumers_of((old or pipeline).whole, altered)),
        next_run=sides.next_run,
        drift=sides.drift,
        gaps=sides.gaps,
    )
    old_columns = before.outline.columns if before else ()
    return without_data_in_names(plan, old_columns, sides.edited.outline.columns, pipeline.written)


def _one_partition(pipeline: Pipeline, key: str | None) -> Pipeline:
    if key is not None:
        return pipeline.for_partition(key)
    if not pipeline.is_many:
        return pipeline
    with suppress(FaucetError):
        if states := pipeline.store.partition_states():
            return pipeline.for_partition(max(states, key=lambda each: last_success(states[each])))
    if not (partitions := pipeline.partitions() or pipeline.partitions(under_way=True)):
        raise ConfigError(pipeline.describe(("asset", "partitions"), "none has begun. Name one with --partition KEY."))
    return partitions[-1]


def _has_same_target(old: Pipeline | None, pipeline: Pipeline) -> bool:
    if old is None:
        return last_wrote_its_target(pipeline.whole)
    return old.whole.ends().sink.dataset == pipeline.whole.ends().sink.dataset


def _changes(before: Side | None, after: Side, *, is_same_target: bool) -> Iterator[Change]:
    pairs = comparing.paired(before.outline.columns if before else (), after.outline.columns)
    yield from comparing.column_changes(pairs, after.outline.write_mode)
    yield from comparing.contract_changes(before.contract if before else None, after.contract)
    if before:
        yield from mask_changes(before.outline.masking, after.outline.masking, pairs)
        yield from comparing.pipeline_changes(before.outline, after.outline, is_same_target=is_same_target)
        yield from comparing.merge_key_changes(before.outline, after.outline, pairs)
    else:  # In a new pipeline, a declassify takes nothing away.
        yield from (
            replace(each, breaking=False) for each in mask_changes(MaskingOutline(), after.outline.masking, pairs)
        )


def _lost_names(earlier: Sequence[Pipeline], old: Pipeline | None, pipeline: Pipeline) -> Iterator[Change]:
    """A table that was removed has no plan of its own, so that of the file's first table tells of it."""
    if old and old.name != pipeline.name:
        detail = f"{old.name} → {pipeline.name}, which starts with no state"
        yield Change(Area.PIPELINE, "changed", "name", detail, breaking=True)
    if any(each.table != pipeline.table for each in earlier):
        tables = [each.table for each in pipelines_in(pipeline.assembly.file, pipeline.estate.environment)]
        for each in earlier if pipeline.table == tables[0] else ():
            if each.table not in tables:
                yield Change(Area.PIPELINE, "removed", each.name, "its target is no longer loaded", breaking=True)
