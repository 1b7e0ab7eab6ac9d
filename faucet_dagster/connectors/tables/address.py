"""Where a server is, read with no driver, and so that no part of a password can pass for a host or a database."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

from pydantic import SecretStr

from faucet_dagster.core.config import SECRET_REFERENCE, refusal
from faucet_dagster.core.errors import RunError

_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9_]*)(?:\+\w+)?://(?:(?P<user>[^:/?]*)(?::(?P<password>[^?]*))?@)?"
    r"(?P<hosts>[^/?@]*)(?:/(?P<database>[^?@]*))?(?:\?(?P<options>[^@]*))?",
    re.IGNORECASE,
)
_HOST = re.compile(r"(?:\[(?P<v6>[\w:.%]+)\]|(?P<name>[\w.%-]*))(?::(?P<port>[0-9]{0,5}|unset-\w+))?")


class MalformedError(RunError):
    def __init__(self) -> None:
        super().__init__(
            "this is not a URL of this database. Write SCHEME://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode "
            "any ? or @ in a password or an option."
        )


@dataclass(frozen=True, repr=False)
class Url:
    """Each part is decoded, and empty if it was left out. Several hosts, and their ports, are joined by commas."""

    scheme: str = ""
    user: str = ""
    password: str = ""
    host: str = ""
    port: str = ""
    database: str = ""
    options: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Url":
        """The last @ ends the password, so one that has a bare @ or / is still read whole."""
        if not (url := _URL.fullmatch(text.strip())):
            raise MalformedError
        hosts = list(filter(None, map(_HOST.fullmatch, url["hosts"].split(","))))
        options = [option.partition("=") for option in (url["options"] or "").split("&") if option]
        if len(hosts) <= url["hosts"].count(",") or not all(sign for _, sign, _ in options):
            raise MalformedError
        ports = [host["port"] or "" for host in hosts]
        return cls(
            scheme=url["scheme"].lower(),
            host=unquote(",".join(host["v6"] or host["name"] for host in hosts)),
            port=",".join(ports) if any(ports) else "",
            options={unquote(name): unquote(value) for name, _, value in options},
            **{part: unquote(url[part] or "") for part in ("user", "password", "database")},
        )

    @classmethod
    def for_names(cls, text: str) -> "Url":
        """A URL to name datasets by, from any text. An unresolved reference stands for itself, so two differ."""
        with suppress(MalformedError):
            return cls.parse(without_references(text))
        return cls(host=without_references("".join(each[0] for each in SECRET_REFERENCE.finditer(text))) or "unknown")


def without_references(text: str) -> str:
    return SECRET_REFERENCE.sub(lambda found: f"unset-{hashlib.sha256(found[0].encode()).hexdigest()[:8]}", text)


def authority(host: str, port: str, default_port: int | None) -> str:
    """For a dataset's namespace: the first host, and its port. A socket's folder is this machine."""
    host, port = host.split(",")[0], port.split(",")[0] or str(default_port or "")
    host = "localhost" if host[:1] in ("", "/", "@") else f"[{host}]" if ":" in host else host.lower()
    return f"{host}:{port}" if port else host


def checked(url: SecretStr, *schemes: str) -> SecretStr:
    """Validates a URL that is resolved. With no `schemes`, any will do."""
    text = url.get_secret_value()
    with suppress(MalformedError):
        if SECRET_REFERENCE.search(text) or Url.parse(text).scheme in schemes or not schemes:
            return url
    raise refusal(MalformedError().message.replace("SCHEME", schemes[0] if schemes else "SCHEME"))
