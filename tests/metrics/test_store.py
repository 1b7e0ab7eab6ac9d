import multiprocessing
import sqlite3
from contextlib import closing

import pytest
from prometheus_client import generate_latest

from faucet_dagster.core.errors import RunError
from faucet_dagster.metrics.catalog import Metric, Sample
from faucet_dagster.metrics.collector import StoreCollector
from faucet_dagster.metrics.store import MetricStore
from tests.metrics.scrape import values

ONE_ROW = Sample(Metric.ROWS_READ, {"pipeline": "orders"}, 1)


@pytest.fixture
def store(tmp_path):
    return MetricStore(tmp_path / "home")


def alter(store, statement):
    with closing(sqlite3.connect(store.path, isolation_level=None)) as database:
        database.execute(statement)


def test_eight_processes_that_start_on_a_new_home_lose_no_count(store):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([MetricStore.__module__])
    with context.Pool(8, initializer=context.Barrier(8).wait) as processes:
        processes.map(store.add, [[ONE_ROW]] * 80, chunksize=10)
        processes.close()
        processes.join()
    assert [sample.value for sample in store.read()] == [80]


def test_a_counter_never_goes_back(store):
    store.add([ONE_ROW, Sample(ONE_ROW.metric, ONE_ROW.labels, -5)])
    assert store.read() == [ONE_ROW]


def test_a_run_is_counted_whole_or_not_at_all(store):
    def interrupted():
        yield ONE_ROW
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.add(interrupted())
    assert store.read() == []


def test_reading_makes_no_file(store):
    assert store.read() == []
    assert not store.home.exists()


def test_a_metric_of_a_later_release_is_passed_over(store):
    store.add([ONE_ROW])
    alter(store, "insert into series values ('faucet_new_total', '{}', 1)")
    assert store.read() == [ONE_ROW]


def test_a_store_of_a_later_version_is_refused(store):
    store.add([ONE_ROW])
    alter(store, "pragma user_version = 2")
    with pytest.raises(RunError, match="written by a later faucet-dagster"):
        store.add([ONE_ROW])


def test_a_locked_store_is_given_up_on(store, monkeypatch):
    monkeypatch.setattr("faucet_dagster.metrics.store.BUSY_SECS", 0)
    store.add([ONE_ROW])
    with closing(sqlite3.connect(store.path, isolation_level=None)) as other:
        other.execute("begin exclusive")
        with pytest.raises(RunError, match="another process kept the file locked"):
            store.add([ONE_ROW])


def test_a_damaged_store_is_said_and_spoils_no_scrape(store, tmp_path):
    store.add([ONE_ROW])
    damaged = MetricStore(tmp_path)
    damaged.path.write_text("not a database, though long enough to hold the header of one" * 3)
    with pytest.raises(RunError, match=r"the file is damaged\. Delete it"):
        damaged.add([ONE_ROW])
    text = generate_latest(StoreCollector(damaged, store)).decode()
    assert values(text, "faucet_source_records_total") == {"": 1}
    assert values(text, "faucet_metrics_unreadable_stores") == {"": 1}
