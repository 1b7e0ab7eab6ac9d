import dagster as dg
import pytest

from faucet_dagster.assets.errors import result_or_fail, result_or_skip
from faucet_dagster.core.errors import ConfigError, RunError


def raising(error):
    def work():
        try:
            int("ann@example.com")
        except ValueError as cause:
            raise (error or cause) from None

    return work


@pytest.mark.parametrize(
    ("error", "may_retry"), [(RunError("locked", retryable=True), True), (ConfigError("unset"), False), (None, False)]
)
def test_a_failure_has_no_chain_and_no_value_and_is_retried_only_if_that_can_help(error, may_retry):
    with pytest.raises(dg.Failure) as raised:
        result_or_fail(raising(error))
    failure = raised.value
    assert (failure.allow_retries, failure.__cause__, failure.__context__) == (may_retry, None, None)
    assert "ann@" not in failure.description


def test_a_tick_that_fails_is_skipped_with_the_reason():
    assert result_or_skip(raising(RunError("locked"))).skip_message == "It will look again: locked"
