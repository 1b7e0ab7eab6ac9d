import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import dagster as dg
import pytest

from faucet_dagster import (
    ConfigError,
    Estate,
    blocks as b,
    build_definitions,
    define_pipeline,
    governed_asset,
    inspect_dlq,
    replay_dlq,
    run_pipeline,
)
from faucet_dagster.ledger.tables.runs import RunRow
from faucet_dagster.project.loading.discovery import find_pipelines
from tests.workspace import KEY, masks, quality

ORDERS = "id,email,amount\n1,ada@example.com,5\n2,bob@example.com,-1\n"
MODULE = """\
from faucet_dagster import blocks as b, define_pipeline

define_pipeline("own", source=b.CsvSource(path="in.csv"), sink=b.JsonlSink(path="own.jsonl"))
"""


def orders(workspace, floor=0, **others):
    workspace.write("in.csv", ORDERS)
    usual = {
        "source": b.CsvSource(path="in.csv"),
        "sink": b.JsonlSink(path=Path("out.jsonl")),
        "dlq": b.JsonlSink(path="dlq.jsonl"),
        "masking": b.Masking(key=dg.EnvVar("MASK_KEY"), rules=[b.MaskRule(field="email", action="hash")]),
        "quality": b.Quality(checks=[b.Check(field="amount", rule={"gte": floor}, on_failure="quarantine")]),
    }
    return define_pipeline("p", folder=workspace.folder, **usual | others)


def test_it_is_the_pipeline_that_the_same_file_gives(workspace):
    workspace.define(masking=masks(email="hash"), quality=quality("amount", {"gte": 0}))
    typed, written = orders(workspace), workspace.pipeline()
    assert (typed.config, typed.written, typed.home) == (written.config, written.written, written.home)


def test_it_runs_and_replays_and_is_in_the_ledger(workspace):
    assert run_pipeline(orders(workspace)).rows.written == 1
    assert inspect_dlq(orders(workspace)).open == 1
    assert replay_dlq(orders(workspace, floor=-5)).written == 1
    assert workspace.values("id") == [1, 2]
    assert sorted(run.kind for run in Estate.around(workspace.folder).ledger.rows(RunRow)) == ["load", "replay"]
    assert workspace.leaks(KEY, "ada@example.com", "bob@example.com") == []


def test_an_env_var_is_read_when_a_run_starts_and_shown_nowhere(workspace, monkeypatch):
    monkeypatch.delenv("MASK_KEY")
    pipeline = orders(workspace)
    with pytest.raises(ConfigError, match=r"test_blocks.py:\d+: pipeline.masking.key: the variable MASK_KEY is unset"):
        run_pipeline(pipeline)
    monkeypatch.setenv("MASK_KEY", "set-only-now")
    monkeypatch.setattr("faucet_dagster.assets.step.flush_after_load", lambda *_, **__: None)
    result = dg.materialize([governed_asset(pipeline)])
    assert workspace.values("email") == ["56bf870dd1f8047db3f128852268be88e4bc6a223c0b61cc0e3101cb8a6b3797"]
    workspace.printed.append(repr(result.all_events))
    assert workspace.leaks("set-only-now") == []


@pytest.mark.slow
def test_it_inherits_connections_and_defaults(workspace):
    workspace.write(
        "faucet.yaml",
        "connections: {lake: {type: duckdb, config: {path: out.duckdb}}}\n"
        "defaults: {dlq: {type: jsonl, config: {path: dlq.jsonl}}, transforms: [drop: email]}\n",
    )
    sink = b.DuckDBSink(connection="lake", table="orders", write_mode="replace")
    pipeline = orders(workspace, sink=sink, dlq=b.Dlq(max_rows=7), masking=None)
    assert run_pipeline(pipeline).succeeded
    assert workspace.duckdb("from orders") == [(1, 5)]
    assert (pipeline.config.dlq.type, pipeline.config.dlq.max_rows) == ("jsonl", 7)


def test_python_values_mean_what_they_are(workspace):
    checks = [
        b.Check(field="at", rule={"within": timedelta(hours=2)}, on_failure="warn", threshold=0.95),
        b.Check(field="at", rule={"gte": date(2024, 1, 31)}, on_failure="warn"),
    ]
    source = b.PythonSource(call="crm:users", arguments={"n": 7, "code": "7", "all": True})
    config = orders(workspace, source=source, quality=b.Quality(checks=checks)).config
    assert config.source.config.arguments == {"n": 7, "code": "7", "all": True}
    assert [check.rule.argument for check in config.quality.checks] == [timedelta(hours=2), "2024-01-31"]


