from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.guardrails.cases import check, checks, column, counts, every_format, load, nested_formats, rejected
from tests.workspace import quality

NOW = datetime.now(UTC)
DAY = timedelta(days=1)


def failures(workspace, values, rules, source="in.jsonl"):
    """For each rule, the positions of the values that break it."""
    entries = [check("v", rule, "warn", name=f"c{position}") for position, rule in enumerate(rules)]
    report = load(workspace, column("v", values), source, quality=checks(*entries))
    assert report.warnings == ()
    return [list(each.first_failures) for each in report.checks]


def assert_failures(workspace, values, expected, source="in.jsonl"):
    assert failures(workspace, values, [rule for rule, _ in expected], source) == [rows for _, rows in expected]


@every_format
def test_rules_on_integers(workspace, source):
    expected = [
        ("not_null", [3]),
        ("not_empty", [3]),
        ({"gt": 0}, [0, 1]),
        ({"gte": 0}, [0]),
        ({"lt": 10}, [2]),
        ({"lte": 10}, []),
        ({"gte": 0.5}, [0, 1]),
        ({"lte": -0.5}, [1, 2]),
        ({"lt": 10**30}, []),
        ({"eq": 10.0}, [0, 1]),
        ({"ne": 0}, [1]),
        ({"in": [0, 10, "many"]}, [0]),
        ({"not_in": [-1, 0]}, [0, 1]),
        ({"matches": "^[0-9]+$"}, [0]),
        ({"max_length": 1}, [0, 2]),
        ({"sql": "v % 2 = 0"}, [0]),
    ]
    assert_failures(workspace, [-1, 0, 10, None], expected, source)


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
def test_decimals_are_compared_exactly(workspace, source):
    values = [Decimal("0.10"), Decimal("0.30"), Decimal("9007199254740993.00")]
    expected = [
        ({"gt": 0.1}, [0]),
        ({"lte": 0.299}, [1, 2]),
        ({"eq": 0.3}, [0, 2]),
        ({"in": [0.1, 0.304]}, [1, 2]),
        ({"lte": 9007199254740992}, [2]),
    ]
    assert_failures(workspace, values, expected, source)


def test_nan_is_within_no_bound(workspace):
    expected = [({"gte": 0.1}, [1]), ({"lte": 0.1}, [1, 2]), ({"eq": 0.1}, [1, 2])]
    assert_failures(workspace, [0.1, float("nan"), float("inf")], expected, "in.parquet")


@pytest.mark.parametrize(
    ("values", "rule"),
    [
        (pa.array([0.1, 0.2], pa.float32()), {"eq": 0.1}),
        (pa.array([0.2, 0.1], pa.float32()), {"not_in": [0.1]}),
        (pa.array([-0.0, 0.1]), {"eq": 0}),
        (pa.array([0, 1000], pa.timestamp("ms")), {"lt": "1970-01-01T00:00:00.0005"}),
    ],
)
def test_a_constant_means_the_same_whatever_the_width_of_the_column(workspace, values, rule):
    pq.write_table(pa.table({"v": values}), workspace.given("in.parquet"))
    workspace.define("in.parquet", quality=quality("v", rule))
    assert workspace.run().checks[0].first_failures == (1,)


def test_a_bound_may_lie_beyond_the_years_of_nanosecond_timestamps(workspace):
    pq.write_table(pa.table({"v": pa.array([1], pa.timestamp("ns", "UTC"))}), workspace.given("in.parquet"))
    workspace.define("in.parquet", quality=quality("v", {"lt": "9999-12-31"}))
    assert counts(workspace.run()) == {"v_lt": (1, 0, True)}


@every_format
def test_rules_on_text(workspace, source):
    expected = [
        ("not_null", [3]),
        ("not_empty", [2, 3]),
        ({"eq": "blå"}, [1, 2]),
        ({"in": ["NO", "blå"]}, [2]),
        ({"not_in": ["no"]}, []),
        ({"matches": "l"}, [1, 2]),
        ({"matches": "^[A-Z]{2}$"}, [0, 2]),
        ({"min_length": 3}, [1, 2]),
        ({"max_length": 3}, []),
        ({"gte": "a"}, [1, 2]),
    ]
    assert_failures(workspace, ["blå", "NO", " ", None], expected, source)


