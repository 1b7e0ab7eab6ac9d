import json

import pytest
from typer.testing import CliRunner

from faucet_dagster import monitor
from faucet_dagster.cli import app
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.ledger.ledger import Ledger
from tests.monitors.project import at
from tests.workspace import end


@pytest.fixture
def typed(workspace, monkeypatch):
    """The move into Iceberg is left to the one test that asks for a process."""
    monkeypatch.chdir(workspace.folder)
    monkeypatch.setattr(Ledger, "flush", lambda _: 0)
    return lambda *words: CliRunner().invoke(app, ["monitor", *words], catch_exceptions=False)


def with_a_fault(project):
    project.declare(monitor={"partition_by": "day"})
    project.fill(day=[at(day) for day, count in enumerate([100, 104, 96, 102, 98, 103, 97, 30]) for _ in range(count)])


def test_an_anomaly_is_a_finding_and_can_be_accepted(project, typed):
    with_a_fault(project)
    done = typed("--as-of", "2026-03-10T14:00+02:00")
    finding = "row_count of 2026-03-09 is 30, against 100 ± 3.109 (z -22.5)"
    assert done.exit_code == 0
    assert done.stdout.startswith(f"t: 1 of 1 metrics anomalous, schema unchanged\n  anomaly   {finding}")
    assert typed("accept", "t", "--reason", "a holiday").stdout.startswith(f"accepted: {finding}")
    assert typed("accept", "t", "--reason", "again").stdout == "t has no open anomaly and no open schema break.\n"


def test_a_partition_that_never_came_is_told_of_once_though_a_good_one_follows(project, typed):
    project.declare(monitor={"partition_by": "day"})
    counts = [100, 104, 96, 102, 98, 103, 97, 0, 100]
    project.fill(day=[at(day) for day, count in enumerate(counts) for _ in range(count)])
    assert typed("--as-of", "2026-03-11T12:00").stdout.splitlines() == [
        "t: 0 of 1 metrics anomalous, 1 anomalous in earlier partitions, schema unchanged",
        "  earlier   row_count of 2026-03-09 is 0: no rows came",
    ]
    assert typed("--as-of", "2026-03-11T13:00").stdout == "t: 0 of 1 metrics anomalous, schema unchanged\n"


def test_a_dataset_that_cannot_be_read_stops_no_other(project, typed):
    project.fill(v=[1])
    places = {name: {"at": end("parquet", path=f"{name}.parquet")} for name in ("gone", "t")}
    project.configure(datasets={**places, "lost": {"checks": [{"rule": {"min_rows": 1}}]}})
    done = typed("--json")
    assert done.exit_code == 1
    assert [
        (each["label"], len(each["errors"]), len(each["observations"] or ()))
        for each in json.loads(done.stdout)["datasets"]
    ] == [
        ("gone", 1, 0),
        ("t", 0, 5),
        ("lost", 1, 0),
    ]
    assert done.stderr.startswith("error: gone: ")
    assert typed("--dataset", "t", "--only", "schema").stdout == "t: schema unchanged\n"


@pytest.mark.slow
def test_a_target_that_is_gone_is_an_error(workspace, typed):
    workspace.write("in.csv", "id\n1\n")
    workspace.define()
    workspace.run()
    assert typed().stdout == "p: warming up, schema unchanged\n"
    (workspace.folder / "out.jsonl").unlink()
    assert typed().stderr.startswith("error: p: it was there, and is gone now.")


def test_monitoring_can_be_switched_off_for_all_and_on_for_one(project, workspace, typed):
    project.fill(v=[1])
    workspace.define()
    one = {"at": end("parquet", path="t.parquet"), "monitor": {"enabled": True}}
    project.configure(monitors={"enabled": False}, datasets={"t": one})
    assert typed().stdout == "t: warming up, schema unchanged\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--as-of", "yesterday"], "--as-of takes an ISO time"),
        (["--as-of", "0001-01-01"], "give a time from the year 1900"),
        (["--dataset", "tt"], "Did you mean 't'"),
        (["accept", "t", "--reason", " "], "needs its reason"),
    ],
)
def test_a_wrong_call_is_refused(project, typed, words, message):
    project.declare()
    with pytest.raises(ConfigError, match=message):
        typed(*words)


@pytest.mark.slow
def test_findings_reach_sql_and_prometheus(project, workspace):
    with_a_fault(project)
    for _ in range(2):
        assert workspace.command("monitor", "--as-of", "2026-03-10T12:00").returncode == 0
    sql = "select metric_value, level from observability_metrics where anomaly_detected"
    assert json.loads(workspace.command("query", sql, "--json").stdout)["rows"] == [
        {"metric_value": 30, "level": "anomaly"}
    ]
    lines = workspace.command("metrics").stdout.splitlines()
    assert [line[-3:] for line in lines if "anomaly" in line and 'metric="row_count"' in line] == ["1.0"]


def test_a_push_that_fails_is_a_warning(project, typed):
    project.fill(v=[1])
    gateway = {"pushgateway": {"url": "${env:UNSET_GATEWAY}"}}
    project.configure(datasets={"t": {"at": end("parquet", path="t.parquet")}}, metrics=gateway)
    done = typed("--only", "schema")
    assert (done.exit_code, done.stdout) == (0, "t: schema unchanged\n")
    assert done.stderr.startswith("warning: t: ") and "UNSET_GATEWAY" in done.stderr


def test_python_names_a_dataset_and_a_monitor_by_plain_text(project):
    project.fill(v=[1])
    project.configure(datasets={"sales": {"at": end("parquet", path="t.parquet")}})
    (found,) = monitor(project.estate, datasets="sales", only="schema")
    assert (found.drift, found.observations) == ([], None)
    with pytest.raises(ConfigError, match=r"there is no monitor 'volumes'\. Did you mean 'volume'"):
        monitor(project.estate, only=["volumes"])
