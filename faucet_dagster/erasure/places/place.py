"""A place is anywhere that a person's data may be. The plain `Place` cannot be read, and so needs acknowledging."""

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
    """What a look at a place showed. `is_only_read` says that no row can be removed there."""

    status: Status
    rows: int | None = None
    detail: str = ""
    can_be_acknowledged: bool = False
    is_only_read: bool = False


@dataclass(frozen=True)
class SearchContext:
    """The person who is looked for, and in which project. `gone_since` is when a store last had rows of theirs."""

    reach: Reach
    key: str = field(repr=False)
    digests: tuple[str, ...] = field(repr=False)
    masked_under: tuple[str, ...]
    now: datetime
    gone_since: datetime | None

    @property
    def estate(self) -> Estate:
        return self.reach.estate

    @cached_property
    def people(self) -> People:
        return People(self.key, self.digests)


@dataclass(frozen=True, kw_only=True)
class Place:
    """One line of a plan. An approval is for its `scope`. `address` is a dataset's full name."""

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
        """Places with the same value, such as the tables of one database file, are purged once for all."""
        return self.name

    @property
    def tag(self) -> WorkTag:
        return store_tag(self.context.estate, self.opens, "erase")

    @property
    def opens(self) -> DataStore | None:
        return None

    def look(self) -> Finding:
        """Whether the person is still here. It changes nothing."""
        if self.action is Action.KEEP:
            return Finding(Status.HELD, detail=self.reason)
        return Finding(Status.UNCHECKED, detail=self.reason, can_be_acknowledged=True)

    def erase(self) -> int | None:
        """Removes the person, and returns the number of rows. None if that is someone else's to do."""
        return None

    def purge(self) -> bool:
        """Removes the bytes that erased rows left behind. False if that is someone else's to do."""
        return False


@dataclass(frozen=True, kw_only=True)
class Expiring(Place):
    """A copy, such as a backup, that expires by itself once it has lasted that long."""

    lasts: timedelta

    def look(self) -> Finding:
        if self.context.gone_since is None:
            return Finding(Status.WAITING, detail=self.reason, can_be_acknowledged=True)
        ends = self.context.gone_since + self.lasts
        if ends <= self.context.now:
            return Finding(Status.EXPIRED, detail=f"{self.reason}: the last with the person ended on {ends:%Y-%m-%d}")
        return Finding(
            Status.WAITING, detail=f"{self.reason}: it has the person until {ends:%Y-%m-%d}", can_be_acknowledged=True
        )
