"""Which partitions there are."""

from datetime import UTC, datetime

import pytest

from faucet_dagster.core.errors import ConfigError
from faucet_dagster.project.blocks.partitions import PartitionsConfig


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
