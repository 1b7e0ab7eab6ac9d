"""BigQuery's errors as ours, by the `reason` that it gives. Its messages quote values, so they are never passed on."""

from collections.abc import Mapping

from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.core.errors import RunError

_FAILING = "BigQuery is failing for the moment. Run again later"
_TOO_FAST = "BigQuery's rate limit was met. Run again, with fewer runs at once or a larger `checkpoint_every`"
_CLASH = "another job kept changing it at the same time. Run again"
_PASSING = {
    **dict.fromkeys(("backendError", "internalError", "jobBackendError", "jobInternalError"), _FAILING),
    **dict.fromkeys(("badGateway", "tableUnavailable", "timeout"), _FAILING),
    **dict.fromkeys(("rateLimitExceeded", "jobRateLimitExceeded"), _TOO_FAST),
}
_LASTING = {
    "accessDenied": "access is denied. Grant bigquery.jobUser, and on the dataset dataViewer, or dataEditor to write",
    "authError": "the credentials are refused. Renew them, as with `gcloud auth application-default login`",
    "billingNotEnabled": "the project has no billing, which a transaction needs. Enable it",
    "notFound": "a project, dataset or table is not there. Check `project`, `dataset`, `table` and `location`",
    "quotaExceeded": "a quota is used up. Raise it, wait for it to refill, or use a larger `checkpoint_every`",
    "resourcesExceeded": "the query needs more than BigQuery gives one. Read fewer rows or columns, with a `query`",
    "responseTooLarge": "the result is over BigQuery's limit. Read fewer rows or columns, with a `query`",
    "stopped": "someone cancelled the job. Run again",
}
_BY_STATUS = {401: "authError", 403: "accessDenied", 404: "notFound", 408: "timeout", 409: "duplicate"} | {
    412: "conditionNotMet",
    429: "rateLimitExceeded",
}
_CLASHING_REASONS = ("duplicate", "conditionNotMet")
# These all have the reason invalidQuery.
_CLASHES = ("concurrent update", "could not serialize", "too many dml statements")
_BY_WORDS = {
    "streaming buffer": "rows were streamed into it lately, and BigQuery cannot change those yet. Run again in an hour",
    "partition elimination": "it requires a partition filter. To merge, lift that; to read, filter in a `query`",
}


class ClashError(PassingError):
    """Another job is changing the same table, and may be for minutes."""


def explained(action: str, error: Mapping[str, str], status: int = 0, job_id: str = "") -> RunError:
    """`action` completes "cannot ...". `error` is an ErrorProto, if the answer had one."""
    reason, words = error.get("reason", ""), error.get("message", "").lower()
    if reason not in (*_PASSING, *_LASTING, *_CLASHING_REASONS):
        reason = "backendError" if status >= 500 and status != 501 else _BY_STATUS.get(status, reason)
    details = f" BigQuery's own message is with the job {job_id}." if job_id else ""
    if reason in _CLASHING_REASONS or any(clash in words for clash in _CLASHES):
        return ClashError(f"cannot {action}: {_CLASH}.{details}")
    if reason in _PASSING:
        return PassingError(f"cannot {action}: {_PASSING[reason]}.{details}")
    why = next((cure for key, cure in _BY_WORDS.items() if key in words), _LASTING.get(reason))
    unknown = "BigQuery finds the request invalid. If there is a `query`, run it in BigQuery to see why"
    return RunError(f"cannot {action}: {why or unknown}.{details}", retryable=reason in ("quotaExceeded", "stopped"))
