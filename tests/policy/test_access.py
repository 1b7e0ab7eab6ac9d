import pytest

from faucet_dagster import check_access
from faucet_dagster.lineage.evidence import Gap
from tests.policy.project import POLICY, REVIEWED

RAW = {"columns": {"email": ["pii.email", "eu_only"], "id": "public", "country": "public"}}
BY_REGION = {"column": "country", "by_region": {"EU": "all", "US": ["US"]}}
DARK = (Gap("it is dark", "Light it."),)


@pytest.fixture
def raw(project):
    project.lineage("raw.email top.who transformation", "raw.id top.id", "raw.note top.note", columns=["raw.country"])
    project.declare({"raw": RAW})
    return project


@pytest.mark.parametrize(
    ("column", "role", "region", "reason"),
    [
        ("top.who", "admin", "US", "has the tag eu_only (from raw.email), which may not be read from US, by any role."),
        ("top.who", "analyst", "EU", "has the tag pii.email (from raw.email), which the role analyst may not read."),
        ("top.id", "intern", "EU", "the policy knows no role 'intern'."),
        ("top.id", "admin", "eu", "the policy knows no region 'eu'. Did you mean 'EU'?"),
        ("top.note", "admin", "EU", "top.note is made from raw.note, which is not classified."),
        ("top.nothing", "admin", "EU", "top has no column 'nothing'"),
        ("nowhere.id", "admin", "EU", "lineage knows no dataset 'nowhere'."),
    ],
)
def test_a_denial_gives_its_reason(raw, column, role, region, reason):
    assert reason in raw.denial(column, role, region)


def test_a_decision_gives_the_policys_version(raw):
    assert raw.ask("access", "check", "top.who", "--role", "support", "--region", "EU") == {
        "allowed": True,
        "reason": "every tag of top.who (eu_only, pii.email) allows support in EU.",
        "policy_version": "7",
    }


def test_a_denial_is_false_in_python(raw):
    decisions = [check_access(raw.estate, "top.who", role=role, region="EU") for role in ("analyst", "support")]

    assert list(map(bool, decisions)) == [False, True]


def test_python_is_warned_of_a_row_policy_that_reaches_nothing(raw, caplog):
    raw.declare({"raw": RAW, "tpo": {"rows": [BY_REGION]}})

    check_access(raw.estate, "top.id", role="analyst", region="US")

    assert "lineage knows no dataset 'tpo'" in caplog.text


def test_nothing_is_allowed_with_no_policy(raw):
    raw.declare({"raw": RAW}, policy=None)

    assert "has no policy" in raw.denial("raw.id")


def test_an_unknown_tag_is_denied_and_warned_of(raw):
    raw.declare({"raw": {"columns": {"id": ["public", "pubilc"]}}})

    done = raw.cli("access", "check", "top.id", "--role", "admin", "--region", "EU", exit=1)

    assert "pubilc (from raw.id), which the policy does not define" in done.stdout
    assert "Did you mean 'public'?" in done.stderr


def test_an_empty_list_of_roles_admits_nobody(raw):
    raw.declare({"raw": RAW}, policy=POLICY | {"tags": {"public": {"roles": []}}})

    assert "the role admin may not read" in raw.denial("raw.id")


def test_public_on_one_input_does_not_clear_another_until_someone_tags_the_result(project):
    project.lineage("raw.id mix.both", "raw.note mix.both", "mix.both top.both")
    project.declare({"raw": {"columns": {"id": "public"}}})
    assert "made from raw.note" in project.denial("top.both")

    project.declare({"raw": {"columns": {"id": "public"}}, "mix": {"columns": {"both": "public"}}})
    project.permit("top.both")


def test_tagging_a_column_public_removes_nothing(raw):
    raw.declare({"raw": RAW, "top": {"columns": {"who": "public"}}})

    assert "pii.email" in raw.denial("top.who", "analyst")


@pytest.mark.parametrize("column", ["top.count", "top.constant", "raw.note", "raw.address"])
def test_what_no_other_datasets_value_explains_needs_a_tag_of_its_own(project, column):
    project.lineage("raw.* top.count aggregation", "raw.id raw.note", columns=["top.constant", "raw.address"])
    project.declare({"raw": {"columns": {"id": "public", "address.city": "public"}}})

    assert f"{column} is not classified" in project.denial(column)


