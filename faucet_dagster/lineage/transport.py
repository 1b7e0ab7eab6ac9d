"""Turns the `transport` block into the OpenLineage client's settings, without importing the client.

The client ignores a key that it does not know, and takes the text `false` for true, so both are dealt with here.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from faucet_dagster.core.config import Unquoted, refusal
from faucet_dagster.core.errors import Place, nearest
from faucet_dagster.core.paths import expanded


@dataclass(frozen=True)
class Keys:
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


_HTTP = ("endpoint", "timeout", "verify", "auth", "compression", "custom_headers", "retry")
_QUEUE = ("max_queue_size", "max_concurrent_requests")
_KAFKA = ("messageKey", "message_key", "flush")

TRANSPORTS = {
    "http": Keys(("url",), (*_HTTP, "ssl_context", "sslContext")),
    "async_http": Keys(("url",), (*_HTTP, *_QUEUE)),
    "file": Keys(("log_file_path",), ("append", "debug_mode", "storage_options", "filesystem", "fs_kwargs")),
    "console": Keys(),
    "noop": Keys(),
    "composite": Keys(("transports",), ("continue_on_failure", "continue_on_success", "sort_transports")),
    "transform": Keys(("transport", "transformer_class"), ("transformer_properties",)),
    "kafka": Keys(("config", "topic"), _KAFKA),
    "msk-iam": Keys(("config", "topic"), (*_KAFKA, "region", "aws_profile", "role_arn", "aws_debug_creds")),
    "datadog": Keys((), ("apiKey", "apikey", "site", "timeout", "retry", "async_transport_rules", *_QUEUE)),
    "gcplineage": Keys(("project_id",), ("location", "credentials_path", "async_transport_rules")),
    "amazon_datazone_api": Keys(("domainId",), ("region", "endpointOverride")),
}

_TRUE_OR_FALSE = (bool, "true or false")
_SCALARS: dict[str, tuple[Any, str]] = {
    "append": _TRUE_OR_FALSE,
    "aws_debug_creds": _TRUE_OR_FALSE,
    "continue_on_failure": _TRUE_OR_FALSE,
    "continue_on_success": _TRUE_OR_FALSE,
    "debug_mode": _TRUE_OR_FALSE,
    "flush": _TRUE_OR_FALSE,
    "sort_transports": _TRUE_OR_FALSE,
    "timeout": (PositiveFloat, "a number of seconds above 0"),
    "priority": (int, "a whole number"),
    **dict.fromkeys(_QUEUE, (PositiveInt, "a whole number above 0")),
}
_TEXT_MAPPINGS = ("auth", "config", "custom_headers")
_OPEN_MAPPINGS = ("retry", "async_transport_rules", "storage_options", "fs_kwargs", "transformer_properties")
_PATH_MAPPINGS = ("ssl_context", "sslContext")


def may_be_set_elsewhere() -> bool:
    """Whether there is a variable or a file from which the client could take a transport."""
    files = ("openlineage.yml", "~/.openlineage/openlineage.yml")
    has_variable = any(name.startswith("OPENLINEAGE_") or name == "MARQUEZ_URL" for name in os.environ)
    return has_variable or any(map(os.path.isfile, map(os.path.expanduser, files)))


def client_settings(block: Any, folder: Path, at: Place = ("transport",)) -> dict[str, Any]:
    """Refuses a wrong block. A `${...}` reference that is not resolved yet passes for any value."""
    if not isinstance(block, Mapping) or not isinstance(kind := block.get("type"), str):
        raise refusal(f"a transport needs a type. Use one of: {', '.join(sorted(TRANSPORTS))}.", *at)
    if _is_reference(kind) or "." in kind:  # A dotted type is a transport class of the user's own.
        return dict(_as_yaml_reads(block))
    if kind not in TRANSPORTS:
        raise refusal(f"unknown transport type. {nearest(kind, TRANSPORTS)}", *at, "type")
    keys = TRANSPORTS[kind]
    known = ("type", "name", "priority", *keys.required, *keys.optional)
    for key in block:
        if key not in known:
            raise refusal(f"unknown key '{key}'. {nearest(key, known)}", *at, key)
    for key in keys.required:
        if not block.get(key):
            raise refusal(f"the {kind} transport needs '{key}'. Add it.", *at)
    return {key: _setting(key, value, folder, (*at, key)) for key, value in block.items() if value is not None}


def _setting(key: str, value: Any, folder: Path, at: Place) -> Any:
    if _is_reference(value):
        return value
    if key in _SCALARS:
        return _scalar(value, *_SCALARS[key], at)
    if key in (*_TEXT_MAPPINGS, *_OPEN_MAPPINGS, *_PATH_MAPPINGS):
        return _mapping(key, value, folder, at)
    match key, value:
        case "transport", _:
            return client_settings(value, folder, at)
        case "transports", Mapping():
            return {name: client_settings(inner, folder, (*at, name)) for name, inner in value.items()}
        case "transports", list():
            return [client_settings(inner, folder, (*at, position)) for position, inner in enumerate(value)]
        case "transports", _:
            raise refusal("it must be a list of transports.", *at)
        case _, Mapping() | list():
            raise refusal("it must be one value, not a list or a mapping.", *at)
        case "url", _ if not re.match(r"\s*https?://[^/\s]", str(value), re.IGNORECASE):
            raise refusal("it must start with http:// or https://, and name a host.", *at)
        case "compression", _ if value != "gzip":
            raise refusal("it must be gzip, or be left out.", *at)
        case "verify", _:
            return _flag_or_path(value, folder)
        case "log_file_path" | "credentials_path", _:
            return _path(value, folder)
    return str(value)


def _scalar(value: Any, scalar_type: Any, expected: str, at: Place) -> Any:
    try:
        return TypeAdapter(scalar_type).validate_python(value)
    except ValidationError:
        raise refusal(f"it must be {expected}.", *at) from None


def _mapping(key: str, value: Any, folder: Path, at: Place) -> Any:
    if not isinstance(value, Mapping):
        raise refusal("it must be a mapping of keys to values.", *at)
    if key in _PATH_MAPPINGS:
        return {name: path and _path(path, folder) for name, path in value.items()}
    return _as_yaml_reads(value) if key in _OPEN_MAPPINGS else dict(value)


def _flag_or_path(value: Any, folder: Path) -> bool | str:
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        return _path(value, folder)


def _path(value: Any, folder: Path) -> str:
    text = str(value)
    return text if "://" in text else str(folder / expanded(text))


def _is_reference(value: Any) -> bool:
    return isinstance(value, str) and "${" in value


def _as_yaml_reads(value: Any) -> Any:
    """For settings whose types only their reader knows. A number with a leading zero stays text."""
    match value:
        case Mapping():
            return {key: _as_yaml_reads(inner) for key, inner in value.items()}
        case list():
            return [_as_yaml_reads(inner) for inner in value]
        case Unquoted() if value.lower() in ("true", "false"):
            return value.lower() == "true"
        case Unquoted() if number := re.fullmatch(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?", value):
            return float(value) if number[1] else int(value)
    return value
