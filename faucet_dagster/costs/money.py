"""Decimals that are added and multiplied with no rounding."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Context, Decimal, Inexact, localcontext
from fractions import Fraction
from math import floor

from faucet_dagster.core.errors import ConfigError

ZERO = Decimal(0)
CENT = Decimal("0.01")
_EXACT = Context(prec=300, traps=[Inexact])


@contextmanager
def exactly() -> Iterator[None]:
    with localcontext(_EXACT):
        yield


def spelt(amount: Decimal) -> str:
    """An amount as text, with no exponent, and no zeros at the end of a fraction."""
    return f"{amount.normalize(_EXACT):f}" if amount else "0"


def rounded(number: Fraction, places: int) -> Decimal:
    return Decimal(round(number * 10**places)).scaleb(-places, _EXACT)


def typed_amount(written: str | int | Decimal, what: str) -> Decimal:
    """A figure from the command line, where `1,234` and `1.234` could not be told apart."""
    text = f"{written:f}" if isinstance(written, Decimal) else str(written).strip()
    if not re.fullmatch(r"\+?([0-9]{1,30}(\.[0-9]{0,30})?|\.[0-9]{1,30})", text):
        raise ConfigError(f"{what} takes a number from 0, with a decimal point and no other mark, such as 6500.25.")
    return Decimal(text)


def shared_out(amount: Decimal, weights: Mapping[str, Decimal]) -> dict[str, Decimal]:
    """Splits an amount by weight, in whole cents by the largest remainder. Any fraction of a cent goes along."""
    total = sum(map(Fraction, weights.values()))
    cents = {name: Fraction(amount) * 100 * Fraction(weight) / total for name, weight in weights.items()}
    shares = {name: floor(exact) * CENT for name, exact in cents.items()}
    for name in sorted(cents, key=lambda name: (-(cents[name] % 1), name)):
        shares[name] += min(CENT, amount - sum(shares.values()))
    return shares
