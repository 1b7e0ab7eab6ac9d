"""A pipeline file is read as it was typed, and a wrong one gets its file, its line and a cure."""

import subprocess
import sys

import pytest

from faucet_dagster import ConfigError
from faucet_dagster.project.loading.discovery import find_pipelines
from tests.workspace import end, masks

ENDS = """\
pipeline:
  source: { type: csv, config: { path: in.csv } }
  sink: { type: jsonl, config: { path: out.jsonl } }
"""


def refusal(workspace, content):
    workspace.write("p.yaml", content)
    with pytest.raises(ConfigError) as refused:
        workspace.pipeline()
    return refused.value.message.removeprefix(f"{workspace.folder}/")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("  maskng: {}\n", "p.yaml:4: pipeline.maskng: unknown key 'maskng'. Did you mean 'masking'?"),
        ("  drift:\n    on_drift: evolv\n", "p.yaml:5: pipeline.drift.on_drift: this is not a valid choice. Did you"),
        ("  page_size: many\n", "p.yaml:4: pipeline.page_size: write a whole number"),
        ("  sink: {}\n", "p.yaml:4: the key 'sink' is repeated (first on line 3). Keep one."),
        ("  drift:\n\ton_drift: fail\n", "p.yaml:5: a tab indents this line. Use spaces."),
        ("  dlq: { type: jsnl, config: {} }\n", "p.yaml:4: pipeline.dlq.type: there is no such sink. Did you mean"),
        ("  dlq: { type: jsonl, config: {} }\n", "p.yaml:4: pipeline.dlq.config.path: path is missing. Add it."),
        ("  drift: { on_drift: quarantine }\n", "p.yaml:4: pipeline.drift.on_drift: quarantine needs a place"),
        ("  lineage: { namespace: '${ENV:X}' }\n", "p.yaml:4: pipeline.lineage.namespace: this is not a reference."),
        ("---\nname: other\n", "p.yaml:4: a second YAML document starts here."),
        ("  sla: !!set {}\n", "p.yaml:4: YAML tags are not read."),
        (f"  sla: {'[' * 50}{']' * 50}\n", "p.yaml:4: nested over 32 levels deep."),
        ("name: a/b\n", "p.yaml:4: name: a pipeline's name has 1 to 100 characters and no slash."),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_gets_its_line_and_its_cure(workspace, more, message):
    assert refusal(workspace, ENDS + more).startswith(message)


@pytest.mark.parametrize("content", ["", "- a\n", "id,name\n1,x\n"])
def test_a_file_that_is_no_pipeline_says_how_one_starts(workspace, content):
    assert "a pipeline file starts with pipeline:" in refusal(workspace, content)


@pytest.mark.parametrize("key", ["s3cret: x", "{ s3cret", "[s3cret]", '"s3cret\\q"'])
def test_a_mistake_beside_a_key_does_not_show_it(workspace, key):
    message = refusal(workspace, f"{ENDS}  masking:\n    rules: [{{field: a, action: hash}}]\n    key: {key}\n")
    assert message.startswith("p.yaml:6")
    assert "s3cret" not in message


@pytest.mark.parametrize(
    "dlq",
    [
        "{ type: postgres, config: { url:postgresql://me:s3cret@db } }",
        "{ type: postgres, config: { url: postgresql://me:a,s3cret@db } }",
        "{ type: postgres, config: { password s3cret } }",
        "{ type: 'postgresql://me:s3cret@db', config: {} }",
    ],
)
def test_a_password_that_a_slip_puts_in_the_place_of_a_key_or_a_type_is_not_shown(workspace, dlq):
    message = refusal(workspace, f"{ENDS}  dlq: {dlq}\n")
    assert (message[:9], "s3cret" in message) == ("p.yaml:4:", False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_allowed_values_mean_what_was_typed_however_the_file_was_saved(workspace, encoding, line_end):
    checks = "  quality:\n    checks: [{field: v, rule: {in: [NO, on, 007, 1.10, né]}, on_failure: warn}]\n"
    workspace.write("p.yaml", (ENDS + checks).replace("\n", line_end).encode(encoding))
    workspace.write("in.csv", "v\nNO\non\n007\n1.10\nné\nfalse\n7\n")
    assert workspace.run().checks[0].first_failures == (5, 6)


def test_a_repeated_key_in_faucet_yaml_is_an_error(workspace):
    workspace.write("faucet.yaml", b"\xef\xbb\xbfversion: 1\r\nversion: 1\r\n")
    assert refusal(workspace, ENDS).startswith("faucet.yaml:2: the key 'version' is repeated")


@pytest.mark.parametrize("value", [None, "", "  "])
def test_a_secret_is_needed_only_when_a_run_starts(workspace, monkeypatch, value):
    monkeypatch.delenv("MASK_KEY") if value is None else monkeypatch.setenv("MASK_KEY", value)
    workspace.define(masking=masks(a="hash"))
    assert workspace.pipeline().name == "p"
    with pytest.raises(ConfigError, match=r"masking\.key: the variable MASK_KEY is unset or empty"):
        workspace.attempt()


def test_a_secret_file_gives_the_same_key_however_it_was_saved(workspace):
    workspace.write("in.csv", "a\nx\n")
    workspace.define(masking=masks(a="tokenize") | {"key": "${file:key.txt}"})
    tokens = []
    for content in (b"k", b"\xef\xbb\xbfk\r\n", "k\n".encode("utf-16")):
        workspace.write("key.txt", content)
        workspace.run()
        tokens += workspace.values("a")
    assert len(tokens) == 3
    assert len(set(tokens)) == 1


def test_a_message_shows_a_reference_in_place_of_its_value(workspace, monkeypatch):
    monkeypatch.setenv("WHERE", "hush-hush")
    workspace.define(end("csv", path="${env:WHERE}/in.csv"))
    assert "cannot read ${env:WHERE}/in.csv" in workspace.stopped().stop.message


def test_state_lives_in_the_home_that_comes_first(workspace, monkeypatch):
    workspace.define(name="team/p")
    assert workspace.pipeline("team/p").home == workspace.folder / "team/.faucet"
    workspace.write("faucet.yaml", "")
    assert workspace.pipeline("team/p").home == workspace.folder / ".faucet"
    monkeypatch.setenv("FAUCET_HOME", str(workspace.folder / "elsewhere"))
    assert workspace.pipeline("team/p").home == workspace.folder / "elsewhere"


def test_a_project_is_its_pipeline_files_and_no_other_yaml(workspace):
    for name in ("b", "sub/a", ".hidden/c"):
        workspace.define(name=name)
    workspace.write("compose.yaml", "services: {}\n")
    assert [pipeline.name for pipeline in find_pipelines(workspace.folder)] == ["b", "a"]
    workspace.define(name="sub/b")
    with pytest.raises(ConfigError, match="is also named 'b'"):
        find_pipelines(workspace.folder)


def test_importing_the_package_loads_neither_dagster_nor_a_driver():
    code = "import sys; from faucet_dagster import load_pipeline, run_pipeline; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "faucet_dagster.engine.run" in loaded
    assert {"dagster", "duckdb", "python_calamine", "xlrd", "polars", "sqlglot"}.isdisjoint(loaded)
