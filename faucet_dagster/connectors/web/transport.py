"""One request and its answer, within limits of time and size, tried again after a fault that passes."""

import logging
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import responses
from itertools import count
from typing import Any

import requests
import urllib3

from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.connectors.web.address import origin_of, resolved
from faucet_dagster.connectors.web.tls import Trust
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.times import zoned

MAX_REDIRECTS = 10
_MIB = 1 << 20
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_PASSING = frozenset({408, 429, *range(500, 600)}) - {501, 505, 511}
_PASSING_IF_TIMED = frozenset({403, 413})
"""With a time to come back, these are a rate limit."""
_EPOCH_FROM = 1e9
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 30

_is_asking = ContextVar("is_asking", default=False)
for _logger in ("urllib3.connectionpool", "urllib3.connection", "urllib3.response"):
    # Their records quote the URL, whose query may hold a key.
    logging.getLogger(_logger).addFilter(lambda record: not _is_asking.get())


@dataclass(frozen=True, repr=False)
class Answer:
    """An HTTP response. One from `Transport.begin` has its body still `unread`, as urllib3's stream."""

    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes
    unread: Any = None

    def header(self, name: str) -> str:
        """Python reads a header as Latin-1, and servers write a URL in UTF-8."""
        text = self.headers.get(name, "")
        with suppress(UnicodeError):
            return text.encode("latin-1").decode()
        return text

    @property
    def status_text(self) -> str:
        """Such as `404 Not Found`. It is in the standard's words, as the server's own may quote anything."""
        return f"{self.status} {responses.get(self.status, '')}".strip()


@dataclass(frozen=True)
class HttpSettings:
    """`wait_option` is the key that sets `max_wait_secs`, for messages, if the connector has one."""

    accept: str
    timeout_secs: float
    retries: int
    trust: Trust
    max_wait_secs: float = 300
    max_page_mib: int = 128
    wait_option: str | None = None


class _Session(requests.Session):
    def __init__(self, accept: str) -> None:
        super().__init__()
        self.auth = lambda request: request  # With none, requests would take a password from ~/.netrc.
        self.headers.update({"Accept": accept, "User-Agent": "faucet-dagster"})

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Redirects are the caller's to judge."""


