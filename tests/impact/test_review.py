import json
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from faucet_dagster.cli import app
from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.core.lineage import Dataset
from faucet_dagster.impact.hold_events import held
from faucet_dagster.impact.holds import Consumer, OpenCases
from faucet_dagster.ledger.tables.audit import AuditEntry
from faucet_dagster.lineage.evidence import Derivation, Edge, Evidence, Flow, Gap
from faucet_dagster.project.graph.tracing import add_evidence
from tests.impact.estates import BAD, GOOD, WARNS, Visits
from tests.workspace import quality

CONSUMERS = [Consumer("billing", guarded=True), Consumer("export", guarded=True), Consumer("mail", guarded=False)]
SOUND = ("--by", "ada", "--reason", "It has no amounts.")


class HeldAssets(Visits):
    """`billing` is blocked, `export` waits for review, and `mail` is below it."""

    def hold(self, text=BAD):
        self.table = self.load(text).target
        self.derive("billing", edges=(Edge(self.table, "amount", "total", Flow.AGGREGATION),))
        self.derive("export", gaps=(Gap("it is Python", "Say what it reads."),))
        self.derive("mail", Dataset("dagster", "export"))
        holds = OpenCases(self.estate).holds(CONSUMERS)
        self.estate.ledger.record([held(each, holds[each.key], (), "run") for each in CONSUMERS])

    def derive(self, asset, source=None, **parts):
        made = Derivation(Dataset("dagster", asset), (source or self.table,), **parts)
        add_evidence(self.estate, [Evidence(f"dagster:{asset}", datetime.now(UTC), (made,))])

    def waiting(self):
        return sorted(OpenCases(self.estate).holds(CONSUMERS))

    def review(self, *arguments):
        return CliRunner().invoke(app, ["review", *arguments], catch_exceptions=False)

    def listed(self):
        return json.loads(self.review("list", "--json").stdout)


