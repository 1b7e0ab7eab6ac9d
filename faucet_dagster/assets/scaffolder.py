"""What `dg scaffold defs` writes for the component."""

import os
import re
from pathlib import Path

from dagster import Scaffolder, ScaffoldRequest, scaffold_component
from pydantic import BaseModel, Field

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.core.home import PROJECT_FILE, find_project_file

_PROJECT = "# What the pipelines share. Their state lives in .faucet/ beside this file: keep that out of git.\n"
_SAMPLE = "id,email,amount\n1,ada@example.com,12.50\n2,grace@example.com,-3.00\n3,edsger@example.com,40.00\n"
_PIPELINE = """\
# It runs as it is. Point the source at your own data, and delete sample.csv.
pipeline:
  source: {{ type: csv, config: {{ path: sample.csv }} }}
  sink: {{ type: parquet, config: {{ path: "{out}/${{pipeline}}.parquet" }} }}
  dlq: {{ type: jsonl, config: {{ path: "{out}/${{pipeline}}_rejected.jsonl" }} }}
  masking:
    rules:
      - {{ field: email, action: redact }}
  quality:
    checks:
      - {{ field: amount, rule: {{ gte: 0 }}, on_failure: quarantine }}
"""
_COMPONENT = """\
from pathlib import Path

import dagster as dg

from {module} import {name}


@dg.component_instance
def load(context: dg.ComponentLoadContext) -> {name}:
    return {name}(path=Path(__file__).parent / {path!r})
"""


class PipelinesScaffoldParams(BaseModel):
    pipelines: str | None = Field(
        default=None, description="A pipeline file that exists, or a folder of them. With none, a sample is written."
    )


class PipelinesScaffolder(Scaffolder[PipelinesScaffoldParams]):
    @classmethod
    def get_scaffold_params(cls) -> type[PipelinesScaffoldParams]:
        return PipelinesScaffoldParams

    def scaffold(self, request: ScaffoldRequest[PipelinesScaffoldParams]) -> None:
        folder = (request.target_path.parent if request.append else request.target_path).absolute()
        if (given := request.params.pipelines) is None:
            pipelines = _write_sample(folder, request.project_root or Path.cwd())
        elif not (pipelines := Path(given)).exists():
            raise ConfigError(f"there is no {given}. Name a pipeline file, or a folder of them.")
        path = _relative(pipelines, folder)
        if request.scaffold_format == "python":  # Dagster's own leaves the function empty, which does not load.
            module, _, name = request.type_name.rpartition(".")
            (folder / "component.py").write_text(_COMPONENT.format(module=module, name=name, path=path), "utf-8")
        else:
            scaffold_component(request, {"path": path})


def _write_sample(folder: Path, root: Path) -> Path:
    """Its `faucet.yaml` and its output go to the project's root, so that no state or data ends up in a package."""
    name = re.sub(r"\W", "_", folder.name)
    # Dagster would take a file of one of these names for its own.
    files = {folder / f"{name}{'_pipeline' * (name in ('defs', 'component', 'faucet'))}.yaml": _PIPELINE}
    files[folder / "sample.csv"] = _SAMPLE
    for taken in filter(Path.exists, files):
        raise ConfigError(f"{taken} exists. Name it with --pipelines, or scaffold into another folder.")
    for path, text in files.items():
        path.write_text(text.format(out=_relative(root / "out", folder)), "utf-8")
    if find_project_file(folder) is None:
        (root / PROJECT_FILE).write_text(_PROJECT, "utf-8")
    return folder


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()
