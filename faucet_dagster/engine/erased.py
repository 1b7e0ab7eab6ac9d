"""Binds the suppress stage, and keeps the rows under a hold from a replace, a merge and tombstones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.connectors.removing.removal import as_texts
from faucet_dagster.core.batch import CameAs
from faucet_dagster.core.errors import RunError, located
from faucet_dagster.core.names import fold
from faucet_dagster.core.values.convert import convert
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.quarantine.keys import key_texts
from faucet_dagster.engine.stages import Stages
from faucet_dagster.engine.tombstones import split_tombstones, transform_keys
from faucet_dagster.guardrails.suppress.cells import all_redacted, cells_at, is_among
from faucet_dagster.guardrails.suppress.stage import Erased, Suppress
from faucet_dagster.guardrails.types.stage import Records


@dataclass(frozen=True, repr=False)
class Held:
    """The rows of erased people that the target keeps. None if it has rows that may be anybody's."""

    rows: Sequence[pa.RecordBatch] | None = ()

    @classmethod
    def of(cls, job: Job, erased: Erased, stages: Stages) -> "Held":
        """The whole target is read, but only if a load could change a row in it."""
        if not (erased.keeps and (stages.key or job.write_mode is WriteMode.REPLACE)):
            return cls()
        with located("sink"):
            return cls(_held(job, erased, stages))

    def keys(self, stages: Stages) -> pa.StringArray:
        """In today's types. One that does not fit them is no new row's."""
        key = [stages.schema.field(name) for name in stages.key]
        texts = [key_texts(_values_for(column, rows) for column in key) for rows in self.rows or ()]
        return pa.chunked_array(texts, pa.string()).combine_chunks().drop_null()


def suppressing_in_run(
    job: Job, erased: Erased, stages: Stages, *, has_records: bool
) -> tuple[Stages, list[pa.RecordBatch]]:
    """With the rows to carry over. If they cannot be told, the only way to keep them is to load them again."""
    if has_records:
        erased.refuse_unseen(stages.trace)
    held = Held.of(job, erased, stages)
    if job.write_mode is not WriteMode.REPLACE:
        return suppressing(job, erased, held, stages), []
    if held.rows is None:
        return stages, []
    with located("sink"):
        carried = [_in_shape(rows, stages.schema) for rows in held.rows]
    return suppressing(job, erased, held, stages), carried


def suppressing(job: Job, erased: Erased, held: Held, stages: Stages, transforms_done: int = 0) -> Stages:
    columns = stages.trace.stages[transforms_done].columns
    stages = replace(stages, suppress=Suppress(erased, stages.trace, columns, stages.transforms, job.config.masking))
    if stages.key and (held.rows is None or held.rows):
        return replace(stages, suppress=partial(_sparing, stages, None if held.rows is None else held.keys(stages)))
    return stages


def _sparing(stages: Stages, held_keys: pa.StringArray | None, read: Records) -> Records:
    """Also suppresses a row or a tombstone that names no erased person, if its key is a held row's."""
    records = stages.suppress(read)
    rows, tombstones = split_tombstones(records.page, read.tombstones)
    if held_keys is None:
        if tombstones:
            raise RunError(
                "a tombstone might delete a row that a hold or a duty keeps, as the target has rows with no "
                "identifier to be told by. Hash the identifier in place of redacting or dropping it.",
                at=("sink",),
            )
        return records
    spared = []
    for transformed in (stages.transforms.apply(rows), *([transform_keys(tombstones, stages)] if tombstones else ())):
        page = stages.masking.uncounted().mask(transformed, lambda raw: ())
        keys = key_texts(page.columns[name].values for name in stages.key)
        spared.append(page.positions.filter(pc.is_in(keys, held_keys)))
    keep = pc.invert(pc.is_in(records.page.positions, pa.concat_arrays(spared)))
    cursors = None if records.cursors is None else records.cursors.filter(keep)
    return replace(records, page=records.page.filter(keep), cursors=cursors)


def _held(job: Job, erased: Erased, stages: Stages) -> list[pa.RecordBatch] | None:
    if not (identifiers := [*erased.standing_in(stages.trace.outputs, stages.trace), *erased.outputs]):
        return None
    if (source := job.ends.sink.source()) is None:
        return []
    held = []
    with source.open() as reader:
        for rows in (batch.rows for batch in reader.batches("")):
            texts = as_texts(rows, lambda name: any(is_among(each.field, [name]) for each in identifiers))
            if all_redacted((cells for each in identifiers for cells in cells_at(texts, each.field)), len(rows)).any():
                return None
            if (theirs := erased.people.rows(texts, identifiers, len(rows))).any():
                held.append(rows.filter(pa.array(theirs)))
    return held


def _values_for(wanted: pa.Field, rows: pa.RecordBatch) -> pa.Array:
    for column, values in zip(rows.schema, rows.columns, strict=True):
        if fold(column.name) == fold(wanted.name):
            return convert(values, CameAs.of(column), wanted.type, declared=True).values
    return pa.nulls(len(rows), wanted.type)


def _in_shape(rows: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    wanted = {fold(column.name): column for column in schema}
    columns = {name: pa.nulls(len(rows), column.type) for name, column in wanted.items()}
    for column, values in zip(rows.schema, rows.columns, strict=True):
        if values.null_count < len(values):
            name = fold(column.name)
            result = convert(values, CameAs.of(column), wanted[name].type, declared=True) if name in wanted else None
            if result is None or result.misfit is not None:
                raise RunError(
                    f"the target keeps rows of erased people under a hold or a duty, and replacing it would lose their "
                    f"values in '{column.name}'. Keep that column as it was, or write to another target."
                )
            columns[name] = result.values
    return pa.RecordBatch.from_arrays(list(columns.values()), schema=schema)
