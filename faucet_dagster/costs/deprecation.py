"""Retiring a dataset: proposed, approved by its owner, waited for, and then done. Nothing is deleted."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.core.names import fold
from faucet_dagster.costs.dataset_facts import DatasetFacts
from faucet_dagster.costs.reads import last_reads
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.project.approvals import current_user
from faucet_dagster.project.estate import Estate

TOPIC = "deprecation"


class Stage(StrEnum):
    PROPOSED = "proposed"
    WAITING = "waiting"
    READY = "ready"
    DEPRECATED = "deprecated"


@dataclass(frozen=True)
class Deprecation:
    dataset: str
    stage: Stage
    reason: str
    approved_at: datetime | None = None
    waits_until: datetime | None = None


def deprecations(entries: Iterable[AuditEntry], now: datetime) -> dict[str, Deprecation]:
    """Where each dataset's deprecation stands, from the entries of this topic, oldest first."""
    found: dict[str, Deprecation] = {}
    for entry in entries:
        name, before = entry.subject, found.pop(entry.subject, None)
        if entry.action == "propose":
            found[name] = Deprecation(name, Stage.PROPOSED, entry.reason)
        elif entry.action == "approve" and before and entry.valid_until:
            stage = Stage.READY if entry.valid_until <= now else Stage.WAITING
            found[name] = Deprecation(name, stage, before.reason, entry.decided_at, entry.valid_until)
        elif entry.action == "finish" and before:
            found[name] = Deprecation(name, Stage.DEPRECATED, before.reason, before.approved_at, before.waits_until)
    return found


class Deprecating:
    """The steps of one dataset's deprecation. `by` is who takes them, and the caller vouches for that."""

    def __init__(self, estate: Estate, dataset: str, *, by: str | None = None, now: datetime | None = None) -> None:
        self._estate, self._graph = estate, estate.graph()
        self._node = self._graph.dataset(dataset)
        self._name = self._graph.nodes[self._node].label
        self._by, self._now = (by or current_user()).strip(), now or datetime.now(UTC)

    @property
    def current(self) -> Deprecation | None:
        entries = self._estate.ledger.rows(AuditEntry, {"topic": [TOPIC], "subject": [self._name]})
        return deprecations(entries, self._now).get(self._name)

    def propose(self, reason: str) -> Deprecation | None:
        if current := self.current:
            raise RunError(f"{self._name} is already {current.stage}. To start again, cancel that first.")
        self._owners()
        return self._record("propose", reason)

    def approve(self, reason: str) -> Deprecation | None:
        self._at(Stage.PROPOSED, "Only a proposal can be approved.")
        if fold(self._by) not in map(fold, owners := self._owners()):
            raise RunError(f"'{self._by}' does not own {self._name}. Ask: {', '.join(owners)}.")
        return self._record("approve", reason, timedelta(days=self._estate.config.lifecycle.waiting_days))

    def finish(self) -> Deprecation | None:
        ready = self._at(Stage.READY, "It needs its owner's approval, and then the waiting time.")
        if holds := DatasetFacts(self._estate, self._graph).holds(self._node):
            raise RunError(f"{self._name} must be kept: {'; '.join(holds)}. Finish when that has ended.")
        read_at = last_reads(self._estate.ledger, self._graph).get(self._node)
        if read_at and ready.approved_at and read_at > ready.approved_at:
            raise RunError(f"{self._name} was read on {read_at:%Y-%m-%d}, after the approval. Cancel, and ask again.")
        return self._record("finish", ready.reason)

    def cancel(self, reason: str) -> Deprecation | None:
        if self.current is None:
            raise RunError(f"{self._name} is not being deprecated, so there is nothing to cancel.")
        return self._record("cancel", reason)

    def _at(self, stage: Stage, cure: str) -> Deprecation:
        current = self.current
        if current is None:
            raise RunError(f"nobody has proposed to deprecate {self._name}. Start with: deprecate propose")
        if current.stage is not stage:
            until = f" until {current.waits_until:%Y-%m-%d %H:%M} UTC" if current.stage is Stage.WAITING else ""
            raise RunError(f"{self._name} is {current.stage}{until}. {cure}")
        return current

    def _owners(self) -> Sequence[str]:
        owner = DatasetFacts(self._estate, self._graph).owner(self._node)
        if owner is None:
            raise RunError(f"{self._name} has no owner to approve this. Give it one under datasets: in faucet.yaml.")
        speakers, owners = self._estate.config.lifecycle.owners, owner.replace("team:", "").split(", ")
        return [name for each in owners for name in speakers.get(each, (each,))]

    def _record(self, action: str, reason: str, wait: timedelta | None = None) -> Deprecation | None:
        if not reason.strip():
            raise ConfigError("a decision needs its reason. Give one with --reason.")
        entry = AuditEntry(
            entry_id=str(uuid.uuid4()),
            action=action,
            topic=TOPIC,
            subject=self._name,
            decided_by=self._by,
            reason=reason.strip(),
            decided_at=self._now,
            valid_until=self._now + wait if wait else None,
        )
        self._estate.ledger.record([entry])
        return self.current