def test_a_wrong_value_is_told_with_the_line_of_its_block(workspace):
    rule, line = b.MaskRule(field="email", action="hashed"), sys._getframe().f_lineno
    with pytest.raises(ConfigError) as error:
        orders(workspace, masking=b.Masking(rules=[rule]))
    said = "pipeline.masking.rules[0].action: this is not a valid choice. Did you mean 'hash'?"
    assert error.value.message == f"{__file__}:{line}: {said}"


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        (lambda: {"source": b.CsvSource(pth="in.csv")}, "CsvSource: unknown key 'pth'. Did you mean 'path'?"),
        (lambda: {"maskin": b.Masking()}, "unknown key 'maskin'. Did you mean 'masking'?"),
        (lambda: {"source": b.CsvSource()}, "pipeline.source.config.path: path is missing"),
        (lambda: {"page_size": dg.EnvVar.int("N")}, "pipeline.page_size: EnvVar.int is not taken"),
        (lambda: {"source": b.CsvSource(path=object())}, "a value of type object cannot stand here"),
        (lambda: {"source": b.CsvSink(path="in.csv")}, "pipeline.source: CsvSink cannot stand here. Give a source"),
        (lambda: {"dlq": b.JsonlSource(path="dlq.jsonl")}, "pipeline.dlq: JsonlSource cannot stand here. Give a sink"),
        (lambda: {"masking": b.Masking(key=None, rules=[])}, "the key is empty"),
    ],
)
def test_mistakes_are_refused(workspace, blocks, message):
    with pytest.raises(ConfigError) as error:
        orders(workspace, **blocks())
    assert message in error.value.message


def test_a_block_prints_no_value():
    assert repr(b.PostgresSource(url="postgresql://me:secret@db")) == "PostgresSource(url=...)"


def test_definitions_link_it_with_the_files(workspace):
    workspace.define(source="out.jsonl", sink="copy.jsonl", dlq=None, name="copy")
    definitions = build_definitions(workspace.folder, [orders(workspace, asset=b.Asset(cron="@daily"))])
    assert definitions.resolve_asset_graph().get(dg.AssetKey("copy")).parent_keys == {dg.AssetKey("p")}
    assert "p_replay" in [job.name for job in definitions.jobs]
    assert "p_schedule" in [schedule.name for schedule in definitions.schedules]


def test_it_may_not_have_the_name_of_a_file(workspace):
    workspace.define(sink="other.jsonl")
    with pytest.raises(ConfigError, match=r"p\.yaml is also named 'p'"):
        build_definitions(workspace.folder, [orders(workspace)])


def test_the_project_finds_those_of_its_python_modules(workspace):
    workspace.write("faucet.yaml", "python_modules: [own_loads]\n")
    workspace.write("own_loads.py", MODULE)
    assert [(each.name, each.path.name) for each in find_pipelines(workspace.folder)] == [("own", "own_loads.py")]


def test_a_module_that_is_missing_is_never_passed_over(workspace):
    workspace.write("faucet.yaml", "python_modules: [own_lods]\n")
    for _ in range(2):
        with pytest.raises(ConfigError, match=r"faucet.yaml:1: python_modules\[0\]: there is no module own_lods"):
            find_pipelines(workspace.folder)


def test_a_project_that_erases_must_list_its_modules(workspace):
    workspace.write("faucet.yaml", 'erasure: {key: "${env:ERASURE_KEY}"}\n')
    with pytest.raises(ConfigError, match="erasure and the policy would not find this pipeline"):
        orders(workspace)


@pytest.mark.slow
def test_mypy_takes_natural_code_and_finds_each_mistake(workspace):
    workspace.write(
        "user.py",
        """\
from dagster import EnvVar
from faucet_dagster.blocks import Check, CsvSource, Dlq, JsonlSink, Masking, MaskRule, Quality, define_pipeline

define_pipeline(
    "p",
    source=CsvSource(path="in.csv", null_values=["NA", 0]),
    dlq=Dlq(sink=JsonlSink(path="bad.jsonl"), max_rate=0.1),
    masking=Masking(key=EnvVar("KEY"), rules=[MaskRule(detect=["card", "iban"], action="redact")]),
    quality=Quality(checks=[Check(field="n", rule={"in": [1, 2]}, on_failure="warn")]),
)
CsvSource(pth="in.csv")
MaskRule(field="email", action="hashed")
Check(field="n", rule={"gtee": 0}, on_failure="warn")
Check(field="n", rule="not_null")
define_pipeline("p", source=JsonlSink(path="out.jsonl"))
""",
    )
    # Dagster and the engine are left unread, which saves half a minute.
    workspace.write("dagster.pyi", "class EnvVar(str): ...\n")
    workspace.write("faucet_dagster/__init__.pyi", "")
    workspace.write("faucet_dagster/project/__init__.pyi", "")
    workspace.write("faucet_dagster/project/pipeline.pyi", "class Pipeline: ...\n")
    workspace.write("faucet_dagster/blocks.pyi", Path(b.__file__).with_suffix(".pyi").read_text("utf-8"))
    command = [sys.executable, "-m", "mypy", "--strict", "--no-site-packages", "user.py"]
    said = subprocess.run(command, cwd=workspace.folder, capture_output=True, text=True).stdout
    places = [line.split(": error")[0] for line in said.splitlines() if ": error" in line]
    assert places == [f"user.py:{line}" for line in (11, 12, 13, 14, 15)], said
