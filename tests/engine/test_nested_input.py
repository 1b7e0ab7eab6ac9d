"""Nested keys where they meet the transforms, the accepted schema and the masking rules."""

import pytest

from faucet_dagster.project.runs.running import accept_drift
from tests.guardrails.cases import drift, feed, hashed, load, nested_formats
from tests.workspace import masks, quality

FLATTEN = {"flatten": {"separator": "_"}}


@pytest.mark.parametrize(
    ("transform", "row"),
    [
        ({"drop": ["a_b"]}, {"id": 1}),
        ({"sql": "select * exclude (a_b) from page"}, {"id": 1}),
        ({"derive": {"a_b": "'new'"}}, {"id": 1, "a_b": hashed("new")}),
    ],
)
def test_a_struct_is_flattened_though_none_of_it_is_written(workspace, transform, row):
    load(workspace, [{"id": 1, "a": {"b": "Kimberly"}}], transforms=[FLATTEN, transform], masking=masks(a_b="hash"))
    assert workspace.records() == [row]
    assert workspace.leaks("Kimberly") == []


def test_a_flattened_key_that_clashes_with_a_column_fails_the_run(workspace):
    feed(workspace, "in.jsonl", [{"a": {"b": "Kimberly"}, "a_b": "Kimberly"}])
    workspace.define("in.jsonl", transforms=[FLATTEN], masking=masks(a_b="hash"))
    assert "'a.b' and 'a_b' would both be named 'a_b'" in workspace.stopped().stop.message
    assert workspace.leaks("Kimberly") == []


def test_a_rule_on_a_flattened_name_fails_closed_once_its_column_is_no_struct(workspace):
    load(workspace, [{"a": {"b": "Kimberly"}}], transforms=[FLATTEN], masking=masks(a_b="hash"))
    feed(workspace, "in.jsonl", [{"a": {"b": "Kimberly"}}, {"a": 1}])
    workspace.run()
    accept_drift(workspace.pipeline())
    assert "which flatten leaves whole, write COLUMN.KEY" in workspace.stopped().stop.message
    assert workspace.leaks("Kimberly") == []


def test_a_pattern_on_flattened_names_still_covers_a_column_that_is_no_struct(workspace):
    rules = masks({"field_pattern": "_home_mail$", "action": "hash"})
    records = [{"a": {"homeMail": "Kimberly", "n": 1}}, {"a": 1}]
    load(workspace, records, transforms=[FLATTEN, {"keys_case": "snake"}], masking=rules)
    assert workspace.values("a") == [{"homeMail": hashed("Kimberly"), "n": 1}, 1]


@pytest.mark.parametrize(
    ("transform", "field"), [(FLATTEN, "a_b"), ({"rename": {"a": "c"}}, "c"), ({"rename": {"a": "c"}}, "c.b")]
)
def test_a_rule_fails_closed_when_the_transform_that_made_its_name_is_removed(workspace, transform, field):
    rules = masks(**{field: "hash"})
    load(workspace, [{"a": {"b": "Kimberly"}}], transforms=[transform], masking=rules)
    workspace.define("in.jsonl", masking=rules)
    assert f"never shows the field '{field}'" in workspace.stopped().stop.message
    assert workspace.leaks("Kimberly") == []


def test_a_masked_key_that_is_not_accepted_yet_may_be_left_out(workspace):
    load(workspace, [{"id": 1}], transforms=[FLATTEN])
    load(workspace, [{"id": 2, "name": "Kimberly"}], transforms=[FLATTEN], masking=masks(name="hash"))
    feed(workspace, "in.jsonl", [{"id": 3}])
    assert workspace.run().rows.written == 1


@nested_formats
@pytest.mark.parametrize("transforms", [[FLATTEN, {"select": ["a_b"]}], [{"sql": "select a.b as a_b from page"}]])
def test_a_nested_key_that_nothing_uses_may_change_its_type(workspace, source, transforms):
    load(workspace, [{"a": {"b": 1, "c": 1}}], source, transforms=transforms)
    feed(workspace, source, [{"a": {"b": 2, "c": "text"}}])
    assert drift(workspace.run()) == []
    assert workspace.records() == [{"a_b": 2}]


def test_a_nested_key_takes_its_accepted_spelling_and_cannot_dodge_a_check(workspace):
    load(workspace, [{"a": {"kg": 1}}], quality=quality("a.kg", {"gt": 0}))
    feed(workspace, "in.jsonl", [{"a": {"KG": 2}}, {"a": {"Kg ": -1}}, {"a": {"kg": 3}}])
    report = workspace.run()
    assert (drift(report), report.rows.quarantined) == ([], 1)
    assert workspace.values("a") == [{"kg": 2}, {"kg": 3}]


@nested_formats
def test_a_flattened_key_keeps_its_column_when_its_case_changes(workspace, source):
    load(workspace, [{"a": {"kg": 1, "name": "Kimberly"}}], source, transforms=[FLATTEN], masking=masks(a_name="hash"))
    feed(workspace, source, [{"A": {"KG": 2, "Name": "Kimberly"}}])
    assert drift(workspace.run()) == []
    assert workspace.records() == [{"a_kg": 2, "a_name": hashed("Kimberly")}]


def test_two_spellings_in_one_object_stay_two_keys(workspace):
    load(workspace, [{"a": {"e": 1}}])
    feed(workspace, "in.jsonl", [{"a": {"e": 2, "E": "x"}}, {"a": {"E": "y"}}])
    assert drift(workspace.run()) == [("added", "a.E", True)]
    assert workspace.values("a") == [{"e": 2, "E": "x"}, {"e": None, "E": "y"}]
