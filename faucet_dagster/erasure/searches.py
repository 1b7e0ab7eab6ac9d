"""Where the identifiers stand in a store's rows: in a table's columns, or in the payloads of a quarantine."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.connectors.protocol import Source
from faucet_dagster.connectors.removing.removal import as_texts
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.core.values.json_text import is_object, parsed, unquote
from faucet_dagster.engine.quarantine.payloads import fields_of
from faucet_dagster.engine.quarantine.treatment import read_treatment
from faucet_dagster.erasure.reach import Reach, Reached
from faucet_dagster.erasure.routes import PipelineRoute
from faucet_dagster.guardrails.suppress.cells import Cells, Identifier, Rows, Texts, all_redacted, cells_at, is_among
from faucet_dagster.guardrails.suppress.columns import followed, standing_in
from faucet_dagster.guardrails.suppress.people import People
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.stores import Role


@dataclass(frozen=True)
class Search:
    """Finds people in a table's columns. If it `links_aliases`, the identifiers in one row are one person's."""

    identifiers: Sequence[Identifier]
    links_aliases: bool

    @property
    def fields(self) -> Sequence[str]:
        return [each.field for each in self.identifiers]

    def cells(self, texts: Texts) -> Iterator[tuple[str, Cells]]:
        """The values of each identifier, with its kind."""
        return ((kind, cells) for kind, field in self.identifiers for cells in cells_at(texts, field))

    def rows_of(self, people: People, texts: Texts, length: int) -> Rows:
        found = np.zeros(length, bool)
        for kind, cells in self.cells(texts):
            found[cells.rows[people.have(kind, cells.texts)]] = True
        return found

    def unidentifiable(self, texts: Texts, length: int) -> Rows:
        """The rows that may be anybody's, as their identifiers are redacted."""
        return all_redacted((cells for _, cells in self.cells(texts)), length)

    def narrowed_to(self, kinds: set[str]) -> Self:
        return replace(self, identifiers=[each for each in self.identifiers if each.kind in kinds])


@dataclass(frozen=True)
class _PayloadIdentifiers:
    """A pipeline's identifiers before its first transform, and after each.

    A hash tells nothing unless the person's forms are known under its key, as they are for those `masked_under`.
    """

    pipeline: Pipeline
    by_stage: Sequence[Sequence[Identifier]]
    masked_under: Collection[str]

    def of(self, masked: str) -> Sequence[Identifier]:
        treatment = read_treatment(masked)
        stage = len(treatment.transforms)
        is_known = treatment.leads_to(self.pipeline.config.transforms) and stage < len(self.by_stage)
        found = self.by_stage[stage if is_known else -1]
        is_readable = treatment.key_fingerprint in (None, *self.masked_under)
        return [each for each in found if is_readable or not treatment.masks_at((each.field,))]


