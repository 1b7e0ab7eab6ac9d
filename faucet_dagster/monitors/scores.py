"""Each check's score, day by day."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime

import pyarrow as pa
import pyarrow.compute as pc

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.ledger.ledger import Ledger, Where
from faucet_dagster.ledger.tables.quality import QualityResult

_CHECK = ("table_namespace", "table_name", "check_name")
_COUNTS = ("total_record_count", "failed_record_count")
_LAST = ("dimension", "on_failure", "threshold", "check_passed")


@dataclass(frozen=True)
class DayScore:
    """A day in UTC. The score is None if no row was judged."""

    day: date
    judged: int
    failed: int
    score: float | None


@dataclass(frozen=True)
class CheckScores:
    """One check's daily scores. All but `days` are as of its last run."""

    dataset: Dataset
    check: str
    dimension: str
    on_failure: str
    threshold: float
    passed: bool
    days: list[DayScore]


def check_scores(ledger: Ledger, since: datetime, where: Where | None = None) -> list[CheckScores]:
    """The scores of each check since then. Those that last failed come first."""
    rows = ledger.columns(QualityResult, (*_CHECK, *_COUNTS, *_LAST, "evaluated_at"), where, since=since)
    rows = rows.append_column("day", pc.cast(rows["evaluated_at"], pa.date32()))
    sums = [*((name, "sum") for name in _COUNTS), *((name, "last") for name in _LAST)]
    days = defaultdict(list)
    for day in rows.group_by([*_CHECK, "day"], use_threads=False).aggregate(sums).sort_by("day").to_pylist():
        days[tuple(day[name] for name in _CHECK)].append(day)
    found = [
        CheckScores(
            dataset=Dataset(namespace, table),
            check=check,
            dimension=own[-1]["dimension_last"],
            on_failure=own[-1]["on_failure_last"],
            threshold=own[-1]["threshold_last"],
            passed=own[-1]["check_passed_last"],
            days=[_scored(each["day"], *(each[f"{name}_sum"] for name in _COUNTS)) for each in own],
        )
        for (namespace, table, check), own in days.items()
    ]
    return sorted(found, key=lambda each: (each.passed, each.dataset.name, each.check))


def _scored(day: date, judged: int, failed: int) -> DayScore:
    return DayScore(day, judged, failed, (judged - failed) / judged if judged else None)
