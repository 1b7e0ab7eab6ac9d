"""Finds a pipeline's store, in the home folder or where `state:` says."""

from faucet_dagster.connectors.systems.postgres.address import Address
from faucet_dagster.engine.state.store import Store
from faucet_dagster.project.blocks.state import StateConfig
from faucet_dagster.project.estate import Estate


def store_of(estate: Estate, pipeline: str, partition: str | None = None) -> Store:
    """A pipeline's store, unopened, so that it needs no secret yet."""
    backend = None
    if shared := shared_state(estate):
        from faucet_dagster.engine.state.postgres import PostgresBackend

        config, at = shared
        backend = PostgresBackend(lambda: Address.of(estate.resolved(StateConfig, *at).url), config.namespace)
    return Store(estate.home, pipeline, estate.environment.name, partition, backend)


def shared_state(estate: Estate) -> tuple[StateConfig, tuple[str, ...]] | None:
    """The block that holds for this environment, and its place in `faucet.yaml`."""
    name = estate.environment.name
    if name and (own := estate.config.environments[name].state):
        return own, ("environments", name, "state")
    return (estate.config.state, ("state",)) if estate.config.state else None
