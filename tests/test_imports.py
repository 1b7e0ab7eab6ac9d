"""What is imported decides how long it takes to start, so each quick path is held to a list of what it leaves out.

If one of these fails, `python -X importtime` shows who imported it, and `core/deferred.py` how to put that off.
"""

import json
import os
import subprocess
import sys

import pytest

from faucet_dagster.connectors.registry import system_names
from tests.workspace import masks, quality

DRIVERS = {
    *("boto3", "confluent_kafka", "dlt", "fsspec", "google", "paramiko", "psycopg", "pymysql", "python_calamine"),
    *("requests", "sqlalchemy", "urllib3"),
}
NOT_FOR_A_SMALL_RUN = DRIVERS | {
    *("dagster", "duckdb", "jinja2", "openlineage", "polars", "prometheus_client", "pyiceberg", "sqlglot"),
    *("pyarrow.dataset", "rich.console"),
}
HEAVY = (NOT_FOR_A_SMALL_RUN - {"rich.console"}) | {"numpy", "pyarrow"}
SPY = """
import atexit, json, sys
atexit.register(lambda: open("imported.json", "w").write(json.dumps(list(sys.modules))))
from faucet_dagster.cli import main
main()
"""
GOVERNED = {
    "masking": masks(email="hash"),
    "quality": quality("id", {"matches": "^[0-9]+$"}),
    "contract": {"version": 1, "fields": [{"name": "id", "type": "decimal(10,2)", "required": True}]},
    "sla": {"min_rows_per_run": 1},
    "transforms": [{"rename": {"n": "count"}}, {"cast": {"count": "integer"}}],
}
TABLE = {"table": "t", "write_mode": "append"}
SOURCES = {
    **{name: {"path": f"in.{name}"} for name in ("csv", "json", "jsonl", "parquet")},
    "excel": {"path": "sftp://ann@127.0.0.1/in.xlsx"},
    "duckdb": {"path": "in.duckdb", "table": "t"},
    "sqlite": {"path": "in.sqlite", "table": "t"},
    "postgres": {"url": "postgresql://127.0.0.1/shop", "table": "t"},
    "mysql": {"url": "mysql://127.0.0.1/shop", "table": "t"},
    "sqlalchemy": {"url": "mssql+pyodbc://127.0.0.1/shop", "table": "t"},
    "bigquery": {"project": "shop", "dataset": "raw", "table": "t"},
    "iceberg": {"catalog": "lake", "table": "raw.t"},
    "kafka": {"brokers": "127.0.0.1:9092", "topic": "in"},
    "rest": {"url": "http://127.0.0.1/items"},
    "python": {"call": "shop:orders"},
}
SINKS = {
    **{name: {"path": f"out.{name}"} for name in ("csv", "json")},
    "jsonl": {"path": "s3://bucket/out.jsonl"},
    "parquet": {"path": "out", "partition_by": "day"},
    "duckdb": {"path": "out.duckdb", **TABLE},
    "sqlite": {"path": "out.sqlite", **TABLE},
    "postgres": {"url": "postgresql://127.0.0.1/mart", **TABLE},
    "mysql": {"url": "mysql://127.0.0.1/mart", **TABLE},
    "bigquery": {"project": "shop", "dataset": "mart", **TABLE},
    "iceberg": {"catalog": "lake", **TABLE, "table": "mart.t"},
    "kafka": {"brokers": "127.0.0.1:9092", "topic": "out"},
    "dlt": {"destination": "duckdb", "credentials": "dlt.duckdb", "dataset": "mart", **TABLE},
}


def imported(workspace, *arguments, **variables):
    done = subprocess.run(
        [sys.executable, "-c", SPY, *arguments],
        cwd=workspace.folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return set(json.loads((workspace.folder / "imported.json").read_text()))


def governed(workspace):
    workspace.write("in.csv", "id,email,n\n1,ann@example.com,1\n-1,bob@example.com,2\n")
    workspace.define(sink={"type": "parquet", "config": {"path": "out.parquet"}}, **GOVERNED)


def test_help_loads_no_pipeline_machinery(workspace):
    assert imported(workspace, "--help") & {*HEAVY, "faucet_dagster.engine", "faucet_dagster.project"} == set()


def test_completion_loads_only_the_command_that_is_typed(workspace):
    line = {"COMP_WORDS": "faucet-dagster dlq re", "COMP_CWORD": "2"}
    found = imported(workspace, _FAUCET_DAGSTER_COMPLETE="complete_bash", **line)
    assert "faucet_dagster.cli.commands.dlq" in found
    assert found & {*HEAVY, "faucet_dagster.cli.commands.erase", "faucet_dagster.project", "rich"} == set()


def test_a_small_run_loads_only_what_it_uses_and_validate_no_arrow_after_it(workspace):
    governed(workspace)
    assert imported(workspace, "run", "p.yaml") & NOT_FOR_A_SMALL_RUN == set()
    assert imported(workspace, "validate", "p.yaml") & HEAVY == set()


def test_validate_loads_nothing_heavy_for_any_connector(workspace):
    workspace.write("faucet.yaml", "datasets:\n  out.csv: { owner: ann }\n")
    for name, config in SOURCES.items():
        workspace.define(name=f"from_{name}", source={"type": name, "config": config}, **GOVERNED)
    for name, config in SINKS.items():
        workspace.define(name=f"to_{name}", sink={"type": name, "config": config}, **GOVERNED)
    assert imported(workspace, "validate", "faucet.yaml") & HEAVY == set()


def test_those_are_all_the_connectors():
    assert (sorted(SOURCES), sorted(SINKS)) == (sorted(system_names("source")), sorted(system_names("sink")))


@pytest.mark.slow
def test_validate_loads_only_a_parser_for_sql(workspace):
    workspace.define(transforms=[{"filter": "id > 0"}], masking=masks(email="hash"))
    assert imported(workspace, "validate", "p.yaml") & HEAVY == {"sqlglot"}
