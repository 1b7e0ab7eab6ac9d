import json
import os
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from faucet_dagster import ConfigError, Estate, import_lineage, load_pipelines
from faucet_dagster.adoption.plan.planning import plan_pipeline
from faucet_dagster.adoption.plan.showing import format_plan
from faucet_dagster.cli import app
from tests.adoption.plan.edits import ROWS, changes, failing, planned, ran
from tests.connectors.targets import Target
from tests.project.odcs.contracts import prop, write_odcs
from tests.workspace import COMMAND, KEY, end, masks, quality

LOOSE, STRICT = (quality("total", {"lte": bound}) for bound in (500, 10))
HASHED = masks(email="hash")


def command(workspace, *options):
    return CliRunner().invoke(app, ["plan", str(workspace.folder / "p.yaml"), *options])


def commit(workspace):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "--", "*.yaml"], ["commit", "-qm", "Add"]):
        subprocess.run([*git, *arguments], cwd=workspace.folder, check=True)


def test_each_checks_failures_stand_beside_those_of_the_last_run(workspace):
    ran(workspace, quality={"checks": [*LOOSE["checks"], *quality("id", "unique")["checks"]]})
    plan = planned(workspace, quality={"checks": [*STRICT["checks"], *quality("note", {"ne": "beta"})["checks"]]})
    found = {"total_lte": ("changed", 1, 2), "note_ne": ("added", None, 1), "id_unique": ("removed", 0, None)}
    assert (failing(plan), plan.rows_before.written, plan.rows_after.written, plan.breaking) == (found, 2, 1, False)


@pytest.mark.parametrize("system", ["sqlite", pytest.param("duckdb", marks=pytest.mark.slow)])
def test_it_changes_no_file_and_neither_shows_nor_keeps_a_value(workspace, system):
    blocks = {"sink": end(system, path=f"shop.{system}", table="orders", write_mode="merge", key="id")}
    ran(workspace, **blocks, masking=HASHED, quality=quality("note", {"not_in": ["a-constant"]}))
    import_lineage(Estate.around(workspace.folder), [workspace.write("m.sql", "create view m as select * from orders")])
    shutil.rmtree(workspace.folder / ".faucet/cache")
    state = (workspace.folder / ".faucet/pipelines/p/state.json").read_text()
    workspace.write("in.csv", "id,email,total,note,new\n4,dee@example.com,99,delta,epsilon\n")
    workspace.define(**blocks, quality=quality("total", {"lte": 10}, "abort"))
    before = workspace.snapshot(), sorted(workspace.folder.rglob("*"))
    plan = plan_pipeline(workspace.pipeline())
    assert (workspace.snapshot(), sorted(workspace.folder.rglob("*"))) == before
    assert (plan.next_run.outcome, [each.consumer for each in plan.reached]) == ("aborts", ["m"])
    shown = state + format_plan(plan) + format_plan(plan, markdown=True) + str(plan.to_dict())
    assert [value for value in ("example.com", "alpha", "delta", "epsilon", "a-constant", KEY) if value in shown] == []


def test_a_pipeline_that_never_ran_is_all_new_and_gets_no_home(workspace):
    workspace.write("in.csv", ROWS)
    plan = planned(workspace, quality=STRICT, masking=HASHED)
    assert (plan.against, plan.breaking, failing(plan)) == (None, False, {"total_lte": ("added", None, 2)})
    assert [subject for _, subject, _ in changes(plan, "columns")] == ["id", "email", "total", "note"]
    assert not (workspace.folder / ".faucet").exists()


def test_an_edit_that_a_run_would_refuse_still_has_its_rows_judged(workspace):
    ran(workspace, contract={"version": 1, "fields": [{"name": "total"}]})
    plan = planned(workspace, contract={"version": 1, "fields": [{"name": "total", "max": 10}]})
    assert (plan.next_run.outcome, failing(plan), plan.gaps) == ("refused", {"contract_total": ("changed", 0, 2)}, ())
    assert "Raise the version" in plan.next_run.error


