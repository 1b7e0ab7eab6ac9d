"""Takes turns at a table that has no lock to queue for: all try, one wins, and the others try again."""

import random
import time
from collections.abc import Callable

PATIENCE_SECONDS = 3600
_LONGEST_PAUSE = 30


def retrying_conflicts(attempt: Callable[[], None], is_a_loss: Callable[[Exception], bool]) -> None:
    """Tries until it wins. A pause is a random number of tries long, and grows, so that many writers spread out."""
    deadline, losses = time.monotonic() + PATIENCE_SECONDS, 0
    while True:
        began = time.monotonic()
        try:
            return attempt()
        except Exception as error:
            took = time.monotonic() - began
            if began > deadline or not is_a_loss(error):
                raise
        time.sleep(random.uniform(0, min(losses * took, _LONGEST_PAUSE)))
        losses += 1
