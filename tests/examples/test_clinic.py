"""Real dbt on DuckDB. The project is compiled once, and built three times."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from faucet_dagster import build_definitions, guarded
from faucet_dagster.impact.assessment import decide_impact
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.tracing import import_lineage, known_jobs
from tests.assets.deployment import tick_of

pytestmark = pytest.mark.slow
CLINIC = Path(__file__).parents[2] / "examples" / "clinic"
BIN = Path(sys.executable).parent
# It must not run while billing is held, though stg_visits is built.
TEST_OF_TWO_MODELS = "select insurer from {{ ref('billing') }} except select insurer from {{ ref('stg_visits') }}"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "clinic"
    shutil.copytree(CLINIC, folder, ignore=shutil.ignore_patterns("out", "data", "target", "logs", ".faucet"))
    (folder / "out").mkdir()
    (folder / "dbt" / "tests").mkdir()
    (folder / "dbt" / "tests" / "billed_insurers_had_visits.sql").write_text(TEST_OF_TWO_MODELS)
    subprocess.run([BIN / "dbt", "compile", "--quiet"], cwd=folder / "dbt", check=True)
    return folder


class Example:
    def __init__(self, workspace, instance):
        self.workspace, self.instance = workspace, instance
        self.manifest_path = workspace.folder / "dbt" / "target" / "manifest.json"
        self.export = runpy.run_path(str(workspace.folder / "generate.py"))["write_visits"]
        self.estate = Estate.around(workspace.folder)

    def manifest(self, *, only_parsed=False):
        manifest = json.loads(self.manifest_path.read_text())
        for node in manifest["nodes"].values() if only_parsed else ():
            node.pop("compiled_code", None)
        return manifest

    def selected(self, manifest, only="group:marts"):
        """The models that dbt would be asked to build, after a bad load."""
        from dagster_dbt import dbt_assets

        asked = []

        @guarded(self.workspace.folder, only=only)
        @dbt_assets(manifest=manifest)
        def models(context: dg.AssetExecutionContext):
            asked.extend(key.path[-1] for key in context.selected_asset_keys)
            yield from ()

        self.export(negative=True)
        self.workspace.run("visits")
        definitions = dg.Definitions.merge(build_definitions(self.workspace.folder), dg.Definitions(assets=[models]))
        job = definitions.resolve_implicit_global_asset_job_def()
        job.execute_in_process(instance=self.instance, asset_selection=list(models.keys))
        return sorted(asked)

    def why(self, name):
        (record,) = self.instance.fetch_observations(dg.AssetKey(name), limit=1).records
        return record.asset_observation.metadata["held"].value

    def tick(self, definitions):
        return tick_of(definitions, self.instance, "_holds").run_requests


@pytest.fixture
def example(workspace, compiled, monkeypatch):
    shutil.copytree(compiled, workspace.folder, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CLINIC_WAREHOUSE", "")
    settings = workspace.write("dagster_home/dagster.yaml", "telemetry: {enabled: false}\n")
    with dg.DagsterInstance.from_config(str(settings.parent)) as instance:
        yield Example(workspace, instance)


def test_negative_amounts_block_billing_while_demographics_runs_and_a_good_load_reruns_billing(example, workspace):
    definitions = runpy.run_path(str(workspace.folder / "definitions.py"))["defs"]
    job = definitions.resolve_implicit_global_asset_job_def()
    tables = "select table_name from information_schema.tables where table_schema = 'main' order by 1"
    example.export(negative=True)
    result = job.execute_in_process(instance=example.instance)

    made = sorted(event.asset_key.path[-1] for event in result.get_asset_materialization_events())
    assert made == ["demographics", "stg_visits", "visits"]
    assert "DBT_INDIRECT_SELECTION" not in os.environ
    assert not {("billing",), ("invoices",)} & set(workspace.duckdb(tables, "out/clinic.duckdb"))
    assert "it reaches the column billed (aggregation)" in example.why("billing")
    assert "the check amount_gte failed for 20 of 1,000 rows" in example.why("invoices")
    assert example.tick(definitions) == []

    example.export(negative=False)
    workspace.run("visits")
    (request,) = example.tick(definitions)
    assert [key.path[-1] for key in request.asset_selection] == ["billing", "invoices", "stg_visits"]
    job.execute_in_process(instance=example.instance, asset_selection=request.asset_selection)
    assert workspace.duckdb("select count(*) from invoices where due > 0", "out/clinic.duckdb") == [(3,)]


def test_a_build_supplies_the_sql_that_a_parsed_manifest_lacks(example, workspace):
    example.manifest_path.write_text(json.dumps(example.manifest(only_parsed=True)))
    job = runpy.run_path(str(workspace.folder / "definitions.py"))["defs"].resolve_implicit_global_asset_job_def()
    example.export(negative=False)
    workspace.run("visits")
    built = [dg.AssetKey(name) for name in ("stg_visits", "demographics", "billing")]
    job.execute_in_process(instance=example.instance, asset_selection=built)
    assert example.selected(example.manifest()) == ["demographics", "stg_visits"]


def test_with_every_model_guarded_a_blocked_staging_model_holds_all_below_it(example):
    assert example.selected(example.manifest(), only=None) == []
    assert example.why("demographics").startswith("It waits for stg_visits, which is held.")


def test_a_manifest_that_is_only_parsed_clears_nothing(example):
    manifest = example.manifest(only_parsed=True)
    example.manifest_path.unlink()
    assert example.selected(manifest) == ["stg_visits"]
    assert "no compiled SQL of models/marts/demographics.sql" in example.why("demographics")


def test_the_compiled_sql_of_an_older_version_of_a_model_is_a_gap(example, workspace):
    manifest = example.manifest(only_parsed=True)
    assert example.selected(manifest) == ["demographics", "stg_visits"]
    sql = "select region from {{ ref('stg_visits') }} where amount > 0"
    workspace.write("dbt/models/marts/demographics.sql", sql)
    assert example.selected(manifest) == ["stg_visits"]
    assert "its SQL was edited after the manifest was written" in example.why("demographics")
    manifest["nodes"]["model.clinic.demographics"]["raw_code"] = sql
    assert example.selected(manifest) == ["stg_visits"]
    assert "no compiled SQL of models/marts/demographics.sql" in example.why("demographics")


def test_a_later_manifest_that_is_not_deployed_clears_nothing(example, workspace):
    draft = example.manifest()
    draft["metadata"]["generated_at"] = "2999-01-01T00:00:00Z"
    sql = "select insurer, 1 as billed from clinic.main.stg_visits"
    draft["nodes"]["model.clinic.billing"] |= {"raw_code": sql, "compiled_code": sql}
    import_lineage(example.estate, [workspace.write("draft/manifest.json", json.dumps(draft))])
    assert example.selected(example.manifest()) == ["demographics", "stg_visits"]


def test_the_sensor_imports_a_manifest_when_it_changes(example, workspace):
    def billing():
        example.tick(build_definitions(workspace.folder))
        return {
            each.consumer: each.decision for each in decide_impact(example.estate, ["stg_visits.age_band"]).decisions
        }

    assert billing()["clinic.main.billing"] == "ALLOW"
    imported = known_jobs(example.estate)
    example.manifest_path.touch()
    billing()
    assert known_jobs(example.estate) == imported
    manifest = example.manifest()
    node = manifest["nodes"]["model.clinic.billing"]
    node["compiled_code"] = node["compiled_code"].replace("group by", "where age_band > 10 group by")
    example.manifest_path.write_text(json.dumps(manifest))
    assert billing()["clinic.main.billing"] == "BLOCK"
