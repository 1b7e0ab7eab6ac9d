from datetime import UTC, datetime, timedelta

import pytest

from faucet_dagster import ConfigError, FaucetError
from faucet_dagster.costs.billing import report_costs
from faucet_dagster.costs.deprecation import Deprecating
from faucet_dagster.costs.reads import import_reads
from faucet_dagster.costs.stale import stale_datasets
from faucet_dagster.ledger.tables.access import AccessEntry
from faucet_dagster.ledger.tables.audit import AuditEntry
from tests.impact.lineage import Lineage

START = datetime(2026, 1, 1, tzinfo=UTC)
SETTINGS = """
teams: [bi]
lifecycle: {owners: {bi: [ana]}}
datasets:
  mart.old: {owner: bi}
  mart.held: {owner: bi, holds: [{reason: lawsuit}]}
"""


@pytest.fixture
def lineage(workspace):
    workspace.write("faucet.yaml", SETTINGS)
    lineage = Lineage(workspace)
    for name in ("old", "held", "used"):
        lineage.copy("w::raw.t", f"w::mart.{name}", "x")
    return lineage


def logged(lineage, *lines):
    return import_reads(lineage.estate, lineage.workspace.write("log.csv", "\n".join(["Dataset,Read At", *lines])))


def stale(lineage, **options):
    return {each.dataset: each for each in stale_datasets(lineage.estate, as_of=datetime(2026, 1, 1), **options)}


def on_day(lineage, day, by="ana", dataset="mart.old"):
    return Deprecating(lineage.estate, dataset, by=by, now=START + timedelta(days=day))


def test_what_was_never_or_not_lately_read_is_listed_with_what_a_review_needs(lineage, workspace):
    log = logged(lineage, "DB.MART.USED,2025-12-30", "mart.old,2025-03-01", "mart.old,2025-05-01", "ghost,2025-05-01")
    report_costs(lineage.estate, workspace.write("u.csv", "tag,credits,rate\nteam=bi/pipeline=mart.old,2,3\n"), 6)
    found = stale(lineage)
    assert (log.unmatched, list(found)) == (["ghost"], ["mart.old", "mart.held", "raw.t"])
    assert (found["mart.old"].last_read_at.month, found["mart.old"].owner, found["mart.old"].cost) == (5, "bi", 6)
    assert (found["mart.held"].last_read_at, found["mart.held"].holds) == (None, ["lawsuit"])
    assert (len(found["raw.t"].consumers), found["raw.t"].read_below) == (3, ["mart.used"])
    assert "mart.old" not in stale(lineage, days=300)


@pytest.mark.parametrize("allowed", [True, False])
def test_our_own_log_counts_but_for_denials(lineage, allowed):
    same = {"entry_id": "1", "columns": (), "role": "", "region": "", "who": "", "reason": "", "policy_version": None}
    read = AccessEntry(dataset_namespace="w", dataset_name="mart.old", allowed=allowed, rows=0, read_at=START, **same)
    lineage.estate.ledger.record([read])
    assert ("mart.old" in stale(lineage)) is not allowed


def test_a_target_has_its_pipelines_owner_and_its_input_is_not_ours_to_keep(workspace):
    workspace.write("in.csv", "x\n1\n")
    workspace.define(asset={"owners": ["team:crm"]})
    workspace.run()
    (only,) = stale(Lineage(workspace)).values()
    assert (only.dataset, only.owner) == (str(workspace.folder / "out.jsonl"), "team:crm")


@pytest.mark.parametrize(("line", "said"), [("mart.old,2999-01-01", "in the future"), ("mart.old,soon", "not a time")])
def test_a_wrong_log_is_refused(lineage, line, said):
    with pytest.raises(ConfigError, match=said):
        logged(lineage, line)


def test_a_deprecation_needs_its_owner_and_then_the_waiting_time(lineage):
    on_day(lineage, 0, "bo").propose("unread")
    with pytest.raises(FaucetError, match="needs its owner's approval"):
        on_day(lineage, 99).finish()
    with pytest.raises(FaucetError, match=r"'bo' does not own mart\.old\. Ask: ana"):
        on_day(lineage, 1, "bo").approve("mine")
    assert on_day(lineage, 1).approve("agreed").stage == "waiting"
    with pytest.raises(FaucetError, match="waiting until 2026-02-01"):
        on_day(lineage, 30).finish()
    assert on_day(lineage, 31).finish().stage == "deprecated"
    entries = lineage.estate.ledger.rows(AuditEntry)
    assert [(each.action, each.decided_by) for each in entries] == [
        ("propose", "bo"),
        ("approve", "ana"),
        ("finish", "ana"),
    ]


@pytest.mark.parametrize(("dataset", "said"), [("mart.held", "must be kept: lawsuit"), ("mart.old", "was read on")])
def test_a_hold_or_a_late_read_keeps_a_dataset(lineage, dataset, said):
    on_day(lineage, 0, dataset=dataset).propose("unread")
    on_day(lineage, 1, dataset=dataset).approve("agreed")
    logged(lineage, "mart.old,2026-01-10")
    with pytest.raises(FaucetError, match=said):
        on_day(lineage, 40, dataset=dataset).finish()
    assert on_day(lineage, 41, dataset=dataset).cancel("needed") is None


def test_nothing_is_approved_with_no_proposal_or_proposed_with_no_owner(lineage):
    with pytest.raises(FaucetError, match="nobody has proposed"):
        on_day(lineage, 0).approve("early")
    with pytest.raises(FaucetError, match="has no owner"):
        on_day(lineage, 0, dataset="mart.used").propose("unread")
