import hmac
import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from dagster.components.component_scaffolding import scaffold_object
from typer.testing import CliRunner

from faucet_dagster.adoption.init.project import create_project
from faucet_dagster.cli import app
from faucet_dagster.project.settings.variables import variables_in

PEOPLE = "id,email\n1,ann@example.com\n"


@pytest.fixture(autouse=True)
def _a_new_user(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    monkeypatch.delenv("MASK_KEY")
    workspace.write("people.csv", PEOPLE)


def hashed_address(workspace):
    key = variables_in(workspace.folder / "shop/.env")["MASK_KEY"]
    return hmac.new(key.encode(), b"ann@example.com", "sha256").hexdigest()


def test_the_pipeline_goes_to_standard_output_and_the_next_steps_to_standard_error():
    done = CliRunner().invoke(app, ["init", "people.csv", "--set", "null_values=NA,-"])
    assert yaml.safe_load(done.stdout)["pipeline"]["source"]["config"]["null_values"] == ["NA", "-"]
    assert "export MASK_KEY=" in done.stderr
    assert done.stderr.endswith("  faucet-dagster run people.yaml\n")
    assert json.loads(CliRunner().invoke(app, ["init", "people.csv", "--json"]).stdout)["masked"] == ["email"]


def test_a_run_finds_the_key_that_was_made_for_the_project(workspace):
    done = CliRunner().invoke(app, ["init", "people.csv", "--project", "shop"])
    assert done.stderr.endswith(":\n  cd shop && dagster dev\n")
    workspace.run("shop/pipelines/people")
    assert workspace.values("email", "shop/out/people.parquet") == [hashed_address(workspace)]
    assert Path("shop/.env").stat().st_mode & 0o777 == 0o600
    assert variables_in(Path("shop/.env"))["MASK_KEY"] not in done.output


def test_the_shells_key_goes_before_the_files(workspace, monkeypatch):
    create_project("shop", "people.csv")
    monkeypatch.setenv("MASK_KEY", "another")
    workspace.run("shop/pipelines/people")
    assert workspace.values("email", "shop/out/people.parquet") != [hashed_address(workspace)]


def test_no_second_key_is_made_where_one_is_set(monkeypatch):
    monkeypatch.setenv("MASK_KEY", "the-teams-key")
    assert create_project("shop", "people.csv").unset == ()
    assert variables_in(Path("shop/.env")) == {"DAGSTER_DISABLE_TELEMETRY": "1"}


def test_a_second_source_adds_a_pipeline_and_changes_no_file(workspace):
    create_project("shop", "people.csv")
    workspace.write("shop/pipelines/people.yaml", "pipeline: edited")
    workspace.write("orders.csv", "id\n1\n")
    before = workspace.snapshot()
    assert "people.yaml was kept" in create_project("shop", "people.csv").warnings[0]
    assert create_project("shop", "orders.csv").written == ("pipelines/orders.yaml",)
    assert before.items() <= workspace.snapshot().items()


def test_no_secret_is_saved_where_git_would_take_it(workspace):
    workspace.write("shop/.gitignore", "*.pyc\n")
    made = create_project("shop", "people.csv")
    assert (made.unset, Path("shop/.env").exists()) == (("MASK_KEY",), False)
    assert ".gitignore lacks .env" in made.warnings[0]


def test_with_no_source_the_project_has_an_example_that_runs(workspace):
    create_project("shop")
    assert workspace.run("shop/pipelines/members").rows.written == 4


def test_pipelines_that_are_there_keep_the_rules_that_they_inherit(workspace):
    workspace.write("faucet.yaml", "defaults: { masking: { rules: [{ field: email, action: redact }] } }")
    workspace.define("../people.csv", name="shop/people")
    made = create_project("shop")
    assert [path for path in made.written if path.endswith((".yaml", ".csv"))] == ["dagster.yaml"]
    assert 'build_definitions(ROOT / ".")' in Path("shop/definitions.py").read_text()


def test_a_source_that_cannot_be_read_leaves_no_folder():
    assert CliRunner().invoke(app, ["init", "gone.csv", "--project", "shop"]).exit_code != 0
    assert not Path("shop").exists()


@pytest.mark.slow
def test_dagster_materializes_the_project_under_its_key(workspace):
    workspace.write("shop/pyproject.toml", "[tool.ruff]\n")
    create_project("shop", "people.csv")
    script = "from definitions import defs; defs.resolve_implicit_global_asset_job_def().execute_in_process()"
    done = subprocess.run([sys.executable, "-c", script], cwd="shop", capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert workspace.values("email", "shop/out/people.parquet") == [hashed_address(workspace)]


@pytest.mark.slow
def test_a_scaffolded_component_loads_beside_the_projects_pipelines(workspace):
    root = create_project("shop", "people.csv").folder.absolute()
    scaffold_object(root / "defs/orders", "faucet_dagster.PipelinesComponent", "{}", "yaml", root)
    script = "from definitions import defs; print(*(key.path[0] for key in defs.resolve_all_asset_keys()))"
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert {"people", "orders"} <= set(done.stdout.split()), done.stderr