class Transport:
    """Sends requests. Each origin has its own session, as cookies do not tell one port from another."""

    def __init__(self, settings: HttpSettings) -> None:
        self._settings = settings
        self._sessions: dict[str | None, _Session] = {}

    def close(self) -> None:
        for session in self._sessions.values():
            session.close()

    def ask(self, what: str, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None = None) -> Answer:
        """`what` completes "cannot ...". With a `form` it is a POST."""

        def once() -> Answer:
            deadline = time.monotonic() + self._settings.timeout_secs
            with self._send(url, headers, form) as response:
                body = self._body(what, response, deadline) if response.status_code < 300 else b""
                return Answer(url, response.status_code, response.headers, body)

        return self._with_retries(what, once)

    def begin(self, what: str, url: str, headers: Mapping[str, str]) -> Answer:
        """The body of a success is left `unread`. Read it inside `reporting`, and close it."""

        def once() -> Answer:
            response = self._send(url, headers, None)
            if response.status_code >= 300:
                response.close()
            return Answer(url, response.status_code, response.headers, b"", response.raw)

        return self._with_retries(what, once)

    @contextmanager
    def reporting(self, what: str) -> Iterator[None]:
        """Turns the libraries' errors into ours, without their words. A `PassingError` gives only the fault."""
        settings, asking = self._settings, _is_asking.set(True)
        try:
            yield
        except (requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError):
            raise PassingError(f"no whole answer came within timeout_secs ({settings.timeout_secs:g})") from None
        except requests.exceptions.SSLError as error:
            raise settings.trust.failure(what, error) from None
        except (requests.ConnectionError, urllib3.exceptions.HTTPError):
            raise PassingError("the connection failed, or the answer was cut off") from None
        except (ValueError, requests.RequestException):
            raise RunError(
                f"cannot {what}: the URL, a header or a credential has a character that it may not."
            ) from None
        except OSError:
            raise settings.trust.unreadable(what) from None
        finally:
            _is_asking.reset(asking)

    def _with_retries(self, what: str, once: Callable[[], Answer]) -> Answer:
        settings = self._settings
        for tries in count(1):
            pause = min(_FIRST_PAUSE * 2 ** (tries - 1), _LONGEST_PAUSE) * random.uniform(0.75, 1.25)
            try:
                with self.reporting(what):
                    answer = once()
            except PassingError as error:
                fault = error.message
            else:
                wait = asked_wait(answer.headers, datetime.now(UTC))
                if answer.status not in _PASSING and (answer.status not in _PASSING_IF_TIMED or wait is None):
                    return answer
                fault = f"the server answers {answer.status_text}"
                if wait and wait > settings.max_wait_secs:
                    message = f"cannot {what}: {fault}, and asks for a wait of {wait:,.0f} seconds."
                    other_cure = f", or raise {settings.wait_option}" if settings.wait_option else ""
                    raise RunError(f"{message} Run again later{other_cure}.", retryable=True)
                pause = max(pause, wait or 0)
            if tries > settings.retries:
                break
            time.sleep(pause)
        raise RunError(f"cannot {what}: {fault} (tries: {tries}). Run again later.", retryable=True)

    def _send(self, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None) -> requests.Response:
        if (origin := origin_of(url)) not in self._sessions:
            self._sessions[origin] = _Session(self._settings.accept)
        return self._sessions[origin].request(
            "POST" if form else "GET",
            url,
            headers=headers,
            data=form,
            timeout=self._settings.timeout_secs,
            verify=self._settings.trust.file,
            allow_redirects=False,
            stream=True,
        )

    def _body(self, what: str, response: requests.Response, deadline: float) -> bytes:
        """Reads it whole. The limit is on its unpacked size."""
        body, limit = bytearray(), self._settings.max_page_mib
        while chunk := response.raw.read1(_MIB, decode_content=True):
            body += chunk
            if len(body) > limit * _MIB:
                raise RunError(f"cannot {what}: it is over max_page_mib ({limit}). Ask for smaller pages.")
            if time.monotonic() > deadline:
                raise TimeoutError
        if response.raw.length_remaining:
            raise requests.ConnectionError
        return bytes(body)


def followed(url: str, what: str, ask: Callable[[str], Answer]) -> Answer:
    """The first answer that is no redirect. `ask` judges each place, and what it is sent."""
    for _ in range(MAX_REDIRECTS + 1):
        answer = ask(url)
        if answer.status not in _REDIRECTS or "Location" not in answer.headers:
            return answer
        url = resolved(answer.header("Location"), url)
    raise RunError(f"cannot {what}: it is redirected more than {MAX_REDIRECTS} times. Check the URL.")


def asked_wait(headers: Mapping[str, str], now: datetime) -> float | None:
    """The seconds to wait: by `Retry-After`, else until a spent quota is reset. A date goes by the server's clock."""
    text, now = headers.get("Retry-After", ""), http_date(headers.get("Date", "")) or now
    if (seconds := _number(text)) is not None:
        return seconds
    if until := http_date(text):
        return max(0, (until - now).total_seconds())
    for quota in ("X-RateLimit", "RateLimit"):
        reset = _number(headers.get(f"{quota}-Reset", ""))
        if reset is not None and _number(headers.get(f"{quota}-Remaining", "")) == 0:
            # APIs give seconds to wait, or a Unix time in seconds or milliseconds.
            moment = reset / 1000 if reset > 1000 * _EPOCH_FROM else reset
            return max(0, moment - now.timestamp()) if reset > _EPOCH_FROM else reset
    return None


def _number(text: str) -> float | None:
    return float(text) if text.isascii() and text.strip().replace(".", "", 1).isdigit() else None


def http_date(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return zoned(moment)
    return None
