import dagster as dg
import pytest

from tests.assets.deployment import failure, plain
from tests.workspace import KEY, end, masks, quality

PEOPLE = (
    "id,Mail,age,plan\n"
    "1,ann@example.com,30,free\n"
    "2,bob@example.com,200,free\n"
    "3,cyd@example.com,15,pro\n"
    "4,dee@example.com,40,gold\n"
    "5,eve@example.com,50,test\n"
)


@pytest.fixture
def people(workspace):
    workspace.write("in.csv", PEOPLE)
    workspace.define(
        transforms=[{"rename": {"Mail": "email"}}, {"filter": "plan <> 'test'"}],
        masking=masks(email="redact"),
        quality={
            "checks": [
                {"field": "age", "rule": {"lte": 120}, "on_failure": "quarantine"},
                {"field": "age", "rule": {"gte": 18}, "on_failure": "warn", "threshold": 0.7},
                {"field": "id", "rule": "unique", "on_failure": "abort"},
            ]
        },
        contract={
            "version": 3,
            "on_breach": "quarantine",
            "fields": [{"name": "plan", "type": "string", "enum": ["free", "pro"]}],
        },
        sla={"min_rows_per_run": 3, "max_staleness_secs": 3600},
    )


def test_checks_have_their_counts_their_severity_and_the_materialization_that_they_judged(people, deployment):
    result = deployment.materialize()
    assert result.success
    assert {name: deployment.verdict(name) for name in ("age_lte", "age_gte", "id_unique", "contract_plan")} == {
        "age_lte": (False, "WARN", "1 of 4 rows failed."),
        "age_gte": (True, "WARN", "1 of 4 rows failed, which the threshold allows."),
        "id_unique": (True, "ERROR", "0 of 4 rows failed."),
        "contract_plan": (False, "WARN", "1 of 4 rows failed."),
    }
    assert plain(deployment.check("age_lte").metadata) == {
        "evaluated": 4,
        "failed": 1,
        "first_failures": "1",
        "threshold": 1.0,
        "on_failure": "quarantine",
        "dimension": "validity",
    }
    assert deployment.verdict("sla_min_rows") == (False, "WARN", "2 rows written (at least 3).")
    assert deployment.check("age_lte").target_materialization_data.run_id == result.run_id


def test_the_target_has_the_row_balance_and_what_the_guardrails_did(people, workspace, deployment):
    deployment.materialize()
    metadata = deployment.materialized()
    assert {label: count for label, count in metadata.items() if "row" in label} == {
        "dagster/row_count": 2,
        "rows_read": 5,
        "rows_written": 2,
        "rows_quarantined": 2,
        "rows_filtered": 1,
        "rows_suppressed": 0,
        "rows_deduplicated": 0,
    }
    assert metadata["masked"] == [{"field": "email", "action": "redact", "values": 4}]
    assert metadata["sla"] == [
        {"sla": "staleness", "met": True, "result": "the first good run"},
        {"sla": "min_rows", "met": False, "result": "2 rows written (at least 3)"},
    ]
    assert (metadata["contract_version"], metadata["drift_count"]) == ("3", 0)
    assert metadata["pipeline_run_id"] == workspace.envelopes()[0]["run_id"]


def lineage(metadata):
    columns = metadata["dagster/column_lineage"].deps_by_column
    return {name: [f"{d.asset_key.to_user_string()}.{d.column_name}" for d in deps] for name, deps in columns.items()}


def test_the_target_has_its_columns_and_where_each_comes_from(people, deployment):
    deployment.materialize()
    metadata = deployment.materialized()
    assert [(each.name, each.type, each.description) for each in metadata["dagster/column_schema"].columns] == [
        ("id", "integer", None),
        ("email", "string", "Masked: redact"),
        ("age", "integer", None),
        ("plan", "string", None),
    ]
    assert lineage(metadata) == {
        "id": ["inputs/p_csv.id"],
        "email": ["inputs/p_csv.Mail"],
        "age": ["inputs/p_csv.age"],
        "plan": ["inputs/p_csv.plan"],
    }


