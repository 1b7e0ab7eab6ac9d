"""The faults of checks that only warn, whose bad rows therefore land."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.guardrails.check import NO_ROWS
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
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.tables.quality import QualityResult
from faucet_dagster.ledger.tables.runs import RunRow

_REMOVED = "the check was removed"


def check_faults(ledger: Ledger, cleared: Clearances) -> Iterator[Fault]:
    """The runs are read before their results, so that one which ends in between does not seem to have had no check."""
    if missed := ledger.rows(QualityResult, {"on_failure": ["warn"], "check_passed": [False], "landed": [True]}):
        where = {name: {getattr(row, name) for row in missed} for name in ("table_name", "check_name")}
        if any(row.pipeline is None for row in missed):
            del where["check_name"]  # Only its other checks show that a monitor has looked at a table.
        runs = ledger.rows(RunRow, {"table_name": where["table_name"]})
        yield from _derived(ledger.rows(QualityResult, where, since=missed[0].evaluated_at), runs, cleared)


def _derived(results: Iterable[QualityResult], runs: Sequence[RunRow], cleared: Clearances) -> Iterator[Fault]:
    """`results` and `runs` are all those of the tables concerned. A result with no pipeline is of a whole table.

    A partition's bad rows are its own fault, of which another partition's load says nothing.
    """
    verdicts: dict[tuple[Dataset, str | None, str | None, str], dict[str, list[QualityResult]]] = defaultdict(dict)
    scans: dict[Dataset, dict[str, datetime]] = defaultdict(dict)
    for row in results:
        verdicts[table_of(row), row.pipeline, row.partition_key, row.check_name].setdefault(row.run_id, []).append(row)
        if row.pipeline is None:
            scans[table_of(row)][row.run_id] = row.evaluated_at
    loads = good_loads(runs)
    for (table, pipeline, partition, _), by_run in verdicts.items():
        harmful = {run_id: _fault(windows) for run_id, windows in by_run.items() if _is_harmful(windows)}
        if not harmful:
            continue
        if pipeline is None:
            recoveries = {run_id: _recovery_by_scan(at, by_run.get(run_id)) for run_id, at in scans[table].items()}
        else:
            own = loads_reaching(loads[table], pipeline, partition)
            recoveries = {
                run.run_id: _recovery_by_load(run, pipeline, partition, by_run.get(run.run_id)) for run in own
            }
        yield from episodes(filter(None, {**recoveries, **harmful}.values()), cleared)


def _is_harmful(windows: Sequence[QualityResult]) -> bool:
    """The samples are envelopes only where every row that failed was kept out by some other check."""
    if windows[0].on_failure != "warn" or windows[0].check_passed:
        return False
    failing = [each for each in windows if each.failed_record_count] or windows
    return any(each.landed and each.sample_kind != "envelope" for each in failing)


def _fault(windows: Sequence[QualityResult]) -> Fault:
    row = windows[0]
    failed, judged = (sum(getattr(each, f"{name}_record_count") for each in windows) for name in ("failed", "total"))
    extent = f"({row.note.rstrip('.')})" if row.note else f"for {failed:,} of {judged:,} rows"
    return Fault(
        id=fault_id(table_of(row), row.check_name, row.run_id),
        kind=Kind.CHECK,
        dataset=table_of(row),
        columns=row.column_names,
        cause=f"the check {row.check_name} failed {extent}{in_partition(row.partition_key)}",
        opened_at=row.evaluated_at,
        pipeline=row.pipeline,
        partition=row.partition_key,
        check=row.check_name,
    )


def _recovery_by_load(
    run: RunRow, pipeline: str, partition: str | None, windows: Sequence[QualityResult] | None
) -> Recovery | None:
    """What a good load that the check did not fail says of it. A count of rows leaves no bad row behind."""
    if (run.pipeline, run.partition_key) != (pipeline, partition):
        return Recovery(end_of(run), f"{run.pipeline} replaced the table", whole=True) if replaces(run) else None
    if not windows:
        return Recovery(end_of(run), _REMOVED, whole=True)
    if not any(each.total_record_count for each in windows):
        return None
    return Recovery(end_of(run), "a load passed the check", replaces(run) or not windows[0].column_names)


def _recovery_by_scan(at: datetime, results: Sequence[QualityResult] | None) -> Recovery | None:
    if not results:
        return Recovery(at, _REMOVED, whole=True)
    return None if results[0].note == NO_ROWS else Recovery(at, "the whole table passed the check", whole=True)