@pytest.fixture
def project(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    project = HeldAssets(workspace)
    project.hold()
    return project


def test_list_and_show_give_each_hold_with_its_path_or_its_gap(project):
    listed = project.listed()
    assert [(each["asset"], each["decision"], each["state"]) for each in listed["reviews"]] == [
        ("billing", "BLOCK", "blocked"),
        ("export", "INCOMPLETE", "waiting"),
    ]
    assert project.review("list").stdout.endswith("waiting   export\nAlso held behind another asset: mail\n")
    assert "visits.jsonl.amount → billing.total" in project.review("show", listed["cases"][0]["id"]).stdout
    assert "it is Python. Say what it reads." in project.review("show", listed["reviews"][1]["id"]).stdout
    assert "It waits for export, which is held." in project.review("show", "mail").stdout


def test_an_approval_frees_the_asset_and_records_who_why_and_until_when(project):
    project.review("approve", project.listed()["reviews"][1]["id"], *SOUND, "--until", "2999-01-31T18:00+01:00")
    (entry,) = project.estate.ledger.rows(AuditEntry)
    assert (entry.action, entry.subject, entry.decided_by) == ("approve", "export", "ada")
    assert (entry.reason, entry.valid_until) == ("It has no amounts.", datetime(2999, 1, 31, 17, tzinfo=UTC))
    assert project.waiting() == ["billing"]
    assert "approved by ada until 2999-01-31 17:00 UTC: It has no amounts." in project.review("list").stdout


def test_an_approval_lasts_a_week_and_outlives_more_of_the_same_and_other_lineage(project):
    project.review("approve", "export", *SOUND)
    (entry,) = project.estate.ledger.rows(AuditEntry)
    assert round((entry.valid_until - entry.decided_at) / timedelta(hours=1)) == 168
    project.load(BAD)
    project.derive("unrelated")
    assert project.waiting() == ["billing"]


def test_a_block_is_approved_only_in_so_many_words(project):
    project.review("approve", "billing", *SOUND, "--despite-block")
    assert project.waiting() == ["export", "mail"]


def run_out(project):
    (entry,) = project.estate.ledger.rows(AuditEntry)
    project.estate.ledger.record([replace(entry, decided_at=datetime.now(UTC), valid_until=entry.decided_at)])


@pytest.mark.parametrize(
    "void",
    [
        lambda project: project.derive("export", gaps=(Gap("it is other Python", "Say what it reads."),)),
        lambda project: project.load(GOOD, BAD),
        lambda project: project.review("reject", "export", *SOUND),
        lambda project: project.workspace.write("faucet.yaml", "approvers: [bob]\n"),
        run_out,
    ],
    ids=["changed lineage", "a new case", "a rejection", "no longer an approver", "its end"],
)
def test_what_voids_an_approval(project, void):
    project.review("approve", "export", *SOUND)
    assert project.waiting() == ["billing"]
    void(project)
    assert project.waiting() == ["billing", "export", "mail"]


def test_each_refusal_says_why_and_records_nothing(project):
    case, stale = project.listed()["cases"][0]["id"], project.listed()["reviews"][1]["id"]
    project.derive("export", gaps=(Gap("it is other Python", "Say what it reads."),))
    refusals = [
        (("approve", "export", "--by", "eve", "--reason", "x"), RunError, "'eve' is not an approver"),
        (("reject", "export", "--by", "eve", "--reason", "x"), RunError, "'eve' is not an approver"),
        (("close", case, "--by", "eve", "--reason", "x"), RunError, "'eve' is not an approver"),
        (("approve", "export", "--by", "ada", "--reason", " "), ConfigError, "a decision needs its reason"),
        (("approve", "export", *SOUND, "--until", "2020-01-01"), ConfigError, "that end is already past"),
        (("approve", "export", *SOUND, "--until", "soon"), ConfigError, "--until takes a span"),
        (("approve", "export", *SOUND, "--until", "7"), ConfigError, "--until takes a span"),
        (("approve", "billing", *SOUND), RunError, "is proven to reach billing"),
        (("approve", stale, *SOUND), ConfigError, "An id changes with its evidence"),
        (("approve", case, *SOUND), ConfigError, "is a case, and each of its consumers is decided alone"),
        (("approve", "mail", *SOUND), ConfigError, "mail has nothing of its own to decide"),
        (("show", "exprot"), ConfigError, "Did you mean 'export'"),
        (("close", "export", *SOUND), ConfigError, "no open case has the id 'export'"),
    ]
    for arguments, error, message in refusals:
        with pytest.raises(error, match=message):
            project.review(*arguments)
    project.workspace.write("faucet.yaml", "")
    with pytest.raises(RunError, match="nobody may decide"):
        project.review("approve", "export", *SOUND)
    assert project.review("approve", "export", "--by", "ada").exit_code == 2
    assert project.estate.ledger.rows(AuditEntry) == []


def test_each_case_needs_an_approval_of_its_own(project):
    project.define(quality={"checks": WARNS["checks"] + quality("age", {"lt": 40}, "warn")["checks"]})
    project.load(BAD)
    with pytest.raises(ConfigError, match="export is held by 2 cases"):
        project.review("approve", "export", *SOUND)
    project.review("approve", project.listed()["reviews"][-1]["id"], *SOUND)
    assert project.waiting() == ["billing", "export", "mail"]


def test_a_recheck_exits_with_1_while_the_bad_rows_are_there(project):
    case = project.listed()["cases"][0]["id"]
    done = project.review("recheck", case)
    assert (done.exit_code, done.stdout[-18:]) == (1, "1 of 2 rows fail.\n")
    assert project.review("close", case, *SOUND).exit_code == 0
    assert "ada closed it" in project.review("list", "--closed").stdout


def test_a_check_of_the_values_before_masking_cannot_be_rechecked(project):
    checks = quality("amount", {"gte": 0}, "warn", before_masking=True)
    project.define(quality=checks, masking={"rules": [{"field": "amount", "action": "redact"}]})
    with pytest.raises(RunError, match="no check that the table's own values can answer"):
        project.review("recheck", project.listed()["cases"][0]["id"])
