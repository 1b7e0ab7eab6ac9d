"""Tells what kind of lineage each file holds, and gives its evidence."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from faucet_dagster.core.errors import ConfigError, os_failure
from faucet_dagster.lineage.evidence import Evidence
from faucet_dagster.lineage.importing.text import read_text

_SQL = (".sql", ".ddl", ".hql", ".bq")
_EVENTS = (".json", ".jsonl", ".ndjson")
_DBT_PLACES = ("manifest.json", "target/manifest.json")


def evidence_in(paths: Sequence[Path], root: Path, dialect: str | None, earlier: Sequence[Evidence]) -> list[Evidence]:
    """A job of SQL is named by its file's path from `root`. One that has gone from a given folder is emptied.

    `earlier` is the evidence that stands, on which a dbt manifest and events build.
    """
    known_jobs = [each.job for each in earlier]
    now, evidence, events = datetime.now(UTC), [], []
    for path in dict.fromkeys(file.resolve() for given in paths for file in _files(given)):
        if path.name == "manifest.json":
            from faucet_dagster.lineage.importing.dbt import dbt_evidence

            evidence += dbt_evidence(path, known_jobs, earlier)
        elif path.name == "catalog.json" and path.with_name("manifest.json") in map(Path.resolve, paths):
            continue
        elif path.suffix.lower() in _EVENTS or (path.suffix.lower() not in _SQL and _starts_as_json(path)):
            events.append(path)
        else:
            from faucet_dagster.lineage.sql.script import statements_in

            name = _from(root, path)
            evidence.append(Evidence(f"sql:{name}", now, statements=statements_in(read_text(path), dialect, name)))
    if events:
        from faucet_dagster.lineage.importing.openlineage import event_evidence

        evidence += event_evidence(events, earlier)
    return [*evidence, *(Evidence(job, now) for job in known_jobs if _has_gone(job, root, paths))]


def _files(given: Path) -> list[Path]:
    if not given.is_dir():
        return [given]
    if found := list(_files_below(given)):
        return found
    raise ConfigError(f"{given} holds no SQL, no dbt manifest and no OpenLineage events. Check the path.")


def _files_below(top: Path) -> Iterator[Path]:
    """Of a dbt project only the manifest counts, as its SQL is templates."""
    for folder, folders, names in os.walk(top, onerror=_refuse_folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        if "manifest.json" in names or "dbt_project.yml" in names:
            folders.clear()
            manifest = next((path for place in _DBT_PLACES if (path := Path(folder, place)).is_file()), None)
            if manifest is None:
                raise ConfigError(f"{folder} is a dbt project with no manifest. Run: dbt docs generate")
            yield manifest
        else:
            wanted = (name for name in sorted(names) if name.lower().endswith(_SQL + _EVENTS) and name[0] != ".")
            yield from (Path(folder, name) for name in wanted)


def _refuse_folder(error: OSError) -> None:
    """Passed over, the consumers in it would get no decision."""
    raise ConfigError(f"{os_failure(f'read {error.filename}', error).message}. Check the path.") from None


def _starts_as_json(path: Path) -> bool:
    return read_text(path).lstrip().startswith(("{", "["))


def _from(root: Path, path: Path) -> str:
    return path.relative_to(root.resolve()).as_posix() if path.is_relative_to(root.resolve()) else path.as_posix()


def _has_gone(job: str, root: Path, given: Sequence[Path]) -> bool:
    file = root.resolve() / job.removeprefix("sql:")
    return job.startswith("sql:") and any(file.is_relative_to(each.resolve()) for each in given) and not file.exists()
