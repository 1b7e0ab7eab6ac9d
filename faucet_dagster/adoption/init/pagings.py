"""Guesses from an API's first page how it gives the next."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from faucet_dagster.adoption.init.json_records import paths_beside_records
from faucet_dagster.adoption.init.people import spaced
from faucet_dagster.connectors.systems.rest.page import Page
from faucet_dagster.connectors.web.transport import Answer
from faucet_dagster.core.names import words

_LINKS = {"next", "next url", "next link", "next page", "next href", "next page url", "odata next link"}
_TOKEN = re.compile(r"next_?(cursor|page|page_?token|offset)", re.IGNORECASE)
_NO_MORE = ("false", "0", "1")
_OF_NEXT_PAGES = frozenset(words("next more cursor continuation pages"))
_OF_COUNTS = frozenset(words("total count page pages offset skip start more"))
_TOTAL = re.compile(r"count|total( (count|results|items|records|elements|entries|rows|hits|size))?")
_PAGES = re.compile(r"((total|num|nb) )?pages|page count|last page")
_OFFSET = re.compile(r"offset|skip|start( at)?")


class Guesses:
    """What the keys beside the first page's records, and its headers, say of further pages."""

    def __init__(self, answer: Answer, page: Page) -> None:
        self._page = page
        self._total_header = answer.header("X-Total-Count")
        self._hints, self._counts = (
            {path: page.text_at(path) for path in paths_beside_records(answer.body, telling)}
            for telling in (_OF_NEXT_PAGES, _OF_COUNTS)
        )

    @property
    def sign_of_more(self) -> str | None:
        """The name of a key or a header which says that this page is not all."""
        hints = (path for path, value in self._hints.items() if value and value not in _NO_MORE and value[0] != "{")
        header = "X-Total-Count" if _exceeds(self._total_header, len(self._page.records)) else None
        return self._page.sign_of_more or next(hints, None) or next(iter(self._end().values()), header)

    def given(self) -> Iterator[dict[str, Any]]:
        """A link in the answer, or a token whose parameter is named like it."""
        for path, value in self._hints.items():
            is_link = (value or "").startswith(("http://", "https://", "/", "?"))
            is_named = any(" ".join(words(path)[-size:]) in _LINKS for size in (1, 2, 3))
            if is_named and (is_link or (value is None and words(path)[-1] != "page")):
                yield {"type": "link", "next_path": path}
            elif value and (token := _TOKEN.fullmatch(_last_key(path))):
                yield {"type": "cursor", "param": token[1][0].lower() + token[1][1:], "next_path": path}

    def counted(self) -> Iterator[dict[str, Any]]:
        """Where the answer only says how much there is: the parameters that it echoes, then the usual ones."""
        if not (end := self._end()):
            return
        echoed = [_last_key(path) for path, value in self._counts.items() if value == "0"]
        offsets = dict.fromkeys([*(key for key in echoed if _OFFSET.fullmatch(spaced(key))), "offset"])
        by_offset = [{"type": "offset", "param": param} for param in offsets] if "pages_path" not in end else []
        by_page = [{"type": "page", "param": "page", "first": first} for first in (1, 0)]
        by_id = [{"type": "cursor", "param": "starting_after", "last_field": "id"}] if "more_path" in end else []
        asked = dict(parse_qsl(urlsplit(self._page.url).query))
        tried: list[Mapping[str, Any]] = [*by_offset, *by_page, *by_id]
        # A URL that asks for a later page is meant to give that one.
        if all(asked.get(paging["param"], "0") in ("0", "1") for paging in tried):
            yield from ({**paging, **end} for paging in tried)

    def _end(self) -> dict[str, str]:
        """The option that tells when the paging is over, if the answer says that more is to come."""
        named = [(path, spaced(_last_key(path)), value) for path, value in self._counts.items()]
        for option, name, seen in (("total_path", _TOTAL, len(self._page.records)), ("pages_path", _PAGES, 1)):
            for path, key, value in named:
                if name.fullmatch(key) and _exceeds(value, seen):
                    return {option: path}
        return next(({"more_path": path} for path, key, value in named if (key, value) == ("has more", "true")), {})


def _exceeds(count: str | None, seen: int) -> bool:
    return re.fullmatch("[0-9]{1,18}", count or "") is not None and int(count or 0) > seen


def _last_key(path: str) -> str:
    return path.rpartition(".")[2]
