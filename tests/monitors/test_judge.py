from datetime import date, timedelta

import pytest

from faucet_dagster.monitors.judge import MetricTraits, PastValue, judge

STEADY = [100, 104, 96, 102, 98, 103, 97]
RHYTHM = [1100, 1050, 1000, 1000, 950, 400, 300]
WOBBLE = [1, 1.02, 0.99, 0.98, 1.01, 1.03, 0.97, 1.005, 0.985, 1.015, 1]


def played(values, **traits):
    """Each day's judgement. A day with None was not measured."""
    history, judgements = [], []
    for place, value in enumerate(values):
        if value is not None:
            day = date(2026, 3, 2) + timedelta(place)
            judgements.append(judge(value, day, history, MetricTraits(**traits)))
            history.append(PastValue(day, value, judgements[-1].level == "anomaly"))
    return judgements


def levels(values, **traits):
    return [each.level for each in played(values, **traits)]


def alarms(values):
    return [day for day, level in enumerate(levels(values, counts_rows=True)) if level == "anomaly"]


def wobbling(values):
    return [round(value * WOBBLE[day % len(WOBBLE)]) for day, value in enumerate(values)]


@pytest.mark.parametrize(
    ("value", "z_score", "level"),
    [(103, 0.965, "normal"), (108, 2.573, "warning"), (110, 3.216, "anomaly"), (90, -3.216, "anomaly")],
)
def test_the_z_score_is_against_the_sample_of_the_seven_days_before(value, z_score, level):
    last = played([*STEADY, value], counts_rows=True)[-1]
    assert (last.average, round(last.stddev, 3), round(last.z_score, 3), last.level) == (100, 3.109, z_score, level)


def test_the_limit_can_be_raised():
    assert levels([*STEADY, 110], limit=4)[-1] == "warning"


def test_the_first_week_is_silent():
    assert {(each.level, each.z_score) for each in played([100, 100, 100, 0, 9000, 1, 100], counts_rows=True)} == {
        ("warming_up", None)
    }


def test_a_break_from_a_flat_baseline_is_an_anomaly_with_no_z_score():
    *_, same, other = played([0.1] * 7 + [0.3 - 0.2, 0.11])
    assert [(each.level, each.stddev, each.z_score) for each in (same, other)] == [
        ("normal", 0, 0),
        ("anomaly", 0, None),
    ]


def test_an_estimate_may_be_off_by_its_error():
    assert levels([1000] * 7 + [1060, 1500], error=0.1)[-2:] == ["normal", "anomaly"]


def test_an_anomaly_does_not_enter_the_baseline_and_so_hides_no_other():
    *_, second = played([*STEADY, 5000, 150])
    assert (second.average, second.level) == (100, "anomaly")


def test_wild_days_before_the_last_seven_excuse_nothing():
    assert levels([1000, 10, 700, 5, 900, 20, 600, *STEADY, 150])[-1] == "anomaly"


def test_a_day_that_was_not_measured_leaves_a_baseline():
    assert levels([100, 104, None, 102, 98, 103, 97, 500])[-1] == "anomaly"


def test_a_lasting_shift_becomes_the_new_normal():
    assert alarms([*STEADY * 2, *(2 * each for each in STEADY * 2), 100]) == [14, 15, 16, 17, 28]


def test_an_outage_never_becomes_the_new_normal():
    assert alarms([*STEADY, *[0] * 40, *STEADY]) == list(range(7, 47))


def test_an_outage_ends_quietly():
    assert alarms([*STEADY * 2, 0, 0, 0, 0, 0, *STEADY]) == [14, 15, 16, 17, 18]


def test_fast_growth_is_expected_and_keeps_its_z_score():
    last = played([100 * 1.4**day for day in range(15)], counts_rows=True)[-1]
    assert (last.level, round(last.z_score, 1), round(last.expected)) == ("expected", 3.0, 11112)


def test_a_weekly_rhythm_raises_no_alarm_and_hides_no_fault():
    counts = wobbling(RHYTHM * 5)
    counts[23], counts[33] = 400, 1000
    assert alarms(counts) == [23, 33]
    assert abs(played(counts, counts_rows=True)[23].z_score) < 2


def test_an_empty_weekend_is_normal_where_it_always_is_and_an_empty_tuesday_is_not():
    counts = wobbling([1000, 1000, 1000, 1000, 1000, 0, 0] * 3)
    counts[15] = 0
    assert alarms(counts) == [15]


def test_a_table_with_rows_now_and_then_may_have_none():
    assert alarms([3, 0, 2, 0, 0, 1, 4, 0, 2, 0, 0, 3, 0, 0, 1, 0]) == []


def test_a_weekday_that_is_odd_three_weeks_running_is_a_habit():
    assert alarms(wobbling([*[1000] * 14, *[3000, *[1000] * 6] * 5])) == [14, 21, 28]


def test_with_no_growth_and_no_rhythm_wilder_weeks_before_excuse_nothing():
    wild = [100, 107, 93, 106, 94, 108, 92]
    calm = [100, 99, 103, 98, 102, 97, 101]
    last = played([*wild, *reversed(wild), *calm, 108], counts_rows=True)[-1]
    assert (round(last.z_score, 1), last.level) == (3.7, "anomaly")
