"""`faucet-dagster erase`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import By, JsonFlag, Purge, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, print_json, printable
from faucet_dagster.core.errors import ConfigError

if TYPE_CHECKING:
    from faucet_dagster.erasure.status import RequestStatus

app = typer.Typer(name="erase", help="Erase a person from every store, and keep them out.", no_args_is_help=True)

Request = Annotated[str, typer.Argument(metavar="REQUEST", help="The id that `erase open` gave.")]
ErasureReason = Annotated[str, typer.Option(help="Why. It is kept, so it may not name the person.")]


@app.command(
    "open",
    context_settings={"allow_extra_args": True},
    epilog=examples("erase open --from who.txt --ground art17 --verified-by sam"),
)
def open_request(
    context: typer.Context,
    ground: Annotated[str, typer.Option(help="The legal ground, and a ticket. It is kept.")],
    verified_by: Annotated[str, typer.Option(help="Who made sure that the requester is this person.")],
    file: Annotated[Path | None, typer.Option("--from", help="A file of KIND=VALUE lines, or - for stdin.")] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="KIND=VALUE", help="An identifier. Your shell may keep it.")
    ] = None,
    by: By = None,
    as_json: JsonFlag = False,
) -> None:
    """Open a request, and resolve the person's aliases. Only digests of the identifiers are kept."""
    from faucet_dagster.erasure.identifier_lines import identifiers_in, lines_in
    from faucet_dagster.erasure.requests import open_erasure
    from faucet_dagster.project.estate import Estate

    if context.args:  # The usual error would repeat them.
        raise ConfigError("give each identifier as --id KIND=VALUE, or in the file of --from.")
    identifiers = defaultdict(list)
    for kind, value in (*identifiers_in(ids or (), "--id"), *(identifiers_in(lines_in(file), "line") if file else ())):
        identifiers[kind].append(value)
    opened = open_erasure(Estate.around(), identifiers, ground=ground, verified_by=verified_by, by=by)
    if as_json:
        print_json(vars(opened))
    else:
        print(f"{opened.request_id} is open. Next: faucet-dagster erase plan {opened.request_id}")


@app.command(epilog=examples("erase plan REQUEST"))
def plan(request: Request, by: By = None, as_json: JsonFlag = False) -> None:
    """List every place that the person may be in, and what would be done there."""
    from faucet_dagster.cli.output.erasure import print_plan
    from faucet_dagster.erasure.execution import plan_erasure
    from faucet_dagster.project.estate import Estate

    found = plan_erasure(Estate.around(), request, by=by)
    if as_json:
        print_json(vars(found))
    else:
        print_plan(found)


@app.command(epilog=examples("erase approve REQUEST --plan PLAN --reason checked"))
def approve(
    request: Request,
    plan: Annotated[str, typer.Option(help="The id of the plan that you have read.")],
    reason: ErasureReason,
    reject: Annotated[bool, typer.Option("--reject", help="Say no.")] = False,
    by: By = None,
    as_json: JsonFlag = False,
) -> None:
    """Agree to a plan, as a listed approver who did not open the request."""
    from faucet_dagster.erasure.requests import approve_erasure
    from faucet_dagster.project.estate import Estate

    found = approve_erasure(Estate.around(), request, plan_id=plan, reason=reason, by=by, approve=not reject)
    if as_json:
        print_json(vars(found))
    else:
        then = "" if reject else f" Next: faucet-dagster erase run {found.request_id}"
        print(f"The plan {found.plan_id} is {'rejected' if reject else 'approved'}.{then}")


@app.command(epilog=examples('erase acknowledge REQUEST crm.csv --reason "erased there"'))
def acknowledge(
    request: Request,
    places: Annotated[list[str], typer.Argument(metavar="PLACE...", help="As the plan names them.")],
    reason: ErasureReason,
    by: By = None,
    as_json: JsonFlag = False,
) -> None:
    """Answer for places that cannot be checked from here, as their owner or an approver."""
    from faucet_dagster.erasure.requests import acknowledge_erasure
    from faucet_dagster.project.estate import Estate

    acknowledge_erasure(Estate.around(), request, places, reason=reason, by=by)
    if as_json:
        print_json({"request_id": request, "acknowledged": places})
    else:
        print(printable(f"Acknowledged: {', '.join(places)}. The next `erase run` or `erase verify` takes it."))


@app.command(epilog=examples("erase run REQUEST --purge"))
def run(request: Request, purge: Purge = False, as_json: JsonFlag = False) -> None:
    """Carry out the approved plan, and verify it. It is safe to run again. Exit 1 while the request stays open."""
    from faucet_dagster.erasure.execution import run_erasure
    from faucet_dagster.project.estate import Estate

    done = run_erasure(Estate.around(), request, purge=purge, on_place=lambda place: complain("done", place))
    _finish(done, as_json=as_json)


@app.command(epilog=examples("erase verify REQUEST"))
def verify(request: Request, as_json: JsonFlag = False) -> None:
    """Read every place again, and close the request if all are settled. Exit 1 while it stays open."""
    from faucet_dagster.erasure.execution import verify_erasure
    from faucet_dagster.project.estate import Estate

    _finish(verify_erasure(Estate.around(), request), as_json=as_json)


@app.command(epilog=examples("erase status", "erase status REQUEST"))
def status(
    request: Annotated[str | None, typer.Argument(metavar="[REQUEST]", help="With none, all are listed.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say where requests stand, and bring this machine's suppression list up to the ledger."""
    from faucet_dagster.cli.output.erasure import print_requests, print_status
    from faucet_dagster.erasure.status import erasure_requests, history_of
    from faucet_dagster.project.estate import Estate
    from faucet_dagster.project.suppression.erased_list import update_list

    estate = Estate.around()
    found = [history_of(estate, request).status] if request else erasure_requests(estate)
    if found:
        update_list(estate)
    if as_json:
        print_json(vars(found[0]) if request else {"requests": found})
    elif request:
        print_status(found[0])
    else:
        print_requests(found)


def _finish(found: "RequestStatus", *, as_json: bool) -> None:
    from faucet_dagster.cli.output.erasure import print_status

    if as_json:
        print_json(vars(found))
    else:
        print_status(found)
    raise typer.Exit(0 if found.closed_at else EXIT_STOPPED)
