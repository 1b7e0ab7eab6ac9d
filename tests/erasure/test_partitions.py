"""An erasure reaches every partition's rows and envelopes."""

import pytest

from faucet_dagster import inspect_dlq
from tests.engine.shared_state import state_block  # noqa: F401
from tests.erasure.project import ANN, SUBJECT, unsettled
from tests.workspace import end, quality

pytestmark = pytest.mark.slow

ROWS = (
    f"id,email,region,n\n42,{ANN},eu,1\n42,{ANN},eu,-1\n42,{ANN},us,-1\n41,b@example.com,us,1\n7,c@example.com,us,-1\n"
)
REGIONS = {"partitions": {"type": "static", "values": ["eu", "us"], "column": "region"}}


@pytest.mark.parametrize(
    ("name", "sink"),
    [
        ("t", end("duckdb", path="out.duckdb", table="t", write_mode="replace")),
        ("out/*.jsonl", "out/${partition}.jsonl"),
    ],
)
def test_a_person_is_erased_from_every_partition_and_stays_out(project, name, sink):
    project.write("in.csv", ROWS)
    project.declare({name: SUBJECT})
    project.define(sink=sink, asset=REGIONS, quality=quality("n", {"gte": 0}))
    for key in ("eu", "us"):
        project.run(partition=key)
    assert list(unsettled(project.carry_out(project.approved(), purge=True))) == ["in.csv"]
    assert (inspect_dlq(project.pipeline()).open, project.leaks(ANN)) == (1, [])
    assert project.run(partition="eu").rows.written == 0


def test_a_worker_learns_of_an_erasure_that_was_made_on_another(project, monkeypatch, state_block):  # noqa: F811
    project.write("in.csv", f"id,email\n42,{ANN}\n41,b@example.com\n")
    project.declare({"out.jsonl": SUBJECT}, top={"state": state_block, "ledger": {"path": "shared"}})
    project.define()
    monkeypatch.setenv("FAUCET_HOME", str(project.folder / "worker"))
    project.run()
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("FAUCET_HOME", str(project.folder / "office"))
        project.erase()
    assert (project.run().rows.suppressed, project.values("id")) == (1, [41])
