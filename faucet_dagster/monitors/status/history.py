"""What `status` needs of the ledger, and what is left to go by when that is down."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.errors import FaucetError, RunError
from faucet_dagster.core.patience import answer_within
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.ledger.tables.observations import Observation
from faucet_dagster.ledger.tables.quality import QualityResult
from faucet_dagster.ledger.tables.runs import RunRow
from faucet_dagster.metrics.catalog import Metric
from faucet_dagster.metrics.store import MetricStore
from faucet_dagster.monitors.open_findings import failed_checks, open_anomalies, open_breaks
from faucet_dagster.monitors.status.troubles import LastRun

PATIENCE_SECS = 20
_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class History:
    """The last runs, by pipeline, and the open findings. `unseen` says why the ledger could not be read."""

    last_run: Mapping[str, LastRun]
    last_success: Mapping[str, datetime] = field(default_factory=dict)
    breaks: Sequence[DriftEvent] = ()
    anomalies: Sequence[Observation] = ()
    failed_checks: Sequence[QualityResult] = ()
    unseen: str | None = None


def history_in(ledger: Ledger) -> History:
    try:
        return in_time(lambda: _recorded(ledger))
    except FaucetError as error:
        unseen = f"the ledger, so monitors' findings and some runs may be missing: {error.message}"
        return History(_at_home(ledger), unseen=unseen)


def in_time(ask: Callable[[], _Answer]) -> _Answer:
    """The answer, or a FaucetError if it fails or hangs. One that hangs is left behind in its thread."""
    answer = answer_within(PATIENCE_SECS, ask)
    if answer is None:
        raise RunError(f"it did not answer in {PATIENCE_SECS} s.")
    if isinstance(answer, FaucetError):
        raise answer
    return answer


def _recorded(ledger: Ledger) -> History:
    runs = ledger.columns(RunRow, ["pipeline", "status", "started_at", "ended_at", "error"], {"kind": ["load"]})
    runs = runs.append_column("at", pc.coalesce(runs["ended_at"], runs["started_at"])).sort_by("at")
    good = _last_of_each(runs.filter(pc.field("status") == "succeeded"))
    last_success = {name: run.at for name, run in good.items()}
    return History(
        _last_of_each(runs), last_success, open_breaks(ledger), open_anomalies(ledger), failed_checks(ledger)
    )


def _last_of_each(runs: pa.Table) -> dict[str, LastRun]:
    places = pa.table({"pipeline": runs["pipeline"], "place": pa.arange(0, len(runs))})
    last = runs.take(places.group_by("pipeline").aggregate([("place", "max")])["place_max"])
    return {run["pipeline"]: LastRun(run["status"], run["at"], run["error"]) for run in last.to_pylist()}


def _at_home(ledger: Ledger) -> dict[str, LastRun]:
    """The metrics know how each last run went, and the spool knows more of the runs that it still holds."""
    found: dict[str, LastRun] = {}
    with suppress(FaucetError):
        gauges = {
            (sample.labels["pipeline"], sample.metric): sample.value
            for sample in MetricStore(ledger.home).read()
            if sample.subject.pipeline and sample.subject.environment == ledger.environment
        }
        for (name, metric), succeeded in gauges.items():
            if metric is Metric.LAST_SUCCEEDED:
                at = datetime.fromtimestamp(gauges[name, Metric.LAST_RUN], UTC)
                found[name] = LastRun("succeeded" if succeeded else "failed", at)
    with suppress(FaucetError):
        for row in ledger.spooled(RunRow):
            run = LastRun(row.status, row.ended_at or row.started_at, row.error)
            if row.kind == "load" and run.at >= found.get(row.pipeline, run).at:
                found[row.pipeline] = run
    return found
