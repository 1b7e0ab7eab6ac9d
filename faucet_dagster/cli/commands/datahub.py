"""`faucet-dagster datahub`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from faucet_dagster.cli.options import SPAN_OR_TIME, By, JsonFlag, Reason, examples
from faucet_dagster.cli.output.lineage import print_gaps, print_imported
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, print_json, printable

if TYPE_CHECKING:
    from faucet_dagster.impact.datahub.writing import Written
    from faucet_dagster.lineage.datahub.marks import Mark

app = typer.Typer(name="datahub", help="Read lineage from DataHub, and show open cases in it.", no_args_is_help=True)

PlanId = Annotated[str, typer.Argument(metavar="PLAN", help="As `datahub plan` shows it.")]
Until = Annotated[str | None, typer.Option(help=f"When the decision runs out. {SPAN_OR_TIME}")]


@app.command("import", epilog=examples("datahub import"))
def import_lineage(as_json: JsonFlag = False) -> None:
    """Add DataHub's lineage to the column graph. Exit 1 if a page failed, which is then a gap."""
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.graph.datahub import import_datahub

    found = import_datahub(Estate.around())
    imported = found.imported
    if as_json:
        print_json(asdict(imported) | {"unread": found.unread})
    else:
        print_imported(imported)
    print_gaps(imported.gaps)
    if found.unread:
        complain("error", found.unread[0])
        raise typer.Exit(EXIT_STOPPED)


@app.command(epilog=examples("datahub plan"))
def plan(as_json: JsonFlag = False) -> None:
    """Show the tags and notes that each open case would write. It changes nothing."""
    from faucet_dagster.impact.datahub.plans import plan_datahub, state_of
    from faucet_dagster.project.estate import Estate

    estate = Estate.around()
    plans = [(each, state_of(estate, each)) for each in plan_datahub(estate)]
    if as_json:
        shown = [
            {"id": each.id, "case": each.case_id, "state": state, "marks": _as_json(each.marks), "absent": each.absent}
            for each, state in plans
        ]
        print_json({"plans": shown})
        return
    lines = [] if plans else ["No case is open."]
    for each, state in plans:
        lines.append(f"Plan {each.id} ({state}), for case {each.case_id}")
        for asset in dict.fromkeys(mark.asset for mark in each.marks):
            lines.append(f"  {asset}")
            own = (mark for mark in each.marks if mark.asset == asset)
            lines += (f"    note  {mark.text} <{mark.link}>" if mark.link else f"    tag   {mark.text}" for mark in own)
        if each.absent:
            lines.append(f"  Not in DataHub, as of its last import: {', '.join(each.absent)}")
    print(printable("\n".join(lines)))


@app.command(epilog=examples("datahub approve PLAN --reason seen --until 12h"))
def approve(plan_id: PlanId, reason: Reason, by: By = None, until: Until = None) -> None:
    """Allow this very plan to be written."""
    _decide(plan_id, reason, by, until, approve=True)


@app.command(epilog=examples('datahub reject PLAN --reason "wrong case"'))
def reject(plan_id: PlanId, reason: Reason, by: By = None) -> None:
    """Refuse a plan, or take its approval back."""
    _decide(plan_id, reason, by, None, approve=False)


@app.command(epilog=examples("datahub apply PLAN"))
def apply(plan_id: PlanId, as_json: JsonFlag = False) -> None:
    """Write an approved plan. After a failure, run it again."""
    from faucet_dagster.impact.datahub.writing import apply_plan
    from faucet_dagster.project.estate import Estate

    _print_written(apply_plan(Estate.around(), plan_id), as_json=as_json)


@app.command(epilog=examples("datahub undo"))
def undo(as_json: JsonFlag = False) -> None:
    """Remove the tags and notes of cases that have closed."""
    from faucet_dagster.impact.datahub.writing import undo_closed
    from faucet_dagster.project.estate import Estate

    _print_written(undo_closed(Estate.around()), as_json=as_json)


def _decide(plan_id: str, reason: str, by: str | None, until: str | None, *, approve: bool) -> None:
    from faucet_dagster.core.spans import end_of_term
    from faucet_dagster.impact.datahub.plans import decide_plan
    from faucet_dagster.project.estate import Estate

    end = end_of_term(until) if until else None
    entry = decide_plan(Estate.around(), plan_id, approve=approve, by=by, reason=reason, until=end)
    print(printable(f"The plan {plan_id} is {'approved' if approve else 'rejected'} by {entry.decided_by}."))


def _as_json(marks: Sequence["Mark"]) -> list[dict[str, Any]]:
    return [
        {"asset": mark.asset} | ({"note": mark.text, "link": mark.link} if mark.link else {"tag": mark.text})
        for mark in marks
    ]


def _print_written(written: "Written", *, as_json: bool) -> None:
    if as_json:
        print_json({outcome: _as_json(marks) for outcome, marks in vars(written).items()})
    else:
        print(
            f"Added: {len(written.added):,}. Removed: {len(written.removed):,}. Unchanged: {len(written.unchanged):,}."
        )
    for asset in dict.fromkeys(mark.asset for mark in written.gone):
        complain("warning", f"DataHub no longer has {asset}. Run: faucet-dagster datahub import")
