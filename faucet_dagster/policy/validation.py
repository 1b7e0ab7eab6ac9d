"""What `validate` asks of a project as a whole."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from faucet_dagster.core.errors import ConfigError, FaucetError
from faucet_dagster.core.home import PROJECT_FILE
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.lineage.graph.build import build_graph
from faucet_dagster.policy.classification import classify
from faucet_dagster.policy.mistakes import mistakes_in, undefined_tags_in, unowned_datasets, unowned_targets
from faucet_dagster.project.environments import Project
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import pipeline_files
from faucet_dagster.project.loading.files import pipelines_in
from faucet_dagster.project.settings.yaml_file import YamlFile


def validate_policy(path: Path, *, require_ownership: bool = False, strict: bool = False) -> list[str]:
    """Raises what is surely wrong in a valid file, and gives what may be. `strict` raises that too."""
    file = YamlFile.read(path)
    project = Project.around(file.folder)
    needs_owners = require_ownership or project.config.require_ownership
    if not (needs_owners or project.config.policy or project.config.datasets):
        return []
    is_unchosen = project.config.require_environment and not os.environ.get("FAUCET_ENV", "").strip()
    estate = Estate.of(file.folder, project.environments()[0] if is_unchosen else project.chosen())
    errors: list[str] = []
    doubts: list[str] = []
    if path.name == PROJECT_FILE:
        errors, doubts = _of_project(estate)
        errors += unowned_datasets(estate) if needs_owners else ()
    else:
        pipelines = list(pipelines_in(file, estate.environment))
        errors += (error for pipeline in pipelines for error in undefined_tags_in(pipeline))
        errors += unowned_targets(estate, pipelines) if needs_owners else ()
    if refused := [*errors, *doubts] if strict else errors:
        raise ConfigError("\n".join(dict.fromkeys(refused)))
    return doubts


def _of_project(estate: Estate) -> tuple[list[str], list[str]]:
    if not any(dataset.has_policy for dataset in estate.config.datasets.values()):
        return [], []
    try:
        graph, doubts = estate.graph(), []
    except FaucetError as error:
        graph, doubts = build_graph([], estate.declared)[0], [f"lineage could not be read: {error.message}"]
    found = mistakes_in(estate, classify(estate, graph, pipelines=()), list(_ends(estate)))
    return found.errors, [*doubts, *found.doubts]


def _ends(estate: Estate) -> Iterator[Dataset]:
    """What the pipelines read and write. A fault in one is reported with its own file."""
    for path in pipeline_files(estate.folder):
        with suppress(FaucetError):
            for ends in (pipeline.ends() for pipeline in pipelines_in(YamlFile.read(path), estate.environment)):
                yield from (*ends.source.datasets, *(sink.dataset for sink in ends.sinks.values()))
