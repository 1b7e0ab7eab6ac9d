"""Looks at the open envelopes, and discards some."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.page import Reason
from faucet_dagster.core.times import zoned
from faucet_dagster.core.values.arrays import flags
from faucet_dagster.engine.commit import Commits
from faucet_dagster.engine.job import Job
from faucet_dagster.engine.quarantine.dlq_state import ADDRESS, Closure, Discard, addresses
from faucet_dagster.engine.quarantine.envelope import as_dicts
from faucet_dagster.engine.replay.retention import expire_payloads


@dataclass(frozen=True, kw_only=True)
class EnvelopeFilter:
    """Picks envelopes by their `reasons`, `checks`, `run_ids` and `ids`, and by `since` and `until`.

    An envelope must match every field that is given, and of a list any one item. A naive time is UTC.
    """

    reasons: Sequence[str] = ()
    checks: Sequence[str] = ()
    run_ids: Sequence[str] = ()
    ids: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        if any(isinstance(items, str) for items in (self.reasons, self.checks, self.run_ids, self.ids)):
            raise ConfigError("a filter takes a list of names. Write [name].")
        if unknown := set(self.reasons) - set(Reason):
            raise ConfigError(f"no envelope has the reason '{min(unknown)}'. Use one of: {', '.join(Reason)}.")

    def picks(self, envelopes: pa.RecordBatch) -> NDArray[np.bool_]:
        picked = np.ones(len(envelopes), bool)
        for name, wanted in (("reason", self.reasons), ("run_id", self.run_ids), ("id", self.ids)):
            if wanted:
                picked &= flags(pc.is_in(envelopes[name], pa.array(wanted, pa.string())))
        if self.checks:
            is_named = pc.is_in(envelopes["checks"].flatten(), pa.array(self.checks, pa.string()))
            rows = pc.list_parent_indices(envelopes["checks"]).filter(is_named).to_numpy()
            picked &= np.isin(np.arange(len(envelopes)), rows)
        for moment, compare in ((self.since, pc.greater_equal), (self.until, pc.less)):
            if moment:
                picked &= flags(compare(envelopes["ts_ms"], round(zoned(moment).timestamp() * 1000)))
        return picked


@dataclass(frozen=True)
class Group:
    """Open envelopes that went wrong in one way."""

    reason: str
    checks: tuple[str, ...]
    message: str
    envelopes: int


@dataclass(frozen=True)
class Inspection:
    """`closed` and `discards` are of all time, whatever the filter. `sample` has the first envelopes, whole."""

    pipeline: str
    open: int
    by_reason: Mapping[str, int]
    by_check: Mapping[str, int]
    groups: Sequence[Group]
    closed: Mapping[str, int]
    discards: Sequence[Mapping[str, Any]]
    sample: Sequence[Mapping[str, Any]] = field(repr=False)


@dataclass(frozen=True)
class Discarded:
    pipeline: str
    discarded: int
    open: int


def inspect(job: Job, chosen: EnvelopeFilter, sample_size: int) -> Inspection:
    """It takes no lock, and changes nothing."""
    dlq_reader, dlq_state = job.dlq_reader, Commits(job).state.envelopes
    counts: Counter[tuple[str, str]] = Counter()
    messages: dict[tuple[str, str], str] = {}
    sample: list[Mapping[str, Any]] = []
    for envelopes in dlq_reader.open(dlq_state):
        envelopes = envelopes.filter(pa.array(chosen.picks(envelopes)))
        sample += as_dicts(envelopes[: sample_size - len(sample)])
        ways = {"reason": envelopes["reason"], "checks": pc.binary_join(envelopes["checks"], " ")}
        grouped = pa.table(ways | {"message": envelopes["error"].field("message")}).group_by(
            list(ways), use_threads=False
        )
        for way in grouped.aggregate([([], "count_all"), ("message", "first")]).to_pylist():
            counts[way["reason"], way["checks"]] += way["count_all"]
            messages.setdefault((way["reason"], way["checks"]), way["message_first"])
    groups = [Group(way[0], tuple(way[1].split()), messages[way], count) for way, count in counts.most_common()]
    by_reason, by_check = Counter[str](), Counter[str]()
    for group in groups:
        by_reason[group.reason] += group.envelopes
        by_check.update(dict.fromkeys(group.checks, group.envelopes))
    closed = {closure.value: count for closure, count in dlq_state.closed.items()}
    discards = [each.model_dump(mode="json") for each in dlq_state.discards]
    return Inspection(job.name, counts.total(), dict(by_reason), dict(by_check), groups, closed, discards, sample)


def discard(job: Job, chosen: EnvelopeFilter, reason: str, by: str) -> Discarded:
    if not reason.strip():
        raise ConfigError("a discard needs a reason, which is kept with it.")
    dlq_reader = job.dlq_reader
    with Commits.of(job) as commits:
        expire_payloads(job, commits)
        state, found, picks = commits.state, [], [np.zeros(0, bool)]
        for envelopes in dlq_reader.open(state.envelopes):
            found.append(envelopes.select(ADDRESS))
            picks.append(chosen.picks(envelopes))
        picked = np.concatenate(picks)
        if count := int(picked.sum()):
            entry = Discard(at=datetime.now(UTC), by=by, reason=reason.strip(), envelopes=count)
            dlq_state = state.envelopes.closing(addresses(found), {Closure.DISCARDED: picked}).with_discard(entry)
            commits.record(state.model_copy(update={"envelopes": dlq_state}))
    return Discarded(job.name, count, len(picked) - count)