def test_column_lineage_leads_to_the_pipeline_upstream_also_through_a_glob(workspace, deployment):
    workspace.write("in.csv", "id,age\n1,30\n")
    workspace.define(dlq=None)
    workspace.define("ou*.jsonl", "c.jsonl", None, name="c", transforms=[{"select": ["id"]}])
    workspace.define("out.jsonl", "b.jsonl", None, name="b", transforms=[{"sql": "select id + age as n from page"}])
    deployment.materialize()
    assert lineage(deployment.materialized("b")) == {"n": ["p.age", "p.id"]}
    assert lineage(deployment.materialized("c")) == {"id": ["p.id"]}


def test_column_lineage_does_not_take_a_declared_dep_for_the_input(workspace, deployment):
    workspace.write("in.csv", "id\n1\n")
    workspace.define(asset={"deps": ["export"]})
    deployment.materialize()
    assert lineage(deployment.materialized()) == {"id": ["inputs/p_csv.id"]}


def test_column_lineage_puts_no_joined_table_down_to_another_pipeline(workspace, deployment):
    workspace.write("in.csv", "id\n1\n")
    workspace.duckdb("create table own as select 1 as id, 7 as rate")
    workspace.define(sink=end("duckdb", path="out.duckdb", table="t", write_mode="replace"))
    query = "select t.id, own.rate from t join own on t.id = own.id"
    workspace.define(end("duckdb", path="out.duckdb", query=query), "b.jsonl", None, name="b")
    deployment.materialize()
    assert lineage(deployment.materialized("b")) == {"id": ["p.id"], "rate": ["inputs/b_duckdb.rate"]}


def test_the_quarantine_has_counts_by_reason_and_a_masked_preview(people, deployment):
    deployment.materialize()
    metadata = deployment.materialized("p_quarantine")
    assert (metadata["dagster/row_count"], metadata["reason_quality"], metadata["reason_contract"]) == (2, 1, 1)
    assert metadata["preview"] == [
        {
            "record": 1,
            "reason": "quality",
            "failed": "age_lte",
            "payload": '{"id": 2, "email": "***", "age": 200, "plan": "free"}',
        },
        {
            "record": 3,
            "reason": "contract",
            "failed": "contract_plan",
            "payload": '{"id": 4, "email": "***", "age": 40, "plan": "gold"}',
        },
    ]


def test_the_preview_is_ten_rows_each_cut_short(workspace, deployment):
    workspace.write("in.csv", "id,note\n" + f"1,{'x' * 900}\n" * 12)
    workspace.define(quality=quality("id", "unique"))
    deployment.materialize()
    assert [len(row["payload"]) for row in deployment.materialized("p_quarantine")["preview"]] == [501] * 10


def test_the_preview_shortens_hashes_and_says_why_where_no_check_failed(workspace, deployment):
    workspace.write("in.csv", "name,age\nabc,1\n")
    workspace.define(masking={"rules": [{"field": "name", "action": "hash"}]})
    workspace.run()
    workspace.write("in.csv", "name,age\nabc,1\nabc,old\n")
    deployment.materialize()
    (row,) = deployment.materialized("p_quarantine")["preview"]
    assert row["failed"] == "'age' is not of its accepted type, integer"
    assert row["payload"] == '{"name": "ba7816bf8f01…", "age": "old"}'


def test_drift_is_metadata(workspace, deployment):
    workspace.write("in.csv", "id\n1\n")
    workspace.define()
    workspace.run()
    workspace.write("in.csv", "id,size\n1,4\n")
    deployment.materialize()
    assert deployment.materialized()["drift"] == [
        {"kind": "added", "field": "size", "safe": True, "change": "'size' was added"}
    ]


def test_volume_passes_while_it_warms_up_and_then_fails_on_a_break(workspace, deployment):
    workspace.write("in.csv", "id\n1\n2\n")
    workspace.define(sla={"volume": {"min_history": 2}})
    deployment.materialize()
    assert deployment.verdict("sla_volume") == (
        (True, "WARN", "No baseline applies: it is warming up, or this was a full refresh.")
    )
    workspace.run()
    workspace.write("in.csv", "id\n1\n2\n3\n")
    assert deployment.materialize().success
    assert deployment.verdict("sla_volume") == (False, "WARN", "3 rows written (usually 2 to 2).")


