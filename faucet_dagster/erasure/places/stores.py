"""Tables, files and quarantines that can be read, and the history that some of them keep."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.connectors.protocol import Source
from faucet_dagster.connectors.removers import remover_of
from faucet_dagster.connectors.removing.removal import HIDES_ROWS, VIEW, History, Removal, Remover, as_texts
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.quarantine.dlq_state import Closure
from faucet_dagster.engine.replay.retention import empty_envelopes
from faucet_dagster.erasure.ages import older_than
from faucet_dagster.erasure.locking import bookmark_updater, pipelines_locked
from faucet_dagster.erasure.places.place import Action, Finding, Place
from faucet_dagster.erasure.reach import Reached
from faucet_dagster.erasure.searches import Search, read_texts
from faucet_dagster.erasure.status import Status
from faucet_dagster.guardrails.suppress.cells import Rows, Texts, cells_at, is_among
from faucet_dagster.guardrails.suppress.people import kinds_in
from faucet_dagster.project.stores import DataStore

_ONE_FILE = ("duckdb", "sqlite")


@dataclass
class _Tally:
    """What one reading of a store met. Of the person's rows, some are `due` to go and a duty has others `kept`."""

    rows: int = 0
    due: int = 0
    kept: int = 0
    unidentifiable: int = 0
    _present: set[str] = field(default_factory=set)
    _column_has_values: dict[str, bool] = field(default_factory=dict)

    def note_fields(self, fields: Iterable[str], texts: Texts) -> None:
        self._present |= {name for name in set(fields) - self._present if next(cells_at(texts, name), None)}
        for name, values in texts.items():
            self._column_has_values[name] = self._column_has_values.get(name) or values.null_count < len(values)

    def lacks(self, name: str) -> bool:
        """A nested field is not missed in a column that is always null."""
        columns = [has_values for column, has_values in self._column_has_values.items() if is_among(name, [column])]
        return name not in self._present and (not columns or any(columns))


