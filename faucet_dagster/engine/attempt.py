"""The work of one run: it plans the stages, and then governs and commits a stretch of the input at a time."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import pyarrow as pa

from faucet_dagster.connectors.once import OnceSource
from faucet_dagster.connectors.protocol import Reader, WriteMode
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import AbortError, RunError
from faucet_dagster.core.sql.evaluate import SqlSession
from faucet_dagster.engine import partitioned, state_changes
from faucet_dagster.engine.commit import Commits
from faucet_dagster.engine.delivery.growth import GrowingDelivery
from faucet_dagster.engine.delivery.quarantining import Quarantine
from faucet_dagster.engine.delivery.staging import Delivery
from faucet_dagster.engine.delivery.target import Target
from faucet_dagster.engine.edges import InputOrigins, column_edges
from faucet_dagster.engine.gates import refusals
from faucet_dagster.engine.increments.feed import Feed
from faucet_dagster.engine.input.feeding import feed_of
from faucet_dagster.engine.input.reading import Reading, read_input
from faucet_dagster.engine.input.running_survey import RunningSurvey, refuse_unread_cursors
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.loop import govern
from faucet_dagster.engine.progress import Progress
from faucet_dagster.engine.replay.retention import expire_payloads
from faucet_dagster.engine.report import RowCounts, Run
from faucet_dagster.engine.run_record import RunRecord
from faucet_dagster.engine.scratch import Scratch
from faucet_dagster.engine.slicing import filtering_by_partition, within
from faucet_dagster.engine.stages import Stages, bind_stages
from faucet_dagster.engine.state.models import State
from faucet_dagster.guardrails.contract.versions import refuse_breaking_change
from faucet_dagster.guardrails.drift.config import OnDrift
from faucet_dagster.guardrails.quality.stage import Quality
from faucet_dagster.guardrails.tally import Tally


class Attempt:
    _reader: Reader
    _reading: Reading
    _stages: Stages

    def __init__(self, job: Job, run: Run, on_read: Callable[[int], None]) -> None:
        self._job = job
        self._run = run
        self._session = SqlSession()
        self._scratch = Scratch(None if job.dry_run else job.store.scratch)
        quality = Quality(self._session, self._scratch.new_file)
        self.record = RunRecord(Tally(job.written.checks), quality, Progress(on_read))
        self._held: Sequence[pa.RecordBatch] = ()
        self._survey: RunningSurvey | None = None

    def execute(self) -> None:
        job = self._job
        with Commits.of(job) as commits, closing(self._scratch), closing(self._session):
            self.record.state = state = partitioned.starting_state(job, commits.state)
            refuse_breaking_change(state.contract, job.written.contract)
            state_changes.refuse_other_key(job, state)
            if job.full_refresh:
                state = state.model_copy(update={"accepted": None, "bookmark": None})
            with closing(feed_of(job, self._run.run_id, state.bookmark)) as feed:
                self.record.feed = feed
                reading, stages = self._first_plan(feed, state)
                feed.merge_by({root.origin.name for name in stages.key for root in stages.trace.outputs[name].roots()})
                dlq_state = state_changes.dlq_state_for_run(state, job, stages.key if reading.has_records else None)
                self._survey = RunningSurvey(reading.inspection) if feed.head and not feed.head.is_all else None
                deliver = GrowingDelivery if self._survey else Delivery
                delivery = deliver(job, self._run.run_id, stages, dlq_state, self._scratch.new_file)
                while not self.record.committed:
                    self._commit_stretch(commits, feed, delivery, state)
            if not job.dry_run:
                is_usual = job.limit is None and not job.full_refresh
                partitioned.share(job, self.record.state, commits.state, self.record.rows.written if is_usual else None)
                expire_payloads(job, commits)

    def _first_plan(self, feed: Feed, state: State) -> tuple[Reading, Stages]:
        """An input that is read once may show a column that the pipeline needs only further on."""
        self._reader = feed.open()
        while True:
            try:
                self._plan(read_input(self._job.config, self._reader, state, self._run.run_id), state)
                return self._reading, self._stages
            except RunError as error:
                if error.retryable or not (feed.head and feed.head.hold_more()):
                    raise
                self.record.quality.unbound.clear()

    def _keep_up(self, batch: Batch, delivery: Delivery, dlq: Quarantine, state: State) -> None:
        if isinstance(self._job.ends.source, OnceSource):
            refuse_unread_cursors(batch, self._job.config)
        if self._survey and isinstance(delivery, GrowingDelivery) and (reading := self._survey.after(batch)):
            self._plan(reading, state)
            delivery.go_on_with(self._stages, dlq)

    def _plan(self, reading: Reading, state: State) -> None:
        job, record, reader = self._job, self.record, self._reader
        record.reading = reading
        has_no_header = reader.schema is not None and not reader.schema.names
        if has_no_header and state.accepted and job.write_mode is WriteMode.REPLACE:
            raise RunError("the input has no header, and would empty the target. Check its export.", at=("source",))
        if not job.dry_run and reading.drift.pending and not record.rows.read:
            # Kept also if the run stops, so that `drift accept` can take what was reported.
            job.store.save_state(state_changes.with_pending(state, reading.drift))
        if reading.drift.findings and job.config.drift.on_drift is OnDrift.FAIL:
            found = "; ".join(map(str, reading.drift.findings))
            cure = "Correct the input, or take the change with: faucet-dagster drift accept FILE"
            raise AbortError(f"the input has drifted: {found}. {cure}", at=("drift", "on_drift"))
        record.stages = stages = bind_stages(job, reading, state, record.quality, self._session)
        if erased := job.erased():
            from faucet_dagster.engine.erased import suppressing_in_run

            stages, self._held = suppressing_in_run(job, erased, stages, has_records=reading.has_records)
        if job.partition and stages.slice:
            self._held = within(stages.slice, self._held)
            if job.partition.filters:
                stages = replace(
                    stages, transforms=filtering_by_partition(stages.transforms, stages.trace, stages.slice)
                )
        origins = InputOrigins(job.inputs, reader.origins, [column.name for column in reading.shown])
        record.edges = column_edges(stages.trace, stages.masking, stages.schema.names, origins)
        self._reading, self._stages = reading, stages

    def _commit_stretch(self, commits: Commits, feed: Feed, delivery: Delivery, before: State) -> None:
        """Up to the input's end, or to the first checkpoint at which no gate says no."""
        job, record = self._job, self.record
        commit, rows, quarantined = "", record.rows, record.quarantined
        try:
            with commits.next() as commit:
                with delivery.target(commit, job.write_mode) as target, delivery.quarantine(commit, quarantined) as dlq:
                    while True:
                        start = feed.taken
                        batches = feed.take(job.checkpoint_every, partial(self._count_outdated, target))
                        for batch in self._reading.types.gathered(batches):
                            self._keep_up(batch, delivery, dlq, before)
                            pages = self._reading.types.pages([batch], job.config.page_size, start)
                            govern(pages, self._stages, record.tally, target, dlq, record.progress)
                            start += len(batch)
                        if feed.is_done or (feed.increment.can_pause and not self._refusal(target, dlq)):
                            break
                    feed.pause()
                    target.carry_over(self._held)
                    self._prepare(target, dlq)
                    delivery.supersede(target)
                rows, quarantined = _balanced(record, target, dlq), dlq.so_far
                bookmark = feed.increment.bookmark(at_end=feed.at_end)
                learned = state_changes.after_reading(before, job, self._reading, self._stages.trace)
                state = learned.model_copy(update={"bookmark": bookmark, "envelopes": delivery.dlq_state})
                state = state_changes.with_key(state, job.config, [self._stages.masking])
                if feed.is_done:
                    state = state_changes.after_success(state, job, self._run, rows.written, datetime.now(UTC))
                    checks = record.tally.results(record.quality, read_all=True)
                    state = state_changes.with_outline(state, job, self._stages, checks, rows)
                commits.publish(commit, state)
                if not job.dry_run:
                    feed.committed()
        finally:
            if commits.state.commit == commit:
                record.rows, record.quarantined, record.committed = rows, quarantined, feed.is_done

    def _count_outdated(self, target: Target, records: int) -> None:
        """They are never staged, and so end as deduplicated."""
        self.record.progress.read += records
        target.good += records

    def _prepare(self, target: Target, dlq: Quarantine) -> None:
        """The gates are asked again after the target, since the rows that it refuses are bad rows too."""
        if not self._refusal(target, dlq):
            target.prepare(dlq)
        if refusal := self._refusal(target, dlq):
            raise refusal
        dlq.prepare()

    def _refusal(self, target: Target, dlq: Quarantine) -> AbortError | None:
        job, record = self._job, self.record
        checks, good = record.tally.results(record.quality, read_all=True), target.good - target.refused
        return next(refusals(checks, dlq.so_far, job.config.dlq, job.write_mode, record.progress.read, good), None)


def _balanced(record: RunRecord, target: Target, quarantine: Quarantine) -> RowCounts:
    """Each count is taken where its rows end, so a row that got lost on the way shows here, before the commit."""
    rows = RowCounts(
        read=record.progress.read,
        written=record.rows.written + target.staged - target.refused,
        quarantined=quarantine.so_far.by_reason.total(),
        filtered=record.progress.filtered,
        suppressed=record.progress.suppressed,
        deduplicated=record.rows.deduplicated + target.good - target.staged,
    )
    if rows.unsettled:
        raise RunError(f"the rows do not balance ({rows}), so nothing was committed. Please report this as a bug.")
    return rows
