"""`faucet-dagster review`."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from faucet_dagster.cli.options import SPAN_OR_TIME, By, JsonFlag, Reason, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, print_json, printable

if TYPE_CHECKING:
    from faucet_dagster.impact.cases import Case
    from faucet_dagster.impact.holds import Concern
    from faucet_dagster.impact.review import Agenda
    from faucet_dagster.ledger.tables.audit import AuditEntry
    from faucet_dagster.ledger.tables.cases import CaseEvent
    from faucet_dagster.project.estate import Estate

app = typer.Typer(
    name="review", help="See the open cases, and decide on the assets that they hold.", no_args_is_help=True
)

Held = Annotated[str, typer.Argument(metavar="ID", help="The id from `review list`, or the asset's key.")]
CaseId = Annotated[str, typer.Argument(metavar="CASE", help="The case's id.")]


@app.command("list", epilog=examples("review list"))
def list_(
    closed: Annotated[bool, typer.Option("--closed", help="List the closed cases instead.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the open cases, and the assets that each holds."""
    from faucet_dagster.impact.cases import closed_cases
    from faucet_dagster.impact.review import Agenda, agenda
    from faucet_dagster.project.querying import emptiness

    estate = _estate()
    if warning := emptiness(estate):
        complain("warning", warning)
    if closed:
        _print(Agenda(closed_cases(estate), [], []), as_json=as_json, if_empty="No case has closed.")
    else:
        _print(agenda(estate), as_json=as_json, if_empty="No case is open, and nothing is held.")


@app.command(epilog=examples("review show billing"))
def show(
    name: Annotated[str, typer.Argument(metavar="ID", help="An id from `review list`, or an asset's key.")],
    as_json: JsonFlag = False,
) -> None:
    """Show a case or a hold, with its path or its gap."""
    from faucet_dagster.impact.review import look_up

    _print(look_up(_estate(), name), as_json=as_json, in_full=True)


@app.command(epilog=examples("review approve billing --until 12h --reason refunds"))
def approve(
    name: Held,
    reason: Reason,
    by: By = None,
    until: Annotated[str | None, typer.Option(help=f"{SPAN_OR_TIME} By default, 7d.")] = None,
    despite_block: Annotated[bool, typer.Option("--despite-block", help="Also if the bad data reaches it.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Let a held asset run, for as long as the case and the lineage stay the same."""
    from faucet_dagster.impact.review import review_hold

    entry = review_hold(_estate(), name, approve=True, reason=reason, by=by, until=until, despite_block=despite_block)
    _print_decision(entry, as_json=as_json)


@app.command(epilog=examples('review reject billing --reason "not mended"'))
def reject(
    name: Held,
    reason: Reason,
    by: By = None,
    until: Annotated[str | None, typer.Option(help=SPAN_OR_TIME)] = None,
    as_json: JsonFlag = False,
) -> None:
    """Keep an asset held, or take an approval back."""
    from faucet_dagster.impact.review import review_hold

    _print_decision(review_hold(_estate(), name, approve=False, reason=reason, by=by, until=until), as_json=as_json)


@app.command(epilog=examples("review recheck CASE"))
def recheck(case: CaseId, as_json: JsonFlag = False) -> None:
    """Judge the whole table by a case's check, and close the case if it passes. Exit 1 if it stays open."""
    from faucet_dagster.impact.review import recheck_case

    _print_outcome(recheck_case(_estate(), case), as_json=as_json)


@app.command(epilog=examples('review close CASE --reason "the rows are mended"'))
def close(case: CaseId, reason: Reason, by: By = None, as_json: JsonFlag = False) -> None:
    """Close a case on an approver's word."""
    from faucet_dagster.impact.review import close_case

    _print_outcome(close_case(_estate(), case, reason=reason, by=by), as_json=as_json)


def _estate() -> "Estate":
    from faucet_dagster.project.estate import Estate

    return Estate.around()


def _print(agenda: "Agenda", *, as_json: bool, in_full: bool = False, if_empty: str = "") -> None:
    if as_json:
        print_json({"cases": agenda.cases, "reviews": list(map(_as_json, agenda.concerns)), "holds": agenda.holds})
    else:
        print(printable("\n".join(_lines(agenda, in_full=in_full)) or if_empty))


def _as_json(concern: "Concern") -> dict[str, Any]:
    named = {"id": concern.id, "asset": concern.asset, "case": concern.case.id, "state": concern.state}
    return named | vars(concern.decision) | {"evidence": concern.evidence, "review": concern.review}


def _lines(agenda: "Agenda", *, in_full: bool) -> Iterator[str]:
    for case in agenda.cases:
        yield from _case_lines(case, in_full=in_full)
        for each in (each for each in agenda.concerns if each.case.id == case.id):
            yield f"  {each.id}  {each.decision.decision:<10}  {each.state:<8}  {each.asset}"
            if in_full:
                yield from (f"      {text}" for text in (each.decision.reason, " → ".join(each.decision.path)) if text)
            if each.review:
                yield f"      {_decided(each.review)}"
    listed, open_ids = {each.asset for each in agenda.concerns}, {case.id for case in agenda.cases}
    for hold in {hold.asset: hold for hold in agenda.holds if hold.asset not in listed}.values():
        state = "Also held behind another asset" if open_ids & set(hold.case_ids) else "No longer held, and to be rerun"
        yield f"{hold.asset}: {hold.reason}" if in_full else f"{state}: {hold.asset}"


def _case_lines(case: "Case", *, in_full: bool) -> Iterator[str]:
    yield f"Case {case.id}, opened {_time(case.opened_at)}: {', '.join(case.fields)}"
    yield f"  Cause: {case.cause}."
    if case.closed_at:
        yield f"  Closed {_time(case.closed_at)}: {case.outcome}."
    elif case.mended_at:
        yield "  A later load was good, and the earlier rows may still be there. Mend them, then: review recheck|close"
    if in_full and case.decisions:
        yield "  Downstream: " + ", ".join(dict.fromkeys(f"{each.consumer} {each.decision}" for each in case.decisions))


def _print_decision(entry: "AuditEntry", *, as_json: bool) -> None:
    if as_json:
        print_json({"decision": entry})
    else:
        print(printable(f"{entry.subject}: {_decided(entry)}"))


def _print_outcome(event: "CaseEvent", *, as_json: bool) -> None:
    is_closed = event.action == "cleared"
    if as_json:
        print_json({"case": event.case_id, "closed": is_closed, "reason": event.reason})
    else:
        print(printable(f"Case {event.case_id} {'is closed' if is_closed else 'stays open'}: {event.reason}."))
    raise typer.Exit(0 if is_closed else EXIT_STOPPED)


def _decided(entry: "AuditEntry") -> str:
    term = f" until {_time(entry.valid_until)}" if entry.valid_until else ""
    return f"{'approved' if entry.action == 'approve' else 'rejected'} by {entry.decided_by}{term}: {entry.reason}"


def _time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
