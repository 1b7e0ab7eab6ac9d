"""Sends the stored metrics to a Pushgateway, in one group for each pipeline or dataset, and one for each worker."""

import hashlib
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError

from prometheus_client import delete_from_gateway, metrics_core, push_to_gateway
from prometheus_client.exposition import basic_auth_handler
from prometheus_client.registry import Collector

from faucet_dagster.core.errors import RunError
from faucet_dagster.core.filesystem import locked
from faucet_dagster.metrics.catalog import Metric, Sample, Subject
from faucet_dagster.metrics.collector import families
from faucet_dagster.metrics.config import PushgatewayConfig
from faucet_dagster.metrics.scrape import Declared, as_scraped
from faucet_dagster.metrics.store import MetricStore

_TIMES = (Metric.FIRST_SEEN, Metric.LAST_SUCCESS, Metric.LAST_SLA_MISS, Metric.LAST_DRIFT)
"""Like a counter, each sums up one home's runs. Any other gauge is of the last run, on whichever worker that was."""


@dataclass(frozen=True)
class _Group(Collector):
    samples: list[Sample]

    def collect(self) -> Iterator[metrics_core.Metric]:
        return (family for family in families(self.samples) if family.samples)


@dataclass(frozen=True)
class Gateway:
    """A Pushgateway. One that `is_shared` also gets these pipelines' metrics from other homes."""

    config: PushgatewayConfig
    store: MetricStore
    is_shared: bool = False

    def push(self, subject: Subject, declared: Mapping[Subject, Declared]) -> None:
        """Sends totals, so a push that fails loses nothing. Staleness would stand still there, and is left out."""
        own = {subject: declared[subject]} if subject in declared else {}
        with self._lock(subject):
            samples = as_scraped(self.store.read(subject), own, time.time())
            kept = [sample for sample in samples if sample.metric is not Metric.STALENESS]
            if self.is_shared:
                self._call(
                    partial(push_to_gateway, registry=_Group(list(filter(_adds_up, kept)))), self._worker_group(subject)
                )
                kept = [sample for sample in kept if not _adds_up(sample)]
            self._call(partial(push_to_gateway, registry=_Group(kept)), subject.labels)

    def delete(self, subject: Subject) -> None:
        if self.is_shared:
            self._call(delete_from_gateway, self._worker_group(subject))
        self._call(delete_from_gateway, subject.labels)

    def _worker_group(self, subject: Subject) -> dict[str, str]:
        home = hashlib.sha256(bytes(self.store.home.resolve())).hexdigest()[:6]
        return subject.labels | {"worker": f"{socket.gethostname()}-{home}"}

    @contextmanager
    def _lock(self, subject: Subject) -> Iterator[None]:
        """One push at a time, or else an older total could arrive after a newer one, and a counter would go back."""
        folder = self.store.home / "pushes" / hashlib.sha256(repr(subject).encode()).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            yield

    def _call(self, request: Callable[..., Any], group: Mapping[str, str]) -> None:
        """Makes one request. Its errors are reworded, as they may quote the address, which may be a secret."""
        config = self.config
        password = config.password.get_secret_value() if config.password else None
        handler = partial(basic_auth_handler, username=config.username, password=password)
        try:
            request(config.url, config.job, grouping_key=group, timeout=config.timeout_secs, handler=handler)
        except HTTPError as error:
            raise RunError(f"the Pushgateway answered {error.code}. Check its url, login and log.") from None
        except (OSError, HTTPException, ValueError):
            raise RunError("the Pushgateway cannot be reached. Check its url.", retryable=True) from None


def _adds_up(sample: Sample) -> bool:
    return sample.metric.is_counter or sample.metric in _TIMES
