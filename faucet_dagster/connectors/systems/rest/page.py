"""One answer as JSON: its records, each spelt as it came, and what it says of the next page."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import msgspec

from faucet_dagster.connectors.reading.json.document import Document, folded_path
from faucet_dagster.connectors.reading.json.lines import read_lines
from faucet_dagster.connectors.web.transport import Answer
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold

_LINK = re.compile(r'<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^,"<])*)')
_LINK_PARAM = re.compile(r';\s*([^\s=;]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))')
_LINES = re.compile(r"ndjson|jsonl|json-?lines", re.IGNORECASE)
_CHARSET = re.compile(r'charset="?([\w-]+)', re.IGNORECASE)
_NOTHING = re.compile(r"false|0|\[\s*\]|\{\s*\}")
_SIGNS_OF_MORE = (
    *("next", "next_url", "next_page", "next_cursor", "next_page_token", "nextcursor", "nextpagetoken", "nextlink"),
    *("@odata.nextlink", "has_more", "hasmore", "links.next", "_links.next", "meta.next", "meta.next_cursor"),
    *("paging.next", "pagination.next", "response_metadata.next_cursor"),
)
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Page:
    def __init__(self, answer: Answer, records_path: str, name: str) -> None:
        self.url = answer.url
        self.name = name
        self._answer = answer
        self._path = folded_path(records_path)

    @cached_property
    def records(self) -> list[bytes]:
        if self._answer.status == 204 or member(self._text, self._path) == b"null":
            return []
        if self._is_lines:
            pieces = read_lines(iter([self._text]), self.name)
        elif self._text.startswith((b"[", b"{")):
            pieces = Document(iter([self._text]), self.name).records(self._path)
        else:
            raise RunError(f"{self.name} is not a JSON object or array. Check `url` and `auth`.")
        return [text for piece in pieces for text in map(bytes.strip, piece.texts) if text]

    @property
    def is_one_object(self) -> bool:
        return not self._is_lines and (member(self._text, self._path) or b"").startswith(b"{")

    def text_at(self, path: str) -> str | None:
        return as_text(member(self._text, folded_path(path)))

    def link_at(self, path: str) -> str | None:
        """HAL and JSON:API give a link as an object."""
        link = self.text_at(path)
        if link and link.startswith("{"):
            return as_text(member(link.encode(), "href"))
        return None if link == "false" else link

    @property
    def tells_of_an_error(self) -> bool:
        return self._first_given(("error", "errors")) is not None

    @property
    def sign_of_more(self) -> str | None:
        """The path of a member that, by the names APIs use, seems to lead to another page. It is never followed."""
        return self._first_given(_SIGNS_OF_MORE)

    @property
    def next_link(self) -> str | None:
        """The `Link` header's next page. By RFC 8288 only a link's first `rel` counts, and an `anchor` disowns it."""
        for target, rest in _LINK.findall(self._answer.header("Link")):
            params = {name.lower(): quoted or bare for name, quoted, bare in reversed(_LINK_PARAM.findall(rest))}
            if "next" in params.get("rel", "").lower().split() and not params.get("anchor"):
                return str(target)
        return None

    def _first_given(self, paths: Sequence[str]) -> str | None:
        """The first of the paths that has a value. None if the whole answer is the records, as all is then data."""
        given = (path for path in paths if self._path and not _NOTHING.fullmatch(self.text_at(path) or "0"))
        return next(given, None)

    @property
    def _is_lines(self) -> bool:
        return not self._path and bool(_LINES.search(self._answer.headers.get("Content-Type", "")))

    @cached_property
    def _text(self) -> bytes:
        """The body as UTF-8. Servers misname their charset, so it counts only for bytes that are not Unicode."""
        body, named = self._answer.body, _CHARSET.findall(self._answer.headers.get("Content-Type", ""))
        for encoding in (json.detect_encoding(body), *named):
            with suppress(UnicodeError, LookupError):
                return body.decode(encoding).encode().strip()
        return body.strip()


def member(text: bytes, path: str) -> bytes | None:
    """The JSON at a folded, dotted path. A key may itself hold dots."""
    if not path:
        return text
    try:
        members = _MEMBERS.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    for key, value in members.items():
        if path == fold(key) or path.startswith(f"{fold(key)}."):
            return member(bytes(value), path[len(fold(key)) + 1 :])
    return None


def as_text(value: bytes | None) -> str | None:
    """A string's content, or another value as it is spelt. None for null and for an empty string."""
    if value is None or value == b"null":
        return None
    return (json.loads(value) if value.startswith(b'"') else value.decode()) or None
