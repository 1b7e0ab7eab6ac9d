"""The `path` of a connector that names one file, and the names that are made from it."""

import os
import re
from typing import Annotated

from pydantic import AfterValidator

from faucet_dagster.connectors.storage.url import Url, is_url
from faucet_dagster.core.config import Name, refusal


def _one_local_file(path: str) -> str:
    if is_url(path):
        raise refusal("this path is a URL. Name a local file.")
    return one_file(path)


def one_file(path: str) -> str:
    """Refuses a path or a URL that does not name one file."""
    if is_url(path) and not Url.parse(path).key.name:
        raise refusal("this path is a whole bucket or server. End it with a name there.")
    if re.search(r"[*?]", path):
        raise refusal("this path is a glob. Name one file, with no * or ?.")
    if "\0" in path or path.rsplit("/", 1)[-1] in ("", ".", ".."):
        raise refusal("this path names no file. End it with a file's name.")
    return path


def shortened(name: str, most_bytes: int) -> str:
    """The start of a file's name, to be part of another. A disk allows 255 bytes."""
    while len(os.fsencode(name)) > most_bytes:
        name = name[:-1]
    return name


FilePath = Annotated[Name, AfterValidator(_one_local_file)]
