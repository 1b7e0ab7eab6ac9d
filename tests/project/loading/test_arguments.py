import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from faucet_dagster import ConfigError
from faucet_dagster.cli import app
from faucet_dagster.project.loading.arguments import pipelines_called


@pytest.fixture(autouse=True)
def _a_chain(workspace, monkeypatch):
    """By their files' names, the reader comes before the writer."""
    monkeypatch.chdir(workspace.folder)
    workspace.write("faucet.yaml", "")
    workspace.write("loads/in.csv", "id\n1\n")
    workspace.define("orders.jsonl", "copy.jsonl", None, name="loads/copy")
    path = workspace.define("in.csv", "orders.jsonl", None, name="loads/orders")
    path.write_text(f"name: sales\n{path.read_text()}")


def command(*arguments):
    return CliRunner().invoke(app, arguments)


@pytest.mark.parametrize("word", ["orders", "sales"])
def test_a_pipeline_is_found_by_its_name_or_its_files_from_any_folder_of_the_project(workspace, monkeypatch, word):
    (workspace.folder / "dbt" / word).mkdir(parents=True)
    monkeypatch.chdir("dbt")
    assert [each.name for each in pipelines_called(Path(word))] == ["sales"]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("orders.yaml", "there is no file or pipeline orders.yaml. Did you mean 'loads/orders.yaml'?"),
        ("ordrs", "there is no file or pipeline ordrs. Did you mean 'orders'?"),
        ("loads", "loads is a folder. Name one pipeline, or its file."),
    ],
)
def test_a_slip_is_told_what_was_meant(word, message):
    with pytest.raises(ConfigError) as caught:
        pipelines_called(Path(word))
    assert caught.value.message == message


@pytest.mark.parametrize("place", ["loads", "faucet.yaml"])
def test_a_folder_is_run_upstream_first(workspace, place):
    assert list(json.loads(command("run", place, "--json").stdout)["pipelines"]) == ["sales", "copy"]
    assert workspace.values("id", "loads/copy.jsonl") == [1]


def test_what_reads_a_pipeline_that_failed_is_not_run():
    command("run", "sales")
    Path("loads/in.csv").unlink()
    done = command("run", "loads")
    assert done.exit_code == 1
    assert "copy was not run, as sales above it did not succeed." in done.stderr
    assert not Path("loads/copy.jsonl").exists()


def test_validate_takes_a_folder_or_else_the_whole_project():
    assert command("validate", "loads").stdout == "loads/copy.yaml: valid\nloads/orders.yaml: valid\n"
    assert command("validate").stdout == "faucet.yaml: valid\nloads/copy.yaml: valid\nloads/orders.yaml: valid\n"


@pytest.mark.parametrize("words", ["doctor", "validate", "run", "plan", "plan sales --against"])
def test_a_url_in_the_place_of_a_file_is_not_shown(words):
    error = command(*words.split(), "postgresql://me:s3cret@127.0.0.1/shop").exception
    assert error.message.startswith("a URL was given, which is not shown")
