"""What the monitors found that still stands, and how a person accepts it."""

import json
import uuid
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.identity import full_name
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.ledger.ledger import Ledger, Where
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.observations import Level, Observation
from faucet_dagster.ledger.tables.quality import QualityResult
from faucet_dagster.ledger.tables.shapes import SchemaVersion
from faucet_dagster.monitors.kinds import STAGE
from faucet_dagster.monitors.shapes import Shape
from faucet_dagster.monitors.watched import picked, watched_in
from faucet_dagster.project.approvals import current_user
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines

TOPIC = "monitor"
_LOOKED_BACK = timedelta(days=35)


def open_anomalies(ledger: Ledger) -> list[Observation]:
    """The anomalies that no later verdict on their metric has ended, and that nobody has accepted."""
    found = ledger.rows(Observation, {"anomaly_detected": [True]})
    if not found:
        return []
    recent = [each for each in found if each.collected_at >= found[-1].collected_at - _LOOKED_BACK]
    where = {
        "table_name": {each.table_name for each in recent},
        "metric_name": {"row_count", *(each.metric_name for each in recent)},
    }
    rows = ledger.rows(Observation, where, since=recent[0].collected_at)
    return unaccepted(ledger, newest_verdicts(rows))


def unaccepted(ledger: Ledger, observations: Iterable[Observation]) -> list[Observation]:
    anomalies = [each for each in observations if each.anomaly_detected]
    accepted = _accepted(ledger) if anomalies else set()
    return [each for each in anomalies if _anomaly_id(each) not in accepted]


def newest_verdicts(rows: Iterable[Observation]) -> list[Observation]:
    """For each metric that is still measured, its last row on the newest partition that could be judged.

    `rows` are oldest first.
    """
    last = {(_dataset(row), row.metric_name, row.partition_date): row for row in rows}
    newest: dict[tuple[Dataset, str], Observation] = {}
    judged_up_to: dict[Dataset, date] = {}
    for row in sorted(last.values(), key=lambda row: row.partition_date):
        if row.level is not Level.FILLING:
            newest[_dataset(row), row.metric_name] = row
            if row.metric_name == "row_count" and row.metric_value:
                judged_up_to[_dataset(row)] = row.partition_date
    return [
        row
        for (dataset, _), row in newest.items()
        if row.column_name is None or row.partition_date >= judged_up_to.get(dataset, date.min)
    ]


def open_breaks(ledger: Ledger, dataset: Dataset | None = None) -> list[DriftEvent]:
    """The unsafe changes that the monitor saw, and that have been neither undone nor accepted. One for each column."""
    where = rows_of(dataset) if dataset else {}
    unsafe = [each for each in ledger.rows(DriftEvent, {**where, "is_safe": [False]}) if each.run_id is None]
    if not unsafe:
        return []
    accepted = _accepted(ledger)
    unsafe = [each for each in unsafe if each.event_id not in accepted]
    versions = ledger.rows(SchemaVersion, {"table_name": {each.table_name for each in unsafe}}) if unsafe else []
    return _not_undone(unsafe, versions)


def failed_checks(ledger: Ledger) -> list[QualityResult]:
    """The checks of whole tables that did not pass when they were last judged."""
    if not (failed := ledger.rows(QualityResult, {"pipeline_stage": [STAGE], "check_passed": [False]})):
        return []
    where = {"pipeline_stage": [STAGE], "table_name": {each.table_name for each in failed}}
    rows = ledger.rows(QualityResult, where, since=failed[0].evaluated_at)
    return [row for row in {(_dataset(row), row.check_name): row for row in rows}.values() if not row.check_passed]


def accept_findings(
    estate: Estate, name: str, *, reason: str, by: str | None = None
) -> Sequence[DriftEvent | Observation]:
    """Closes a dataset's open breaks and anomalies, and gives them. With none, it records nothing."""
    if not reason.strip():
        raise ConfigError("a decision needs its reason. Give one with --reason.")
    ledger, dataset = estate.ledger, picked(watched_in(estate, find_pipelines(estate.folder)), name).store.dataset
    breaks = open_breaks(ledger, dataset)
    anomalies = [each for each in open_anomalies(ledger) if _dataset(each) == dataset]
    if breaks or anomalies:
        # A break hides the later ones of its column, which are accepted with it.
        columns = {fold(each.column_name) for each in breaks}
        events = ledger.rows(DriftEvent, {**rows_of(dataset), "is_safe": [False]}) if breaks else []
        ids = [*(each.event_id for each in events if fold(each.column_name) in columns), *map(_anomaly_id, anomalies)]
        entry = AuditEntry(
            entry_id=str(uuid.uuid4()),
            action="accept",
            topic=TOPIC,
            subject=full_name(dataset),
            decided_by=(by or current_user()).strip(),
            reason=reason.strip(),
            decided_at=datetime.now(UTC),
            details=json.dumps({"accepted": ids}),
        )
        ledger.record([entry])
    return [*breaks, *anomalies]


def rows_of(dataset: Dataset) -> Where:
    return {"table_namespace": [dataset.namespace], "table_name": [dataset.name]}


def shape_in(version: SchemaVersion) -> Shape:
    types = dict(zip(version.column_names, version.column_types, strict=True))
    return Shape(types, dict(zip(version.column_names, version.field_ids, strict=False)), version.table_uuid)


def _not_undone(unsafe: Sequence[DriftEvent], versions: Sequence[SchemaVersion]) -> list[DriftEvent]:
    """A column that breaks again before it is mended has the one break still."""
    standing = []
    undone_at: dict[tuple[Dataset, str], datetime | None] = {}
    for event in unsafe:
        column = _dataset(event), fold(event.column_name)
        if (until := undone_at.get(column, event.detected_at)) is None or until > event.detected_at:
            continue
        later = (each for each in versions if _dataset(each) == column[0] and each.observed_at > event.detected_at)
        mended = (each.observed_at for each in later if shape_in(each).serves(event.column_name, event.old_type))
        undone_at[column] = next(mended, None)
        if undone_at[column] is None:
            standing.append(event)
    return standing


def _accepted(ledger: Ledger) -> set[str]:
    entries = ledger.rows(AuditEntry, {"topic": [TOPIC], "action": ["accept"]})
    return {each for entry in entries if entry.details for each in json.loads(entry.details)["accepted"]}


def _anomaly_id(row: Observation) -> str:
    """An id that outlasts the next measurement of the same partition."""
    return f"{full_name(_dataset(row))} {row.partition_date} {row.metric_name}"


def _dataset(row: Observation | DriftEvent | SchemaVersion | QualityResult) -> Dataset:
    return Dataset(row.table_namespace, row.table_name)
