"""Times whole processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

COMMAND = Path(sys.executable).with_name("faucet-dagster")
# An installed package has its bytecode, so no process is made to compile it again.
_LEFT_OUT = ("FAUCET_", "PYTHONDONTWRITEBYTECODE")
_ASK = """
import duckdb, json
print(json.dumps(duckdb.execute("set enable_progress_bar = false;" + open("asked.sql").read()).fetchone()))
"""


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    peak_mib: float
    printed: str = ""


def timed(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str] | None = None) -> Timing:
    """A child's peak memory starts from its parent's, so the caller should hold little."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(_LEFT_OUT)}
    environment.setdefault("PYTHONPYCACHEPREFIX", str(Path(tempfile.gettempdir()) / "faucet-benchmark-bytecode"))
    with (folder / "printed").open("w") as printed:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment | dict(variables or {}), stdout=printed)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
    if status:
        sys.exit(f"{command[0]} failed")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Timing(wall, usage.ru_utime + usage.ru_stime, peak, (folder / "printed").read_text())


def medians(runs: Sequence[Timing]) -> Timing:
    """Of each figure by itself."""
    return Timing(*map(median, zip(*((run.wall, run.cpu, run.peak_mib) for run in runs), strict=True)))


def ask_duckdb(folder: Path, sql: str) -> list[Any]:
    """The first row of the answer. It is asked in a child, so that this process stays small."""
    (folder / "asked.sql").write_text(sql)
    return json.loads(timed([sys.executable, "-c", _ASK], folder).printed)
