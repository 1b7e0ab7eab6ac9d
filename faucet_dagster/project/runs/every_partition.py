"""Works on the drift or the DLQ of all of a pipeline's partitions, and adds up what comes of it."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.engine.commit import Commits
from faucet_dagster.engine.replay.replaying import IDS_SHOWN, LeftOpen, ReplayReport
from faucet_dagster.engine.replay.review import Discarded, Group, Inspection
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.runs.jobs import explained, sinks_job

_Item = TypeVar("_Item")


def with_envelopes(pipeline: Pipeline) -> list[Pipeline]:
    """The partitions that have envelopes. The DLQ tells, so it does not matter on which machine they ran."""
    job = sinks_job(pipeline)
    return list(_partitions(pipeline, explained(job, lambda job: job.dlq_reader.partitions())))


def with_open_envelopes(pipeline: Pipeline) -> list[Pipeline]:
    jobs = ((each, sinks_job(each)) for each in with_envelopes(pipeline))
    return [each for each, job in jobs if explained(job, lambda job: Commits(job).state.envelopes.open)]


def with_drift(pipeline: Pipeline) -> list[Pipeline]:
    states = pipeline.store.partition_states()
    return list(_partitions(pipeline, (key for key, state in states.items() if state.pending)))


def inspected(name: str, found: Sequence[Inspection], sample: int) -> Inspection:
    groups = _by([group for each in found for group in each.groups], lambda group: (group.reason, group.checks))
    added: list[Group] = [replace(same[0], envelopes=sum(each.envelopes for each in same)) for same in groups]
    by_reason, by_check, closed = (
        dict(sum((Counter(getattr(each, counts)) for each in found), Counter[str]()))
        for counts in ("by_reason", "by_check", "closed")
    )
    return Inspection(
        name,
        sum(each.open for each in found),
        by_reason,
        by_check,
        sorted(added, key=lambda group: -group.envelopes),
        closed,
        sorted((discard for each in found for discard in each.discards), key=lambda discard: str(discard["at"])),
        [envelope for each in found for envelope in each.sample][:sample],
    )


def replayed(name: str, reports: Sequence[ReplayReport], *, dry_run: bool) -> ReplayReport:
    counts = ("open", "written", "filtered", "suppressed", "superseded")
    return ReplayReport(
        name,
        dry_run,
        **{count: sum(getattr(each, count) for each in reports) for count in counts},
        failed_again=_left_open([left for each in reports for left in each.failed_again]),
        not_replayable=_left_open([left for each in reports for left in each.not_replayable]),
    )


def discarded(name: str, done: Sequence[Discarded]) -> Discarded:
    return Discarded(name, sum(each.discarded for each in done), sum(each.open for each in done))


def _partitions(pipeline: Pipeline, keys: Iterable[str]) -> Iterator[Pipeline]:
    for key in keys:
        try:
            yield pipeline.for_partition(key)
        except ConfigError:
            message = "%s: its partition '%s' is no longer defined, and is passed over."
            logging.getLogger("faucet_dagster").warning(message, pipeline.name, key)


def _left_open(lists: Sequence[LeftOpen]) -> list[LeftOpen]:
    return [
        LeftOpen(same[0].why, sum(each.envelopes for each in same), sum((each.ids for each in same), ())[:IDS_SHOWN])
        for same in _by(lists, lambda left: left.why)
    ]


def _by(items: Iterable[_Item], key: Callable[[_Item], object]) -> Iterable[list[_Item]]:
    groups: dict[object, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups.values()