def test_drift_that_would_abort_the_run_does_not_hide_the_counts(workspace):
    ran(workspace)
    workspace.write("in.csv", "id,email,total\n1,x,50\n")
    plan = planned(workspace, quality=STRICT, drift={"on_drift": "fail"})
    assert (plan.next_run.outcome, failing(plan)) == ("aborts", {"total_lte": ("added", None, 1)})


@pytest.mark.parametrize(
    "edit",
    [
        {"transforms": [{"drop": "nope"}]},
        {"masking": masks(nope="hash")},
        {"source": end("csv", path="in.csv", cursor="nope")},
    ],
)
def test_an_edit_that_names_a_missing_column_would_fail(workspace, edit):
    ran(workspace)
    plan = planned(workspace, **edit)
    assert (plan.next_run.outcome, plan.breaking, "nope" in plan.next_run.error) == ("fails", True, True)


@pytest.mark.slow
def test_an_increment_is_counted_over_loaded_rows_too_and_ends_by_its_new_ones(workspace):
    source = end("csv", path="in.csv", cursor="id")
    ran(workspace, source=source, quality=LOOSE)
    workspace.run()
    plan = planned(workspace, source=source, quality=quality("total", {"lte": 10}, "abort"))
    assert (failing(plan), plan.next_run.outcome) == ({"total_lte": ("changed", 1, 2)}, "succeeds")
    assert planned(workspace, source=end("csv", path="in.csv", cursor="total")).next_run.outcome == "refused"


def test_a_limit_judges_the_first_rows_and_no_run_rule(workspace):
    ran(workspace)
    workspace.define(quality={"checks": [*STRICT["checks"], {"rule": {"min_rows": 3}, "on_failure": "abort"}]})
    plan = plan_pipeline(workspace.pipeline(), limit=2)
    assert (failing(plan), plan.breaking) == (
        {"total_lte": ("added", None, 1), "min_rows": ("added", None, None)},
        False,
    )


@pytest.mark.slow
def test_of_partitions_the_one_that_was_loaded_last_is_judged(workspace):
    blocks = {
        "source": "${partition}.csv",
        "sink": "out/${partition}.jsonl",
        "asset": {"partitions": {"type": "static", "values": ["a", "b"]}},
    }
    workspace.write("a.csv", ROWS)
    workspace.write("b.csv", "id,email,total,note\n9,x,1,y\n")
    workspace.define(**blocks, quality=LOOSE)
    workspace.run(partition="a")
    plan = planned(workspace, **blocks, quality=STRICT)
    assert (plan.pipeline, failing(plan), plan.changes) == ("p/a", {"total_lte": ("changed", 1, 2)}, ())
    assert failing(plan_pipeline(workspace.pipeline(), partition="b"))["total_lte"][2] == 0


def test_rows_are_judged_with_no_masking_key_and_no_target(workspace, monkeypatch):
    blocks = {"masking": HASHED, "sink": end("sqlite", path="${env:TARGET}", table="t", write_mode="replace")}
    monkeypatch.setenv("TARGET", "out.db")
    ran(workspace, **blocks)
    monkeypatch.delenv("TARGET")
    monkeypatch.delenv("MASK_KEY")
    plan = planned(workspace, **blocks, quality=STRICT)
    assert (failing(plan), plan.changes, plan.next_run.outcome) == ({"total_lte": ("added", None, 2)}, (), "unknown")
    assert "the variable TARGET is unset" in plan.gaps[0]


def test_with_no_source_the_columns_of_the_last_run_stand_in(workspace):
    ran(workspace, masking=HASHED, transforms=[{"derive": {"twice": "total * 2"}}])
    (workspace.folder / "in.csv").unlink()
    plan = planned(workspace, transforms=[{"derive": {"twice": "total::varchar"}}, {"drop": "note"}])
    found = [("dropped", "note", True), ("retyped", "twice", True), ("redefined", "twice", False)]
    assert (changes(plan, "columns"), changes(plan, "masking")) == (found, [("removed", "email", True)])
    assert (plan.next_run.outcome, len(plan.gaps), "in.csv" in plan.gaps[0]) == ("unknown", 1, True)


