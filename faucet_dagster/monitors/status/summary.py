"""What needs a person now. It opens no target, and needs no secret but the ledger's, without which it goes on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from faucet_dagster.core.errors import FaucetError, as_faucet_error
from faucet_dagster.core.home import PROJECT_FILE
from faucet_dagster.engine.state.models import State
from faucet_dagster.monitors.status.history import History, history_in, in_time
from faucet_dagster.monitors.status.troubles import (
    COMMAND,
    Kind,
    PipelineFacts,
    Trouble,
    Troubled,
    dataset_troubles,
    pipeline_troubles,
)
from faucet_dagster.monitors.watched import Watched, watched_in
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.arguments import arguments_of, as_arguments
from faucet_dagster.project.loading.discovery import loadable_pipelines
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.stores import Owner, owners_of

Waiting = Callable[[Estate], Sequence[Troubled]]
"""Gives what waits for a decision. Cases are made from the monitors' findings, so the caller brings them."""


@dataclass
class Status:
    """Of the `total` pipelines, `well` counts those that are not listed, and write no dataset that is.

    Each of `unseen` completes "could not see".
    """

    pipelines: list[Troubled] = field(default_factory=list)
    datasets: list[Troubled] = field(default_factory=list)
    waiting: list[Troubled] = field(default_factory=list)
    well: int = 0
    total: int = 0
    unseen: list[str] = field(default_factory=list)


def status_of(
    estate: Estate, waiting: Waiting = lambda estate: (), *, typed_in: Path | None = None, now: datetime | None = None
) -> Status:
    """Every trouble of the project. Paths in its commands start at `typed_in`, by default the working folder."""
    status, start, now = Status(), typed_in or Path.cwd(), now or datetime.now(UTC)
    pipelines, invalid = loadable_pipelines(estate.folder)
    if why := invalid.pop(estate.folder / PROJECT_FILE, None):
        status.unseen.append(f"the pipelines in Python: {why}")
    status.total = len(pipelines) + len(invalid)
    for path, why in invalid.items():
        file = as_arguments(path, start)
        status.pipelines.append(Troubled(path.stem, [Trouble(Kind.INVALID, why, f"{COMMAND} validate {file}")]))
    # With no faucet.yaml, each folder has a home of its own.
    homes: dict[Path, list[Pipeline]] = {estate.home: []}
    for pipeline in pipelines:
        homes.setdefault(pipeline.home, []).append(pipeline)
    for own in homes.values():
        _look(status, own[0].estate if own else estate, own, waiting, start, now)
    for troubled in (status.pipelines, status.datasets, status.waiting):
        troubled.sort(key=lambda each: each.urgency)
    return status


def _look(
    status: Status, estate: Estate, pipelines: Sequence[Pipeline], waiting: Waiting, start: Path, now: datetime
) -> None:
    history = history_in(estate.ledger)
    if history.unseen:
        status.unseen.append(history.unseen)
    else:
        try:
            status.waiting += in_time(lambda: waiting(estate))
        except FaucetError as error:
            status.unseen.append(f"the cases and the erasure requests: {error.message}")
    try:
        owners = owners_of(estate, pipelines)
        has_findings = history.breaks or history.anomalies or history.failed_checks
        watched = watched_in(estate, pipelines) if has_findings else []
    except FaucetError as error:
        owners, watched = {}, []
        status.unseen.append(f"the owners and the monitored datasets: {error.message}")
    writers = set()
    for each in watched:
        if problems := _problems_of(each, history):
            status.datasets.append(Troubled(each.label, problems, each.owner, each.store.declared.on_call))
            writers |= {pipeline.name for pipeline in each.store.pipelines}
    for pipeline in pipelines:
        state = _state(pipeline, history, status.unseen)
        facts = PipelineFacts(
            arguments_of(pipeline, start),
            state,
            history.last_run.get(pipeline.name),
            max(filter(None, (state.last_success, history.last_success.get(pipeline.name))), default=None),
            pipeline.config.sla.max_staleness_secs,
            asset="/".join(pipeline.asset_key) if pipeline.given else None,
            can_replay=pipeline.has_sink,
        )
        if problems := list(pipeline_troubles(facts, now)):
            status.pipelines.append(Troubled(pipeline.name, problems, **vars(owners.get(pipeline.name, Owner()))))
        elif pipeline.name not in writers:
            status.well += 1


def _state(pipeline: Pipeline, history: History, unseen: list[str]) -> State:
    """The home folder's copy of the state. What cannot be seen there is added to `unseen`."""
    subject = f"the drift and the envelopes of {pipeline.name}"
    try:
        state = pipeline.store.overview()
    except (FaucetError, OSError) as error:
        unseen.append(f"{subject}: {as_faucet_error(error).message}")
        return State()
    if state.commit is None and pipeline.name in history.last_success:
        unseen.append(f"{subject}: it last ran with another home folder. Set FAUCET_HOME to that one.")
    return state


def _problems_of(watched: Watched, history: History) -> list[Trouble]:
    """What a check found before it was taken out is nobody's to mend."""
    place = watched.store.dataset.namespace, watched.store.dataset.name
    names = {each.check.name for each in watched.checks}
    breaks = [row for row in history.breaks if (row.table_namespace, row.table_name) == place]
    anomalies = [row for row in history.anomalies if (row.table_namespace, row.table_name) == place]
    checks = [row for row in history.failed_checks if (row.table_namespace, row.table_name) == place]
    return list(dataset_troubles(watched.label, breaks, anomalies, [row for row in checks if row.check_name in names]))
