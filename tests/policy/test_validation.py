import pytest

from tests.policy.project import POLICY, REVIEWED

OWNED = {"owner": "crm", "on_call": "crm-oncall", "purpose": "support"}


def refusal(project, *options, file="faucet.yaml"):
    return project.cli("validate", file, *options, exit=2).stderr


@pytest.mark.parametrize(
    ("dataset", "tags", "message"),
    [
        ({"columns": {"emial": "public"}}, {}, "raw has no column 'emial'. Did you mean 'email'?"),
        ({"columns": {"email": "pubilc"}}, {}, "the tag 'pubilc' is not among policy.tags. Did you mean 'public'?"),
        ({"declassify": [{"field": "email", "remove": "eu_onyl", **REVIEWED}]}, {}, "Did you mean 'eu_only'?"),
        ({"declassify": [{"field": "email", **REVIEWED}]}, {}, "write either field: and the tags to remove:"),
        ({"rows": [{"column": "emial", "by_role": {}}]}, {}, "raw has no column 'emial'"),
        ({"rows": [{"column": "email", "by_role": {"admn": "all"}}]}, {}, "Did you mean 'admin'?"),
        ({"rows": [{"column": "email", "by_region": {"EU": "DE"}}]}, {}, "write a list of values"),
        ({"rows": [{"column": "email", "by_region": {"EU": None}}]}, {}, "write a list of values"),
        ({"rows": [{"column": "email"}]}, {}, "exactly one of by_role and by_region"),
        ({}, {"x": {"roles": ["suport"]}}, "the role 'suport' is not among policy.roles. Did you mean 'support'?"),
        ({}, {"x": {"regions": ["UK"]}}, "the region 'UK' is not among policy.regions."),
        ({}, {"x": {"roles": None}}, "this is empty."),
    ],
)
def test_a_mistake_in_the_policy_is_refused(project, dataset, tags, message):
    project.lineage(columns=["raw.email"])
    project.declare({"raw": dataset}, POLICY | {"tags": POLICY["tags"] | tags})

    assert message in refusal(project)


def test_a_dataset_that_lineage_does_not_know_is_warned_of_or_refused(project):
    project.lineage(columns=["customers.email"])
    project.declare({"custmers": {"columns": {"email": "pii.email"}}})

    assert "Did you mean 'customers'?" in project.cli("validate", "faucet.yaml").stderr
    assert "lineage knows no dataset 'custmers'" in project.cli("tags", "pii").stderr
    assert "lineage knows no dataset 'custmers'" in refusal(project, "--strict")


def test_the_ends_of_a_pipeline_that_never_ran_are_known(project):
    project.workspace.define()
    project.declare({"in.csv": {"columns": {"id": "public"}}, "out.jsonl": {"columns": {"id": "public"}}})

    assert project.cli("validate", "faucet.yaml", "--strict").stderr == ""


def test_a_mistyped_column_is_warned_of_where_no_schema_is_known(project):
    project.workspace.write("models.sql", "create view stg as select email from raw;")
    project.cli("lineage", "import", "models.sql")
    project.declare({"raw": {"columns": {"emial": "pii.email"}}})

    assert "lineage has seen no column 'emial'. Did you mean 'email'?" in refusal(project, "--strict")


def test_a_pipelines_unknown_tag_is_refused(project):
    project.declare()
    project.workspace.define(contract={"version": 1, "fields": [{"name": "id", "tags": ["pubilc"]}]})

    assert "pipeline.contract.fields[0].tags: the tag 'pubilc'" in refusal(project, file="p.yaml")


def test_ownership_is_required_by_a_flag_or_a_setting(project):
    project.workspace.define()
    project.declare({"other": {"owner": "crm"}})
    project.cli("validate", "faucet.yaml")

    problems = refusal(project, "--require-ownership")
    assert "datasets.other: this has no on_call and no purpose." in problems
    assert f"nobody owns {project.workspace.folder}/out.jsonl" in problems

    project.declare({"out.jsonl": {"owner": "crm", "on_call": "crm"}}, require_ownership=True)
    assert "this has no purpose." in refusal(project, file="p.yaml")

    project.declare({"out.jsonl": OWNED}, require_ownership=True)
    assert project.cli("validate", "faucet.yaml").stderr == ""
