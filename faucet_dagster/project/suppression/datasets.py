"""What `datasets:` says of one end of a pipeline, found without loading the project's other pipelines."""

from datetime import UTC, datetime

from faucet_dagster.core.identity import BARE, ending, endings, identity, parse_dataset
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.project.blocks.datasets import DatasetConfig
from faucet_dagster.project.estate import Estate


def declarations_of(estate: Estate, dataset: Dataset) -> dict[str, DatasetConfig]:
    """By name, those that may mean it and that bear on erasure."""
    return {
        name: declared
        for name, declared in estate.config.datasets.items()
        if (declared.subject or declared.holds or declared.duty) and _means(estate, name, dataset)
    }


def is_held(estate: Estate, dataset: Dataset) -> bool:
    today = datetime.now(UTC).date()
    return any(declared.holds_at(today) for declared in declarations_of(estate, dataset).values())


def keeps_rows(estate: Estate, dataset: Dataset) -> bool:
    return is_held(estate, dataset) or any(declared.duty for declared in declarations_of(estate, dataset).values())


def _means(estate: Estate, name: str, dataset: Dataset) -> bool:
    declared = estate.config.datasets[name]
    if declared.at is not None:
        return identity(estate.location(name).dataset) == identity(dataset)
    return any(
        ending(each.name) in endings(dataset.name) if each.namespace == BARE else identity(each) == identity(dataset)
        for each in map(parse_dataset, (name, *declared.aliases))
    )
