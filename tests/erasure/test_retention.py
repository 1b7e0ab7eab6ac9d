"""Retention is planned, then applied, and respects holds."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest

from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.erasure.ages import older_than
from faucet_dagster.erasure.retention import apply_retention, plan_retention
from tests.workspace import end

RULE = {"column": "on", "delete_after": "90d"}
ROWS = [{"id": 1, "on": "2001-01-01"}, {"id": 2, "on": "2200-01-01"}, {"id": 3, "on": None}]


def declare(project, **changes):
    project.declare(
        {name: {"at": end("jsonl", path=f"{name}.jsonl"), "retention": RULE} | changes.get(name, {}) for name in "ab"}
    )


@pytest.fixture(autouse=True)
def logs(project):
    for name in "ab":
        project.write(f"{name}.jsonl", ROWS)
    declare(project)


def test_a_plan_deletes_nothing_and_a_hold_placed_since_counts(project):
    plan = project.cli("retention", "plan", "--json")[1]
    assert [(each["status"], each["rows"], each["detail"]) for each in plan["datasets"]] == [
        ("due", 1, "rows that stay, as they have no ISO date or time: 1")
    ] * 2
    assert project.values("id", "a.jsonl") == [1, 2, 3]
    declare(project, b={"holds": [{"reason": "case 7"}]})
    code, text = project.cli("retention", "apply", plan["plan_id"])
    assert (code, "case 7" in text) == (0, True)
    assert (project.values("id", "a.jsonl"), project.values("id", "b.jsonl")) == ([2, 3], [1, 2, 3])


def test_what_was_held_in_the_plan_needs_a_new_plan(project):
    declare(project, b={"holds": [{"reason": "case 7"}]})
    plan = plan_retention(project.estate).plan_id
    declare(project)
    assert [each.status for each in apply_retention(project.estate, plan).datasets] == ["deleted", "held"]


def test_an_unknown_plan_or_a_changed_rule_deletes_nothing(project):
    plan = plan_retention(project.estate).plan_id
    with pytest.raises(ConfigError, match="there is no plan"):
        apply_retention(project.estate, "abc")
    declare(project, b={"retention": RULE | {"delete_after": "99y"}})
    with pytest.raises(RunError, match="retention of b has changed"):
        apply_retention(project.estate, plan)
    assert project.values("id", "a.jsonl") == [1, 2, 3]


def test_a_missing_column_fails_its_dataset_alone(project):
    declare(project, a={"retention": RULE | {"column": "onn"}})
    code, plan = project.cli("retention", "plan", "--json")
    assert (code, [each["status"] for each in plan["datasets"]]) == (1, ["failed", "due"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"delete_after": 365}, "write days, weeks or years"),
        ({"delete_after": "6m"}, "write days, weeks or years"),
        ({"keep_for": "1y", "reason": "tax"}, "would delete rows that must be kept"),
        ({"keep_for": "1d"}, "needs its reason"),
    ],
)
def test_a_rule_that_could_delete_too_much_is_refused(project, change, message):
    declare(project, a={"retention": RULE | change})
    with pytest.raises(ConfigError, match=message):
        plan_retention(project.estate)


def test_a_date_lasts_to_its_end_and_a_zone_counts():
    times = [
        "2024-03-01",
        "2024-03-02",
        "2024-03-02 11:59:59",
        "2024-03-02T12:30:00+01:00",
        "2024-03-02T12:00:00Z",
        "7",
    ]
    old, undated = older_than(datetime(2024, 3, 2, 12, tzinfo=UTC), {"on": pa.array(times)}, "on", 6)
    assert (old.tolist(), undated.nonzero()[0].tolist()) == ([True, False, True, True, False, False], [5])
