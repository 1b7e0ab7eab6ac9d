import pytest

from faucet_dagster.lineage.evidence import Gap
from tests.policy.project import POLICY, REVIEWED
from tests.workspace import masks

PEOPLE = "id,email,note\n1,ada@example.org,hello\n"
EMAIL = {"columns": {"email": ["pii.email", "eu_only"]}}


def run(project, **blocks):
    project.workspace.write("in.csv", PEOPLE)
    project.workspace.define(**blocks)
    project.workspace.run()


def test_a_tag_follows_values_and_not_filters(project):
    project.lineage("raw.email stg.mail transformation", "stg.mail top.n aggregation", "raw.email ids.* filter")
    project.declare({"raw": EMAIL})

    answer = project.ask("tags", "pii.email")

    assert answer["columns"] == ["raw.email", "stg.mail", "top.n"]
    assert answer["origins"]["top.n"] == [{"name": "pii.email", "origin": "raw.email", "basis": "faucet.yaml"}]
    assert project.tagged("pii") == ["raw.email", "stg.mail", "top.n"]


def test_a_declassification_removes_its_tag_there_and_below_and_no_other(project):
    project.lineage("raw.email stg.domain", "stg.domain top.domain", "stg.domain mix.both", "raw.email mix.both")
    project.declare({"raw": EMAIL, "stg": {"declassify": [{"field": "domain", "remove": "pii.email", **REVIEWED}]}})

    assert project.tagged("pii.email") == ["mix.both", "raw.email"]
    assert project.tagged("eu_only") == ["mix.both", "raw.email", "stg.domain", "top.domain"]
    assert project.ask("tags", "pii")["declassified"] == [{"column": "stg.domain", "tag": "pii.email", **REVIEWED}]


@pytest.mark.parametrize("missing", ["reason", "reviewed_by"])
def test_a_declassification_needs_a_reason_and_a_reviewer(project, missing):
    entry = {"field": "email", "remove": "pii.email", **REVIEWED}
    del entry[missing]
    project.declare({"raw": {"declassify": [entry]}})

    assert f"{missing} is missing" in project.error("tags")


def test_a_masked_column_is_personal_before_and_after_hashing(project):
    project.declare()
    run(project, masking=masks({"detect": "card", "action": "redact"}, email="hash"))

    answer = project.ask("tags", "pii")

    assert project.tagged("pii") == ["in.csv.email", "out.jsonl.email"]
    assert answer["quarantines"] == [str(project.workspace.folder / "dlq.jsonl")]


def test_a_masked_column_with_a_tag_of_its_own_gets_no_plain_pii(project):
    project.declare({"out.jsonl": {"columns": {"email": "pii.email"}}})
    run(project, masking=masks(email="hash"))

    assert project.tagged("pii.email") == ["in.csv.email", "out.jsonl.email"]
    assert "(pii.email)" in project.permit("out.jsonl.email", "support")


def test_a_rule_on_a_name_between_two_transforms_still_tags(project):
    project.declare()
    steps = [{"rename": {"email": "m"}}, {"rename": {"m": "contact"}}]
    run(project, transforms=steps, masking=masks({"detect": "card", "action": "redact"}, m="hash"))

    assert "out.jsonl.contact" in project.tagged("pii")


def test_contracts_and_masking_rules_give_their_tags(project):
    project.declare()
    contract = {"version": 1, "fields": [{"name": "id", "tags": "public"}]}
    run(project, contract=contract, masking=masks({"field": "email", "action": "hash", "tags": "pii.email"}))

    assert project.ask("tags")["tags"] == {"eu_only": 0, "pii.email": 2, "public": 1}
    assert project.tagged("public") == ["out.jsonl.id"]


def test_a_quarantine_has_the_tags_and_the_row_policies_of_its_target(project):
    public = {"columns": dict.fromkeys(("id", "email", "note"), "public")}
    rows = [{"column": "id", "by_role": {"admin": "all", "support": [1]}}]
    project.declare({"in.csv": public, "out.jsonl": {"columns": {"email": "eu_only"}, "rows": rows}})
    run(project)

    assert len(project.ask("tags", "eu_only")["quarantines"]) == 1
    assert "eu_only" in project.denial("dlq.jsonl.payload", "admin", "US")
    assert "row policy" in project.denial("dlq.jsonl.payload", "support", "EU")
    project.permit("dlq.jsonl.payload", "admin", "EU")


def test_a_pipelines_declassify_clears_what_is_computed_and_not_a_copy_or_residency(project):
    project.declare({"in.csv": EMAIL})
    spared = [{"field": name, **REVIEWED} for name in ("email", "domain")]
    derive = {"derive": {"domain": "split_part(email, '@', 2)"}}
    run(project, transforms=[derive], masking=masks(note="redact") | {"declassify": spared})

    assert project.tagged("pii.email") == ["in.csv.email", "out.jsonl.email"]
    assert project.tagged("eu_only") == ["in.csv.email", "out.jsonl.domain", "out.jsonl.email"]


def test_of_imported_tags_only_known_and_personal_ones_count(project):
    project.lineage(columns=["m.id Public nightly", "m.email PII pii.email", "m.name PII"])
    project.declare()

    assert project.ask("tags") == {
        "tags": {"eu_only": 0, "pii": 1, "pii.email": 1, "public": 1},
        "unclassified": ["m.name"],
        "ignored": ["nightly"],
    }
    project.permit("m.id")
    project.permit("m.email", "support")


def test_gaps_that_could_hide_a_tag_are_listed(project):
    gaps = {name: (Gap(f"{name} is dark", "Light it."),) for name in ("dark", "elsewhere")}
    project.lineage("raw.id dark.id", "dark.id below.id", "other.id elsewhere.id", gaps=gaps, columns=["raw.email"])
    project.declare({"raw": EMAIL})

    answer = project.ask("tags", "pii.email")

    assert (answer["columns"], answer["suspected"]) == (["raw.email"], ["below.id", "dark.id"])
    assert answer["gaps"] == [{"dataset": "dark", "job": "sql:models", "problem": "dark is dark", "cure": "Light it."}]
    assert "Gaps that could hide more:\n  dark (sql:models): dark is dark." in project.cli("tags", "pii").stdout


def test_asking_for_a_mistyped_tag_is_an_error(project):
    project.declare(policy=POLICY)

    assert project.error("tags", "pii.emial") == "there is no tag 'pii.emial'. Did you mean 'pii.email'?"