@dataclass(frozen=True, kw_only=True)
class StorePlace(Place):
    reached: Reached
    store: DataStore
    search: Search

    @property
    def purged_with(self) -> Hashable:
        return self.store.dataset.namespace if self.store.system in _ONE_FILE else self.name

    @property
    def opens(self) -> DataStore:
        return self.store

    @property
    def removal(self) -> Removal:
        declared = self.reached.declared
        fields = [*self.search.fields, *([declared.duty.column] if declared.duty else [])]
        blank = [*self.search.fields, *declared.redact] if self.action is Action.REDACT else []
        return Removal(fields, self._is_due, blank, bookmark_updater(self.context.reach.dataset_map.pipelines))

    def look(self) -> Finding:
        if self.action is not Action.KEEP:
            return self._look()
        try:
            rows = self._look().rows
        except FaucetError:  # It is kept, whatever it has.
            rows = None
        return Finding(Status.HELD, rows, self.reason)

    def erase(self) -> int | None:
        if not self._changes:
            return None
        with pipelines_locked(self.store.pipelines, fences=True):
            return remover.remove(self.removal) if (remover := self._writer()) else None

    def purge(self) -> bool:
        if not self._changes:
            return False
        with pipelines_locked(self.store.pipelines):
            if remover := self._writer():
                remover.purge(self.removal)
            return remover is not None

    @property
    def _changes(self) -> bool:
        return self.action in (Action.DELETE, Action.REDACT)

    def _writer(self) -> Remover | None:
        remover = remover_of(self.store.system, source) if (source := self.store.source()) else None
        return None if remover is None or remover.obstacle() else remover

    def _is_due(self, texts: Texts, length: int) -> Rows:
        return self.search.rows_of(self.context.people, texts, length) & ~self._is_kept(texts, length)

    def _is_kept(self, texts: Texts, length: int) -> Rows:
        if (duty := self.reached.declared.duty) is None or duty.keep_for is None:
            return np.zeros(length, bool)
        return ~older_than(self.context.now - duty.keep_for, texts, duty.column, length)[0]

    def _look(self) -> Finding:
        if (source := self.store.source()) is None:
            return Finding(Status.VERIFIED, 0, "it does not exist")
        remover = remover_of(self.store.system, source)
        obstacle = remover.obstacle() if remover else f"rows cannot be removed from {self.store.system}"
        return replace(self._finding(self._tally(source), obstacle), is_only_read=obstacle is not None)

    def _finding(self, tally: _Tally, obstacle: str | None) -> Finding:
        why = f"{self.reason} (rows: {tally.kept:,})" if tally.kept else self.reason
        if tally.due and obstacle == VIEW and self.reached.kept_upstream:
            return Finding(Status.HELD, tally.due, f"a view of what {' and '.join(self.reached.kept_upstream)} keeps")
        if tally.due:
            detail = f"{obstacle}, so it is checked by reading" if obstacle else why
            return Finding(Status.REMAINS, tally.due + (tally.kept if self.action is Action.KEEP else 0), detail)
        if doubt := HIDES_ROWS if obstacle == HIDES_ROWS else self._doubt(tally):
            return Finding(Status.UNCHECKED, None, doubt, can_be_acknowledged=True)
        return Finding(Status.HELD, tally.kept, why) if tally.kept else Finding(Status.VERIFIED, 0)

    def _tally(self, source: Source) -> _Tally:
        tally, people, known = _Tally(), self.context.people, self._known_kinds
        for batch, texts in read_texts(source, self.removal.fields):
            length = batch.rows.num_rows
            theirs, kept = self.search.rows_of(people, texts, length), self._is_kept(texts, length)
            broken = people.named_in([each.text for each in batch.unreadable], self.search.identifiers)
            tally.rows += length
            tally.due += int((theirs & ~kept).sum() + broken.sum())
            tally.kept += int((theirs & kept).sum())
            tally.unidentifiable += int(known.unidentifiable(texts, length).sum())
            tally.note_fields(self.removal.fields, texts)
        return tally

    @property
    def _known_kinds(self) -> Search:
        """The search, narrowed to the kinds of identifier that the person is known by."""
        return self.search.narrowed_to(kinds_in(self.context.digests))

    def _doubt(self, tally: _Tally) -> str | None:
        """Why it may have rows of the person, though none was found."""
        duty = self.reached.declared.duty
        if not tally.rows:
            return None
        if not self._known_kinds.identifiers:
            kinds = " or ".join(sorted({each.kind for each in self.search.identifiers}))
            return f"no {kinds} of the person is known"
        if missing := list(filter(tally.lacks, self.search.fields)):
            return f"it has no column {' or '.join(map(repr, missing))}"
        if duty and tally.kept and tally.lacks(duty.column):
            return f"it has no column {duty.column!r}, which tells how long a row must be kept"
        return (
            f"rows whose identifiers are redacted or left out: {tally.unidentifiable:,}"
            if tally.unidentifiable
            else None
        )


@dataclass(frozen=True, kw_only=True)
class QuarantinePlace(StorePlace):
    """An envelope stays, so that its row is still accounted for. It loses its payload and its cursor."""

    def erase(self) -> int | None:
        if not self._changes:
            return None
        with pipelines_locked(self.store.pipelines, fences=True) as held:
            names = {job.name for job, _ in held}
            return sum(
                empty_envelopes(
                    job, commits, partial(self._picks, job, names - {job.name}), Closure.ERASED, ("payload", "cursor")
                )
                for job, commits in held
            )

    def _picks(self, job: Job, others: set[str], envelopes: pa.RecordBatch) -> pa.BooleanArray:
        is_due = self._is_due(as_texts(envelopes, self.search.fields.__contains__), len(envelopes))
        if job.partition:
            return pc.and_(pa.array(is_due), job.dlq_reader.is_own(envelopes))
        return pc.and_not(pa.array(is_due), pc.is_in(envelopes["pipeline"], pa.array(others, pa.string())))


@dataclass(frozen=True, kw_only=True)
class HistoryPlace(Place):
    """A table's old snapshots. They cannot be acknowledged, and wait until their files are gone."""

    of: StorePlace

    @property
    def opens(self) -> DataStore:
        return self.of.store

    def look(self) -> Finding:
        store = self.of.store
        remover = remover_of(store.system, source) if (source := store.source()) else None
        if rows := remover.in_history(self.of.removal) if isinstance(remover, History) else 0:
            cure = "old files have the person. Wait for their snapshots to expire, or run with --purge"
            return Finding(Status.WAITING, rows, cure)
        return Finding(Status.VERIFIED, 0, self.reason)
