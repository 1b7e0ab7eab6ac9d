import json
import re
import signal
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from faucet_dagster.cli import app
from faucet_dagster.core.errors import ConfigError, RunError
from faucet_dagster.impact.datahub.plans import decide_plan, plan_datahub
from faucet_dagster.impact.datahub.writing import apply_plan, undo_closed
from faucet_dagster.project import approvals
from faucet_dagster.project.estate import Estate
from faucet_dagster.project.graph.datahub import import_datahub
from tests.lineage.datahub.stand_in import STAMP, TOKEN, aspects, serving, urn
from tests.workspace import COMMAND

BILLING, BOARD = urn("db.mart.billing"), "urn:li:dashboard:(looker,board)"
NOTED = "a note"


class Scene:
    """A load with negative amounts, above a billing mart, an ages mart and a dashboard."""

    def __init__(self, workspace, hub, monkeypatch):
        self.workspace, self.hub, self._monkeypatch = workspace, hub, monkeypatch
        monkeypatch.chdir(workspace.folder)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        self.origin = hub.add(urn(str(workspace.folder / "out.jsonl"), "file"), "amount age")
        hub.add(BILLING, "total", [self.origin], total=f"{self.origin}.amount")
        hub.add("db.mart.ages", "age", [self.origin], age=f"{self.origin}.age")
        hub.add(BOARD, upstream=["db.mart.ages"])
        self.configure()
        checks = [{"field": name, "rule": {"gte": 0}, "on_failure": "warn"} for name in ("amount", "age")]
        workspace.define(dlq=None, quality={"checks": checks})
        self.load(amount=-5)
        import_datahub(self.estate)

    @property
    def estate(self):
        return Estate.around(self.workspace.folder)

    def configure(self, approvers=("ann",), **settings):
        settings = {"trust_column_lineage": True} | settings
        self.hub.configure(self.workspace, self._monkeypatch, settings, approvers=list(approvers))

    def load(self, amount=1, age=1):
        self.workspace.write("in.csv", f"amount,age\n{amount},{age}\n")
        self.workspace.run()

    def approved(self, place=0, **decision):
        plan = plan_datahub(self.estate)[place]
        decide_plan(self.estate, plan.id, **{"approve": True, "by": "ann", "reason": "seen"} | decision)
        return plan.id

    def apply(self, place=0):
        return apply_plan(self.estate, self.approved(place))

    def marks(self):
        return {asset: [re.sub("^Case .*", NOTED, each) for each in own] for asset, own in self.hub.marks().items()}

    @property
    def written(self):
        tags = {self.origin: "faucet-bad-data", BILLING: "faucet-blocked", BOARD: "faucet-incomplete"}
        return {asset: [tag, NOTED] for asset, tag in tags.items()}


@pytest.fixture
def scene(workspace, monkeypatch):
    with serving() as hub:
        yield Scene(workspace, hub, monkeypatch)


def test_a_plan_is_shown_approved_written_once_and_undone_when_its_case_closes(scene):
    def command(*arguments):
        done = CliRunner().invoke(app, ["datahub", *arguments], catch_exceptions=False)
        scene.workspace.printed.append(done.output)
        return done.stdout

    (plan,) = json.loads(command("plan", "--json"))["plans"]
    assert (plan["state"], len(plan["marks"]), scene.hub.writes) == ("waiting", 6, [])
    assert f"  {BILLING}\n    tag   faucet-blocked\n    note  Case {plan['case']}. BLOCK for " in command("plan")
    command("approve", plan["id"], "--by", "ann", "--reason", "seen", "--until", "12h")
    assert command("apply", plan["id"]) == "Added: 6. Removed: 0. Unchanged: 0.\n"
    assert command("apply", plan["id"]) == "Added: 0. Removed: 0. Unchanged: 6.\n"
    assert command("undo") == "Added: 0. Removed: 0. Unchanged: 0.\n"
    assert (scene.marks(), len(scene.hub.writes)) == (scene.written, 6)
    scene.load()
    assert len(json.loads(command("undo", "--json"))["removed"]) == 6
    assert (scene.marks(), command("plan")) == ({}, "No case is open.\n")
    assert scene.workspace.leaks(TOKEN) == []


@pytest.mark.slow
def test_planning_and_approving_need_no_token(scene, monkeypatch):
    monkeypatch.delenv("DATAHUB_TOKEN")
    plan_id = scene.approved()
    assert undo_closed(scene.estate).removed == []
    with pytest.raises(ConfigError, match="DATAHUB_TOKEN"):
        apply_plan(scene.estate, plan_id)


def test_only_a_listed_approver_with_a_reason_decides(scene):
    plan_id = plan_datahub(scene.estate)[0].id
    refusals = {
        "not an approver": {"by": "eve"},
        "needs its reason": {"reason": " "},
        "already past": {"until": datetime(2001, 1, 1, tzinfo=UTC)},
    }
    for message, decision in refusals.items():
        with pytest.raises((RunError, ConfigError), match=message):
            scene.approved(**decision)
    scene.configure(approvers=())
    with pytest.raises(RunError, match="nobody may decide"):
        scene.approved()
    with pytest.raises(RunError, match="no approval that holds"):
        apply_plan(scene.estate, plan_id)
    assert scene.hub.writes == []


