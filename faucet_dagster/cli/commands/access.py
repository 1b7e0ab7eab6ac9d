"""`faucet-dagster access`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from faucet_dagster.cli.options import JsonFlag, Region, Role, examples
from faucet_dagster.cli.output.streams import EXIT_STOPPED, complain, print_json, printable

if TYPE_CHECKING:
    from faucet_dagster.policy.granting import AccessPlan


app = typer.Typer(name="access", help="Ask the access policy, and enforce it in PostgreSQL.", no_args_is_help=True)


@app.command(epilog=examples("access check crm.people.email --role support --region US"))
def check(
    column: Annotated[str, typer.Argument(metavar="DATASET.COLUMN", help="The column to be read.")],
    role: Role,
    region: Region,
    as_json: JsonFlag = False,
) -> None:
    """Say whether a role may read a column from a region, and why. Exit 1 if it may not."""
    from faucet_dagster.policy.access import AccessControl, Identity
    from faucet_dagster.project.estate import Estate

    control = AccessControl.of(Estate.around())
    for warning in control.warnings:
        complain("warning", warning)
    decision = control.check(column, Identity(role, region))
    if as_json:
        print_json(vars(decision))
    else:
        version = f" by policy {decision.policy_version}" if decision.policy_version else ""
        print(printable(f"{'Allowed' if decision.allowed else 'Denied'}{version}: {decision.reason}"))
    raise typer.Exit(0 if decision.allowed else EXIT_STOPPED)


@app.command(epilog=examples("access apply --dry-run", "access apply --yes"))
def apply(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Apply the plan without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show, and then run, the grants and row-level security that enforce the policy in PostgreSQL.

    Exit 1 if changes are left unapplied, or if a way around the policy stays open.
    """
    from faucet_dagster.policy.granting import plan_access
    from faucet_dagster.project.estate import Estate

    plan = plan_access(Estate.around())
    for warning in plan.warnings:
        complain("warning", warning)
    print("\n".join(_lines(plan)), file=sys.stderr if as_json else sys.stdout, flush=True)
    is_applied = not (plan.is_empty or dry_run) and (yes or _is_confirmed())
    if is_applied:
        plan.apply()
    if as_json:
        print_json({"policy_version": plan.policy_version, "applied": is_applied, "databases": plan.databases})
    elif not plan.is_empty:
        print("-- Applied." if is_applied else "-- Nothing was changed. To apply this, run: access apply --yes")
    bypasses = [f"{each.database}: {bypass}" for each in plan.databases for bypass in each.bypasses]
    for bypass in bypasses:
        complain("error", bypass)
    raise typer.Exit(EXIT_STOPPED if bypasses or not (plan.is_empty or is_applied) else 0)


def _is_confirmed() -> bool:
    return sys.stdin.isatty() and typer.confirm("Apply this?", err=True)


def _lines(plan: "AccessPlan") -> Iterator[str]:
    """SQL that an administrator could run, so no name may break out of a comment."""

    def comment(text: str) -> str:
        return "-- " + printable(text).replace("\n", "\n-- ")

    if not plan.databases:
        yield comment("The project has no dataset in PostgreSQL.")
    for each in plan.databases:
        yield comment(
            f"{each.database}, policy {plan.policy_version}{'' if each.statements else ': nothing to change'}"
        )
        yield from map(comment, each.notes)
        yield from (f"{printable(statement)};" for statement in each.statements)
