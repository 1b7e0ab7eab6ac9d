"""Writes every file that is generated from the code. Run it after a change: `python -m scripts.reference`."""

from pathlib import Path

from faucet_dagster.project.schema.files import as_text, json_schema
from scripts.blocks_stub import stub
from scripts.command_reference import commands_page
from scripts.file_reference import pipeline_page, project_page
from scripts.python_reference import python_page
from scripts.results_reference import results_page

ROOT = Path(__file__).parents[1]


def generated():
    """Each file's text, by its path from the repository's root."""
    pipeline, project = json_schema("pipeline"), json_schema("project")
    return {
        "faucet_dagster/project/schema/pipeline.json": as_text(pipeline),
        "faucet_dagster/project/schema/project.json": as_text(project),
        "faucet_dagster/blocks.pyi": stub(pipeline),
        "docs/reference/pipeline.md": pipeline_page(pipeline),
        "docs/reference/project.md": project_page(project, pipeline),
        "docs/reference/commands.md": commands_page(),
        "docs/reference/python.md": python_page(),
        "docs/reference/results.md": results_page(),
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text, "utf-8")
