import ast

import pytest
from typer.main import get_command

import faucet_dagster
from faucet_dagster.cli import app
from scripts.command_reference import is_callable, walk
from scripts.python_reference import entry, source_of, statements
from scripts.reference import ROOT, generated


def test_the_generated_files_are_current():
    outdated = [name for name, text in generated().items() if (ROOT / name).read_text("utf-8") != text]
    assert outdated == [], "Run: .venv/bin/python -m scripts.reference"


def test_a_public_name_needs_a_docstring():
    with pytest.raises(ValueError, match="signing_key is public, and needs a docstring"):
        entry("impact.assessment", "signing_key")


def test_type_checkers_see_the_public_names_and_no_other():
    [shown] = [node for node in statements(source_of("__init__")) if ast.unparse(node).startswith("if TYPE_CHECKING")]
    imported = {alias.asname: node.module.partition(".")[2] for node in shown.body for alias in node.names}
    assert imported == faucet_dagster._MODULES


def test_every_argument_and_option_has_help():
    commands = {name: command for name, command in walk(get_command(app)) if is_callable(command)}
    assert len(commands) > 50
    assert [(name, each.name) for name, command in commands.items() for each in command.params if not each.help] == []
