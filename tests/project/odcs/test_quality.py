from decimal import Decimal

import pytest

from tests.project.odcs.contracts import define, prop, rejected, unenforced
from tests.workspace import end, masks, quality

PLACE = "schema[0].properties[0].quality[0]"


def checks_of(pipeline):
    return [(each.check.description, each.on_failure) for each in pipeline.config.quality.checks]


def sql(where, **more):
    return {"type": "sql", "query": f"SELECT COUNT(*) FROM {{object}} WHERE {where}", "mustBe": 0, **more}


@pytest.mark.parametrize(
    ("rule", "checks"),
    [
        ({"metric": "nullValues", "mustBe": 0}, [("v not_null", "quarantine")]),
        ({"metric": "nullValues", "mustBeLessThan": 1, "severity": "Warning"}, [("v not_null", "warn")]),
        ({"metric": "nullValues", "mustBeLessOrEqualTo": 5, "unit": "percent"}, [("v max_null_rate 0.05", "abort")]),
        ({"metric": "missingValues", "mustBe": 0}, [("v not_empty", "quarantine")]),
        (
            {"metric": "missingValues", "arguments": {"missingValues": [None, "N/A"]}, "mustBe": 0},
            [("v not_null", "quarantine"), ("v not_in N/A", "quarantine")],
        ),
        ({"metric": "invalidValues", "arguments": {"pattern": "^a"}, "mustBe": 0}, [("v matches ^a", "quarantine")]),
        ({"rule": "validValues", "validValues": ["NO", "007"]}, [("v in NO, 007", "quarantine")]),
        ({"rule": "duplicateCount", "mustBe": 0}, [("v unique", "quarantine")]),
        ({"metric": "rowCount", "mustBeBetween": [10, 20]}, [("min_rows 11", "abort"), ("max_rows 19", "abort")]),
        ({"metric": "rowCount", "mustNotBe": 0, "severity": "info"}, [("min_rows 1", "warn")]),
        ({"type": "sql", "query": "select count(*) from orders;", "mustBeGreaterThan": 5}, [("min_rows 6", "abort")]),
        (sql("{property} < 0"), [('v sql ("v" < 0) is not true', "quarantine")]),
    ],
)
def test_a_rule_becomes_the_checks_that_mean_the_same(workspace, rule, checks):
    pipeline = define(workspace, prop("v", quality=[rule]))
    assert (checks_of(pipeline), unenforced(pipeline)) == (checks, {})


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ({"type": "text", "description": "Verified."}, "is a description"),
        ({"type": "custom", "engine": "soda", "implementation": "x"}, "another engine"),
        ({"metric": "entropy", "mustBe": 0}, "metric is not known"),
        ({"metric": "nullValues"}, "no operator"),
        ({"metric": "nullValues", "mustBeLessThan": 10}, "not a number"),
        ({"metric": "nullValues", "mustBeGreaterThan": 0}, "asks for bad rows"),
        ({"metric": "rowCount", "mustNotBeBetween": [1, 5]}, "cannot leave out"),
        ({"metric": "invalidValues", "mustBe": 0}, "does not say what is valid"),
        ({"type": "sql", "query": "select avg(v) from orders", "mustBe": 0}, "only a query of the form"),
        ({"type": "sql", "query": "select count(*) from other where v < 0", "mustBe": 0}, "only a query of the form"),
        (sql("v not in (select v from other)"), "one row at a time"),
        (sql("soundex(v) = 'x'"), "differs among databases"),
        (sql("w > 0"), "it reads 'w'"),
        (sql("v < 0 group by v"), "not valid SQL"),
    ],
)
def test_a_rule_that_no_check_means_is_listed_and_not_run(workspace, rule, reason):
    pipeline = define(workspace, prop("v", quality=[rule]))
    assert (checks_of(pipeline), reason in unenforced(pipeline)[PLACE]) == ([], True)


def test_the_upper_end_of_a_tolerated_range_is_enforced_and_the_lower_is_listed(workspace):
    pipeline = define(workspace, prop("v", quality=[{"metric": "nullValues", "mustBeBetween": [0, 50], "unit": "%"}]))
    workspace.write("in.jsonl", [{"v": 1}, {"v": None}])
    assert "v_max_null_rate" in workspace.stopped().stop.message
    assert "only its upper bound is judged" in unenforced(pipeline)[PLACE]


def test_a_rule_keeps_its_id_and_its_dimension(workspace):
    rule = {"id": "has-v", "metric": "nullValues", "mustBe": 0, "dimension": "conformity"}
    check = define(workspace, prop("v", quality=[rule])).config.checks[0]
    assert (check.name, check.dimension) == ("has_v", "validity")


def test_plain_valid_values_are_the_fields_enum(workspace):
    rule = {"metric": "invalidValues", "arguments": {"validValues": ["a", None, "b"]}, "mustBe": 0}
    pipeline = define(workspace, prop("v", quality=[rule]))
    assert (pipeline.config.contract.fields[0].enum, checks_of(pipeline)) == (("a", "b"), [])


@pytest.mark.parametrize(("operator", "passed"), [("mustBeLessThan", False), ("mustBeLessOrEqualTo", True)])
def test_a_tolerated_share_is_exact_at_its_edge_and_its_rows_land(workspace, operator, passed):
    rule = {"metric": "duplicateValues", operator: 25, "unit": "percent"}
    pipeline = define(workspace, prop("v", quality=[rule]))
    workspace.write("in.jsonl", [{"v": value} for value in "abca"])
    report = workspace.run()
    assert (report.checks[0].passed, report.rows.written, round(report.checks[0].threshold, 2)) == (
        passed,
        4,
        Decimal("0.75"),
    )
    assert "stops nothing" in unenforced(pipeline)[PLACE]


def test_rules_judge_the_real_values_of_masked_columns(workspace):
    together = {"metric": "duplicateValues", "arguments": {"properties": ["n", "v"]}, "mustBe": 0}
    columns = prop("v", quality=[sql("lower(v) = 'root'", id="no_root")]), prop("n")
    define(workspace, *columns, table={"quality": [together]}, masking=masks(v="redact"))
    workspace.write("in.jsonl", [{"v": value, "n": 1} for value in ("ann", "bob", "Root", "ann")])
    workspace.run()
    assert rejected(workspace) == {2: ["no_root"], 3: ["n_unique_with"]}


def test_an_increment_is_not_held_to_the_whole_tables_count(workspace):
    table = {"quality": [{"metric": "rowCount", "mustBeGreaterThan": 9}]}
    pipeline = define(workspace, prop("v", unique=True), table=table, source=end("csv", path="in.csv", cursor="v"))
    assert checks_of(pipeline) == [("v unique", "quarantine")]
    assert list(unenforced(pipeline)) == ["schema[0].properties[0].unique", "schema[0].quality[0]"]


@pytest.mark.parametrize(("own", "names"), [("quarantine", ["v_unique"]), ("warn", ["v_unique", "v_unique_2"])])
def test_a_check_that_the_pipeline_has_too_counts_once(workspace, own, names):
    pipeline = define(workspace, prop("v", unique=True), quality=quality("v", "unique", own))
    assert [each.check.name for each in pipeline.config.quality.checks] == names
