"""Gives the metrics what only the project knows: owners, limits and the Pushgateway."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from faucet_dagster.core.errors import ConfigError, FaucetError, as_faucet_error, suggestion
from faucet_dagster.metrics.catalog import Subject
from faucet_dagster.metrics.config import PushgatewayConfig
from faucet_dagster.metrics.observer import MetricsObserver
from faucet_dagster.metrics.scrape import Declarations, Declared
from faucet_dagster.metrics.store import MetricStore
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline

if TYPE_CHECKING:
    from faucet_dagster.metrics.push import Gateway

_PUSHGATEWAY = ("metrics", "pushgateway")


def metrics_observer(pipeline: Pipeline) -> MetricsObserver:
    subject = Subject(pipeline=pipeline.name, environment=pipeline.environment)
    return MetricsObserver(pipeline.home, pipeline.environment, partial(_push, pipeline.estate, subject, [pipeline]))


def push_dataset(estate: Estate, label: str) -> None:
    """To follow `record_monitoring`. With no Pushgateway it does nothing."""
    _push(estate, Subject(dataset=label, environment=estate.environment.name), [])


def push_all(estate: Estate) -> tuple[int, Sequence[str]]:
    """The number of groups, and why any file of the project is left out. Pipelines that never ran go too."""
    gateway = _gateway(estate)
    if gateway is None:
        raise estate.error(_PUSHGATEWAY, "there is none to push to. Add metrics: {pushgateway: {url: ...}}.")
    declared = declarations(estate.folder)
    subjects = {*_stored_subjects(estate), *(subject for subject in declared.of if subject.pipeline)}
    for subject in subjects:
        gateway.push(subject, declared.of)
    return len(subjects), declared.problems


def forget(estate: Estate, name: str) -> None:
    """Removes every series of a pipeline or a dataset that is retired, so that its alerts end."""
    known = _stored_subjects(estate)
    subjects = [subject for subject in known if name in (subject.pipeline, subject.dataset)]
    if not subjects:
        cure = suggestion(name, (str(subject.pipeline or subject.dataset) for subject in known))
        raise ConfigError(f"no metric is about '{name}'. {cure or 'Give a pipeline or a dataset as its label does.'}")
    for subject in subjects:
        if gateway := _gateway(estate):
            gateway.delete(subject)
        MetricStore(estate.home).forget(subject)


def declarations(folder: Path) -> Declarations:
    """The project's owners and limits. It raises nothing, as a broken file must not silence the others' alerts."""
    from faucet_dagster.project.loading.discovery import loadable_pipelines

    try:
        estate = Estate.around(folder)
        # A server may be started anywhere, with only FAUCET_HOME, and must not search the whole disk.
        pipelines, problems = loadable_pipelines(estate.folder) if any(estate.folder.glob("*.y*ml")) else ([], {})
        own = [pipeline for pipeline in pipelines if pipeline.home == estate.home]
        return Declarations(_declared(estate, own), list(problems.values()))
    except (FaucetError, OSError) as error:
        return Declarations(problems=[as_faucet_error(error).message])


def _declared(estate: Estate, pipelines: Sequence[Pipeline]) -> dict[Subject, Declared]:
    from faucet_dagster.project.loading.arguments import arguments_of
    from faucet_dagster.project.stores import owners_of

    environment, owners = estate.environment.name, owners_of(estate, pipelines)
    declared = {
        Subject(dataset=name, environment=environment): Declared(owner=dataset.owner, on_call=dataset.on_call)
        for name, dataset in estate.config.datasets.items()
    }
    for pipeline in pipelines:
        declared[Subject(pipeline=pipeline.name, environment=environment)] = Declared(
            owner=owners[pipeline.name].owner,
            on_call=owners[pipeline.name].on_call,
            file=arguments_of(pipeline, estate.folder),
            changed_at=pipeline.path.stat().st_mtime if pipeline.path.exists() else None,  # A notebook has no file.
            max_staleness_secs=pipeline.config.sla.max_staleness_secs,
        )
    return declared


def _stored_subjects(estate: Estate) -> set[Subject]:
    subjects = {sample.subject for sample in MetricStore(estate.home).read()}
    return {subject for subject in subjects if subject.environment == estate.environment.name}


def _push(estate: Estate, subject: Subject, pipelines: Sequence[Pipeline]) -> None:
    if gateway := _gateway(estate):
        gateway.push(subject, _declared(estate, pipelines))


def _gateway(estate: Estate) -> "Gateway | None":
    if not (estate.config.metrics and estate.config.metrics.pushgateway):
        return None
    from faucet_dagster.metrics.push import Gateway
    from faucet_dagster.project.state_store import shared_state

    config = estate.resolved(PushgatewayConfig, *_PUSHGATEWAY)
    return Gateway(config, MetricStore(estate.home), is_shared=shared_state(estate) is not None)
