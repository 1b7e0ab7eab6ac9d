"""The faults of unsafe drift that a pipeline let into its target."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.engine.state.models import State
from faucet_dagster.impact.faults.fault import (
    Clearances,
    Fault,
    Kind,
    Recovery,
    episodes,
    fault_id,
    in_partition,
    table_of,
)
from faucet_dagster.impact.faults.loads import end_of, good_loads, loads_reaching, replaces
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.runs import RunRow
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.state_store import store_of

_GONE = "a load no longer showed the change"


def drift_faults(estate: Estate, ended: Clearances) -> Iterator[Fault]:
    ledger = estate.ledger
    if events := [event for event in ledger.rows(DriftEvent, {"is_safe": [False]}) if event.pipeline]:
        runs = ledger.rows(RunRow, {"table_name": {event.table_name for event in events}})
        acceptances = ledger.rows(AuditEntry, {"topic": ["drift"], "action": ["accept"]})
        owners = {(event.pipeline, event.partition_key) for event in events}
        states = {(name, partition): store_of(estate, str(name), partition).state() for name, partition in owners}
        yield from _derived(events, runs, acceptances, states, ended)


def drift_fault(event: DriftEvent) -> Fault:
    """Of a pipeline's drift, the details have the input's names: both, for a rename."""
    in_input = re.findall(r"'(.+?)'(?= |$)", event.details) if event.pipeline else []
    return Fault(
        id=fault_id(table_of(event), event.event_id),
        kind=Kind.DRIFT,
        dataset=table_of(event),
        columns=tuple(dict.fromkeys([*in_input, event.column_name])),
        cause=event.details.rstrip(".") + in_partition(event.partition_key),
        opened_at=event.detected_at,
        pipeline=event.pipeline,
        partition=event.partition_key,
    )


def _derived(
    events: Iterable[DriftEvent],
    runs: Sequence[RunRow],
    acceptances: Sequence[AuditEntry],
    states: Mapping[tuple[str | None, str | None], State],
    ended: Clearances,
) -> Iterator[Fault]:
    """`events` are the unsafe ones of pipelines. Each tells when a change came, and only the state whether it stays."""
    onsets: dict[tuple[Dataset, str | None, str | None, str], list[DriftEvent]] = defaultdict(list)
    for event in events:
        onsets[table_of(event), event.pipeline, event.partition_key, event.column_name].append(event)
    loads, by_id = good_loads(runs), {run.run_id: run for run in runs}
    last_runs = {(run.pipeline, run.partition_key): run for run in runs if run.kind == "load"}
    for (table, pipeline, partition, _), own in onsets.items():
        last, state = own[-1], states[pipeline, partition]
        own_loads = loads_reaching(loads[table], pipeline, partition)
        later = [run for run in own_loads if run.started_at > last.detected_at]
        landed = [each for each in own if _has_landed(each, by_id.get(str(each.run_id)))]
        outcomes: list[Fault | Recovery] = [*map(drift_fault, landed), *_recoveries_between(landed, own_loads)]
        if _is_gone(last, state, last_runs.get((str(pipeline), partition))):
            if later:
                outcomes.append(Recovery(end_of(later[-1]), _GONE, any(map(replaces, later))))
        elif later and last.drift_type != "TYPE_CHANGED" and not _has_landed(last, by_id.get(str(last.run_id))):
            outcomes.append(replace(drift_fault(last), opened_at=end_of(later[0])))
        outcomes += (
            Recovery(entry.decided_at, f"{entry.decided_by} accepted the change", whole=True)
            for entry in acceptances
            if entry.subject == "/".join(filter(None, (pipeline, partition)))
        )
        yield from episodes(outcomes, ended)


def _has_landed(event: DriftEvent, run: RunRow | None) -> bool:
    """A value that does not fit its column's type is quarantined."""
    if run is None:
        return True
    is_kept_out = event.drift_type == "TYPE_CHANGED" and run.rows_quarantined
    return bool(run.rows_written or run.rows_filtered) and not is_kept_out


def _recoveries_between(onsets: Sequence[DriftEvent], loads: Sequence[RunRow]) -> Iterator[Recovery]:
    """A change that comes again had gone, by the last load before it."""
    for first, again in pairwise(onsets):
        between = [run for run in loads if first.detected_at < run.started_at < again.detected_at]
        if first.details == again.details and (calm := [run for run in between if run.run_id != again.run_id]):
            yield Recovery(end_of(calm[-1]), _GONE, replaces(calm[-1]))


def _is_gone(event: DriftEvent, state: State, last_run: RunRow | None) -> bool:
    """A machine with no copy of the state cannot tell. A run that stopped leaves its own drift there."""
    if state.pending is None:
        return state.commit is not None
    stays = any(event.details.endswith(str(finding)) for finding in state.pending.findings)
    return not stays and last_run is not None and last_run.status == "succeeded"
