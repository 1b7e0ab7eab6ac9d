"""A server on a free port of 127.0.0.1, whose state is in a folder that any process can find it by."""

import hashlib
import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

ROOT = Path(__file__).resolve().parents[2]
_CHECKOUT = hashlib.sha256(bytes(ROOT / "scripts" / "services.py")).hexdigest()[:8]
# Not $TMPDIR, which tests change. Not the checkout, which a server's own user may be unable to enter.
_TEMP = Path("/tmp")
_PATIENCE_SECONDS = 90


class ServiceError(Exception):
    pass


def state_folder(name: str) -> Path:
    """Each user and each checkout has its own."""
    return _TEMP / f"faucet-services-{os.getuid()}-{_CHECKOUT}-{name}"


class Server(ABC):
    """`folder` has its pid, settings and log. The server itself writes only in `data` and beside it."""

    name: ClassVar[str]
    stop_signal: ClassVar[signal.Signals] = signal.SIGKILL
    crash_signal: ClassVar[signal.Signals] = signal.SIGKILL

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or state_folder(self.name)
        self.data = self.folder / "own" / "data"
        self._process: subprocess.Popen[bytes] | None = None

    @classmethod
    @contextmanager
    def private(cls) -> Iterator[Self]:
        """A running server that nobody else uses, for a test that stops or crashes it."""
        server = cls(Path(tempfile.mkdtemp(prefix=f"faucet-{cls.name}-", dir=_TEMP)))
        try:
            server.start()
            yield server
        finally:
            server.remove()

    @property
    def port(self) -> int:
        return int(self._settings()["port"])

    @property
    def password(self) -> str:
        return str(self._settings()["password"])

    @property
    def url(self) -> str:
        """With a login that has every right, if its kind of URL takes one."""
        return f"http://127.0.0.1:{self.port}"

    @property
    def pid(self) -> int | None:
        """None unless that process is still this folder's server."""
        try:
            pid = int((self.folder / "pid").read_text())
            return pid if bytes(self._path_in_command) in Path(f"/proc/{pid}/cmdline").read_bytes() else None
        except (OSError, ValueError):
            return None

    def start(self) -> None:
        if self.pid:
            return
        self.folder.mkdir(exist_ok=True)
        if self.folder.lstat().st_uid != os.getuid():
            raise ServiceError(f"{self.folder} is another user's. Have it removed.")
        self._install()  # Before a port is chosen, which another server could take during a download.
        if not (self.folder / "made").exists():
            self._make()
        with (self.folder / "log").open("ab") as log:
            self._process = process = self._spawn(self._command(), stdout=log, stderr=log, start_new_session=True)
        (self.folder / "pid").write_text(str(process.pid))
        if not _wait_for(lambda: process.poll() is not None or self._is_ready()) or process.poll() is not None:
            self.kill()  # Or the next start would take it for ready.
            raise ServiceError(f"{self.name} did not start. See {self.folder / 'log'}.")

    def stop(self) -> None:
        self._end(self.stop_signal)

    def kill(self) -> None:
        """Ends it with no checkpoint, so that the next start must recover."""
        self._end(self.crash_signal)

    def crash(self) -> None:
        self.kill()
        self.start()

    def remove(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _install(self) -> None:  # noqa: B027 - most have nothing to do
        """Fetches the program if it is missing."""

    def _initialize(self) -> None:  # noqa: B027
        """Makes `data`, before the first start."""

    @abstractmethod
    def _command(self) -> list[str]:
        """Runs the server in the foreground."""

    @property
    def _path_in_command(self) -> Path:
        """Tells its process from another that was later given the same id."""
        return self.data

    def _is_ready(self) -> bool:
        try:
            socket.create_connection(("127.0.0.1", self.port), timeout=1).close()
        except OSError:
            return False
        return True

    def _user(self) -> pwd.struct_passwd | None:
        """Who it runs as. None is the caller."""
        return None

    def _variables(self) -> dict[str, str]:
        return {"PATH": os.environ["PATH"]}

    def _spawn(self, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        if user := self._user():
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.Popen(command, cwd=self.data.parent, env=self._variables(), **options)

    def _make(self) -> None:
        self.folder.chmod(0o711)
        shutil.rmtree(self.data.parent, ignore_errors=True)
        self.data.parent.mkdir(mode=0o700)
        if user := self._user():
            os.chown(self.data.parent, user.pw_uid, user.pw_gid)
        (self.folder / "settings").touch(0o600)
        self._save_settings({"port": free_ports(1)[0], "password": secrets.token_hex(12)})
        self._initialize()
        (self.folder / "made").touch()

    def _end(self, how: signal.Signals) -> None:
        if pid := self.pid:
            os.kill(pid, how)
            if not _wait_for(lambda: not self.pid):
                raise ServiceError(f"{self.name} does not stop. See {self.folder / 'log'}.")
        if self._process:
            self._process.wait()

    def _settings(self) -> dict[str, int | str]:
        return json.loads((self.folder / "settings").read_text())

    def _save_settings(self, settings: dict[str, int | str]) -> None:
        (self.folder / "settings").write_text(json.dumps(settings))


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _wait_for(condition: Callable[[], bool]) -> bool:
    """Whether it came true in time."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
