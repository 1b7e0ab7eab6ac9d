"""Reads usage and adjustments: in our own columns, or as Snowflake and BigQuery export them."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress
from typing import NamedTuple
from zoneinfo import ZoneInfo

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.costs.money import ZERO, exactly
from faucet_dagster.costs.period import Period
from faucet_dagster.costs.sheet import Sheet
from faucet_dagster.costs.tags import tag_of_labels

_BYTES_IN_TIB = 2**40
_TIMES = ("time", "end_time", "start_time", "creation_time", "usage_date", "date", "day")


class Use(NamedTuple):
    tag: str
    credits: Decimal
    rate: Decimal


class Adjustment(NamedTuple):
    tag: str
    amount: Decimal


@dataclass(frozen=True)
class Usage:
    """`outside` counts the rows of other periods."""

    uses: Sequence[Use]
    outside: int = 0
    warnings: Sequence[str] = ()


def usage_in(sheet: Sheet, rate: Decimal | None, period: Period | None) -> Usage:
    """The usage within the period. `rate` is for an export that has none."""
    tags, credits = _tags_and_credits(sheet)
    if rate is None and "rate" not in sheet.names:
        raise ConfigError(f"{sheet.path} has no column rate. Add one, or give the price of a credit or TiB as --rate.")
    if rate is not None and "rate" in sheet.names:
        raise ConfigError(f"{sheet.path} has rates of its own. Leave --rate out.")
    _refuse_repeated_jobs(sheet)
    uses = list(map(Use, tags, credits, sheet.numbers("rate", default=rate)))
    within = _within(sheet, period)
    if within is None:
        untimed = [f"{sheet.path} has no column of times, so all of it is taken to be of {period}."] if period else []
        return Usage(uses, warnings=[*sheet.skipped, *untimed])
    return Usage(list(compress(uses, within)), within.count(False), sheet.skipped)


def adjustments_in(sheet: Sheet, period: Period | None) -> list[Adjustment]:
    sheet.require("tag", "amount")
    adjustments = list(map(Adjustment, sheet.texts("tag"), sheet.numbers("amount", signed=True)))
    within = _within(sheet, period)
    return adjustments if within is None else list(compress(adjustments, within))


def _tags_and_credits(sheet: Sheet) -> tuple[list[str], list[Decimal]]:
    if "credits" not in sheet.names and "credits_attributed_compute" in sheet.names:
        sheet.require("query_tag", "credits_attributed_compute")
        parts = (sheet.numbers(f"credits_{n}", default=ZERO) for n in ("attributed_compute", "used_query_acceleration"))
        with exactly():
            return sheet.texts("query_tag"), [compute + more for compute, more in zip(*parts, strict=True)]
    if "credits" not in sheet.names and "total_bytes_billed" in sheet.names:
        sheet.require(sheet.first_of("tag") or "labels", "total_bytes_billed")
        tags = sheet.texts("tag") if "tag" in sheet.names else list(map(tag_of_labels, sheet.texts("labels")))
        kinds = sheet.texts("statement_type") if "statement_type" in sheet.names else [""] * len(tags)
        billed = zip(sheet.numbers("total_bytes_billed", default=ZERO), kinds, strict=True)
        with exactly():
            # A script's bytes are those of its statements, which have rows of their own.
            return tags, [ZERO if kind == "SCRIPT" else count / _BYTES_IN_TIB for count, kind in billed]
    sheet.require("tag", "credits")
    return sheet.texts("tag"), sheet.numbers("credits")


def _refuse_repeated_jobs(sheet: Sheet) -> None:
    name = sheet.first_of("query_id", "job_id")
    first: dict[str, int] = {}
    for row, job in enumerate(sheet.texts(name) if name else ()):
        if job and first.setdefault(job, row) != row:
            raise sheet.error(row, str(name), f"row {first[job] + 1} has it too, so it would count twice. Remove one.")


def _within(sheet: Sheet, period: Period | None) -> list[bool] | None:
    name = sheet.first_of(*_TIMES)
    return [moment in period for moment in sheet.times(name, ZoneInfo(period.zone))] if period and name else None
