"""Sends open envelopes through today's checks, and into the target.

The rows and the closing of their envelopes are one commit, so none is written twice.
"""

import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.connectors.protocol import WriteMode, overtaken
from faucet_dagster.core.sql.evaluate import SqlSession
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.core.values.json_text import is_object
from faucet_dagster.engine.commit import Commits
from faucet_dagster.engine.delivery.quarantining import Quarantine, Quarantined
from faucet_dagster.engine.delivery.staging import Delivery, NoStaging
from faucet_dagster.engine.delivery.target import Target
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.loop import govern
from faucet_dagster.engine.progress import Progress
from faucet_dagster.engine.quarantine.dlq_state import Closure
from faucet_dagster.engine.quarantine.envelope import envelope_ids
from faucet_dagster.engine.quarantine.keys import superseded
from faucet_dagster.engine.quarantine.payloads import by_treatment
from faucet_dagster.engine.quarantine.treatment import Treatment
from faucet_dagster.engine.replay.resuming import CannotResumeError, Resumed, Resuming
from faucet_dagster.engine.replay.retention import expire_payloads
from faucet_dagster.engine.replay.review import EnvelopeFilter
from faucet_dagster.engine.report import RowCounts
from faucet_dagster.engine.scratch import Scratch
from faucet_dagster.engine.stages import Stages
from faucet_dagster.engine.state_changes import with_key
from faucet_dagster.guardrails.contract.versions import refuse_breaking_change
from faucet_dagster.guardrails.tally import Tally
from faucet_dagster.guardrails.types.stage import Records

IDS_SHOWN = 10
_IS_TOMBSTONE = "it is a tombstone, which is never replayed. Send it again or delete its row, and then discard it"


@dataclass(frozen=True)
class LeftOpen:
    """Envelopes that stay open for one reason, and the ids of the first ten."""

    why: str
    envelopes: int
    ids: tuple[str, ...]


@dataclass(frozen=True)
class ReplayReport:
    """Each picked envelope is `written`, `filtered`, `suppressed`, `superseded`, or in one of the two lists."""

    pipeline: str
    dry_run: bool
    open: int = 0
    written: int = 0
    filtered: int = 0
    suppressed: int = 0
    superseded: int = 0
    failed_again: Sequence[LeftOpen] = ()
    not_replayable: Sequence[LeftOpen] = ()

    @property
    def rows(self) -> RowCounts:
        """The envelopes that it closed, counted as a run's rows are."""
        closed = self.written + self.filtered + self.suppressed + self.superseded
        return RowCounts(
            closed, self.written, filtered=self.filtered, suppressed=self.suppressed, deduplicated=self.superseded
        )


def replay_mode(job: Job) -> WriteMode:
    """A replay adds to the target, and never replaces it."""
    return WriteMode.MERGE if job.write_mode is WriteMode.MERGE else WriteMode.APPEND


def replay(job: Job, chosen: EnvelopeFilter) -> ReplayReport:
    dlq_reader, scratch = job.dlq_reader, Scratch(None if job.dry_run else job.store.scratch)
    with Commits.of(job) as commits, closing(scratch), closing(SqlSession()) as session:
        expire_payloads(job, commits)
        refuse_breaking_change(commits.state.contract, job.written.contract)
        with closing(dlq_reader.open(commits.state.envelopes)) as opened:
            if next(opened, None) is None:
                return ReplayReport(job.name, job.dry_run)
        return _Replay(job, commits, chosen, scratch, session).execute()


