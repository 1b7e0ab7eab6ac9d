import pytest

from faucet_dagster import load_pipeline, load_pipelines
from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.loading.discovery import find_pipelines
from faucet_dagster.project.settings.rule_files import checks_in
from tests.guardrails.cases import check, counts, refusal

RULES = """\
checks:
  - {field: id, rule: not_null, on_failure: warn}
  - {field: land, rule: {in: [NO, Å]}, on_failure: warn}
"""


def names(pipeline):
    return [each.name for each in pipeline.config.checks]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_rule_file_is_read_as_it_was_typed_however_it_was_saved(workspace, encoding):
    path = workspace.write("rules.yaml", RULES.replace("\n", "\r\n").encode(encoding))
    assert [str(each.rule) for each in checks_in(path)] == ["not_null", "in NO, Å"]


def test_included_checks_add_up_and_each_path_starts_at_the_file_that_names_it(workspace):
    workspace.write("faucet.yaml", "defaults: {quality: {include: rules.yaml}}")
    workspace.write("rules.yaml", RULES)
    workspace.write("team/rules.yaml", "checks: [{field: id, rule: unique, on_failure: warn}]")
    workspace.write("team/in.csv", "id,land\n1,NO\n1,SE\n")
    own = [check("id", "not_null", "warn"), check("id", {"gt": 0}, "abort")]
    workspace.define(name="team/p", quality={"include": ["rules.yaml", "../rules.yaml"], "checks": own})
    assert counts(workspace.run("team/p")) == {
        "id_not_null": (2, 0, True),
        "land_in": (2, 1, False),
        "id_unique": (2, 1, False),
        "id_gt": (2, 0, True),
    }
    assert [pipeline.name for pipeline in find_pipelines(workspace.folder)] == ["p"]


def test_each_table_may_have_a_rule_file_of_its_own(workspace):
    for table in "ab":
        workspace.write(f"{table}.yml", 'checks: [{field: "${table}_id", rule: unique, on_failure: warn}]')
    path = workspace.define("${table}.csv", "${table}.jsonl", None, quality={"include": ["${table}.yml"]})
    path.write_text(path.read_text() + "tables: [a, b]\n")
    assert [names(pipeline) for pipeline in load_pipelines(path)] == [["a_id_unique"], ["b_id_unique"]]


def test_an_edit_of_a_rule_changes_the_revisions_and_a_comment_does_not(workspace):
    path, revisions = workspace.define(quality={"include": ["rules.yaml"]}), []
    for text in (RULES, f"# Ours\n{RULES}", RULES.replace("NO", "SE")):
        workspace.write("rules.yaml", text)
        revisions.append((load_pipeline(path).revision, load_pipeline(path).rules_revision))
    assert revisions[0] == revisions[1]
    assert not set(revisions[0]) & set(revisions[2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RULES.replace("not_null", "not_nul"), "rules.yaml:2: checks[0].rule: unknown rule 'not_nul'."),
        (RULES.replace("checks", "check"), "rules.yaml:1: check: unknown key 'check'. Did you mean 'checks'?"),
        (RULES + "  - {field: id, rule: not_null, on_failure: abort}", "rules.yaml:4: checks[2]: two checks are named"),
        ("", "rules.yaml:1: a rule file starts with checks:"),
        ("checks:", "rules.yaml:1: checks: write a list"),
        (f"version: 2\n{RULES}", "rules.yaml:1: version: this is not a valid choice."),
    ],
)
def test_an_error_names_the_rule_file_and_its_line(workspace, text, message):
    with pytest.raises(ConfigError) as refused:
        checks_in(workspace.write("rules.yaml", text))
    assert message in refused.value.message
    assert message in refusal(workspace, quality={"include": ["rules.yaml"]})


def test_a_shared_rule_that_does_not_suit_one_pipeline_names_both_files(workspace):
    workspace.write("rules.yaml", RULES.replace("warn", "quarantine"))
    message = refusal(workspace, dlq=None, quality={"include": ["rules.yaml"]})
    assert "rules.yaml:2: checks[0]: quarantine needs a place" in message
    assert message.endswith("(for p.yaml)")


@pytest.mark.parametrize(
    ("include", "message"),
    [
        (["gone.yaml"], "quality.include[0]: there is no file"),
        (["${env:RULES}"], "quality.include[0]: a rule file is read at load"),
        ([{"a": "b"}], "quality.include[0]: write the path of a rule file"),
        ({"a": "b"}, "quality.include: write a list"),
    ],
)
def test_an_include_that_names_no_file_is_refused(workspace, include, message):
    assert message in refusal(workspace, quality={"include": include})