def test_against_a_copy_both_forms_judge_the_current_input(workspace):
    workspace.write("in.csv", ROWS)
    old = workspace.write("elsewhere/old.yaml", workspace.define(quality=LOOSE).read_text())
    plan = planned(workspace, against=old, quality=STRICT)
    assert (failing(plan), plan.changes, plan.same_rows) == ({"total_lte": ("changed", 1, 2)}, (), True)


@pytest.mark.slow
def test_against_a_ref_its_contract_and_defaults_are_read_and_nothing_else_is_needed(workspace, monkeypatch):
    monkeypatch.delenv("MASK_KEY")
    blocks = {"source": end("csv", path="${env:INPUT}"), "contract": {"odcs": "c.odcs.yaml"}}
    workspace.write("faucet.yaml", json.dumps({"defaults": {"masking": HASHED}}))
    write_odcs(workspace, prop("id", "integer"))
    workspace.define(**blocks)
    commit(workspace)
    workspace.write("faucet.yaml", "{}")
    write_odcs(workspace, prop("id", "string"))
    plan = planned(workspace, against="HEAD", **blocks, transforms=[{"drop": "note"}])
    assert changes(plan, "columns") == [("retyped", "id", True), ("dropped", "note", True)]
    assert (changes(plan, "masking"), plan.next_run.outcome) == ([("removed", "email", True)], "refused")
    assert ([each.decision for each in plan.consumers], len(plan.gaps)) == (["INCOMPLETE"], 2)


@pytest.mark.slow
def test_a_ref_reads_todays_input_and_one_that_lacks_the_file_makes_it_new(workspace):
    workspace.write("in.csv", ROWS)
    workspace.define(quality=LOOSE)
    commit(workspace)
    assert failing(planned(workspace, against="HEAD", quality=STRICT)) == {"total_lte": ("changed", 1, 2)}
    workspace.define(name="new")
    assert plan_pipeline(workspace.pipeline("new"), against="HEAD").against is None
    with pytest.raises(ConfigError, match="'--all' is no file, and no commit"):
        plan_pipeline(workspace.pipeline(), against="--all")


def test_a_table_that_was_removed_is_told_once(workspace):
    path = workspace.define("${table}.csv", "${table}.jsonl", None)
    old = workspace.write("old.yml", path.read_text() + "tables: [a, b, c]\n")
    path.write_text(path.read_text() + "tables: [a, b]\n")
    found = [changes(plan_pipeline(each, against=old), "pipeline") for each in load_pipelines(path)]
    assert found == [[("removed", "p_c", True)], []]


def test_the_command_exits_1_on_a_breaking_change_and_if_strict_on_a_gap(workspace):
    ran(workspace)
    assert (command(workspace).exit_code, command(workspace, "--text").stdout.splitlines()[0]) == (
        0,
        "p against the last run - no change",
    )
    (workspace.folder / "in.csv").unlink()
    assert [command(workspace, *options).exit_code for options in ((), ["--strict"])] == [0, 1]
    workspace.define(transforms=[{"drop": "note"}])
    done = command(workspace, "--json")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["breaking"], result["changes"][0]["subject"]) == (1, True, "note")


def test_what_is_no_terminal_gets_markdown_unasked(workspace):
    ran(workspace)
    workspace.define(transforms=[{"drop": "note"}])
    assert "| dropped | `note` | `string` | BREAKING |" in command(workspace).stdout.splitlines()


@pytest.mark.slow
def test_a_terminal_gets_text_unasked(workspace):
    ran(workspace)
    screen, terminal = os.openpty()
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as output:
        subprocess.run([COMMAND, "plan", "p.yaml"], cwd=workspace.folder, stdout=output, check=True)
        assert shown.readline().strip() == b"p against the last run - no change"