@dataclass(frozen=True)
class EnvelopeSearch(Search):
    """Finds people in a quarantine's payloads. `writers` are its pipelines that carry people's rows.

    The envelopes of `others` are passed over. Those of a pipeline that is gone are searched by the writers' columns.
    """

    writers: Mapping[str, _PayloadIdentifiers]
    others: Sequence[str]
    id_suffix: str

    @property
    def fields(self) -> Sequence[str]:
        return ("id", "pipeline", "masked", "payload")

    def cells(self, texts: Texts) -> Iterator[tuple[str, Cells]]:
        for rows, identifiers, payloads in self._groups(texts):
            search = Search(identifiers, self.links_aliases)
            wanted = {
                name: unquote(each) for name, each in fields_of(payloads).items() if _is_read(name, search.fields)
            }
            for kind, cells in search.cells(wanted):
                yield kind, Cells(cells.texts, rows[cells.rows])

    def rows_of(self, people: People, texts: Texts, length: int) -> Rows:
        found = super().rows_of(people, texts, length)
        is_text = self._is_searched(texts) & ~flags(is_object(parsed(texts["payload"])[0]))
        if is_text.any():
            given = texts["payload"].filter(pa.array(is_text))
            records = pc.coalesce(unquote(parsed(given)[0]), given).to_pylist()
            found[is_text] = people.named_in(records, self.identifiers)
        return found

    def unidentifiable(self, texts: Texts, length: int) -> Rows:
        found = super().unidentifiable(texts, length)
        for rows, identifiers, _ in self._groups(texts):
            found[rows] |= not identifiers
        return found

    def _is_searched(self, texts: Texts) -> Rows:
        is_here = pc.equal(pc.replace_substring_regex(texts["id"], "^[^@]*", ""), self.id_suffix)
        is_other = pc.is_in(texts["pipeline"], pa.array(self.others, pa.string()))
        return flags(is_here) & ~flags(is_other) & flags(texts["payload"].is_valid())

    def _groups(self, texts: Texts) -> Iterator[tuple[NDArray[np.intp], list[Identifier], pa.StringArray]]:
        payloads = parsed(texts["payload"])[0]
        has_row = self._is_searched(texts) & flags(is_object(payloads))
        origins = pa.table({"pipeline": texts["pipeline"], "masked": texts["masked"]}).filter(pa.array(has_row))
        for origin in origins.group_by(origins.column_names).aggregate([]).to_pylist():
            name, masked = origin["pipeline"], origin["masked"]
            rows = np.flatnonzero(
                has_row & flags(pc.equal(texts["pipeline"], name)) & flags(pc.equal(texts["masked"], masked))
            )
            last = (each for writer in self.writers.values() for each in writer.by_stage[-1])
            found = self.writers[name].of(masked) if name in self.writers else last
            yield rows, [each for each in found if each in self.identifiers], payloads.take(rows)


def search_of(reach: Reach, reached: Reached, masked_under: Collection[str]) -> Search:
    store = reached.store
    if store is None or store.role is not Role.QUARANTINE:
        return Search(reached.identifiers, reached.links_aliases and is_of_one_person(reached.identifiers))
    found = {each.key for each in reach.datasets}
    personal = [each for each in store.pipelines if _ends(reach, each) & found]
    writers = {each.name: _PayloadIdentifiers(each, _by_stage(reach, each), masked_under) for each in personal}
    stages = [stage for each in writers.values() for stage in each.by_stage]
    return EnvelopeSearch(
        list(dict.fromkeys(each for stage in stages for each in stage)),
        all(map(is_of_one_person, stages)),
        writers,
        [each.name for each in store.pipelines if each.name not in writers],
        store.pipelines[0].store.suffix,
    )


def is_of_one_person(identifiers: Sequence[Identifier]) -> bool:
    """A row with two of a kind, as a sender and a recipient, says nothing of whose the others are."""
    return all(count == 1 for count in Counter(each.kind for each in identifiers).values())


def read_texts(source: Source, fields: Sequence[str]) -> Iterator[tuple[Batch, Texts]]:
    with source.open() as reader:
        for batch in filter(len, reader.batches("")):
            yield batch, as_texts(batch.rows, lambda name: _is_read(name, fields))


def _is_read(column: str, fields: Sequence[str]) -> bool:
    return any(is_among(field, [column]) for field in fields)


def _ends(reach: Reach, pipeline: Pipeline) -> set[Dataset]:
    ends = pipeline.ends()
    return set(map(reach.dataset_map.key, (*ends.source.datasets, ends.sink.dataset)))


def _by_stage(reach: Reach, pipeline: Pipeline) -> list[Sequence[Identifier]]:
    target = pipeline.ends().sink.dataset
    route, outputs = reach.dataset_map.pipeline_routes.get(pipeline.name), reach.identifiers(target)
    inputs = reach.identifiers(route.source) if route else ()
    trace = (route or PipelineRoute(target, target, pipeline, ())).trace([*inputs, *outputs])
    values = [*followed(trace.inputs, inputs), *followed(trace.outputs, outputs)]
    return [standing_in(stage.columns, values) for stage in trace.stages]
