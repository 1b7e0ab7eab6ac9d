"""Imports a dbt manifest when it has changed. Of several, the one that Dagster has deployed has the last word."""

import hashlib
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from dagster import AssetExecutionContext
from msgspec.structs import replace

from faucet_dagster.assets.holding.dbt_projects import MANIFEST, Deployed, built_manifests, deployed_projects
from faucet_dagster.assets.holding.wrapping import AssetGraph, assets_in_run
from faucet_dagster.lineage.evidence import Evidence
from faucet_dagster.lineage.graph.archive import current_evidence
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.dbt import manifests_of
from faucet_dagster.project.graph.tracing import add_evidence, known_jobs


def import_changed(estate: Estate, assets: AssetGraph) -> list[Deployed]:
    """The files first, as they may have the compiled SQL that a deployed manifest lacks."""
    files = manifests_of(estate)
    deployed = deployed_projects(assets, [path.parent.parent for path in files])
    for path in dict.fromkeys([*files, *(each.manifest_path for each in deployed if each.manifest_path)]):
        stamps = [each.stat().st_mtime_ns for each in (path, path.with_name("catalog.json")) if each.is_file()]
        if path.is_file() and not _was_seen(estate, str(path), stamps):
            _import(estate, path)
            _mark_seen(estate, str(path), stamps)
    for project in {each.name: each for each in deployed}.values():
        if not _was_seen(estate, project.name, [project.manifest, _versions(estate, project)]):
            _import_deployed(estate, project)
            _mark_seen(estate, project.name, [project.manifest, _versions(estate, project)])
    return deployed


def import_built(estate: Estate, context: AssetExecutionContext) -> None:
    """A manifest from `dbt parse` has no compiled SQL, and the one that a build leaves has."""
    if any(MANIFEST in spec.metadata for spec in context.assets_def.specs):
        for project in deployed_projects(assets_in_run(context), [path.parent.parent for path in manifests_of(estate)]):
            for path in built_manifests(project, context.op_execution_context.op.name, context.run.run_id):
                _import(estate, path)


def add_changed(estate: Estate, evidence: Iterable[Evidence], before: Sequence[Evidence]) -> None:
    """The ledger gets no new version of a job that says the same."""
    known = {each.job: _content(each) for each in before}
    if changed := [each for each in evidence if known.get(each.job) != _content(each)]:
        add_evidence(estate, changed)


def _content(evidence: Evidence) -> object:
    return evidence.derivations, evidence.descriptions, [replace(each, analysis=None) for each in evidence.statements]


def _import(estate: Estate, path: Path) -> None:
    from faucet_dagster.lineage.importing.dbt import dbt_evidence

    before = [each for each in current_evidence(estate.ledger) if not each.is_empty]
    add_changed(estate, dbt_evidence(path, [each.job for each in before], before), before)


def _import_deployed(estate: Estate, project: Deployed) -> None:
    """As the latest, so that it also replaces a later manifest that was never deployed, or was rolled back."""
    after = (time + timedelta(microseconds=1) for _, time in _versions(estate, project))
    metadata = {**project.manifest["metadata"], "generated_at": max([datetime.now(UTC), *after])}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "manifest.json")
        path.write_bytes(msgspec.json.encode({**project.manifest, "metadata": metadata}))
        _import(estate, path)


def _versions(estate: Estate, project: Deployed) -> list[tuple[str, datetime]]:
    return [(job, time) for job, time in known_jobs(estate).items() if job.startswith(f"dbt:{project.name}/")]


def _was_seen(estate: Estate, name: str, state: object) -> bool:
    with suppress(OSError):
        return _marker(estate, name).read_bytes() == _digest(state).encode()
    return False


def _mark_seen(estate: Estate, name: str, state: object) -> None:
    """A marker only saves the time of an import that would change nothing."""
    with suppress(OSError):
        _marker(estate, name).parent.mkdir(parents=True, exist_ok=True)
        _marker(estate, name).write_text(_digest(state))


def _marker(estate: Estate, name: str) -> Path:
    return estate.home / "cache" / f"dbt-{_digest(name)[:16]}{estate.ledger.suffix}"


def _digest(content: object) -> str:
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()
