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


class Desk(Visits):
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
def desk(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    desk = Desk(workspace)
    desk.hold()
    return desk


def test_list_and_show_give_each_hold_with_its_path_or_its_gap(desk):
    listed = desk.listed()
    assert [(each["asset"], each["decision"], each["state"]) for each in listed["reviews"]] == [
        ("billing", "BLOCK", "blocked"),
        ("export", "INCOMPLETE", "waiting"),
    ]
    assert desk.review("list").stdout.endswith("waiting   export\nAlso held behind another asset: mail\n")
    assert "visits.jsonl.amount → billing.total" in desk.review("show", listed["cases"][0]["id"]).stdout
    assert "it is Python. Say what it reads." in desk.review("show", listed["reviews"][1]["id"]).stdout
    assert "It waits for export, which is held." in desk.review("show", "mail").stdout


def test_an_approval_frees_the_asset_and_records_who_why_and_until_when(desk):
    desk.review("approve", desk.listed()["reviews"][1]["id"], *SOUND, "--until", "2999-01-31T18:00+01:00")
    (entry,) = desk.estate.ledger.rows(AuditEntry)
    assert (entry.action, entry.subject, entry.decided_by) == ("approve", "export", "ada")
    assert (entry.reason, entry.valid_until) == ("It has no amounts.", datetime(2999, 1, 31, 17, tzinfo=UTC))
    assert desk.waiting() == ["billing"]
    assert "approved by ada until 2999-01-31 17:00 UTC: It has no amounts." in desk.review("list").stdout


def test_an_approval_lasts_a_week_and_outlives_more_of_the_same_and_other_lineage(desk):
    desk.review("approve", "export", *SOUND)
    (entry,) = desk.estate.ledger.rows(AuditEntry)
    assert round((entry.valid_until - entry.decided_at) / timedelta(hours=1)) == 168
    desk.load(BAD)
    desk.derive("unrelated")
    assert desk.waiting() == ["billing"]


def test_a_block_is_approved_only_in_so_many_words(desk):
    desk.review("approve", "billing", *SOUND, "--despite-block")
    assert desk.waiting() == ["export", "mail"]


def run_out(desk):
    (entry,) = desk.estate.ledger.rows(AuditEntry)
    desk.estate.ledger.record([replace(entry, decided_at=datetime.now(UTC), valid_until=entry.decided_at)])


@pytest.mark.parametrize(
    "void",
    [
        lambda desk: desk.derive("export", gaps=(Gap("it is other Python", "Say what it reads."),)),
        lambda desk: desk.load(GOOD, BAD),
        lambda desk: desk.review("reject", "export", *SOUND),
        lambda desk: desk.workspace.write("faucet.yaml", "approvers: [bob]\n"),
        run_out,
    ],
    ids=["changed lineage", "a new case", "a rejection", "no longer an approver", "its end"],
)
def test_what_voids_an_approval(desk, void):
    desk.review("approve", "export", *SOUND)
    assert desk.waiting() == ["billing"]
    void(desk)
    assert desk.waiting() == ["billing", "export", "mail"]


def test_each_refusal_says_why_and_records_nothing(desk):
    case, stale = desk.listed()["cases"][0]["id"], desk.listed()["reviews"][1]["id"]
    desk.derive("export", gaps=(Gap("it is other Python", "Say what it reads."),))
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
            desk.review(*arguments)
    desk.workspace.write("faucet.yaml", "")
    with pytest.raises(RunError, match="nobody may decide"):
        desk.review("approve", "export", *SOUND)
    assert desk.review("approve", "export", "--by", "ada").exit_code == 2
    assert desk.estate.ledger.rows(AuditEntry) == []


def test_each_case_needs_an_approval_of_its_own(desk):
    desk.define(quality={"checks": WARNS["checks"] + quality("age", {"lt": 40}, "warn")["checks"]})
    desk.load(BAD)
    with pytest.raises(ConfigError, match="export is held by 2 cases"):
        desk.review("approve", "export", *SOUND)
    desk.review("approve", desk.listed()["reviews"][-1]["id"], *SOUND)
    assert desk.waiting() == ["billing", "export", "mail"]


def test_a_recheck_exits_with_1_while_the_bad_rows_are_there(desk):
    case = desk.listed()["cases"][0]["id"]
    done = desk.review("recheck", case)
    assert (done.exit_code, done.stdout[-18:]) == (1, "1 of 2 rows fail.\n")
    assert desk.review("close", case, *SOUND).exit_code == 0
    assert "ada closed it" in desk.review("list", "--closed").stdout


def test_a_check_of_the_values_before_masking_cannot_be_rechecked(desk):
    checks = quality("amount", {"gte": 0}, "warn", before_masking=True)
    desk.define(quality=checks, masking={"rules": [{"field": "amount", "action": "redact"}]})
    with pytest.raises(RunError, match="no check that the table's own values can answer"):
        desk.review("recheck", desk.listed()["cases"][0]["id"])
