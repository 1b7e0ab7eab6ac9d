"""Judges what was measured against what the ledger has, and picks the rows that tell it something new."""

import math
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from faucet_dagster.core.identity import full_name
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.ledger.tables.observations import Level, Observation
from faucet_dagster.monitors.judge import REMEMBERED, WEEK, Judgement, MetricTraits, PastValue, judge
from faucet_dagster.monitors.profile import ROW_COUNT, ROWS_ADDED, Measure, Metric, Profile, Statistic

DAY = timedelta(days=1)
HISTORY = REMEMBERED + WEEK
LATE_ROWS = 3 * DAY

_COUNTS = (Statistic.ROW_COUNT, Statistic.ROWS_ADDED, Statistic.DISTINCT_COUNT)
_GLARING_ROWS = 100
_GLARING_TIMES = 2
# A wide table's column metrics are written again less often, so that it adds no more rows than a narrow one.
_METRICS_A_PASS = 50
_PASS = timedelta(minutes=15)


@dataclass(frozen=True, kw_only=True)
class Volume:
    """One dataset's metrics at the moment `now`. A partition may be filling until `grace` after its day."""

    dataset: Dataset
    now: datetime
    partition_by: str | None = None
    grace: timedelta = timedelta(0)
    appends: bool = False
    limit: float = 3

    def known(self, recorded: Sequence[Observation]) -> list[Observation]:
        """The observations that were there at this moment, and that partition the table the same way."""
        return [row for row in recorded if row.collected_at <= self.now and row.partition_column == self.partition_by]

    def first_day(self, known: Sequence[Observation]) -> date:
        """From which to measure: the days that may still get rows, and those that no pass has seen."""
        oldest = self.now.date() - HISTORY
        seen = (row.partition_date for row in known if row.level is not Level.FILLING)
        return max(oldest, min((self.now - self.grace).date() - LATE_ROWS, max(seen, default=oldest)))

    def observe(self, profile: Profile, known: Sequence[Observation]) -> tuple[list[Observation], list[Observation]]:
        """Judges each measure. Returns all the observations, and those that differ enough to be recorded."""
        last: dict[str, dict[date, Observation]] = defaultdict(dict)
        for row in known:
            last[row.metric_name][row.partition_date] = row
        days = self._partitions(profile, known) if self.partition_by else self._snapshots(profile, last)
        judged, news = [], []
        for day, measures in days:
            pause = _PASS * max(len(measures) // _METRICS_A_PASS - 1, 0)
            for metric, measure in measures.items():
                own = last[metric.name]
                row = self._row(metric, day, measure, self._judged(metric, day, measures, last))
                judged.append(row)
                if _is_news(row, own.get(day), measure.error, pause):
                    news.append(row)
                own[day] = row
        return judged, news

    def _partitions(
        self, profile: Profile, known: Sequence[Observation]
    ) -> Iterator[tuple[date, dict[Metric, Measure]]]:
        """Before the oldest rows, a day with none was never part of the table, or has been cleared away."""
        had_rows = {row.partition_date for row in known if row.metric_name == ROW_COUNT.name and row.metric_value}
        today, oldest = self.now.date(), min(profile, default=date.max)
        day = self.first_day(known) if known else min(oldest, today)
        while day <= today:
            if day >= oldest or day not in had_rows:
                yield day, profile.get(day, {ROW_COUNT: Measure(0)})
            day += DAY

    def _snapshots(
        self, profile: Profile, last: dict[str, dict[date, Observation]]
    ) -> Iterator[tuple[date, dict[Metric, Measure]]]:
        today = self.now.date()
        measures = profile.get(today, {ROW_COUNT: Measure(0)})
        if self.appends and (total := last[ROW_COUNT.name].get(today - DAY)):
            if added := last[ROWS_ADDED.name].get(today - DAY):
                yield today - DAY, {ROWS_ADDED: Measure(added.metric_value or 0)}
            measures = {**measures, ROWS_ADDED: Measure(measures[ROW_COUNT].value - (total.metric_value or 0))}
        yield today, measures

    def _judged(
        self, metric: Metric, day: date, measures: dict[Metric, Measure], last: dict[str, dict[date, Observation]]
    ) -> Judgement:
        value, error = measures[metric]
        history = _history(last[metric.name])
        traits = MetricTraits(
            limit=self.limit,
            counts_rows=metric.column is None,
            accumulates=self.appends and metric != ROWS_ADDED,
            error=error,
        )
        judgement = judge(value, day, history, traits)
        if metric == ROWS_ADDED:
            is_open = day == self.now.date() and value >= 0
        elif self.partition_by:
            is_open = day >= (self.now - self.grace).date()
        else:
            return _as_not_reloaded(judgement, value, last[metric.name].get(day - DAY))
        if not is_open or _cannot_be_made_up(judgement, metric, measures, last[ROW_COUNT.name], self.limit):
            return judgement
        return Judgement(Level.FILLING, judgement.average, judgement.stddev)

    def _row(self, metric: Metric, day: date, measure: Measure, judgement: Judgement) -> Observation:
        identity = f"{full_name(self.dataset)} {day} {metric.name} {self.now.isoformat()}"
        return Observation(
            metric_id=str(uuid.uuid5(uuid.NAMESPACE_URL, identity)),
            table_namespace=self.dataset.namespace,
            table_name=self.dataset.name,
            partition_date=day,
            metric_name=metric.name,
            column_name=metric.column,
            metric_value=float(measure.value),
            baseline_7d_avg=judgement.average,
            baseline_7d_stddev=judgement.stddev,
            z_score=judgement.z_score,
            anomaly_detected=judgement.level is Level.ANOMALY,
            collected_at=self.now,
            partition_column=self.partition_by,
            level=judgement.level,
            expected_value=judgement.expected,
        )


def _history(rows: dict[date, Observation]) -> list[PastValue]:
    return sorted(
        PastValue(day, row.metric_value, row.anomaly_detected)
        for day, row in rows.items()
        if row.metric_value is not None and row.level is not Level.FILLING
    )


def _as_not_reloaded(judgement: Judgement, value: float, yesterday: Observation | None) -> Judgement:
    """Until today's load a table is as yesterday's left it, which today's forecast must not be held against."""
    is_as_left = yesterday is not None and not yesterday.anomaly_detected and yesterday.metric_value == value
    return replace(judgement, level=Level.EXPECTED) if is_as_left and judgement.level is Level.ANOMALY else judgement


def _cannot_be_made_up(
    judgement: Judgement, metric: Metric, measures: dict[Metric, Measure], counts: dict[date, Observation], limit: float
) -> bool:
    """Whether a partition that still fills is wrong already: it has too many of something, or a glaring statistic."""
    value, usual = measures[metric].value, judgement.average if judgement.expected is None else judgement.expected
    if judgement.level is not Level.ANOMALY or usual is None or value <= usual:
        return False
    if metric.statistic in _COUNTS:
        return True
    rows = measures[ROW_COUNT].value
    filled = rows / max(rows, *(row.metric_value or 0 for row in counts.values()))
    is_far = judgement.z_score is None or judgement.z_score * math.sqrt(filled) > _GLARING_TIMES * limit
    return rows >= _GLARING_ROWS and value > _GLARING_TIMES * abs(usual) and is_far


def _is_news(row: Observation, last: Observation | None, error: float, pause: timedelta) -> bool:
    if last is None:
        return True
    if last.collected_at == row.collected_at:
        return False
    has_moved = not math.isclose(row.metric_value or 0, last.metric_value or 0, rel_tol=max(error / 10, 1e-9))
    is_due = row.column_name is None or row.collected_at - last.collected_at >= pause
    return row.level != last.level or (has_moved and is_due)
