"""What is only known at a scrape: how stale each pipeline is, and what its project says of it today."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from faucet_dagster.metrics.catalog import NO_OWNER, Metric, Sample, Subject


@dataclass(frozen=True, kw_only=True)
class Declared:
    """What the project says of a pipeline or a dataset. `file` names a pipeline to the command, shell-quoted."""

    owner: str | None = None
    on_call: str | None = None
    file: str | None = None
    changed_at: float | None = None
    max_staleness_secs: int | None = None


@dataclass(frozen=True)
class Declarations:
    """`problems` say why a part of the project is missing here."""

    of: Mapping[Subject, Declared] = field(default_factory=dict)
    problems: Sequence[str] = ()


def as_scraped(stored: Sequence[Sample], declared: Mapping[Subject, Declared], now: float) -> Iterator[Sample]:
    """What is declared wins over what the last run saw. Each subject has one owner, as alerts join on that."""
    found: dict[Subject, dict[Metric, Sample]] = {subject: {} for subject in declared if subject.pipeline}
    for sample in stored:
        found.setdefault(sample.subject, {})[sample.metric] = sample
        if sample.metric not in (Metric.OWNER, Metric.MAX_STALENESS, Metric.FIRST_SEEN):
            yield sample
    for subject, gauges in found.items():
        yield _owner(subject, declared.get(subject, Declared()), gauges.get(Metric.OWNER))
        if subject.pipeline:
            values = {metric: sample.value for metric, sample in gauges.items()}
            yield from _staleness(subject, declared.get(subject), values, now)


def _owner(subject: Subject, declared: Declared, stored: Sample | None) -> Sample:
    labels = {
        "owner": declared.owner or (stored.labels["owner"] if stored else NO_OWNER),
        "on_call": declared.on_call,
        "file": subject.pipeline and (declared.file or "FILE"),
    }
    return subject.sample(Metric.OWNER, 1, **{label: text for label, text in labels.items() if text})


def _staleness(
    pipeline: Subject, declared: Declared | None, stored: Mapping[Metric, float], now: float
) -> Iterator[Sample]:
    if limit := declared.max_staleness_secs if declared else stored.get(Metric.MAX_STALENESS):
        yield pipeline.sample(Metric.MAX_STALENESS, limit)
    changed_at = declared.changed_at if declared else None
    first_seen = min(filter(None, (stored.get(Metric.FIRST_SEEN), changed_at)), default=None)
    if first_seen:
        yield pipeline.sample(Metric.FIRST_SEEN, first_seen)
    if since := stored.get(Metric.LAST_SUCCESS, first_seen):
        yield pipeline.sample(Metric.STALENESS, max(now - since, 0))
