"""Plans a request, carries it out, and verifies it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from faucet_dagster.core.attribution import tagged
from faucet_dagster.core.errors import RunError
from faucet_dagster.erasure.aliases import resolve
from faucet_dagster.erasure.dataset_map import DatasetMap
from faucet_dagster.erasure.mentions import failure_message, refuse_mentions, without_mentions
from faucet_dagster.erasure.places.listing import SAMPLES, places_of
from faucet_dagster.erasure.places.place import Action, Finding, Place, SearchContext
from faucet_dagster.erasure.reach import Reach
from faucet_dagster.erasure.recording import record, short_digest
from faucet_dagster.erasure.requests import ACKNOWLEDGED, forms_of
from faucet_dagster.erasure.status import (
    PlannedPlace,
    RequestStatus,
    Status,
    history_of,
    planned_places,
)
from faucet_dagster.guardrails.masking.actions import fingerprint
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.erasure import ErasurePlan, ErasureResult, Suppression
from faucet_dagster.project.approvals import current_user
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.suppression.erased_list import erasure_key, refuse_other_key, update_list


@dataclass(frozen=True)
class PlannedErasure:
    """What an erasure would do in each of its `places`, and whether that is `approved`."""

    request_id: str
    plan_id: str
    approved: bool
    places: Sequence[PlannedPlace]


def plan_erasure(estate: Estate, request_id: str, *, by: str | None = None) -> PlannedErasure:
    """List every place that the person may be in, and record that as the request's plan. It changes no store. Returns
    the `plan_id` to approve, and the `places`, each with its `action` and the person's `rows`. Raises `ConfigError` for
    an unknown request, or a missing key.
    """
    execution = _Execution(estate, request_id)
    plan = execution.plan((by or current_user()).strip())
    is_approved = execution.history.status.approved_by is not None
    return PlannedErasure(plan.request_id, plan.plan_id, is_approved, planned_places(plan))


def run_erasure(
    estate: Estate, request_id: str, *, purge: bool = False, on_place: Callable[[str], None] | None = None
) -> RequestStatus:
    """Carry out the approved plan, and verify it. It is safe to call again, as after a kill or a restored backup.
    `on_place` is given the name of each place that is done. Returns the request's status: a place that fails raises
    nothing, so see if its `state` is `"closed"`. Raises `FaucetError` if the plan is not approved, or out of date.
    """
    execution = _Execution(estate, request_id)
    places = execution.approved_places()
    execution.suppress()
    failures = execution.erase(places, on_place)
    if purge or estate.config.erasure.purge:
        failures = _purge(places) | failures
    execution.reload()
    return execution.verify(failures)


def verify_erasure(estate: Estate, request_id: str) -> RequestStatus:
    """Read every place again. Returns the request's status, whose `state` is `"closed"` only if all are settled.
    Raises `FaucetError` if the erasure has not been run yet.
    """
    execution = _Execution(estate, request_id)
    if not execution.history.suppressions:
        raise RunError(f"nothing was erased yet. Start with: faucet-dagster erase run {execution.history.id}")
    update_list(estate)
    return execution.verify({})


class _Execution:
    """The steps of one request, against the project as it is now."""

    def __init__(self, estate: Estate, request_id: str) -> None:
        self._estate = estate
        self.history = history_of(estate, request_id)
        self._key = erasure_key(estate)
        refuse_other_key(estate, fingerprint(self._key), [self.history.request.key_fingerprint])
        self._reach = Reach(DatasetMap(estate))

    def plan(self, by: str) -> ErasurePlan:
        """Records a new plan, unless the last one still holds."""
        history, old = self.history, self.history.plan
        refuse_mentions(self._key, history.digests, [by])
        resolved = resolve(self._reach, forms_of(self._reach, self._key), history.digests)
        # Once rows are gone the counts differ, which is no reason to ask for approval again.
        has_begun = old and any(each.recorded_at >= old.planned_at for each in history.results)
        if old and has_begun and self._scope(resolved.digests, old.doubts) == old.scope:
            return old
        shown = [_planned(place) for place in self._places(resolved.digests, resolved.doubts)]
        scope = self._scope(resolved.digests, resolved.doubts)
        new = ErasurePlan(
            request_id=history.id,
            plan_id=short_digest(scope, [(each.place, each.rows) for each in shown]),
            scope=scope,
            planned_by=by,
            planned_at=datetime.now(UTC),
            digests=resolved.digests,
            doubts=resolved.doubts,
            places_json=msgspec.json.encode(shown).decode(),
        )
        if old and old.plan_id == new.plan_id:
            return old
        record(self._estate, [new])
        self.reload()
        return new

    def reload(self) -> None:
        self.history = history_of(self._estate, self.history.id)

    def approved_places(self) -> list[Place]:
        history, plan = self.history, self.history.plan
        again = f"faucet-dagster erase plan {history.id}"
        if plan is None or history.decision is None:
            raise RunError(f"nothing is deleted before an approver agrees to the plan. See it with: {again}")
        if history.decision.action != "approve":
            raise RunError(f"{history.decision.decided_by} has rejected the plan: {history.decision.reason}")
        places = self._places(plan.digests, plan.doubts)
        now, then = {each.name: short_digest(each.scope) for each in places}, planned_places(plan)
        if changed := sorted({name for name, _ in now.items() ^ {(each.place, each.scope) for each in then}}):
            names = ", ".join(changed[:5])
            raise RunError(f"the project has changed since the plan was approved, at {names}. Plan again with: {again}")
        return places

    def suppress(self) -> None:
        """Lists the person as erased. That comes before any row goes, so that no load can bring one back."""
        history, columns = self.history, msgspec.json.encode(self._reach.columns()).decode()
        last = history.suppressions[-1] if history.suppressions else None
        if last is None or (last.digests, last.columns_json) != (history.digests, columns):
            row = Suppression(
                request_id=history.id,
                key_fingerprint=history.request.key_fingerprint,
                digests=history.digests,
                columns_json=columns,
                recorded_at=datetime.now(UTC),
            )
            self._estate.ledger.record([row])
        update_list(self._estate)

    def erase(self, places: Sequence[Place], on_place: Callable[[str], None] | None) -> dict[str, str]:
        """Returns the failures by place. They are tried again while any succeeds, as a foreign key may be the cause."""
        while True:
            failures: dict[str, str] = {}
            for place in places:
                if (count := _attempt(place, place.erase, failures)) is not None:
                    self._estate.ledger.record([self._result("erase", place, Finding(Status.ERASED, count))])
                    if on_place:
                        on_place(place.name)
            if len(failures) in (0, len(places)):
                return failures
            places = [place for place in places if place.name in failures]

    def verify(self, failures: dict[str, str]) -> RequestStatus:
        history, estate = self.history, self._estate
        entries = estate.ledger.rows(AuditEntry, {"topic": [ACKNOWLEDGED], "subject": [history.id]})
        acknowledgements = {entry.evidence: entry for entry in entries}
        findings = []
        for place in self._places(history.digests, history.plan.doubts if history.plan else ()):
            found, entry = _look(place), acknowledgements.get(short_digest(place.scope))
            found_at = history.last_found(place.name)  # Rows that were read since then disprove it.
            if found.can_be_acknowledged and entry and not (found_at and found_at > entry.decided_at):
                found = Finding(Status.ACKNOWLEDGED, found.rows, f"{entry.decided_by}: {entry.reason}")
            elif place.name in failures and not found.can_be_acknowledged:
                found = Finding(Status.FAILED, found.rows, failures[place.name])
            findings.append((place, found))
        now = datetime.now(UTC)
        record(estate, [self._result("verify", place, found, now) for place, found in findings])
        return history_of(estate, history.id).status

    def _places(self, digests: tuple[str, ...], doubts: Sequence[str]) -> list[Place]:
        history, now = self.history, datetime.now(UTC)
        masked_under, gone_since = history.request.masked_under, history.gone_since(now)
        context = SearchContext(self._reach, self._key, digests, masked_under, now, gone_since)
        planned = planned_places(history.plan) if history.plan else []
        was_counted = any(each.place == SAMPLES and each.rows for each in planned)
        is_done = any(each.place == SAMPLES and each.status == Status.ERASED for each in history.results)
        return places_of(context, doubts, had_samples=was_counted and not is_done)

    def _scope(self, digests: tuple[str, ...], doubts: Sequence[str]) -> str:
        """A digest of all that an approval is for."""
        return short_digest(self.history.id, digests, [place.scope for place in self._places(digests, doubts)])

    def _result(self, step: str, place: Place, found: Finding, at: datetime | None = None) -> ErasureResult:
        return ErasureResult(
            request_id=self.history.id,
            step=step,
            place=place.name,
            status=found.status.value,
            row_count=found.rows,
            detail=found.detail,
            recorded_at=at or datetime.now(UTC),
        )


def _purge(places: Sequence[Place]) -> dict[str, str]:
    """Returns the failures by place."""
    failures: dict[str, str] = {}
    done = set()
    for place in places:
        if place.purged_with not in done and _attempt(place, place.purge, failures):
            done.add(place.purged_with)
    return failures


def _attempt(place: Place, work: Callable[[], int | None], failures: dict[str, str]) -> int | None:
    """An error is added to `failures`, so that one place does not keep the person in the others."""
    try:
        with tagged(place.tag):
            return work()
    except Exception as error:
        failures[place.name] = _why(place, error)
        return None


def _why(place: Place, error: Exception) -> str:
    return without_mentions(place.context.key, place.context.digests, failure_message(error))


def _look(place: Place) -> Finding:
    try:
        with tagged(place.tag):
            return place.look()
    except Exception as error:
        return Finding(Status.UNCHECKED, detail=_why(place, error), can_be_acknowledged=True)


def _planned(place: Place) -> PlannedPlace:
    found = _look(place)
    action = Action.READ if found.is_only_read and place.action in (Action.DELETE, Action.REDACT) else place.action
    rows = 0 if found.status is Status.HELD and action in (Action.DELETE, Action.REDACT) else found.rows
    detail = found.detail or place.reason
    return PlannedPlace(place.name, action, place.owner, place.columns, rows, detail, short_digest(place.scope))
