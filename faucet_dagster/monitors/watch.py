"""One pass of the monitors over a project's datasets."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

import msgspec
import pyarrow as pa

from faucet_dagster.core.attribution import tagged
from faucet_dagster.core.config import as_list
from faucet_dagster.core.errors import ConfigError, FaucetError, RunError, as_faucet_error, nearest, suggestion
from faucet_dagster.core.filesystem import locked
from faucet_dagster.core.identity import full_name
from faucet_dagster.core.names import fold
from faucet_dagster.core.times import zoned
from faucet_dagster.guardrails.masking.presence import refuse_personal_names
from faucet_dagster.ledger.tables.observations import Observation
from faucet_dagster.ledger.tables.quality import QualityResult
from faucet_dagster.ledger.tables.shapes import SchemaVersion
from faucet_dagster.metrics.monitored import record_monitoring
from faucet_dagster.monitors.checks import Outcome, quality_row, score
from faucet_dagster.monitors.findings import Findings
from faucet_dagster.monitors.kinds import STAGE, Monitor
from faucet_dagster.monitors.open_findings import newest_verdicts, open_breaks, rows_of, unaccepted
from faucet_dagster.monitors.personal_columns import PersonalColumns
from faucet_dagster.monitors.profile import Window, measure
from faucet_dagster.monitors.schema import watch_schema
from faucet_dagster.monitors.table_access import TableAccess
from faucet_dagster.monitors.volume import DAY, HISTORY, Volume
from faucet_dagster.monitors.watched import Watched, is_enabled, picked, watched_in
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.attributing import store_tag
from faucet_dagster.project.runs.metering import push_dataset

_YEARS = range(1900, 9000)


def monitor(
    estate: Estate,
    *,
    datasets: str | Collection[str] = (),
    only: str | Collection[str] = (),
    as_of: datetime | None = None,
) -> list[Findings]:
    """Measure every dataset, or those that are named, and record what is new. `only` picks from `volume`, `schema` and
    `checks`, and an `as_of` with no zone is in UTC. Returns each dataset's `label`, `observations`, `anomalies`,
    `drift`, `breaks` and `quality`. One that cannot be read has `errors`, and stops no other. Raises `ConfigError` for
    an unknown name.
    """
    kinds = list(map(_monitor_named, as_list(only) or Monitor))
    if as_of is not None and as_of.year not in _YEARS:
        raise ConfigError(f"give a time from the year {_YEARS[0]} to {_YEARS[-1]}.")
    monitoring = Monitoring(estate)
    watched = watched_in(estate, monitoring.pipelines)
    chosen = {each.label: each for each in (picked(watched, name) for name in as_list(datasets))}.values() or watched
    found = [monitoring.watch(each, kinds, as_of) for each in chosen]
    return found if datasets else [*found, *_out_of_reach(estate, watched)]


@dataclass(frozen=True)
class Monitoring:
    """What the datasets of one pass share."""

    estate: Estate

    @cached_property
    def pipelines(self) -> list[Pipeline]:
        return find_pipelines(self.estate.folder)

    @cached_property
    def personal_columns(self) -> PersonalColumns:
        return PersonalColumns(self.estate, self.pipelines)

    def watch(self, watched: Watched, only: Collection[Monitor], as_of: datetime | None = None) -> Findings:
        """Monitors one dataset, and raises nothing. Passes take turns, so that neither records what another has."""
        digest = hashlib.sha256(full_name(watched.store.dataset).encode()).hexdigest()[:16]
        turn = self.estate.home / f"monitors{self.estate.ledger.suffix}" / digest
        found = Findings(watched.label, watched.store.dataset)
        try:
            turn.mkdir(parents=True, exist_ok=True)
            with locked(turn), tagged(store_tag(self.estate, watched.store, "monitor")), ExitStack() as stack:
                now = as_of or datetime.now(UTC)
                now = zoned(now).astimezone(UTC)
                found = _DatasetPass(self.estate, watched, self.personal_columns, now).run(found, only, stack)
            if (found.observations, found.drift, found.quality) != (None, None, None):
                found = _exported(self.estate, watched, found)
        except Exception as error:
            return _with_error(found, error)
        return found


@dataclass(frozen=True)
class _DatasetPass:
    estate: Estate
    watched: Watched
    personal_columns: PersonalColumns
    now: datetime

    def run(self, found: Findings, only: Collection[Monitor], stack: ExitStack) -> Findings:
        steps = {Monitor.SCHEMA: self._schema, Monitor.VOLUME: self._volume, Monitor.CHECKS: self._checks}
        wanted = [each for each in steps if each in only and (each is not Monitor.CHECKS or self.watched.checks)]
        try:
            access = self._opened(stack) if wanted else None
        except Exception as error:
            return self._unreachable(found, as_faucet_error(error), wanted)
        if access is None:
            return replace(found, skipped="it has not been loaded yet" if wanted else "it has no checks")
        for each in wanted:
            try:
                found = steps[each](access, found)
            except Exception as error:
                found = _with_error(found, error)
        return found

    def _opened(self, stack: ExitStack) -> TableAccess | None:
        store = self.watched.store
        if (source := store.source()) is None:
            if self.estate.ledger.rows(SchemaVersion, rows_of(store.dataset)):
                raise RunError("it was there, and is gone now. Restore it, or run its pipeline with --full-refresh.")
            return None
        access = TableAccess(source, self.personal_columns.detectors(store), stack)
        refuse_personal_names(access.table.schema.names)
        return access

    def _unreachable(self, found: Findings, error: FaucetError, wanted: Collection[Monitor]) -> Findings:
        found = replace(found, errors=(error.message,))
        if Monitor.CHECKS not in wanted:
            return found
        return self._scored(found, {each.check.name: Outcome.unevaluated(each, error) for each in self.watched.checks})

    def _schema(self, access: TableAccess, found: Findings) -> Findings:
        ledger, dataset = self.estate.ledger, self.watched.store.dataset
        drift = watch_schema(ledger, dataset, access.identified_schema, self.now)
        return replace(found, drift=drift, breaks=open_breaks(ledger, dataset))

    def _volume(self, access: TableAccess, found: Findings) -> Findings:
        ledger, config, schema = self.estate.ledger, self.watched.config, access.table.schema
        day = (
            self._column(schema, "partition_by", config.partition_by) if config.partition_by and schema.names else None
        )
        volume = Volume(
            dataset=self.watched.store.dataset,
            now=self.now,
            partition_by=config.partition_by,
            grace=config.grace,
            appends=self.watched.appends,
            limit=self.watched.anomaly_above,
        )
        known = volume.known(ledger.rows(Observation, rows_of(volume.dataset), since=self.now - HISTORY - DAY))
        window = Window(day, volume.first_day(known), self.now)
        left_out = {*map(fold, config.skip_columns), *([fold(day.name)] if day else [])}
        listed = schema if config.columns is None else self._listed(schema, "columns", config.columns)
        columns = [each for each in listed if fold(each.name) not in left_out]
        table = access.table_from(day, window.first) if day else access.table
        profile = measure(table, window, columns, self.personal_columns.of(self.watched.store, schema))
        judged, news = volume.observe(profile, known)
        if news:
            ledger.record(news)
        newest = newest_verdicts([*known, *judged])
        reported = {(row.metric_name, row.partition_date) for row in newest}
        earlier = unaccepted(ledger, (row for row in news if (row.metric_name, row.partition_date) not in reported))
        return replace(found, observations=newest, anomalies=unaccepted(ledger, newest), earlier_anomalies=earlier)

    def _checks(self, access: TableAccess, found: Findings) -> Findings:
        schema, id_columns = access.table.schema, self.watched.config.id_columns
        personal = self.personal_columns.of(self.watched.store, schema)
        found = self._scored(found, score(access, self.watched.checks, self.now, id_columns, personal))
        try:
            self._listed(schema, "id_columns", id_columns)
        except ConfigError as error:
            return _with_error(found, error)
        return found

    def _scored(self, found: Findings, outcomes: dict[str, Outcome]) -> Findings:
        """Scores that have not changed are recorded once a day."""
        ledger, dataset = self.estate.ledger, self.watched.store.dataset
        rows = [quality_row(dataset, each, outcomes[each.check.name], self.now) for each in self.watched.checks]
        midnight = self.now.replace(hour=0, minute=0, second=0, microsecond=0)
        today = ledger.rows(QualityResult, {**rows_of(dataset), "pipeline_stage": [STAGE]}, since=midnight)
        last = max((row.evaluated_at for row in today if row.evaluated_at <= self.now), default=None)
        if last != self.now and {_score_of(row) for row in today if row.evaluated_at == last} != set(
            map(_score_of, rows)
        ):
            ledger.record(rows)
        return replace(found, quality=rows)

    def _listed(self, schema: pa.Schema, key: str, names: Sequence[str]) -> list[pa.Field]:
        return [self._column(schema, key, name) for name in names] if schema.names else []

    def _column(self, schema: pa.Schema, key: str, name: str) -> pa.Field:
        if found := [each for each in schema if fold(each.name) == fold(name)]:
            return found[0]
        message = f"the table has no column '{name}'. {suggestion(name, schema.names) or 'Correct the name.'}"
        raise self.estate.error(("datasets", self.watched.label, "monitor", key), message)


def _monitor_named(name: str) -> Monitor:
    try:
        return Monitor(name)
    except ValueError:
        raise ConfigError(f"there is no monitor '{name}'. {nearest(name, Monitor)}") from None


def _with_error(found: Findings, error: Exception) -> Findings:
    return replace(found, errors=(*found.errors, as_faucet_error(error).message))


def _score_of(row: QualityResult) -> tuple[object, ...]:
    return row.check_name, row.total_record_count, row.failed_record_count, row.threshold, row.check_passed, row.note


def _exported(estate: Estate, watched: Watched, found: Findings) -> Findings:
    """Hands the findings to Prometheus. An anomaly that was accepted raises no alert."""
    observations = found.observations and [
        msgspec.structs.replace(row, anomaly_detected=False, z_score=None)
        if row.anomaly_detected and row not in found.anomalies
        else row
        for row in found.observations
    ]
    record_monitoring(
        estate.home,
        estate.environment.name,
        watched.label,
        watched.owner,
        observations=observations,
        drift=found.drift,
        quality=found.quality,
    )
    try:
        push_dataset(estate, watched.label)
    except FaucetError as error:
        return replace(found, warnings=(error.message,))
    return found


def _out_of_reach(estate: Estate, watched: Sequence[Watched]) -> Iterator[Findings]:
    reached = {each.store.name for each in watched}
    for name, declared in estate.config.datasets.items():
        if name in reached or not is_enabled(estate, declared.monitor):
            continue
        if declared.checks or declared.include or declared.monitor.model_fields_set:
            message = "no pipeline writes this dataset, so it cannot be watched. Add at:, as a source is written."
            yield Findings(name, None, errors=(estate.describe(("datasets", name), message),))
        else:
            yield Findings(name, None, skipped="no pipeline writes it, and it has no at:")
