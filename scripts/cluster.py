"""Runs `examples/workers` on this machine: Redis, Dagster's daemon and Celery workers, each with a home of its own.

It uses the PostgreSQL of `services.py`, with databases of its own. Leaving it ends every process that it started.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

import psycopg

from scripts.servers.postgres import Postgres
from scripts.servers.redis import Redis
from scripts.servers.server import ServiceError

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "workers"
PARTITIONS = 16
PATIENCE_SECONDS = 900
_LOADED = "SELECT count(DISTINCT partition) FROM runs WHERE status = 'SUCCESS'"


class Cluster:
    """`url` is of the database with the data and the state."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self._stack = stack
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.url, self._dagster_url = self._database(), self._database()
        self.variables = {
            "DATABASE_URL": self.url,
            "CATALOG_URI": self.url.replace("postgresql", "postgresql+psycopg", 1),
            "LEDGER_WAREHOUSE": (folder / "ledger").as_uri(),
            "DAGSTER_DATABASE_URL": self._dagster_url.replace("postgresql", "postgresql+psycopg2", 1),
            "REDIS_URL": stack.enter_context(Redis.private()).url,
            "MASK_KEY": secrets.token_hex(16),
            "DAGSTER_DISABLE_TELEMETRY": "1",
            "PYTHONPATH": str(EXAMPLE),
            "C_FORCE_ROOT": "1",
        }
        stack.callback(self._end_all)

    @classmethod
    @contextmanager
    def in_folder(cls, folder: Path, rows: int) -> Iterator[Self]:
        with ExitStack() as stack:
            cluster = cls(folder, stack)
            cluster.sql((EXAMPLE / "seed.sql").read_text().replace("16000", str(rows)))
            yield cluster

    def sql(self, script: str) -> list[tuple[object, ...]]:
        return _ask(self.url, script)

    def queue_backfill(self) -> None:
        """It also makes Dagster's tables, which processes that start together would race to do."""
        command = ["dagster-graphql", "-w", "workspace.yaml", "--file", "backfill.graphql"]
        self._start("backfill", command).wait(PATIENCE_SECONDS)
        if b"LaunchBackfillSuccess" not in (self.folder / "backfill" / "log").read_bytes():
            raise ServiceError(f"the backfill was not queued.\n{self._logs()}")
        del self.processes["backfill"]

    def start_worker(self, name: str) -> None:
        """PostgreSQL knows its connections by that name."""
        options = ["--concurrency=1", f"--hostname={name}@example", "--loglevel=info", "--without-gossip"]
        self._start(name, ["celery", "-A", "dagster_celery.app", "worker", *options, "--without-mingle"])

    def start_daemon(self) -> None:
        """Once every worker is ready."""
        logs = [self.folder / name / "log" for name in self.processes]
        self.wait_for(lambda: all(b" ready." in log.read_bytes() for log in logs), "the workers")
        self._start("daemon", ["dagster-daemon", "run", "-w", "workspace.yaml"])

    def kill(self, name: str) -> None:
        """As when its machine loses power."""
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def runs(self) -> list[tuple[object, ...]]:
        query = "SELECT partition, status, start_time, end_time FROM runs WHERE partition NOTNULL ORDER BY id"
        return _ask(self._dagster_url, query)

    def wait_until_loaded(self) -> None:
        self.wait_for(lambda: _ask(self._dagster_url, _LOADED) == [(PARTITIONS,)], "every partition")

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline or any(each.poll() is not None for each in self.processes.values()):
                raise ServiceError(f"gave up waiting for {what}.\n{self._logs()}")
            time.sleep(0.25)

    def descendants(self) -> list[int]:
        """Also those in sessions of their own, as a flush is. Each has inherited a home inside the folder."""
        mark, found = f"FAUCET_HOME={self.folder}/".encode(), []
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if int(entry.name) != os.getpid() and mark in (entry / "environ").read_bytes():
                    found.append(int(entry.name))
        return found

    def stop(self) -> None:
        """The flushes that are under way get to finish."""
        for name in list(self.processes):
            self.kill(name)
        deadline = time.monotonic() + 60
        while self.descendants() and time.monotonic() < deadline:
            time.sleep(0.2)

    def _start(self, name: str, command: list[str]) -> subprocess.Popen[bytes]:
        home = self.folder / name
        home.mkdir(exist_ok=True)
        shutil.copy(EXAMPLE / "dagster.yaml", home)
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("FAUCET_")}
        own = {"FAUCET_HOME": str(home / "faucet"), "DAGSTER_HOME": str(home), "PGAPPNAME": name, "TMPDIR": "/tmp"}
        with (home / "log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [Path(sys.executable).with_name(command[0]), *command[1:]],
                cwd=EXAMPLE,
                env=inherited | self.variables | own,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self.processes[name]

    def _database(self) -> str:
        server, name = Postgres().url, f"cluster_{secrets.token_hex(6)}"
        _ask(server, f"CREATE DATABASE {name}")
        self._stack.callback(_ask, server, f"DROP DATABASE {name} WITH (FORCE)")
        return f"{server.rpartition('/')[0]}/{name}"

    def _end_all(self) -> None:
        for name in list(self.processes):
            self.kill(name)
        for pid in self.descendants():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _logs(self) -> str:
        logs = sorted(self.folder.glob("*/log"))
        return "\n".join(f"{log}:\n{log.read_text(errors='replace')[-3000:]}" for log in logs)


def _ask(url: str, script: str) -> list[tuple[object, ...]]:
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(script.encode())
        return cursor.fetchall() if cursor.description else []
