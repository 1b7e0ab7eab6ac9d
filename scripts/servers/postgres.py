"""PostgreSQL, with a superuser and a database that are both named `faucet`."""

import signal
import subprocess
from pathlib import Path

from scripts.servers.debian import DebianServer


class Postgres(DebianServer):
    name = "postgres"
    package = "postgresql"
    stop_signal = signal.SIGINT
    crash_signal = signal.SIGQUIT

    @property
    def url(self) -> str:
        return f"postgresql://faucet:{self.password}@127.0.0.1:{self.port}/faucet"

    def _search_path(self) -> list[str]:
        newest_first = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        return [*map(str, newest_first), *super()._search_path()]

    def _initialize(self) -> None:
        options = ["--username=faucet", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        password = self.data.with_name("password")
        password.write_text(self.password)
        password.chmod(0o644)
        self._run("initdb", f"--pgdata={self.data}", f"--pwfile={password}", *options)
        self._run("postgres", "--single", "-D", str(self.data), "postgres", stdin="CREATE DATABASE faucet\n")

    def _command(self) -> list[str]:
        return [self._program("postgres"), "-D", str(self.data), "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def _is_ready(self) -> bool:
        ask = [self._program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port), "-U", "faucet"]
        return subprocess.run(ask, check=False).returncode == 0
