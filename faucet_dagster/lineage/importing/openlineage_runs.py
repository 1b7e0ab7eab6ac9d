"""Gathers what the events of one run say, as each may carry only some of its facets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from faucet_dagster.core.identity import identity
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.evidence import Column, Description, Extent
from faucet_dagster.lineage.importing.openlineage_events import ColumnLineage, DatasetFacets, Event, EventDataset, Notes

_OWN_PRODUCER = "pkg:pypi/faucet-dagster"


@dataclass(frozen=True)
class ReportedRun:
    """`events` are the oldest first. A job event, or a dataset event, is a run of its own."""

    events: Sequence[Event]

    @property
    def job(self) -> Dataset | None:
        return self.events[0].job.dataset if self.events[0].job else None

    @cached_property
    def time(self) -> datetime:
        return self.events[-1].time

    @property
    def producer(self) -> str:
        return " ".join(dict.fromkeys(event.producer.lower() for event in self.events))

    @property
    def is_ours(self) -> bool:
        return self.producer.startswith(_OWN_PRODUCER)

    @property
    def parent(self) -> object:
        parents = (event.run.facets.parent.run.get("runId") for event in self.events if event.run)
        return next(filter(None, parents), None)

    @property
    def has_worked(self) -> bool:
        """A stream never completes, so it counts while it runs."""
        states = {event.event_type for event in self.events if event.run}
        types = (event.job.facets.job_type.processing_type.upper() for event in self.events if event.job)
        return not states & {"FAIL", "ABORT"} and (not states or "COMPLETE" in states or "STREAMING" in types)

    @property
    def missed_some(self) -> bool:
        failures = (event.run.facets.extraction_error.failed_tasks for event in self.events if event.run)
        return any(failures) or any(event.is_vague for event in self.events)

    @property
    def queries(self) -> list[Notes]:
        facets = (event.job.facets.sql for event in self.events if event.job)
        return list({each.query: each for each in facets if each.query.strip()}.values())

    @cached_property
    def inputs(self) -> list[Dataset]:
        return self._distinct(each for event in self.events for each in event.inputs)

    @cached_property
    def outputs(self) -> list[Dataset]:
        return self._distinct(each for event in self.events for each in event.outputs)

    def facets(self, dataset: Dataset) -> list[DatasetFacets]:
        """The latest first."""
        return self._facets.get(identity(dataset), [])

    def column_lineage(self, output: Dataset) -> list[ColumnLineage]:
        """Of every event, as Spark may leave a join out of its last one."""
        written = (each for event in self.events for each in event.outputs)
        facets = (each.facets.column_lineage for each in written if identity(each.dataset) == identity(output))
        return [facet for facet in facets if facet and (facet.fields or facet.dataset)]

    def meant(self, name: Dataset) -> Dataset:
        """The run's own dataset that a facet names, perhaps by a symlink."""
        return self._by_any_name.get(identity(name), name)

    def aliases(self, dataset: Dataset) -> tuple[Dataset, ...]:
        links = (link.dataset for each in self.facets(dataset) for link in each.symlinks.identifiers)
        return tuple(dict.fromkeys(links))

    def description(self, dataset: Dataset) -> Description:
        """dbt's integration lists only the columns that someone has documented."""
        facets = self.facets(dataset)
        tags: dict[str, set[str]] = defaultdict(set)
        for tag in (tag for each in facets for tag in each.tags.tags if tag.field):
            if (value := str(tag.value)).lower() != "false":
                name = tag.key if value.lower() in ("", "true") else f"{tag.key}.{value}"
                tags[fold(tag.field.split(".")[0])].add(name)
        fields = next((each.schema.fields for each in facets if each.schema.fields), [])
        names = {field.name for field in fields}
        # Beside a struct, some producers list the fields nested in it, which are no columns.
        fields = [field for field in fields if "." not in field.name or field.name.split(".")[0] not in names]
        owners = next((each.ownership.owners for each in facets if each.ownership.owners), [])
        return Description(
            dataset,
            tuple(Column(each.name, each.type, tuple(sorted(tags[fold(each.name)]))) for each in fields),
            Extent.SEEN if fields and "integration/dbt" not in self.producer else Extent.PARTIAL,
            self.aliases(dataset),
            owner=", ".join(str(owner["name"]) for owner in owners if "name" in owner),
            about=next((each.documentation.description for each in facets if each.documentation.description), ""),
            is_quarantine=self.is_ours and dataset in self.outputs[1:],
        )

    @cached_property
    def _facets(self) -> dict[Dataset, list[DatasetFacets]]:
        facets: dict[Dataset, list[DatasetFacets]] = defaultdict(list)
        for event in reversed(self.events):
            for each in (*event.outputs, *event.inputs):
                facets[identity(each.dataset)].append(each.facets)
        return facets

    @cached_property
    def _by_any_name(self) -> dict[Dataset, Dataset]:
        own = [*self.outputs, *self.inputs]
        links = {identity(alias): dataset for dataset in own for alias in self.aliases(dataset)}
        return links | {identity(dataset): dataset for dataset in own}

    @staticmethod
    def _distinct(datasets: Iterable[EventDataset]) -> list[Dataset]:
        return list({identity(each.dataset): each.dataset for each in datasets}.values())


def runs_of(events: Iterable[Event]) -> list[ReportedRun]:
    """The oldest first."""
    grouped: dict[object, list[Event]] = defaultdict(list)
    for number, event in enumerate(sorted(events, key=lambda event: event.time)):
        grouped[(event.job.dataset, event.run.run_id) if event.job and event.run else number].append(event)
    return sorted(map(ReportedRun, grouped.values()), key=lambda run: run.time)
