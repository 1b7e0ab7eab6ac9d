"""The work of one run: it plans the stages, and then governs and commits a stretch of the input at a time."""

from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

from faucet_dagster.core.errors import AbortError, RunError
from faucet_dagster.core.sql.evaluate import SqlSession
from faucet_dagster.engine import partitioned, state_changes
from faucet_dagster.engine.commit import Commits
from faucet_dagster.engine.delivery.growth import GrowingDelivery
from faucet_dagster.engine.delivery.quarantining import Quarantine
from faucet_dagster.engine.delivery.staging import Delivery
from faucet_dagster.engine.delivery.target import Target
from faucet_dagster.engine.gates import first_refusal
from faucet_dagster.engine.increments.feed import Feed
from faucet_dagster.engine.input.feeding import feed_of
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.loop import govern
from faucet_dagster.engine.planning import Planner
from faucet_dagster.engine.progress import Progress
from faucet_dagster.engine.replay.retention import expire_payloads
from faucet_dagster.engine.report import RowCounts, Run
from faucet_dagster.engine.run_record import RunRecord
from faucet_dagster.engine.scratch import Scratch
from faucet_dagster.engine.state.models import State
from faucet_dagster.guardrails.contract.versions import refuse_breaking_change
from faucet_dagster.guardrails.quality.stage import Quality
from faucet_dagster.guardrails.tally import Tally


class Attempt:
    """`record` has what the run has found out so far, also after `execute` has raised."""

    def __init__(self, job: Job, run: Run, on_read: Callable[[int], None]) -> None:
        self._job = job
        self._run = run
        self._sql = SqlSession()
        self._scratch = Scratch(None if job.dry_run else job.store.scratch)
        self.record = RunRecord(
            Tally(job.written.checks), Quality(self._sql, self._scratch.new_file), Progress(on_read)
        )

    def execute(self) -> None:
        job, record, run_id = self._job, self.record, self._run.run_id
        with Commits.of(job) as commits, closing(self._scratch), closing(self._sql):
            record.state = state = partitioned.starting_state(job, commits.state)
            refuse_breaking_change(state.contract, job.written.contract)
            state_changes.refuse_other_key(job, state)
            if job.full_refresh:
                state = state.model_copy(update={"accepted": None, "bookmark": None})
            with closing(feed_of(job, run_id, state.bookmark)) as feed:
                record.feed = feed
                planner = Planner(job, run_id, feed, state, record, self._sql)
                feed.merge_by(planner.plan.stages.key_inputs)
                load = _Load(job, self._run, record, state, feed, planner, self._scratch)
                while not record.committed:
                    load.commit_stretch(commits)
            if not job.dry_run:
                partitioned.share(job, record.state, commits.state, record.rows.written if job.is_usual else None)
                expire_payloads(job, commits)


class _Load:
    """Takes a planned run's records through the loop, and commits them. `before` is the state that it starts from."""

    def __init__(
        self, job: Job, run: Run, record: RunRecord, before: State, feed: Feed, planner: Planner, scratch: Scratch
    ) -> None:
        self._job = job
        self._run = run
        self._record = record
        self._before = before
        self._feed = feed
        self._planner = planner
        stages, has_records = planner.plan.stages, planner.plan.reading.has_records
        dlq_state = state_changes.dlq_state_for_run(before, job, stages.key if has_records else None)
        delivery = GrowingDelivery if planner.may_replan else Delivery
        self._delivery = delivery(job, run.run_id, stages, dlq_state, scratch.new_file)

    def commit_stretch(self, commits: Commits) -> None:
        """Up to the input's end, or to the first checkpoint at which no gate says no."""
        job, record, feed, delivery = self._job, self._record, self._feed, self._delivery
        commit, rows, quarantined = "", record.rows, record.quarantined
        try:
            with commits.next() as commit:
                with delivery.target(commit, job.write_mode) as target, delivery.quarantine(commit, quarantined) as dlq:
                    self._govern_to_checkpoint(target, dlq)
                    while not feed.is_done and (not feed.increment.can_pause or self._refusal(target, dlq)):
                        self._govern_to_checkpoint(target, dlq)
                    feed.pause()
                    self._prepare(target, dlq)
                    delivery.supersede(target)
                rows, quarantined = _balanced(record, target, dlq), dlq.so_far
                commits.publish(commit, self._state_after(rows))
                if not job.dry_run:
                    feed.committed()
        finally:
            if commits.state.commit == commit:
                record.rows, record.quarantined, record.committed = rows, quarantined, feed.is_done

    def _govern_to_checkpoint(self, target: Target, dlq: Quarantine) -> None:
        job, record, planner, start = self._job, self._record, self._planner, self._feed.taken
        batches = self._feed.take(job.checkpoint_every, partial(self._count_outdated, target))
        for batch in planner.plan.reading.types.gathered(batches):
            if planner.replan_for(batch):
                self._delivery.go_on_with(planner.plan.stages, dlq)
            pages = planner.plan.reading.types.pages([batch], job.config.page_size, start)
            govern(pages, planner.plan.stages, record.tally, target, dlq, record.progress)
            start += len(batch)

    def _count_outdated(self, target: Target, records: int) -> None:
        """They are never staged, and so end as deduplicated."""
        self._record.progress.read += records
        target.good += records

    def _prepare(self, target: Target, dlq: Quarantine) -> None:
        """The gates are asked again after the target, since the rows that it refuses are bad rows too."""
        if not self._refusal(target, dlq):
            target.prepare(dlq, self._planner.plan.held)
        if refusal := self._refusal(target, dlq):
            raise refusal
        dlq.prepare()

    def _refusal(self, target: Target, dlq: Quarantine) -> AbortError | None:
        record = self._record
        checks = record.tally.results(record.quality, read_all=True)
        return first_refusal(
            self._job, checks, dlq.so_far, read=record.progress.read, good=target.good - target.refused
        )

    def _state_after(self, rows: RowCounts) -> State:
        job, record, feed, plan = self._job, self._record, self._feed, self._planner.plan
        bookmark = feed.increment.bookmark(at_end=feed.at_end)
        state = state_changes.after_reading(self._before, job, plan.reading, plan.stages.trace)
        state = state.model_copy(update={"bookmark": bookmark, "envelopes": self._delivery.dlq_state})
        state = state_changes.with_key(state, job.config, [plan.stages.masking])
        if not feed.is_done:
            return state
        state = state_changes.after_success(state, job, self._run, rows.written, datetime.now(UTC))
        checks = record.tally.results(record.quality, read_all=True)
        return state_changes.with_outline(state, job, plan.stages, checks, rows)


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
