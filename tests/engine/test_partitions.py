"""A partition's run touches its own rows, state and envelopes, and no other's."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from faucet_dagster import accept_drift, discard_dlq, inspect_dlq, replay_dlq
from faucet_dagster.cli import app
from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.impact.cases import open_cases
from faucet_dagster.ledger.tables.evidence import EvidenceRow
from faucet_dagster.ledger.tables.runs import RunRow
from tests.connectors.targets import Target
from tests.workspace import end, masks, quality

REGIONS = {"partitions": {"type": "static", "values": ["eu", "us"], "column": "region"}}
TABLE = end("sqlite", path="out.db", table="t", write_mode="replace")
BOTH = "id,region,amount\n1,eu,5\n2,us,6\n3,eu,-7\n4,us,-8\n"
slow = pytest.mark.slow


def ids(workspace):
    with closing(sqlite3.connect(workspace.folder / "out.db")) as connection:
        return [row[0] for row in connection.execute("select id from t order by id")]


def load_both(workspace, **blocks):
    workspace.write("in.csv", BOTH)
    workspace.define(**{"sink": TABLE} | blocks, asset=REGIONS)
    return [workspace.run(partition=key) for key in ("eu", "us")]


def test_a_partition_replaces_only_its_own_rows(workspace):
    load_both(workspace)
    workspace.write("in.csv", "id,region,amount\n9,eu,1\n8,us,1\n")
    rows = workspace.run(partition="eu").rows
    assert (ids(workspace), rows.written, rows.filtered) == ([2, 4, 9], 1, 1)
    workspace.write("in.csv", "id,region,amount\n")
    workspace.run(partition="us")
    assert ids(workspace) == [9]


def test_a_row_outside_its_partition_is_quarantined_and_never_replayed(workspace):
    workspace.write("eu.csv", "id,region\n1,eu\n2,us\n3,\n")
    workspace.define("${partition}.csv", TABLE, asset=REGIONS)
    workspace.run(partition="eu")
    assert [each["error"]["kind"] for each in workspace.envelopes()] == ["outside_partition"] * 2
    assert (replay_dlq(workspace.pipeline()).open, ids(workspace)) == (2, [1])


def test_a_row_with_no_partition_is_not_filtered_away(workspace):
    workspace.write("in.csv", "id,region\n1,eu\n2,\n")
    workspace.define(sink=TABLE, dlq=None, asset=REGIONS)
    assert "'region' is null" in workspace.stopped(partition="eu").stop.message


def test_envelopes_are_their_partitions_own(workspace):
    load_both(workspace, quality=quality("amount", {"gte": 0}))
    workspace.run(partition="eu")
    pipeline = workspace.pipeline()
    assert [inspect_dlq(pipeline, partition=key).open for key in ("eu", "us", None)] == [1, 1, 2]
    assert pipeline.store.overview().envelopes.open == 2
    assert discard_dlq(pipeline, partition="eu", reason="wrong").discarded == 1
    workspace.define(sink=TABLE, asset=REGIONS)
    assert (replay_dlq(workspace.pipeline()).written, ids(workspace)) == (1, [1, 2, 4])


def test_a_new_partition_drifts_from_what_the_others_had(workspace):
    workspace.write("eu.csv", "id,region\n1,eu\n")
    workspace.write("us.csv", "id,region,tier\n2,us,gold\n")
    workspace.define("${partition}.csv", TABLE, asset=REGIONS, drift={"on_drift": "fail"})
    workspace.run(partition="eu")
    assert "'tier'" in workspace.stopped(partition="us").stop.message
    assert [drift.field for drift in accept_drift(workspace.pipeline())] == ["tier"]
    assert [workspace.run(partition=key).drift for key in ("us", "eu")] == [(), ()]
    assert workspace.pipeline().store.state().accepted.has("tier")


def test_one_key_masks_all_partitions_though_workers_share_only_the_target(workspace, monkeypatch):
    workspace.write("in.csv", BOTH)
    path = workspace.define(sink=TABLE, asset=REGIONS, masking=masks(amount="hash"))
    workspace.run(partition="eu")
    shutil.rmtree(workspace.folder / ".faucet")
    monkeypatch.setenv("MASK_KEY", "quite-another-key")
    assert "masked under another key" in workspace.stopped(partition="us", full_refresh=True).stop.message
    done = CliRunner().invoke(app, ["run", str(path), "--all-partitions", "--full-refresh", "--json"])
    assert (done.exit_code, list(json.loads(done.stdout)["partitions"])) == (0, ["eu", "us"])
    assert workspace.run(partition="us").rows.written == 2


def test_a_run_needs_a_partition(workspace):
    workspace.define(sink=TABLE, asset=REGIONS)
    with pytest.raises(ConfigError, match="Name one with --partition KEY"):
        workspace.run()
    with pytest.raises(ConfigError, match=r"there is no partition 'eur'\. Did you mean 'eu'"):
        workspace.run(partition="eur")


def test_partitions_run_side_by_side_until_the_whole_is_locked(workspace, monkeypatch):
    monkeypatch.setattr("faucet_dagster.engine.state.store.LOCK_WAIT_SECS", 0)
    workspace.write("in.csv", BOTH)
    workspace.define(sink=TABLE, asset=REGIONS)
    with workspace.pipeline().for_partition("eu").store.locked():
        workspace.run(partition="us")
        assert "another run of 'p/eu'" in workspace.stopped(partition="eu").stop.message
        with pytest.raises(RunError, match="another run of 'p'"), workspace.pipeline().store.locked():
            pass
    with workspace.pipeline().store.locked():
        assert workspace.stopped(partition="us").stop.retryable


@slow
def test_files_of_all_partitions_are_one_dataset_with_one_lineage(workspace):
    days = {"partitions": {"type": "daily", "start": "2025-03-01", "column": "day"}}
    derived = [{"derive": {"day": "cast('${partition}' as date)"}}]
    workspace.define("in/${partition}.csv", "out/${partition}.jsonl", asset=days, transforms=derived)
    for day in ("2025-03-01", "2025-03-02"):
        workspace.write(f"in/{day}.csv", f"id\n{day[-1]}\n")
        workspace.run(partition=day)
    assert workspace.records("out/2025-03-02.jsonl") == [{"id": 2, "day": "2025-03-02"}]
    ledger, target = workspace.pipeline().estate.ledger, str(workspace.folder / "out/*.jsonl")
    runs = [(run.partition_key, run.table_name) for run in ledger.rows(RunRow)]
    assert (runs, len({row.digest for row in ledger.rows(EvidenceRow)})) == (
        [("2025-03-01", target), ("2025-03-02", target)],
        1,
    )


@slow
def test_a_case_is_closed_only_by_its_own_partition(workspace):
    def causes():
        return [case.cause for case in open_cases(workspace.pipeline().estate)]

    workspace.write("in.csv", "id,region,amount\n1,eu,-5\n2,us,6\n")
    workspace.define(sink=TABLE, asset=REGIONS, quality=quality("amount", {"gte": 0}, "warn"))
    workspace.run(partition="eu")
    workspace.run(partition="us")
    assert causes() == ["the check amount_gte failed for 1 of 1 rows in the partition eu"]
    workspace.write("in.csv", "id,region,amount\n1,eu,5\n")
    workspace.run(partition="eu")
    assert causes() == []


@slow
def test_each_partition_has_its_own_bookmark(workspace):
    sink = end("sqlite", path="out.db", table="t", write_mode="append")
    load_both(workspace, source=end("csv", path="in.csv", cursor="id"), sink=sink)
    workspace.write("in.csv", f"{BOTH}5,us,1\n6,eu,1\n")
    assert [workspace.run(partition=key).rows.written for key in ("eu", "us", "eu")] == [1, 1, 0]
    assert ids(workspace) == [1, 2, 3, 4, 5, 6]


@slow
@pytest.mark.parametrize("system", ["postgres", "mysql", "duckdb"])
def test_a_table_gives_only_the_partitions_rows(workspace, system):
    with closing(Target.of(system, workspace.folder)) as table:
        times = ["2025-02-28T22:59:59Z", "2025-02-28T23:00:00Z", "2025-03-01T22:59:59Z", "2025-03-01T23:00:00Z"]
        workspace.write("in.csv", "id,at\n" + "".join(f"{n},{time}\n" for n, time in enumerate(times)))
        workspace.define(sink=table.block("replace"), name="seed")
        workspace.run("seed")
        zone = "UTC" if system == "mysql" else "Europe/Oslo"  # Its column has no zone.
        days = {"partitions": {"type": "daily", "start": "2025-03-01", "timezone": zone, "column": "AT"}}
        copy = table.beside("copy")
        workspace.define(table.source_block(), copy.block("replace"), asset=days)
        report = workspace.run(partition="2025-03-01")
        assert (report.rows.read, sorted(copy.column("id"))) == (2, [2, 3] if system == "mysql" else [1, 2])
        assert [dataset.name.rpartition(".")[2] for dataset in report.inputs] == ["t"]


@slow
def test_a_query_gets_its_partition_as_a_literal(workspace):
    workspace.duckdb("create table t as from (values (1, 'x'' or ''a''=''a'), (2, 'us')) v(id, region)", "in.duckdb")
    source = end("duckdb", path="in.duckdb", query="select * from t where region = ${partition}")
    asset = {"partitions": {"type": "static", "values": ["x' or 'a'='a", "us"], "column": "region"}}
    workspace.define(source, TABLE, asset=asset)
    reports = [workspace.run(partition=key) for key in asset["partitions"]["values"]]
    assert ([each.rows.read for each in reports], ids(workspace)) == ([1, 1], [1, 2])
    assert reports[0].query.sql == reports[1].query.sql


@slow
def test_a_new_partition_is_judged_by_the_volumes_of_the_others(workspace):
    asset = {"partitions": {"type": "range", "start": 0, "end": 100, "size": 10, "column": "id"}}
    workspace.write("in.csv", "id\n" + "".join(f"{n}\n" for n in range(91)))
    workspace.define(sink=TABLE, asset=asset, sla={"volume": {}})
    verdicts = [[sla.met for sla in workspace.run(partition=f"{n}-{n + 9}").sla] for n in range(0, 100, 10)]
    assert verdicts[-2:] == [[True], [False]]


@slow
def test_drift_in_one_partition_stays_a_case_while_another_loads_well(workspace):
    workspace.define("${partition}.csv", TABLE, asset=REGIONS)
    for key, text in [("eu", BOTH), ("us", "id,region\n2,us\n"), ("eu", BOTH)]:
        workspace.write(f"{key}.csv", text)
        workspace.run(partition=key)
    estate = workspace.pipeline().estate
    assert [case.cause for case in open_cases(estate)] == ["in the input, 'amount' was dropped in the partition us"]
    accept_drift(workspace.pipeline(), partition="us")
    assert open_cases(estate) == []
