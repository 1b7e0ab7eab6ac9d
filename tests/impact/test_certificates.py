import json

import pytest

from faucet_dagster import ConfigError
from faucet_dagster.impact.assessment import verify_certificate
from faucet_dagster.impact.certificate import digest
from tests.impact.lineage import Lineage

SIGNING = 'certificates: {key: "${env:CERTIFICATE_KEY}"}'


@pytest.fixture
def lineage(workspace):
    lineage = Lineage(workspace)
    lineage.table("w::a", "x", "y")
    lineage.copy("w::a", "w::b", "x")
    lineage.copy("w::a", "w::c", "y")
    return lineage


def certified(lineage):
    path = lineage.workspace.folder / "proof.json"
    lineage.decisions("a.x", certificate=path)
    return path


def problems(lineage, path):
    return " ".join(verify_certificate(lineage.estate, path).problems)


def test_it_lists_scope_evidence_and_decisions(lineage):
    certificate = json.loads(certified(lineage).read_text())
    assert (certificate["version"], certificate["scope"]) == (1, ["w::a", "w::b", "w::c"])
    assert [each["job"] for each in certificate["evidence"]] == ["test:to b", "test:to c"]
    assert [each["decision"] for each in certificate["decisions"]] == ["BLOCK", "ALLOW"]


def test_it_holds_through_a_rerun_a_change_elsewhere_and_an_editors_saving(lineage):
    path = certified(lineage)
    lineage.copy("w::a", "w::c", "y")
    lineage.copy("w::other", "w::elsewhere", "x")
    path.write_bytes(json.dumps(json.loads(path.read_text()), sort_keys=True).encode("utf-16"))
    assert problems(lineage, path) == ""


@pytest.mark.parametrize(
    ("output", "columns", "said"),
    [("w::c", "xy", "c is now BLOCK for a.x"), ("w::new", "y", "new is now ALLOW"), ("w::c", "yz", "evidence")],
)
def test_it_fails_when_the_lineage_in_its_scope_changes(lineage, output, columns, said):
    path = certified(lineage)
    lineage.copy("w::a", output, *columns)
    assert said in problems(lineage, path)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("BLOCK", "ALLOW"),
        lambda text: text.replace('"issued_at": "2', '"issued_at": "1'),
        lambda text: text.replace("{", '{"decisions": [],', 1),
        lambda text: text.replace("{", '{"approved": true,', 1),
        lambda text: text[:-9],
        lambda text: "[" * 100_000,
    ],
)
def test_it_fails_when_it_is_edited(lineage, edit):
    path = certified(lineage)
    path.write_text(edit(path.read_text()))
    assert not verify_certificate(lineage.estate, path).valid


def test_an_edit_with_a_new_hash_is_found_by_deriving_it_again(lineage):
    path = certified(lineage)
    content = json.loads(path.read_text().replace("BLOCK", "ALLOW"))
    del content["hash"]
    path.write_text(json.dumps(content | {"hash": digest(content)}))
    assert "b is now BLOCK" in problems(lineage, path)


def test_with_a_key_only_its_own_signature_passes(lineage, workspace, monkeypatch):
    unsigned = certified(lineage).rename(workspace.folder / "unsigned.json")
    workspace.write("faucet.yaml", SIGNING)
    monkeypatch.setenv("CERTIFICATE_KEY", "the-first-key")
    path = certified(lineage)
    assert verify_certificate(lineage.estate, path).signed
    assert "not signed" in problems(lineage, unsigned)
    monkeypatch.setenv("CERTIFICATE_KEY", "another-key")
    assert "another key" in problems(lineage, path)
    workspace.write("faucet.yaml", "")
    assert "no key to check" in problems(lineage, path)
    assert workspace.leaks("the-first-key") == []


def test_a_key_that_is_unset_signs_nothing(lineage, workspace):
    workspace.write("faucet.yaml", SIGNING)
    with pytest.raises(ConfigError, match="CERTIFICATE_KEY is unset"):
        certified(lineage)
