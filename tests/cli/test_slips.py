"""Mistakes that stop nothing, and must not pass in silence."""

import pytest
from typer.testing import CliRunner

from faucet_dagster.cli import app
from tests.workspace import masks, quality


@pytest.fixture(autouse=True)
def _in_its_folder(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    workspace.write("in.csv", "id,email\n1,ann@example.com\n")


@pytest.mark.parametrize("command", [["review", "list"], ["report"]])
def test_in_the_wrong_folder_nothing_is_said_to_be_well_without_a_warning(command):
    assert "warning: nothing is recorded in" in CliRunner().invoke(app, command).stderr


def test_a_target_that_is_replaced_under_another_key_is_warned_of_once(workspace, monkeypatch):
    workspace.define(masking=masks(email="hash"))
    workspace.run()
    monkeypatch.setenv("MASK_KEY", "a-key-of-a-colleague")
    assert "masking.key: the key has changed (fingerprint " in workspace.run().warnings[0]
    assert workspace.run().warnings == ()


def test_a_plan_tells_of_a_misspelt_check_that_only_warns(workspace):
    workspace.define(quality=quality("idd", "unique", "warn"))
    done = CliRunner().invoke(app, ["plan", "p.yaml", "--text", "--strict"])
    assert "the check idd_unique cannot be evaluated: there is no column 'idd'" in done.stdout
    assert done.exit_code == 1


@pytest.mark.parametrize(("command", "line"), [("validate", "p.yaml: valid"), ("doctor", "can be read")])
def test_a_files_stem_will_do(workspace, command, line):
    workspace.write("faucet.yaml", "")
    workspace.define()
    assert line in CliRunner().invoke(app, [command, "p"]).stdout


def test_an_option_before_a_subcommand_is_refused_and_not_dropped():
    done = CliRunner().invoke(app, ["monitor", "--json", "accept", "p", "--reason", "fine"])
    assert "an option before 'accept' is not its own" in str(done.exception)
