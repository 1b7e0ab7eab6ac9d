"""The PostgreSQL databases that hold the project's datasets, and how its pipelines log in to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from faucet_dagster.connectors.systems.postgres.address import Address, Table
from faucet_dagster.connectors.systems.postgres.sink import PostgresSinkConfig
from faucet_dagster.connectors.systems.postgres.source import PostgresSourceConfig
from faucet_dagster.core.identity import identity
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.project.blocks.policy import Login
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.stores import DataStore

SYSTEM = "postgres"


@dataclass(frozen=True)
class GovernedTable:
    """`users` are the addresses by which the project itself reads or writes the table."""

    dataset: Dataset
    table: Table
    users: list[Address] = field(default_factory=list)


def databases_of(stores: Sequence[DataStore], pipelines: Sequence[Pipeline]) -> dict[str, list[GovernedTable]]:
    """The governed tables, by database. It resolves secrets, and opens nothing."""
    governed: dict[Dataset, GovernedTable] = {}
    for store in (store for store in stores if store.system == SYSTEM):
        config, _ = store.connect()
        assert isinstance(config, PostgresSinkConfig | PostgresSourceConfig)
        table = Table.parse(Address.of(config.url), config.table or "")
        governed[identity(store.dataset)] = GovernedTable(store.dataset, table, [table.address])
    for pipeline in pipelines:
        for role, dataset in _ends_in_postgres(pipeline):
            if found := governed.get(identity(dataset)):
                config = getattr(pipeline.resolved(pipeline.secrets(), needed=(role,)), role).config
                found.users.append(Address.of(config.url))
    databases: dict[str, list[GovernedTable]] = {}
    for key, each in governed.items():
        databases.setdefault(f"{key.namespace}/{each.table.address.database}", []).append(each)
    return databases


def logged_in(address: Address, login: Login | None) -> Address:
    """The same server and database, as another user."""
    if login is None:
        return address
    password = login.password.get_secret_value() if login.password else ""
    settings = address.settings | {"dbname": address.database, "user": login.user, "password": password}
    escaped = {key: value.replace("\\", "\\\\").replace("'", "\\'") for key, value in settings.items() if value}
    return Address(" ".join(f"{key}='{value}'" for key, value in escaped.items()))


def _ends_in_postgres(pipeline: Pipeline) -> Iterator[tuple[str, Dataset]]:
    roles = [
        role for role in ("source", "sink", "dlq") if (end := getattr(pipeline.config, role)) and end.type == SYSTEM
    ]
    if roles:
        ends = pipeline.ends()
        datasets = {"source": ends.source.datasets} | {role: [sink.dataset] for role, sink in ends.sinks.items()}
        yield from ((role, dataset) for role in roles for dataset in datasets[role])
