"""Where each request stands, from the ledger alone. It needs no key, and changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TypeVar

import msgspec

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.erasure import ErasurePlan, ErasureRequest, ErasureResult, Suppression
from faucet_dagster.project.approvals import Proposal, standing
from faucet_dagster.project.estate import Estate

TOPIC = "erasure"
_Row = TypeVar("_Row", ErasurePlan, ErasureResult, Suppression)


class Stage(StrEnum):
    OPENED = "opened"
    PLANNED = "planned"
    APPROVED = "approved"
    REJECTED = "rejected"
    IN_PROGRESS = "in_progress"
    CLOSED = "closed"


class Status(StrEnum):
    PLANNED = "planned"
    ERASED = "erased"
    """Changed, and not read again yet."""
    FAILED = "failed"
    REMAINS = "remains"
    UNCHECKED = "unchecked"
    WAITING = "waiting"
    VERIFIED = "verified"
    HELD = "held"
    ACKNOWLEDGED = "acknowledged"
    EXPIRED = "expired"

    @property
    def is_settled(self) -> bool:
        return self in (Status.VERIFIED, Status.HELD, Status.ACKNOWLEDGED, Status.EXPIRED)


class PlannedPlace(msgspec.Struct, frozen=True):
    """`rows` is None where they cannot be counted. `scope` is a digest of what would be done, and where."""

    place: str
    action: str
    owner: str | None
    columns: tuple[str, ...]
    rows: int | None
    detail: str
    scope: str


@dataclass(frozen=True)
class PlaceStatus:
    """`rows` are the person's, as last counted. `erased` is how many were deleted or redacted, over all runs."""

    place: str
    status: Status
    rows: int | None
    erased: int
    detail: str


@dataclass(frozen=True)
class RequestStatus:
    """Where a request stands. It holds no identifier and no digest of one, and of a closed request is the proof."""

    request_id: str
    state: Stage
    ground: str
    verified_by: str
    opened_by: str
    opened_at: datetime
    plan_id: str | None
    approved_by: str | None
    closed_at: datetime | None
    places: tuple[PlaceStatus, ...]


@dataclass(frozen=True)
class RequestHistory:
    """All that the ledger has on one request. `plan` is its last, and `decision` the one that stands on that."""

    request: ErasureRequest
    plan: ErasurePlan | None
    decision: AuditEntry | None
    results: Sequence[ErasureResult]
    suppressions: Sequence[Suppression]

    @property
    def id(self) -> str:
        return self.request.request_id

    @property
    def digests(self) -> tuple[str, ...]:
        return (self.plan or self.request).digests

    @property
    def status(self) -> RequestStatus:
        request, plan = self.request, self.plan
        since = [each for each in self.results if plan and each.recorded_at >= plan.planned_at]
        places = self._places(since)
        is_approved = self.decision is not None and self.decision.action == "approve"
        if self.suppressions and any(each.step == "erase" for each in since):
            state = Stage.CLOSED if all(each.status.is_settled for each in places) else Stage.IN_PROGRESS
        elif self.decision:
            state = Stage.APPROVED if is_approved else Stage.REJECTED
        else:
            state = Stage.PLANNED if plan else Stage.OPENED
        return RequestStatus(
            self.id,
            state,
            request.ground,
            request.verified_by,
            request.opened_by,
            request.opened_at,
            plan_id=plan.plan_id if plan else None,
            approved_by=self.decision.decided_by if self.decision and is_approved else None,
            closed_at=_settled_since(since) if state is Stage.CLOSED else None,
            places=places,
        )

    def last_found(self, place: str | None = None) -> datetime | None:
        """When a verification last found rows that should be gone: in that place, or with None in any."""
        left = (each for each in self.results if each.status in (Status.REMAINS, Status.FAILED) and each.row_count)
        return max((each.recorded_at for each in left if place in (None, each.place)), default=None)

    def gone_since(self, now: datetime) -> datetime | None:
        """The latest time at which a store may still have had the person. None until the erasure has begun."""
        times = [each.recorded_at for each in self.results if each.status == Status.ERASED and each.row_count]
        times += (each.recorded_at for each in self.suppressions[:1])
        if found_at := self.last_found():  # Someone else removes those, at a time that only the next look bounds.
            later = (each for each in self.results if each.step == "verify" and each.recorded_at > found_at)
            times.append(min((each.recorded_at for each in later), default=now))
        return max(times, default=None)

    def _places(self, results: Sequence[ErasureResult]) -> tuple[PlaceStatus, ...]:
        """A verification tells of every place that there is by then, so nothing before the last one counts."""
        erased: dict[str, int] = defaultdict(int)
        for each in self.results:
            erased[each.place] += (each.row_count or 0) if each.status == Status.ERASED else 0
        verified_at = max((each.recorded_at for each in results if each.step == "verify"), default=None)
        found = {
            each.place: PlaceStatus(each.place, Status.PLANNED, each.rows, erased[each.place], each.detail)
            for each in (planned_places(self.plan) if self.plan and not verified_at else ())
        }
        for each in (each for each in results if not verified_at or each.recorded_at >= verified_at):
            rows = None if each.status == Status.ERASED else each.row_count
            found[each.place] = PlaceStatus(each.place, Status(each.status), rows, erased[each.place], each.detail)
        return tuple(found.values())


def erasure_requests(estate: Estate) -> list[RequestStatus]:
    """Returns the status of every request, oldest first: its `state`, who decided what, and its `places`, each with a
    `status` and counts. It reads only the ledger, and needs no key.
    """
    return [history.status for history in _histories(estate, None)]


def history_of(estate: Estate, request_id: str) -> RequestHistory:
    """The error for an unknown id does not repeat it, as it may be the person's identifier."""
    if history := next(_histories(estate, {"request_id": [request_id.strip()]}), None):
        return history
    raise ConfigError("there is no request with that id. List them with: faucet-dagster erase status")


def proposal_of(request: ErasureRequest, plan: ErasurePlan) -> Proposal:
    return Proposal(TOPIC, request.request_id, plan.plan_id, barred=(request.opened_by,))


def planned_places(plan: ErasurePlan) -> list[PlannedPlace]:
    return msgspec.json.decode(plan.places_json, type=list[PlannedPlace])


def _histories(estate: Estate, where: dict[str, list[str]] | None) -> Iterator[RequestHistory]:
    ledger = estate.ledger
    if not (requests := ledger.rows(ErasureRequest, where)):
        return
    plans, results = _by_request(ledger.rows(ErasurePlan, where)), _by_request(ledger.rows(ErasureResult, where))
    suppressions, entries = _by_request(ledger.rows(Suppression, where)), ledger.rows(AuditEntry, {"topic": [TOPIC]})
    for request in requests:
        name = request.request_id
        plan = plans[name][-1] if plans[name] else None
        decision = standing(estate, proposal_of(request, plan), entries) if plan else None
        yield RequestHistory(request, plan, decision, results[name], suppressions[name])


def _by_request(rows: Iterable[_Row]) -> dict[str, list[_Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.request_id].append(row)
    return grouped


def _settled_since(results: Sequence[ErasureResult]) -> datetime:
    """The first verification after the last that found something open."""
    checks = [each for each in results if each.step == "verify"]
    open_at = max((each.recorded_at for each in checks if not Status(each.status).is_settled), default=None)
    return min(each.recorded_at for each in checks if open_at is None or each.recorded_at > open_at)
