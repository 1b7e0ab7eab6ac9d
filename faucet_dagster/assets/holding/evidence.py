"""An asset's names, deps and column lineage, as evidence."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dagster import AssetKey, TableColumnLineage

from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.names import fold
from faucet_dagster.impact.holds import DAGSTER, READ
from faucet_dagster.lineage.evidence import Derivation, Description, Edge, Evidence, Flow, Gap

ColumnsOf = Callable[[Dataset], Sequence[str] | None]
"""None for a dataset whose columns are not known."""


@dataclass(frozen=True)
class AssetFacts:
    """`lineage` is outdated if it was reported by another version of the code. `columns` are the asset's own.

    A governed asset's lineage is not taken, as it ends at the function, and the transforms come after that.
    """

    key: AssetKey
    deps: Collection[AssetKey] = ()
    aliases: tuple[Dataset, ...] = ()
    reads: Mapping[str, Sequence[str]] = field(default_factory=dict)
    lineage: TableColumnLineage | None = None
    is_outdated: bool = False
    columns: Sequence[str] = ()
    code_version: str | None = None
    is_governed: bool = False


def dataset_of(key: AssetKey) -> Dataset:
    return Dataset(DAGSTER, key.to_user_string())


def job_of(key: AssetKey) -> str:
    return f"{DAGSTER}:{key.to_user_string()}"


def asset_evidence(asset: AssetFacts, columns_of: ColumnsOf, now: datetime) -> Evidence:
    """A dep of which no column is named is a gap, unless other evidence, such as the asset's SQL, covers it."""
    output, edges = dataset_of(asset.key), tuple(_edges(asset))
    declared = {Dataset(DAGSTER, dep) for dep in asset.reads} | {edge.source for edge in edges}
    derivations = []
    if declared:
        gaps = (*_unknown_columns(edges, columns_of), *_untraced_columns(asset))
        derivations.append(Derivation(output, tuple(sorted(declared, key=lambda each: each.name)), edges, gaps))
    for dep in sorted(dep for dep in asset.deps if dep != asset.key and dataset_of(dep) not in declared):
        derivations.append(Derivation(output, (dataset_of(dep),), gaps=(_undeclared_dep(asset, dep),), fallback=True))
    return Evidence(job_of(asset.key), now, tuple(derivations), (Description(output, aliases=asset.aliases),))


def _edges(asset: AssetFacts) -> Iterator[Edge]:
    """What the asset does with a column that it `reads` is not known, so that one reaches all of it."""
    for dep, names in sorted(asset.reads.items()):
        yield from (Edge(Dataset(DAGSTER, dep), name, None, Flow.FILTER, READ) for name in names)
    if asset.lineage and not asset.is_outdated:
        for column, sources in sorted(asset.lineage.deps_by_column.items()):
            for source in (each for each in sources if each.asset_key != asset.key):
                yield Edge(dataset_of(source.asset_key), source.column_name, column, Flow.TRANSFORMATION)


def _unknown_columns(edges: Sequence[Edge], columns_of: ColumnsOf) -> Iterator[Gap]:
    """A misspelt name would clear the column that was meant."""
    for source, name in dict.fromkeys((edge.source, str(edge.source_column)) for edge in edges):
        known = columns_of(source)
        if known is not None and not {fold(name), fold(name).split(".")[0]} & set(map(fold, known)):
            yield Gap(f"it is said to read '{name}', which {source.name} does not have", "Correct the name.")


def _untraced_columns(asset: AssetFacts) -> Iterator[Gap]:
    if asset.lineage and not asset.is_outdated and set(asset.reads) != {dep.to_user_string() for dep in asset.deps}:
        traced = set(map(fold, asset.lineage.deps_by_column))
        for name in [name for name in asset.columns if fold(name) not in traced][:1]:
            yield Gap(f"its column lineage leaves out its column '{name}'", "Add it, if need be with no sources.")


def _undeclared_dep(asset: AssetFacts, dep: AssetKey) -> Gap:
    """The gap names the code's version, so that new code voids an approval."""
    code = f"version {asset.code_version} of its code" if asset.code_version else "it"
    if asset.is_outdated:
        return Gap(f"its column lineage is from before {code}", "Materialize it, or list its columns in reads=.")
    or_lineage = "" if asset.is_governed else ", or give it dagster/column_lineage"
    cure = f"List its columns in guarded(reads=...){or_lineage}."
    return Gap(f"{code} does not say which columns of {dep.to_user_string()} it reads", cure)
