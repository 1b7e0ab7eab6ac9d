"""Counts each run and each replay."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from faucet_dagster.engine.replay.replaying import ReplayReport
from faucet_dagster.engine.report import Run, RunReport
from faucet_dagster.metrics.catalog import Metric, Sample, Subject
from faucet_dagster.metrics.series import gauges_replaced, samples_at_end, samples_at_start, samples_of_replay
from faucet_dagster.metrics.store import MetricStore


class MetricsObserver:
    """Adds each run's report to the home's store. `push` is called once a run or a replay is counted."""

    def __init__(self, home: Path, environment: str | None = None, push: Callable[[], None] = lambda: None) -> None:
        self._store = MetricStore(home.resolve())
        self._environment = environment
        self._push = push

    def started(self, run: Run) -> None:
        self._add(run.pipeline, samples_at_start(run))

    def finished(self, report: RunReport) -> None:
        self._add(report.pipeline, samples_at_end(report), gauges_replaced(report))
        self._push()

    def replayed(self, report: ReplayReport) -> None:
        self._add(report.pipeline, samples_of_replay(report))
        self._push()

    def _add(self, pipeline: str, samples: Iterable[Sample], replaced: Iterable[Metric] = ()) -> None:
        subject = Subject(pipeline=pipeline, environment=self._environment)
        self._store.add(
            (replace(sample, labels={**sample.labels, **subject.labels}) for sample in samples),
            replacing=[(subject, gauge) for gauge in replaced],
        )
        if _may_be_scraped():
            from faucet_dagster.metrics.collector import show_in_default_registry

            show_in_default_registry(self._store)


def _may_be_scraped() -> bool:
    """Nothing scrapes the command's own process, which is spared the import. Any other may import it later."""
    return "prometheus_client" in sys.modules or "faucet_dagster.cli" not in sys.modules
