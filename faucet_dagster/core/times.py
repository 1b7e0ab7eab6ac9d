"""Times, as they are typed or passed in."""

from datetime import UTC, datetime

from faucet_dagster.core.errors import ConfigError


def zoned(moment: datetime) -> datetime:
    """A time with no zone is in UTC."""
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def utc_time(text: str) -> datetime:
    """Parses ISO 8601, where no zone means UTC. Raises ValueError or OverflowError."""
    return zoned(datetime.fromisoformat(text.strip())).astimezone(UTC)


def typed_time(text: str | None, option: str) -> datetime | None:
    """The value of an option that may be left out. The error names the option."""
    if text is None:
        return None
    try:
        return utc_time(text)
    except (ValueError, OverflowError):
        raise ConfigError(f"{option} takes an ISO time, such as 2025-03-01 or 2025-03-01T12:00Z.") from None
