"""Binds today's stages to envelopes of one treatment, so that their rows go on from where they stopped."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.batch import Batch, CameAs
from faucet_dagster.core.names import fold
from faucet_dagster.core.page import Column, Fault, Page, Reason, Verdict
from faucet_dagster.core.sql.evaluate import SqlSession
from faucet_dagster.core.types import kind
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.core.values.form import Form
from faucet_dagster.core.values.json_text import is_object, unquote
from faucet_dagster.engine.input.reading import Reading, read_input
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.quarantine.payloads import by_treatment, fields_of, restored, widened
from faucet_dagster.engine.quarantine.treatment import Treatment, check_digest
from faucet_dagster.engine.stages import Stages, bind_stages
from faucet_dagster.engine.state.models import State
from faucet_dagster.engine.state_changes import key_fingerprint
from faucet_dagster.guardrails.check import OnFailure
from faucet_dagster.guardrails.drift.config import OnDrift
from faucet_dagster.guardrails.masking.actions import REDACTED
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.guardrails.masking.detectors import has_finding
from faucet_dagster.guardrails.masking.pieces import detector_field
from faucet_dagster.guardrails.masking.replay import Done, scanning_masks, type_when_masked
from faucet_dagster.guardrails.masking.stage import Masking
from faucet_dagster.guardrails.quality.config import RUN_RULES, UNIQUE_RULES, CheckConfig, QualityConfig
from faucet_dagster.guardrails.quality.meaning import subjects
from faucet_dagster.guardrails.quality.stage import Quality
from faucet_dagster.transforms.trace import Traced

OTHER_KEY = "it was masked under another key"
_NEEDS_RAW = "needs the raw value of a column that the envelope holds masked"


class CannotResumeError(Exception):
    """Its text completes "the envelope cannot be replayed, as ..."."""


@dataclass(frozen=True)
class _PayloadColumn:
    type: pa.DataType
    came_as: CameAs
    form: Form
    declared: bool
    fault: Fault
    detectors: Sequence[Detector] = ()

    def read(self, texts: pa.StringArray) -> Column:
        """As in a run, what a detector finds is never read as a number, in which no detector would look."""
        readable = texts
        if self.detectors:
            readable = pc.if_else(has_finding(unquote(texts), self.detectors), f'"{REDACTED}"', texts)
        result = restored(readable, self.type, self.came_as, self.form, declared=self.declared)
        return Column(result.values, texts, CameAs.JSON, self.form, Verdict.of_misfits(self.fault, result.misfit))


@dataclass(frozen=True)
class Resumed:
    """`final` has the checks that cannot be judged again, each with why: a row that failed one stays out."""

    stages: Stages
    columns: Mapping[str, _PayloadColumn]
    final: Mapping[str, str]
    ignores_others: bool

    def page(self, payloads: pa.StringArray, positions: pa.Int64Array) -> Page:
        fields, absent = fields_of(payloads), pa.nulls(len(payloads), pa.string())
        return Page(positions, {name: each.read(fields.get(fold(name), absent)) for name, each in self.columns.items()})

    def obstacles(self, envelopes: pa.RecordBatch) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        """Each reason for which some of these envelopes cannot be replayed, with those that it holds for."""
        failed = pc.binary_join_element_wise("", pc.binary_join(envelopes["checks"], " "), "", " ")
        for name, why in self.final.items():
            yield f"it failed {name}, {why}", flags(pc.match_substring(failed, f" {name} "))
        known = set(map(fold, self.columns))
        for name, texts in () if self.ignores_others else fields_of(envelopes["payload"].storage).items():
            if name not in known:
                yield f"it has a value in '{name}', which the input no longer has", flags(texts.is_valid())


class _LastInput:
    """Stands for the input as the last good run read it, with one row of nulls."""

    def __init__(self, last_read: pa.Schema) -> None:
        self.schema = pa.schema((column.name, column.type) for column in last_read)

    def batches(self, run_id: str) -> Iterator[Batch]:
        yield Batch(pa.record_batch([pa.nulls(1, column.type) for column in self.schema], self.schema))

    def detected(self) -> Mapping[str, str]:
        return {}


class Resuming:
    """`stages` are today's, for the input as the last good run read it, widened as a run would be for `envelopes`."""

    def __init__(
        self,
        job: Job,
        state: State,
        envelopes: Iterable[pa.RecordBatch],
        session: SqlSession,
        new_file: Callable[[], Path],
    ) -> None:
        if job.config.drift.on_drift is OnDrift.FAIL:  # What would abort a run only keeps its row out here.
            drift = job.config.drift.model_copy(update={"on_drift": OnDrift.QUARANTINE})
            job = replace(job, config=job.config.model_copy(update={"drift": drift}))
        self._job = job
        self._state = state.model_copy(update={"vetted": None})
        self._session = session
        self._new_file = new_file
        last_read = state.last_read or pa.schema([])
        self._came_as = {fold(column.name): CameAs.of(column) for column in last_read}
        self._plan(last_read)
        if wider := self._wider_types(envelopes):
            self._plan(pa.schema(each.with_type(wider.get(fold(each.name), each.type)) for each in last_read))

    def of(self, treatment: Treatment) -> Resumed:
        config, trace = self._job.config, self.stages.trace
        if self._state.last_read is None:
            raise CannotResumeError("the pipeline's state is lost, and only a run can learn the input's types again")
        self._refuse_other_pipeline(treatment)
        stage = trace.stages[len(treatment.transforms)]
        for value in trace.computed_from[stage.reads :]:
            if (place := treatment.place_of(value, trace)) and treatment.masks_at(place):
                raise CannotResumeError(f"a transform {_NEEDS_RAW}")
        places = {name: place for name, value in trace.outputs.items() if (place := treatment.place_of(value, trace))}
        done = {name: treatment.masks_at(place) for name, place in places.items()}
        if any(done[name] and trace.outputs[name].casts != stage.columns[at[0]].casts for name, at in places.items()):
            raise CannotResumeError(f"a cast {_NEEDS_RAW}")
        masking = self._masking(treatment, done)
        for name in sorted(masking.scanned_inputs):
            if treatment.place_of(trace.inputs[name], trace) != (name,):
                raise CannotResumeError(
                    f"it has text that is computed from '{name}', and cannot be masked without that"
                )
        checks, final = self._checks(
            treatment, {name for name in done if done[name] or scanning_masks(treatment.masks)}
        )
        stages = self._bound(checks)
        stages = replace(stages, masking=masking, transforms=stages.transforms.after(stage.steps))
        columns = {name: self._column(name, value, treatment) for name, value in stage.columns.items()}
        return Resumed(stages, columns, final, ignores_others=config.drift.on_drift is OnDrift.IGNORE)

    def _masking(self, treatment: Treatment, done: Mapping[str, Done]) -> Masking:
        """Computed text is not spared a newer detector's look at what it was computed from."""
        config, scanned = self._job.config.masking, scanning_masks(treatment.masks)
        coverage = Coverage(config, self.stages.trace)
        masking = Masking(config, coverage, unvetted=(), used=(), key=self.stages.key)
        if masking.scanned_inputs and not scanning_masks(masking.output_masks).keys() <= scanned.keys():
            outputs = coverage.trace.outputs
            computed = {
                name for name in done if outputs[name].origin.expression and not coverage.mask_of(outputs[name])
            }
            if computed and (scanned or any(done[name] for name in computed)):
                raise CannotResumeError(f"a newer rule for its computed text {_NEEDS_RAW}")
            done = {name: masks for name, masks in done.items() if name not in computed}
        if not masking.spare(done, scanned):
            raise CannotResumeError("it was masked otherwise than today's rules ask")
        return masking

    def _plan(self, columns: pa.Schema) -> None:
        state = self._state
        self._reading: Reading = read_input(self._job.config, _LastInput(columns), state, "", state.masked_fields_seen)
        self.stages: Stages = self._bound(())

    def _wider_types(self, batches: Iterable[pa.RecordBatch]) -> dict[str, pa.DataType]:
        """By the input's folded names. Whether a column may widen is for the contract and the drift policy to say."""
        wider: dict[str, pa.DataType] = {}
        for envelopes in batches:
            envelopes = envelopes.filter(is_object(envelopes["payload"].storage).fill_null(False))
            for treatment, rows in by_treatment(envelopes):
                if not treatment.leads_to(self._job.written.transforms):
                    continue
                fields = fields_of(envelopes["payload"].storage.filter(rows))
                for name, value in self.stages.trace.stages[len(treatment.transforms)].columns.items():
                    if _is_as_read(value) and fold(name) in fields and not treatment.masks_at((name,)):
                        column, origin = self._column(name, value, treatment), fold(value.origin.name)
                        so_far = wider.get(origin, column.type)
                        if (needed := widened(fields[fold(name)], so_far, column.came_as, column.form)) != so_far:
                            wider[origin] = needed
        return wider

    def _refuse_other_pipeline(self, treatment: Treatment) -> None:
        today = key_fingerprint(self._job.config)
        if any(mask.is_digest for mask in treatment.masks.values()) and today and treatment.key_fingerprint != today:
            raise CannotResumeError(OTHER_KEY)
        if today and self._state.key_fingerprint not in (None, today):
            raise CannotResumeError("the target's rows were masked under another key")
        if not treatment.leads_to(self._job.written.transforms):
            raise CannotResumeError("it went through transforms that have been changed since")
        used = set(map(fold, self.stages.trace.inputs)) - set(map(fold, self.stages.unused))
        for name in treatment.omitted:
            if fold(name) in used:
                raise CannotResumeError(f"it lacks '{name}', which nothing used at the time")

    def _checks(self, treatment: Treatment, masked: set[str]) -> tuple[tuple[CheckConfig, ...], dict[str, str]]:
        """Those to judge by, and those whose first verdict stands."""
        checks, final = [], {}
        for check, written in zip(self._job.config.quality.checks, self._job.written.quality.checks, strict=True):
            if check.on_failure is OnFailure.WARN or check.rule.name in RUN_RULES:
                continue
            name, looks_at = check.check.name, {path[0] for path, _ in subjects(check, self.stages.trace.outputs)}
            if check.rule.name in UNIQUE_RULES:
                final[name] = "which cannot be judged without the rest of its run"
            elif check.before_masking and looks_at & masked:
                if check_digest(written) not in treatment.judged:
                    raise CannotResumeError(f"the check {name}, as it is now, {_NEEDS_RAW}")
                final[name] = "which needs the raw value"
            else:
                checks.append(check)
        return tuple(checks), final

    def _bound(self, checks: tuple[CheckConfig, ...]) -> Stages:
        config = self._job.config.model_copy(update={"quality": QualityConfig.model_construct(checks=checks)})
        quality = Quality(self._session, self._new_file)
        return bind_stages(replace(self._job, config=config), self._reading, self._state, quality, self._session)

    def _column(self, name: str, value: Traced, treatment: Treatment) -> _PayloadColumn:
        masking = self._job.config.masking
        rules = masking.rules if masking and scanning_masks(treatment.masks) else ()
        arrow_type = type_when_masked(name, value.type, treatment.masks_at((name,)), rules)
        fault = Fault(Reason.DRIFT, "type_mismatch", f"'{name}' is not of its type")
        read = next((each for each in self._reading.types.columns if each.name == value.origin.name), None)
        if read is None or not _is_as_read(value):
            return _PayloadColumn(arrow_type, CameAs.JSON, Form(), bool(value.casts), fault)
        kept = self._state.accepted.form_of(read.name) if self._state.accepted else Form()
        form = kept if len(kept.several()) == 1 else Form()
        came_as = self._came_as.get(fold(read.name), CameAs.JSON)
        is_inferred = came_as is CameAs.TEXT and not read.need.declared and kind(arrow_type) != "string"
        detectors = self._reading.types.detectors if is_inferred and () not in read.need.untyped else ()
        newer = [detector for detector in detectors if detector_field(detector) not in treatment.fields]
        return _PayloadColumn(arrow_type, came_as, form, read.need.declared is not None, read.fault, newer)


def _is_as_read(value: Traced) -> bool:
    return value.origin.expression is None and not value.casts and not value.path
