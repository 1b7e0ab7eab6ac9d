"""A real dbt-duckdb project, on a table that a pipeline loads."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.dbt_sources import dbt_sources
from tests.lineage.importing.estates import imported, node, verdicts
from tests.workspace import Workspace, end

pytestmark = pytest.mark.slow

VISITS = "{{ source('raw', 'visits') }}"
FILES = {
    "dbt_project.yml": "{name: shop, profile: p, flags: {send_anonymous_usage_stats: false}}",
    "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: ../shop.duckdb}}}",
    "macros/cents.sql": "{% macro cents(column) %}{{ column }} * 100{% endmacro %}",
    "seeds/wards.csv": "ward,floor\na,1\n",
    "models/board.yml": "exposures: [{name: board, type: dashboard, owner: {name: Ann}, depends_on: [ref('billing')]}]",
    "models/base.sql": "{{ config(materialized='ephemeral') }} select * from " + VISITS,
    "models/billing.sql": "select id, sum({{ cents('amount') }}) as total from {{ ref('base') }} group by id",
    "models/ages.sql": "select floor, avg(age) a from {{ref('base')}} join {{ref('wards')}} using (ward) group by 1",
    "models/latest.sql": "{{ config(materialized='incremental', unique_key='id') }} select id, age from "
    "{{ ref('base') }}{% if is_incremental() %} where seq > (select max(id) from {{ this }}) {% endif %}",
    "models/scored.py": "def model(dbt, session):\n    return dbt.ref('ages')\n",
    "snapshots/history.sql": "{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols=['age']) }}"
    " select id, age from " + VISITS + "{% endsnapshot %}",
}
DBT = """
import pathlib, shutil
from dbt.cli.main import dbtRunner

def dbt(keep, *arguments):
    assert dbtRunner().invoke(list(arguments)).success
    shutil.copytree("target", f"../{keep}", ignore=shutil.ignore_patterns("*.html"))

dbt("built", "build")
dbt("documented", "docs", "generate")
dbt("parsed", "parse", "--no-partial-parse")
macro = pathlib.Path("macros/cents.sql")
macro.write_text(macro.read_text().replace("100", "age"))
dbt("edited", "run", "-s", "ages")
"""
BELOW_AMOUNT = {
    "shop.main.billing": "BLOCK",
    "exposure.shop.board": "BLOCK",
    "shop.main.ages": "ALLOW",
    "shop.main.latest": "ALLOW",
    "shop.main.history": "ALLOW",
    "shop.main.scored": "INCOMPLETE",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("dbt"))
    project.write("in.csv", "id,seq,amount,age,ward,room\n1,1,5,40,a,7\n")
    sink = end("duckdb", path="shop.duckdb", table="raw.visits", write_mode="replace")
    project.define(sink=sink, dlq=None, asset={"key": "landing/visits"})
    project.run()
    for name, text in (FILES | {"models/sources.yml": dbt_sources(Estate.around(project.folder)).text}).items():
        project.write(f"dbt/{name}", text)
    subprocess.run(
        [sys.executable, "-c", DBT], cwd=project.folder / "dbt", env=os.environ | {"DO_NOT_TRACK": "1"}, check=True
    )
    return project.folder


@pytest.fixture
def after(built, workspace):
    shutil.copytree(built / ".faucet", workspace.folder / ".faucet")

    def decisions(*targets, column="amount"):
        for target in targets:
            imported(workspace.folder, built / target)
        return verdicts(workspace.folder, f"shop.raw.visits.{column}")

    return decisions


def test_a_column_of_our_target_reaches_only_the_models_that_use_it(after, workspace):
    assert after("documented") == BELOW_AMOUNT
    assert [name for name, verdict in after(column="seq").items() if verdict == "BLOCK"] == ["shop.main.latest"]
    assert node(workspace.folder, "shop.raw.visits").names[0].namespace.startswith("duckdb://")


def test_a_first_build_has_not_compiled_the_incremental_branch(after):
    assert after("built") == BELOW_AMOUNT | {"shop.main.latest": "INCOMPLETE"}


def test_a_parse_alone_allows_nothing(after):
    assert set(after("parsed").values()) == {"INCOMPLETE"}


def test_a_parse_keeps_what_was_compiled_before(after):
    assert after("documented", "parsed") == BELOW_AMOUNT


def test_a_partial_run_after_an_edit_of_a_macro_leaves_a_gap_at_its_users_alone(after):
    found = after("documented", "edited", column="room")
    assert {name for name, verdict in found.items() if verdict != "ALLOW"} == {
        "shop.main.billing",
        "exposure.shop.board",
        "shop.main.scored",
    }


def test_dagster_dbt_gives_our_source_the_pipelines_key(built):
    from dagster_dbt import DagsterDbtTranslator

    (source,) = json.loads((built / "documented" / "manifest.json").read_text())["sources"].values()
    assert DagsterDbtTranslator().get_asset_key(source).path == ["landing", "visits"]