class _Replay:
    """An envelope's place among the open ones is its row's position."""

    def __init__(self, job: Job, commits: Commits, chosen: EnvelopeFilter, scratch: Scratch, sql: SqlSession) -> None:
        self._job = job
        self._commits = commits
        self._chosen = chosen
        self._dlq_state = commits.state.envelopes
        picked = (each.filter(pa.array(chosen.picks(each))) for each in job.dlq_reader.open(self._dlq_state))
        self._resuming = Resuming(job, commits.state, picked, sql, scratch.new_file)
        self._resumed: dict[str, Resumed | str] = {}
        self._delivery = Delivery(job, str(uuid.uuid4()), self._resuming.stages, self._dlq_state, scratch.new_file)
        self._keyed = self._delivery.keyed(job.dlq_reader.open(self._dlq_state))
        self._superseded = superseded(self._keyed, "", ())
        self._passed = np.zeros(len(self._keyed), bool)
        self._suppressing = _suppressor(job, self._resuming.stages)
        self._suppressed = np.zeros(len(self._keyed), bool)
        self._progress = Progress(lambda rows: None)
        self._failed, self._not_replayable = _LeftOpenTally(), _LeftOpenTally()

    def execute(self) -> ReplayReport:
        job, commits = self._job, self._commits
        failures = Quarantine(NoStaging(), self._delivery.envelope_maker(), Quarantined(), self._note_failures)
        with commits.next() as commit:
            with self._delivery.target(commit, replay_mode(job)) as target:
                start = 0
                for envelopes in job.dlq_reader.open(self._dlq_state):
                    if start + len(envelopes) > len(self._keyed):
                        raise overtaken()
                    self._govern(envelopes, np.arange(start, start + len(envelopes)), target, failures)
                    start += len(envelopes)
                target.prepare(failures)
            closed = {Closure.REPLAYED: self._passed & ~self._suppressed, Closure.SUPERSEDED: self._superseded}
            closed |= {Closure.ERASED: self._suppressed} if self._suppressed.any() else {}
            if (self._passed | self._superseded).any():
                state = commits.state.model_copy(update={"envelopes": self._dlq_state.closing(self._keyed, closed)})
                maskings = (each.stages.masking for each in self._resumed.values() if isinstance(each, Resumed))
                commits.publish(commit, with_key(state, job.config, maskings))
        return ReplayReport(
            job.name,
            job.dry_run,
            open=int((~(self._passed | self._superseded)).sum()),
            written=target.staged - target.refused,
            filtered=self._progress.filtered,
            suppressed=self._progress.suppressed,
            superseded=int(self._superseded.sum()) + target.good - target.staged,
            failed_again=self._failed.listed(self._keyed, job.store.suffix),
            not_replayable=self._not_replayable.listed(self._keyed, job.store.suffix),
        )

    def _govern(self, envelopes: pa.RecordBatch, places: NDArray[np.int64], target: Target, out: Quarantine) -> None:
        picked = self._chosen.picks(envelopes) & ~self._superseded[places]
        has_row = flags(is_object(envelopes["payload"].storage))
        is_unread = flags(pc.equal(envelopes["error"].field("kind"), "unreadable"))
        is_tombstone = flags(pc.starts_with(envelopes["payload"].storage, '"')) & ~is_unread
        self._not_replayable.add(_IS_TOMBSTONE, places[picked & is_tombstone])
        self._not_replayable.add("its record could not be parsed", places[picked & ~has_row & ~is_tombstone])
        for treatment, rows in by_treatment(envelopes):
            is_chosen = flags(rows) & picked & has_row
            if not is_chosen.any():
                continue
            resumed, some, at = self._resume(treatment), envelopes.filter(pa.array(is_chosen)), places[is_chosen]
            if isinstance(resumed, str):
                self._not_replayable.add(resumed, at)
                continue
            is_free = np.ones(len(some), bool)
            for why, applies in (*resumed.obstacles(some), *self._key_obstacles(some, at)):
                self._not_replayable.add(why, at[is_free & applies])
                is_free &= ~applies
            self._passed[at[is_free]] = True
            page = resumed.page(some["payload"].storage.filter(pa.array(is_free)), pa.array(at[is_free]))
            govern([Records(page)], resumed.stages, Tally(self._job.config.checks), target, out, self._progress)

    def _resume(self, treatment: Treatment) -> Resumed | str:
        if treatment.text not in self._resumed:
            try:
                self._resumed[treatment.text] = self._with_suppression(self._resuming.of(treatment), treatment)
            except CannotResumeError as why:
                self._resumed[treatment.text] = str(why)
        return self._resumed[treatment.text]

    def _with_suppression(self, resumed: Resumed, treatment: Treatment) -> Resumed:
        if self._suppressing is None:
            return resumed
        stages = self._suppressing(resumed.stages, len(treatment.transforms))

        def suppress(records: Records) -> Records:
            staying = stages.suppress(records)
            self._suppressed[np.setdiff1d(records.page.positions, staying.page.positions)] = True
            return staying

        return replace(resumed, stages=replace(stages, suppress=suppress))

    def _key_obstacles(
        self, envelopes: pa.RecordBatch, places: NDArray[np.int64]
    ) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        if key := self._resuming.stages.key:
            since = self._dlq_state.keyed_since_ms if key == self._dlq_state.key else self._dlq_state.last_ms + 1
            doubt = "so it might overwrite a newer row"
            yield f"it is older than this merge key, {doubt}", flags(pc.less(envelopes["ts_ms"], since))
            yield f"its merge key is null or cannot be told, {doubt}", flags(self._keyed["key"].take(places).is_null())

    def _note_failures(self, envelopes: pa.RecordBatch) -> None:
        places, messages = envelopes["record_index"].to_numpy(), envelopes["error"].field("message")
        self._passed[places] = False
        for message in messages.unique().to_pylist():
            self._failed.add(message, places[flags(pc.equal(messages, message))])


def _suppressor(job: Job, stages: Stages) -> Callable[[Stages, int], Stages] | None:
    """A replay that does not merge only appends, and so changes no held row."""
    if (erased := job.erased()) is None:
        return None
    from faucet_dagster.engine.erased import Held, suppressing

    return partial(suppressing, job, erased, Held.of(job, erased, stages) if stages.key else Held())


class _LeftOpenTally:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, list[int]] = defaultdict(list)

    def add(self, why: str, places: NDArray[np.int64]) -> None:
        if len(places):
            self._counts[why] += len(places)
            self._first[why] = [*self._first[why], *places[:IDS_SHOWN].tolist()][:IDS_SHOWN]

    def listed(self, addresses: pa.RecordBatch, id_suffix: str) -> list[LeftOpen]:
        def ids(why: str) -> tuple[str, ...]:
            first = addresses.take(self._first[why])
            return tuple(envelope_ids(first["run_id"], first["record_index"], id_suffix).to_pylist())

        return [LeftOpen(why, count, ids(why)) for why, count in self._counts.most_common()]
