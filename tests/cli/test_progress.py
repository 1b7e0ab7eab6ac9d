import sys
import time

import pytest

from faucet_dagster.cli.output import progress


@pytest.mark.parametrize(("terminal", "line"), [(False, "orders: 1,500 rows read"), (True, "\r\x1b[Korders: 1,500")])
def test_a_long_run_shows_its_progress_on_standard_error(capsys, monkeypatch, terminal, line):
    monkeypatch.setattr(progress, "TERMINAL_EVERY_SECS" if terminal else "LOG_EVERY_SECS", 0.01)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    shown, deadline = "", time.monotonic() + 60
    with progress.showing_progress("orders") as on_progress:
        on_progress(1500)
        while line not in shown and time.monotonic() < deadline:
            time.sleep(0.01)
            shown += capsys.readouterr().err
    assert line in shown
    assert ("\x1b" in shown) == terminal
