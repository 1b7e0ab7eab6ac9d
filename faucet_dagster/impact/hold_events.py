"""Holds and releases, as the ledger keeps them."""

import uuid
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from faucet_dagster.impact.holds import Consumer, Hold
from faucet_dagster.ledger.ledger import Ledger
from faucet_dagster.ledger.tables.cases import HoldEvent


def standing_holds(ledger: Ledger) -> list[HoldEvent]:
    """What was asked for, was held, and has not been let through since."""
    events = ledger.rows(HoldEvent)
    released = {each.hold_id for each in events if each.action == "released"}
    latest = {(each.asset, each.partitions): each for each in events if each.action == "held"}
    return [each for each in latest.values() if each.hold_id not in released]


def held(consumer: Consumer, hold: Hold, partitions: tuple[str, ...], dagster_run_id: str) -> HoldEvent:
    return HoldEvent(
        hold_id=str(uuid.uuid4()),
        action="held",
        asset=consumer.key,
        guarded=consumer.guarded,
        partitions=partitions,
        case_ids=tuple(each.case.id for each in hold.concerns),
        through=tuple(sorted({asset for each in hold.concerns for asset in each.through})),
        reason=str(hold),
        dagster_run_id=dagster_run_id,
        happened_at=datetime.now(UTC),
    )


def released(holds: Iterable[HoldEvent], reason: str, dagster_run_id: str | None) -> list[HoldEvent]:
    changes = {"action": "released", "reason": reason, "dagster_run_id": dagster_run_id}
    return [replace(each, **changes, happened_at=datetime.now(UTC)) for each in holds]
