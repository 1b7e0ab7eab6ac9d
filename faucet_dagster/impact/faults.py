"""When a table's columns were bad, as it follows from the ledger's rows."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from itertools import pairwise
from typing import Self

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.engine.state.models import State
from faucet_dagster.guardrails.check import NO_ROWS
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.cases import CaseEvent
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.observations import Observation
from faucet_dagster.ledger.tables.quality import QualityResult
from faucet_dagster.ledger.tables.runs import RunRow

ID_LENGTH = 10
WHOLE_TABLE_PASSED = "the whole table passed the check"
_REMOVED = "the check was removed"
_GONE = "a load no longer showed the change"


class Kind(StrEnum):
    CHECK = "check"
    DRIFT = "drift"
    MONITOR = "monitor"


@dataclass(frozen=True, kw_only=True)
class Fault:
    """With no `columns`, it is in which rows there are. Those of drift are named as the pipeline's input names them.

    `mended_at` is the end of the last good load, if that left the earlier rows in the table.
    """

    id: str
    kind: Kind
    dataset: Dataset
    columns: tuple[str, ...]
    cause: str
    opened_at: datetime
    pipeline: str | None = None
    partition: str | None = None
    check: str | None = None
    mended_at: datetime | None = None
    closed_at: datetime | None = None
    outcome: str | None = None

    def closed(self, at: datetime, outcome: str) -> Self:
        return replace(self, closed_at=at, outcome=outcome)


@dataclass(frozen=True)
class _Good:
    """It is `whole` if no earlier bad row can be left."""

    at: datetime
    outcome: str
    whole: bool


Clearances = Mapping[str, CaseEvent]
"""By the id of their case."""


def check_faults(results: Iterable[QualityResult], runs: Sequence[RunRow], cleared: Clearances) -> Iterator[Fault]:
    """`results` and `runs` are all those of the tables concerned. A result with no pipeline is of a whole table.

    A partition's bad rows are its own fault, of which another partition's load says nothing.
    """
    verdicts: dict[tuple[Dataset, str | None, str | None, str], dict[str, list[QualityResult]]] = defaultdict(dict)
    scans: dict[Dataset, dict[str, datetime]] = defaultdict(dict)
    for row in results:
        verdicts[_table(row), row.pipeline, row.partition_key, row.check_name].setdefault(row.run_id, []).append(row)
        if row.pipeline is None:
            scans[_table(row)][row.run_id] = row.evaluated_at
    loads = _good_loads(runs)
    for (table, pipeline, partition, _), by_run in verdicts.items():
        harmful = {run_id: _of_check(windows) for run_id, windows in by_run.items() if _is_harmful(windows)}
        if not harmful:
            continue
        if pipeline is None:
            goods = {run_id: _scan_verdict(at, by_run.get(run_id)) for run_id, at in scans[table].items()}
        else:
            own = _reaching(loads[table], pipeline, partition)
            goods = {run.run_id: _load_verdict(run, pipeline, partition, by_run.get(run.run_id)) for run in own}
        yield from _episodes(filter(None, {**goods, **harmful}.values()), cleared)


def drift_faults(
    events: Iterable[DriftEvent],
    runs: Sequence[RunRow],
    acceptances: Sequence[AuditEntry],
    states: Mapping[tuple[str | None, str | None], State],
    ended: Clearances,
) -> Iterator[Fault]:
    """`events` are the unsafe ones of pipelines. Each tells when a change came, and only the state whether it stays."""
    onsets: dict[tuple[Dataset, str | None, str | None, str], list[DriftEvent]] = defaultdict(list)
    for event in events:
        onsets[_table(event), event.pipeline, event.partition_key, event.column_name].append(event)
    loads, by_id = _good_loads(runs), {run.run_id: run for run in runs}
    last_runs = {(run.pipeline, run.partition_key): run for run in runs if run.kind == "load"}
    for (table, pipeline, partition, _), own in onsets.items():
        last, state = own[-1], states[pipeline, partition]
        own_loads = _reaching(loads[table], pipeline, partition)
        later = [run for run in own_loads if run.started_at > last.detected_at]
        landed = [each for each in own if _has_landed(each, by_id.get(str(each.run_id)))]
        signs: list[Fault | _Good] = [*map(_of_drift, landed), *_lulls(landed, own_loads)]
        if _is_gone(last, state, last_runs.get((str(pipeline), partition))):
            if later:
                signs.append(_Good(_end(later[-1]), _GONE, any(map(_replaces, later))))
        elif later and last.drift_type != "TYPE_CHANGED" and not _has_landed(last, by_id.get(str(last.run_id))):
            signs.append(replace(_of_drift(last), opened_at=_end(later[0])))
        signs += (
            _Good(entry.decided_at, f"{entry.decided_by} accepted the change", whole=True)
            for entry in acceptances
            if entry.subject == "/".join(filter(None, (pipeline, partition)))
        )
        yield from _episodes(signs, ended)


def anomaly_fault(row: Observation) -> Fault:
    return Fault(
        id=_id(_table(row), row.metric_name, row.partition_date),
        kind=Kind.MONITOR,
        dataset=_table(row),
        columns=(row.column_name,) if row.column_name else (),
        cause=f"the monitor found an anomaly in {row.metric_name} on {row.partition_date}",
        opened_at=row.collected_at,
    )


def break_fault(event: DriftEvent) -> Fault:
    return replace(_of_drift(event), kind=Kind.MONITOR)


def _episodes(signs: Iterable[Fault | _Good], cleared: Clearances) -> Iterator[Fault]:
    """A bad load opens one, and more of them are part of it until it is closed."""
    fault: Fault | None = None
    for sign in sorted(signs, key=_time):
        if fault and (clearance := cleared.get(fault.id)) and clearance.happened_at < _time(sign):
            yield fault.closed(clearance.happened_at, clearance.reason)
            fault = None
        if isinstance(sign, Fault):
            fault = _worsened(fault, sign) if fault else sign
        elif fault and sign.whole:
            yield fault.closed(sign.at, sign.outcome)
            fault = None
        elif fault:
            fault = replace(fault, mended_at=sign.at)
    if fault:
        clearance = cleared.get(fault.id)
        yield fault.closed(clearance.happened_at, clearance.reason) if clearance else fault


def _worsened(fault: Fault, again: Fault) -> Fault:
    """The check may have been edited to judge other columns, or the rows."""
    columns = tuple(dict.fromkeys((*fault.columns, *again.columns))) if fault.columns and again.columns else ()
    return replace(fault, columns=columns, cause=again.cause, mended_at=None)


def _is_harmful(windows: Sequence[QualityResult]) -> bool:
    """The samples are envelopes only where every row that failed was kept out by some other check."""
    if windows[0].on_failure != "warn" or windows[0].check_passed:
        return False
    failing = [each for each in windows if each.failed_record_count] or windows
    return any(each.landed and each.sample_kind != "envelope" for each in failing)


def _of_check(windows: Sequence[QualityResult]) -> Fault:
    row = windows[0]
    failed, judged = (sum(getattr(each, f"{name}_record_count") for each in windows) for name in ("failed", "total"))
    extent = f"({row.note.rstrip('.')})" if row.note else f"for {failed:,} of {judged:,} rows"
    return Fault(
        id=_id(_table(row), row.check_name, row.run_id),
        kind=Kind.CHECK,
        dataset=_table(row),
        columns=row.column_names,
        cause=f"the check {row.check_name} failed {extent}{_in(row.partition_key)}",
        opened_at=row.evaluated_at,
        pipeline=row.pipeline,
        partition=row.partition_key,
        check=row.check_name,
    )


def _load_verdict(
    run: RunRow, pipeline: str, partition: str | None, windows: Sequence[QualityResult] | None
) -> _Good | None:
    """What a good load that the check did not fail says of it. A count of rows leaves no bad row behind."""
    if (run.pipeline, run.partition_key) != (pipeline, partition):
        return _Good(_end(run), f"{run.pipeline} replaced the table", whole=True) if _replaces(run) else None
    if not windows:
        return _Good(_end(run), _REMOVED, whole=True)
    if not any(each.total_record_count for each in windows):
        return None
    return _Good(_end(run), "a load passed the check", _replaces(run) or not windows[0].column_names)


def _scan_verdict(at: datetime, results: Sequence[QualityResult] | None) -> _Good | None:
    if not results:
        return _Good(at, _REMOVED, whole=True)
    return None if results[0].note == NO_ROWS else _Good(at, WHOLE_TABLE_PASSED, whole=True)


def _has_landed(event: DriftEvent, run: RunRow | None) -> bool:
    """A value that does not fit its column's type is quarantined."""
    if run is None:
        return True
    is_kept_out = event.drift_type == "TYPE_CHANGED" and run.rows_quarantined
    return bool(run.rows_written or run.rows_filtered) and not is_kept_out


