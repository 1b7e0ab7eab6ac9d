"""The flush that follows a load. It never raises, and does not wait for a ledger that is down or busy."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from faucet_dagster.core.errors import as_faucet_error
from faucet_dagster.project.estate import Estate

FLUSH_EVERY = 50
_LIFE_SECS = 600
_UNANSWERED = "it does not answer"


def flush_if_due(estate: Estate) -> str | None:
    """Counts a run, and flushes after every `FLUSH_EVERY`. Gives a warning, if there is one."""
    try:
        is_due = estate.ledger.spool.count_run() % FLUSH_EVERY == 0
    except Exception as error:
        return as_faucet_error(error).message
    return flush_after_load(estate) if is_due else None


def flush_after_load(estate: Estate, *, wait_secs: float = 0) -> str | None:
    """Moves the spool into the ledger. Gives a warning, if there is one.

    A local ledger cannot hang, and is flushed here unless it is locked. Any other is flushed by a process of its own,
    which is waited for only if the one before it got through.
    """
    try:
        if estate.ledger.place.is_local:
            estate.ledger.flush(brief=True)
            return None
        problem = _flush_detached(estate, wait_secs)
    except Exception as error:
        problem = as_faucet_error(error).message
    return problem and f"records are waiting in the spool for the ledger: {problem}"


def _flush_detached(estate: Estate, wait_secs: float) -> str | None:
    had_trouble = _trouble(estate)
    settings = {"FAUCET_HOME": str(estate.home), "FAUCET_ENV": estate.environment.name or ""}
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, estate.folder],
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    waiting = threading.Thread(target=process.wait, name="faucet-flush", daemon=True)
    waiting.start()
    if had_trouble or not wait_secs:
        return had_trouble
    waiting.join(wait_secs)
    if waiting.is_alive():
        _trouble_path(estate).write_text(_UNANSWERED)
    return _trouble(estate)


def _trouble_path(estate: Estate) -> Path:
    return estate.ledger.spool.folder / ".trouble"


def _trouble(estate: Estate) -> str | None:
    """What kept the last detached flush from getting through."""
    try:
        return _trouble_path(estate).read_text("utf-8")
    except FileNotFoundError:
        return None


def _flush_alone(estate: Estate) -> None:
    signal.alarm(_LIFE_SECS)
    try:
        moved = estate.ledger.flush(brief=True)
    except Exception as error:
        _trouble_path(estate).write_text(as_faucet_error(error).message, "utf-8")
        return
    if moved:  # If not, it may only have given way to one that hangs.
        _trouble_path(estate).unlink(missing_ok=True)


if __name__ == "__main__":
    _flush_alone(Estate.around(sys.argv[1]))
