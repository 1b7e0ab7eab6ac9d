"""Goes from page to page, and fails if one repeats."""

import hashlib
from collections.abc import Iterator

from faucet_dagster.connectors.systems.rest.client import Client
from faucet_dagster.connectors.systems.rest.config import ENDS, Paging, RestOptions
from faucet_dagster.connectors.systems.rest.page import Page, as_text, member
from faucet_dagster.connectors.web.address import dataset_of, resolved, with_params
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import fold

_AT = ("source", "config", "paging")


def pages(client: Client, options: RestOptions, start: str) -> Iterator[Page]:
    paging, dataset = options.paging, dataset_of(options.url)
    start = with_params(start, {paging.size_param: str(paging.size)} if paging.size else {})
    url: str | None = _counted(paging, start, 0, 0) if paging.type in ("offset", "page") else start
    first_page_with: dict[bytes, int] = {}
    number = records = 0
    has_had_lists = False

    def refuse_repeat(how: str, *texts: bytes) -> None:
        first = first_page_with.setdefault(hashlib.sha256(b"\0".join([how.encode(), *texts])).digest(), number)
        if first != number:
            raise RunError(f"page {number} has the {how} of page {first}, so the paging goes round. Check it.", at=_AT)

    while url is not None:
        number += 1
        if number > options.max_pages:
            raise RunError(f"there are over max_pages ({options.max_pages:,}). Check the paging, or raise it.", at=_AT)
        refuse_repeat("URL", url.encode(errors="replace"))
        name = f"page {number} of {dataset.namespace}{dataset.name}"
        page = Page(client.get(url, f"read {name}"), options.records_path, name)
        if page.records:
            refuse_repeat("records", *page.records)
            if page.is_one_object and has_had_lists:
                raise RunError(f"{name} has an object in place of its list, and may be an error.", retryable=True)
            has_had_lists = not page.is_one_object
        elif page.tells_of_an_error:
            raise RunError(f"{name} has an error in place of its records. Check the request.", retryable=True)
        records += len(page.records)
        url = _after(page, paging, start, number, records)
        if number == 1 and url is None and "paging" not in options.model_fields_set and (sign := page.sign_of_more):
            raise RunError(
                f"{name} has no Link header, but its `{sign}` seems to tell of more pages. Add `paging`, or "
                "paging: {type: none} for this page alone.",
                at=_AT[:-1],
            )
        yield page


def _after(page: Page, paging: Paging, start: str, pages_read: int, records_read: int) -> str | None:
    """The next page's URL, or None. A short page ends nothing, as a server may cap the size."""
    if paging.type == "none":
        return None
    if paging.type == "link":
        link = page.link_at(paging.next_path) if paging.next_path else page.next_link
        return None if link is None else resolved(link, page.url)
    has_more = _has_more(page, paging, pages_read, records_read)
    if has_more is False:
        return None
    if paging.type == "cursor":
        token = _token(page, paging)
        url = None if token is None else with_params(start, {paging.param or "": token})
    else:
        url = _counted(paging, start, pages_read, records_read) if page.records else None
    if url is None and has_more:
        raise RunError(f"{page.name} says that there are more records, but leads to none. Check the paging.", at=_AT)
    return url


def _counted(paging: Paging, start: str, pages_read: int, records_read: int) -> str:
    first, done = (0, records_read) if paging.type == "offset" else (1, pages_read)
    return with_params(
        start, {paging.param or paging.type: str((first if paging.first is None else paging.first) + done)}
    )


def _token(page: Page, paging: Paging) -> str | None:
    if paging.next_path:
        token = page.text_at(paging.next_path)
        return None if token == "false" else token
    if not page.records:
        return None
    if (token := as_text(member(page.records[-1], fold(paging.last_field or "")))) is None:
        raise RunError(f"the last record of {page.name} has nothing at `last_field`. Check it.", at=_AT)
    return token


def _has_more(page: Page, paging: Paging, pages_read: int, records_read: int) -> bool | None:
    """Whether the page says that more follow. None if it does not say, or the records have passed its total."""
    option = next((option for option in ENDS if getattr(paging, option)), None)
    if option is None:
        return None
    stated = page.text_at(getattr(paging, option))
    if stated is None and not page.records:
        return None
    if paging.more_path and stated in ("true", "false"):
        return stated == "true"
    if not paging.more_path and stated and stated.isdecimal() and len(stated) < 20:
        if paging.pages_path:
            return pages_read < int(stated)
        return None if records_read > int(stated) else records_read < int(stated)
    wanted = "true or false" if paging.more_path else "whole number"
    raise RunError(f"{page.name} has no {wanted} at `{option}`. Check it.", at=_AT)
