"""Tells whether an HTTP URL is an API or a file, by its options or else by what it gives."""

import re
from collections.abc import Mapping
from typing import Any, cast

from faucet_dagster.adoption.init.files import typical_file
from faucet_dagster.adoption.init.json_records import has_several_documents
from faucet_dagster.connectors.reading.selection import is_of_format
from faucet_dagster.connectors.reading.source import FileSourceConfig
from faucet_dagster.connectors.reading.stored import WebFile
from faucet_dagster.connectors.storage.ranges import BLOCK_BYTES
from faucet_dagster.connectors.systems.rest.config import RestOptions
from faucet_dagster.core.errors import RunError

_NO_API = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls")
_FOR_BOTH = {"records_path", *FileSourceConfig.model_fields}
_WHILE_LOOKING = {"storage": {"timeout_secs": 20}}
_BEFORE_TEXT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"
_LARGEST_PAGE = RestOptions.model_fields["max_page_mib"].default << 20


def is_api(url: str, options: Mapping[str, Any]) -> bool:
    """One JSON document may be a first page, which only `rest` can follow up."""
    if options.keys() - RestOptions.model_fields.keys():
        return False
    if options.keys() - _FOR_BOTH:
        return True
    if is_of_format(re.split("[?#]", url)[0], _NO_API):
        return False
    try:
        file = cast(WebFile, typical_file(url, _WHILE_LOOKING, None))
    except RunError as error:
        if error.retryable:
            raise
        return True  # It may want `auth`, or to be asked for JSON.
    with file.open() as stream:
        start = stream.read(BLOCK_BYTES)
    if not starts_like_an_answer(start) or file.found.is_on_another_host or file.size > _LARGEST_PAGE:
        return False
    return file.found.has_next_page or not has_several_documents(start)


def starts_like_an_answer(body: bytes) -> bool:
    """HTML is rather a login page, of which the API's reader tells."""
    return body.lstrip(_BEFORE_TEXT)[:1] in b"{[<"
