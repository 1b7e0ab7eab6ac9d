"""A URL's origin, its query, and a name for it that holds no credential."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Annotated
from urllib.parse import quote, unquote_plus, urlencode, urljoin, urlsplit

from pydantic import AfterValidator

from faucet_dagster.core.config import refusal
from faucet_dagster.core.lineage import Dataset

Params = Mapping[str, str | Sequence[str]]

_PORTS = {"http": 80, "https": 443}
_OPAQUE = re.compile(r"(?=[A-Za-z0-9]*[0-9])(?=[0-9]*[A-Za-z])[A-Za-z0-9]{16}|@|%40")
"""In a step of a path, what may be a token or an address."""


def is_web(path: str) -> bool:
    return path.lower().startswith(("http://", "https://"))


def origin_of(url: str) -> str | None:
    """The scheme, host and port. None for a URL that is not HTTP, or that two parsers could read differently."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if parts.scheme not in _PORTS or not host or re.search(r"[\\\s]", parts.netloc) or re.search(r"[\0-\x1f]", url):
        return None
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _PORTS[parts.scheme]) else f":{port}")


def dataset_of(url: str) -> Dataset:
    """The URL's dataset, with no user and no query. A step of the path that looks like a token becomes a digest."""
    origin = origin_of(url)
    if origin is None:
        return Dataset("rest", "".join(re.findall(r"\$\{[^{}]+\}", url)[:1]))
    steps = urlsplit(url).path.split("/")
    hidden = ("~" + hashlib.sha256(step.encode()).hexdigest()[:8] if _OPAQUE.search(step) else step for step in steps)
    return Dataset(origin, "/".join(hidden) or "/")


def shown(path: str) -> str:
    """A path that is safe to show. An HTTP URL is named as its dataset is, and any other path as it is written."""
    if not is_web(path):
        return path
    dataset = dataset_of(path)
    return dataset.namespace + dataset.name if origin_of(path) else f"a URL with {dataset.name}"


def with_params(url: str, params: Params) -> str:
    """The URL with these parameters in place of any of their names, and with no user and no fragment."""
    parts = urlsplit(url)
    kept = [pair for pair in parts.query.split("&") if pair and unquote_plus(pair.partition("=")[0]) not in params]
    query = "&".join(filter(None, [*kept, urlencode(params, doseq=True, quote_via=quote)]))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query, fragment="").geturl()


def resolved(link: str, base: str) -> str:
    """The link as an absolute URL, or empty if it is malformed.

    One to the same host stays on HTTPS, as a server behind a proxy that ends TLS often takes itself for http://.
    """
    try:
        url = urljoin(base, link.strip())
    except ValueError:
        return ""
    secure = re.sub(r"(?i)^http:", "https:", url)
    return secure if origin_of(secure) == origin_of(base) else url


def _checked(url: str) -> str:
    if "${" not in url and origin_of(url.strip()) is None:
        raise refusal("this is not a URL. Write http:// or https://, a host and a path.")
    return url.strip()


Url = Annotated[str, AfterValidator(_checked)]
