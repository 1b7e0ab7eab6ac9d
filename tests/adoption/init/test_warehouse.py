import json
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from faucet_dagster import ConfigError, Estate, create_dbt_project, create_project, draft_pipeline
from faucet_dagster.cli import app


@pytest.fixture(autouse=True)
def _two_exports(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    workspace.write("raw_orders.csv", "id,total\n1,5\n")
    workspace.write("people.csv", "id,email\n1,ann@example.com\n")


def read(path):
    return yaml.safe_load(Path(path).read_text())


def test_each_source_gets_a_table_in_one_duckdb_file_also_one_that_is_added_later(workspace):
    workspace.write("late.csv", "id\n7\n")
    into = ["--project", "shop", "--into", "shop/out/w.duckdb"]
    assert CliRunner().invoke(app, ["init", "raw_orders.csv", "people.csv", *into]).exit_code == 0
    create_project("shop", "late.csv", into="./shop/out/w.duckdb")
    assert read("shop/faucet.yaml")["connections"] == {
        "w": {"type": "duckdb", "config": {"path": "out/w.duckdb"}, "max_runs": 1}
    }
    assert read("shop/pipelines/late.yaml")["pipeline"]["sink"]["connection"] == "w"
    assert CliRunner().invoke(app, ["run", "shop"]).exit_code == 0
    sql = "select total, late.id, length(email) from raw.raw_orders, raw.late, raw.people"
    assert workspace.duckdb(sql, "shop/out/w.duckdb") == [(5, 7, 64)]


def test_a_duckdb_file_with_no_connection_is_named_in_the_pipeline():
    sink = yaml.safe_load(draft_pipeline("people.csv", folder="p", into="w.duckdb").text)["pipeline"]["sink"]
    assert sink == {"type": "duckdb", "config": {"path": "../w.duckdb", "table": "raw.people", "write_mode": "replace"}}


def test_a_connection_is_taken_by_its_name_if_it_has_tables(workspace):
    workspace.write("faucet.yaml", "connections: { db: { type: sqlite, config: { path: a.db } }, api: { type: rest } }")
    workspace.write("p.yaml", draft_pipeline("people.csv", into="db").text)
    assert workspace.run().rows.written == 1
    with pytest.raises(ConfigError, match="api is of rest, which takes no table"):
        draft_pipeline("people.csv", into="api")
    with pytest.raises(ConfigError, match=r"^--into takes a file that ends in .duckdb, or a connection .*: db, api\.$"):
        draft_pipeline("people.csv", into="postgresql://ann:hunter2@localhost/shop")


def test_nothing_is_written_if_one_source_is_wrong_or_two_have_one_name(workspace):
    workspace.write("old/people.csv", "id\n1\n")
    for other, message in (("old/people.csv", "2 sources would give the pipeline people"), ("no.csv", "no file")):
        with pytest.raises(ConfigError, match=message):
            create_project("shop", "people.csv", other)
    assert not Path("shop").exists()


def test_a_folder_of_different_tables_is_warned_of(workspace):
    for name, text in {"a": "id,x,y\n1,2,3\n", "b": "id,v,w\n1,2,3\n", "c": "id,t,u\n1,2,3\n"}.items():
        workspace.write(f"unlike/{name}.csv", text)
        workspace.write(f"alike/{name}.csv", "id,x\n1,2\n")
    assert draft_pipeline("unlike").warnings[0].startswith("Its 3 files are read as one table")
    assert draft_pipeline("alike").warnings == ()


def test_several_sources_need_a_project():
    assert "add --project DIR" in str(CliRunner().invoke(app, ["init", "people.csv", "raw_orders.csv"]).exception)


def test_a_dbt_project_reads_the_file_that_the_pipelines_write():
    create_project(".", "raw_orders.csv", "people.csv", into="out/w.duckdb")
    made = json.loads(CliRunner().invoke(app, ["dbt", "init", "transform", "--json"]).stdout)
    assert [path for path in made["written"] if path.endswith(".sql")] == [
        "transform/models/staging/stg_people.sql",
        "transform/models/staging/stg_orders.sql",
        "transform/models/marts/row_counts.sql",
    ]
    staging = Path("transform/models/staging/stg_orders.sql").read_text()
    assert staging == "select * from {{ source('raw', 'raw_orders') }}\n"
    profile = read("transform/profiles.yml")[read("transform/dbt_project.yml")["profile"]]
    assert profile["outputs"]["dev"]["path"] == "../out/w.duckdb"
    assert 'project=project, pool="w")' in Path("defs/dbt_models.py").read_text()


def test_tables_that_differ_only_by_raw_each_get_a_model(workspace):
    create_project(".", "raw_orders.csv", workspace.write("orders.csv", "id\n1\n"), into="w.duckdb")
    written = create_dbt_project(Estate.around(), "t").written
    assert [Path(path).stem for path in written if "staging" in path] == ["stg_raw_orders", "stg_raw_raw_orders"]


def test_a_dbt_project_that_is_there_gets_only_its_assets(workspace):
    create_project(".", "people.csv", into="out/w.duckdb")
    workspace.write("mine/dbt_project.yml", "name: mine\n")
    made = create_dbt_project(Estate.around(), "mine")
    assert made.written == ("defs/dbt_models.py",)
    assert made.warnings[1] == "Write mine/profiles.yml, with the profile that dbt_project.yml names."


def test_a_dbt_project_needs_a_project_with_tables():
    with pytest.raises(ConfigError, match="Go to the project's folder"):
        create_dbt_project(Estate.around(), "transform")
    create_project(".", "people.csv")
    with pytest.raises(ConfigError, match="writes a table of duckdb"):
        create_dbt_project(Estate.around(), "transform")


def test_the_folder_of_a_sources_file_is_made():
    create_project(".", "people.csv", into="w.duckdb")
    CliRunner().invoke(app, ["dbt", "sources", "--out", "new/models/sources.yml"])
    assert read("new/models/sources.yml")["sources"][0]["name"] == "raw"
