"""How a partition reaches a query or a path."""

import pytest

from faucet_dagster.project.blocks.partitions import Partition, PartitionsConfig
from faucet_dagster.project.settings.placeholders import as_glob, filled, in_sql


@pytest.mark.parametrize(
    ("system", "written", "sql"),
    [
        ("postgres", "r = ${partition}", "r = 'o''x'"),
        ("postgres", "r = '${partition}' or r like '%${partition}'", "r = 'o''x' or r like '%o''x'"),
        ("postgres", "-- it's ${partition}\nr = ${partition}", "-- it's ${partition}\nr = 'o''x'"),
        ("mysql", r"a = 'it\'s' and r = ${partition}", r"a = 'it\'s' and r = 'o''x'"),
        ("bigquery", "r = ${partition}", r"r = 'o\'x'"),
    ],
)
def test_a_value_stays_a_literal_in_sql(system, written, sql):
    assert in_sql(written, Partition("o'x"), system) == sql


def test_bounds_are_numbers_dates_or_times_with_their_offset():
    def bounds(key, **config):
        return in_sql("${partition.start} ${partition.end}", PartitionsConfig(**config).find(key), "postgres")

    assert bounds("-5-4", type="range", start=-5, end=5, size=10) == "(-5) 5"
    assert bounds("2025-03-30", type="daily", start="2025-03-01") == "'2025-03-30' '2025-03-31'"
    in_oslo = bounds("2025-03-30", type="daily", start="2025-03-01", timezone="Europe/Oslo")
    assert in_oslo == "'2025-03-30T00:00:00+01:00' '2025-03-31T00:00:00+02:00'"


def test_a_path_takes_a_format_and_is_a_glob_for_the_whole():
    path, day = (
        "in/${partition.start:%Y/%m}/${partition}.csv",
        PartitionsConfig(type="daily", start="2025-03-01").find("2025-03-02"),
    )
    assert filled(path, day, "csv", ("source", "config", "path")) == "in/2025/03/2025-03-02.csv"
    assert as_glob(path) == "in/*/*/*.csv"
