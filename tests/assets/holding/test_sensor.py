import dagster as dg
import pytest

from faucet_dagster.impact.cases import open_cases
from faucet_dagster.impact.datahub.plans import decide_plan, plan_datahub
from faucet_dagster.impact.datahub.writing import apply_plan
from faucet_dagster.impact.hold_events import standing_holds
from faucet_dagster.impact.review import review_hold
from faucet_dagster.ledger.tables.cases import CaseEvent
from faucet_dagster.project.graph.datahub import import_datahub
from faucet_dagster.project.graph.tracing import known_jobs
from tests.impact.estates import BAD, GOOD
from tests.lineage.datahub.stand_in import serving, urn

pytestmark = pytest.mark.slow


@pytest.fixture
def clinic(stored_clinic):
    stored_clinic.load(BAD)
    return stored_clinic


def test_what_was_held_is_rerun_once_with_the_assets_that_carried_the_bad_data(clinic):
    clinic.add("staged", guard=False)
    clinic.add("billing", ["staged"])
    clinic.add("invoices", ["billing"], guard=False)
    clinic.add("never_asked_for")
    assert clinic.run("staged", "billing", "invoices") == ["staged"]
    assert (clinic.tick(), clinic.ticked.skip_message) == ([], "Still held: billing, invoices.")
    clinic.load(GOOD)
    clinic.run("billing")
    assert clinic.tick() == [["billing", "invoices", "staged"]]
    assert (clinic.tick(), clinic.tick(), standing_holds(clinic.estate.ledger)) == ([], [], [])
    assert [event.action for event in clinic.estate.ledger.rows(CaseEvent)] == ["opened", "closed"]


def test_an_approval_reruns_that_asset_alone(clinic):
    clinic.add("billing", reads=["amount"])
    clinic.add("export")
    clinic.run("billing", "export")
    review_hold(clinic.estate, "export", approve=True, by="ada", reason="It has no amounts.")
    assert clinic.tick() == [["export"]]
    assert (clinic.run("export"), clinic.tick()) == (["export"], [])


def test_a_merge_that_mends_the_rows_reruns_the_held_partitions_with_their_config(stored_clinic):
    clinic = stored_clinic

    class Rate(dg.Config):
        times: int

    @clinic.guarded(reads={"visits": ["amount"]})
    @dg.asset(deps=["visits"], partitions_def=dg.StaticPartitionsDefinition(["eu", "us", "uk"]))
    def billing(config: Rate): ...

    clinic.assets = [billing]
    clinic.define("merge")
    clinic.load(BAD)
    config = {"ops": {"billing": {"config": {"times": 3}}}}
    for region in ("eu", "us", "eu"):
        assert clinic.run("billing", partition_key=region, run_config=config) == []
    clinic.load(GOOD)
    assert clinic.tick() == [["billing"], ["billing"]]
    assert [(each.partition_key, each.run_config) for each in clinic.ticked.run_requests] == [
        ("eu", config),
        ("us", config),
    ]


def test_an_asset_that_was_skipped_only_for_sharing_a_step_is_rerun_at_once(clinic):
    specs = [dg.AssetSpec("invoices", deps=["billing"]), dg.AssetSpec("ages", deps=["visits"])]
    clinic.add("billing", reads=["amount"])
    clinic.assets.append(dg.multi_asset(name="both", specs=specs, can_subset=True)(lambda: None))
    assert clinic.run("billing", "invoices", "ages") == []
    assert clinic.tick() == [["ages"]]


def test_nothing_is_rerun_while_a_run_of_it_is_under_way(clinic):
    asked = []
    clinic.add("billing", ["staged"])
    clinic.assets.append(dg.asset(name="staged", deps=["visits"])(lambda: asked.extend(clinic.tick())))
    clinic.run("billing")
    clinic.load(GOOD)
    assert clinic.run("staged", "billing") == ["billing", "staged"]
    assert (asked, clinic.ticked.skip_message) == ([], "Still held: billing. A run of one is under way.")


def test_the_assets_become_lineage_before_any_run_and_only_once(clinic):
    clinic.add("billing", reads=["amount"])
    clinic.tick()
    jobs = known_jobs(clinic.estate)
    clinic.tick()
    assert known_jobs(clinic.estate) == jobs
    assert list(jobs) == ["dagster:billing", "dagster:visits", "dagster:visits_quarantine", "run:visits"]


def test_the_tags_of_a_closed_case_leave_datahub_and_a_failure_there_stops_no_tick(clinic, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as hub:
        hub.configure(clinic.workspace, monkeypatch, approvers=["ada"])
        (case,) = open_cases(clinic.estate)
        table = hub.add(urn(case.dataset.name, "file"), "id amount age")
        import_datahub(clinic.estate)
        (plan,) = plan_datahub(clinic.estate)
        decide_plan(clinic.estate, plan.id, approve=True, by="ada", reason="Seen.")
        apply_plan(clinic.estate, plan.id)
        assert (clinic.tick(), hub.marks()[table][0]) == ([], "faucet-bad-data")
        clinic.load(GOOD)
        hub.forgets = True
        assert (clinic.tick(), hub.marks()[table][0]) == ([], "faucet-bad-data")
        hub.forgets = False
        assert (clinic.tick(), hub.marks()) == ([], {})
