import csv
from datetime import datetime
from decimal import Decimal

import duckdb
import pytest

from faucet_dagster.project.runs.running import accept_drift
from tests.guardrails.cases import column, contract, drift, every_format, feed, load, nested_formats, rejected
from tests.workspace import end, masks

POLICIES = ["warn", "evolve", "ignore", "quarantine", "fail"]
every_policy = pytest.mark.parametrize("policy", POLICIES)
every_sink = pytest.mark.parametrize("system", ["jsonl", "csv", "parquet", "duckdb"])


def second_run(workspace, first, second, policy="warn", source="in.jsonl", **blocks):
    load(workspace, first, source, drift={"on_drift": policy}, **blocks)
    feed(workspace, source, second)
    return workspace.attempt()


def appending(system):
    return end(system, path=f"out.{system}", write_mode="append", **({"table": "t"} if system == "duckdb" else {}))


def landed(workspace, system):
    """The target's rows as text, which all sinks have in common, and less their nulls."""
    if system == "csv":
        rows = csv.DictReader((workspace.folder / "out.csv").read_text().splitlines())
    elif system == "duckdb":
        with duckdb.connect(workspace.folder / "out.duckdb") as connection:
            rows = connection.sql("from t order by id").to_arrow_table().to_pylist()
    else:
        rows = workspace.records(f"out.{system}")
    return [{name: str(value) for name, value in row.items() if value not in (None, "")} for row in rows]


@every_sink
@every_policy
def test_a_new_column(workspace, system, policy):
    report = second_run(workspace, [{"id": 1}], [{"id": 2}, {"id": 3, "tier": "gold"}], policy, sink=appending(system))
    written = [{"id": "2"}, {"id": "3", "tier": "gold"}]
    expected = {"warn": written, "evolve": written, "ignore": [{"id": "2"}, {"id": "3"}], "quarantine": [{"id": "2"}]}
    assert landed(workspace, system) == [{"id": "1"}, *expected.get(policy, [])]
    assert (drift(report), report.status) == ([("added", "tier", True)], "aborted" if policy == "fail" else "succeeded")
    assert [(each["reason"], each["payload"]) for each in workspace.envelopes()] == (
        [("drift", {"id": 3, "tier": "gold"})] if policy == "quarantine" else []
    )


@every_sink
@every_policy
def test_a_dropped_column(workspace, system, policy):
    report = second_run(workspace, [{"id": 1, "v": "a"}], [{"id": 2}], policy, "in.csv", sink=appending(system))
    assert landed(workspace, system) == [{"id": "1", "v": "a"}] + [{"id": "2"}] * (policy not in ("quarantine", "fail"))
    assert (drift(report), report.status) == ([("dropped", "v", False)], "aborted" if policy == "fail" else "succeeded")
    assert rejected(workspace) == ([(0, "drift", [])] if policy == "quarantine" else [])


@every_sink
@every_policy
def test_values_of_other_types(workspace, system, policy):
    second = [{"id": 1, "v": 2}, {"id": 2, "v": "2.5"}, {"id": 3, "v": "many"}]
    report = second_run(workspace, column("v", [1]), second, policy, "in.csv", sink=appending(system))
    values, bad = {"warn": ([1, 2, 2.5], ["many"]), "ignore": ([1, 2], ["2.5", "many"]), "fail": ([1], [])}[
        {"evolve": "warn", "quarantine": "ignore"}.get(policy, policy)
    ]
    assert [float(row["v"]) for row in landed(workspace, system)] == values
    assert [(each["reason"], each["payload"]["v"]) for each in workspace.envelopes()] == [("drift", v) for v in bad]
    assert drift(report) == [("type_changed", "v", False)]


@every_sink
@every_policy
def test_a_new_nested_key(workspace, system, policy):
    second = [{"id": 2, "box": {"kg": 2}}, {"id": 3, "box": {"kg": 3, "tier": "gold"}}]
    report = second_run(workspace, [{"id": 1, "box": {"kg": 1}}], second, policy, sink=appending(system))
    written = [False, False, True]
    expected = {"warn": written, "evolve": written, "ignore": [False] * 3, "quarantine": [False] * 2, "fail": [False]}
    assert ["gold" in row["box"] for row in landed(workspace, system)] == expected[policy]
    assert drift(report) == [("added", "box.tier", True)]


