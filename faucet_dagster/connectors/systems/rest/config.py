"""The options of a `rest` source."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from faucet_dagster.connectors.once import CursorParamConfig
from faucet_dagster.connectors.systems.rest.auth import Auth, refuse_other_options
from faucet_dagster.connectors.web.address import Url
from faucet_dagster.core.config import Block, Constant, Name, refusal

ENDS = ("more_path", "total_path", "pages_path")
"""The ways in which an answer may say that it is the last."""
_SIZED = ["size", "size_param", "more_path"]
_OPTIONS = {
    "link": ([], ["next_path"]),
    "none": ([], []),
    "cursor": (["param"], ["next_path", "last_field", *_SIZED]),
    "offset": ([], ["param", "first", "total_path", *_SIZED]),
    "page": ([], ["param", "first", "total_path", "pages_path", *_SIZED]),
}

Seconds = Annotated[float, Field(gt=0, le=86_400)]


class Paging(Block):
    type: Literal["link", "cursor", "offset", "page", "none"]
    """How the next page is found."""
    param: Name | None = None
    """The query parameter that carries the token, the offset or the page's number."""
    first: NonNegativeInt | None = None
    """The first offset (0) or the first page's number (1)."""
    size: PositiveInt | None = None
    """How many records to ask for in a page."""
    size_param: Name = "limit"
    """The query parameter that carries `size`."""
    next_path: Name | None = None
    """The dotted path to the next page's link or token."""
    last_field: Name | None = None
    """The field of a page's last record that is the next token, in place of `next_path`."""
    more_path: Name | None = None
    """The dotted path to a value that says whether more pages follow."""
    total_path: Name | None = None
    """The dotted path to the count of all records, at which paging ends."""
    pages_path: Name | None = None
    """The dotted path to the count of pages, at which paging ends."""

    @model_validator(mode="after")
    def _has_its_options(self) -> Self:
        refuse_other_options(self, self.type, *_OPTIONS[self.type])
        if self.type == "cursor" and bool(self.next_path) == bool(self.last_field):
            raise refusal("say where the next page's cursor is: give either `next_path` or `last_field`.", "type")
        if len(ends := [option for option in ENDS if getattr(self, option)]) > 1:
            raise refusal(f"{ends[0]} and {ends[1]} are two ways to find the last page. Keep one.", ends[1])
        if re.search(r"(?i)pages$|page_?count$|last_?page$", self.total_path or ""):
            raise refusal("total_path leads to a count of records. For a count of pages, use pages_path.", "total_path")
        if "size_param" in self.model_fields_set and not self.size:
            raise refusal("size_param goes with a size. Add size: RECORDS.", "size_param")
        return self


class RestOptions(CursorParamConfig):
    url: Url = Field(repr=False)
    """The first page."""
    records_path: str = ""
    """The dotted path to the records, such as `data.items`. It may start with `$`."""
    params: dict[str, Constant | tuple[Constant, ...]] = Field(default_factory=dict, repr=False)
    """For the query. A list repeats its parameter."""
    headers: dict[str, Constant] = Field(default_factory=dict, repr=False)
    """For every request."""
    auth: Auth | None = None
    """The credentials."""
    paging: Paging = Field(default_factory=lambda: Paging(type="link"))
    """How to get from page to page. Left out, it follows the `Link` header."""
    cursor_format: Name | None = None
    """How the cursor's floor is spelt in `cursor_param`."""
    other_hosts: tuple[Url, ...] = ()
    """URLs of other origins to which a link or a redirect may lead."""
    ca_file: Name | None = None
    """A file of certificates to trust in place of the usual ones."""
    timeout_secs: Seconds = 60
    """For one try at one page."""
    retries: Annotated[int, Field(ge=0, le=100)] = 5
    """Further tries for each page."""
    max_wait_secs: Seconds = 300
    """The longest `Retry-After` that is waited out."""
    max_pages: PositiveInt = 1_000_000
    """The most pages in one run."""
    max_page_mib: Annotated[int, Field(ge=1, le=1024)] = 128
    """The largest page, unpacked."""

    @model_validator(mode="after")
    def _formats_a_cursor(self) -> Self:
        if self.cursor_format and not self.cursor_param:
            raise refusal("cursor_format goes with cursor_param. Add that.", "cursor_format")
        if self.cursor_format not in (None, "epoch", "epoch_ms") and "%" not in (self.cursor_format or ""):
            raise refusal("write epoch, epoch_ms, or a pattern such as '%Y-%m-%d %H:%M:%S'.", "cursor_format")
        return self
