"""Hands errors to Dagster without their causes: it stores the text of each, and a library's may quote a value."""

from collections.abc import Callable
from typing import TypeVar

from dagster import Failure, SkipReason

from faucet_dagster.core.errors import FaucetError, RunError, as_faucet_error

_Result = TypeVar("_Result")


def result_or_error(work: Callable[[], _Result]) -> _Result | FaucetError:
    """The error is returned, so that what the caller raises for it has no chain."""
    try:
        return work()
    except Exception as error:
        return as_faucet_error(error)
    except BaseException as interrupt:
        raise interrupt from None


def result_or_fail(work: Callable[[], _Result]) -> _Result:
    """For a step, which Dagster may then retry only if that can cure the error."""
    result = result_or_error(work)
    if isinstance(result, FaucetError):
        raise Failure(result.message, allow_retries=is_retryable(result))
    return result


def result_or_skip(work: Callable[[], _Result]) -> _Result | SkipReason:
    """For a sensor's tick."""
    result = result_or_error(work)
    return SkipReason(f"It will look again: {result.message}") if isinstance(result, FaucetError) else result


def is_retryable(error: FaucetError) -> bool:
    return isinstance(error, RunError) and error.retryable
