"""The parts of an OpenLineage event that say something of lineage, and the files that hold events."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.times import zoned
from faucet_dagster.lineage.importing.json_text import json_values, shaped

_STATES = ("START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER")


class _Part(Struct, rename="camel", kw_only=True):
    pass


class Named(_Part, kw_only=True):
    namespace: str
    name: str

    @property
    def dataset(self) -> Dataset:
        return Dataset(self.namespace, self.name)


class Transformation(_Part, kw_only=True):
    type: str = ""
    subtype: str = ""
    description: str = ""
    masking: bool = False


class InputField(Named, kw_only=True):
    field: str
    transformations: list[Transformation] = []


class OutputField(_Part, kw_only=True):
    input_fields: list[InputField]
    transformation_type: str = ""
    transformation_description: str = ""


class ColumnLineage(_Part, kw_only=True):
    fields: dict[str, OutputField] = {}
    dataset: list[InputField] = []


class Explicit(_Part, kw_only=True):
    """The `lineage` facet, or any of its entries, fields and inputs."""

    type: str = "DATASET"
    namespace: str = ""
    name: str = ""
    field: str = ""
    transformations: list[Transformation] = []
    inputs: list["Explicit"] = []
    fields: dict[str, "Explicit"] = {}
    entries: list["Explicit"] = []

    @property
    def sources(self) -> list["Explicit"]:
        return [*self.inputs, *(source for each in self.fields.values() for source in each.inputs)]

    @property
    def input_fields(self) -> list[InputField]:
        return [
            InputField(namespace=each.namespace, name=each.name, field=each.field, transformations=each.transformations)
            for each in self.inputs
            if each.field
        ]


class SchemaField(_Part, kw_only=True):
    name: str
    type: str = ""


class Schema(_Part, kw_only=True):
    fields: list[SchemaField] = []


class Symlinks(_Part, kw_only=True):
    identifiers: list[Named] = []


class Tag(_Part, kw_only=True):
    key: str
    value: str | bool = ""
    field: str = ""


class Notes(_Part, kw_only=True):
    """Any of the small facets, each of which has one of these."""

    description: str = ""
    owners: list[dict[str, Any]] = []
    tags: list[Tag] = []
    lifecycle_state_change: str = ""
    processing_type: str = ""
    query: str = ""
    dialect: str = ""
    failed_tasks: int = 0
    run: dict[str, Any] = {}


class DatasetFacets(_Part, kw_only=True):
    column_lineage: ColumnLineage | None = None
    schema: Schema = field(default_factory=Schema)
    symlinks: Symlinks = field(default_factory=Symlinks)
    documentation: Notes = field(default_factory=Notes)
    ownership: Notes = field(default_factory=Notes)
    tags: Notes = field(default_factory=Notes)
    lifecycle_state_change: Notes = field(default_factory=Notes)
    lineage: Explicit | None = None


class EventDataset(Named, kw_only=True):
    facets: DatasetFacets = field(default_factory=DatasetFacets)


class JobFacets(_Part, kw_only=True):
    sql: Notes = field(default_factory=Notes)
    job_type: Notes = field(default_factory=Notes)
    lineage: Explicit | None = None


class Job(Named, kw_only=True):
    facets: JobFacets = field(default_factory=JobFacets)


class RunFacets(_Part, kw_only=True):
    parent: Notes = field(default_factory=Notes)
    extraction_error: Notes = field(default_factory=Notes)


class Run(_Part, kw_only=True):
    run_id: str
    facets: RunFacets = field(default_factory=RunFacets)


class Event(_Part, kw_only=True):
    """A run event, a job event (which has no `run`) or a dataset event (which has no `job`).

    One `is_vague` if its `lineage` facet names a job as a source, or a whole dataset as a column's.
    """

    event_time: str
    event_type: str = "OTHER"
    producer: str = ""
    run: Run | None = None
    job: Job | None = None
    dataset: EventDataset | None = None
    inputs: list[EventDataset] = []
    outputs: list[EventDataset] = []
    is_vague: bool = False

    @property
    def time(self) -> datetime:
        time = datetime.fromisoformat(self.event_time.strip().upper())
        return zoned(time).astimezone(UTC)


def events_in(path: Path) -> list[Event]:
    """One event, a list, one a line, or Marquez's `{"events": [...]}`."""
    events = [_event(value, place) for value, place in _placed(path)]
    if not events:
        raise ConfigError(f"{path} holds no OpenLineage event. Check the export, or leave the file out.")
    return events


def _placed(path: Path) -> Iterator[tuple[Any, str]]:
    for line, value in json_values(path):
        many = value.get("events") if isinstance(value, dict) else value
        if isinstance(many, list):
            yield from ((each, f"{path}, item {n} of the list at line {line}") for n, each in enumerate(many, 1))
        else:
            yield value, f"{path}, line {line}"


def _event(value: Any, place: str) -> Event:
    is_dbt = isinstance(value, dict) and "nodes" in value and "metadata" in value
    cure = "Import a dbt manifest under the name manifest.json." if is_dbt else "Correct it, or leave the file out."
    event = shaped(value, Event, place, "an OpenLineage event", cure)
    event.event_type = event.event_type.upper()
    if event.job is None and (event.dataset is None or event.inputs or event.outputs):
        raise ConfigError(f"{place}: this is not an OpenLineage event (it names no job). {cure}")
    if event.event_type not in _STATES:
        raise ConfigError(f"{place}: its eventType is none of {', '.join(_STATES)}. {cure}")
    try:
        _ = event.time
    except (ValueError, OverflowError):
        raise ConfigError(f"{place}: its eventTime is no time. Write it as 2026-01-31T12:00:00Z.") from None
    _spell_out(event)
    return event


def _spell_out(event: Event) -> None:
    """Puts what `lineage` facets say as inputs, outputs and column lineage."""
    if event.dataset:
        event.outputs.append(event.dataset)
    entries = event.job.facets.lineage.entries if event.job and event.job.facets.lineage else []
    targets: list[tuple[Named | Explicit, Explicit]] = [(each, each) for each in entries if each.type == "DATASET"]
    targets += [(each, each.facets.lineage) for each in event.outputs if each.facets.lineage]
    for target, said in targets:
        fields = {name: OutputField(input_fields=each.input_fields) for name, each in said.fields.items()}
        facets = DatasetFacets(column_lineage=ColumnLineage(fields=fields, dataset=said.input_fields))
        event.outputs.append(EventDataset(namespace=target.namespace, name=target.name, facets=facets))
        tables = [each for each in said.sources if each.type == "DATASET"]
        event.inputs += (EventDataset(namespace=each.namespace, name=each.name) for each in tables)
        vague = (source for each in said.fields.values() for source in each.inputs if not source.field)
        event.is_vague |= len(tables) < len(said.sources) or any(vague)
