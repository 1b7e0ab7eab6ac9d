"""Asks an API for its first page, to find its records and its paging."""

from collections.abc import Mapping
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

from faucet_dagster.adoption.init.json_records import with_records_path
from faucet_dagster.adoption.init.pagings import Guesses
from faucet_dagster.adoption.init.sample import Sample, take_sample
from faucet_dagster.adoption.init.source_spec import SourceSpec, name_in_url
from faucet_dagster.adoption.init.urls import starts_like_an_answer
from faucet_dagster.connectors.systems.rest.client import Client, transport_for
from faucet_dagster.connectors.systems.rest.config import RestOptions
from faucet_dagster.connectors.systems.rest.page import Page
from faucet_dagster.connectors.systems.rest.paging import pages
from faucet_dagster.connectors.web.address import origin_of, with_params
from faucet_dagster.core.errors import RunError

MAX_RECORDS = 2_000
# Someone is waiting, and small batches let the reading stop between pages.
_WHILE_LOOKING = {"retries": 1, "timeout_secs": 20, "max_wait_secs": 10, "typed_over": 100}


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
    spec = with_records_path(spec, answer.body)
    page = Page(answer, spec.config.get("records_path", ""), "the first page")
    if "paging" in options or page.next_link is not None or page.is_one_object:
        return _sampled(spec)
    guesses = Guesses(answer, page)
    for paging in chain(guesses.given(), (each for each in guesses.counted() if _goes_on(spec, each, page))):
        with suppress(RunError):  # A wrong guess is refused by the server, or gives the first page again.
            return _sampled(spec.with_options(paging=paging))
    if sign := guesses.sign_of_more:
        note = f"Only the first page is read, though its `{sign}` tells of more. Set `paging` by the API's manual."
        spec = spec.with_options(note, paging={"type": "none"})
    return _sampled(spec)


def _goes_on(spec: SourceSpec, paging: Mapping[str, Any], first: Page) -> bool:
    """Whether that paging starts with the first page's records, and then gives others."""
    config = cast(RestOptions, _hurried(spec.with_options(paging=paging)).parsed())
    with suppress(RunError), closing(transport_for(config, Path.cwd())) as transport:
        read = pages(Client(config, transport), config, with_params(config.url, config.params))
        return next(read).records == first.records and any(page.records for page in islice(read, 1))
    return False


def _sampled(spec: SourceSpec) -> tuple[SourceSpec, Sample]:
    return spec, take_sample(_hurried(spec).source(), MAX_RECORDS)


def _hurried(spec: SourceSpec) -> SourceSpec:
    return SourceSpec(spec.type, {**_WHILE_LOOKING, **spec.config})
