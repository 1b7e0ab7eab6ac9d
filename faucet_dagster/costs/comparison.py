"""Why each team's cost changed from one period to the next."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple, Self

from faucet_dagster.costs.allocation import CostReport
from faucet_dagster.costs.money import ZERO, exactly, rounded, spelt
from faucet_dagster.project.blocks.costs import SHARED_UNALLOCATED

_PLACES = 6


@dataclass(frozen=True)
class CostChange:
    """`change` is exactly the sum of the four after it.

    `usage` is the change in credits at the earlier mean rate, and `price` the rest of the change in measured spend.
    """

    before: Decimal
    after: Decimal
    change: Decimal
    price: Decimal
    usage: Decimal
    adjustments: Decimal
    shared: Decimal

    def to_dict(self) -> dict[str, str]:
        return {name: spelt(amount) for name, amount in vars(self).items()}


def compare_costs(before: CostReport, after: CostReport) -> dict[str, CostChange]:
    """Explain the change between two reports of `report_costs`. Returns by team its `before`, `after` and `change`,
    which is the sum of `price`, `usage`, `adjustments` and `shared`. Raises `ConfigError` if both have a period, and
    those overlap or differ in length.
    """
    if before.period and after.period:
        before.period.refuse_unmatched(after.period)
    with exactly():
        return {team: _change(team, before, after) for team in {**before.totals, **after.totals}}


def total_of(changes: dict[str, CostChange]) -> CostChange:
    with exactly():
        return CostChange(
            *(sum(parts, ZERO) for parts in zip(*(vars(c).values() for c in changes.values()), strict=True))
        )


def _change(team: str, before: CostReport, after: CostReport) -> CostChange:
    old, new = _Figures.of(team, before), _Figures.of(team, after)
    usage = spend = new.spend - old.spend
    if old.credits and new.credits and old.mean_rate != new.mean_rate:
        usage = rounded(Fraction(new.credits - old.credits) * old.mean_rate, _PLACES)
    return CostChange(
        before=old.total,
        after=new.total,
        change=new.total - old.total,
        price=spend - usage,
        usage=usage,
        adjustments=new.adjustments - old.adjustments,
        shared=new.shared - old.shared,
    )


class _Figures(NamedTuple):
    """One team's, in one report."""

    total: Decimal
    spend: Decimal
    credits: Decimal
    adjustments: Decimal
    shared: Decimal

    @classmethod
    def of(cls, team: str, report: CostReport) -> Self:
        shared = report.totals if team == SHARED_UNALLOCATED else report.spread
        parts = (report.totals, report.usage, report.credits, report.adjustments, shared)
        return cls._make(amounts.get(team, ZERO) for amounts in parts)

    @property
    def mean_rate(self) -> Fraction:
        return Fraction(self.spend) / Fraction(self.credits)
