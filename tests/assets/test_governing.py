from types import ModuleType

import dagster as dg
import polars as pl
import pyarrow as pa
import pytest

from faucet_dagster import (
    ConfigError,
    Estate,
    blocks as b,
    build_definitions,
    governed,
    guarded,
    inspect_dlq,
    pipeline_of,
    replay_dlq,
    run_pipeline,
)
from faucet_dagster.ledger.tables.runs import RunRow
from tests.assets.deployment import failure

ROWS = {"id": [1, 2], "email": ["ada@example.com", "bob@example.com"], "amount": [5, -1]}
GOOD = {"id": [1], "email": ["***"], "amount": [5]}


class MemoryIOManager(dg.IOManager):
    def __init__(self, **stored):
        self.stored = stored

    def handle_output(self, context, value):
        self.stored[context.asset_key.to_user_string()] = value

    def load_input(self, context):
        return self.stored[context.asset_key.to_user_string()]


@pytest.fixture
def guard(workspace):
    def decorator(floor=0, on_failure="quarantine", **options):
        return governed(
            folder=workspace.folder,
            dlq=b.JsonlSink(path="dlq.jsonl"),
            masking=b.Masking(rules=[b.MaskRule(field="email", action="redact")]),
            quality=b.Quality(checks=[b.Check(field="amount", rule={"gte": floor}, on_failure=on_failure)]),
            **options,
        )

    return decorator


@pytest.fixture
def io():
    return MemoryIOManager()


@pytest.fixture
def run(deployment, io, workspace):
    def materialize(*assets, resources=(), **options):
        resources = {"io_manager": io, **dict(resources)}
        result = dg.materialize(
            assets, instance=deployment.instance, resources=resources, raise_on_error=False, **options
        )
        workspace.printed += map(repr, deployment.instance.all_logs(result.run_id))
        return result

    return materialize


def test_with_no_sink_the_io_manager_gets_only_the_good_rows_masked(guard, run, io, deployment, workspace):
    @guard(metadata={"tier": 1})
    def orders() -> pl.DataFrame:
        """What was sold."""
        return pl.DataFrame(ROWS)

    @dg.asset
    def total(orders: pl.DataFrame):
        return orders["amount"].sum()

    assert run(orders, total).success
    assert list(io.stored) == ["orders", "total"]
    assert (io.stored["orders"].to_dict(as_series=False), io.stored["total"]) == (GOOD, 5)
    assert orders.get_asset_spec(dg.AssetKey("orders")).description == "What was sold."
    assert deployment.materialized("orders_quarantine")["open"] == 1
    assert deployment.verdict("amount_gte", "orders")[:2] == (False, "WARN")
    (row,) = Estate.around(workspace.folder).ledger.rows(RunRow)
    assert (row.pipeline, row.rows_written, row.rows_quarantined) == ("orders", 1, 1)
    assert workspace.leaks(*ROWS["email"]) == []


def test_with_a_sink_no_io_manager_gets_anything_and_the_quarantine_replays(guard, run, io, workspace):
    def orders():
        return pa.table(ROWS)

    sink = b.JsonlSink(path="out.jsonl")
    assert run(guard(sink=sink)(orders)).success
    assert (io.stored, workspace.values("id")) == ({}, [1])
    assert replay_dlq(pipeline_of(guard(floor=-5, sink=sink)(orders))).written == 1
    assert workspace.values("id") == [1, 2]


def test_it_takes_inputs_context_resources_and_config(guard, run, io, deployment):
    class Rate(dg.ConfigurableResource):
        times: int

    class Extra(dg.Config):
        plus: int

    @guard(key="shop/orders", ins={"rows": dg.AssetIn("raw")}, deps=["other"])
    def orders(context: dg.AssetExecutionContext, rows, rate: Rate, config: Extra):
        frame = pa.table(rows | {"amount": [each * rate.times + config.plus for each in rows["amount"]]})
        return dg.MaterializeResult(value=frame, metadata={"by": context.op_def.name})

    io.stored["raw"] = ROWS
    config = {"ops": {"shop__orders": {"config": {"plus": 1}}}}
    assert run(orders, dg.AssetSpec("raw"), resources={"rate": Rate(times=10)}, run_config=config).success
    assert io.stored["shop/orders"].to_pydict() == GOOD | {"amount": [51]}
    assert deployment.materialized("shop/orders")["by"] == "shop__orders"
    assert orders.asset_deps[dg.AssetKey(["shop", "orders"])] == {dg.AssetKey("raw"), dg.AssetKey("other")}


