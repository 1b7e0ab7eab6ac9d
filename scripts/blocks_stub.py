"""Makes `faucet_dagster/blocks.pyi`, the types of the blocks in Python, from the pipeline file's JSON Schema."""

import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

from faucet_dagster import blocks
from faucet_dagster.project.config import PipelineConfig
from faucet_dagster.project.schema.shapes import NEEDED

HEAD = '''\
"""A pipeline's blocks as Python objects. scripts/reference.py writes this file from the config models."""

from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

from faucet_dagster.project.pipeline import Pipeline

_Constant: TypeAlias = str | float | Decimal | date | time

class SourceBlock:
    def __init__(self, *, type: str = ..., connection: str = ..., config: Mapping[str, Any] = ...) -> None:
        """Any source, with the keys that it has in a file. It serves for a connector of another package."""

class SinkBlock:
    def __init__(self, *, type: str = ..., connection: str = ..., config: Mapping[str, Any] = ...) -> None:
        """Any sink, with the keys that it has in a file. It serves for a connector of another package."""
'''
REFERENCES = {"Source": "SourceBlock", "Sink": "SinkBlock", "Dlq": "SinkBlock | Dlq", "Rule": "_Rule"}
NO_CLASSES = (*REFERENCES, "AnySource", "AnySink", "Overrides", "Pipeline")
PATHS = ("path", "ca_file", "include", "odcs")


class Parameter(NamedTuple):
    """The `annotation` of an optional one ends in its default, `= ...`."""

    name: str
    annotation: str
    description: str

    @property
    def is_optional(self):
        return self.annotation.endswith("...") and not self.description.endswith(NEEDED)


CONNECTION = Parameter(
    "connection", "str = ...", "A connection of `faucet.yaml`. It gives the type, and keys to inherit."
)


def stub(schema):
    definitions = schema["definitions"]
    rule = ", ".join(f'"{name}": {python_type(shape)}' for name, shape in definitions["Rule"]["properties"].items())
    classes = (class_of(name, block) for name, block in definitions.items() if name not in NO_CLASSES)
    parts = [HEAD, f'_Rule = TypedDict("_Rule", {{{rule}}}, total=False)', *classes, dlq(definitions), definer(schema)]
    ruff = [Path(sys.executable).with_name("ruff"), "format", "--stdin-filename", blocks.__file__ + "i"]
    return subprocess.run(ruff, input="\n".join(parts), capture_output=True, text=True, check=True).stdout


def class_of(name, block):
    made = getattr(blocks, name)
    base = next((f"({each.__name__})" for each in (blocks.SourceBlock, blocks.SinkBlock) if issubclass(made, each)), "")
    own = [*([CONNECTION] if base else []), *parameters(block, made.model)]
    # What is asked most often leads an editor's list.
    own.sort(key=lambda each: each.is_optional)
    return f"class {name}{base}:\n" + textwrap.indent(function("__init__(self,", own, "None"), "    ")


def dlq(definitions):
    limits = [each for each in parameters(definitions["Dlq"], blocks.Dlq.model) if each.name in blocks.Dlq()._known()]
    own = [Parameter("sink", "SinkBlock = ...", "Where the envelopes go. Left out, it is inherited."), *limits]
    return "class Dlq:\n" + textwrap.indent(function("__init__(self,", own, "None"), "    ")


def definer(schema):
    own = [
        *parameters(schema["definitions"]["Pipeline"], PipelineConfig),
        Parameter("asset", "Asset = ...", schema["properties"]["asset"]["description"]),
        Parameter("folder", "str | PathLike[str] = ...", "Where paths start, and the search for `faucet.yaml`."),
    ]
    return function("define_pipeline(name: str,", own, "Pipeline", blocks.define_pipeline.__doc__)


def parameters(block, model):
    for key, shape in block["properties"].items():
        annotation = python_type(shape, is_path=key in PATHS)
        if key in model.model_fields and model.model_fields[key].default is None:
            annotation += " | None"
        default = f" The default is `{shape['default']}`." if "default" in shape else ""
        annotation += "" if key in block.get("required", ()) else " = ..."
        yield Parameter(key, annotation, shape["description"] + default)


def function(opening, own, result, summary=""):
    signature = "".join(f"{name}: {annotation}, " for name, annotation, _ in own)
    described = (f"{name}: {description}" for name, _, description in own)
    arguments = (textwrap.fill(each, 110, initial_indent=" " * 4, subsequent_indent=" " * 8) for each in described)
    docstring = "\n".join([f'"""{summary}', *([""] if summary else []), "Args:", *arguments, '"""'])
    return f"def {opening} *, {signature}) -> {result}:\n{textwrap.indent(docstring, '    ')}\n"


def python_type(shape, *, is_path=False):
    if "$ref" in shape:
        name = shape["$ref"].rpartition("/")[2]
        return REFERENCES.get(name, name)
    if "anyOf" in shape:
        return " | ".join(python_type(each, is_path=is_path) for each in shape["anyOf"] if each != {"type": "null"})
    if "enum" in shape:
        return f"Literal[{', '.join(repr(each) for each in shape['enum'] if isinstance(each, str))}]"
    types = shape.get("type", [])
    match [each for each in ([types] if isinstance(types, str) else types) if each != "null"]:
        case ["array"]:
            return f"Sequence[{python_type(shape['items'], is_path=is_path)}]"
        case ["object"]:
            values = python_type(shape.get("additionalProperties", {}))
            return f"Mapping[{'int' if values == 'int' else 'str'}, {values}]"
        case ["string", "number", "boolean"]:
            return "_Constant"
        case ["string"] if "24h" in shape.get("examples", ()):
            return "str | timedelta"
        case ["string", *_]:
            return "str | PathLike[str]" if is_path else "str"
        case [kind]:
            return {"integer": "int", "number": "float", "boolean": "bool"}[kind]
    return "Any"
