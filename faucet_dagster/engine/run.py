"""One run or replay, from its start to its report."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Protocol, runtime_checkable

from faucet_dagster.core.attribution import current_tag, tagged
from faucet_dagster.core.errors import AbortError, as_faucet_error
from faucet_dagster.engine.attempt import Attempt
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.replay.replaying import ReplayReport, replay, replay_mode
from faucet_dagster.engine.replay.review import EnvelopeFilter
from faucet_dagster.engine.report import Observer, RowCounts, Run, RunReport, Status, Stop


@runtime_checkable
class CommitObserver(Protocol):
    """An observer that is also told of each commit, and so knows what has landed if the run is killed."""

    def committing(self, before: RowCounts) -> None: ...

    def committed(self, rows: RowCounts) -> None: ...


class _Observers:
    """What an observer raises becomes a warning. A dry run tells nobody."""

    def __init__(self, job: Job, observers: Sequence[Observer]) -> None:
        self._job = job
        self._observers = () if job.dry_run else observers
        self._is_committing = False
        self.warnings: list[str] = []

    def tell(self, news: Callable[[Observer], None]) -> None:
        for observer in self._observers:
            try:
                news(observer)
            except Exception as error:
                self.warnings.append(self._job.explain(as_faucet_error(error)))

    def committing(self, before: RowCounts) -> None:
        self._is_committing = True
        self.tell(lambda each: each.committing(before) if isinstance(each, CommitObserver) else None)

    def reading_on(self, committed: RowCounts) -> None:
        if self._is_committing:
            self._is_committing = False
            self.tell(lambda each: each.committed(committed) if isinstance(each, CommitObserver) else None)


def run(job: Job, observers: Sequence[Observer], on_read: Callable[[int], None]) -> RunReport:
    """Whatever stops the run is in the report. Only an interrupt is raised, after the clean-up and the report."""

    def reading(rows: int) -> None:
        watchers.reading_on(attempt.record.rows)
        on_read(rows)

    def committing() -> None:
        watchers.committing(attempt.record.rows)

    started, watchers = _start(job), _Observers(job, observers)
    watchers.tell(lambda observer: observer.started(started))
    attempt = Attempt(replace(job, before_commit=committing), started, reading)
    interrupt = None
    try:
        with tagged(replace(current_tag(), run=started.run_id)):
            attempt.execute()
    except BaseException as error:
        attempt.record.error = as_faucet_error(error)
        interrupt = None if isinstance(error, Exception) else error
    report = attempt.record.report(job, started, watchers.warnings)
    watchers.tell(lambda observer: observer.finished(report))
    if interrupt:
        raise interrupt
    return replace(report, warnings=tuple(dict.fromkeys([*report.warnings, *watchers.warnings])))


def run_replay(
    job: Job, chosen: EnvelopeFilter, observers: Sequence[Observer], warn: Callable[[str], None]
) -> ReplayReport:
    """To its observers it is a run from the DLQ into the target, which read the envelopes that it closed."""
    started, watchers = _start_replay(job), _Observers(job, observers)
    watchers.tell(lambda observer: observer.started(started))
    status, rows, stop = Status.SUCCEEDED, RowCounts(), None
    try:
        with tagged(replace(current_tag(), run=started.run_id)):
            done = replay(replace(job, before_commit=lambda: watchers.committing(RowCounts())), chosen)
        rows = done.rows
        return done
    except BaseException as error:
        status = Status.ABORTED if isinstance(error, AbortError) else Status.FAILED
        stop = Stop(job.explain(as_faucet_error(error)))
        raise
    finally:
        report = RunReport(**vars(started), status=status, ended_at=datetime.now(UTC), rows=rows, checks=(), stop=stop)
        watchers.tell(lambda observer: observer.finished(report))
        for warning in dict.fromkeys(watchers.warnings):
            warn(warning)


def _start(job: Job) -> Run:
    return Run(
        pipeline=job.name,
        run_id=str(uuid.uuid4()),
        started_at=datetime.now(UTC),
        dry_run=job.dry_run,
        write_mode=job.write_mode,
        inputs=job.inputs,
        target=job.target,
        quarantine=job.ends.dlq.dataset if job.ends.dlq else None,
        input_signature=job.ends.source.signature(),
        partition=job.partition.key if job.partition else None,
    )


def _start_replay(job: Job) -> Run:
    return Run(
        pipeline=f"{job.name}.replay",
        run_id=str(uuid.uuid4()),
        started_at=datetime.now(UTC),
        dry_run=job.dry_run,
        write_mode=replay_mode(job),
        inputs=(job.dlq_reader.dlq.dataset,),
        target=job.target,
        quarantine=None,
        input_signature=None,
        partition=job.partition.key if job.partition else None,
    )