def test_empty_text_and_empty_lists_are_empty_and_not_null(workspace):
    records = [{"t": "", "l": [], "b": False}, {"t": "x", "l": [1, 2], "b": True}]
    entries = [check(name, rule, "warn") for name in "tlb" for rule in ("not_null", "not_empty")]
    report = load(workspace, records, quality=checks(*entries, check("l", {"max_length": 1}, "warn")))
    assert {each.name: each.first_failures for each in report.checks if each.failed} == {
        "t_not_empty": (0,),
        "l_not_empty": (0,),
        "l_max_length": (1,),
    }


@every_format
def test_rules_on_booleans(workspace, source):
    assert_failures(workspace, [True, False, None], [({"eq": True}, [1]), ({"in": [True, False]}, [])], source)


@pytest.mark.parametrize("source", ["in.csv", "in.jsonl"])
def test_a_stray_word_fails_a_numeric_bound_and_the_numbers_still_compare(workspace, source):
    assert_failures(workspace, [9, 100, "n/a", -1], [({"lte": 50}, [1, 2]), ({"gte": 0}, [2, 3])], source)


def test_allowed_values_mean_what_was_typed(workspace):
    workspace.write("in.csv", "v\nNO\non\n007\nfalse\n7\n")
    workspace.define(quality=quality("v", {"in": "ALLOWED"}))
    workspace.write("p.yaml", (workspace.folder / "p.yaml").read_text().replace("ALLOWED", "[NO, on, 007]"))
    workspace.run()
    assert workspace.values("v") == ["NO", "on", "007"]


@every_format
@pytest.mark.parametrize("shape", [datetime.date, lambda moment: moment, lambda moment: moment.replace(tzinfo=None)])
def test_rules_on_time(workspace, source, shape):
    values = [shape(NOW - 10 * DAY), shape(NOW), shape(NOW + 2 * DAY)]
    values = values if source == "in.parquet" else [value.isoformat() for value in values]
    expected = [
        ("not_future", [2]),
        ({"within": "7d"}, [0]),
        ({"within": 3600}, [0]),
        ({"within": "2 weeks"}, []),
        ({"gte": (NOW - DAY).date()}, [0]),
        ({"lt": date(2000, 1, 1)}, [0, 1, 2]),
    ]
    assert_failures(workspace, [*values, None], expected, source)


@every_format
def test_null_passes_every_rule_but_the_first_two(workspace, source):
    rules = ["unique", "not_future", {"gt": 1}, {"eq": "x"}, {"in": ["x"]}, {"matches": "x"}, {"min_length": 1}]
    rules += [{"within": "1d"}, {"sql": "v > 1"}, "not_null", "not_empty"]
    assert failures(workspace, [None, None], rules, source) == [[]] * 9 + [[0, 1]] * 2


@nested_formats
def test_a_dotted_field_is_judged_inside_a_struct(workspace, source):
    load(workspace, column("box", [{"kg": 1}, {"kg": -1}, None]), source, quality=quality("box.kg", {"gt": 0}))
    assert rejected(workspace) == [(1, "quality", ["box_kg_gt"])]


def test_what_is_inside_a_list_takes_sql(workspace):
    rule = {"sql": "list_min([line.kg for line in lines]) > 0"}
    load(workspace, column("lines", [[{"kg": 1}], [{"kg": 1}, {"kg": 0}]]), quality=quality("lines", rule))
    assert rejected(workspace) == [(1, "quality", ["lines_sql"])]
    workspace.define("in.jsonl", quality=quality("lines.kg", {"gt": 0}))
    assert "Use rule: {sql" in workspace.stopped().stop.message


def test_a_row_on_which_the_sql_fails_fails_the_check(workspace):
    report = load(workspace, column("v", ["1", "x", "-1"]), quality=quality("v", {"sql": "v::integer > 0"}))
    assert (counts(report), workspace.values("v")) == ({"v_sql": (3, 2, False)}, ["1"])


@every_format
@pytest.mark.parametrize("page_size", [1, 2, 100])
def test_of_equal_values_the_first_stays(workspace, source, page_size):
    values = ["a", "b", None, "a", "A", None, "b", "a"]
    load(workspace, column("v", values), source, quality=quality("v", "unique"), page_size=page_size)
    assert workspace.values("id") == [0, 1, 2, 4, 5]


def test_unique_starts_anew_with_each_run(workspace):
    load(workspace, column("v", ["a"]), quality=quality("v", "unique"))
    assert workspace.run().rows.written == 1
