"""The parts of dbt's manifest.json and catalog.json that say something of lineage."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.identity import BARE
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.times import zoned
from faucet_dagster.lineage.importing.json_text import json_values, shaped

_Artifact = TypeVar("_Artifact", "Manifest", "Catalog")
_NAME_PART = r'"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$-]+'
_RELATION = re.compile(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*")


class Dependencies(Struct):
    nodes: list[str] = []
    macros: list[str] = []


class DocumentedColumn(Struct):
    name: str = ""
    data_type: str | None = None
    tags: list[str] = []
    meta: dict[str, Any] = {}
    config: dict[str, Any] = {}


class Resource(Struct):
    """A model, seed, snapshot, source, exposure, macro or group. Each has only some of these."""

    unique_id: str = ""
    name: str = ""
    package_name: str = ""
    original_file_path: str | None = None
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    source_name: str | None = None
    relation_name: str | None = None
    language: str = "sql"
    raw_code: str = ""
    compiled_code: str | None = None
    macro_sql: str = ""
    checksum: dict[str, Any] = {}
    created_at: float = 0
    config: dict[str, Any] = {}
    depends_on: Dependencies | None = None
    description: str | None = None
    columns: dict[str, DocumentedColumn] = {}
    meta: dict[str, Any] | None = None
    source_meta: dict[str, Any] = {}
    owner: dict[str, Any] | None = None
    group: str | None = None

    @property
    def kind(self) -> str:
        return self.unique_id.partition(".")[0]

    @property
    def is_table(self) -> bool:
        return self.kind in ("model", "seed", "snapshot", "source") and self.config.get("materialized") != "ephemeral"

    @property
    def needs(self) -> Dependencies:
        return self.depends_on or Dependencies()

    @property
    def relation(self) -> str:
        """As SQL names it."""
        parts = self.database, self.schema, self.alias or self.identifier or self.name
        return self.relation_name or ".".join(filter(None, parts))

    @property
    def key(self) -> Dataset:
        return Dataset("dbt", self.unique_id)

    @property
    def dataset(self) -> Dataset:
        """A manifest names no server, so this is the bare name that joins the table wherever that is known."""
        if not self.is_table or not _RELATION.fullmatch(self.relation):
            return self.key
        return Dataset(BARE, ".".join(part.strip('"`[]') for part in re.findall(_NAME_PART, self.relation)))


class Metadata(Struct):
    dbt_schema_version: str = ""
    generated_at: datetime | None = None
    project_name: str | None = None
    project_id: str | None = None
    adapter_type: str | None = None


class Manifest(Struct):
    nodes: dict[str, Resource]
    metadata: Metadata | None = None
    sources: dict[str, Resource] = {}
    exposures: dict[str, Resource] = {}
    macros: dict[str, Resource] = {}
    groups: dict[str, Resource] = {}
    metrics: dict[str, Resource] = {}
    semantic_models: dict[str, Resource] = {}
    saved_queries: dict[str, Resource] = {}
    functions: dict[str, Resource] = {}


class CatalogColumn(Struct):
    name: str = ""
    type: str | None = None
    index: float = 0


class CatalogTable(Struct):
    columns: dict[str, CatalogColumn] = {}


class Catalog(Struct):
    nodes: dict[str, CatalogTable] = {}
    sources: dict[str, CatalogTable] = {}
    metadata: Metadata | None = None


class DbtProject:
    """A manifest, with the catalog beside it if there is one."""

    def __init__(self, path: Path) -> None:
        manifest, metadata, self.generated_at = _read(path, Manifest, "a dbt manifest")
        self.path, self.adapter = path, metadata.adapter_type or ""
        self.name = metadata.project_name or metadata.project_id or path.resolve().parent.parent.name
        self.resources = manifest.nodes | manifest.sources | manifest.exposures | manifest.functions
        self.resources |= manifest.metrics | manifest.semantic_models | manifest.saved_queries
        for unique_id, resource in self.resources.items():
            resource.unique_id = unique_id
        self.owners = {group.name: group.owner for group in manifest.groups.values()}
        built_in = ("dbt", f"dbt_{self.adapter}")
        self._macros = {key: macro for key, macro in manifest.macros.items() if macro.package_name not in built_in}
        self.catalog: dict[str, CatalogTable] = {}
        self.catalogued_at = self.generated_at
        if (beside := path.with_name("catalog.json")).is_file():
            catalog, _, self.catalogued_at = _read(beside, Catalog, "a dbt catalog")
            self.catalog = catalog.nodes | catalog.sources

    def tables_behind(self, resource: Resource) -> list[Resource]:
        """What it depends on, looking through ephemeral models and metrics."""
        return [each for each in self._behind(resource) if each.is_table]

    def inlined(self, resource: Resource) -> list[Resource]:
        """The resource, and the ephemeral models whose SQL becomes part of its own."""
        return [resource, *(each for each in self._behind(resource) if not each.is_table)]

    def macros(self, resources: Iterable[Resource], called_in: str | None = None) -> list[Resource]:
        """The code of those that are not dbt's own, with all that they call. `called_in` keeps those that it names."""
        keys = [key for each in resources for key in each.needs.macros if key in self._macros]
        if called_in is not None:
            words = set(re.findall(r"\w+", called_in))
            keys = [key for key in keys if self._macros[key].name in words]
        for key in keys:
            keys += (other for other in self._macros[key].needs.macros if other in self._macros and other not in keys)
        return [self._macros[key] for key in sorted(set(keys))]

    def _behind(self, resource: Resource) -> Iterator[Resource]:
        queue, seen = [resource], {resource.unique_id}
        for each in queue:
            for unique_id in (unique_id for unique_id in each.needs.nodes if unique_id not in seen):
                if (found := self.resources.get(unique_id)) is None:
                    problem = f"{each.unique_id} depends on {unique_id}, which the manifest lacks"
                    raise ConfigError(f"{self.path}: {problem}. Write it again with: dbt docs generate")
                seen.add(unique_id)
                queue += [] if found.is_table else [found]
                yield found


def _read(path: Path, shape: type[_Artifact], wanted: str) -> tuple[_Artifact, Metadata, datetime]:
    values, cure = [value for _, value in json_values(path)], "Write it with: dbt docs generate"
    artifact = shaped(values[0] if len(values) == 1 else values, shape, str(path), wanted, cure)
    metadata = artifact.metadata or Metadata()
    if re.search(r"/manifest/v[1-6]\.json", metadata.dbt_schema_version):
        raise ConfigError(f"{path} is from a dbt older than 1.3. Write it with a later one.")
    time = metadata.generated_at or datetime.fromtimestamp(path.stat().st_mtime, UTC)
    return artifact, metadata, zoned(time)
