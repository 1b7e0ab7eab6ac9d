"""A dbt sources file for the tables that pipelines write."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import yaml

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.stores import DataStore, Role, stores_of

_NAME_PARTS = {"duckdb": 3, "postgres": 3, "bigquery": 3, "mysql": 2}
_HEADER = "# Written by: faucet-dagster dbt sources\n"


@dataclass(frozen=True)
class DbtSources:
    """`left_out` are the pipelines whose target is no table that dbt reads by name."""

    document: dict[str, Any]
    left_out: list[str]

    @property
    def text(self) -> str:
        return _HEADER + yaml.safe_dump(self.document, sort_keys=False, allow_unicode=True, default_flow_style=None)


def dbt_sources(estate: Estate) -> DbtSources:
    """A dbt sources file for the tables that pipelines write, as a `document` and as `text`.

    It has one source for each schema. In dagster-dbt, each table is the asset of the pipeline that writes it.
    """
    targets = [store for store in stores_of(estate) if store.role is Role.TARGET]
    schemas: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for store in (store for store in targets if store.system in _NAME_PARTS):
        database, schema, table = _parts(store)
        schemas[database, schema].append(_table(table, store))
    if not schemas:
        raise ConfigError(f"no pipeline below {estate.folder} writes a table of {', '.join(_NAME_PARTS)}.")
    uses = Counter(schema for _, schema in schemas)
    sources: list[dict[str, Any]] = [
        {
            "name": _word(schema if uses[schema] == 1 else f"{database}_{schema}"),
            **({"database": database} if database else {}),
            "schema": schema,
            "tables": sorted(tables, key=itemgetter("name")),
        }
        for (database, schema), tables in sorted(schemas.items())
    ]
    others = (store for store in targets if store.system not in _NAME_PARTS)
    return DbtSources({"version": 2, "sources": sources}, [each.name for store in others for each in store.pipelines])


def _parts(store: DataStore) -> tuple[str, str, str]:
    """A database that the environment chooses is left out, so that dbt takes that of its own target."""
    *_, database, schema, table = ["", "", *store.dataset.name.split(".", _NAME_PARTS[store.system] - 1)]
    if not schema or re.search(r"\$\{|\{[{%#]", schema + table):
        problem = "dbt needs the schema and the name of this table, as plain text. Write them out, or set the variable."
        raise ConfigError(store.pipelines[0].describe(("pipeline", "sink"), problem))
    written = store.pipelines[0].written["sink"].get("config", {})
    places = [str(place) for key in ("path", "url", "project") if (place := written.get(key))]
    is_fixed = (places or store.system == "bigquery") and "${" not in " ".join([*places, database])
    return database if is_fixed else "", schema, table


def _table(name: str, store: DataStore) -> dict[str, Any]:
    meta: dict[str, Any] = {"dagster": {"asset_key": store.pipelines[0].asset_key}}
    if store.declared.owner:
        meta["owner"] = store.declared.owner
    return {"name": _word(name)} | ({} if _word(name) == name else {"identifier": name}) | {"config": {"meta": meta}}


def _word(name: str) -> str:
    return re.sub(r"\W", "_", name)
