import json
import os
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest
from dagster.components.component_scaffolding import scaffold_object
from dagster.components.core.component_tree import ComponentTreeException

from tests.workspace import end

TYPE = "faucet_dagster.PipelinesComponent"


class DgProject:
    def __init__(self, workspace):
        self.workspace, self.package = workspace, f"project_{workspace.folder.name}"
        self.defs = f"{self.package}/defs"
        workspace.write(f"{self.package}/__init__.py", "")
        workspace.write(f"{self.defs}/__init__.py", "")
        workspace.write(
            f"{self.package}/definitions.py",
            "from pathlib import Path\nimport dagster as dg\n"
            "defs = dg.load_from_defs_folder(path_within_project=Path(__file__).parent)\n",
        )
        settings = f'[tool.dg]\ndirectory_type = "project"\n[tool.dg.project]\nroot_module = "{self.package}"\n'
        workspace.write("pyproject.toml", f'[project]\nname = "{self.package}"\nversion = "0"\n{settings}')

    def component(self, name, attributes="path: ."):
        self.workspace.write(f"{self.defs}/{name}/defs.yaml", f"type: {TYPE}\nattributes: {{{attributes}}}\n")

    def pipeline(self, name, source, sink):
        self.workspace.define(source, sink, dlq=None, name=f"{self.defs}/{name}/{name}")
        self.component(name)

    def scaffold(self, name, form="yaml", **params):
        root = self.workspace.folder
        scaffold_object(root / self.defs / name, TYPE, json.dumps(params), form, root)

    def load(self):
        definitions = dg.load_from_defs_folder(path_within_project=self.workspace.folder)
        dg.Definitions.validate_loadable(definitions)
        return definitions

    def refusal(self):
        with pytest.raises(ComponentTreeException) as error:
            self.load()
        cause = error.value
        while cause.__cause__:
            cause = cause.__cause__
        return str(cause)


@pytest.fixture
def project(workspace, monkeypatch):
    monkeypatch.syspath_prepend(workspace.folder)
    monkeypatch.chdir(workspace.folder)
    return DgProject(workspace)


@pytest.mark.slow
def test_what_is_scaffolded_in_either_form_runs_together(project, workspace):
    project.scaffold("orders")
    project.scaffold("refunds", "python")
    assets = [each for each in project.load().assets if isinstance(each, dg.AssetsDefinition)]
    assert dg.materialize(assets).success
    for name in ("orders", "refunds"):
        assert workspace.values("email", f"out/{name}.parquet") == ["***", "***"]
        assert len(workspace.records(f"out/{name}_rejected.jsonl")) == 1
    assert [path.parent for path in workspace.folder.rglob(".faucet")] == [workspace.folder]


def test_it_scaffolds_around_pipelines_that_exist(project, workspace):
    workspace.define(name="loads/p")
    project.scaffold("loads", pipelines="loads")
    assert "path: ../../../loads" in (workspace.folder / project.defs / "loads/defs.yaml").read_text()
    assert dg.AssetKey("p_quarantine") in project.load().resolve_all_asset_keys()


def test_components_share_one_graph_and_what_a_project_needs_once(project, workspace):
    workspace.write(
        "faucet.yaml",
        "connections: {lake: {type: duckdb, config: {path: out.duckdb}, max_runs: 1}}\n"
        'erasure: {key: "${env:ERASURE_KEY}"}\n',
    )

    def table(name, **options):
        return {"connection": "lake", "config": {"table": name, **options}}

    project.pipeline("late", table("raw"), table("clean", write_mode="replace"))
    project.pipeline("raw", end("csv", path="in.csv"), table("raw", write_mode="replace"))
    definitions = project.load()
    graph = definitions.resolve_asset_graph()
    assert graph.get(dg.AssetKey("late")).parent_keys == {dg.AssetKey("raw")}
    assert sorted(sensor.name.removeprefix(workspace.folder.name) for sensor in definitions.sensors) == [
        "_holds",
        "erasure_requests",
        "faucet_pool_limits",
        "late_sensor",
        "raw_sensor",
    ]
    assert sorted(key.asset_key.to_user_string() for key in graph.asset_check_keys) == ["late", "late", "raw", "raw"]