@pytest.mark.slow
def test_a_partition_replaces_only_its_own_rows(guard, run, workspace):
    sink = b.DuckDBSink(path="out.duckdb", table="orders", write_mode="replace")

    @guard(sink=sink, partitions_def=dg.DailyPartitionsDefinition("2024-01-01"), partition_column="day")
    def orders(context):
        return pl.DataFrame(ROWS).with_columns(day=pl.lit(context.partition_key).str.to_date())

    for day in ("2024-01-01", "2024-01-02", "2024-01-01"):
        assert run(orders, partition_key=day).success
    assert workspace.duckdb("select day::text, id from orders order by 1") == [("2024-01-01", 1), ("2024-01-02", 1)]


@pytest.mark.parametrize(
    ("partitions", "key"),
    [
        (dg.StaticPartitionsDefinition(["eu", "us"]), "us"),
        (dg.WeeklyPartitionsDefinition("2024-01-03", day_offset=1, timezone="Europe/Oslo"), "2024-01-08"),
        (dg.MonthlyPartitionsDefinition("2024-01-15"), "2024-02-01"),
        (dg.HourlyPartitionsDefinition("2024-01-01-06:00"), "2024-01-01-07:00"),
    ],
)
@pytest.mark.slow
def test_partitions_need_no_sink(guard, run, io, partitions, key):
    assert run(guard(key="p", partitions_def=partitions)(lambda: pa.table(ROWS)), partition_key=key).success
    assert io.stored["p"].to_pydict() == GOOD


def test_an_abort_hands_nothing_on(guard, run, io, deployment):
    assert not run(guard(key="p", on_failure="abort")(lambda: pa.table(ROWS))).success
    assert (io.stored, deployment.verdict("amount_gte")[:2]) == ({}, (False, "ERROR"))


def test_a_column_that_a_frame_lacks_is_drift(guard, run, deployment):
    frames = [pa.table(ROWS), pa.table(ROWS).drop_columns("id")]
    asset = guard(key="p")(lambda: frames.pop(0))
    assert run(asset).success and run(asset).success
    assert [(each["kind"], each["field"]) for each in deployment.materialized()["drift"]] == [("dropped", "id")]


@pytest.mark.slow
def test_an_empty_frame_keeps_its_columns_and_no_old_row(guard, run, io):
    frames = [pl.DataFrame(ROWS).clear(), pl.DataFrame(ROWS), pl.DataFrame(ROWS).clear()]
    asset = guard(key="p")(lambda: frames.pop(0))
    for shape in [(0, 3), (1, 3), (0, 3)]:
        assert run(asset).success
        assert io.stored["p"].shape == shape


@pytest.mark.slow
def test_frames_may_be_yielded_or_lazy(guard, run, io):
    @guard()
    def pages():
        yield pa.table(ROWS)
        yield pl.DataFrame(ROWS)

    assert run(pages, guard(key="lazy")(lambda: pl.LazyFrame(ROWS))).success
    assert (io.stored["pages"]["id"].to_pylist(), io.stored["lazy"].to_dict(as_series=False)) == ([1, 1], GOOD)


@pytest.mark.parametrize("dtype", [object, "str"])
def test_a_pandas_frame_comes_back_as_one(guard, run, io, dtype):
    pd = pytest.importorskip("pandas")
    assert run(guard(key="p")(lambda: pd.DataFrame(ROWS).astype({"email": dtype}).set_index("id"))).success
    assert io.stored["p"].to_dict("list") == GOOD


def test_an_error_of_the_function_quotes_no_value_and_leaves_no_check_planned(guard, run, workspace, deployment):
    result = run(guard(key="p")(lambda: pl.DataFrame(ROWS).cast({"email": pl.Int64})))
    assert failure(result).startswith("p raised InvalidOperationError at test_governing.py:")
    assert deployment.verdict("amount_gte") == (False, "WARN", "Not judged: the run stopped first.")
    assert workspace.leaks(*ROWS["email"]) == []


@pytest.mark.slow
@pytest.mark.parametrize("own", [dg.Failure("no number"), dg.RetryRequested(max_retries=0)])
def test_the_error_behind_a_failure_of_ones_own_quotes_no_value(guard, run, deployment, own):
    def frame():
        try:
            return int(ROWS["email"][0])
        except ValueError as error:
            raise own from error

    stored = repr(deployment.instance.all_logs(run(guard(key="p")(frame)).run_id))
    assert ("p raised ValueError at test_governing.py" in stored, "ada@example.com" in stored) == (True, False)


