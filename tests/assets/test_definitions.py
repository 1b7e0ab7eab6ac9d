from datetime import timedelta

import dagster as dg
import pytest

from faucet_dagster import build_definitions, governed_asset
from faucet_dagster.core.errors import ConfigError
from tests.workspace import end, masks, quality


def parents(definitions):
    graph = definitions.resolve_asset_graph()
    return {
        node.key.to_user_string(): sorted(key.to_user_string() for key in node.parent_keys)
        for node in graph.asset_nodes
    }


def test_a_pipeline_is_its_target_and_its_quarantine_below_one_input(workspace):
    workspace.define(name="orders")
    assert parents(build_definitions(workspace.folder)) == {
        "inputs/orders_csv": [],
        "orders": ["inputs/orders_csv"],
        "orders_quarantine": ["inputs/orders_csv"],
    }


def test_without_a_dlq_there_is_no_quarantine_asset(workspace):
    path = workspace.define(dlq=None)
    assert governed_asset(path).keys == governed_asset(workspace.pipeline()).keys == {dg.AssetKey("p")}


def test_the_asset_block_gives_key_group_owners_deps_and_kinds(workspace):
    block = {"key": "shop/orders", "group": "shop", "owners": ["team:crm"], "deps": ["raw/export"], "kinds": ["s3"]}
    specs = governed_asset(workspace.define(asset=block)).specs
    assert {
        spec.key.to_user_string(): (spec.group_name, spec.owners, [dep.asset_key.path for dep in spec.deps], spec.kinds)
        for spec in specs
    } == {
        "shop/orders": ("shop", ("team:crm",), [["raw", "export"]], {"s3"}),
        "shop/orders_quarantine": ("shop", ("team:crm",), [["raw", "export"]], {"jsonl"}),
    }


def test_any_name_gives_an_asset_that_runs(workspace, deployment):
    keys = {"daily orders": "daily_orders", "input": "input", "2024-q1.eu": "2024-q1.eu", "blå": "bl_"}
    workspace.write("in.csv", "id\n1\n")
    for name, key in keys.items():
        workspace.define(sink=f"{key}.jsonl", name=name, quality=quality("id", "not_null"), asset={"cron": "@daily"})
    dg.Definitions.validate_loadable(deployment.definitions())
    assert deployment.materialize().success
    assert [deployment.materialized(key)["dagster/row_count"] for key in keys.values()] == [1, 1, 1, 1]


def test_cron_is_a_running_schedule_in_its_zone(workspace):
    workspace.define(asset={"cron": "0 6 * * *", "timezone": "Europe/Oslo"})
    (schedule,) = (each for each in build_definitions(workspace.folder).schedules if "faucet_" not in each.name)
    assert (schedule.name, schedule.cron_schedule, schedule.execution_timezone, schedule.default_status.value) == (
        ("p_schedule", "0 6 * * *", "Europe/Oslo", "RUNNING")
    )


@pytest.mark.parametrize(
    ("mode", "asset", "statuses"),
    [
        ("replace", None, ["RUNNING"]),
        ("replace", {"paused": True}, ["STOPPED"]),
        ("replace", {"rerun_on": []}, []),
        ("append", None, ["STOPPED"]),
        ("append", {"rerun_on": ["input"]}, ["RUNNING"]),
    ],
)
def test_a_sensor_runs_unasked_unless_it_could_append_twice(workspace, mode, asset, statuses):
    workspace.define(sink=end("jsonl", path="out.jsonl", write_mode=mode), dlq=None, asset=asset)
    assert [sensor.default_status.value for sensor in build_definitions(workspace.folder).sensors] == statuses


@pytest.mark.parametrize(("secs", "window"), [(3600, timedelta(hours=1)), (5, timedelta(seconds=60))])
def test_staleness_is_the_fail_window_of_the_target_alone(workspace, secs, window):
    specs = governed_asset(workspace.define(sla={"max_staleness_secs": secs})).specs_by_key
    assert specs[dg.AssetKey("p")].freshness_policy.fail_window.to_timedelta() == window
    assert specs[dg.AssetKey("p_quarantine")].freshness_policy is None


def test_every_quality_check_contract_field_and_row_sla_is_a_check_on_the_target(workspace):
    path = workspace.define(
        quality=quality("net amount", {"gte": 0}),
        contract={"version": 1, "fields": [{"name": "id", "type": "integer"}]},
        sla={"min_rows_per_run": 1, "volume": True},
    )
    assert sorted(key.to_user_string() for key in governed_asset(path).check_keys) == [
        "p:contract_id",
        "p:net_amount_gte",
        "p:sla_min_rows",
        "p:sla_volume",
    ]