def test_an_asset_links_to_its_pipeline_file(project):
    project.pipeline("p", "in.csv", "out.jsonl")
    links = project.load().resolve_asset_graph().get(dg.AssetKey("p")).metadata["dagster/code_references"]
    assert [Path(link.file_path).name for link in links.code_references] == ["p.yaml", "defs.yaml"]


def test_a_project_that_calls_build_definitions_is_told_to_choose(project, workspace):
    project.pipeline("p", "in.csv", "out.jsonl")
    workspace.write(f"{project.package}/definitions.py", '"""No build_definitions(here)."""\n')
    project.load()
    workspace.write(f"{project.package}/definitions.py", "import faucet_dagster\nfaucet_dagster.build_definitions('.')")
    assert "definitions.py:2: build_definitions cannot stand beside a PipelinesComponent" in project.refusal()


def test_one_defs_file_may_hold_two(project, workspace):
    for name in "ab":
        workspace.define(sink=f"{name}.jsonl", dlq=None, name=f"{project.defs}/both/{name}")
    documents = (f"type: {TYPE}\nattributes: {{path: {name}.yaml}}\n" for name in "ab")
    workspace.write(f"{project.defs}/both/defs.yaml", "---\n".join(documents))
    assert {dg.AssetKey("a"), dg.AssetKey("b")} <= set(project.load().resolve_all_asset_keys())


def test_a_translation_and_post_processing_change_the_specs(project, workspace):
    project.pipeline("p", "in.csv", "out.jsonl")
    project.pipeline("q", "in.csv", "out.jsonl")
    workspace.write(
        f"{project.defs}/p/defs.yaml",
        f"type: {TYPE}\n"
        "attributes: {path: ., translation: {group_name: 'of_{{ pipeline.name }}'}}\n"
        "post_processing: {assets: [{target: 'key:p', attributes: {tags: {tier: gold}}}]}\n",
    )
    spec = project.load().resolve_asset_graph().get(dg.AssetKey("p"))
    assert (spec.group_name, spec.tags["tier"]) == ("of_p", "gold")


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("path: ., translation: {key_prefix: shop}", "asset.key: a component cannot change a key"),
        ("path: ..", "q.yaml is loaded by two components"),
        ("path: gone.yaml", "gone.yaml: No such file or directory. Check the path."),
    ],
)
def test_mistakes_are_refused(project, attributes, message):
    project.pipeline("p", "in.csv", "out.jsonl")
    project.pipeline("q", "in.csv", "out.jsonl")
    project.component("p", attributes)
    assert message in project.refusal()


@pytest.mark.slow
def test_finding_the_component_imports_no_engine():
    code = "import sys, faucet_dagster as f; [getattr(f, name) for name in dir(f)]; print('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.slow
def test_dg_lists_scaffolds_and_checks_it(project, workspace):
    binaries = Path(sys.executable).parent
    environment = os.environ | {
        "DG_CLI_CONFIG": str(workspace.write("dg/config.toml", "[cli.telemetry]\nenabled = false\n")),
        "DAGSTER_HOME": str(workspace.write("home/dagster.yaml", "telemetry: {enabled: false}\n").parent),
        "DAGSTER_DG_UPDATE_CHECK_ENABLED": "0",
        "PYTHONPATH": str(workspace.folder),
        "PATH": f"{binaries}{os.pathsep}{os.environ['PATH']}",
    }

    def run_dg(*arguments):
        done = subprocess.run([binaries / "dg", *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert f'"{TYPE}"' in run_dg("list", "components", "--json")
    run_dg("scaffold", "defs", TYPE, "orders")
    assert "All definitions loaded successfully" in run_dg("check", "defs")
