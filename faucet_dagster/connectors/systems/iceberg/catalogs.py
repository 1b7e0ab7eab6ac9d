"""Where a catalog is, how it is opened, and how its tables are named in lineage."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from faucet_dagster.core.config import Block, Constant, Name, refusal
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.core.paths import expanded

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

CATALOG_FILE = "catalog.db"
_DEFAULT_NAME = "default"
_TIMEOUTS = {"s3.connect-timeout": "30", "s3.request-timeout": "120"}


@dataclass(frozen=True)
class CatalogPlace:
    """`properties` are PyIceberg's, over those that its own config has under `name`. A `folder` is a local catalog."""

    name: str = _DEFAULT_NAME
    properties: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    folder: Path | None = None

    @classmethod
    def local(cls, path: str | Path, start: Path) -> Self:
        return cls(folder=(start / expanded(path)).resolve())

    @classmethod
    def configured(cls, catalog: str | Mapping[str, str]) -> Self:
        """By a name from PyIceberg's own config, or by its properties."""
        if isinstance(catalog, str):
            return cls(str(catalog))
        properties = {str(key): str(value) for key, value in catalog.items()}
        return cls(properties.pop("name", _DEFAULT_NAME), properties)

    @property
    def may_exist(self) -> bool:
        return self.folder is None or (self.folder / CATALOG_FILE).exists()

    def open(self, key: str = "catalog") -> "Catalog":
        """Makes a local one that is missing. `key` is where the user wrote its properties.

        Most of its errors are PyIceberg's, so call it inside `faults.explaining`.
        """
        from pyiceberg.catalog import load_catalog

        if self.folder is not None:
            if set("?#%") & set(str(self.folder)):
                cure = "Use one without ? # or %."
                raise RunError(f"a catalog's path is part of URLs, so {self.folder} will not do. {cure}")
            return local_catalog(self.folder, wait_secs=30)
        try:
            catalog = load_catalog(self.name, **self.properties)
        except ValueError:
            raise RunError(
                f"cannot open the catalog '{self.name}': its properties are missing or wrong. Give `type` and `uri` "
                f"under `{key}`, or under that name in PyIceberg's own config."
            ) from None
        catalog.properties = _TIMEOUTS | catalog.properties
        if session := getattr(catalog, "_session", None):  # A REST catalog would wait for ever.
            session.request = partial(session.request, timeout=(30, 120))
        return catalog

    def dataset(self, table: str) -> Dataset:
        """OpenLineage has no name for Iceberg itself: a table goes by its catalog's name, or by its folder's."""
        below = table.replace(".", "/")
        if self.folder:
            return Dataset("file", f"{self.folder}/{below}")
        given = {key: value for key, value in self.properties.items() if "${" not in value}
        scheme, host, path = _parts(given.get("uri", ""))
        if scheme == "thrift":
            return Dataset(f"hive://{host}", table)
        if given.get("type") == "glue" and "glue.region" in given and "glue.id" in given:
            return Dataset(f"arn:aws:glue:{given['glue.region']}:{given['glue.id']}", f"table/{below}")
        warehouse = given.get("warehouse", "")
        if scheme in ("http", "https"):
            is_named = re.fullmatch(r"[\w-]+", warehouse)
            return Dataset(f"{scheme}://{host}{path}", f"{warehouse}.{table}" if is_named else table)
        scheme, host, path = _parts(warehouse)
        if scheme == "file" or warehouse.startswith("/"):
            return Dataset("file", f"{path}/{below}")
        if scheme in ("s3", "gs"):
            return Dataset(f"{scheme}://{host}", f"{path}/{below}".lstrip("/"))
        return Dataset(f"iceberg://{self.name}", table)


def local_catalog(folder: Path, *, wait_secs: float, properties: Mapping[str, str] | None = None) -> "Catalog":
    """A SQLite catalog with its tables beside it, made if it is missing. A lock is waited for that long."""
    from pyiceberg.catalog.sql import SqlCatalog
    from sqlalchemy import URL

    folder.mkdir(parents=True, exist_ok=True)
    uri = URL.create("sqlite", database=str(folder / CATALOG_FILE), query={"timeout": str(wait_secs)})
    return SqlCatalog(_DEFAULT_NAME, uri=uri.render_as_string(), warehouse=f"file://{folder}", **properties or {})


def _parts(url: str) -> tuple[str, str, str]:
    """Scheme, host and path. An `@` out of place may be in a password, so such a URL gives none."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", "", ""
    if "@" in parts.path + parts.query + parts.fragment:
        return "", "", ""
    return parts.scheme, parts.netloc.rpartition("@")[2], parts.path.rstrip("/")


def _table_name(text: str) -> str:
    if not re.fullmatch(r"[^./\\?#%\0]+(\.[^./\\?#%\0]+)+", text):
        raise refusal("write namespace.table, with none of / \\ ? # % in either.")
    return text


class TableConfig(Block):
    """What a source and a sink both say."""

    table: Annotated[Name, AfterValidator(_table_name)]
    """`namespace.name`."""
    path: Name | None = None
    """A local folder, which holds a SQLite catalog and the tables."""
    catalog: Name | dict[str, Constant] | None = Field(default=None, repr=False)
    """In place of `path`: a name from PyIceberg's own config, or the catalog's properties."""

    @model_validator(mode="after")
    def _path_or_catalog(self) -> Self:
        if (self.path is None) == (self.catalog is None):
            raise refusal("give either `path`, for a catalog in a local folder, or `catalog`.")
        if self.path and "://" in self.path:
            raise refusal("a path is a local folder. For other storage, give `catalog`.", "path")
        return self

    def catalog_place(self, folder: Path) -> CatalogPlace:
        return CatalogPlace.local(self.path, folder) if self.path else CatalogPlace.configured(self.catalog or {})
