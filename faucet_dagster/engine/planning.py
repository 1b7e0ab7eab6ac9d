"""Plans a run: it looks at the input, refuses what must not run, and binds the stages to the input's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from faucet_dagster.connectors.once import OnceSource
from faucet_dagster.connectors.protocol import WriteMode
from faucet_dagster.core.batch import Batch
from faucet_dagster.core.errors import AbortError, RunError
from faucet_dagster.core.sql.evaluate import SqlSession
from faucet_dagster.engine.edges import InputOrigins, column_edges
from faucet_dagster.engine.increments.feed import Feed
from faucet_dagster.engine.input.reading import Reading, read_input
from faucet_dagster.engine.input.running_survey import RunningSurvey, refuse_unread_cursors
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.pending_drift import with_pending
from faucet_dagster.engine.run_record import RunRecord
from faucet_dagster.engine.slicing import filtering_by_partition, within
from faucet_dagster.engine.stages import Stages, bind_stages
from faucet_dagster.engine.state.models import State
from faucet_dagster.guardrails.drift.config import OnDrift


@dataclass(frozen=True, repr=False)
class RunPlan:
    """`held` are the target's rows under a legal hold, which a replace must carry over."""

    reading: Reading
    stages: Stages
    held: Sequence[pa.RecordBatch]


class Planner:
    """Opens the feed, and makes the first `plan`. What it finds goes in the record, so a refused run reports it too."""

    def __init__(self, job: Job, run_id: str, feed: Feed, state: State, record: RunRecord, sql: SqlSession) -> None:
        self._job = job
        self._state = state
        self._record = record
        self._sql = sql
        self._reader = feed.open()
        self.plan = self._first_plan(run_id, feed)
        has_unseen_records = feed.head and not feed.head.is_all
        self._survey = RunningSurvey(self.plan.reading.inspection) if has_unseen_records else None

    @property
    def may_replan(self) -> bool:
        """True for an input that is read once, and is longer than the records that the first plan has seen."""
        return self._survey is not None

    def replan_for(self, batch: Batch) -> bool:
        """Looks at the next batch, and says whether the plan had to change for it."""
        if isinstance(self._job.ends.source, OnceSource):
            refuse_unread_cursors(batch, self._job.config)
        if reading := self._survey and self._survey.after(batch):
            self.plan = self._plan_for(reading)
        return reading is not None

    def _first_plan(self, run_id: str, feed: Feed) -> RunPlan:
        """An input that is read once may show a column that the pipeline needs only further on."""
        while True:
            try:
                return self._plan_for(read_input(self._job.config, self._reader, self._state, run_id))
            except RunError as error:
                if error.retryable or not (feed.head and feed.head.hold_more()):
                    raise
                self._record.quality.unbound.clear()

    def _plan_for(self, reading: Reading) -> RunPlan:
        job, record = self._job, self._record
        record.reading = reading
        self._refuse_no_header()
        self._gate_on_drift(reading)
        record.stages = stages = bind_stages(job, reading, self._state, record.quality, self._sql)
        held: Sequence[pa.RecordBatch] = ()
        if erased := job.erased():
            from faucet_dagster.engine.erased import suppressing_in_run

            stages, held = suppressing_in_run(job, erased, stages, has_records=reading.has_records)
        if job.partition and stages.slice:
            held = within(stages.slice, held)
            if job.partition.filters:
                transforms = filtering_by_partition(stages.transforms, stages.trace, stages.slice)
                stages = replace(stages, transforms=transforms)
        proven = job.origins(job.query) if job.query else None
        origins = InputOrigins(job.inputs, proven, [column.name for column in reading.shown])
        record.edges = column_edges(stages.trace, stages.masking, stages.schema.names, origins)
        return RunPlan(reading, stages, held)

    def _refuse_no_header(self) -> None:
        has_no_header = self._reader.schema is not None and not self._reader.schema.names
        if has_no_header and self._state.accepted and self._job.write_mode is WriteMode.REPLACE:
            raise RunError("the input has no header, and would empty the target. Check its export.", at=("source",))

    def _gate_on_drift(self, reading: Reading) -> None:
        job, drift = self._job, reading.drift
        if drift.pending and not job.dry_run and not self._record.rows.read:
            # Kept also if the run stops, so that `drift accept` can take what was reported.
            job.store.save_state(with_pending(self._state, job, reading))
        if drift.findings and job.config.drift.on_drift is OnDrift.FAIL:
            found = "; ".join(map(str, drift.findings))
            cure = "Correct the input, or take the change with: faucet-dagster drift accept FILE"
            raise AbortError(f"the input has drifted: {found}. {cure}", at=("drift", "on_drift"))
