"""Sends a project's recorded lineage events again."""

import re
from datetime import datetime

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.times import zoned
from faucet_dagster.lineage.config import LineageConfig
from faucet_dagster.lineage.replay import Replayed, Route, replay_events
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.pipeline import Pipeline


def replay_lineage(
    estate: Estate,
    start: datetime | None = None,
    end: datetime | None = None,
    *,
    url: str | None = None,
    restart: bool = False,
) -> Replayed:
    """Send the events from `start` until before `end` to `url`, or else where each pipeline would send them today.

    A naive time is UTC. If the last call for this range stopped, it goes on from there, unless told to `restart`.
    """
    start, end = (each and zoned(each) for each in (start, end))
    if start and end and start >= end:
        raise ConfigError("the range is empty. Give a --from that is before --to.")
    if url is not None and not re.match(r"https?://[^/\s]", url, re.IGNORECASE):
        raise ConfigError("--url must start with http:// or https://, and name a host.")
    pipelines = {} if url else {each.name: each for each in find_pipelines(estate.folder)}
    fallback = Route({"type": "http", "url": f"{url.rstrip('/')}/"} if url else None, estate.folder)

    def route_of(job: str) -> Route:
        name = job.removesuffix(estate.ledger.suffix)
        pipeline = pipelines.get(name) or pipelines.get(name.removesuffix(".replay"))
        return (
            Route(_lineage(pipeline).transport, pipeline.folder_of(("lineage", "transport"))) if pipeline else fallback
        )

    return replay_events(estate.ledger, start, end, route_of, restart=restart)


def _lineage(pipeline: Pipeline) -> LineageConfig:
    """Its `lineage` block, resolved. It needs none of the pipeline's other secrets."""
    return pipeline.resolved(pipeline.secrets(), needed=("lineage",)).lineage
