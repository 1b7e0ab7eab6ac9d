"""Which columns get no mean, percentile or sample id, as those come near to showing a personal value."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from faucet_dagster.connectors.protocol import Source
from faucet_dagster.core.names import fold
from faucet_dagster.guardrails.masking.config import Detector
from faucet_dagster.guardrails.masking.coverage import Coverage
from faucet_dagster.guardrails.masking.personal import has_personal_name
from faucet_dagster.guardrails.suppress.cells import is_among
from faucet_dagster.lineage.graph.graph import ColumnGraph
from faucet_dagster.policy.classification import classify
from faucet_dagster.policy.spreading import PERSONAL, covers
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline
from faucet_dagster.project.stores import DataStore
from faucet_dagster.project.suppression.binding import listed_name
from faucet_dagster.project.suppression.erased_list import SuppressionList, stored_list
from faucet_dagster.transforms.compile import sketch


@dataclass(frozen=True)
class PersonalColumns:
    estate: Estate
    pipelines: Sequence[Pipeline]

    def of(self, store: DataStore, schema: pa.Schema) -> set[str]:
        """Those that a pipeline masks, that have a guarded tag or a personal name, or that an erasure went by."""
        tagged = self._tagged_by_lineage(store) | {
            fold(name) for name, tags in store.declared.columns.items() if any(map(self._is_guarded, tags))
        }
        personal = {
            each.name for each in schema if fold(each.name) in tagged or has_personal_name(each.name, each.type)
        }
        # A hold, or an owner who has yet to act, leaves an erased person's identifiers in the table.
        for _, field in self._suppressed.columns.identifiers.get(listed_name(store.dataset), ()):
            personal |= {name for name in schema.names if is_among(field, [name])}
        for config in (reader.config for reader in self._masking_readers(store)):
            coverage = Coverage(config.masking, sketch(config.transforms, {each.name: each.type for each in schema}))
            inputs = coverage.trace.inputs
            personal |= {
                name
                for name in schema.names
                if any(coverage.masks(inputs[name]).values()) or coverage.withheld(inputs[name])
            }
        return personal

    def detectors(self, store: DataStore) -> list[Detector]:
        """What pipelines look for in its text, which must then not be read as a number."""
        masking = (reader.config.masking for reader in self._masking_readers(store))
        return sorted({name for each in masking if each for rule in each.rules for name in rule.detect})

    def _masking_readers(self, store: DataStore) -> list[Pipeline]:
        return [
            pipeline
            for pipeline, source in self._masking
            if store.dataset in source.datasets or source.reads(store.dataset)
        ]

    def _tagged_by_lineage(self, store: DataStore) -> set[str]:
        graph, tagged = self._classified
        node = graph.node_of(store.dataset)
        return set() if node is None else tagged[node]

    def _is_guarded(self, tag: str) -> bool:
        rules = self.estate.config.policy.tags.items() if self.estate.config.policy else ()
        limiting = (name for name, rule in rules if rule.roles is not None or rule.regions is not None)
        return any(covers(family, tag) for family in (PERSONAL, *limiting))

    @cached_property
    def _suppressed(self) -> SuppressionList:
        return stored_list(self.estate) or SuppressionList()

    @cached_property
    def _masking(self) -> list[tuple[Pipeline, Source]]:
        return [(pipeline, pipeline.ends().source) for pipeline in self.pipelines if pipeline.config.masking]

    @cached_property
    def _classified(self) -> tuple[ColumnGraph, dict[int, set[str]]]:
        classification, tagged = classify(self.estate, pipelines=self.pipelines), defaultdict(set)
        for field, column in classification.columns.items():
            if field.column and any(map(self._is_guarded, (*(tag.name for tag in column.tags), *column.suspected))):
                tagged[field.node].add(fold(field.column))
        return classification.graph, tagged