def _lulls(onsets: Sequence[DriftEvent], loads: Sequence[RunRow]) -> Iterator[_Good]:
    """A change that comes again had gone, by the last load before it."""
    for first, again in pairwise(onsets):
        between = [run for run in loads if first.detected_at < run.started_at < again.detected_at]
        if first.details == again.details and (calm := [run for run in between if run.run_id != again.run_id]):
            yield _Good(_end(calm[-1]), _GONE, _replaces(calm[-1]))


def _is_gone(event: DriftEvent, state: State, last_run: RunRow | None) -> bool:
    """A machine with no copy of the state cannot tell. A run that stopped leaves its own drift there."""
    if state.pending is None:
        return state.commit is not None
    stays = any(event.details.endswith(str(finding)) for finding in state.pending.findings)
    return not stays and last_run is not None and last_run.status == "succeeded"


def _of_drift(event: DriftEvent) -> Fault:
    """Of a pipeline's drift, the details have the input's names: both, for a rename."""
    in_input = re.findall(r"'(.+?)'(?= |$)", event.details) if event.pipeline else []
    return Fault(
        id=_id(_table(event), event.event_id),
        kind=Kind.DRIFT,
        dataset=_table(event),
        columns=tuple(dict.fromkeys([*in_input, event.column_name])),
        cause=event.details.rstrip(".") + _in(event.partition_key),
        opened_at=event.detected_at,
        pipeline=event.pipeline,
        partition=event.partition_key,
    )


