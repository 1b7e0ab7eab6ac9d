"""Keeps the secrets in a source's options out of the pipeline file."""

import os
import re
from collections.abc import Mapping
from itertools import count
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from faucet_dagster.adoption.init.people import is_value, names_personal_data
from faucet_dagster.connectors.web.address import is_web
from faucet_dagster.core.config import SECRET_REFERENCE
from faucet_dagster.core.errors import Place

_SECRET_NAME = re.compile(
    r"key|token|secret|pass|pwd|sig|auth|access|cred|jwt|session|^(code|sas|k|t|.*appid)$", re.IGNORECASE
)
_OPAQUE = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z]).{16,}|[A-Za-z]{24,}|.*[@;=].*", re.DOTALL)
_DATED = re.compile(r"[A-Za-z_-]*[0-9]{4}-[0-9]{2}-[0-9]{2}[-+:.0-9TZ]*([a-z]+)?")
_WORDS = re.compile(r"(?:(?:[a-z]{1,15}|v?[0-9]{1,4})(?:[-_.]|$))+")
_MIXED = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z]).{8,}", re.DOTALL)


def is_opaque(text: str) -> bool:
    """Whether a piece of a URL may be a token, or about a person."""
    text = unquote(text)
    return bool(_OPAQUE.fullmatch(text) and not _is_plain(text)) or is_value(text)


def holds_secret(url: str) -> bool:
    """Whether a URL may hold a password, a token or a personal value. In doubt it does."""
    try:
        parts = urlsplit(SECRET_REFERENCE.sub("", url))
    except ValueError:
        return True
    is_http = parts.scheme in ("http", "https")
    user = url.partition("://")[2].rpartition("@")[0] if "@" in SECRET_REFERENCE.sub("", url) else ""
    secret = SECRET_REFERENCE.sub("", user.partition(":")[2] if ":" in user else user if is_http else "")
    if secret or parts.fragment or (is_http and any(map(is_opaque, parts.path.split("/")))):
        return True
    pairs = parse_qsl(parts.query, keep_blank_values=True)
    return any(is_opaque(name) or (_is_secret(name, value) if value else not _is_plain(name)) for name, value in pairs)


def without_secrets(config: Mapping[str, Any], name: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The options with a reference in the place of each secret, and the variables that are yet to be set."""
    variables: dict[str, str] = {}

    def visit(value: Any, at: Place) -> Any:
        if isinstance(value, Mapping):
            return {key: visit(each, (*at, key)) for key, each in value.items()}
        if isinstance(value, list):
            return [visit(each, at) for each in value]
        if not (isinstance(value, str) and _must_be_hidden(value, at)):
            return value
        variable = min((key for key, held in os.environ.items() if held == value and key.isupper()), default="")
        if not variable:
            option = "url" if at == ("path",) else at[-1]
            stem = re.sub(r"^(?=[0-9])|\W", "_", f"{name}_{option}".upper(), flags=re.ASCII)
            numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
            variable = next(free for free in numbered if variables.get(free, value) == value)
            variables[variable] = value
        return f"${{env:{variable}}}"

    return visit(config, ()), variables


def _must_be_hidden(value: str, at: Place) -> bool:
    if str(at[-1]).endswith("url") or (at == ("path",) and is_web(value)):
        return holds_secret(value)
    if SECRET_REFERENCE.search(value):
        return False
    if at[0] in ("headers", "params"):
        return _is_secret(str(at[-1]), value) or str(at[-1]).lower() == "cookie"
    return at[0] in ("auth", "storage") and at[-1] not in ("client_auth", "host_key") and _is_secret(str(at[-1]), "")


def _is_secret(name: str, value: str) -> bool:
    is_mixed = _MIXED.fullmatch(value) and not _is_plain(value)
    return bool(_SECRET_NAME.search(name) or is_mixed) or names_personal_data(name) or is_opaque(value)


def _is_plain(text: str) -> bool:
    return bool(_WORDS.fullmatch(text) or _DATED.fullmatch(text))
