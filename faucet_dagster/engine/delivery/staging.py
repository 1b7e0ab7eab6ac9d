"""Stages what a run makes for its target and its DLQ, and closes the envelopes that its rows supersede."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from faucet_dagster.connectors.protocol import Load, Refusal, Sink, Staging, WriteMode
from faucet_dagster.core.errors import located
from faucet_dagster.engine.commit import dlq_load, target_load
from faucet_dagster.engine.delivery.good_rows import GoodRows
from faucet_dagster.engine.delivery.quarantining import Quarantine, Quarantined
from faucet_dagster.engine.delivery.target import Target
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.quarantine.dlq_state import Closure, DlqState
from faucet_dagster.engine.quarantine.envelope import ENVELOPE_SCHEMA, EnvelopeMaker
from faucet_dagster.engine.quarantine.keys import KeyReader, joined, superseded
from faucet_dagster.engine.quarantine.treatment import Treatment, check_digest, transform_digest
from faucet_dagster.engine.stages import Stages
from faucet_dagster.engine.state_changes import key_fingerprint
from faucet_dagster.engine.tombstones import for_tombstones


class NoStaging:
    """The staging of a dry run, and of a DLQ that the pipeline does not have."""

    def write(self, rows: pa.RecordBatch) -> None:
        pass

    def prepare(self) -> Sequence[Refusal]:
        return ()


class Delivery:
    """`dlq_state` says which envelopes will be open once all that was staged is committed."""

    def __init__(
        self, job: Job, run_id: str, stages: Stages, dlq_state: DlqState, new_file: Callable[[], Path]
    ) -> None:
        self._job = job
        self._run_id = run_id
        self._stages = stages
        self._new_file = new_file
        self._new_keys: list[pa.RecordBatch] = []
        self._open_keys: pa.RecordBatch | None = None
        self.dlq_state = dlq_state

    def go_on_with(self, stages: Stages, quarantine: Quarantine) -> None:
        """For a run that has been planned again."""
        self._stages = stages
        quarantine.go_on_with(self.envelope_maker())

    def envelope_maker(self) -> EnvelopeMaker:
        job, stages = self._job, self._stages
        return EnvelopeMaker(
            job.name,
            job.store.suffix,
            self._run_id,
            self.dlq_state.earliest_ms,
            finished=self._full_treatment(),
            untransformed=Treatment.of(stages.masking.input_masks, key_fingerprint(job.config), omitted=stages.unused),
            masks=bool(job.config.masking),
        )

    def keyed(self, envelopes: Iterable[pa.RecordBatch]) -> pa.RecordBatch:
        """Each envelope's address, and its merge key if that can be told."""
        job, stages = self._job, self._stages
        types = {name: stages.schema.field(name).type for name in stages.key}
        reader = KeyReader(types, stages.trace, job.written.transforms, job.config.masking, key_fingerprint(job.config))
        return joined(map(reader.keyed, envelopes))

    @contextmanager
    def target(self, commit: str, mode: WriteMode) -> Iterator[Target]:
        job, schema, key = self._job, self._stages.schema, self._stages.key
        # With no rows there is no key to merge on, and nothing to merge.
        mode = WriteMode.APPEND if mode is WriteMode.MERGE and not key else mode
        load = for_tombstones(Load(target_load(commit), schema, mode, key if mode is WriteMode.MERGE else ()), job)
        if mode is WriteMode.REPLACE and job.ends.sink.is_table:
            load = replace(load, slice=self._stages.slice)
        with self._staging("sink", job.ends.sink, load) as staging, ExitStack() as stack:
            keeps_rows = key or (job.ends.sink.is_table and not job.dry_run)
            kept = stack.enter_context(closing(GoodRows(schema, self._new_file, key))) if keeps_rows else None
            yield Target(staging, schema, key, kept, load)

    @contextmanager
    def quarantine(self, commit: str, so_far: Quarantined) -> Iterator[Quarantine]:
        load = Load(dlq_load(commit), ENVELOPE_SCHEMA, WriteMode.APPEND)
        with self._staging("dlq", self._job.ends.dlq, load) as staging:
            yield Quarantine(staging, self.envelope_maker(), so_far, self._note)

    def supersede(self, target: Target) -> None:
        """Closes each envelope whose merge key has come again."""
        job = self._job
        if not (self._stages.key and job.ends.dlq) or job.dry_run:
            return
        if self._open_keys is None:
            self._open_keys = self.keyed(job.dlq_reader.open(self.dlq_state))
        keyed, self._new_keys = joined([self._open_keys, *self._new_keys]), []
        closed = superseded(keyed, self._run_id, target.keys())
        self.dlq_state = self.dlq_state.closing(keyed, {Closure.SUPERSEDED: closed})
        self._open_keys = keyed.filter(pa.array(~closed))

    def _full_treatment(self) -> Treatment:
        written = self._job.written
        return Treatment.of(
            self._stages.masking.output_masks,
            key_fingerprint(self._job.config),
            transforms=tuple(map(transform_digest, written.transforms)),
            judged=tuple(check_digest(check) for check in written.quality.checks if check.before_masking),
        )

    def _note(self, envelopes: pa.RecordBatch) -> None:
        self.dlq_state = self.dlq_state.with_envelopes(envelopes)
        if self._stages.key:
            self._new_keys.append(self.keyed([envelopes]))

    @contextmanager
    def _staging(self, role: str, sink: Sink | None, load: Load) -> Iterator[Staging]:
        with ExitStack() as stack:
            with located(role):
                staging = NoStaging() if self._job.dry_run or sink is None else stack.enter_context(sink.stage(load))
            yield staging
