"""Asks a web server for one file. Only GET is sent, as many servers and signed URLs refuse HEAD."""

import hashlib
import re
import time
import weakref
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from faucet_dagster.connectors.storage.download import Body, Download, encoding_of, until_whole
from faucet_dagster.connectors.storage.options import StorageOptions, revealed
from faucet_dagster.connectors.storage.ranges import BLOCK_BYTES, Blocks, Blockwise, ChangedError, Ranges
from faucet_dagster.connectors.storage.store import Entry, Key, Store, Version
from faucet_dagster.connectors.web.address import origin_of, shown, with_params
from faucet_dagster.connectors.web.credentials import Credentials
from faucet_dagster.connectors.web.tls import Trust
from faucet_dagster.connectors.web.transport import Answer, HttpSettings, Transport, followed, http_date
from faucet_dagster.core.errors import RunError

_RETRIES = 3
_WHOLE, _PART, _NO_SUCH_RANGE = (200, 203), 206, 416
_GONE = (404, 410)
_RANGE = re.compile(r"bytes ([0-9]{1,18})-[0-9]{1,18}/([0-9]{1,18})")


@dataclass(frozen=True)
class Found:
    """A file at a URL, as its first answer shows it.

    `tag` changes with the content, as surely as that answer can tell. A size that is not known is 0.
    """

    entry: Entry
    tag: str
    content: Blockwise
    is_on_another_host: bool
    has_next_page: bool


class WebClient:
    def __init__(self, url: str, options: StorageOptions) -> None:
        self._url = url
        self._options = options
        self._name = shown(url)
        self._what = f"read {self._name}"
        self._transport = Transport(HttpSettings("*/*", options.timeout_secs, _RETRIES, Trust.from_environment()))
        weakref.finalize(self, self._transport.close)

    def find(self, store: Store, key: Key) -> Found:
        """Fetches the first block, which is all of a small file."""
        return until_whole(self._name, lambda: self._find(store, key))

    def read(self, start: int, size: int | None) -> tuple[Version, bytes]:
        """One range, from a server that gives ranges."""

        def fetch() -> tuple[Version, bytes]:
            answer = self._get(f"{start}-{start + size - 1 if size else ''}")
            if (version := _version_of_range(answer, start)) is None:
                answer.unread.close()
                raise ChangedError(self._name)
            return version, self._body(answer).read(size or version.size)

        return until_whole(self._name, fetch)

    def _find(self, store: Store, key: Key) -> Found:
        answer = self._get(f"0-{BLOCK_BYTES - 1}")
        version = _version_of_range(answer, 0)
        if version and (encoding_of(answer) or answer.unread.length_remaining != min(version.size, BLOCK_BYTES)):
            version = None
        if version is None and answer.status not in _WHOLE:
            answer.unread.close()
            answer = self._get()
        body = self._body(answer)
        first = body.read(BLOCK_BYTES)
        content: Blockwise
        if version:
            (blocks := Blocks()).add(key, 0, first)
            content, size = Ranges(store, key, version.size, self._name, blocks, version), version.size
        else:
            content, size = Download(self._name, first, body, lambda: self._body(self._get())), body.length or 0
        digest, modified = hashlib.sha256(first), http_date(answer.header("Last-Modified"))
        if len(first) == BLOCK_BYTES:
            digest.update((answer.header("ETag") or answer.header("Last-Modified")).encode())
        modified_ns = int(modified.timestamp()) * 10**9 if modified else time.time_ns()
        return Found(
            Entry(key, max(size, len(first)), modified_ns),
            digest.hexdigest()[:16],
            content,
            is_on_another_host=origin_of(answer.url) != origin_of(self._url),
            has_next_page="next" in answer.header("Link").lower(),
        )

    def _get(self, span: str | None = None) -> Answer:
        """Starts at the URL each time, as a redirect may be signed for a short while."""
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={span}"} if span else {})
        answer = followed(self._url, self._what, partial(self._ask, headers))
        if answer.status in _WHOLE or (span and answer.status in (_PART, _NO_SUCH_RANGE)):
            return answer
        answer.unread.close()
        cure = "Check the URL, or give `storage.access_token`." if answer.status in (401, 403) else "Check the URL."
        message = f"cannot {self._what}: the server answers {answer.status_text}. {cure}"
        raise RunError(message, retryable=answer.status in _GONE)

    def _ask(self, headers: dict[str, str], url: str) -> Answer:
        """Downloads are often redirected to another host, which gets no credentials and is not named."""
        origin, home = origin_of(url), origin_of(self._url)
        if origin is None or (origin.startswith("http:") and str(home).startswith("https:")):
            raise RunError(f"cannot {self._what}: it leads to what is no URL, or from HTTPS to HTTP. Check the URL.")
        if origin == home:
            token = revealed(self._options.access_token)
            headers = headers | (Credentials.bearer(token.strip()) if token else Credentials.in_url(self._url)).headers
        return self._transport.begin(self._what, with_params(url, {}), headers)

    def _body(self, answer: Answer) -> Body:
        return Body(answer, self._name, partial(self._transport.reporting, self._what))


def _version_of_range(answer: Answer, start: int) -> Version | None:
    """The file's version, if the answer is the range that was asked for and can tell one version from another.

    A weak ETag cannot tell, nor can a time within whose second the file may change again (RFC 9110, section 8.8).
    """
    span = _RANGE.fullmatch(answer.header("Content-Range").strip())
    if answer.status != _PART or not span or int(span[1]) != start:
        return None
    if (tag := answer.header("ETag")) and not tag.startswith("W/"):
        return Version(int(span[2]), tag)
    modified, now = http_date(answer.header("Last-Modified")), http_date(answer.header("Date")) or datetime.now(UTC)
    return Version(int(span[2]), modified.isoformat()) if modified and now - modified > timedelta(seconds=1) else None