def test_postgres_is_only_read_and_its_broken_view_is_named(workspace):
    target = Target.of("postgres", workspace.folder)
    try:
        target.sql("CREATE TABLE src AS SELECT n AS id, n * 10 AS total, 'x' AS note FROM generate_series(1, 3) n")
        blocks = {
            "source": end("postgres", url=target.url, table="src", cursor="id"),
            "sink": end("postgres", url=target.url, table="t", write_mode="merge", key="id"),
            "dlq": end("postgres", url=target.url, table="bad"),
        }
        ran(workspace, **blocks)
        views = f"create view a as select note from {target.label}.t; create view b as select id from {target.label}.t"
        import_lineage(Estate.around(workspace.folder), [workspace.write("m.sql", views)])
        target.sql("INSERT INTO src VALUES (4, 40, 'y')")

        def contents():
            tables = target.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
            return {name: target.sql(f"SELECT xmin::text, * FROM {name}") for (name,) in tables}, workspace.snapshot()

        assert planned(workspace, **blocks).breaking is False
        workspace.define(**blocks, transforms=[{"drop": "note"}], quality=STRICT)
        before = contents()
        plan = plan_pipeline(workspace.pipeline())
        assert contents() == before
        assert ([each.consumer for each in plan.reached], failing(plan)) == (["a"], {"total_lte": ("added", None, 3)})
        assert plan.gaps == ()
    finally:
        target.close()


def test_in_markdown_a_name_stays_text(workspace):
    names = ["a|b", "`<img src=x>`", "[x](http://e.example) @team", "**c**\n# d", "e\\|f"]
    workspace.write("in.jsonl", [dict.fromkeys(names, 1)])
    workspace.define("in.jsonl")
    tokens = MarkdownIt("commonmark").enable("table").parse(command(workspace, "--markdown").stdout)
    parts = [part for token in tokens for part in token.children or ()]
    code = [part.content for part in parts if part.type == "code_inline" and part.content not in ("p", "integer")]
    assert code == [name.replace("\n", " ") for name in names]
    assert {part.type for part in parts} == {"text", "code_inline", "strong_open", "strong_close"}


@pytest.mark.parametrize(
    "edit",
    [{}, {"masking": masks({"field_pattern": "phone", "action": "hash"})}, {"transforms": [{"flatten": {}}]}],
)
def test_the_keys_of_an_object_that_was_masked_whole_are_withheld(workspace, edit):
    workspace.write("in.jsonl", [{"id": 1, "by": {"zq1": {"phone": "x"}, "zq2": {"phone": "y"}}}])
    workspace.define("in.jsonl", masking=masks(by="redact"))
    workspace.run()
    plan = planned(workspace, source="in.jsonl", **edit)
    added = [subject for kind, subject, _ in changes(plan, "columns") if kind == "added"]
    assert (set(added), plan.breaking, "zq" in str(plan.to_dict())) == ({"by.***"}, True, False)


def test_a_name_or_an_enum_that_is_a_personal_value_is_withheld(workspace):
    workspace.write("in.jsonl", [{"v": "x"}])
    workspace.define("in.jsonl", contract={"version": 1, "fields": [{"name": "v", "enum": ["x", "bo@example.com"]}]})
    workspace.run()
    workspace.write("in.jsonl", [{"v": "x", "ann@example.com": 1, "Maria Okafor": 2, "Max Price": 3}])
    plan = planned(workspace, source="in.jsonl", contract={"version": 1, "fields": [{"name": "v", "enum": ["x"]}]})
    assert changes(plan, "columns") == [("added", "***", False), ("added", "Max Price", False)]
    assert [value for value in ("example.com", "Okafor") if value in str(plan.to_dict())] == []


def test_a_first_row_that_takes_the_place_of_a_masked_inputs_header_is_withheld(workspace):
    ran(workspace, masking=HASHED)
    workspace.write("in.csv", "Zed Quixote,Lupus\nYara Ngata,Asthma\n")
    plan = planned(workspace)
    assert ("added", "***", False) in changes(plan, "columns")
    assert [value for value in ("Quixote", "Lupus") if value in str(plan.to_dict())] == []
