"""Puts the facts, the styles and the script into one file that asks nothing of the network."""

import base64
import hashlib
import html
import os
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import msgspec

from faucet_dagster.core.errors import ConfigError, os_failure
from faucet_dagster.lineage.graph.graph import ColumnGraph, Field, Step
from faucet_dagster.policy.classification import Classification, classify
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.loading.discovery import loadable_pipelines
from faucet_dagster.report.sections import Sections

_SCRIPTS = ("dom.js", "decide.js", "layout.js", "canvas.js", "panel.js", "tables.js", "main.js")


def write_report(estate: Estate, out: str | os.PathLike[str], *, days: int = 30) -> Path:
    """Write the page, and give its path. It holds names, counts and SQL expressions, and no row of data."""
    path = Path(out).absolute()
    if path.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"{out} does not end in .html, and might be a file that you need. Name another.")
    page = report_page(estate, datetime.now(UTC), days)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise os_failure(f"write {path}", error) from None
    return path


def report_page(estate: Estate, now: datetime, days: int) -> str:
    graph, (pipelines, invalid) = estate.graph(), loadable_pipelines(estate.folder)
    classification = classify(estate, graph, pipelines)
    facts = {
        "graph": _graph(graph, classification),
        "tabs": Sections(estate, classification, pipelines, now - timedelta(days=days), now).tabs(),
        "warnings": [*invalid.values(), *classification.mistakes],
    }
    style, script = _static("page.css"), "\n".join(map(_static, _SCRIPTS))
    return Template(_static("page.html")).substitute(
        title=html.escape(" · ".join(filter(None, (estate.folder.resolve().name, estate.environment.name)))),
        made=f"{now:%Y-%m-%d %H:%M} UTC",
        policy=f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; script-src '{_hash(script)}'",
        style=style,
        script=script,
        facts=msgspec.json.encode(facts).decode().replace("<", "\\u003c"),
    )


def _graph(graph: ColumnGraph, classification: Classification) -> dict[str, Any]:
    """A column goes by its place in its dataset, and -1 stands for the rows."""
    places = [{None: -1} | {column.name: n for n, column in enumerate(node.columns)} for node in graph.nodes]

    def links(step: Step) -> list[tuple[int, int, int, str, str]]:
        own = places[step.output]
        return [
            (each.source, places[each.source][each.source_column], own[each.column], each.flow, each.expression)
            for each in step.links
        ]

    nodes = [
        {
            "label": node.label,
            "owner": node.owner,
            "about": node.about,
            "quarantine": node.is_quarantine,
            "unlisted": [places[place][name] for name in node.unlisted],
            "columns": [
                (column.name, column.type, [tag.name for tag in classification.columns[Field(place, column.name)].tags])
                for column in node.columns
            ],
        }
        for place, node in enumerate(graph.nodes)
    ]
    steps = [
        {
            "job": step.place or step.job,
            "output": step.output,
            "sources": step.sources,
            "inputs": step.inputs,
            "links": links(step),
            "gaps": step.gaps,
        }
        for step in graph.steps
    ]
    return {"nodes": nodes, "steps": steps}


def _static(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
