"""What was read from DataHub, as evidence. Each asset is a job, and the pages that failed are one more."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from faucet_dagster.core.identity import identity
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.lineage.datahub.names import column_of, dataset_of, key_of, platform_of
from faucet_dagster.lineage.datahub.pages import Asset, Catalog, ColumnLineage
from faucet_dagster.lineage.evidence import Column, Derivation, Description, Edge, Evidence, Extent, Flow, Gap
from faucet_dagster.lineage.importing.reported_sql import Query, dialect_of, followed
from faucet_dagster.lineage.sql.redacting import without_values

_UNREAD = "datahub:(unread)"
_IMPORT_SQL = "Import the SQL that makes it."
_NO_FILTERS = Gap(
    "DataHub does not record which columns filter, join or group",
    "Import the SQL that makes it, or set datahub.trust_column_lineage.",
)


def datahub_evidence(
    catalog: Catalog, earlier: Iterable[Evidence], now: datetime, *, env: str, trusted: bool
) -> list[Evidence]:
    """An asset that could not be read keeps its `earlier` evidence, under a gap. One that has gone is emptied."""
    before = {each.job: each for each in earlier if each.job.startswith("datahub:") and not each.is_empty}
    before.pop(_UNREAD, None)
    reading = _Reading(catalog, env, trusted)
    fresh = {
        job: reading.evidence(job, asset, now)
        for urn, asset in catalog.assets.items()
        if (job := f"datahub:{urn}") not in before or urn not in catalog.faults
    }
    standing = before | fresh
    if catalog.problem:
        named = (name for each in standing.values() for table in each.descriptions for name in _keys(table))
        unread = dict.fromkeys(named, catalog.problem)
    else:
        unread = {}
        for urn, fault in catalog.faults.items():
            outputs = (each.output for each in standing[f"datahub:{urn}"].derivations)
            unread |= dict.fromkeys([*outputs, *reading.written_by(urn)], fault)
    gone = (job for job in before if not catalog.problem and job.removeprefix("datahub:") not in catalog.assets)
    doubts = Evidence(_UNREAD, now, tuple(_doubt(table, fault) for table, fault in unread.items()))
    return [*fresh.values(), *(Evidence(job, now) for job in gone), doubts]


def _keys(table: Description) -> tuple[Dataset, ...]:
    return table.aliases or (table.dataset,)


def _doubt(table: Dataset, fault: str) -> Derivation:
    gap = Gap(f"its lineage was not read to the end: {fault.rstrip('.')}", "Run: faucet-dagster datahub import", True)
    return Derivation(table, gaps=(gap,), mentions=(table,))


@dataclass(frozen=True)
class _Reading:
    catalog: Catalog
    env: str
    trusted: bool

    def evidence(self, job: str, asset: Asset, now: datetime) -> Evidence:
        if asset.type != "DATA_JOB":
            inputs = [each.urn for each in asset.upstream if each.type not in ("DATA_JOB", "RESTRICTED")]
            outputs, columns = [asset.urn], asset.fine_grained_lineages or []
        elif ends := asset.input_output:
            inputs, outputs = (
                [each.urn for each in side or ()] for side in (ends.input_datasets, ends.output_datasets)
            )
            columns = ends.fine_grained_lineages or []
        else:
            return Evidence(job, now)
        made = [each for output in outputs if (each := self._derivation(output, inputs, columns, asset))]
        named = dict.fromkeys([*outputs, *(table.name for each in made for table in each.sources)])
        # An asset that was read describes itself.
        own = [urn for urn in named if urn == asset.urn or urn not in self.catalog.assets]
        return Evidence(job, now, tuple(made), tuple(map(self._description, own)))

    def written_by(self, urn: str) -> list[Dataset]:
        if self.catalog.assets[urn].type != "DATA_JOB":
            return [key_of(urn)]
        assets = (each for each in self.catalog.assets.values() if each.type != "DATA_JOB")
        return [key_of(each.urn) for each in assets if any(above.urn == urn for above in each.upstream)]

    def _description(self, urn: str) -> Description:
        asset = self.catalog.assets.get(urn) or Asset(urn, "DATASET")
        table = dataset_of(urn, self.env, (asset.data_platform_instance or {}).get("instanceId", ""))
        columns: dict[str, Column] = {}
        for field in asset.schema_metadata.fields if asset.schema_metadata else ():
            if name := column_of(field.field_path):
                columns.setdefault(name, Column(name, field.native_data_type or ""))
        # Of a dbt model, DataHub may know only the columns that are documented.
        extent = Extent.SEEN if columns and platform_of(urn) != "dbt" else Extent.PARTIAL
        return Description(table, tuple(columns.values()), extent, () if table == key_of(urn) else (key_of(urn),))

    def _derivation(
        self, urn: str, upstream: Sequence[str], columns: Sequence[ColumnLineage], asset: Asset
    ) -> Derivation | None:
        """One with a gap is a fallback: it counts only where no SQL, manifest or event tells of that input."""
        output, table = key_of(urn), self._description(urn)
        edges = list(_edges(urn, columns))
        read = dict.fromkeys([*map(key_of, upstream), *(edge.source for edge in edges)])
        # dbt's model and the warehouse's table are two assets, one upstream of the other, and one dataset.
        itself = identity(table.dataset)
        inputs = tuple(each for each in read if identity(self._description(each.name).dataset) != itself)
        edges = [edge for edge in edges if edge.source in inputs or edge.column != edge.source_column]
        if not inputs and not edges:
            return None
        made = Derivation(output, inputs, tuple(edges))
        if view := self._view(asset, made):
            return view
        gaps = list(_unmapped(made, table)) or ([] if self.trusted else [_NO_FILTERS])
        return replace(made, gaps=tuple(gaps), fallback=bool(gaps))

    def _view(self, asset: Asset, made: Derivation) -> Derivation | None:
        """By a view's SQL, if that can be followed with no gap and reads all that DataHub says it does."""
        sql, dialect = (asset.view_properties or {}).get("logic"), dialect_of(platform_of(asset.urn))
        if not sql or not dialect:
            return None
        tables = ((key, self._description(key.name)) for key in (made.output, *made.inputs))
        known = [replace(table, dataset=key, aliases=(table.dataset,)) for key, table in tables]
        (view,) = followed([Query(sql, dialect)], [made.output], known)
        return None if view.gaps or set(made.inputs) != set(view.sources) else view


