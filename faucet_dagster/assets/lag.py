"""What a sensor watches of a source that has positions: not its end, which may never stand still, but its lag."""

from contextlib import suppress
from datetime import datetime

from faucet_dagster.connectors.positions import PositionedSource
from faucet_dagster.core.errors import FaucetError
from faucet_dagster.engine.increments.bookmark import PositionBookmark
from faucet_dagster.engine.state.models import State


def lag_signature(source: PositionedSource, state: State, now: datetime) -> str | None:
    """None with too little lag, or no way to tell. Else it stays until a run moves the bookmark, or the hour ends.

    So new records do not start a run that has failed again, and a failure does not stop the pipeline for good.
    """
    position = state.bookmark.position if isinstance(state.bookmark, PositionBookmark) else None
    with suppress(FaucetError):
        if source.is_behind(position):
            return f"behind {position} in {now:%F %H}"
    return None