@pytest.mark.slow
def test_a_results_tags_and_data_version_are_kept(guard, run):
    own = dg.MaterializeResult(value=pa.table(ROWS), tags={"batch": "b7"}, data_version=dg.DataVersion("v7"))
    tags = run(guard(key="p")(lambda: own)).get_asset_materialization_events()[0].materialization.tags
    assert (tags["batch"], tags["dagster/data_version"]) == ("b7", "v7")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: None, "gives a value of type NoneType"),
        (lambda: iter([dg.MaterializeResult(value=pa.table(ROWS))]), "gives a value of type MaterializeResult"),
        (lambda: (pa.table(ROWS), dg.AssetCheckResult(passed=True)), "gives a value of type AssetCheckResult"),
        (lambda: dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=False)]), "cannot give check_results"),
    ],
)
@pytest.mark.slow
def test_what_is_no_frame_fails_the_run(guard, run, function, message):
    assert message in failure(run(guard(key="p")(function)))


@pytest.mark.slow
def test_to_the_function_its_context_is_that_of_one_asset(guard, run, deployment):
    @guard()
    def p(context):
        context.add_output_metadata({"key": context.asset_key.to_user_string()})
        context.add_asset_metadata({"batch": 7})
        return pa.table(ROWS)

    assert run(p, selection=dg.AssetSelection.checks_for_assets("p")).success
    assert run(p).success
    assert (deployment.materialized()["key"], deployment.materialized()["batch"]) == ("p", 7)


@pytest.mark.slow
def test_an_async_function_gives_what_a_plain_one_would(guard, run, io, deployment):
    @guard()
    async def p():
        return dg.MaterializeResult(value=pl.DataFrame(ROWS), metadata={"batch": 7})

    assert run(p).success
    assert (io.stored["p"].to_dict(as_series=False), deployment.materialized()["batch"]) == (GOOD, 7)


def test_a_key_that_was_changed_afterwards_loads_nothing(guard, run, workspace):
    module = ModuleType("loads")
    module.p = guard(key="p", sink=b.JsonlSink(path="out.jsonl"))(lambda: pa.table(ROWS))
    result = run(*dg.load_assets_from_modules([module], key_prefix="shop"))
    assert (failure(result).startswith("The key p was changed"), workspace.records()) == (True, [])


def test_checks_alone_store_nothing(guard, run, io, deployment, workspace):
    asset = guard(key="p")(lambda: pa.table(ROWS))
    assert run(asset, selection=dg.AssetSelection.checks_for_assets("p")).success
    assert (deployment.verdict("amount_gte")[0], io.stored, workspace.envelopes()) == (False, {}, [])


@pytest.mark.slow
def test_with_no_sink_no_good_row_can_go_astray(guard, run):
    asset = guard(key="p")(lambda: pa.table(ROWS))
    assert "Select p too" in failure(run(asset, selection="p_quarantine"))
    assert run(asset, selection="p").success
    with pytest.raises(ConfigError, match="no sink to replay into"):
        replay_dlq(pipeline_of(asset))
    assert "Materialize the asset" in run_pipeline(pipeline_of(asset)).stop.message
    assert inspect_dlq(pipeline_of(asset)).open == 1


def test_definitions_give_it_a_replay_job_and_link_the_files_below(guard, workspace):
    workspace.define(source="out.jsonl", sink="copy.jsonl", dlq=None, name="copy")
    own = [guard(key="p", sink=b.JsonlSink(path="out.jsonl"))(lambda: None), guard(key="q")(lambda: None)]
    definitions = build_definitions(workspace.folder, own)
    keys = {key.to_user_string(): key for key in definitions.resolve_all_asset_keys()}
    assert sorted(keys) == ["copy", "p", "p_quarantine", "q", "q_quarantine"]
    assert definitions.resolve_asset_graph().get(keys["copy"]).parent_keys == {keys["p"]}
    assert [job.name for job in definitions.jobs] == ["p_replay"]


@pytest.mark.slow
def test_its_bad_rows_hold_a_guarded_consumer(guard, run, io, workspace):
    workspace.write("faucet.yaml", "")

    @guarded(workspace.folder)
    @dg.asset
    def total(orders):
        return 1

    assert run(guard(key="orders", on_failure="warn")(lambda: pa.table(ROWS)), total).success
    assert list(io.stored) == ["orders"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sink": b.JsonlSink(path="o.jsonl"), "io_manager_key": "io"}, "with a sink, no IO manager is used"),
        ({"partition_column": "day"}, "partition_column goes with partitions_def"),
        ({"partitions_def": dg.DynamicPartitionsDefinition(name="d")}, "these partitions cannot be governed"),
        ({"partitions_def": dg.DailyPartitionsDefinition("2024-01-01", hour_offset=6)}, "cannot be governed"),
    ],
)
def test_mistakes_are_refused_with_their_line(guard, options, message):
    with pytest.raises(ConfigError, match=rf"test_governing.py:\d+: .*{message}"):
        guard(key="p", **options)(lambda: None)
