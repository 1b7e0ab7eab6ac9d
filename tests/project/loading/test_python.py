"""The commands find the pipelines of a project's `python_modules` by name."""

import json

import pytest
from typer.testing import CliRunner

from faucet_dagster.cli import app

LOADS = """\
from faucet_dagster import blocks as b, define_pipeline

define_pipeline(
    "orders",
    source=b.CsvSource(path="in.csv"),
    sink=b.JsonlSink(path="out.jsonl"),
    dlq=b.JsonlSink(path="dlq.jsonl"),
    quality=b.Quality(checks=[b.Check(field="id", rule={"gte": 0}, on_failure="quarantine")]),
)
"""
GOVERNED = """\
from faucet_dagster import blocks as b, governed

@governed(key="shop/members")
def members(): ...
"""


@pytest.fixture(autouse=True)
def _a_project(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    workspace.write("faucet.yaml", "python_modules: [own_loads]\n")
    workspace.write("own_loads.py", LOADS)
    workspace.write("in.csv", "id\n1\n-2\n")


def command(line):
    return CliRunner().invoke(app, line.split())


def status():
    return json.loads(command("status --json").stdout)


def next_steps():
    return [problem["next"] for pipeline in status()["pipelines"] for problem in pipeline["problems"]]


def test_what_status_says_to_type_works(workspace):
    assert next_steps() == ["faucet-dagster run orders"]
    assert command("run orders").exit_code == 0
    workspace.write("in.csv", "id,size\n1,4\n-2,4\n")
    assert "drift accept orders" in command("run orders").stdout
    assert next_steps() == ["faucet-dagster drift accept orders", "faucet-dagster dlq inspect orders"]
    assert json.loads(command("dlq inspect orders --json").stdout)["open"] == 1
    assert command("drift accept orders").stdout == "accepted: 'size' was added\n"
    assert command("dlq discard orders --reason tests").exit_code == 0
    assert (next_steps(), status()["well"]) == ([], 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dlq inspect ordrs", "there is no file or pipeline ordrs. Did you mean 'orders'?"),
        ("plan orders --against main", "--against compares files, and orders is defined in Python. Leave it out."),
    ],
)
def test_a_wrong_call_is_told_its_cure(line, message):
    assert command(line).exception.message == message


def test_a_module_that_is_broken_is_named_by_status_and_stops_no_file(workspace):
    workspace.write("own_loads.py", "1 / 0\n")
    workspace.define(name="loads/copy")
    assert "importing own_loads raised ZeroDivisionError" in status()["unseen"][0]
    assert (next_steps(), command("dlq inspect copy").exit_code) == (["faucet-dagster run loads/copy.yaml"], 0)


@pytest.mark.slow
def test_a_governed_asset_is_left_to_dagster(workspace):
    workspace.write("own_loads.py", GOVERNED)
    assert command("run shop__members").exception.message.endswith("Materialize the asset.")
    assert next_steps() == ["materialize shop/members in Dagster"]
    assert command("drift accept shop__members").exit_code == 0
