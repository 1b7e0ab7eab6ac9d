"""The database into which a drafted pipeline loads, if it is not to write a file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from faucet_dagster.adoption.init.source_spec import as_name
from faucet_dagster.adoption.init.yaml_text import flow
from faucet_dagster.connectors.registry import config_class, system_names
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.home import PROJECT_FILE
from faucet_dagster.core.paths import expanded
from faucet_dagster.project.environments import Project

_SUFFIXES = (".duckdb", ".ddb")


def sink_into(into: str, table: str, folder: Path, *, connection: str | None = None) -> dict[str, Any]:
    """For a pipeline in `folder`. `connection` is one for that DuckDB file, which `faucet.yaml` is yet to get."""
    project = Project.around(folder)
    known = {name: each.setting.data for name, each in project.chosen().connections.items()}
    config = {"table": f"raw.{table}", "write_mode": "replace"}
    if into in known:
        system = known[into]["type"]
        if system not in system_names("sink") or "table" not in config_class(system, "sink").model_fields:
            raise ConfigError(f"--into: the connection {into} is of {system}, which takes no table. Name another.")
        return {"connection": into, "config": config | ({"table": f"raw_{table}"} if system == "sqlite" else {})}
    if not is_duckdb_file(into):  # It is not quoted, as someone will give a URL.
        names = f": {', '.join(known)}" if known else ""
        raise ConfigError(f"--into takes a file that ends in .duckdb, or a connection of {PROJECT_FILE}{names}.")
    start = project.root.file.folder if project.root else folder
    same = (name for name, each in known.items() if _file_of(each, start) == _whole(into))
    if name := connection or next(same, None):
        return {"connection": name, "config": config}
    return {"type": "duckdb", "config": {"path": _seen_from(folder, into), **config}}


def is_duckdb_file(into: str) -> bool:
    return into.lower().endswith(_SUFFIXES) and "://" not in into and "${" not in into


def connection_for(file: str, root: Path) -> tuple[str, str]:
    """Its name, and what follows `connections:` in the `faucet.yaml` of `root`."""
    name = as_name(Path(file).stem, "warehouse")
    block = flow({"type": "duckdb", "config": {"path": _seen_from(root, file)}})
    return name, f"\n  {flow(name)}: {block[:-2]}, max_runs: 1 }}  # the file has one writer"


def _file_of(connection: Mapping[str, Any], start: Path) -> Path | None:
    path = (connection.get("config") or {}).get("path")
    return (start / expanded(str(path))).resolve() if connection["type"] == "duckdb" and path else None


def _whole(file: str) -> Path:
    return expanded(file).resolve()


def _seen_from(folder: Path, file: str) -> str:
    is_fixed = expanded(file).is_absolute()
    return file if is_fixed else Path(os.path.relpath(_whole(file), folder.resolve())).as_posix()