def _good_loads(runs: Iterable[RunRow]) -> Mapping[Dataset, list[RunRow]]:
    loads: dict[Dataset, list[RunRow]] = defaultdict(list)
    for run in runs:
        if run.kind == "load" and run.status == "succeeded" and run.rows_written:
            loads[Dataset(str(run.table_namespace), str(run.table_name))].append(run)
    return loads


def _reaching(loads: Iterable[RunRow], pipeline: str | None, partition: str | None) -> list[RunRow]:
    """Those of that partition, and those of the whole table."""
    return [run for run in loads if not run.partition_key or (run.pipeline, run.partition_key) == (pipeline, partition)]


def _in(partition: str | None) -> str:
    return f" in the partition {partition}" if partition else ""


def _replaces(run: RunRow) -> bool:
    return run.write_mode == "replace"


def _end(run: RunRow) -> datetime:
    return run.ended_at or run.started_at


def _time(sign: Fault | _Good) -> datetime:
    return sign.opened_at if isinstance(sign, Fault) else sign.at


def _table(row: QualityResult | DriftEvent | Observation) -> Dataset:
    return Dataset(row.table_namespace, row.table_name)


def _id(table: Dataset, *parts: object) -> str:
    return hashlib.sha256(json.dumps([table.namespace, table.name, *map(str, parts)]).encode()).hexdigest()[:ID_LENGTH]
