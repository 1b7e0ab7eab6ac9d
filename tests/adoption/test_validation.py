import re

from faucet_dagster import validate_files
from tests.project.test_environments import CONNECTED, ENDS, ENVIRONMENTS, WAREHOUSE


def test_it_finds_a_hash_with_no_key_that_only_another_environment_forbids(workspace):
    workspace.write("faucet.yaml", ENVIRONMENTS)
    path = workspace.write("p.yaml", ENDS + "  masking: { rules: [{ field: a, action: tokenize }] }\n")
    workspace.pipeline()
    [result] = validate_files(path)
    assert re.search(r"p\.yaml:4: .*forbids tokenize with no key.* \(environment prod\)", result.error)


def test_it_needs_no_settings_outside_an_environment_if_one_is_required(workspace):
    shared = "require_environment: true\nenvironments:\n  prod:\n" + re.sub(r"(?m)^", "    ", WAREHOUSE)
    workspace.write("faucet.yaml", shared)
    [result] = validate_files(workspace.write("p.yaml", CONNECTED))
    assert (result.error, result.warnings) == (None, ())


def test_faucet_yaml_covers_unused_connections_and_the_files_below(workspace):
    shared = workspace.write("faucet.yaml", ENVIRONMENTS.replace("path: prod", "pth: prod"))
    below = workspace.define(name="team/p")
    results = validate_files(shared)
    assert [result.file for result in results] == [shared, below]
    assert re.search(r"faucet\.yaml:10: environments\.prod\..*Did you mean 'path'", results[0].error)


def test_a_file_that_cannot_be_opened_is_an_error_of_its_own(workspace):
    workspace.define()
    (workspace.folder / "link.yaml").symlink_to("gone.yaml")
    link, other = validate_files(workspace.folder)
    assert (link.error.endswith("link.yaml: No such file or directory. Check the path."), other.error) == (True, None)