def _edges(urn: str, columns: Sequence[ColumnLineage]) -> Iterator[Edge]:
    """An entry with no column downstream bears on the whole dataset."""
    for entry in columns:
        operation = without_values(entry.transform_operation or "")
        flow = Flow.IDENTITY if operation.upper().startswith(("IDENTITY", "COPY")) else Flow.TRANSFORMATION
        targets = [column_of(each.path) for each in entry.downstreams or () if each.urn == urn]
        for source in entry.upstreams or ():
            start = key_of(source.urn), column_of(source.path)
            yield from (Edge(*start, target, flow, operation) for target in targets)
            if not entry.downstreams:
                yield Edge(*start, None, Flow.FILTER, operation)


def _unmapped(made: Derivation, table: Description) -> Iterator[Gap]:
    if not made.edges:
        yield Gap("DataHub has its lineage only from table to table", _IMPORT_SQL)
        return
    mapped, read = {fold(edge.column or "") for edge in made.edges}, {edge.source for edge in made.edges}
    if omitted := [column.name for column in table.columns if fold(column.name) not in mapped]:
        yield Gap(f"DataHub has no lineage for its column '{omitted[0]}'", _IMPORT_SQL)
    if unread := [each for each in made.inputs if each not in read]:
        yield Gap(f"DataHub has no column lineage for its input {unread[0].name}", _IMPORT_SQL)
