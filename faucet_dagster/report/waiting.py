"""The cases and the erasure requests that wait for a person, as `status` lists them."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from faucet_dagster.erasure.status import RequestStatus, Stage, Status, erasure_requests
from faucet_dagster.impact.faults.fault import Fault
from faucet_dagster.impact.faults.history import open_faults
from faucet_dagster.monitors.status.troubles import COMMAND, Kind, Trouble, Troubled
from faucet_dagster.project.estate import Estate


def waiting_in(estate: Estate) -> list[Troubled]:
    """A table's cases are listed together, as one bad load opens one for each metric."""
    requests = (each for each in erasure_requests(estate) if each.state not in (Stage.CLOSED, Stage.REJECTED))
    faults = defaultdict(list)
    for fault in open_faults(estate):
        faults[fault.dataset].append(fault)
    return [*map(_of_request, requests), *map(_of_cases, faults.values())]


def _of_cases(faults: Sequence[Fault]) -> Troubled:
    oldest, *later = faults
    detail = oldest.cause + (f"; and {len(later):,} more" if later else "")
    look = f"{COMMAND} review list" if later else f"{COMMAND} review show {oldest.id}"
    return Troubled(oldest.dataset.name, [Trouble(Kind.OPEN_CASE, detail, look)])


def _of_request(request: RequestStatus) -> Troubled:
    def command(action: str) -> str:
        return f"{COMMAND} erase {action} {request.request_id}"

    then = None
    match request.state:
        case Stage.OPENED:
            state, first = "has no plan", "plan"
        case Stage.PLANNED:
            state, first = "waits for an approver", "plan"
            then = f"{command('approve')} --plan {request.plan_id} --reason WHY"
        case Stage.APPROVED:
            state, first = "is approved, and has not run", "run"
        case _:
            unsettled = [place for place in request.places if not place.status.is_settled]
            state, first, then = f"is not settled in {len(unsettled):,} of its places", "status", command("run")
            if all(place.status is Status.UNCHECKED for place in unsettled):
                places = shlex.join(place.place for place in unsettled)
                then = f"{command('acknowledge')} {places} --reason WHY && {command('verify')}"
    detail = f"opened on {request.opened_at:%Y-%m-%d}, it {state}"
    return Troubled(request.request_id, [Trouble(Kind.ERASURE, detail, command(first), then)])
