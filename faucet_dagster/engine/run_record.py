"""What a run has found out so far. However far it got, a report can be made from this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import pyarrow as pa

from faucet_dagster.core.errors import AbortError, ConfigError, FaucetError, RunError, UnfinishedError
from faucet_dagster.core.lineage import ColumnEdge, Dataset
from faucet_dagster.engine.delivery.quarantining import Quarantined
from faucet_dagster.engine.edges import InputOrigins, column_edges
from faucet_dagster.engine.increments.feed import Feed
from faucet_dagster.engine.input.reading import Reading
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.progress import Progress
from faucet_dagster.engine.report import MaskedField, RowCounts, Run, RunReport, Status, Stop
from faucet_dagster.engine.scoring import Scoring
from faucet_dagster.engine.stages import Stages
from faucet_dagster.engine.state.models import State
from faucet_dagster.engine.state_changes import key_fingerprint
from faucet_dagster.guardrails.contract.unmatched import unmatched_fields
from faucet_dagster.guardrails.masking.actions import NO_KEY
from faucet_dagster.guardrails.quality.stage import Quality
from faucet_dagster.guardrails.sla.judge import SlaResult, judge_rows, judge_staleness
from faucet_dagster.guardrails.tally import Tally


@dataclass
class RunRecord:
    """`state` is as the run found it. `rows` and `quarantined` count what is committed.

    It is `committed` once all of it is, or in a dry run would have been.
    """

    tally: Tally
    quality: Quality
    progress: Progress
    state: State = field(default_factory=State)
    reading: Reading | None = None
    stages: Stages | None = None
    edges: tuple[ColumnEdge, ...] = ()
    feed: Feed | None = None
    rows: RowCounts = field(default_factory=RowCounts)
    quarantined: Quarantined = field(default_factory=Quarantined)
    committed: bool = False
    error: FaucetError | None = None

    def report(self, job: Job, run: Run, warnings: Sequence[str]) -> RunReport:
        # What fails after the commit is only a warning, unless the target's readers do not have the rows yet.
        is_unpublished = isinstance(self.error, UnfinishedError) and self.error.at[:1] == ("sink",)
        error = None if self.committed and not is_unpublished else self.error
        read_all = bool(self.feed and self.feed.is_done)
        results = self.tally.results(self.quality, read_all=read_all)
        checks = tuple(replace(check, note=check.note and job.hide(check.note)) for check in results)
        scoring = Scoring(
            job,
            run,
            self.tally,
            self.quality,
            self.stages,
            settled=self.rows.read,
            succeeded=self.committed,
            read_all=read_all,
        )
        scores, now = tuple(scoring.scores(checks)), datetime.now(UTC)
        shown = self.reading.shown if self.reading else ()
        forms = {f"form of {column.name}": column.form.name for column in shown if column.form.name}
        query = job.query
        if query and job.partition and job.partition.query:
            query = replace(query, sql=job.partition.query)
        return RunReport(
            **vars(run),
            status=Status.ABORTED if isinstance(error, AbortError) else Status.FAILED if error else Status.SUCCEEDED,
            ended_at=now,
            stop=_stop(job, error) if error else None,
            rows=replace(self.rows, read=self.progress.read),
            checks=checks,
            drift=tuple(self.reading.drift.findings) if self.reading else (),
            sla=self._sla(job, now),
            warnings=(*warnings, *map(job.explain, self._warnings(job))),
            quarantined_by_reason=dict(self.quarantined.by_reason),
            quarantine_preview=self.quarantined.preview,
            masked=self._masked(),
            key_fingerprint=key_fingerprint(job.config),
            contract_version=job.written.contract.version if job.written.contract else None,
            detected=(self.feed.detected if self.feed else {}) | forms,
            input_schema=pa.schema([(column.name, column.type) for column in shown]) if self.reading else None,
            output_schema=self.stages.schema if self.stages else None,
            edges=_without_secrets(job, self.edges),
            query=query and replace(query, sql=job.hide(query.sql)),
            query_edges=_without_secrets(job, self._edges_from_input() if query else ()),
            merge_key=self.stages.key if self.stages else (),
            scores=scores,
            max_staleness_secs=job.config.sla.max_staleness_secs,
        )

    def _edges_from_input(self) -> tuple[ColumnEdge, ...]:
        if not (self.reading and self.stages):
            return ()
        origins = InputOrigins([Dataset("", "")], None, [column.name for column in self.reading.shown])
        return column_edges(self.stages.trace, self.stages.masking, self.stages.schema.names, origins)

    def _sla(self, job: Job, now: datetime) -> tuple[SlaResult, ...]:
        results = judge_staleness(job.config.sla, self.state.last_success, now, self.committed)
        if self.committed and job.limit is None:
            # A full refresh is not a usual run, so the baseline has nothing to say of it.
            results += judge_rows(job.config.sla, self.rows.written, () if job.full_refresh else self.state.volumes)
        return tuple(results)

    def _masked(self) -> tuple[MaskedField, ...]:
        replaced = self.stages.masking.values.replaced.items() if self.stages else ()
        return tuple(MaskedField(name, mask.action.value, count) for (name, mask), count in replaced)

    def _warnings(self, job: Job) -> Iterator[FaucetError]:
        if key_fingerprint(job.config) == NO_KEY:
            yield ConfigError(
                "there is no key, so hashes are plain SHA-256 and can be guessed. Add key: ${env:MASK_KEY}",
                at=("masking",),
            )
        before, now = self.state.key_fingerprint, key_fingerprint(job.config)
        if self.committed and before and now and before != now and not job.full_refresh:
            yield ConfigError(
                f"the key has changed (fingerprint {before}, now {now}), so these hashes join no older ones. "
                "If that was not meant, restore the key and run again.",
                at=("masking", "key"),
            )
        for name, error in self.quality.unbound.items():
            yield RunError(f"the check {name} cannot be evaluated: {error.message}", at=error.at)
        if self.feed and self.committed:
            yield from self.feed.increment.warnings()
            yield from self._unmatched_fields(job)
        is_empty = self.reading and not (self.reading.has_records or self.reading.shown)
        if is_empty and not job.config.source.config.is_incremental:
            yield RunError("the input is empty, and names no column.", at=("source",))
        if self.committed and self.error:
            yield RunError(f"the target is committed, and the next run will finish the rest: {self.error.message}")

    def _unmatched_fields(self, job: Job) -> Iterator[FaucetError]:
        if job.written.contract and self.reading and self.reading.has_records and self.stages:
            yield from unmatched_fields(
                job.written.contract,
                {name: value.type for name, value in self.stages.trace.outputs.items()},
                is_sparse=self.reading.is_sparse,
                last_contract=self.state.contract,
                drifted=[name for each in self.reading.drift.findings for name in (each.field, each.old_field) if name],
            )


def _without_secrets(job: Job, edges: Sequence[ColumnEdge]) -> tuple[ColumnEdge, ...]:
    return tuple(replace(edge, expression=job.hide(edge.expression)) for edge in edges)


def _stop(job: Job, error: FaucetError) -> Stop:
    return Stop(job.explain(error), isinstance(error, RunError) and error.retryable, isinstance(error, ConfigError))