TABLE = end("duckdb", path="db.duckdb", table="t", write_mode="replace")


@pytest.mark.parametrize(
    ("sink", "source", "upstream"),
    [
        ("mid/a.parquet", "mid/../mid/a.parquet", "a"),
        ("mid/a.parquet", "mid/*.parquet", "a"),
        ("mid/a.parquet", end("parquet", path="mid"), "a"),
        ("mid/a.parquet", "dlq.jsonl", "a_quarantine"),
        ("mid/a.parquet", "mid/b.parquet", "inputs/b_parquet"),
        (TABLE, end("duckdb", path="db.duckdb", table="t"), "a"),
        (TABLE, end("duckdb", path="db.duckdb", query="select id from main.T where id > 1"), "a"),
        (TABLE, end("duckdb", path="db.duckdb", table="other"), "inputs/b_duckdb"),
    ],
)
def test_a_pipeline_that_reads_what_another_writes_is_its_downstream(workspace, sink, source, upstream):
    workspace.define(name="a", sink=sink)
    workspace.define(source, "b.jsonl", None, name="b")
    assert parents(build_definitions(workspace.folder))["b"] == [upstream]


def test_a_cycle_is_refused_with_its_file(workspace):
    workspace.define("a.jsonl", "b.jsonl", None, name="a")
    workspace.define("b.jsonl", "a.jsonl", None, name="b")
    with pytest.raises(ConfigError, match=r"a\.yaml.*upstream of itself: a -> b -> a"):
        build_definitions(workspace.folder)


@pytest.mark.parametrize(
    ("key", "clash"), [("a", "is taken by"), ("a_quarantine", "is taken by"), ("a-quarantine", "like")]
)
def test_two_pipelines_cannot_share_a_key(workspace, key, clash):
    workspace.define(name="a")
    workspace.define(sink="b.jsonl", dlq=None, name="b", asset={"key": key})
    with pytest.raises(ConfigError, match=rf"b\.yaml.*{clash}.*a\.yaml"):
        build_definitions(workspace.folder)


def test_loading_needs_no_secret_and_no_input_and_writes_nothing(workspace, monkeypatch):
    monkeypatch.delenv("MASK_KEY")
    workspace.define(
        end("duckdb", path="${env:UNSET_DATABASE}", table="people"),
        masking=masks(email="hash"),
        lineage={"transport": {"type": "http", "url": "${file:no-such-file}"}},
    )
    before = sorted(workspace.folder.rglob("*"))
    definitions = build_definitions(workspace.folder)
    dg.Definitions.validate_loadable(definitions)
    assert definitions.resolve_asset_graph().get(dg.AssetKey("p")).description == (
        "The good rows of `people in ${env:UNSET_DATABASE}`, in `out.jsonl`."
    )
    assert sorted(workspace.folder.rglob("*")) == before


def test_a_reference_that_is_set_still_shows_as_written(workspace, monkeypatch):
    monkeypatch.setenv("FOLDER", "hunter2")
    workspace.define("${env:FOLDER}/in.csv")
    specs = repr(build_definitions(workspace.folder).resolve_all_asset_specs())
    assert "${env:FOLDER}/in.csv" in specs
    assert "hunter2" not in specs


def test_pipelines_run_in_order_between_a_users_own_assets(workspace, deployment):
    @dg.asset
    def export() -> None:
        workspace.write("in.csv", "id\n1\n2\n3\n")

    @dg.asset(deps=["a"])
    def total():
        return dg.MaterializeResult(metadata={"sum": sum(workspace.values("id"))})

    workspace.define(sink="mid.parquet", name="z", asset={"deps": ["export"]}, quality=quality("id", {"lte": 2}))
    workspace.define("mid.parquet", dlq=None, name="a")
    assert deployment.materialize(own=[export, total]).success
    assert deployment.materialized("total") == {"sum": 3}


def test_a_governed_asset_runs_with_dagsters_own_materialize(workspace):
    workspace.write("in.csv", "id\n1\n")
    result = dg.materialize([governed_asset(workspace.define())])
    assert [event.asset_key.path for event in result.get_asset_materialization_events()] == [["p"], ["p_quarantine"]]
