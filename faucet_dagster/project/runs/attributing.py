"""Tags database work with the team that pays for it: that of a run, and that on a store outside one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from faucet_dagster.core.attribution import WorkTag
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline

if TYPE_CHECKING:
    from faucet_dagster.project.stores import DataStore

_TEAM = "team:"


def work_tag(pipeline: Pipeline) -> WorkTag:
    """The run adds its own id."""
    team = _first_team([pipeline]) or _owner_of_target(pipeline)
    return WorkTag(team and team.removeprefix(_TEAM), pipeline.name, pipeline.environment)


def store_tag(estate: Estate, store: "DataStore | None", work: str) -> WorkTag:
    """The team is the one that pays for its loads. `work` stands where a run has its pipeline."""
    team = (_first_team(store.pipelines) or store.declared.owner) if store else None
    return WorkTag(team and team.removeprefix(_TEAM), work, estate.environment.name)


def _first_team(pipelines: Iterable[Pipeline]) -> str | None:
    return next((owner for each in pipelines for owner in each.asset.owners if owner.startswith(_TEAM)), None)


def _owner_of_target(pipeline: Pipeline) -> str | None:
    """A fault under `datasets:` is for `validate` to report, and stops no load."""
    estate = pipeline.estate
    if not estate.config.datasets:
        return None
    from faucet_dagster.project.stores import Role, stores_of

    try:
        stores = stores_of(estate, [pipeline.whole])
    except ConfigError:
        return None
    return next((store.declared.owner for store in stores if store.role is Role.TARGET), None)
