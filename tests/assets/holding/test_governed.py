"""`@guarded` above `@governed`."""

import dagster as dg
import pyarrow as pa
import pytest

from faucet_dagster import blocks as b, build_definitions, governed, pipeline_of
from tests.impact.estates import BAD, GOOD

pytestmark = pytest.mark.slow


def add_mart(clinic, name, *, reads=None, fee=5, **options):
    asset = governed(
        folder=clinic.workspace.folder,
        key=name,
        deps=["visits"],
        dlq=b.JsonlSink(path=f"{name}_dlq.jsonl"),
        quality=b.Quality(checks=[b.Check(field="fee", rule={"gte": 0}, on_failure="warn")]),
        **{"sink": b.JsonlSink(path=f"{name}.jsonl")} | options,
    )(lambda: pa.table({"fee": [fee]}))
    clinic.assets.append(clinic.guarded(reads=reads and {"visits": reads})(asset))


def test_it_is_held_by_the_columns_that_it_reads_whichever_of_its_assets_is_selected(clinic):
    add_mart(clinic, "billing", reads=["amount"])
    add_mart(clinic, "ages", reads=["age"], sink=None)
    add_mart(clinic, "export")
    clinic.deliver(BAD)
    assert clinic.run() == ["ages", "ages_quarantine", "visits"]
    assert clinic.why("billing").startswith("BLOCK for")
    assert "which columns of visits it reads. List its columns in guarded(reads=...). Case" in clinic.why("export")
    assert clinic.run("billing_quarantine", "ages") == ["ages", "ages_quarantine"]
    assert clinic.workspace.records("billing.jsonl") == []


def test_its_own_case_does_not_hold_it(clinic):
    add_mart(clinic, "billing", reads=["amount"], fee=-5)
    clinic.load(GOOD)
    clinic.run("billing")
    assert (len(clinic.cases()), clinic.run("billing")) == (1, ["billing", "billing_quarantine"])


def test_the_sensor_repeats_a_full_refresh_that_was_held_and_none_that_is_done(stored_clinic):
    clinic = stored_clinic
    staged = governed(folder=clinic.workspace.folder, key="staged", deps=["visits"])(lambda: pa.table({"fee": [5]}))
    billing = governed(folder=clinic.workspace.folder, key="billing", deps=["staged"])(lambda: pa.table({"fee": [5]}))
    clinic.assets = [staged, clinic.guarded()(billing)]
    refresh = {"config": {"full_refresh": True}}
    clinic.load(BAD)
    assert clinic.run("staged", "billing", run_config={"ops": {"staged": refresh, "billing": refresh}}) == ["staged"]
    clinic.load(GOOD)
    assert clinic.tick() == [["billing", "staged"]]
    (request,) = clinic.ticked.run_requests
    assert request.run_config == {"ops": {"staged": {"config": {"full_refresh": False}}, "billing": refresh}}


def test_it_keeps_its_pipeline_and_its_replay_job(clinic):
    add_mart(clinic, "billing")
    definitions = build_definitions(clinic.workspace.folder, clinic.assets)
    dg.Definitions.validate_loadable(definitions)
    assert pipeline_of(clinic.assets[0]).name == "billing"
    assert "billing_replay" in [job.name for job in definitions.jobs]
