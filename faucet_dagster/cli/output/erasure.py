"""Erasure and retention, as people read them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from faucet_dagster.cli.output.columns import print_columns
from faucet_dagster.cli.output.streams import printable

if TYPE_CHECKING:
    from faucet_dagster.erasure.execution import PlannedErasure
    from faucet_dagster.erasure.retention import RetentionReport
    from faucet_dagster.erasure.status import RequestStatus


def print_plan(plan: "PlannedErasure") -> None:
    def about(columns: Sequence[str], owner: str | None, detail: str) -> str:
        return "; ".join(filter(None, [", ".join(columns), detail.rstrip("."), owner and f"owner: {owner}"]))

    rows = ((each.place, each.action, each.rows, about(each.columns, each.owner, each.detail)) for each in plan.places)
    print_columns(("place", "action", "rows", ""), rows)
    approve = f"approve {plan.request_id} --plan {plan.plan_id} --reason TEXT"
    print(f"Next: faucet-dagster erase {f'run {plan.request_id}' if plan.approved else approve}")


def print_status(status: "RequestStatus") -> None:
    people = f"opened by {status.opened_by}, verified by {status.verified_by}"
    people += f", approved by {status.approved_by}" if status.approved_by else ""
    print(printable(f"{status.request_id}: {status.state.replace('_', ' ')} ({status.ground}; {people})"))
    rows = ((each.place, each.status, each.erased or None, each.rows, each.detail) for each in status.places)
    print_columns(("place", "status", "erased", "left", ""), rows)


def print_requests(requests: Sequence["RequestStatus"]) -> None:
    rows = (
        (each.request_id, each.state, f"{each.opened_at:%Y-%m-%d}", sum(not it.status.is_settled for it in each.places))
        for each in requests
    )
    print_columns(("request", "state", "opened", "open places"), rows)
    if not requests:
        print("There is no request.")


def print_retention(report: "RetentionReport", next_step: str) -> None:
    rows = ((it.dataset, it.status, it.rows, f"{it.cutoff:%Y-%m-%d %H:%M}", it.detail) for it in report.datasets)
    print_columns(("dataset", "status", "rows", "from before (UTC)", ""), rows)
    if next_step or not report.datasets:
        print(next_step or "No dataset has a retention with delete_after.")