def test_an_abort_records_checks_and_drift_and_materializes_nothing(people, workspace, deployment):
    @dg.asset(deps=["p"])
    def report(): ...

    workspace.run()
    workspace.write("in.csv", "id,Mail,age,plan,size\n1,a@example.com,30,free,1\n1,b@example.com,200,pro,2\n")
    result = deployment.materialize(own=[report])
    assert "id_unique" in failure(result)
    assert [deployment.materialized(key) for key in ("p", "p_quarantine", "report")] == [None, None, None]
    assert deployment.verdict("id_unique") == (
        False,
        "ERROR",
        "1 of 2 rows failed. The run stopped, and loaded nothing.",
    )
    assert deployment.verdict("age_lte") == (False, "WARN", "1 of 2 rows failed. The run stopped, and loaded nothing.")
    assert deployment.verdict("sla_min_rows") == (False, "WARN", "Not judged: the run stopped first.")
    observed = deployment.observed()
    assert (observed["status"], observed["rows_rolled_back"]) == ("aborted", 2)
    assert [drift["change"] for drift in observed["drift"]] == ["'size' was added"]
    assert workspace.values("id") == [1, 3]


def test_an_abort_on_drift_passes_no_check_that_it_never_reached(workspace, deployment):
    workspace.write("in.csv", "id,size\n1,4\n")
    workspace.define(drift={"on_drift": "fail"}, quality=quality("id", "not_null", "abort"))
    workspace.run()
    workspace.write("in.csv", "id\n1\n")
    assert "'size' was dropped" in failure(deployment.materialize())
    assert deployment.verdict("id_not_null") == (False, "WARN", "Not judged: the run stopped first.")
    assert deployment.observed()["drift_count"] == 1


def test_a_check_that_saw_no_rows_says_so(workspace, deployment):
    workspace.write("in.csv", "id\n")
    workspace.define(quality=quality("id", "not_null"))
    deployment.materialize()
    assert deployment.verdict("id_not_null") == (True, "WARN", "Saw no rows.")


def test_a_rule_on_the_whole_run_blames_no_row(workspace, deployment):
    workspace.write("in.csv", "id\n1\n2\n")
    workspace.define(quality={"checks": [{"rule": {"min_rows": 3}, "on_failure": "warn"}]})
    deployment.materialize()
    assert deployment.verdict("min_rows") == (False, "WARN", "2 rows.")


def test_an_unset_secret_fails_the_step_by_name(people, deployment, monkeypatch):
    monkeypatch.delenv("MASK_KEY")
    assert "the variable MASK_KEY is unset" in failure(deployment.materialize())
    assert deployment.verdict("age_lte") == (False, "WARN", "Not judged: the run stopped first.")


def test_damaged_state_fails_the_step_with_its_cure_and_leaves_no_check_planned(people, workspace, deployment):
    workspace.write(".faucet/pipelines/p/state.json", "{")
    assert "state.json is damaged" in failure(deployment.materialize())
    assert deployment.verdict("age_lte") == (False, "WARN", "Not judged: the run stopped first.")


@pytest.mark.parametrize(("content", "retries"), [(None, 1), (PEOPLE + "1,x@example.com,30,free\n", 0)])
def test_a_retry_policy_repeats_a_missing_file_and_not_an_abort(people, workspace, deployment, content, retries):
    workspace.write("in.csv", content) if content else (workspace.folder / "in.csv").unlink()
    result = deployment.materialize(retry=dg.RetryPolicy(max_retries=1))
    assert (result.success, result.retry_attempts_for_node("faucet_p")) == (False, retries)
    tags = deployment.instance.get_run_by_id(result.run_id).tags
    assert tags.get("dagster/retry_on_asset_or_op_failure") == (None if retries else "false")


@pytest.mark.parametrize(
    "selection",
    [dg.AssetSelection.assets("p"), dg.AssetSelection.assets("p_quarantine"), dg.AssetSelection.all().without_checks()],
)
def test_any_selection_of_assets_records_both_and_their_checks(people, deployment, selection):
    assert deployment.materialize(selection).success
    assert [deployment.materialized(key)["dagster/row_count"] for key in ("p", "p_quarantine")] == [2, 2]
    assert deployment.verdict("age_lte") == (False, "WARN", "1 of 4 rows failed.")


