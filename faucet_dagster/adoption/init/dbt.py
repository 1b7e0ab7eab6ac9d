"""Writes a dbt project on the pipelines' tables, and its guarded assets. It never changes a file that is there."""

import json
import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from faucet_dagster.adoption.init.project import NewProject
from faucet_dagster.adoption.init.source_spec import as_name
from faucet_dagster.adoption.init.writing import create, template, text_of
from faucet_dagster.adoption.init.yaml_text import flow
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.home import PROJECT_FILE
from faucet_dagster.core.paths import expanded
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.dbt_sources import DbtSources, dbt_sources
from faucet_dagster.project.stores import DataStore, Role, stores_of

_ASSETS = "defs/dbt_models.py"
_ONE_PROCESS = """
    # A DuckDB file is open in one process at a time. So the steps of a run take turns, and runs meet in the pool.
    executor=dg.in_process_executor,"""


def create_dbt_project(estate: Estate, folder: str | os.PathLike[str]) -> NewProject:
    """Write a dbt project on the pipelines' tables into `folder`, and its guarded Dagster assets.

    For a dbt project that is there already, it writes only the assets.
    """
    if estate.environment.project.root is None:
        raise ConfigError(f"there is no {PROJECT_FILE} in {estate.folder} or above. Go to the project's folder.")
    root, sources = estate.folder.resolve(), dbt_sources(estate)
    place = Path(os.path.relpath(Path(folder).resolve(), root)).as_posix()
    if place == ".":
        raise ConfigError("dbt needs a folder of its own. Name one, such as transform.")
    stores = [store for store in stores_of(estate) if store.role is Role.TARGET and store.system == "duckdb"]
    is_new = not (root / place / "dbt_project.yml").exists()
    own = _dbt_files(root / place, f"{as_name(root.name, 'project')}_dbt", sources, stores) if is_new else {}
    contents = {f"{place}/{path}": text for path, text in own.items()} | {_ASSETS: _assets(place, stores)}
    created = {path: create(root / path, text) for path, text in contents.items()}
    written, kept = (tuple(path for path in created if created[path] is was) for was in (True, False))
    warnings = tuple(_still_to_do(root, place, sources, is_new=is_new, is_duckdb=bool(stores)))
    return NewProject(Path(os.path.relpath(root)), written, kept, (), warnings)


def _dbt_files(folder: Path, name: str, sources: DbtSources, stores: Sequence[DataStore]) -> dict[str, str]:
    name = name if name[0].isalpha() else f"p_{name}"
    tables = [(source["name"], table["name"]) for source in sources.document["sources"] for table in source["tables"]]
    are_distinct = len({table.removeprefix("raw_") for _, table in tables}) == len(tables)
    models = {
        f"stg_{table.removeprefix('raw_') if are_distinct else f'{source}_{table}'}": (source, table)
        for source, table in tables
    }
    counts = (f"select '{model}' as model, count(*) as row_count from {{{{ ref('{model}') }}}}" for model in models)
    files = {
        ".gitignore": "target/\nlogs/\ndbt_packages/\n.user.yml\n",
        "dbt_project.yml": template("dbt_project.yml", PROJECT=name),
        "models/sources.yml": sources.text,
        **{f"models/staging/{model}.sql": f"select * from {{{{ source{at} }}}}\n" for model, at in models.items()},
        "models/marts/row_counts.sql": "\nunion all\n".join(counts) + "\n",
    }
    if len(paths := {_file_of(store) for store in stores}) == 1:
        path = Path(os.path.relpath(paths.pop(), folder)).as_posix()
        files["profiles.yml"] = template("profiles.yml", PROJECT=name, PATH=flow(path))
    return files


def _file_of(store: DataStore) -> Path:
    config, folder = store.connect()
    return (folder / expanded(config.model_dump()["path"])).resolve()


def _assets(place: str, stores: Sequence[DataStore]) -> str:
    used = (pipeline.assembly.connections.get("sink") for store in stores for pipeline in store.pipelines)
    pool = "".join(f", pool={json.dumps(name)}" for name in sorted({each.name for each in used if each})[:1])
    executor = _ONE_PROCESS if stores else ""
    return template("dbt_models.py", FOLDER=json.dumps(place, ensure_ascii=False), POOL=pool, EXECUTOR=executor)


def _still_to_do(root: Path, place: str, sources: DbtSources, *, is_new: bool, is_duckdb: bool) -> Iterator[str]:
    if sources.left_out:
        yield f"Left out, as dbt cannot read their targets by name: {', '.join(sources.left_out)}."
    if not is_new:
        yield f"{place} is a dbt project already, and was kept. For its sources: faucet-dagster dbt sources"
    if not (root / place / "profiles.yml").exists():
        yield f"Write {place}/profiles.yml, with the profile that dbt_project.yml names."
    if "load_from_defs_folder" not in text_of(root / "definitions.py"):
        yield f"Have Dagster load {_ASSETS}, as the definitions.py of `faucet-dagster init --project .` does."
    if not find_spec("dagster_dbt"):
        adapter = "dbt-duckdb" if is_duckdb else "and dbt's adapter for your database"
        yield f"Dagster needs dagster-dbt now: pip install 'faucet-dagster[dbt]' {adapter}"
