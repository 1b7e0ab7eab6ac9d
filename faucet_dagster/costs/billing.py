"""A project's cost reports: made from files, and kept in the ledger."""

import os
import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Literal

from faucet_dagster.core.errors import ConfigError, nearest
from faucet_dagster.costs.allocation import CostReport, allocate
from faucet_dagster.costs.money import spelt, typed_amount
from faucet_dagster.costs.period import Period
from faucet_dagster.costs.sheet import Sheet
from faucet_dagster.costs.tags import Teams
from faucet_dagster.costs.usage import adjustments_in, usage_in
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.tables.costs import CostLine
from faucet_dagster.project.blocks.costs import SHARED_UNALLOCATED
from faucet_dagster.project.estate import Estate

_WAREHOUSES = ("snowflake", "bigquery")


def report_costs(
    estate: Estate,
    usage: str | os.PathLike[str],
    bill: str | int | Decimal,
    *,
    period: str | None = None,
    rate: str | int | Decimal | None = None,
    adjustments: str | os.PathLike[str] | None = None,
    decimal: Literal[".", ","] | None = None,
    date_format: str | None = None,
    record: bool = True,
) -> CostReport:
    """Share a bill among the teams by a file of usage, and with `record` keep the result in the ledger. `decimal` and
    `date_format` are for a file that could be read in two ways. Returns `totals` by team, as decimals that add up to
    the bill, with `coverage`, `warnings` and `to_dict()`. Raises `ConfigError` for a wrong file or figure, and
    `FaucetError` if the usage is above the bill.
    """
    config, amount = estate.config.costs, typed_amount(bill, "--bill")
    days = Period.parse(period, config.timezone) if period else None
    read, adjusted = partial(Sheet.read, decimal=decimal, date_format=date_format), []
    used = usage_in(read(Path(usage)), None if rate is None else typed_amount(rate, "--rate"), days)
    if adjustments:
        sheet = read(Path(adjustments))
        adjusted, used = adjustments_in(sheet, days), replace(used, warnings=[*used.warnings, *sheet.skipped])
    report = allocate(used, adjusted, amount, Teams(estate.config.teams), config, days)
    if record:
        estate.ledger.record(_lines(report))
    return report


def recorded_costs(ledger: Ledger) -> list[list[CostLine]]:
    """The last report of each period, the latest period first. One with no period goes by the day it was made."""
    reports: dict[str, list[CostLine]] = {}
    for line in ledger.rows(CostLine):
        reports.setdefault(line.report_id, []).append(line)
    latest = {lines[0].period: lines for lines in reports.values()}
    return sorted(latest.values(), key=lambda lines: lines[0].period or str(lines[0].reported_at.date()), reverse=True)


def export_sql(estate: Estate, warehouse: str, period: str) -> str:
    """The query whose result `costs report` reads."""
    if warehouse not in _WAREHOUSES:
        raise ConfigError(f"there is no query for '{warehouse}'. {nearest(warehouse, _WAREHOUSES)}")
    start, end = Period.parse(period, estate.config.costs.timezone).bounds
    return files(__package__).joinpath(f"sql/{warehouse}.sql").read_text("utf-8").format(start=start, end=end)


def _lines(report: CostReport) -> Iterator[CostLine]:
    parts: list[tuple[str, str, str | None, Decimal]] = [
        *(("usage", charge.team, charge.pipeline, amount) for charge, amount in report.charges.items()),
        *(("adjustment", team, None, amount) for team, amount in report.adjustments.items()),
        *(("spread", team, None, amount) for team, amount in report.spread.items()),
        ("shared", SHARED_UNALLOCATED, None, report.totals[SHARED_UNALLOCATED]),
    ]
    report_id, now, period = str(uuid.uuid4()), datetime.now(UTC), str(report.period) if report.period else None
    for kind, team, pipeline, amount in parts:
        yield CostLine(
            report_id=report_id,
            period=period,
            team=team,
            pipeline=pipeline,
            kind=kind,
            amount=spelt(amount),
            reported_at=now,
        )