@nested_formats
@pytest.mark.parametrize(("policy", "ids"), [("warn", [0, 1]), ("ignore", [0]), ("quarantine", [0])])
def test_a_nested_value_that_needs_a_wider_type(workspace, source, policy, ids):
    spell = Decimal if source == "in.parquet" else lambda text: float(text) if "." in text else int(text)
    second = column("lines", [[{"kg": spell("2")}], [{"kg": spell("2.5")}]])
    report = second_run(workspace, column("lines", [[{"kg": 1}]]), second, policy, source)
    assert (drift(report), workspace.values("id")) == ([("type_changed", "lines.kg", True)], ids)


def test_a_struct_that_turns_into_text_is_a_bad_row(workspace):
    report = second_run(workspace, column("box", [{"kg": 1}]), column("box", [{"kg": 2}, "2 kg"]), "evolve")
    assert (drift(report), workspace.envelopes()[0]["payload"]["box"]) == ([("type_changed", "box", False)], "2 kg")


def test_a_nested_field_that_parquet_drops_is_null(workspace):
    report = second_run(workspace, [{"box": {"kg": 1, "cm": 2}}], [{"box": {"kg": 3}}], source="in.parquet")
    assert (drift(report), workspace.records()) == ([("dropped", "box.cm", False)], [{"box": {"kg": 3, "cm": None}}])


@pytest.mark.parametrize("policy", ["warn", "evolve"])
@pytest.mark.parametrize(
    ("first", "second", "value"),
    [
        ("1", "1.25", Decimal("1.25")),
        ("1.5", "1.125", Decimal("1.125")),
        ("2024-01-02", "2024-01-02 03:04:05", datetime(2024, 1, 2, 3, 4, 5)),
    ],
)
def test_a_widening_is_written_and_only_evolve_accepts_it(workspace, policy, first, second, value):
    report = second_run(workspace, column("v", [first]), column("v", [second]), policy, "in.csv", sink="out.parquet")
    assert (drift(report), workspace.values("v", "out.parquet")) == ([("type_changed", "v", True)], [value])
    assert len(workspace.run().drift) == (policy == "warn")


@every_format
def test_nothing_is_widened_to_text(workspace, source):
    second_run(workspace, column("v", [1]), column("v", [None, "x"]), "evolve", source)
    assert drift(workspace.run()) == [("type_changed", "v", False)]
    assert rejected(workspace) == [(1, "drift", [])] * 2


@pytest.mark.parametrize(
    ("source", "first", "second"),
    [
        ("in.csv", {"a": 1, "b": "x"}, {" B": "y", "A ": 2}),
        ("in.parquet", {"a": 1, "b": "x"}, {"b": "y", "a": 2}),
        ("in.jsonl", {"a": 1, "b": {"c": 1, "d": 2}}, {"b": {"d": 3}}),
        ("in.csv", {"a": 1, "b": "1.50"}, {"a": 1, "b": "123456789012.5"}),
        ("in.csv", {"a": 1, "b": "1.50"}, {"a": 1, "b": "2"}),
        ("in.csv", {"a": 1, "b": "x"}, {"a": 1, "b": "2"}),
        ("in.csv", {"a": 1, "b": 2}, {"a": 1, "b": None}),
        ("in.csv", {"a": 1, "b": None}, {"a": 1, "b": 2}),
        ("in.jsonl", {"a": 1, "b": None}, {"a": 1, "b": {"c": 1}}),
        ("in.jsonl", {"a": 1, "b": []}, {"a": 1, "b": [{"c": 1}]}),
    ],
)
def test_what_is_no_drift(workspace, source, first, second):
    report = second_run(workspace, [first], [second], "fail", source)
    assert (drift(report), report.rows.written, list(workspace.records()[0])) == ([], 1, ["a", "b"])


def test_the_first_value_of_a_null_column_sets_its_type(workspace):
    second_run(workspace, column("v", [None]), column("v", [2]), source="in.csv")
    feed(workspace, "in.csv", column("v", [3, "x"]))
    assert drift(workspace.run()) == [("type_changed", "v", False)]


