"""Tells a pipeline whom to keep out, and by which columns."""

from collections.abc import Sequence

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.identity import full_name, identity
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.engine.job import Ends
from faucet_dagster.guardrails.masking.actions import fingerprint
from faucet_dagster.guardrails.suppress.cells import Identifier
from faucet_dagster.guardrails.suppress.people import People, kinds_in
from faucet_dagster.guardrails.suppress.stage import Erased
from faucet_dagster.project.blocks.erasure import DatasetErasure
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.suppression.datasets import declarations_of, keeps_rows
from faucet_dagster.project.suppression.erased_list import SuppressionList, erasure_key, refuse_other_key


def erased_for(pipeline: Pipeline, ends: Ends, listed: SuppressionList) -> Erased | None:
    """None for a pipeline with no column that identifies anybody, which then needs no key."""
    estate = pipeline.estate
    digests = [digest for person in listed.people.values() for digest in person.digests]
    _refuse_forgotten_kinds(estate, kinds_in(digests))
    inputs = [] if reads_a_query(pipeline) else _of_source(estate, listed, ends.source.datasets)
    outputs = [each for declared in declarations_of(estate, ends.sink.dataset).values() for each in named_by(declared)]
    outputs = outputs or ([] if inputs else _remembered(listed, ends.sink.dataset))
    if not (inputs or outputs):
        return None
    key = erasure_key(estate)
    refuse_other_key(estate, fingerprint(key), (person.key_fingerprint for person in listed.people.values()))
    return Erased(People(key, digests), inputs, outputs, keeps=keeps_rows(estate, ends.sink.dataset))


def named_by(declared: DatasetErasure) -> list[Identifier]:
    return [Identifier(kind, field) for kind, fields in declared.subject.items() for field in fields]


def declared_kinds(estate: Estate) -> set[str]:
    return {kind for declared in estate.config.datasets.values() for kind in declared.subject}


def reads_a_query(pipeline: Pipeline) -> bool:
    return getattr(pipeline.config.source.config, "query", None) is not None


def listed_name(dataset: Dataset) -> str:
    return full_name(identity(dataset))


def _of_source(estate: Estate, listed: SuppressionList, datasets: Sequence[Dataset]) -> list[Identifier]:
    """A short name that the last erasure knew means the dataset that it found then, and no other that ends so."""
    found = []
    for dataset in datasets:
        own = [
            each
            for name, declared in declarations_of(estate, dataset).items()
            if name not in listed.columns.meant or listed_name(dataset) in listed.columns.meant[name]
            for each in named_by(declared)
        ]
        found += own or _remembered(listed, dataset)
    return found


def _remembered(listed: SuppressionList, dataset: Dataset) -> list[Identifier]:
    return [Identifier(*each) for each in listed.columns.identifiers.get(listed_name(dataset), ())]


def _refuse_forgotten_kinds(estate: Estate, kinds: set[str]) -> None:
    for kind in sorted(kinds - declared_kinds(estate)):
        problem = f"erased people are known by their '{kind}', which no dataset's `subject` names any more. Restore it."
        raise ConfigError(estate.describe(("datasets",), problem))
