import os
from datetime import timedelta
from types import SimpleNamespace

import pytest

from faucet_dagster.ledger.iceberg.upkeep import Maintained, to_expire, to_join
from faucet_dagster.ledger.tables.runs import RunRow
from tests.ledger.ledgers import NOON, decision, ledger_in, numbers, plain_table, run, stored_numbers

NINETY_DAYS = timedelta(days=90)


def snapshots(*hours_ago):
    moments = {hours: NOON - timedelta(hours=hours) for hours in sorted(hours_ago, reverse=True)}
    return [SimpleNamespace(snapshot_id=hours, timestamp_ms=at.timestamp() * 1000) for hours, at in moments.items()]


def files(*rows):
    return [SimpleNamespace(record_count=count, file_size_in_bytes=count * 100) for count in rows]


def flushed(ledger, count):
    for number in range(count):
        ledger.record([run(number)])
        ledger.flush()
    return ledger


def test_snapshots_go_after_the_retention_and_not_before():
    expired = to_expire(snapshots(0, 90 * 24 - 1, 90 * 24 + 1), NINETY_DAYS, NOON, thorough=False)
    assert [each.snapshot_id for each in expired] == [2161]


def test_of_hourly_snapshots_the_last_twenty_stay_and_each_days_last():
    hourly = snapshots(*range(72))
    expired = to_expire(hourly, NINETY_DAYS, NOON, thorough=False)
    assert [each.snapshot_id for each in hourly if each not in expired] == [61, 37, *range(19, -1, -1)]


def test_files_are_joined_when_eight_are_of_one_size_and_full_ones_never():
    assert to_join(files(*[1] * 7, *[8] * 7), thorough=False) == []
    assert to_join(files(*[1] * 8, 8, *[10**6] * 8), thorough=False) == files(*[1] * 8)
    assert to_join(files(1, 8, 10**6), thorough=True) == files(1, 8)


def test_rows_outlive_their_snapshots_whose_files_are_removed(tmp_path):
    ledger = flushed(ledger_in(tmp_path), 3)
    assert len(plain_table(ledger).snapshots()) == 3
    forgetful = ledger_in(tmp_path, keep_snapshots="0s")
    forgetful.record([run(3)])
    forgetful.flush()
    assert (len(plain_table(ledger).snapshots()), len(list(tmp_path.rglob("*.parquet")))) == (1, 4)
    assert forgetful.maintain() == {"runs": Maintained(files_joined=4, snapshots_expired=1, files_removed=10)}
    assert (stored_numbers(ledger), len(list(tmp_path.rglob("*.parquet")))) == ([0, 1, 2, 3], 1)


@pytest.mark.slow
def test_a_table_that_gets_no_rows_is_tended_once_a_day_and_a_tagged_snapshot_stays(tmp_path):
    ledger = flushed(ledger_in(tmp_path), 3)
    tagged = plain_table(ledger).snapshots()[0].snapshot_id
    plain_table(ledger).manage_snapshots().create_tag(tagged, "audit").commit()
    os.utime(ledger.spool.folder / ".upkeep", (0, 0))
    ledger.record([decision()])
    ledger_in(tmp_path, keep_snapshots="0s").flush()
    table = plain_table(ledger)
    assert (len(table.snapshots()), table.scan(snapshot_id=tagged).to_arrow()["run_id"].to_pylist()) == (2, ["0"])


@pytest.mark.slow
def test_a_table_that_is_flushed_at_every_run_stays_small(tmp_path):
    ledger = flushed(ledger_in(tmp_path), 70)
    table = plain_table(ledger)
    assert numbers(ledger) == stored_numbers(ledger) == list(range(70))
    assert sorted(task.file.record_count for task in table.scan().plan_files()) == [1, 1, 1, 1, 1, 1, 64]
    assert len(table.snapshots()) <= 42
    assert len(list(tmp_path.rglob("*.parquet"))) <= 50
    assert all(len(table.scan(snapshot_id=each.snapshot_id).to_arrow()) for each in table.snapshots()[::10])
    assert ledger.spooled(RunRow) == []
