"""What every place does, and the places of which only someone else can tell."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property

from faucet_dagster.core.attribution import WorkTag
from faucet_dagster.erasure.reach import Reach
from faucet_dagster.erasure.status import Status
from faucet_dagster.guardrails.suppress.people import People
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.runs.attributing import store_tag
from faucet_dagster.project.stores import DataStore


class Action(StrEnum):
    SUPPRESS = "suppress"
    DELETE = "delete"
    REDACT = "redact"
    KEEP = "keep"
    EXPIRE = "expire"
    READ = "read"
    ASK = "ask"


@dataclass(frozen=True)
class Finding:
    """If it `yields`, its owner's word settles it."""

    status: Status
    rows: int | None = None
    detail: str = ""
    can_be_acknowledged: bool = False
    is_only_read: bool = False


@dataclass(frozen=True)
class SearchContext:
    """The person who is looked for, and in which project. `erased_at` is when a store last had rows of theirs."""

    reach: Reach
    key: str = field(repr=False)
    digests: tuple[str, ...] = field(repr=False)
    masked_under: tuple[str, ...]
    now: datetime
    erased_at: datetime | None

    @property
    def estate(self) -> Estate:
        return self.reach.estate

    @cached_property
    def people(self) -> People:
        return People(self.key, self.digests)


@dataclass(frozen=True, kw_only=True)
class Place:
    """All of its fields but `context` are what an approval is for. `address` is where it is, if it is a dataset."""

    context: SearchContext
    name: str
    action: Action
    reason: str = ""
    owner: str | None = None
    columns: tuple[str, ...] = ()
    address: str = ""

    @property
    def scope(self) -> tuple[object, ...]:
        return self.name, self.action, self.reason, self.owner, self.columns, self.address

    @property
    def purged_with(self) -> Hashable:
        """Of the places that share this, one is purged for all."""
        return self.name

    @property
    def tag(self) -> WorkTag:
        return store_tag(self.context.estate, self.opens, "erase")

    @property
    def opens(self) -> DataStore | None:
        return None

    def look(self) -> Finding:
        """It reads, and changes nothing."""
        if self.action is Action.KEEP:
            return Finding(Status.HELD, detail=self.reason)
        return Finding(Status.UNCHECKED, detail=self.reason, can_be_acknowledged=True)

    def erase(self) -> int | None:
        """The number of rows, or None if it is not ours to erase."""
        return None

    def purge(self) -> bool:
        """Whether there was anything of ours to purge."""
        return False


@dataclass(frozen=True, kw_only=True)
class Expiring(Place):
    """A copy that is gone by itself, that long after it was made."""

    lasts: timedelta

    def look(self) -> Finding:
        if self.context.erased_at is None:
            return Finding(Status.WAITING, detail=self.reason, can_be_acknowledged=True)
        ends = self.context.erased_at + self.lasts
        if ends <= self.context.now:
            return Finding(Status.EXPIRED, detail=f"{self.reason}: the last with the person ended on {ends:%Y-%m-%d}")
        return Finding(
            Status.WAITING, detail=f"{self.reason}: it has the person until {ends:%Y-%m-%d}", can_be_acknowledged=True
        )
