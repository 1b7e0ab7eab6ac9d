"""A project's DataHub, and its lineage in the column graph."""

from dataclasses import dataclass
from datetime import UTC, datetime

from faucet_dagster.lineage.datahub.client import DataHub
from faucet_dagster.lineage.graph.archive import current_evidence
from faucet_dagster.project.blocks.datahub import DataHubConfig
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.tracing import Imported, add_evidence


@dataclass(frozen=True)
class DataHubImport:
    """`unread` says what could not be read, which is now a gap."""

    imported: Imported
    unread: list[str]


def import_datahub(estate: Estate) -> DataHubImport:
    """Read DataHub's lineage, in place of what it said before."""
    from faucet_dagster.lineage.datahub.evidence import datahub_evidence
    from faucet_dagster.lineage.datahub.pages import read_catalog

    config, now = settings(estate), datetime.now(UTC)
    with connect(config) as datahub:
        catalog = read_catalog(datahub, config.page_size)
    earlier = current_evidence(estate.ledger)
    evidence = datahub_evidence(catalog, earlier, now, env=config.env, trusted=config.trust_column_lineage)
    faults = (f"{urn}: {fault}" for urn, fault in catalog.faults.items())
    return DataHubImport(add_evidence(estate, evidence), [*filter(None, [catalog.problem]), *faults])


def written_settings(estate: Estate) -> DataHubConfig:
    """With its references unresolved."""
    if estate.config.datahub is None:
        raise estate.error((), "it does not say where DataHub is. Add datahub: {url: ..., token: ...}.")
    return estate.config.datahub


def settings(estate: Estate) -> DataHubConfig:
    written_settings(estate)
    return estate.resolved(DataHubConfig, "datahub")


def connect(config: DataHubConfig) -> DataHub:
    return DataHub(config.url, config.token, timeout_secs=config.timeout_secs, retries=config.retries)
