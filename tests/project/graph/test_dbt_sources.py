import pytest
import yaml
from typer.testing import CliRunner

from faucet_dagster.cli import app
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.dbt_sources import dbt_sources
from tests.workspace import end


def table(name, *key, **more):
    return {"name": name, **more, "config": {"meta": {"dagster": {"asset_key": list(key)}}}}


def test_each_schema_is_a_source_whose_tables_have_their_pipelines_keys(workspace, monkeypatch):
    def define(name, system, asset=None, **config):
        workspace.define(sink=end(system, write_mode="replace", **config), dlq=None, name=name, asset=asset)

    define("orders", "duckdb", path="shop.duckdb", table="raw.orders")
    define("lines", "duckdb", {"key": "shop/007"}, path="shop.duckdb", table="raw.order lines")
    define("people", "postgres", url="${env:UNSET_URL}", table="crm.people")
    workspace.define(name="export")
    monkeypatch.chdir(workspace.folder)
    done = CliRunner().invoke(app, ["dbt", "sources"], catch_exceptions=False)
    lines = table("order_lines", "shop", "007", identifier="order lines")
    assert yaml.safe_load(done.stdout)["sources"] == [
        {"name": "crm", "schema": "crm", "tables": [table("people", "people")]},
        {"name": "raw", "database": "shop", "schema": "raw", "tables": [lines, table("orders", "orders")]},
    ]
    assert done.stderr.endswith("by name: export\n")


def test_a_project_with_no_table_is_refused(workspace):
    workspace.define()
    with pytest.raises(ConfigError, match="writes a table of duckdb"):
        dbt_sources(Estate.around(workspace.folder))
