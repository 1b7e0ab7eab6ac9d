"""A connection to an SSH server whose key is known. The one module that imports paramiko."""

import io
import logging
import socket
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import paramiko
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey
from paramiko.sftp import CMD_DATA, CMD_READ, int64

from faucet_dagster.connectors.storage.options import StorageOptions, revealed
from faucet_dagster.connectors.storage.store import StoreError
from faucet_dagster.connectors.storage.url import Url

_KEY_TYPES = (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey)
_KEEP_ALIVE_SECS = 30
_WINDOW_BYTES = 16 << 20

# With no handler, its thread's tracebacks would go to standard error.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class Connection:
    """Made when it is first used, and again if it has dropped."""

    def __init__(self, url: Url, options: StorageOptions) -> None:
        self._url = url
        self._options = options
        self._lock = threading.Lock()
        self._transport: paramiko.Transport | None = None
        self._idle: list[paramiko.SFTPClient] = []

    @contextmanager
    def session(self) -> Iterator[paramiko.SFTPClient]:
        """Lends a session to one user at a time, as paramiko mixes up the answers to requests that overlap."""
        try:
            session = self._take()
            try:
                yield session
            except (FileNotFoundError, PermissionError):
                self._idle.append(session)
                raise
            except BaseException:
                session.close()
                raise
            self._idle.append(session)
        except TimeoutError:
            cure = "Run again, or raise `storage.timeout_secs`."
            raise StoreError(f"the server did not answer in time. {cure}", retryable=True) from None
        except (paramiko.SSHException, paramiko.SFTPError, EOFError):
            raise StoreError("the connection was lost, or the server has no SFTP. Run again.", retryable=True) from None

    @staticmethod
    def fetch(file: paramiko.SFTPFile, pieces: Sequence[tuple[int, int]]) -> bytes:
        """Reads pieces, each a start and a size. All are asked for before any answer is awaited.

        paramiko's `readv` asks from a second thread, which races with the reader and now and then breaks the session.
        """
        session: Any = file.sftp
        answers = _Answers()
        asked = [session._async_request(answers, CMD_READ, file.handle, int64(start), size) for start, size in pieces]
        while len(answers.content) < len(asked):
            session._read_response()
        found = []
        for number, (start, size) in zip(asked, pieces, strict=True):
            found.append(piece := answers.content[number])
            if len(piece) < size:  # A server may give less. If it gave an error, this raises it.
                file.seek(start + len(piece))
                found.append(file.read(size - len(piece)))
        return b"".join(found)

    def _take(self) -> paramiko.SFTPClient:
        with self._lock:
            if self._transport is None or not self._transport.is_active():
                self._transport, self._idle = self._connect(), []
            if self._idle:
                return self._idle.pop()
            channel = self._transport.open_session(_WINDOW_BYTES, timeout=self._options.timeout_secs)
        channel.settimeout(self._options.timeout_secs)
        channel.invoke_subsystem("sftp")
        return paramiko.SFTPClient(channel)

    def _connect(self) -> paramiko.Transport:
        options, host, port = self._options, self._url.host.strip("[]"), int(self._url.port or 22)
        client, key, password = paramiko.SSHClient(), _private_key(options), revealed(options.password)
        weakref.finalize(self, client.close)
        _trust(client, host if port == 22 else f"[{host}]:{port}", options.host_key)
        waits = dict.fromkeys(("timeout", "banner_timeout", "auth_timeout"), options.timeout_secs)
        asks_around = not (key or password)
        try:
            client.connect(
                host, port, self._url.user or None, password, key, allow_agent=asks_around, look_for_keys=asks_around,
                **waits,  # type: ignore[arg-type]
            )  # fmt: skip
        except Exception as error:
            refusal = _refused(error, client.get_transport())
            client.close()
            raise refusal from None
        transport = client.get_transport()
        assert transport is not None
        transport.set_keepalive(_KEEP_ALIVE_SECS)
        # Else each small request waits for the last one's acknowledgement.
        transport.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]
        return transport


class _Answers:
    def __init__(self) -> None:
        self.content: dict[int, bytes] = {}

    def _async_response(self, kind: int, message: paramiko.Message, number: int) -> None:
        self.content[number] = message.get_string() if kind == CMD_DATA else b""


class _Unknown(paramiko.MissingHostKeyPolicy):
    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        raise StoreError(
            f"the server's key ({key.get_name()} {key.fingerprint}) is not known. Check it with the server's owner, "
            "and give it as `storage.host_key`, or add it to ~/.ssh/known_hosts."
        )


def _trust(client: paramiko.SSHClient, name: str, host_key: str | None) -> None:
    """Each line of `host_key` is as in a .pub file, or as ssh-keyscan prints it."""
    client.set_missing_host_key_policy(_Unknown())
    try:
        if host_key is None:
            client.load_system_host_keys()
        for line in filter(None, map(str.strip, (host_key or "").splitlines())):
            if not line.startswith("#"):
                entry = HostKeyEntry.from_line(f"{name} {line}" if line.startswith(("ssh-", "ecdsa-")) else line)
                if entry is None:
                    raise ValueError
                client.get_host_keys().add(name, entry.key.get_name(), entry.key)
    except (InvalidHostKey, paramiko.SSHException, ValueError):
        where = "`storage.host_key`" if host_key else "~/.ssh/known_hosts"
        raise StoreError(f"{where} cannot be read. Give `storage.host_key` as `ssh-ed25519 AAAA…`.") from None


def _private_key(options: StorageOptions) -> paramiko.PKey | None:
    if (text := revealed(options.private_key)) is None:
        return None
    for key_type in _KEY_TYPES:
        with suppress(paramiko.SSHException, ValueError, IndexError):
            return key_type.from_private_key(io.StringIO(text, newline=None), revealed(options.passphrase))
    raise StoreError("`storage.private_key` cannot be read. Give the key itself, as ${file:PATH}, and its passphrase.")


def _refused(error: Exception, transport: paramiko.Transport | None) -> Exception:
    if isinstance(error, StoreError | TimeoutError):
        return error
    if isinstance(error, paramiko.BadHostKeyException):
        return StoreError(
            f"the server's key ({error.key.fingerprint}) is not the one that is known, so it may be an impostor. "
            "If its owner confirms the change, update `storage.host_key` or ~/.ssh/known_hosts."
        )
    if transport and not transport.initial_kex_done:
        cure = "Check the port, and that the server takes today's ciphers."
        return StoreError(f"the server did not answer in time, or not as SSH. {cure}", retryable=True)
    if isinstance(error, paramiko.AuthenticationException) or (transport and transport.is_active()):
        return StoreError("the login was refused. Check the user, and `storage.private_key` or `storage.password`.")
    return StoreError("no SSH server can be reached there. Check the network, the host and the port.", retryable=True)
