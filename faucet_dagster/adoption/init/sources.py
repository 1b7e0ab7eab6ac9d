"""Works out what kind of source a text names, and samples it."""

import re
from collections.abc import Mapping
from typing import Any

from faucet_dagster.adoption.init.databases import DATABASES, refuse_unknown_table, table_source
from faucet_dagster.adoption.init.files import file_source, noting_unlike_files
from faucet_dagster.adoption.init.headers import sample_table
from faucet_dagster.adoption.init.sample import Sample, take_sample
from faucet_dagster.adoption.init.source_spec import SourceSpec
from faucet_dagster.adoption.init.urls import is_api
from faucet_dagster.connectors.storage.url import is_url
from faucet_dagster.core.errors import ConfigError, RunError, nearest
from faucet_dagster.core.paths import expanded

FILE_TYPES = ("csv", "json", "jsonl", "parquet", "excel", "duckdb", "sqlite")
_SERVERS = {"postgres": "postgres", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql"}
_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "sftp")
_WEB = ("http", "https")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9]*)(?:\+\w+)?://")
_MAY_HOLD_A_SECRET = re.compile(r":.*@|(password|pwd|token|key)\s*=", re.IGNORECASE)
_KINDS = "Give a file, a folder, a glob, or a URL of http(s), postgresql, mysql, s3, gs, az or sftp."


def sample_source(
    source: str, table: str | None, options: Mapping[str, Any], system: str | None
) -> tuple[SourceSpec, Sample]:
    scheme = found[1].lower() if (found := _SCHEME.match(source)) else None
    if system and (system not in FILE_TYPES or scheme not in (None, *_STORES, *_WEB)):
        raise ConfigError(f"--type names the format of a file. {nearest(system, FILE_TYPES)}")
    if scheme in _WEB and not (system or table) and is_api(source, options):
        from faucet_dagster.adoption.init.apis import sample_api

        return sample_api(source, options)
    if scheme in _SERVERS:
        spec = SourceSpec(_SERVERS[scheme], {"url": source, **options})
    elif scheme in (None, *_STORES, *_WEB):
        _refuse_no_file(source)
        spec = file_source(source, options, system)
    else:
        raise ConfigError(f"a URL of {scheme} cannot be looked at. {_KINDS}")
    if spec.type in DATABASES:
        if scheme in _WEB:
            raise ConfigError("a database file is read only from a disk. Download it, and give its path.")
        return _sample_database(table_source(spec, table))
    if spec.type == "excel" and table:
        spec = spec.with_options(sheet=table)
    else:
        _refuse_table(table)
    is_table = spec.type in ("csv", "excel")
    spec, sample = sample_table(spec) if is_table else (spec, take_sample(spec.source()))
    return noting_unlike_files(spec, sample), sample


def _sample_database(spec: SourceSpec) -> tuple[SourceSpec, Sample]:
    try:
        return spec, take_sample(spec.source())
    except RunError:
        refuse_unknown_table(spec)
        raise


def _refuse_table(table: str | None) -> None:
    if table is not None:
        raise ConfigError("--table goes with a database or a workbook. Leave it out.")


def _refuse_no_file(source: str) -> None:
    if source.lower().endswith((".yaml", ".yml")):
        raise ConfigError("a YAML file is no source. For a project around pipeline files, give only --project FOLDER.")
    if is_url(source) or (source and _exists(source)):
        return
    if not source or _MAY_HOLD_A_SECRET.search(source):
        raise ConfigError(f"the source is no file and no URL. It is not shown, as it may hold a password. {_KINDS}")
    if not re.search(r"[*?\[]", source):
        raise ConfigError(f"there is no file {source}. {_KINDS}")


def _exists(path: str) -> bool:
    try:
        return expanded(path).exists()
    except (OSError, RuntimeError):
        return False