def _change_lineage(scene, _):
    scene.hub.add("db.mart.more", "x", [scene.origin])
    import_datahub(scene.estate)


def _wait_a_week(_, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=7)

    monkeypatch.setattr(approvals, "datetime", Later)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("event", "message"),
    [
        (lambda scene, _: scene.approved(approve=False), "was rejected"),
        (lambda scene, _: scene.configure(approvers=["bob"]), "no approval that holds"),
        (_wait_a_week, "no approval that holds"),
        (lambda scene, _: scene.load(), "there is no plan"),
        (lambda scene, _: scene.configure(tag_prefix="other"), "there is no plan"),
        (lambda scene, _: scene.configure(url=f"{scene.hub.url}/other"), "there is no plan"),
        (_change_lineage, "there is no plan"),
    ],
    ids=["rejected", "approver_left", "ran_out", "case_closed", "other_tags", "other_server", "other_lineage"],
)
def test_an_approval_holds_for_that_exact_plan_alone(scene, monkeypatch, event, message):
    plan_id = scene.approved(until=datetime.now(UTC) + timedelta(days=1))
    event(scene, monkeypatch)
    with pytest.raises(RunError, match=message):
        apply_plan(scene.estate, plan_id)
    for plan in plan_datahub(scene.estate):
        with pytest.raises(RunError, match=r"no approval|rejected"):
            apply_plan(scene.estate, plan.id)
    assert scene.hub.writes == []


@pytest.mark.slow
def test_others_tags_and_notes_stay_even_one_that_looks_like_ours(scene):
    scene.hub.tags[BILLING].tags += [aspects.TagAssociationClass(f"urn:li:tag:{n}") for n in ("gold", "faucet-blocked")]
    scene.hub.notes[BILLING].elements.append(aspects.InstitutionalMemoryMetadataClass("http://wiki", "Runbook", STAMP))
    scene.apply()
    assert scene.marks()[BILLING] == ["gold", "faucet-blocked", "Runbook", NOTED]
    scene.load()
    undo_closed(scene.estate)
    assert scene.marks() == {BILLING: ["gold", "faucet-blocked", "Runbook"]}


@pytest.mark.slow
def test_a_tag_stays_while_another_case_has_it_there(scene):
    scene.load(amount=-5, age=-1)
    scene.apply(0), scene.apply(1)
    scene.load(age=-1)
    undo_closed(scene.estate)
    assert (scene.marks()[scene.origin], BILLING in scene.marks()) == (["faucet-bad-data", NOTED], False)
    scene.load()
    undo_closed(scene.estate)
    assert scene.marks() == {}


@pytest.mark.slow
def test_a_later_plan_of_a_case_replaces_the_earlier(scene):
    scene.apply()
    scene.hub.add(BILLING, "total", [scene.origin])
    import_datahub(scene.estate)
    scene.apply()
    assert scene.marks() == scene.written | {BILLING: ["faucet-incomplete", NOTED]}


@pytest.mark.slow
def test_a_change_that_is_not_read_back_is_an_error(scene):
    scene.hub.forgets = True
    with pytest.raises(RunError, match=r"read back the tag faucet-bad-data on .* is not there"):
        scene.apply()
    scene.hub.forgets = False
    scene.apply()
    scene.load()
    scene.hub.forgets = True
    with pytest.raises(RunError, match="is still there"):
        undo_closed(scene.estate)
    scene.hub.forgets = False
    undo_closed(scene.estate)
    assert scene.marks() == {}


@pytest.mark.slow
def test_a_write_that_loses_anothers_tag_is_an_error(scene):
    tags = scene.hub.tags[scene.origin].tags
    tags.append(aspects.TagAssociationClass("urn:li:tag:gold"))
    scene.hub.after = lambda operation: operation == "addTag" and tags.pop(0)
    with pytest.raises(RunError, match=r"the tag gold on .* went missing"):
        scene.apply()


@pytest.mark.slow
def test_an_asset_that_was_deleted_since_is_passed_over(scene):
    del scene.hub.upstream[BILLING]
    assert [mark.asset for mark in scene.apply().gone] == [BILLING, BILLING]


@pytest.mark.slow
@pytest.mark.parametrize(("mutation", "resumes"), [("addTag", True), ("addLink", True), ("addTag", False)])
def test_a_write_that_a_kill_left_unconfirmed_is_resumed_or_undone(scene, mutation, resumes):
    plan_id = scene.approved()
    with subprocess.Popen([COMMAND, "datahub", "apply", plan_id]) as process:
        scene.hub.after = lambda operation: operation == mutation and (process.kill(), process.wait())
    scene.hub.after = lambda _: None
    assert (process.returncode, list(scene.marks())) == (-signal.SIGKILL, [scene.origin])
    if resumes:
        apply_plan(scene.estate, plan_id)
        assert (scene.marks(), len(scene.hub.writes)) == (scene.written, 6)
    scene.load()
    undo_closed(scene.estate)
    assert scene.marks() == {}
