"""Brings the column graph up to date with Dagster's assets."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from dagster import AssetKey, AssetMaterialization, DagsterInstance, TableColumnLineage, TableSchema
from msgspec.structs import replace

from faucet_dagster.assets.graph import declared_key, input_key, keys_of
from faucet_dagster.assets.holding.dbt_projects import MANIFEST
from faucet_dagster.assets.holding.evidence import AssetFacts, ColumnsOf, asset_evidence, dataset_of
from faucet_dagster.assets.holding.manifests import add_changed, import_changed
from faucet_dagster.assets.holding.marks import READS, plain
from faucet_dagster.assets.holding.wrapping import AssetGraph, AssetNode
from faucet_dagster.core.identity import BARE, parse_dataset
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.impact.holds import DAGSTER
from faucet_dagster.lineage.evidence import Description, Evidence
from faucet_dagster.lineage.graph.archive import current_evidence
from faucet_dagster.lineage.graph.identities import Identities
from faucet_dagster.lineage.graph.schemas import Schemas
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.pipeline import Pipeline

_LINEAGE, _SCHEMA, _TABLE = "dagster/column_lineage", "dagster/column_schema", "dagster/table_name"


def refresh_lineage(
    estate: Estate, pipelines: Sequence[Pipeline], assets: AssetGraph, instance: DagsterInstance
) -> None:
    """Records the lineage of the code location's assets and dbt projects, where it has changed."""
    projects, now = import_changed(estate, assets), datetime.now(UTC)
    before = {each.job: each for each in current_evidence(estate.ledger)}
    names = [*_of_declared(estate, assets, now), *(each for project in projects for each in project.evidence(now))]
    loads = list(_of_loads(pipelines, assets, before))
    named_by_dbt = {key for project in projects for key in project.keys.values()}
    facts = [*loads, *_of_others(assets, {each.key for each in loads}, named_by_dbt, instance)]

    def evidence(columns_of: ColumnsOf) -> list[Evidence]:
        fresh = ((assets.get(each.key), asset_evidence(each, columns_of, now)) for each in facts)
        return [*names, *(_completed(each, before.get(each.job), node) for node, each in fresh)]

    with_names = before | {each.job: each for each in evidence(lambda _: None)}
    add_changed(estate, evidence(_known_columns(estate, list(with_names.values()))), list(before.values()))


def _of_declared(estate: Estate, assets: AssetGraph, now: datetime) -> Iterator[Evidence]:
    """A dataset of `faucet.yaml` is the asset that has its monitors."""
    for name, declared in estate.config.datasets.items():
        key = declared_key(name, declared.monitor.asset)
        if assets.has(key):
            named = Description(parse_dataset(name), aliases=(dataset_of(key),))
            yield Evidence(f"{DAGSTER}:@{name}", now, descriptions=(named,))


def _of_loads(
    pipelines: Sequence[Pipeline], assets: AssetGraph, before: Mapping[str, Evidence]
) -> Iterator[AssetFacts]:
    """A target goes by the name that its last run gave it, as this process may lack the variables in that name."""
    for pipeline in pipelines:
        keys = [key for key in keys_of(pipeline) if key]
        if any(map(assets.has, keys)):
            ran = [each.output for each in before[job].derivations] if (job := f"run:{pipeline.name}") in before else []
            tables = ran if len(ran) >= len(keys) else [*ran, *_sinks(pipeline)[len(ran) :]]
            for key, table in zip(keys, tables, strict=False):
                if assets.has(key):
                    node = assets.get(key)
                    deps, reads = node.parent_keys - {input_key(pipeline)}, plain(node.metadata, READS) or {}
                    is_governed = pipeline.given is not None
                    version = node.code_version if is_governed else None
                    yield AssetFacts(key, deps, (table,), reads, code_version=version, is_governed=is_governed)


def _sinks(pipeline: Pipeline) -> list[Dataset]:
    return [sink.dataset for sink in pipeline.ends().sinks.values()]


def _of_others(
    assets: AssetGraph, loads: Collection[AssetKey], named_by_dbt: Collection[AssetKey], instance: DagsterInstance
) -> Iterator[AssetFacts]:
    """Of a dbt model only the deps are taken: the column lineage that dagster-dbt reports leaves out its filters."""
    nodes = [node for node in assets.asset_nodes if node.key not in loads]
    own = [n.key for n in nodes if MANIFEST not in n.metadata and (n.is_executable or n.key not in named_by_dbt)]
    events = instance.get_latest_materialization_events(own) if own else {}
    yield from (AssetFacts(node.key, node.parent_keys) for node in nodes if MANIFEST in node.metadata)
    for key in own:
        event = events.get(key)
        facts = _of_own(assets.get(key), event.asset_materialization if event else None)
        if facts.deps or facts.aliases or assets.get(key).is_executable:
            yield facts


def _of_own(node: AssetNode, last: AssetMaterialization | None) -> AssetFacts:
    """What the definition says comes before what the last materialization reported."""
    reported: Mapping[str, Any] = last.metadata if last else {}
    lineage, schema, table = (plain({**reported, **node.metadata}, label) for label in (_LINEAGE, _SCHEMA, _TABLE))
    ran_version = (last.tags or {}).get("dagster/code_version") if last else None
    is_reported = _LINEAGE in reported and _LINEAGE not in node.metadata
    return AssetFacts(
        node.key,
        node.parent_keys,
        aliases=(Dataset(BARE, table),) if isinstance(table, str) and table.strip() else (),
        reads=plain(node.metadata, READS) or {},
        lineage=lineage if isinstance(lineage, TableColumnLineage) else None,
        is_outdated=is_reported and node.code_version not in (None, ran_version),
        columns=[column.name for column in schema.columns] if isinstance(schema, TableSchema) else (),
        code_version=node.code_version,
    )


def _completed(fresh: Evidence, earlier: Evidence | None, node: AssetNode) -> Evidence:
    """An asset of another code location is known here by little more than its key."""
    if earlier is None or node.is_executable or node.parent_keys:
        return fresh
    has_names = any(each.aliases for each in fresh.descriptions)
    return replace(fresh, derivations=earlier.derivations, descriptions=(fresh if has_names else earlier).descriptions)


def _known_columns(estate: Estate, evidence: Sequence[Evidence]) -> ColumnsOf:
    """The graph cannot say, as it takes every column that an edge names for a real one."""

    @cache
    def schemas() -> Schemas:
        known = Schemas(Identities(evidence, {name: each.aliases for name, each in estate.declared.items()}).root)
        for each in evidence:
            analyses = (statement.analysis for statement in each.statements if statement.analysis)
            known.add([*each.descriptions, *(d for made in analyses for d in made.descriptions)], each)
        return known

    return lambda dataset: schemas().names(dataset)
