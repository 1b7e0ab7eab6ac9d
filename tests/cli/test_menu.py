"""The commands that there are, their help, and their completion in a shell."""

import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.main import get_command
from typer.testing import CliRunner

from faucet_dagster.cli import app, commands


def commands_below(command, words=()):
    """Those that do something, by the words that call them."""
    if not isinstance(command, typer.core.TyperGroup):
        return {words: command}
    context, found = typer.Context(command), {words: command} if command.invoke_without_command else {}
    for name in command.list_commands(context):
        found |= commands_below(command.get_command(context, name), (*words, name))
    return found


def completions(line):
    variables = {"_FAUCET_DAGSTER_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    return CliRunner().invoke(app, prog_name="faucet-dagster", env=variables).stdout.split()


def test_every_module_of_commands_is_on_the_menu():
    written = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    assert sorted(get_command(app).list_commands(None)) == written


def test_help_groups_the_commands_by_what_they_are_for():
    shown = CliRunner().invoke(app, ["--help"]).stdout
    assert shown.index("Set up") < shown.index(" init ") < shown.index("Privacy") < shown.index(" erase ")


def test_every_command_has_an_example():
    """The examples go into the reference, where tests/docs parses them."""
    for words, command in commands_below(get_command(app)).items():
        assert " ".join(["faucet-dagster", *words]) in (command.epilog or "")


def test_a_mistyped_command_is_answered_with_the_nearest():
    done = CliRunner().invoke(app, ["statsu"])
    assert (done.exit_code, "Did you mean 'status'" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("faucet-dagster re", ["report", "review", "read", "retention"]),
        ("faucet-dagster dlq ", ["inspect", "replay", "discard"]),
        ("faucet-dagster run orders.yaml --d", ["--dry-run"]),
        ("faucet-dagster monitor --only v", ["volume"]),
        ("faucet-dagster run ord", []),  # The shell then offers its files.
    ],
)
def test_a_line_is_completed(line, offered):
    assert completions(line) == offered


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="there is no bash")
def test_the_script_for_bash_completes_in_bash():
    script = """
        eval "$(faucet-dagster --show-completion)"
        COMP_WORDS=(faucet-dagster lineage tr) COMP_CWORD=2
        _faucet_dagster_completion faucet-dagster
        echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["bash", "-c", script], env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("trace\n", "")
