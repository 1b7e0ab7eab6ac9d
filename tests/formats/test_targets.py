"""The notes and the prepared loads that a release left in each kind of target."""

import pytest

from faucet_dagster import accept_drift, inspect_dlq
from faucet_dagster.project.runs.running import committed_state
from tests.formats.target_scenes import TARGETS, shared_state

QUICK = ("jsonl", "sqlite", "duckdb", "iceberg", "hive")


def ids_in(sink):
    with sink.source().open() as reader:
        return sorted(int(id_) for batch in reader.batches("") for id_ in batch.rows["id"].to_pylist())


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in TARGETS]
)
def test_the_next_run_finishes_the_killed_one_and_goes_on_from_its_bookmark(restore, name):
    shop = restore(name)
    with TARGETS[name](shop) as ends:
        ends.put_back()
        ends.define(shop)
        ends.add(shop, 5, 6)
        report = shop.run()
        assert (report.rows.read, report.drift, committed_state(shop.pipeline()).sequence) == (2, (), 3)
        assert ids_in(shop.pipeline().ends().sink) == [1, 3, 5]
        assert sorted(each["payload"]["id"] for each in inspect_dlq(shop.pipeline(), sample=9).sample) == [2, 4, 6]


def test_drift_that_waits_in_postgres_can_be_accepted(restore):
    shop = restore("shared-postgres")
    with shared_state(shop) as server:
        server.put_back()
        assert [(drift.kind, drift.field) for drift in accept_drift(shop.pipeline())] == [("dropped", "town")]
        assert (shop.run().drift, shop.records()) == ((), [{"id": 2}])
