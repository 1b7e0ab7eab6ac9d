"""What a metric should be on a day, by the pattern that fits the weeks before it best."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

ROUNDING = 1e-9

_Array = NDArray[np.float64]
_DAYS_FOR_A_LEVEL = 14
_SPARE_DAYS = 5
_LARGEST_EXPONENT = 700
# Of several patterns one always fits a little better by chance.
_CLEARLY_BETTER = 0.7


@dataclass(frozen=True)
class Forecast:
    """A predicted `value`, which may be a logarithm. `spread` is its usual error, widened for having few days.

    It `is_level` if the days show neither growth nor rhythm.
    """

    value: float
    spread: float
    is_logarithm: bool = False
    is_level: bool = False

    @property
    def expected(self) -> float:
        return math.exp(min(self.value, _LARGEST_EXPONENT)) if self.is_logarithm else self.value

    def distance(self, value: float) -> float:
        """How many spreads a value is from the forecast."""
        if math.isclose(value, self.expected, rel_tol=ROUNDING):
            return 0
        gap = abs((math.log(value) if self.is_logarithm else value) - self.value)
        return gap / self.spread if self.spread else math.inf


def forecast_in_proportion(values: Mapping[date, float], day: date) -> Forecast | None:
    """For what grows and varies by shares of its size, as counts do. Only values above zero count."""
    found = forecast({when: math.log(value) for when, value in values.items() if value > 0}, day)
    return found and replace(found, is_logarithm=True)


def forecast(values: Mapping[date, float], day: date) -> Forecast | None:
    """A level, a trend or daily steps, each with or without a weekly rhythm. None with too few days to tell."""
    days = np.array([*(each.toordinal() for each in values), day.toordinal()]) - day.toordinal()
    known = np.array(list(values.values()))
    if len(known) <= _SPARE_DAYS:
        return None
    level = Forecast(float(known.mean()), float(known.std(ddof=1)), is_level=True)
    best = min(_patterns(days, known), key=lambda each: each.spread, default=None)
    if best and best.spread < _CLEARLY_BETTER * level.spread:
        return best
    return level if len(known) >= _DAYS_FOR_A_LEVEL else None


def widening(freedom: int) -> float:
    """By how much three sigma grows when sigma is itself estimated: the first terms of Student's t, over three."""
    return 1 + 2.5 / freedom + 5.75 / freedom**2


def _patterns(days: NDArray[np.int64], known: _Array) -> Iterator[Forecast]:
    """`days` ends with the one to foretell."""
    constant = np.ones((len(days), 1))
    weekdays = (days[:, None] % 7 == np.unique(days % 7)).astype(float)
    for features in (np.c_[constant, days], weekdays, np.c_[weekdays, days]):
        if fitted := _fitted(features, known):
            yield fitted
    follows = np.diff(days) == 1
    for features in (constant, weekdays) if follows[-1] else ():
        if step := _fitted(features[1:][follows], np.diff(known)[follows[:-1]]):
            yield replace(step, value=float(known[-1]) + step.value)


def _fitted(features: _Array, known: _Array) -> Forecast | None:
    """By least squares. The last row of `features` is the one to foretell."""
    past, wanted = features[:-1], features[-1]
    spare = len(known) - past.shape[1]
    if spare < _SPARE_DAYS or wanted[~past.any(axis=0)].any():
        return None
    inverse = np.linalg.pinv(past)
    weights = wanted @ inverse
    variance = float(np.sum((known - past @ (inverse @ known)) ** 2)) / spare
    return Forecast(float(weights @ known), math.sqrt(variance * (1 + float(weights @ weights))) * widening(spare))