def test_checks_alone_judge_the_input_and_change_nothing(people, workspace, deployment):
    workspace.write("in.csv", PEOPLE + "1,x@example.com,30,free\n")
    result = deployment.materialize(dg.AssetSelection.checks(dg.AssetCheckKey(dg.AssetKey("p"), "id_unique")))
    assert (result.success, len(result.get_asset_check_evaluations())) == (True, 1)
    assert deployment.verdict("id_unique") == (
        False,
        "ERROR",
        "1 of 5 rows failed. Judged on the input, with nothing loaded.",
    )
    assert deployment.materialized() is None
    assert not (workspace.folder / ".faucet").exists()


def test_the_run_config_asks_for_a_full_refresh(workspace, deployment):
    workspace.write("in.csv", "id\n1\n")
    workspace.define(sink=end("jsonl", path="out.jsonl", write_mode="append"), asset={"key": "shop/new-orders"})
    workspace.run()
    deployment.materialize(run_config={"ops": {"faucet_shop__new_orders": {"config": {"full_refresh": True}}}})
    assert deployment.materialized("shop/new-orders")["dagster/row_count"] == 1
    assert workspace.values("id") == [1]


def test_a_runs_warnings_are_in_its_log(workspace, deployment):
    workspace.write("in.csv", "id\n1\n")
    workspace.define(masking={"rules": [{"field": "id", "action": "hash"}]})
    logs = deployment.instance.all_logs(deployment.materialize().run_id)
    assert ["there is no key" in entry.user_message for entry in logs if entry.level == 30] == [True]


@pytest.mark.slow
def test_no_event_or_log_holds_a_masked_value_a_key_or_a_password(workspace, stored_deployment, monkeypatch, capfd):
    deployment = stored_deployment
    monkeypatch.setenv("PASSWORD", "hunter2-password")
    blocks = {
        "transforms": [{"derive": {"twice": "cast(pin as integer) * 2"}}],
        "masking": masks({"detect": "email", "action": "redact"}, name="hash", pin="redact"),
        "quality": {
            "checks": [
                {"field": "name", "rule": {"max_length": 9}, "before_masking": True, "on_failure": "quarantine"},
                {"field": "id", "rule": "unique", "on_failure": "abort"},
            ]
        },
    }
    workspace.define(lineage={"transport": {"type": "file", "log_file_path": "in.csv/${env:PASSWORD}"}}, **blocks)
    rows = "1,Zebulon,7301942,to zeb@hidden.example\n2,Zebulon Longname,7301942,\n3,Zebulon,Zebulon,\n"
    header = "id,name,pin,note\n"
    outcomes = []
    for content in (rows, header + rows + "4,Zebulon,1,a,Zebulon\n", header + rows * 2, rows):
        workspace.write("in.csv", content)
        outcomes.append(deployment.materialize().success)
    assert outcomes == [False, True, False, False]
    assert deployment.materialized("p_quarantine")["dagster/row_count"] == 3

    workspace.define("${env:PASSWORD}/in.csv", **blocks)
    assert "${env:PASSWORD}" in failure(deployment.materialize())

    workspace.printed += capfd.readouterr()
    assert workspace.leaks("Zebulon", "7301942", "zeb@hidden", KEY) == []
    # A reference in a path is resolved in the names of lineage's datasets, and so in the ledger.
    assert [place for _, place in workspace.leaks("hunter2") if not place.startswith(".faucet/spool")] == []
    assert any(place.startswith("dagster_home") for _, place in workspace.leaks("name_max_length"))


@pytest.mark.slow
def test_a_secret_that_its_setting_refuses_is_not_stored_with_the_error(workspace, stored_deployment, monkeypatch):
    workspace.write("in.csv", "id\n1\n")
    workspace.define(lineage={"transport": {"type": "file", "log_file_path": "x", "append": "${env:PASSWORD}"}})
    job = stored_deployment.definitions().resolve_implicit_global_asset_job_def()
    monkeypatch.setenv("PASSWORD", "hunter2-password")
    result = job.execute_in_process(instance=stored_deployment.instance, raise_on_error=False)
    assert workspace.leaks("hunter2") == []
    assert "it must be true or false" in failure(result)