EDITS = [
    {"transforms": [{"rename": {"v": "w"}}]},
    {"transforms": [{"drop": ["v"]}]},
    {"transforms": [{"derive": {"v": "v / 2", "w": "'x'"}}]},
    {"transforms": [{"cast": {"v": "string"}}]},
    {"transforms": [{"flatten": {}}, {"keys_case": "upper"}]},
    {"masking": masks(v="hash", **{"box.kg": "redact"})},
    {"masking": masks(box="hash")},
    {"contract": contract({"name": "v", "type": "float"}, {"name": "box", "type": "json"})},
]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_of_the_pipeline_is_no_drift_and_nor_is_undoing_it(workspace, edit):
    for blocks in ({}, edit, {}):
        report = load(workspace, [{"id": 1, "v": 2, "box": {"kg": 3}}], drift={"on_drift": "fail"}, **blocks)
        assert drift(report) == []


def test_a_new_column_that_the_output_never_has_is_no_drift(workspace):
    report = second_run(workspace, [{"id": 1}], [{"id": 2, "v": 3}], "fail", transforms=[{"select": ["id"]}])
    assert (report.succeeded, drift(report)) == (True, [])


def test_a_detected_date_form_is_kept(workspace):
    second_run(workspace, column("v", ["31/01/2024"]), column("v", ["01/02/2024"]), "fail", "in.csv")
    assert workspace.values("v") == ["2024-02-01"]


@pytest.mark.parametrize(
    ("old", "new", "value", "findings"),
    [
        ("cust_id", "customer_id", 7, [("renamed", "customer_id", False)]),
        ("qty", "units", 7, [("renamed", "units", False)]),
        ("town", "home_town", "x", [("renamed", "home_town", False)]),
        ("town", "plan", "x", [("dropped", "town", False), ("added", "plan", True)]),
    ],
)
def test_a_likely_rename_is_one_finding_and_moves_no_value(workspace, old, new, value, findings):
    report = second_run(workspace, [{"id": 1, old: value}], [{"id": 2, new: value}], source="in.csv")
    assert (drift(report), workspace.records()) == (findings, [{"id": 2, old: None, new: value}])


def test_a_bad_row_with_no_dlq_aborts(workspace):
    report = second_run(workspace, column("v", [1]), column("v", [2, "x"]), dlq=None)
    assert (report.status, workspace.values("v")) == ("aborted", [1])


def test_only_a_good_run_sets_the_accepted_schema(workspace):
    feed(workspace, "in.csv", [{"old": 1}])
    workspace.define(contract=contract({"name": "id", "required": True}, on_breach="abort"), drift={"on_drift": "fail"})
    workspace.stopped()
    feed(workspace, "in.csv", [{"id": 1, "new": 2}])
    assert drift(workspace.run()) == []


@every_policy
def test_accepting_makes_the_changed_input_the_usual_one(workspace, policy):
    first, second = {"id": 1, "kg": 1, "code": 5, "gone": True}, {"id": 2, "kg": "1.5", "code": "x", "tier": "gold"}
    second_run(workspace, [first], [second], policy, "in.csv")
    assert {each.field for each in accept_drift(workspace.pipeline())} == {"kg", "code", "gone", "tier"}
    assert drift(workspace.run()) == []
    assert workspace.records() == [second | {"kg": Decimal("1.5")}]
    assert accept_drift(workspace.pipeline()) == ()


def test_drift_that_has_gone_away_cannot_be_accepted(workspace):
    second_run(workspace, [{"id": 1}], [{"id": 2, "v": 3}], "fail", "in.csv")
    feed(workspace, "in.csv", [{"id": 3}])
    workspace.run()
    assert accept_drift(workspace.pipeline()) == ()


def test_a_new_column_is_held_back_under_its_later_name(workspace):
    second = [{"id": 2, "box": {"kg": 2}}, {"id": 3, "box": {"kg": 3, "Tier": "gold"}}]
    transforms = [{"flatten": {}}, {"keys_case": "snake"}]
    second_run(workspace, [{"id": 1, "box": {"kg": 1}}], second, "quarantine", transforms=transforms)
    assert (workspace.records(), rejected(workspace)) == ([{"id": 2, "box_kg": 2}], [(1, "drift", [])])


def test_turning_inference_off_sets_the_accepted_types_aside(workspace):
    load(workspace, [{"zip": "1234"}], "in.csv")
    workspace.write("in.csv", "zip\n1234\n01234\n")
    workspace.define(end("csv", path="in.csv", infer_types=False), drift={"on_drift": "fail"})
    workspace.run()
    assert workspace.values("zip") == ["1234", "01234"]
