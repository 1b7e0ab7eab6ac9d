"""Our own records: the suppression list, the ledger's sample ids, and the bookmarks of pipelines."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.values.spell import to_text
from faucet_dagster.engine.increments.bookmark import CursorBookmark
from faucet_dagster.engine.report import SampleKind
from faucet_dagster.erasure.places.place import Finding, Place
from faucet_dagster.erasure.status import Status
from faucet_dagster.ledger.tables.erasure import Suppression
from faucet_dagster.ledger.tables.quality import QualityResult
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.running import committed_state
from faucet_dagster.project.suppression.erased_list import has_ledger_elsewhere, stored_list

_IDS = "sample_failure_ids"
_SAMPLED = ("table_namespace", "table_name", "sample_kind", "sample_columns", _IDS)


@dataclass(frozen=True, kw_only=True)
class ListPlace(Place):
    def look(self) -> Finding:
        estate = self.context.estate
        listed = stored_list(estate)
        if not listed or not any(set(self.context.digests) <= set(each.digests) for each in listed.people.values()):
            return Finding(Status.REMAINS, detail=self.reason)
        if has_ledger_elsewhere(estate) and estate.ledger.spooled(Suppression):
            return Finding(Status.WAITING, detail="it is not in the ledger yet. Run: faucet-dagster ledger flush")
        return Finding(Status.VERIFIED, detail=self.reason)

    def erase(self) -> int | None:
        if has_ledger_elsewhere(estate := self.context.estate):
            estate.ledger.flush()
        return 0


@dataclass(frozen=True, kw_only=True)
class SamplesPlace(Place):
    """The keys of failed rows, in `quality_results`. If it `had_some`, a killed run may have left them in old files."""

    had_some: bool

    def look(self) -> Finding:
        rows = self._count()
        return Finding(Status.REMAINS if rows else Status.VERIFIED, rows)

    def erase(self) -> int | None:
        if (count := self._count()) or self.had_some:
            self.context.estate.ledger.rewrite(QualityResult, self._without)
        return count

    def _count(self) -> int:
        ledger = self.context.estate.ledger
        results = ledger.columns(QualityResult, _SAMPLED, {"sample_kind": [SampleKind.KEY.value]})
        return sum(
            len(old) - len(new) for old, new in zip(results[_IDS].to_pylist(), self._staying(results), strict=True)
        )

    def _without(self, results: pa.Table) -> pa.Table:
        column = results.schema.field(_IDS)
        staying = pa.array(list(self._staying(results)), column.type)
        return results.set_column(results.schema.get_field_index(_IDS), column, staying)

    def _staying(self, results: pa.Table) -> Iterator[Sequence[str]]:
        known: dict[tuple[object, ...], Sequence[str]] = {}
        for namespace, name, kind, columns, ids in zip(*(results[each].to_pylist() for each in _SAMPLED), strict=True):
            if kind == SampleKind.KEY and ids and columns:
                same = (namespace, name, *columns, *ids)
                known[same] = known[same] if same in known else self._others(Dataset(namespace, name), columns, ids)
                yield known[same]
            else:
                yield ids

    def _others(self, table: Dataset, columns: Sequence[str], ids: Sequence[str]) -> list[str]:
        keys = zip(*(json.loads(each) if len(columns) > 1 else [each] for each in ids), strict=True)
        texts = {column: pa.array(values, pa.string()) for column, values in zip(columns, keys, strict=True)}
        theirs = self.context.people.rows(texts, self.context.reach.identifiers(table), len(ids))
        return [each for each, is_theirs in zip(ids, theirs, strict=True) if not is_theirs]


@dataclass(frozen=True, kw_only=True)
class BookmarkPlace(Place):
    """A bookmark whose cursor is an identifier. It is only watched, as to move it would lose or repeat rows."""

    pipeline: Pipeline
    kind: str

    def look(self) -> Finding:
        owners = (self.pipeline, *self.pipeline.partitions(under_way=True))
        bookmarks = (committed_state(each).bookmark for each in owners)
        values = (end for each in bookmarks if isinstance(each, CursorBookmark) for end in (each.floor, each.high))
        texts = (to_text(pa.repeat(value, 1)) for value in values if value is not None)
        if any(self.context.people.have(self.kind, text).any() for text in texts):
            return Finding(
                Status.WAITING, 1, "it stands at the person, until a run has read a later row", can_be_acknowledged=True
            )
        return Finding(Status.VERIFIED, 0)
