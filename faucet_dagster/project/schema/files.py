"""The schema of each file, from the models and the connectors that are installed."""

import json
from typing import Literal

from faucet_dagster.connectors.config import SinkBlock, SourceBlock
from faucet_dagster.connectors.registry import Role, config_class, system_names
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.engine.config import DlqBlock, EngineConfig
from faucet_dagster.guardrails.quality.config import CheckConfig
from faucet_dagster.guardrails.sla.config import SlaConfig, VolumeConfig, VolumeMethod
from faucet_dagster.project.blocks.asset import AssetConfig
from faucet_dagster.project.blocks.datasets import DatasetConfig
from faucet_dagster.project.blocks.policy import ALL, RowRule
from faucet_dagster.project.config import ConnectionConfig, EnvironmentConfig, PipelineConfig, ProjectFile, WrittenFile
from faucet_dagster.project.schema.rules import rule_shape
from faucet_dagster.project.schema.shapes import (
    CONSTANT,
    NEEDED,
    TEXT,
    Schema,
    Shapes,
    choice,
    either,
    mapping,
    or_null,
    reference,
)
from faucet_dagster.project.settings.typed import connector_name

_ENDS: dict[str, type[SourceBlock | SinkBlock]] = {"source": SourceBlock, "sink": SinkBlock, "dlq": DlqBlock}
_CONNECTION = {"description": "A connection of `faucet.yaml`, in place of `type`.", **or_null(TEXT)}


def json_schema(file: Literal["pipeline", "project"]) -> Schema:
    """The JSON Schema of a pipeline file, or of a project's `faucet.yaml`, with the connectors that are installed."""
    if file not in ("pipeline", "project"):
        raise ConfigError("there is a schema for 'pipeline', and one for 'project'. Name one of them.")
    return _pipeline_schema() if file == "pipeline" else _project_schema()


def _pipeline_schema() -> Schema:
    shapes = _with_pipeline_blocks()
    shapes.special[WrittenFile, "pipeline"] = shapes.model(PipelineConfig, inherits=True)
    overrides = shapes.define("Overrides", _layer(shapes, "name", "asset"))
    by_name = {"type": "object", "additionalProperties": overrides}
    shapes.special[WrittenFile, "tables"] = either({"type": "array", "items": either(TEXT, by_name)}, by_name)
    return _document("A pipeline file of faucet-dagster", shapes.keys(WrittenFile, inherits=False), shapes)


def _project_schema() -> Schema:
    shapes = _with_pipeline_blocks()
    defaults = shapes.define("Defaults", _layer(shapes, "asset"))
    connection = _by_type(shapes, shapes.keys(ConnectionConfig, inherits=True), "source", "sink")
    connections = {"type": "object", "additionalProperties": shapes.define("Connection", connection)}
    for layer in (ProjectFile, EnvironmentConfig):
        shapes.special |= {(layer, "defaults"): defaults, (layer, "connections"): connections}
    check = shapes.keys(CheckConfig, inherits=False)
    only_warns = {"description": "A check on a table can only warn.", **choice(["warn"])}
    check |= {"properties": check["properties"] | {"on_failure": only_warns}, "required": ["rule"]}
    shapes.special[DatasetConfig, "checks"] = {"type": "array", "items": shapes.define("TableCheck", check)}
    shapes.special[DatasetConfig, "at"] = reference("Source")
    values = {"type": "object", "additionalProperties": either({"type": "array", "items": CONSTANT}, choice([ALL]))}
    shapes.special |= {(RowRule, "by_role"): values, (RowRule, "by_region"): values}
    return _document("The faucet.yaml of a faucet-dagster project", shapes.keys(ProjectFile, inherits=False), shapes)


def as_text(schema: Schema) -> str:
    return json.dumps(schema, indent=2) + "\n"


def _document(title: str, root: Schema, shapes: Shapes) -> Schema:
    """Draft 7 is the last that every editor knows."""
    definitions = dict(sorted(shapes.definitions.items()))
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": title, **root, "definitions": definitions}


def _with_pipeline_blocks() -> Shapes:
    shapes = Shapes()
    for key, block in _ENDS.items():
        shapes.special[block, "config"] = {"type": "object"}
        end = _by_type(shapes, shapes.keys(block, inherits=True), block.role)
        end["properties"] = {"connection": _CONNECTION} | end["properties"]
        shapes.special[EngineConfig, key] = shapes.define(key.capitalize(), end)
    shapes.special[CheckConfig, "rule"] = rule_shape(shapes)
    shapes.special[WrittenFile, "asset"] = shapes.model(AssetConfig, inherits=True)
    volume = shapes.model(VolumeConfig, inherits=True)
    shapes.special[SlaConfig, "volume"] = either({"type": "boolean"}, choice(list(VolumeMethod)), volume)
    return shapes


def _by_type(shapes: Shapes, block: Schema, *roles: Role) -> Schema:
    """Its `config` goes by its `type`. With none, as under a connection, it may have the keys of any connector."""
    configs: dict[str, list[Schema]] = {}
    for role in roles:
        for system in system_names(role):
            config = shapes.model(config_class(system, role), connector_name(system, role), inherits=True)
            configs.setdefault(system, []).append(config)
    of_any = _merged(shapes, f"Any{'Or'.join(map(str.capitalize, roles))}", [c for cs in configs.values() for c in cs])
    cases = [_case({"not": _has_type({"type": "string"})}, of_any)]
    for system, own in configs.items():
        config = own[0] if len(own) == 1 else _merged(shapes, f"{system.capitalize()}Connection", own)
        cases.append(_case(_has_type({"const": system}), config))
    kind = {"description": block["properties"]["type"]["description"], **or_null(choice(list(configs)))}
    return block | {"properties": block["properties"] | {"type": kind}, "allOf": cases}


def _has_type(shape: Schema) -> Schema:
    return {"properties": {"type": shape}, "required": ["type"]}


def _case(condition: Schema, config: Schema) -> Schema:
    return {"if": condition, "then": {"properties": {"config": config}}}


def _merged(shapes: Shapes, name: str, references: list[Schema]) -> Schema:
    """Has the keys of them all. Where their descriptions differ, a key has the commonest."""
    found: dict[str, list[Schema]] = {}
    for each in references:
        for key, shape in shapes.definitions[each["$ref"].rpartition("/")[2]]["properties"].items():
            found.setdefault(key, []).append(shape)
    properties = {}
    for key, alike in found.items():
        texts = [shape["description"].removesuffix(NEEDED) for shape in alike]
        bare = ({word: each for word, each in s.items() if word not in ("description", "default")} for s in alike)
        properties[key] = {"description": max(texts, key=texts.count), **either(*bare)}
    return shapes.define(name, mapping(properties))


def _layer(shapes: Shapes, *outer: str) -> Schema:
    """Defaults and a table's overrides list the blocks of `pipeline` beside those keys of the file's top."""
    top = shapes.keys(WrittenFile, inherits=True)["properties"]
    return mapping({key: top[key] for key in outer} | shapes.keys(PipelineConfig, inherits=True)["properties"])
