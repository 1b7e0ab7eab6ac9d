"""faucet.yaml: connections, defaults and environments."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from faucet_dagster import ConfigError, inspect_dlq
from faucet_dagster.ledger.tables.events import LineageEvent
from faucet_dagster.metrics.exposition import metrics_text
from tests.workspace import end, quality

ENDS = """\
pipeline:
  source: { type: csv, config: { path: in.csv } }
  sink: { type: jsonl, config: { path: out.jsonl } }
"""
CONNECTED = """\
pipeline:
  source: { type: csv, config: { path: in.csv, cursor: id } }
  sink: { connection: warehouse, config: { table: t } }
"""
WAREHOUSE = """\
connections:
  warehouse:
    type: duckdb
    config: { path: out.duckdb, write_mode: append }
"""
ENVIRONMENTS = f"""{WAREHOUSE}\
environments:
  dev:
  prod:
    require_masking_key: true
    connections:
      warehouse: {{ config: {{ path: prod.duckdb }} }}
"""
GUARDS = """\
defaults:
  dlq: { type: jsonl, config: { path: dlq.jsonl } }
  masking:
    key: ${env:MASK_KEY}
    rules: [{ field_pattern: mail, action: redact }]
  quality:
    checks: [{ field: id, rule: { gt: 0 }, on_failure: quarantine }]
