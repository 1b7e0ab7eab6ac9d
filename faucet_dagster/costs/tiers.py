"""What one body of data would cost in each tier of storage."""

import os
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.costs.money import ZERO, exactly, rounded, spelt
from faucet_dagster.costs.sheet import Sheet

DAYS_IN_MONTH = 30
_COLUMNS = ("storage_per_gb_month", "retrieval_per_gb", "minimum_days", "recovery_hours")


@dataclass(frozen=True)
class StorageNeed:
    """With no `recovery_hours`, any wait will do."""

    gb: Decimal
    months: Decimal
    retrieved_gb_per_month: Decimal = ZERO
    recovery_hours: Decimal | None = None


@dataclass(frozen=True)
class TierCost:
    """`early_removal` is the storage that is charged for the rest of the minimum duration."""

    tier: str
    storage: Decimal
    early_removal: Decimal
    retrieval: Decimal
    moving_in: Decimal
    total: Decimal
    recovery_hours: Decimal
    fast_enough: bool

    def to_dict(self) -> dict[str, Any]:
        return {name: spelt(value) if isinstance(value, Decimal) else value for name, value in vars(self).items()}


def compare_tiers(
    rate_card: str | os.PathLike[str], need: StorageNeed, *, decimal: Literal[".", ","] | None = None
) -> list[TierCost]:
    """Each tier's cost. Those that are fast enough come first, and the cheapest of them before all."""
    sheet = Sheet.read(Path(rate_card), decimal=decimal)
    sheet.require("tier", *_COLUMNS)
    names = sheet.texts("tier")
    if not names:
        raise ConfigError(f"{sheet.path} lists no tier. Add a row for each.")
    for row, name in enumerate(names):
        if not name or name.lower() in map(str.lower, names[:row]):
            raise sheet.error(row, "tier", "it is empty, or an earlier row has it too. Name each tier once.")
    rates = zip(names, *map(sheet.numbers, _COLUMNS), sheet.numbers("transition_per_gb", default=ZERO), strict=True)
    return sorted((_cost(need, *each) for each in rates), key=lambda cost: (not cost.fast_enough, cost.total))


def _cost(need: StorageNeed, tier: str, *rates: Decimal) -> TierCost:
    storage, retrieval, minimum_days, recovery_hours, transition = rates
    with exactly():
        months_left = max(Fraction(minimum_days) / DAYS_IN_MONTH - Fraction(need.months), Fraction())
        parts = (
            storage * need.gb * need.months,
            rounded(Fraction(storage * need.gb) * months_left, 6),
            retrieval * need.retrieved_gb_per_month * need.months,
            transition * need.gb,
        )
        is_fast = need.recovery_hours is None or recovery_hours <= need.recovery_hours
        return TierCost(tier, *parts, sum(parts, ZERO), recovery_hours, is_fast)
