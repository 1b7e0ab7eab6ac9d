import pytest

from faucet_dagster import Estate, import_lineage
from tests.adoption.plan.edits import changes, planned, ran
from tests.workspace import end, masks, quality

HASHED = masks(email="hash")
SPARED = {"declassify": [{"field": "domain", "reason": "shared", "reviewed_by": "privacy"}]}
DOMAIN = [{"derive": {"domain": "split_part(email, '@', 2)"}}]
DETECT = {"detect": "card", "action": "redact"}


def test_an_unedited_pipeline_has_no_change(workspace):
    blocks = {"masking": HASHED, "transforms": DOMAIN, "contract": {"version": 1, "fields": [{"name": "id"}]}}
    ran(workspace, **blocks)
    plan = planned(workspace, **blocks)
    assert (plan.changes, plan.gaps, plan.breaking, [each.change for each in plan.checks]) == ((), (), False, ["same"])


def test_columns_are_told_apart_as_dropped_renamed_retyped_redefined_and_added(workspace):
    ran(workspace)
    edit = [{"drop": "note"}, {"rename": {"email": "mail"}}, {"cast": {"id": "string"}}]
    plan = planned(workspace, transforms=[*edit, {"derive": {"total": "total + 1", "one": "1"}}])
    assert changes(plan, "columns") == [
        ("retyped", "id", True),
        ("renamed", "email", True),
        ("redefined", "total", False),
        ("dropped", "note", True),
        ("added", "one", False),
    ]


def test_nested_fields_move_with_their_column_and_are_masked_by_themselves(workspace):
    workspace.write("in.jsonl", [{"a": {"x": 1}, "b": {"x": "s", "y": "t"}, "c": {"x": 1}}])
    workspace.define("in.jsonl", masking=masks(**{"b.x": "hash", "b.y": "hash"}))
    workspace.run()
    edit = {"transforms": [{"rename": {"a": "z"}}, {"drop": "c"}], "masking": masks(**{"b.y": "hash"})}
    plan = planned(workspace, source="in.jsonl", **edit)
    assert changes(plan, "columns") == [("renamed", "a", True), ("dropped", "c", True)]
    assert changes(plan, "masking") == [("removed", "b.x", True)]


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (HASHED, None, [("removed", "email", True)]),
        (masks(email="redact"), HASHED, [("weakened", "email", True)]),
        (masks(email="partial"), masks({"field": "email", "action": "partial", "keep_last": 9}), None),
        (HASHED, masks(email="redact"), [("changed", "email", False)]),
        (HASHED, masks(email="tokenize"), [("changed", "email", True)]),
        (HASHED, masks({"field_pattern": "mail", "action": "hash"}), [("added", "field_pattern: mail", False)]),
        (masks(DETECT, email="hash"), HASHED, [("removed", "detect: card", True)]),
        (HASHED, {"rules": HASHED["rules"]}, [("removed", "key", True)]),
        (HASHED, HASHED | {"key": "another-key"}, [("changed", "key", True)]),
    ],
)
def test_a_mask_that_hides_less_or_has_another_key_is_breaking(workspace, old, new, found):
    ran(workspace, masking=old)
    plan = planned(workspace, masking=new)
    assert changes(plan, "masking") == (found or [("weakened", "email", True)])
    assert "another-key" not in str(plan.to_dict())


def test_a_declassify_and_a_column_made_from_what_was_masked_are_breaking(workspace):
    ran(workspace, masking=HASHED)
    plan = planned(workspace, masking=HASHED | SPARED, transforms=DOMAIN)
    assert changes(plan, "masking") == [("exposed", "domain", True), ("declassified", "domain", True)]


def test_a_mask_that_goes_with_its_column_exposes_nothing(workspace):
    ran(workspace, masking=HASHED)
    assert changes(planned(workspace, transforms=[{"drop": "email"}]), "masking") == []


def test_a_contract_change_is_breaking_also_under_a_new_version(workspace):
    ran(workspace, contract={"version": 1, "fields": [{"name": "id"}, {"name": "total", "max": 900}]})
    plan = planned(workspace, contract={"version": 2, "fields": [{"name": "id", "required": True}, {"name": "total"}]})
    found = [("changed", "version", False), ("changed", "id", True), ("changed", "total", False)]
    assert (changes(plan, "contract"), plan.next_run.outcome) == (found, "succeeds")


