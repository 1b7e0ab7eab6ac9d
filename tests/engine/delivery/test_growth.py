"""What first shows after the records over which an input that is read once is typed."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.workspace import end, masks, quality

FIRST = [{"id": 1}, {"id": 2}]


def define(workspace, records, sink="out.jsonl", options=(), **blocks):
    """Each record is a batch of its own, and only the first is held."""
    code = f"import datetime\nfrom decimal import Decimal\ndef f():\n    print('called')\n    yield from {records!r}\n"
    workspace.write("made.py", code)
    workspace.define(end("python", call="made:f", typed_over=1, **dict(options)), sink, **blocks)


def test_new_columns_keys_first_values_and_wider_values_all_land(workspace, capsys):
    records = [
        {"n": 1, "day": date(2024, 1, 2), "v": None, "o": {"a": 1}},
        {"n": Decimal("0.5"), "v": "x", "o": {"b": [True]}},
        {"n": Decimal("0.25"), "day": datetime(2024, 1, 2, 3), "new": 0.5},
    ]
    define(workspace, records, "out.parquet")
    report = workspace.run()
    assert [list(row.values()) for row in workspace.records("out.parquet")] == [
        [1, datetime(2024, 1, 2), None, {"a": 1, "b": None}, None],
        [Decimal("0.5"), None, "x", {"a": None, "b": [True]}, None],
        [Decimal("0.25"), datetime(2024, 1, 2, 3), None, None, 0.5],
    ]
    assert (report.drift, report.rows.written, capsys.readouterr().err) == ((), 3, "called\n")
    assert workspace.run().drift == ()


def test_a_value_of_another_type_is_a_bad_row_that_keeps_it(workspace):
    define(workspace, [{"n": 1, "o": {"a": 1}}, {"n": "x"}, {"o": 5}, {"o": {"b": 1}}, {"n": 2}])
    workspace.run()
    assert workspace.values("n") == [1, 2]
    assert [(each["record_index"], each["reason"], each["payload"]) for each in workspace.envelopes()] == [
        (1, "drift", {"n": "x", "o": None}),
        (2, "drift", {"n": None, "o": 5}),
        (3, "drift", {"n": None, "o": {"b": 1}}),
    ]


def test_a_late_column_is_masked_by_a_pattern_or_a_detector_also_in_an_envelope(workspace):
    late = {"pin_code": "hunter2", "note": "ada@example.com"}
    rules = [{"field_pattern": "^pin", "action": "redact"}, {"detect": "email", "action": "redact"}]
    records = [{"id": 1, "pin": "hunter2"}, {"id": 2, **late}, {"id": -3, **late}]
    define(workspace, records, masking=masks(*rules), quality=quality("id", {"gt": 0}))
    report = workspace.run()
    assert workspace.records()[1] == {"id": 2, "pin": None, "pin_code": "***", "note": "***"}
    assert "pin_code" in str(workspace.envelopes()[0]["masked"])
    assert (workspace.leaks("hunter2", "ada@example.com"), sum(each.values for each in report.masked)) == ([], 5)


def test_a_field_that_a_rule_names_is_waited_for(workspace):
    define(workspace, [*FIRST, {"id": 3, "email": "ada@example.com"}], masking=masks(email="redact"))
    workspace.run()
    assert workspace.values("email") == [None, None, "***"]
    define(workspace, FIRST, masking=masks(phone="redact"))
    assert "never shows the field 'phone'" in workspace.stopped().stop.message


def test_a_late_column_that_looks_personal_and_has_no_rule_aborts(workspace):
    define(workspace, [{"id": 1, "pin": "1"}], masking=masks(pin="redact"))
    workspace.run()
    define(workspace, [{"id": 2, "pin": "1"}, {"id": 3, "x": "ada@example.com"}], masking=masks(pin="redact"))
    assert workspace.stopped().status == "aborted"
    assert (workspace.values("id"), workspace.leaks("ada@example.com")) == ([1], [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "rows", "quarantined"),
    [
        ("warn", [{"id": 3, "new": None}, {"id": 4, "new": "x"}], 0),
        ("ignore", [{"id": 3}, {"id": 4}], 0),
        ("quarantine", [{"id": 3}], 1),
        ("fail", FIRST, 0),
    ],
)
def test_a_late_column_is_drift_like_any_other(workspace, policy, rows, quarantined):
    define(workspace, FIRST)
    workspace.run()
    define(workspace, [{"id": 3}, {"id": 4, "new": "x"}], drift={"on_drift": policy})
    report = workspace.attempt()
    assert ([each.field for each in report.drift], report.succeeded) == (["new"], policy != "fail")
    assert (workspace.records(), len(workspace.envelopes())) == (rows, quarantined)


def test_unique_and_run_rules_span_the_whole_run(workspace):
    checks = quality("id", "unique")["checks"] + quality("id", {"min_rows": 3}, "abort")["checks"]
    define(workspace, [*FIRST, {"id": 1, "new": "x"}], quality={"checks": checks})
    assert (workspace.run().rows.quarantined, workspace.values("id")) == (1, [1, 2])


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"cursor": "at", "checkpoint_every": 2}])
def test_a_merge_spans_the_whole_run(workspace, options):
    records = [{"id": 1, "at": 1}, {"id": 2, "at": 2}, {"id": 3, "at": 3}, {"id": 1, "at": 4, "new": "x"}]
    define(workspace, records, end("duckdb", path="out.duckdb", table="t", write_mode="merge", key="id"), options)
    workspace.run()
    assert workspace.duckdb("from t order by id") == [(1, 4, "x"), (2, 2, None), (3, 3, None)]


def test_a_column_whose_values_are_compared_may_not_widen(workspace):
    define(workspace, [*FIRST, {"id": Decimal("1.0")}], quality=quality("id", "unique"))
    assert "'id' needs a wider type" in workspace.stopped().stop.message
    assert workspace.records() == []


def test_a_cursor_that_outgrows_its_type_fails_the_run_until_it_is_declared(workspace):
    records, options = [*FIRST, {"id": Decimal("2.5")}], {"cursor": "id"}
    define(workspace, records, options=options)
    assert "a value of 'id' is not of the type" in workspace.stopped().stop.message
    contract = {"version": 1, "fields": [{"name": "id", "type": "decimal(5,1)"}]}
    define(workspace, records, options=options, contract=contract)
    assert [workspace.run().rows.written for _ in range(2)] == [3, 0]
