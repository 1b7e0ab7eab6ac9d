import math
from datetime import timedelta

import pyarrow as pa
import pytest

from faucet_dagster.ledger.tables.observations import Observation
from faucet_dagster.monitors import profile, streamed
from faucet_dagster.monitors.open_findings import accept_findings, open_anomalies
from tests.monitors.project import anomalies, at, values
from tests.workspace import end

WEEK = [100, 104, 96, 102, 98, 103, 97]


def fill_days(project, counts, **monitor):
    """Each day's rows are spread over its hours."""
    project.declare(monitor={"partition_by": "AT", **monitor})
    project.fill(at=[at(day, 24 * row / count) for day, count in enumerate(counts) for row in range(count)])


def test_a_target_is_profiled_with_no_config(project, workspace):
    workspace.write("in.csv", "id,v\n1,10\n2,\n3,20\n4,30\n")
    workspace.define(sink="out.parquet")
    assert project.look().skipped == "it has not been loaded yet"
    workspace.run()
    found = project.look()
    assert {name: value for name, value in values(found).items() if not name.endswith("_id")} == pytest.approx(
        {"row_count": 4, "null_rate_v": 0.25, "distinct_count_v": 3, "mean_v": 20, "stddev_v": 10, "p95_v": 29}
    )
    assert {(row.level, row.z_score) for row in project.rows(Observation)} == {("warming_up", None)}


def test_the_history_in_a_table_counts_at_once(project):
    fill_days(project, [*WEEK, 30, 100])
    (row,) = project.look(8).anomalies
    assert (str(row.partition_date), row.metric_value, row.baseline_7d_avg) == ("2026-03-09", 30, 100)


def test_todays_half_filled_partition_is_no_anomaly(project):
    fill_days(project, [*WEEK, 100])
    assert anomalies(project.look(7, hour=6)) == []
    last = project.rows(Observation)[-1]
    assert (last.metric_value, last.level, last.z_score) == (26, "filling", None)


def test_a_partition_that_is_too_full_already_is_one(project):
    fill_days(project, [*WEEK, 1000])
    assert anomalies(project.look(7, hour=6)) == [(7, "row_count")]


def test_a_flood_of_nulls_is_found_while_its_partition_fills(project):
    project.declare(monitor={"partition_by": "day"})
    days = [at(day).date() for day in range(8) for _ in range(400 if day < 7 else 120)]
    project.fill(day=days, v=["x"] * 2800 + ["x", None] * 60)
    assert anomalies(project.look(7)) == [(7, "null_rate_v")]


def test_a_partition_that_never_came_is_an_anomaly_after_its_grace_and_until_it_comes(project):
    fill_days(project, WEEK, grace="8h")
    assert anomalies(project.look(8, hour=7)) == []
    assert anomalies(project.look(8, hour=8)) == [(7, "row_count")]
    assert [row.metric_value for row in open_anomalies(project.estate.ledger)] == [0]
    fill_days(project, [*WEEK, 100], grace="8h")
    assert anomalies(project.look(8, hour=9)) == open_anomalies(project.estate.ledger) == []


def test_partitions_that_are_cleared_away_did_come(project):
    fill_days(project, [*WEEK, 100, 100])
    project.look(9)
    fill_days(project, [0] * 9 + [100])
    project.look(10)
    assert project.rows(Observation, anomaly_detected=True) == []


@pytest.mark.slow
def test_looking_often_adds_no_rows_and_leaves_the_baseline_one_value_a_day(project):
    project.declare()
    for day, count in enumerate([*WEEK, 110]):
        project.fill(v=[True] * count)
        for hour in (1, 1, 2) if day in (2, 7) else (1,):
            found = project.look(day, hour, only="volume")
    assert len(project.rows(Observation)) == 8 * 3
    assert [(row.metric_name, round(row.z_score, 3)) for row in found.anomalies] == [("row_count", 3.216)]


def test_one_moment_is_recorded_once_even_if_the_table_has_changed(project):
    project.declare()
    for count in (1, 2):
        project.fill(v=[True] * count)
        project.look()
    assert [row.metric_value for row in project.rows(Observation, metric_name="row_count")] == [1]


