"""The dbt projects behind a code location's assets. dagster-dbt leaves all of this in their metadata."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from dagster import AssetKey

from faucet_dagster.assets.holding.evidence import dataset_of
from faucet_dagster.assets.holding.marks import plain
from faucet_dagster.assets.holding.wrapping import AssetGraph
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.impact.holds import DAGSTER
from faucet_dagster.lineage.evidence import Derivation, Description, Evidence, Gap

MANIFEST = "dagster_dbt/manifest"
_TRANSLATOR, _PROJECT, _UNIQUE_ID = (
    f"dagster_dbt/{name}" for name in ("dagster_dbt_translator", "project", "unique_id")
)
_INDIRECT_SELECTION = "DBT_INDIRECT_SELECTION"
_EDITED = Gap(
    "its SQL was edited after the manifest was written",
    "Run dbt compile, and reload Dagster's definitions.",
    hides_inputs=True,
)


@dataclass(frozen=True)
class Deployed:
    """A dbt project as Dagster loaded it. `keys` go by dbt's unique ids. Its folder and file may not be known."""

    manifest: Mapping[str, Any]
    keys: Mapping[str, AssetKey]
    folder: Path | None
    manifest_path: Path | None

    @property
    def name(self) -> str:
        return _name(self.manifest)

    def evidence(self, now: datetime) -> Iterator[Evidence]:
        """Each resource's asset key, and a gap for a model that dbt would build from other SQL than the manifest's."""
        edits = _Edits(self.manifest, self.folder)
        for unique_id, key in self.keys.items():
            resource, gaps = Dataset("dbt", unique_id), []
            if (words := edits.words_of(unique_id)) is not None:
                named = (each for each in self.keys if each != unique_id and each.rpartition(".")[2] in words)
                gaps.append(
                    Derivation(resource, gaps=(_EDITED,), mentions=tuple(Dataset("dbt", each) for each in named))
                )
            yield Evidence(
                f"{DAGSTER}:@{unique_id}", now, tuple(gaps), (Description(resource, aliases=(dataset_of(key),)),)
            )


def deployed_projects(assets: AssetGraph, folders: Sequence[Path]) -> list[Deployed]:
    """`folders` are searched for the project of assets that were given only a manifest."""
    groups: dict[int, list[Any]] = {}
    for node in sorted(assets.asset_nodes, key=lambda node: node.key):
        if manifest := getattr(node.metadata.get(MANIFEST), "manifest", None):
            groups.setdefault(id(manifest), []).append(node)
    return [_deployed(nodes, folders) for nodes in groups.values()]


def built_manifests(project: Deployed, op_name: str, run_id: str) -> list[Path]:
    """The manifests that dagster-dbt had dbt write in one step, oldest first."""
    if project.folder is None:
        return []
    target = project.folder / os.environ.get("DBT_TARGET_PATH", "target")
    return sorted(target.glob(f"{op_name}-{run_id[:7]}-*/manifest.json"), key=lambda path: path.stat().st_mtime_ns)


@contextmanager
def only_buildable_tests() -> Iterator[None]:
    """By default dbt runs each test that names a selected model, also one that reads a held model too.

    Such a test would fail on a table that is old or missing, and stop the models that are free.
    """
    if _INDIRECT_SELECTION in os.environ:
        yield
        return
    os.environ[_INDIRECT_SELECTION] = "buildable"
    try:
        yield
    finally:
        os.environ.pop(_INDIRECT_SELECTION, None)


def _deployed(nodes: Sequence[Any], folders: Sequence[Path]) -> Deployed:
    metadata = nodes[0].metadata
    manifest, translator, project = metadata[MANIFEST].manifest, metadata[_TRANSLATOR], metadata.get(_PROJECT)
    keys = {plain(node.metadata, _UNIQUE_ID): node.key for node in nodes}
    parents = {key for node in nodes for key in node.parent_keys}
    for unique_id in sorted({*manifest["sources"], *manifest["nodes"]} - keys.keys()):
        is_table = unique_id.partition(".")[0] in ("source", "model", "seed", "snapshot")
        if is_table and (key := translator.get_asset_spec(manifest, unique_id, project).key) in parents:
            keys[unique_id] = key
    if project:
        return Deployed(manifest, keys, Path(project.project_dir), Path(project.manifest_path))
    own_name = re.compile(rf"^name:\s*[\"']?{re.escape(_name(manifest))}\b", re.MULTILINE)
    found = (folder for folder in folders if own_name.search(_text(folder / "dbt_project.yml") or ""))
    return Deployed(manifest, keys, next(found, None), None)


class _Edits:
    """The files that differ from the manifest. dbt runs them as they are now, whichever one Dagster has loaded."""

    def __init__(self, manifest: Mapping[str, Any], folder: Path | None) -> None:
        self._resources, self._folder = {**manifest["nodes"], **manifest["macros"]}, folder
        self._package = _name(manifest)
        self._new_text = cache(self._read_if_edited)

    def words_of(self, unique_id: str) -> set[str] | None:
        """The words in the edited files that go into a model's SQL. None if none is edited."""
        parts = [unique_id] if unique_id in self._resources else []
        for part in parts:
            needs = self._resources[part].get("depends_on") or {}
            inlined = (each for each in needs.get("nodes", ()) if self._is_ephemeral(each))
            parts += {*needs.get("macros", ()), *inlined} & self._resources.keys() - set(parts)
        texts = [text for part in parts if (text := self._new_text(part)) is not None]
        return set(re.findall(r"\w+", " ".join(texts))) if texts else None

    def _is_ephemeral(self, unique_id: str) -> bool:
        return bool(self._resources.get(unique_id, {}).get("config", {}).get("materialized") == "ephemeral")

    def _read_if_edited(self, unique_id: str) -> str | None:
        resource = self._resources[unique_id]
        path = resource.get("original_file_path") or ""
        if not (self._folder and resource.get("package_name") == self._package and path.endswith((".sql", ".py"))):
            return None
        if (text := _text(self._folder / path)) is None:
            return None
        code = resource.get("raw_code") or resource.get("macro_sql") or ""
        now, then = (" ".join(each.lstrip("\ufeff").split()) for each in (text, code))
        return None if (now == then if unique_id.startswith("model.") else then in now) else text


def _name(manifest: Mapping[str, Any]) -> str:
    return str(manifest["metadata"].get("project_name") or manifest["metadata"].get("project_id"))


def _text(path: Path) -> str | None:
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError:
        return None
