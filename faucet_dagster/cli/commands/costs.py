"""`faucet-dagster costs`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from faucet_dagster.cli.options import DateFormat, JsonFlag, examples
from faucet_dagster.cli.output.columns import print_columns
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, print_json

if TYPE_CHECKING:
    from faucet_dagster.costs.allocation import CostReport

app = typer.Typer(name="costs", help="Find whose work is on the bill.", no_args_is_help=True)


class _Mark(StrEnum):
    POINT = "."
    COMMA = ","


DecimalMark = Annotated[_Mark | None, typer.Option(help="The file's decimal mark, where it cannot be told.")]
_Pair = tuple[str, str] | None


def _mark(decimal: _Mark | None) -> Literal[".", ","] | None:
    return None if decimal is None else "." if decimal is _Mark.POINT else ","


@app.command(epilog=examples("costs report usage.csv --bill 4600 --period 2026-01"))
def report(
    usage: Annotated[Path, typer.Argument(help="tag, credits and rate, or an export made by `costs sql`.")],
    bill: Annotated[str, typer.Option(metavar="N", help="What was billed, after any refund.")],
    period: Annotated[str | None, typer.Option(help="2026-01, or 2026-01-05..2026-01-11.")] = None,
    rate: Annotated[str | None, typer.Option(metavar="N", help="The price of a credit or a TiB.")] = None,
    adjustments: Annotated[Path | None, typer.Option(help="A file of tag and signed amount.")] = None,
    decimal: DecimalMark = None,
    date_format: DateFormat = None,
    as_json: JsonFlag = False,
) -> None:
    """Share a bill among the teams, exactly."""
    from faucet_dagster.costs.billing import report_costs
    from faucet_dagster.project.estate import Estate

    found = report_costs(
        Estate.around(),
        usage,
        bill,
        period=period,
        rate=rate,
        adjustments=adjustments,
        decimal=_mark(decimal),
        date_format=date_format,
    )
    if as_json:
        print_json(found.to_dict())
    else:
        _show(found)
    for warning in found.warnings:
        complain("warning", warning)


@app.command(epilog=examples("costs compare jan.csv feb.csv --bills 4600 5900 --periods 2026-01 2026-02"))
def compare(
    before: Annotated[Path, typer.Argument(help="The earlier period's usage.")],
    after: Annotated[Path, typer.Argument(help="The later period's. It may be the same file.")],
    bills: Annotated[tuple[str, str], typer.Option(metavar="N N", help="The two bills.")],
    periods: Annotated[tuple[str, str], typer.Option(metavar="P P", help="Two months, or two runs of as many days.")],
    rates: Annotated[_Pair, typer.Option(metavar="N N", help="The two prices, for exports that have none.")] = None,
    adjustments: Annotated[_Pair, typer.Option(metavar="FILE FILE", help="Each period's. '-' is none.")] = None,
    decimal: DecimalMark = None,
    date_format: DateFormat = None,
    as_json: JsonFlag = False,
) -> None:
    """Split the change between two periods into price, usage and adjustments, by team."""
    from faucet_dagster.costs.billing import report_costs
    from faucet_dagster.costs.comparison import compare_costs, total_of
    from faucet_dagster.project.estate import Estate

    report_of = partial(report_costs, Estate.around(), decimal=_mark(decimal), date_format=date_format, record=False)
    files = [None if name == "-" else name for name in adjustments or "--"]
    reports = [
        report_of(usage, bill, period=period, rate=rate, adjustments=file)
        for usage, bill, period, rate, file in zip(
            (before, after), bills, periods, rates or (None, None), files, strict=True
        )
    ]
    changes = compare_costs(*reports)
    teams, total = {team: change.to_dict() for team, change in changes.items()}, total_of(changes).to_dict()
    if as_json:
        print_json({"teams": teams, "total": total})
    else:
        print_columns(["team", *total], [[team, *each.values()] for team, each in (*teams.items(), ("all", total))])
    for warning in (warning for each in reports for warning in each.warnings):
        complain("warning", warning)


@app.command(epilog=examples("costs sql snowflake --period 2026-01"))
def sql(
    warehouse: Annotated[str, typer.Argument(help="snowflake or bigquery.")],
    period: Annotated[str, typer.Option(help="2026-01, or 2026-01-05..2026-01-11.")],
) -> None:
    """Print the query that exports a period's usage."""
    from faucet_dagster.costs.billing import export_sql
    from faucet_dagster.project.estate import Estate

    print(export_sql(Estate.around(), warehouse, period), end="")


@app.command(epilog=examples("costs tiers card.csv --gb 1000 --recovery-hours 4"))
def tiers(
    rate_card: Annotated[Path, typer.Argument(help="A row for each tier, with its prices.")],
    gb: Annotated[str, typer.Option(metavar="N", help="How much is stored.")],
    months: Annotated[str, typer.Option(metavar="N", help="For how long.")] = "12",
    retrieved_gb: Annotated[str, typer.Option(metavar="N", help="How much is read back each month.")] = "0",
    recovery_hours: Annotated[str | None, typer.Option(metavar="N", help="The longest wait that will do.")] = None,
    decimal: DecimalMark = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare hot, warm and cold storage. Exit 1 if none is fast enough."""
    from faucet_dagster.costs.money import typed_amount
    from faucet_dagster.costs.tiers import StorageNeed, compare_tiers

    need = StorageNeed(
        typed_amount(gb, "--gb"),
        typed_amount(months, "--months"),
        typed_amount(retrieved_gb, "--retrieved-gb"),
        None if recovery_hours is None else typed_amount(recovery_hours, "--recovery-hours"),
    )
    found = compare_tiers(rate_card, need, decimal=_mark(decimal))
    best, rows = found[0].tier if found[0].fast_enough else None, [each.to_dict() for each in found]
    if as_json:
        print_json({"best": best, "tiers": rows})
    else:
        print_columns([name.replace("_", " ") for name in rows[0]], [list(row.values()) for row in rows])
    if best is None:
        complain("error", "no tier gives the data back that fast.")
        raise typer.Exit(EXIT_STOPPED)


def _show(found: "CostReport") -> None:
    from faucet_dagster.costs.money import ZERO, spelt

    parts = {"usage": found.usage, "adjustments": found.adjustments, "spread": found.spread, "total": found.totals}
    parts = {name: amounts for name, amounts in parts.items() if amounts}
    rows = [[team, *(spelt(each.get(team, ZERO)) for each in parts.values())] for team in found.totals]
    print_columns(["team", *parts], rows)
    coverage = "undefined" if found.coverage is None else f"{found.coverage:.2%}"
    print(f"\nBill: {spelt(found.bill)}. Coverage: {coverage}.")
    if found.period:
        print(f"Period: {found.period} in {found.period.zone}. Rows outside it: {found.rows_outside:,}.")
    if found.spread:
        print(f"Spread by the rule '{found.rule}': {spelt(found.shared)}.")
    if found.doubts:
        print("UNALLOCATED for: " + ", ".join(f"{why} ({spelt(amount)})" for why, amount in found.doubts.items()) + ".")
