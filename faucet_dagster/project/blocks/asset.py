"""The `asset` block. It refuses what Dagster would, so that `validate` finds it with no Dagster loaded."""

import re
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, field_validator, model_validator

from faucet_dagster.core.config import Block, Name, as_list, refusal
from faucet_dagster.project.blocks.partitions import PartitionsConfig, Zone

MAX_KINDS = 10

_CRON_WORDS = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_CRON_FIELDS = {
    "minute": (range(60), ()),
    "hour": (range(24), ()),
    "day": (range(1, 32), ()),
    "month": (range(1, 13), _MONTHS),
    "weekday": (range(8), _WEEKDAYS),
}


class Cause(StrEnum):
    """Why a sensor runs a pipeline."""

    INPUT = "input"
    STALE = "stale"
    FAILURE = "failure"


class Change(StrEnum):
    """Why a sensor replays a quarantine."""

    RULES = "rules"
    DRIFT = "drift"


def _spelt(pattern: str, cure: str) -> AfterValidator:
    def validate(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise refusal(cure)
        return text

    return AfterValidator(validate)


def _as_parts(key: Any) -> Any:
    return key.split("/") if isinstance(key, str) else key


def _is_cron_term(term: str, allowed: range, names: tuple[str, ...]) -> bool:
    """A step beyond the field's range is refused: `*/90` in the minutes would fire every hour."""
    spelt = re.fullmatch(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/(\d\d?))?", term, re.ASCII)
    if not spelt or not 0 < int(spelt[3] or 1) <= allowed[-1]:
        return False
    return all(int(end) in allowed if end.isdigit() else end in names for end in spelt.group(1, 2) if end)


def valid_cron(cron: str) -> str:
    fields = cron.lower().split()
    if cron.lower() in _CRON_WORDS:
        return cron.lower()
    if len(fields) != len(_CRON_FIELDS):
        raise refusal('cron has five fields (minute hour day month weekday), as in "0 6 * * *", or a word like @daily.')
    for written, (field, (allowed, names)) in zip(fields, _CRON_FIELDS.items(), strict=True):
        is_last_day = (field, written) == ("day", "l")
        if not is_last_day and not all(_is_cron_term(term, allowed, names) for term in written.split(",")):
            cure = f"Use *, numbers from {allowed[0]} to {allowed[-1]}, ranges (1-5), steps (*/2) or a list of them."
            raise refusal(f"cron's {field} cannot be '{written}'. {cure}")
    if set(fields[2].split(",")) <= {"30", "31"} and fields[3].lstrip("0") in ("2", "feb"):
        raise refusal("February has no such day. For a month's last day, write L.")
    return " ".join(fields)


KeyPart = Annotated[Name, _spelt(r"[A-Za-z0-9_.-]+", "a key has only letters, digits, _, - and ., as in shop/orders.")]
Group = Annotated[Name, _spelt(r"[A-Za-z0-9_]+(/[A-Za-z0-9_]+)*", "a group has only letters, digits, _ and /.")]
Kind = Annotated[Name, _spelt(r"[A-Za-z0-9_.-]{1,63}", "a kind is one word, such as csv or duckdb.")]
Owner = Annotated[
    Name,
    _spelt(
        r"team:.+|[A-Za-z0-9_][A-Za-z0-9._%+-]*@[A-Za-z0-9.-]+\.[A-Za-z]{2,7}", "write an email address or team:NAME."
    ),
]
UpstreamKey = Annotated[tuple[Name, ...], BeforeValidator(_as_parts), Field(min_length=1)]


class AssetConfig(Block):
    key: Annotated[tuple[KeyPart, ...], BeforeValidator(_as_parts)] = ()
    """The asset's key, as `a/b` or `[a, b]`. Left out, it is the pipeline's name."""
    group: Group | None = None
    """The asset's group."""
    owners: Annotated[tuple[Owner, ...], BeforeValidator(as_list)] = ()
    """Email addresses, or `team:NAME`."""
    deps: Annotated[tuple[UpstreamKey, ...], BeforeValidator(as_list)] = ()
    """The keys of upstream assets."""
    kinds: Annotated[tuple[Kind, ...], BeforeValidator(as_list)] = ()
    """Up to 10 labels for the target. Left out, it is the sink's type."""
    cron: Annotated[Name, AfterValidator(valid_cron)] | None = None
    """Runs it on a schedule: five fields, or a word such as `@daily`."""
    timezone: Zone = "UTC"
    """The IANA zone of `cron`."""
    rerun_on: Annotated[frozenset[Cause], BeforeValidator(as_list)] = frozenset(Cause)
    """What the sensor acts on. With `[]` there is no sensor."""
    replay_on: Annotated[frozenset[Change], BeforeValidator(as_list)] = frozenset(Change)
    """What the replay sensor acts on. With `[]` there is none."""
    settle_secs: PositiveInt = 30
    """How long the input must stay unchanged before the sensor loads it."""
    paused: bool = False
    """Defines the sensors and the schedule as stopped."""
    partitions: PartitionsConfig | None = None
    """Splits the load into time windows, values or key ranges."""

    @property
    def zone(self) -> str:
        """The zone of `cron`: its own, else that of the partitions."""
        return (
            self.partitions.timezone if self.partitions and "timezone" not in self.model_fields_set else self.timezone
        )

    @field_validator("kinds")
    @classmethod
    def _must_be_few(cls, kinds: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(kinds)) > MAX_KINDS:
            raise refusal(f"Dagster allows an asset {MAX_KINDS} kinds. Remove some.")
        return kinds

    @model_validator(mode="after")
    def _timezone_needs_cron(self) -> Self:
        if "timezone" in self.model_fields_set and not self.cron:
            raise refusal("timezone goes with cron. Add cron, or remove it.", "timezone")
        return self