"""


def test_a_path_starts_at_the_file_that_it_is_written_in(workspace):
    workspace.write(
        "faucet.yaml",
        f"{WAREHOUSE}defaults:\n"
        "  dlq: { type: jsonl, config: { path: 'bad/${pipeline}.jsonl' } }\n"
        "  masking: { key: '${file:key.txt}', rules: [{ field: name, action: tokenize }] }\n"
        "  lineage: { transport: { type: file, log_file_path: events.jsonl, append: true } }\n",
    )
    workspace.write("key.txt", "k")
    workspace.write("team/in.csv", "id,name\n1,a\n-1,b\n")
    sink = {"connection": "warehouse", "config": {"table": "t"}}
    workspace.define(name="team/p", sink=sink, dlq=None, quality=quality("id", {"gt": 0}))
    workspace.run("team/p")
    assert workspace.duckdb("select id, name from t") == [(1, "78da91511e675587")]
    assert workspace.values("record_index", "bad/p.jsonl") == [1]
    assert workspace.values("eventType", "events.jsonl") == ["START", "COMPLETE"]


def test_a_querys_files_start_at_its_own_file_and_its_database_at_the_connections(workspace):
    workspace.write("faucet.yaml", "connections: { db: { type: duckdb, config: { path: out.duckdb } } }")
    workspace.duckdb("create table t as select 1 as id")
    workspace.write("team/more.csv", "id\n2\n")
    query = "select id from t union all select id from 'more.csv' order by id"
    workspace.define({"connection": "db", "config": {"query": query}}, name="team/p")
    workspace.run("team/p")
    assert workspace.values("id", "team/out.jsonl") == [1, 2]


def test_inherited_rules_and_checks_add_to_a_pipelines_own(workspace):
    workspace.write("faucet.yaml", GUARDS)
    workspace.write("in.csv", "id,mail,name\n1,a,b\n0,c,d\n9,e,f\n")
    masking = {"rules": [{"field": "name", "action": "partial"}]}
    workspace.define(dlq=None, masking=masking, quality=quality("id", {"lt": 5}))
    assert [check.name for check in workspace.run().checks] == ["id_gt", "id_lt"]
    assert workspace.records() == [{"id": 1, "mail": "***", "name": "*"}]


def test_an_empty_list_drops_no_rule_and_a_repeated_check_counts_once(workspace):
    workspace.write("faucet.yaml", GUARDS)
    own = "  masking: { rules: [] }\n  quality: { checks: [{ field: id, rule: { gt: 0 }, on_failure: quarantine }] }\n"
    workspace.write("p.yaml", ENDS + own)
    config = workspace.pipeline().config
    assert (len(config.masking.rules), len(config.checks)) == (1, 1)


@pytest.mark.parametrize(
    ("own", "line"),
    [("masking:", 3), ("masking: { rules: null }", 5), ("masking: { key: ~ }", 4), ("quality: { checks: }", 7)],
)
def test_an_inherited_guardrail_cannot_be_emptied(refusal, own, line):
    message = refusal(GUARDS, f"{ENDS}  {own}\n")
    assert message.startswith("p.yaml:4: pipeline.")
    assert f"what faucet.yaml:{line} sets cannot be dropped" in message


@pytest.mark.parametrize("own", ["", "  masking: { rules: [{ field: b, action: redact }] }\n"])
@pytest.mark.parametrize(
    "masking", ["{ rule: [{ field: a, action: redact }] }", "{ rules: { field: a, action: redact } }", "[a]"]
)
def test_misshapen_inherited_rules_are_refused_and_not_passed_over(refusal, masking, own):
    assert "faucet.yaml:2: defaults.masking" in refusal(f"defaults:\n  masking: {masking}\n", ENDS + own)


def test_inherited_options_wait_for_a_pipeline_that_uses_them(workspace):
    shared = "defaults: { masking: { key: k }, contract: { on_breach: warn }, asset: { timezone: Europe/Oslo } }"
    workspace.write("faucet.yaml", shared)
    workspace.define()
    assert (workspace.pipeline().config.masking, workspace.pipeline().config.contract) == (None, None)
    workspace.define(contract={"version": 1, "fields": [{"name": "a"}]}, asset={"cron": "@daily"})
    pipeline = workspace.pipeline()
    assert (pipeline.config.contract.on_breach, pipeline.asset.timezone) == ("warn", "Europe/Oslo")


@pytest.mark.parametrize(
    ("own", "dlq"),
    [
        ("{ max_rows: 1 }", {"type": "csv", "config": {"path": "d.csv", "delimiter": ";"}, "max_rows": "1"}),
        (
            "{ config: { path: e.csv } }",
            {"type": "csv", "config": {"path": "e.csv", "delimiter": ";"}, "max_rows": "5"},
        ),
        ("{ type: jsonl, config: { path: e } }", {"type": "jsonl", "config": {"path": "e"}, "max_rows": "5"}),
        (
            "{ connection: warehouse, config: { table: d }, max_rows: null }",
            {"type": "duckdb", "config": {"path": "out.duckdb", "write_mode": "append", "table": "d"}},
        ),
        ("null", None),
    ],
)
def test_an_end_inherits_only_the_config_of_its_own_system(workspace, own, dlq):
    shared = "defaults:\n  dlq: { type: csv, config: { path: d.csv, delimiter: ; }, max_rows: 5 }\n"
    workspace.write("faucet.yaml", WAREHOUSE + shared)
    workspace.write("p.yaml", f"{ENDS}  dlq: {own}\n")
    assert workspace.pipeline().written.get("dlq") == dlq


def test_pipelines_that_share_a_dlq_each_have_their_own_envelopes(workspace):
    workspace.write("faucet.yaml", GUARDS)
    for name, rows in (("a", "1\n0\n"), ("b", "1\n0\n-1\n")):
        workspace.write(f"{name}.csv", f"id\n{rows}")
        workspace.define(f"{name}.csv", f"{name}.jsonl", None, name=name)
        workspace.run(name)
    assert [inspect_dlq(workspace.pipeline(name)).open for name in "ab"] == [1, 2]


@pytest.mark.parametrize(
    ("shared", "own", "message"),
    [
        ("defualts: {}", ENDS, "faucet.yaml:1: defualts: unknown key 'defualts'. Did you mean 'defaults'?"),
        ("defaults:\n  aset: {}", ENDS, "faucet.yaml:2: defaults.aset: unknown key 'aset'. Did you mean 'asset'?"),
        ("defaults:\n  pipeline: {}", ENDS, "faucet.yaml:2: defaults.pipeline: write the pipeline's blocks here"),
        (
            "defaults:\n  sla:\n    min_rows_per_run: few",
            ENDS + "  sla: { max_staleness_secs: 60 }",
            "faucet.yaml:3: defaults.sla.min_rows_per_run: write a whole number. (for p.yaml)",
        ),
        (
            GUARDS,
            ENDS + "  masking:\n    rules:\n      - { field: a, action: hush }",
            "p.yaml:6: pipeline.masking.rules[0].action: this is not a valid choice. Did you mean 'hash'?",
        ),
        (GUARDS, ENDS + "  dlq: null", "faucet.yaml:7: defaults.quality.checks[0]: quarantine needs a place"),
        (
            WAREHOUSE,
            CONNECTED.replace("warehouse", "wharehouse"),
            "p.yaml:3: pipeline.sink.connection: there is no such connection. Did you mean 'warehouse'?",
        ),
        (WAREHOUSE, CONNECTED.replace(", config: { table: t }", ""), "p.yaml:3: pipeline.sink.config.table: table is"),
        (WAREHOUSE, CONNECTED.replace("{ conn", "{ type: csv, conn"), "p.yaml:3: pipeline.sink.type: the connection"),
        (WAREHOUSE.replace("append", "add"), CONNECTED, "faucet.yaml:4: connections.warehouse.config.write_mode: "),
        (WAREHOUSE.replace("duckdb\n", "duck\n"), ENDS, "faucet.yaml:3: connections.warehouse.type: there is no"),
        (
            WAREHOUSE,
            CONNECTED.replace("connection", "conection"),
            "p.yaml:3: pipeline.sink.conection: unknown key 'conection'. Did you mean 'connection'?",
        ),
        ("connections:\n  a: { config: {} }", ENDS, "faucet.yaml:2: connections.a: type is missing."),
        ("environments:\n  ../up: {}", ENDS, "faucet.yaml:2: environments.../up: this name may have"),
        (
            "environments:\n  prod: { connections: { warehouse: { type: duckdb } } }",
            CONNECTED,
            "p.yaml:3: pipeline.sink.connection: faucet.yaml has this connection only for: prod. Set FAUCET_ENV",
        ),
        (
            ENVIRONMENTS + "require_environment: true",
            CONNECTED,
            "faucet.yaml:11: require_environment: FAUCET_ENV is not set. Set it to one of: dev, prod.",
        ),
        (
            "defaults:\n  dlq: { type: jsonl, config: { path: '${table}.jsonl' } }",
            ENDS,
            "faucet.yaml:2: defaults.dlq.config.path: only a file with tables: has a ${table}.",
        ),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_is_placed_where_it_was_written(refusal, shared, own, message):
    assert refusal(shared, own).startswith(message)


def test_a_url_in_place_of_a_connections_name_is_not_shown(refusal):
    assert "hunter2" not in refusal(WAREHOUSE, CONNECTED.replace("warehouse", "'postgres://me:hunter2@db'"))


def test_a_connections_secret_waits_for_a_run_and_never_prints(workspace, monkeypatch):
    workspace.write("faucet.yaml", "connections:\n  files:\n    type: csv\n    config: { path: '${env:WHERE}' }\n")
    workspace.define({"connection": "files"})
    workspace.pipeline()
    with pytest.raises(ConfigError, match=r"faucet\.yaml:4: connections\.files\.config\.path: the variable WHERE"):
        workspace.attempt()
    monkeypatch.setenv("WHERE", "hush-hush.csv")
    assert "hush" not in workspace.stopped().stop.message + repr(workspace.pipeline())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_names_and_values_mean_what_was_typed(workspace, monkeypatch, encoding):
    checks = "{ checks: [{ field: v, rule: { in: [NO, 007] }, on_failure: warn }] }"
    shared = f"environments:\r\n  NO:\r\n    defaults:\r\n      quality: {checks}\r\n"
    workspace.write("faucet.yaml", shared.encode(encoding))
    workspace.write("in.csv", "v\nNO\n007\nfalse\n7\n")
    workspace.define()
    monkeypatch.setenv("FAUCET_ENV", "NO")
    assert workspace.run().checks[0].first_failures == (2, 3)


def test_an_environment_has_its_own_target_state_lineage_and_metrics(workspace, monkeypatch):
    workspace.write("faucet.yaml", ENVIRONMENTS)
    workspace.write("p.yaml", CONNECTED)
    workspace.write("in.csv", "id\n1\n")
    workspace.run()
    workspace.write("in.csv", "id\n1\n2\n")
    monkeypatch.setenv("FAUCET_ENV", "prod")
    assert workspace.run().rows.written == 2
    assert (workspace.duckdb("from t"), workspace.duckdb("from t", "prod.duckdb")) == ([(1,)], [(1,), (2,)])
    home = workspace.folder / ".faucet"
    assert sorted(path.name for path in (home / "pipelines").iterdir()) == ["p", "p@prod"]
    prod = workspace.pipeline().estate.ledger
    jobs = [{row.job_name for row in each.rows(LineageEvent)} for each in (replace(prod, environment=None), prod)]
    assert jobs == [{"p"}, {"p@prod"}]
    assert {line for line in metrics_text(home).splitlines() if line.startswith("faucet_sink_records_total")} == {
        'faucet_sink_records_total{pipeline="p"} 1.0',
        'faucet_sink_records_total{environment="prod",pipeline="p"} 2.0',
    }


def test_an_environment_may_give_a_connection_another_type(workspace, monkeypatch):
    other = "{ type: sqlite, config: { path: dev.db, write_mode: append } }"
    workspace.write("faucet.yaml", f"{WAREHOUSE}environments:\n  dev: {{ connections: {{ warehouse: {other} }} }}")
    workspace.write("p.yaml", CONNECTED)
    workspace.write("in.csv", "id\n1\n")
    monkeypatch.setenv("FAUCET_ENV", "dev")
    workspace.run()
    with closing(sqlite3.connect(workspace.folder / "dev.db")) as database:
        assert database.execute("select id from t").fetchall() == [(1,)]


def test_an_unknown_environment_is_refused_with_the_nearest(workspace, refusal, monkeypatch):
    monkeypatch.setenv("FAUCET_ENV", "PROD")
    workspace.define()
    with pytest.raises(ConfigError, match=r"there is no faucet\.yaml to define it"):
        workspace.pipeline()
    assert refusal(ENVIRONMENTS, ENDS) == (
        "faucet.yaml:5: environments: FAUCET_ENV is 'PROD', which is not here. Did you mean 'prod'?"
    )


def test_the_revision_follows_the_settings_that_reach_a_pipeline(workspace):
    workspace.define(sink={"connection": "warehouse", "config": {"table": "t"}}, dlq=end("jsonl", path="d"))

    def revisions(shared):
        workspace.write("faucet.yaml", shared)
        return workspace.pipeline().revision, workspace.pipeline().rules_revision

    edits = (f"# A comment\n{ENVIRONMENTS}", WAREHOUSE.replace("out.", "other."), WAREHOUSE + GUARDS)
    first = revisions(WAREHOUSE)
    changed = [[old != new for old, new in zip(first, revisions(edit), strict=True)] for edit in edits]
    assert changed == [[False, False], [True, False], [True, True]]


def test_faucet_yaml_is_parsed_once_and_an_edit_is_seen_at_once(workspace):
    workspace.write("faucet.yaml", "defaults: { page_size: 10 }\n")
    workspace.define()
    first, second = workspace.pipeline(), workspace.pipeline()
    assert first.estate.config is second.estate.config
    workspace.write("faucet.yaml", "defaults: { page_size: 20 }\n")
    assert (first.config.page_size, workspace.pipeline().config.page_size) == (10, 20)
