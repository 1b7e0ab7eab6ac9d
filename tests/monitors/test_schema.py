import json

import pyarrow as pa
import pytest

from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.ledger.tables.drift import DriftEvent
from faucet_dagster.monitors.open_findings import accept_findings, open_breaks
from faucet_dagster.monitors.shapes import widens
from tests.monitors.project import changes
from tests.workspace import end


def seen(project, *shapes):
    """The changes found at each shape after the first."""
    project.declare()
    found = []
    for hour, columns in enumerate(shapes):
        project.fill(**columns)
        found.append(changes(project.look(hour=hour, only="schema").drift))
    return found[1:]


@pytest.mark.parametrize(
    ("old", "new", "is_safe"),
    [
        ("int32", "integer", True),
        ("integer", "int32", False),
        ("integer", "decimal(38,2)", True),
        ("integer", "decimal(10,2)", False),
        ("integer", "float", False),
        ("integer", "string", False),
        ("decimal(10,2)", "decimal(12,4)", True),
        ("decimal(10,2)", "decimal(10,4)", False),
        ("decimal(10,2)", "decimal", True),
        ("string", "string(10)", False),
        ("string(10)", "string(20)", True),
        ("date", "timestamp", True),
        ("timestamp", "timestamptz", False),
        ("list<float32>", "list<float>", True),
    ],
)
def test_a_widening_keeps_every_value_and_its_meaning(old, new, is_safe):
    assert widens(old, new) is is_safe


def test_each_change_is_recorded_once_with_its_fingerprints(project):
    old, new = {"a": pa.array([1], "int32"), "b": [1], "c": [1]}, {"d": [1], "b": ["x"], "a": [1]}
    assert seen(project, old, new, new) == [
        [
            ("COLUMN_DROPPED", "c", False),
            ("COLUMN_ADDED", "d", True),
            ("TYPE_CHANGED", "b", False),
            ("TYPE_CHANGED", "a", True),
        ],
        [],
    ]
    events = project.rows(DriftEvent)
    assert [each.severity for each in events] == ["BREAKING", "INFO", "BREAKING", "INFO"]
    assert len({name for each in events for name in (each.old_schema_fingerprint, each.new_schema_fingerprint)}) == 2


def test_order_and_a_columns_first_or_last_value_are_no_change(project):
    assert seen(project, {"a": [1], "b": [None]}, {"b": ["x"], "a": [None]}, {"a": [1], "b": ["x"]}) == [[], []]


def test_a_struct_is_told_by_its_fields_and_is_dropped_as_one(project):
    assert seen(project, {"i": [1], "s": [{"a": 1}]}, {"i": [1], "s": [{"a": 1, "b": 2}]}, {"i": [1]}) == [
        [("COLUMN_ADDED", "s.b", True)],
        [("COLUMN_DROPPED", "s", False)],
    ]


@pytest.mark.slow
def test_a_type_that_is_inferred_changes_only_when_the_values_outgrow_it(project, workspace):
    project.declare(end("csv", path="t.csv"))
    found = []
    for hour, cell in enumerate(["1", "1.5", "1234.567", "2", "", "word", "3"]):
        workspace.write("t.csv", f"id,v\n1,{cell}\n")
        found += [(each.details, each.is_safe) for each in project.look(hour=hour, only="schema").drift]
    assert found == [("'v' changed from integer to decimal", True), ("'v' changed from decimal to string", False)]


def test_a_break_stands_until_it_is_undone(project):
    seen(project, {"a": [1], "b": [1]}, {"a": ["x"]}, {"a": [True]})
    assert changes(open_breaks(project.estate.ledger)) == [("COLUMN_DROPPED", "b", False), ("TYPE_CHANGED", "a", False)]
    project.fill(a=[1], b=[1])
    assert changes(project.look(day=1).drift) == [("COLUMN_ADDED", "b", True), ("TYPE_CHANGED", "a", True)]
    assert open_breaks(project.estate.ledger) == []


def test_an_accepted_break_is_closed_with_who_and_why_and_a_later_one_is_not(project):
    seen(project, {"a": [1], "b": [1]}, {"a": [1]})
    (event,) = accept_findings(project.estate, "t", reason="nobody reads it", by="ada")
    (entry,) = project.rows(AuditEntry)
    assert (entry.decided_by, entry.reason) == ("ada", "nobody reads it")
    assert json.loads(entry.details) == {"accepted": [event.event_id]}
    project.fill(a=["x"])
    assert changes(project.look(day=1).breaks) == [("TYPE_CHANGED", "a", False)]


def test_what_a_run_has_recorded_is_not_recorded_again(project, workspace):
    workspace.define(sink="out.parquet")
    for hour, text in enumerate(["id\n1\n", "id,extra\n1,x\n"]):
        workspace.write("in.csv", text)
        workspace.run()
        project.look(hour=hour, only="schema")
    assert [(each.column_name, each.pipeline) for each in project.rows(DriftEvent)] == [("extra", "p")]


@pytest.mark.slow
def test_iceberg_tells_a_rename_by_its_field_id_but_not_in_a_table_made_anew(project, workspace, new_target):
    target = new_target("iceberg", workspace.folder)
    target.load("append", {"id": [1], "s": [{"a": 1}], "old": ["x"]})
    project.declare(target.source_block())
    project.look(hour=0)
    target.table().update_schema().rename_column("old", "new").rename_column("s", "t").commit()
    assert [(each.details, each.is_safe) for each in project.look(hour=1).drift] == [
        ("'s' was renamed to 't'", True),
        ("'old' was renamed to 'new'", True),
    ]
    target.catalog().drop_table("shop.t")
    target.load("append", {"id": [1], "t": [{"a": 1}], "other": ["x"]})
    assert changes(project.look(hour=2).drift) == [("COLUMN_DROPPED", "new", False), ("COLUMN_ADDED", "other", True)]
