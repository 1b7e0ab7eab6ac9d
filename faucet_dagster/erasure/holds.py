"""What keeps a dataset's rows from being deleted."""

from datetime import UTC, datetime

from faucet_dagster.project.blocks.erasure import DatasetErasure


def why_held(declared: DatasetErasure) -> str:
    """The reasons of the holds in force today, or empty text."""
    holds = declared.holds_at(datetime.now(UTC).date())
    return "; ".join(hold.reason + (f" (until {hold.until})" if hold.until else "") for hold in holds)
