"""A `path` that is a URL. Nothing in it is percent-decoded: a key is written as the store shows it."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from faucet_dagster.connectors.web.address import is_web, origin_of
from faucet_dagster.core.config import refusal

READ_ONLY = "an http(s) URL can only be read. Write to a local path, or to s3://, gs://, az:// or sftp://."
NO_WEB_GLOB = "a web server lists no files, so its URL cannot be a glob. Name one file, with %2A for * and %5B for [."

_SCHEMES = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs", "az": "az", "abfs": "az", "abfss": "az", "sftp": "sftp"}
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://((?:\$\{[^{}]*\}|[^/])*)(.*)", re.DOTALL)
_REFERENCE = r"\$\{[^{}]*\}"
_NAME = rf"(?:[\w.-]|{_REFERENCE})+"
_AUTHORITIES = {
    "s3": rf"(?P<host>{_NAME})",
    "gs": rf"(?P<host>{_NAME})",
    "az": rf"(?P<host>{_NAME})(?:@(?P<user>(?:\w|{_REFERENCE})+)\.(?:dfs|blob)\.core\.windows\.net)?",
    "sftp": rf"(?:(?P<user>(?:[\w.@+-]|{_REFERENCE})+)@)?(?P<host>{_NAME}|\[[0-9A-Fa-f:.]+\])"
    rf"(?::(?P<port>[0-9]{{1,5}}|{_REFERENCE}))?",
}
_SHAPES = {
    "s3": "s3://BUCKET/KEY",
    "gs": "gs://BUCKET/KEY",
    "az": "az://CONTAINER/KEY",
    "sftp": "sftp://USER@HOST:PORT/PATH",
}


def is_url(path: str) -> bool:
    return _URL.match(path) is not None


def is_web_glob(url: str) -> bool:
    """Whether its path has a wildcard. A `?` is none, as it starts the query."""
    path = re.split("[?#]", re.sub(_REFERENCE, "", url).partition("://")[2])[0].partition("/")[2]
    return "*" in path or "[" in path


def check_web_url(url: str) -> None:
    """Refuses an HTTP URL that is malformed or a glob, without quoting it."""
    if "${" not in url and origin_of(url) is None:
        raise refusal("this URL is malformed. Write https://HOST/PATH, and percent-encode a password in it.")
    if is_web_glob(url):
        raise refusal(NO_WEB_GLOB)


@dataclass(frozen=True)
class Url:
    """`host` is a bucket, a container or a server. On Azure, `user` is the storage account."""

    scheme: str
    host: str
    key: PurePosixPath
    user: str = ""
    port: str = ""

    @classmethod
    def parse(cls, path: str) -> "Url":
        """Refuses, without quoting it, a URL that is malformed, of no known store, or may hold a secret."""
        if is_web(path):
            raise refusal(READ_ONLY)
        found = _URL.fullmatch(path)
        if not found or not (scheme := _SCHEMES.get(found[1].lower())):
            raise refusal(
                "this kind of URL is not supported. Give a local path, or s3://, gs://, az:// or sftp://, or for a "
                "source https://."
            )
        authority, key = re.fullmatch(_AUTHORITIES[scheme], found[2]), found[3]
        parts = {name: text for name, text in (authority.groupdict() if authority else {}).items() if text}
        # A password of digits and a slash would pass for a port and a folder.
        may_hold_password = "@" in path and (not authority or ("port" in parts and "user" not in parts))
        if may_hold_password or re.search(r"\?[\w-]+=", key):
            raise refusal(
                "a URL is shown and stored, so it may hold no password, key or token. Write "
                f"{_SHAPES[scheme]}, and give the secret under `storage`, as ${{env:NAME}}."
            )
        if not authority or "\0" in key or {"", ".", ".."} & set(key.removesuffix("/").split("/")[1:]):
            raise refusal(f"this URL is malformed. Write {_SHAPES[scheme]}, with no //, . or .. in it.")
        return cls(scheme, key=PurePosixPath(key or "/"), **parts)

    @property
    def origin(self) -> str:
        """For messages."""
        return f"{self.scheme}://{self.host}:{self.port}" if self.port else f"{self.scheme}://{self.host}"
