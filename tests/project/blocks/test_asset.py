import dagster
import pytest
from hypothesis import given, settings, strategies as st
from pydantic import ValidationError

from faucet_dagster.project.blocks.asset import AssetConfig, Cause


def accepted(**written):
    try:
        return AssetConfig.model_validate(written)
    except ValidationError:
        return None


def test_a_key_is_a_path_or_a_list():
    assert accepted(key="shop/orders").key == accepted(key=["shop", "orders"]).key == ("shop", "orders")


def test_deps_are_keys_of_either_form_and_one_needs_no_list():
    assert accepted(deps=["raw/orders", ["raw", "Price list"]]).deps == (("raw", "orders"), ("raw", "Price list"))
    assert accepted(deps="raw/orders").deps == (("raw", "orders"),)


def test_a_sensor_has_every_cause_unless_told():
    assert accepted().rerun_on == {Cause.INPUT, Cause.STALE, Cause.FAILURE}
    assert accepted(rerun_on="stale").rerun_on == {Cause.STALE}
    assert accepted(rerun_on=[]).rerun_on == set()


@pytest.mark.parametrize(
    "cron", ["0 6 * * *", "*/15 8-18 * * MON-FRI", "0 0 L * *", "5,35 0 1,15 jan-jun/2 7", "0 0 29 2 *", "@Daily"]
)
def test_the_usual_cron_forms_are_accepted_here_and_by_dagster(cron):
    assert dagster.ScheduleDefinition(job_name="job", cron_schedule=accepted(cron=cron).cron).name == "job_schedule"


@pytest.mark.parametrize(
    ("written", "cure"),
    [
        ({"key": "my orders"}, "a key has only letters"),
        ({"key": "shop//orders"}, "at least 1 character"),
        ({"group": "my-shop"}, "a group has only letters"),
        ({"owners": "billing"}, "team:NAME"),
        ({"kinds": "two words"}, "a kind is one word"),
        ({"kinds": list("abcdefghijk")}, "10 kinds"),
        ({"cron": "0 0 6 * * *"}, "five fields"),
        ({"cron": "0 24 * * *"}, "hour cannot be '24'"),
        ({"cron": "*/0 * * * *"}, "minute cannot be"),
        ({"cron": "*/90 * * * *"}, "minute cannot be"),
        ({"cron": "0 0 30 feb *"}, "February has no such day"),
        ({"cron": "@daily", "timezone": "Oslo"}, "unknown time zone 'Oslo'"),
        ({"cron": "@daily", "timezone": "Europe"}, "unknown time zone 'Europe'"),
        ({"timezone": "Europe/Oslo"}, "timezone goes with cron"),
        ({"rerun_on": ["always"]}, "'input', 'stale' or 'failure'"),
    ],
)
def test_what_dagster_would_refuse_is_refused_with_a_cure(written, cure):
    with pytest.raises(ValidationError, match=cure):
        AssetConfig.model_validate(written)


ENDS = st.sampled_from(["0", "1", "02", "7", "12", "30", "31", "59", "feb", "sun", "L"])
TERMS = st.builds(
    "{}{}".format, st.just("*") | ENDS | st.builds("{}-{}".format, ENDS, ENDS), st.sampled_from(["", "/2", "/40"])
)


@pytest.mark.filterwarnings("ignore:Found a cron schedule with an interval greater")
@settings(max_examples=300)
@given(st.dictionaries(st.integers(0, 4), st.lists(TERMS, min_size=1, max_size=2), max_size=2))
def test_dagster_accepts_every_cron_that_we_do(terms):
    if config := accepted(cron=" ".join(",".join(terms.get(position, "*")) for position in range(5))):
        assert dagster.ScheduleDefinition(job_name="job", cron_schedule=config.cron).cron_schedule == config.cron