@pytest.mark.slow
def test_an_appended_total_grows_quietly_and_a_day_with_no_rows_is_found(project):
    project.declare(monitor={"appends": True})
    total, found = 0, []
    for day, count in enumerate([*WEEK, 100, 101, 0, 99, 100]):
        total += count
        project.fill(id=list(range(total)))
        found += anomalies(project.look(day, only="volume"))
    assert found == [(9, "rows_added")]


def test_an_accepted_anomaly_is_closed(project):
    fill_days(project, [*WEEK, 30, 100])
    project.look(8)
    assert len(accept_findings(project.estate, "t", reason="a holiday")) == 1
    assert open_anomalies(project.estate.ledger) == anomalies(project.look(8, hour=13)) == []


@pytest.mark.slow
def test_an_anomaly_of_a_column_that_is_gone_stands_no_longer(project):
    project.declare(monitor={"partition_by": "day"})
    days = [at(day).date() for day in range(9)]
    project.fill(day=days, v=[1] * 7 + [5, 5])
    project.look(8)
    assert {row.column_name for row in open_anomalies(project.estate.ledger)} == {"v"}
    project.fill(day=days)
    project.look(9)
    assert open_anomalies(project.estate.ledger) == []


def test_nan_and_infinity_count_as_missing_and_spoil_no_statistic(project):
    project.declare()
    project.fill(v=[1, 3, math.nan, math.inf, 1e300])
    found = values(project.look())
    assert (found["null_rate_v"], found["mean_v"], found["p95_v"]) == pytest.approx((0.4, 2, 2.9))


@pytest.mark.parametrize(("name", "content"), [("t.csv", "a,b\n"), ("t.csv", ""), ("t.jsonl", "")])
@pytest.mark.parametrize("monitor", [{}, {"partition_by": "a"}])
def test_an_empty_table_has_only_a_row_count(project, workspace, name, content, monitor):
    workspace.write(name, content)
    project.declare(end(name[2:], path=name), monitor=monitor)
    project.look()
    assert [(row.metric_name, row.metric_value) for row in project.rows(Observation)] == [("row_count", 0)]


def test_odd_types_get_the_metrics_that_they_can_have(project):
    project.declare()
    project.fill(
        wide=pa.array([1, 3], pa.decimal256(50, 2)),
        nested=[{"a": 1}, None],
        items=[[1], []],
        none=pa.nulls(2),
        coded=pa.array(["a", "a"]).dictionary_encode(),
        span=[timedelta(1), None],
    )
    found = values(project.look())
    wanted = ("mean_wide", "null_rate_nested", "null_rate_items", "null_rate_none", "distinct_count_coded")
    assert [found[name] for name in (*wanted, "null_rate_span")] == [2, 0.5, 0, 1, 1, 0.5]


def test_a_large_table_is_streamed_for_each_query_and_estimated(project, monkeypatch):
    monkeypatch.setattr(profile, "EXACT_ROWS", 100)
    monkeypatch.setattr(streamed, "KEPT_BYTES", 100)
    project.declare()
    project.fill(v=list(range(5000)))
    found = values(project.look())
    assert found["row_count"] == 5000 != found["distinct_count_v"]
    assert (found["distinct_count_v"], found["p95_v"]) == pytest.approx((5000, 4749), rel=0.1)


def test_columns_can_be_picked_and_left_out(project):
    project.declare(monitor={"columns": ["a", "B"], "skip_columns": "a"})
    project.fill(a=["x"], b=["x"], c=["x"])
    assert set(values(project.look())) == {"row_count", "null_rate_b", "distinct_count_b"}


@pytest.mark.slow
def test_a_table_of_a_thousand_columns_that_keeps_changing_is_written_seldom(project):
    project.declare()
    for hour in (1, 2):
        project.fill(**{f"c{place}": list(range(hour + 1)) for place in range(1000)})
        found = project.look(hour=hour)
    assert (len(found.observations), values(found)["mean_c999"], len(project.rows(Observation))) == (5001, 1, 5002)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("dya", "partition_by: the table has no column 'dya'. Did you mean 'day'?"),
        ("n", "'n' is of type integer. Name a date or a timestamp in partition_by."),
    ],
)
def test_a_wrong_partition_column_is_an_error_and_the_schema_is_still_watched(project, column, message):
    project.declare(monitor={"partition_by": column})
    project.fill(day=[at(0)], n=[1])
    (found,) = project.attempt()
    assert found.errors[0].endswith(message)
    assert (found.observations, found.drift) == (None, [])
