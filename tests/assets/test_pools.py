"""An asset for each table, and a pool for each connection."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from faucet_dagster import governed_asset

CONNECTIONS = """\
connections:
  files: { type: csv, config: { path: in.csv }, max_runs: SOURCE }
  lake: { type: jsonl, max_runs: SINK }
"""
TABLES = """\
pipeline:
  source: { connection: files }
  sink: { connection: lake, config: { path: "${table}.jsonl" } }
  dlq: { type: jsonl, config: { path: dlq.jsonl } }
tables: [a, b]
"""


def define(workspace, source, sink):
    workspace.write("in.csv", "id\n1\n")
    workspace.write("faucet.yaml", CONNECTIONS.replace("SOURCE", source).replace("SINK", sink))
    return workspace.write("p.yaml", TABLES)


@pytest.mark.parametrize(
    ("source", "sink", "pool"), [("2", "3", "files"), ("3", "2", "lake"), ("~", "9", "lake"), ("~", "~", "files")]
)
def test_a_load_is_in_the_pool_of_its_tightest_connection_and_a_replay_in_its_sinks(
    workspace, deployment, source, sink, pool
):
    assert governed_asset(define(workspace, source, sink), table="b").op.pool == pool
    (replay,) = deployment.definitions().resolve_job_def("p_b_replay").all_node_defs
    assert replay.pool == "lake"


def test_each_table_is_an_asset(workspace, deployment):
    define(workspace, "~", "~")
    assert deployment.materialize().success
    assert [deployment.materialized(key)["rows_written"] for key in ("p_a", "p_b")] == [1, 1]


@pytest.mark.slow
def test_a_load_waits_until_its_connection_has_a_free_slot(workspace, stored_deployment):
    define(workspace, "1", "4")
    result = stored_deployment.tick("faucet_pool_limits")
    assert result.skip_message == "The limits are set: files 1, lake 4."
    storage = stored_deployment.instance.event_log_storage
    assert storage.claim_concurrency_slot("files", "another-run", "its-step").is_claimed
    with ThreadPoolExecutor() as threads:
        load = threads.submit(stored_deployment.materialize, ["p_a"])
        try:
            while not (load.done() or storage.get_concurrency_info("files").pending_step_count):
                time.sleep(0.05)
            assert workspace.records("a.jsonl") == []
        finally:
            storage.free_concurrency_slots_for_run("another-run")
        assert load.result().success
    assert workspace.values("id", "a.jsonl") == [1]
