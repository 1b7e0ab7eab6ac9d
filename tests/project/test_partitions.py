"""Which partitions there are, how they reach a query or a path, and what is refused."""

from datetime import UTC, datetime

import pytest

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.blocks.partitions import Partition, PartitionsConfig
from faucet_dagster.project.settings.placeholders import as_glob, filled, in_sql
from tests.workspace import end, masks

DLT = end("dlt", destination="postgres", dataset="d", table="t", write_mode="replace")
REGIONS = {"type": "static", "values": ["eu", "us"], "column": "region"}
DAYS = {"type": "daily", "start": "2025-03-01", "column": "day"}
TABLE = end("sqlite", path="out.db", table="t", write_mode="replace")


def keys(now="2025-12-31", **config):
    return [each.key for each in PartitionsConfig(**config).all(datetime.fromisoformat(now).replace(tzinfo=UTC))]


def test_a_window_is_listed_once_it_has_ended():
    assert keys("2025-03-03T23:59", type="daily", start="2025-03-01") == ["2025-03-01", "2025-03-02"]
    assert keys(type="weekly", start="2025-03-03", end="2025-03-17") == ["2025-03-03", "2025-03-10"]
    assert keys("2025-04-01", type="monthly", start="2025-01-01") == ["2025-01-01", "2025-02-01", "2025-03-01"]


def test_the_last_key_range_is_cut_at_the_end():
    assert keys(type="range", start=0, end=250, size=100) == ["0-99", "100-199", "200-249"]


def test_the_hour_that_comes_twice_has_two_keys():
    config = {"type": "hourly", "start": "2025-10-26T01:00", "end": "2025-10-26T04:00", "timezone": "Europe/Oslo"}
    listed = ["2025-10-26-01:00", "2025-10-26-02:00", "2025-10-26-02:00+0100", "2025-10-26-03:00"]
    assert keys(**config) == listed
    assert [PartitionsConfig(**config).find(key).start.astimezone(UTC).hour for key in listed] == [23, 0, 1, 2]


@pytest.mark.parametrize("key", ["2025-02-28", "2025-3-1", "2025-03-01'; --", "../2025-03-01", "", "2025-04-01"])
def test_no_other_text_is_a_key(key):
    with pytest.raises(ConfigError, match=r"there is no partition .* The keys start with 2025-03-01"):
        PartitionsConfig(type="daily", start="2025-03-01", end="2025-04-01").find(key)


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
    path, day = "in/${partition.start:%Y/%m}/${partition}.csv", PartitionsConfig(**DAYS).find("2025-03-02")
    assert filled(path, day, "csv", ("source", "config", "path")) == "in/2025/03/2025-03-02.csv"
    assert as_glob(path) == "in/*/*/*.csv"


@pytest.mark.parametrize(
    ("partitions", "blocks", "message"),
    [
        (None, {"source": "${partition}.csv"}, r"source.config.path: there are no partitions"),
        (REGIONS, {"sink": "out.jsonl"}, r"overwrite one another's file. Put \$\{partition\} into the path"),
        (DAYS, {"sink": "${partition.start:%m-%d}.jsonl"}, "overwrite one another's file"),
        (REGIONS, {"sink": end("sqlite", path="o.db", table="t", write_mode="append")}, "append its rows twice"),
        (REGIONS, {"dlq": "${partition}.jsonl"}, "a partition cannot stand here"),
        (REGIONS, {"source": "${partition.start}.csv"}, "a static partition has no start"),
        (REGIONS, {"source": "${partition.begin}.csv"}, r"Write \$\{partition\}, "),
        (REGIONS | {"values": ["eu", "../us"]}, {"source": "${partition}.csv"}, "goes into a path, and so may not"),
        (REGIONS | {"values": ["eu", "EU"]}, {}, "there twice"),
        (REGIONS | {"values": ["a\\"]}, {}, "no backslash"),
        (REGIONS | {"column": None}, {}, "a column must tell which they are"),
        (REGIONS | {"column": None}, {"sink": "${partition}.jsonl"}, "would load the whole input"),
        (REGIONS | {"size": 3}, {}, "static partitions have no size"),
        (DAYS | {"type": "monthly", "start": "2025-03-02"}, {}, "a month's first day"),
        (DAYS | {"start": "yesterday"}, {}, "write a date"),
        (REGIONS, {"sink": DLT}, "'dlt' cannot replace one"),
        ({"type": "range", "start": 0, "end": 10**9, "size": 1}, {}, "1 to 10,000 ranges"),
    ],
)
def test_what_is_unsafe_is_refused_at_load(workspace, partitions, blocks, message):
    workspace.define(**{"sink": TABLE} | blocks, asset=partitions and {"partitions": partitions})
    with pytest.raises(ConfigError, match=message):
        workspace.pipeline()


def test_a_masked_column_tells_no_partition(workspace):
    workspace.write("in.csv", "id,region\n1,eu\n")
    workspace.define(sink=TABLE, asset={"partitions": REGIONS}, masking=masks(region="hash"))
    assert "the partition's column 'region' is masked" in workspace.stopped(partition="eu").stop.message