def test_a_contract_that_was_removed_is_told_only_until_that_has_run(workspace):
    ran(workspace, contract={"version": 1, "fields": [{"name": "id"}]})
    assert changes(planned(workspace), "contract") == [("removed", "contract", True)]
    workspace.run()
    assert changes(planned(workspace), "contract") == []


def test_another_target_or_merge_key_is_breaking_and_another_policy_is_not(workspace):
    ran(workspace, sink=end("sqlite", path="out.db", table="t", write_mode="merge", key="id"))
    sink = end("sqlite", path="out.db", table="u", write_mode="merge", key="email")
    plan = planned(workspace, sink=sink, drift={"on_drift": "evolve"})
    found = [("changed", "target", True), ("changed", "merge key", True), ("changed", "on_drift", False)]
    assert changes(plan, "pipeline") == found


def test_another_spelling_of_the_last_runs_target_is_no_change(workspace):
    ran(workspace)
    plan = planned(workspace, sink=str(workspace.folder / "out.jsonl"))
    assert (changes(plan, "pipeline"), plan.breaking) == ([], False)


@pytest.mark.parametrize("edit", [{"masking": HASHED}, {"transforms": [{"derive": {"email": "upper(email)"}}]}])
def test_a_merge_key_that_gets_other_values_is_breaking(workspace, edit):
    sink = end("sqlite", path="out.db", table="t", write_mode="merge", key="email")
    ran(workspace, sink=sink)
    assert ("changed", "merge key", True) in changes(planned(workspace, sink=sink, **edit), "pipeline")


@pytest.mark.parametrize(("most", "breaking"), [(5, False), (4, True)])
def test_a_check_that_rejects_every_row_is_breaking(workspace, most, breaking):
    ran(workspace)
    assert planned(workspace, quality=quality("total", {"lte": most})).breaking is breaking


def with_marts(workspace, sql):
    blocks = {"sink": end("sqlite", path="shop.db", table="orders", write_mode="replace")}
    ran(workspace, **blocks)
    import_lineage(Estate.around(workspace.folder), [workspace.write("marts.sql", sql)])
    return blocks


MARTS = "create view a as select note from orders; create view b as select note as n from a;"
MARTS += "create view c as select id from orders;"


@pytest.mark.parametrize(
    "edit",
    [{"transforms": [{"drop": "note"}]}, {"transforms": [{"rename": {"note": "n"}}]}, {"masking": masks(note="hash")}],
)
def test_the_consumers_that_read_an_altered_column_break_with_their_paths(workspace, edit):
    plan = planned(workspace, **with_marts(workspace, MARTS), **edit)
    found = {each.consumer: (each.decision, each.path[1:]) for each in plan.consumers}
    assert found == {"a": ("BLOCK", ("a.note",)), "b": ("BLOCK", ("a.note", "b.n")), "c": ("ALLOW", ())}
    assert plan.breaking


@pytest.mark.parametrize(
    ("sql", "reached"), [(MARTS, []), (MARTS + "create view d as select from where ( orders", ["INCOMPLETE"])]
)
def test_a_new_mask_is_safe_only_if_lineage_proves_that_nobody_reads_the_column(workspace, sql, reached):
    plan = planned(workspace, **with_marts(workspace, sql), masking=HASHED)
    assert ([each.decision for each in plan.reached], plan.breaking) == (reached, bool(reached))


@pytest.mark.parametrize(("write_mode", "breaking"), [("replace", False), ("append", True)])
def test_a_new_mask_on_a_number_that_nobody_reads_breaks_only_a_target_that_keeps_old_rows(
    workspace, write_mode, breaking
):
    sink = end("jsonl", path="out.jsonl", write_mode=write_mode)
    ran(workspace, sink=sink)
    plan = planned(workspace, sink=sink, masking=masks(total="hash"))
    assert (changes(plan, "columns"), plan.breaking) == ([("retyped", "total", breaking)], breaking)


def test_a_pipeline_that_reads_the_target_and_never_ran_is_named(workspace):
    workspace.write("faucet.yaml", "{}")
    ran(workspace)
    workspace.define("out.jsonl", "copy.jsonl", None, name="reader")
    workspace.define("in.csv", "other.jsonl", None, name="other")
    plan = planned(workspace, masking=HASHED)
    assert ([(each.consumer, each.decision) for each in plan.reached], plan.breaking) == (
        [("reader", "INCOMPLETE")],
        True,
    )
