"""Asks an API for its first page, to find its records and its paging."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, cast

from faucet_dagster.adoption.init.json_records import next_page_paths, records_path
from faucet_dagster.adoption.init.sample import Sample, take_sample
from faucet_dagster.adoption.init.source_spec import SourceSpec, name_in_url
from faucet_dagster.adoption.init.urls import starts_like_an_answer
from faucet_dagster.connectors.systems.rest.client import Client, transport_for
from faucet_dagster.connectors.systems.rest.config import RestOptions
from faucet_dagster.connectors.systems.rest.page import Page
from faucet_dagster.connectors.web.address import origin_of, with_params
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import words

MAX_RECORDS = 2_000
# Someone is waiting, and small batches let the reading stop between pages.
_WHILE_LOOKING = {"retries": 1, "timeout_secs": 20, "max_wait_secs": 10, "typed_over": 100}
_LINKS = {"next", "next url", "next link", "next page", "next href", "next page url", "odata next link"}
_TOKEN = re.compile(r"next_?(cursor|page|page_?token|offset)", re.IGNORECASE)
_NO_MORE = ("false", "0", "1")


def sample_api(url: str, options: Mapping[str, Any]) -> tuple[SourceSpec, Sample]:
    spec = SourceSpec("rest", {"url": url, **options})
    config = cast(RestOptions, _hurried(spec).parsed())
    with closing(transport_for(config, Path.cwd())) as transport:
        answer = Client(config, transport).get(with_params(config.url, config.params), f"read {origin_of(config.url)}")
    if not starts_like_an_answer(answer.body):
        raise RunError(
            "this is not JSON, so it is no API. To read it as a file, leave out the options of an API, and give a "
            "password in the URL, or a token as `storage.access_token`."
        )
    spec = SourceSpec("rest", spec.config, name_in_url(config.url, "api"))
    if "records_path" not in options and (found := records_path(answer.body)):
        spec = spec.with_options(records_path=found)
    page = Page(answer, spec.config.get("records_path", ""), "the first page")
    if "paging" in options or not spec.config.get("records_path") or page.next_link is not None:
        return _sampled(spec)
    hints = {path: page.text_at(path) for path in next_page_paths(answer.body)}
    for paging in _pagings(hints):
        with suppress(RunError):  # A wrong guess is refused by the server, or gives the first page again.
            return _sampled(spec.with_options(paging=paging))
    signs = (path for path, value in hints.items() if value and value not in _NO_MORE and value[0] != "{")
    if sign := page.sign_of_more or next(signs, None):
        note = f"Only the first page is read, though its `{sign}` tells of more. Set `paging` by the API's manual."
        spec = spec.with_options(note, paging={"type": "none"})
    return _sampled(spec)


def _sampled(spec: SourceSpec) -> tuple[SourceSpec, Sample]:
    return spec, take_sample(_hurried(spec).source(), MAX_RECORDS)


def _hurried(spec: SourceSpec) -> SourceSpec:
    return SourceSpec(spec.type, {**_WHILE_LOOKING, **spec.config})


def _pagings(hints: Mapping[str, str | None]) -> Iterator[dict[str, str]]:
    """Those that are worth a try: a link in the answer, or a token whose parameter is named like it."""
    for path, value in hints.items():
        is_link = (value or "").startswith(("http://", "https://", "/", "?"))
        is_named = any(" ".join(words(path)[-size:]) in _LINKS for size in (1, 2, 3))
        if is_named and (is_link or (value is None and words(path)[-1] != "page")):
            yield {"type": "link", "next_path": path}
        elif value and (token := _TOKEN.fullmatch(path.rpartition(".")[2])):
            yield {"type": "cursor", "param": token[1][0].lower() + token[1][1:], "next_path": path}
