"""Whether one value of a metric is an anomaly, given its days before."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import dropwhile
from typing import NamedTuple

from faucet_dagster.ledger.tables.observations import Level
from faucet_dagster.monitors.forecast import ROUNDING, forecast, forecast_in_proportion, widening

WEEK = timedelta(days=7)
REMEMBERED = 4 * WEEK
WARNING_ABOVE = 2

_FEWEST_DAYS = 3
_FEW_ROWS = 10
_DAYS_OF_A_SHIFT = 4
_WEEKS_OF_A_HABIT = 3
# Older weeks excuse nothing if they were this much wilder than the last.
_WILDEST = 4
_ALIKE = 0.2
# How many limits a count must miss its forecast by, where the last 7 days vary too much to show it.
_HIDDEN_LIMITS = 1.5


class PastValue(NamedTuple):
    day: date
    value: float
    was_anomaly: bool


@dataclass(frozen=True, kw_only=True)
class MetricTraits:
    """How a metric is judged. It is an anomaly above `limit` deviations, unless it is within the share `error`.

    If it `counts_rows`, a zero says that none came. If it `accumulates`, what was odd once stays in every value.
    """

    limit: float = 3
    counts_rows: bool = False
    accumulates: bool = False
    error: float = 0


@dataclass(frozen=True)
class Judgement:
    level: Level
    average: float | None = None
    stddev: float | None = None
    z_score: float | None = None
    expected: float | None = None


def judge(value: float, day: date, history: Sequence[PastValue], traits: MetricTraits) -> Judgement:
    """Judges by the z-score, and then by the weeks' pattern. `history` is oldest first, and has each day once."""
    before = [each for each in history if day - REMEMBERED - WEEK <= each.day < day]
    if traits.counts_rows:
        # The days before a table's first rows say nothing of it.
        before = list(dropwhile(lambda each: not (each.value or each.was_anomaly), before))
    usual = {each.day: each.value for each in _usual(before, traits) if each.day >= day - REMEMBERED}
    week = [each for when, each in usual.items() if when >= day - WEEK]
    is_warm = len(week) >= _FEWEST_DAYS and next(iter(usual)) <= day - WEEK
    plain = _by_z_score(value, week, traits) if is_warm else Judgement(Level.WARMING_UP)
    if traits.counts_rows and value == 0:
        return _without_rows(plain, day, usual, before)
    if not is_warm or (plain.level is Level.NORMAL and not traits.counts_rows):
        return plain
    return _by_pattern(plain, value, day, usual, traits)


def _usual(history: Sequence[PastValue], traits: MetricTraits) -> Sequence[PastValue]:
    """Anomalies are left out, until they are the new normal: most days of a week, or one weekday again and again."""
    odd = {each.day: each.value for each in history if each.was_anomaly}
    came = [day for day, value in odd.items() if value or not traits.counts_rows]
    if traits.accumulates:
        return [each for each in history if each.day in came or not each.was_anomaly]
    shifts = [came[end - _DAYS_OF_A_SHIFT : end] for end in range(_DAYS_OF_A_SHIFT, len(came) + 1)]
    if shift := next((days for days in reversed(shifts) if days[-1] - days[0] < WEEK), None):
        return [each for each in history if each.day in shift or (each.day > shift[0] and not each.was_anomaly)]
    habits = {each for day in odd for each in _habit(day, odd, history)}
    return [each for each in history if each.day in habits or not each.was_anomaly]


def _habit(last: date, odd: Mapping[date, float], history: Sequence[PastValue]) -> list[date]:
    """The days of a weekday that was odd in the same way week after week, while the days between them were not."""
    days = [last - weeks * WEEK for weeks in range(_WEEKS_OF_A_HABIT)]
    is_alike = all(day in odd and math.isclose(odd[day], odd[last], rel_tol=_ALIKE) for day in days)
    stands_out = any(last - WEEK < each.day < last and each.value and not each.was_anomaly for each in history)
    return days if is_alike and stands_out else []


def _by_z_score(value: float, week: Sequence[float], traits: MetricTraits) -> Judgement:
    average = math.fsum(week) / len(week)
    stddev = math.hypot(*(each - average for each in week)) / math.sqrt(len(week) - 1)
    is_same = math.isclose(value, average, rel_tol=max(traits.error, ROUNDING))
    if stddev <= ROUNDING * abs(average):
        return Judgement(Level.NORMAL, average, 0, 0) if is_same else Judgement(Level.ANOMALY, average, 0)
    z_score = (value - average) / stddev
    # A week with days missing knows less of its own spread, so a z-score must be that much higher to say as much.
    doubt = widening(len(week) - 1) / widening(WEEK.days - 1)
    return Judgement(Level.NORMAL if is_same else _level(abs(z_score) / doubt, traits), average, stddev, z_score)


def _without_rows(plain: Judgement, day: date, usual: Mapping[date, float], before: Sequence[PastValue]) -> Judgement:
    """No rows is an anomaly, whatever its z-score, on a weekday that always had some."""
    days = {each.day: each.value for each in before if each.value or not each.was_anomaly} | dict(usual)
    idle, busy = ({when.weekday() for when, rows in days.items() if bool(rows) is came} for came in (False, True))
    if day.weekday() in idle - busy and plain.level not in (Level.WARMING_UP, Level.NORMAL):
        return replace(plain, level=Level.EXPECTED, expected=0)
    goes_on = bool(before) and before[-1].was_anomaly and not before[-1].value
    is_by_chance = bool(idle & busy) or (bool(idle) and min(filter(None, days.values()), default=0) < _FEW_ROWS)
    is_regular = min(days, default=day) <= day - WEEK and not is_by_chance
    return replace(plain, level=Level.ANOMALY) if day.weekday() not in idle and (goes_on or is_regular) else plain


def _by_pattern(
    plain: Judgement, value: float, day: date, usual: Mapping[date, float], traits: MetricTraits
) -> Judgement:
    """The weeks before can excuse a z-score, and can show a wrong count that a weekly rhythm hides from it."""
    assert plain.average is not None and plain.stddev is not None
    is_daily_count = traits.counts_rows and not traits.accumulates and value > 0
    in_proportion = value > 0 and plain.average > 0 and (is_daily_count or min(usual.values()) > 0)
    forecasts = [
        forecast_in_proportion(usual, day) if in_proportion else None,
        None if is_daily_count else forecast(usual, day),
    ]
    distances = {
        each: each.distance(value)
        for each in forecasts
        if each and each.spread <= _WILDEST * plain.stddev / (plain.average if each.is_logarithm else 1)
    }
    if not distances:
        return plain
    nearest = min(distances, key=distances.__getitem__)
    judged, level = replace(plain, expected=nearest.expected), _level(distances[nearest], traits)
    is_far_off = not math.isclose(value, nearest.expected, rel_tol=_ALIKE)
    if is_daily_count and is_far_off and distances[nearest] > _HIDDEN_LIMITS * traits.limit:
        return replace(judged, level=Level.ANOMALY)
    is_plainly_odd = nearest.is_level and (traits.counts_rows or abs(plain.z_score or math.inf) > 2 * traits.limit)
    if is_plainly_odd or plain.level is Level.NORMAL or level is Level.ANOMALY:
        return judged
    return replace(judged, level=Level.EXPECTED if level is Level.NORMAL else level)


def _level(distance: float, traits: MetricTraits) -> Level:
    return Level.ANOMALY if distance > traits.limit else Level.WARNING if distance >= WARNING_ABOVE else Level.NORMAL