def test_a_column_at_or_below_a_gap_is_not_allowed_by_what_was_seen(project):
    project.lineage("raw.id dark.id", "dark.id top.id", gaps={"dark": DARK}, columns=["raw.email", "raw.country"])
    project.declare({"raw": RAW})
    assert "made from dark.id" in project.denial("top.id")

    dark = {"columns": {"id": "public"}}
    project.declare({"raw": RAW, "dark": dark})
    assert "may have the tag eu_only" in project.denial("top.id", "admin", "US")
    project.permit("top.id", "admin", "EU")

    project.declare(
        {"raw": RAW, "dark": dark | {"declassify": [{"field": "id", "remove": ["pii", "eu_only"], **REVIEWED}]}}
    )
    project.permit("top.id")


def test_a_gap_that_hides_inputs_may_bring_any_tag(project):
    blind = (Gap("it is blind", "Open it.", hides_inputs=True),)
    project.lineage("other.id dark.id", gaps={"dark": blind}, columns=["raw.email", "raw.id", "raw.country"])
    project.declare({"raw": RAW, "dark": {"columns": {"id": "public"}}})

    assert "may have the tag pii.email" in project.denial("dark.id", "analyst")


def test_a_gap_that_hides_inputs_may_bring_the_rows_of_any_row_policy(project):
    blind = (Gap("it is blind", "Open it.", hides_inputs=True),)
    project.lineage("other.id dark.id", "dark.id top.id", gaps={"dark": blind}, columns=["raw.country"])
    raw, dark = {"columns": {"country": "public"}, "rows": [BY_REGION]}, {"columns": {"id": "public"}}
    project.declare({"raw": raw, "dark": dark})
    assert "no column of top tells those rows apart" in project.denial("top.id", "admin", "US")
    project.permit("top.id", "admin", "EU")

    project.declare({"raw": raw, "dark": dark | {"declassify": [{"rows_of": "raw", **REVIEWED}]}})
    project.permit("top.id")


def test_the_tags_of_a_mistyped_column_hold_for_its_whole_dataset(raw):
    raw.declare({"raw": RAW, "top": {"columns": {"idd": "eu_only"}}})

    assert "may have the tag eu_only" in raw.denial("top.id", "admin", "US")


def test_column_and_row_policies_must_both_pass(raw):
    raw.declare({"raw": RAW | {"rows": [BY_REGION, {"column": "id", "by_role": {"analyst": "all"}}]}})

    assert raw.permit("raw.id").endswith("in the rows that the row policy on country lets through.")
    assert raw.denial("raw.id") == "the row policy of raw on 'id' gives the role 'admin' no rows."
    assert "pii.email" in raw.denial("raw.email", "analyst")


@pytest.mark.parametrize(
    "edges",
    [
        ["raw.country top.land"],
        ["raw.country top.land", "raw.id top.n aggregation", "raw.country top.* group"],
        ["raw.country top.land", "raw.id top.* join", "other.id top.* join"],
    ],
)
def test_a_row_policy_follows_a_copy_of_its_column(project, edges):
    project.lineage(*edges, "top.land end.place", columns=["raw.id", "raw.email"])
    project.declare({"raw": RAW | {"rows": [BY_REGION]}})

    assert "the row policy on place" in project.permit("end.place")


@pytest.mark.parametrize(
    "edges",
    [
        [],
        ["raw.country top.land transformation"],
        ["raw.country top.land", "raw.email top.land"],
        ["raw.country top.land", "raw.id top.n aggregation"],
        ["raw.country top.land", "raw.id top.n window"],
        ["raw.country top.land", "raw.id top.* join"],
    ],
)
def test_where_its_rows_cannot_be_told_apart_only_those_who_see_all_may_read(project, edges):
    project.lineage(*edges, "raw.id top.id", "top.id end.id", columns=["raw.country", "raw.email"])
    project.declare({"raw": RAW | {"rows": [BY_REGION]}})
    assert "no column of end tells those rows apart" in project.denial("end.id", "admin", "US")
    project.permit("end.id", "analyst", "EU")

    project.declare({"raw": RAW | {"rows": [BY_REGION]}, "top": {"declassify": [{"rows_of": "raw", **REVIEWED}]}})
    project.permit("end.id")
