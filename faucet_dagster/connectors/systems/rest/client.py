"""Gets a page, with credentials that go to the source's own origin and to no other."""

import math
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote_plus, unquote, unquote_plus

import msgspec

from faucet_dagster.connectors.systems.rest.auth import Auth, revealed
from faucet_dagster.connectors.systems.rest.config import RestOptions
from faucet_dagster.connectors.web.address import origin_of, with_params
from faucet_dagster.connectors.web.credentials import Credentials
from faucet_dagster.connectors.web.tls import Trust
from faucet_dagster.connectors.web.transport import Answer, HttpSettings, Transport, followed
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.paths import expanded

_SUCCESSES = frozenset({200, 203, 204})
_EARLY_SECONDS = 30
_BEARERS = ("bearer", "bearertoken")
"""The second is Apigee's spelling."""


class _Grant(msgspec.Struct):
    access_token: str
    token_type: str | None = None
    expires_in: float | None = None


class Client:
    def __init__(self, options: RestOptions, transport: Transport) -> None:
        self._options = options
        self._transport = transport
        self._origin = origin_of(options.url)
        self._oauth2 = options.auth if options.auth and options.auth.type == "oauth2" else None
        auth = None if self._oauth2 else options.auth
        self._credentials = auth.fixed() if auth else Credentials.in_url(options.url)
        self._expires = -math.inf if self._oauth2 else math.inf

    def get(self, url: str, what: str) -> Answer:
        """`what` completes "cannot ..."."""

        def ask(url: str) -> Answer:
            is_own = origin_of(url) == self._origin
            return self._ask_own_origin(url, what) if is_own else self._ask_other_origin(url, what)

        answer = followed(url, what, ask)
        if answer.status not in _SUCCESSES:
            cure = "Check `auth`." if answer.status in (401, 403) else "Check `url`, `params` and `paging`."
            raise RunError(f"cannot {what}: the server answers {answer.status_text}. {cure}")
        return answer

    def _ask_own_origin(self, url: str, what: str) -> Answer:
        def ask() -> Answer:
            if self._oauth2 and time.monotonic() >= self._expires:
                self._renew(self._oauth2)
            headers = self._options.headers | self._credentials.headers
            return self._transport.ask(what, with_params(url, self._credentials.params), headers)

        answer = ask()
        if answer.status == 401 and self._oauth2:
            self._expires = -math.inf
            return ask()
        return answer

    def _ask_other_origin(self, url: str, what: str) -> Answer:
        """Sends no credentials. No message names the origin, as the server has chosen it."""
        if origin_of(url) not in set(map(origin_of, self._options.other_hosts)) - {None}:
            raise RunError(
                f"cannot {what}: the server sends us to another host, port or scheme. Correct `url`, or list that "
                "place under `other_hosts`, to follow it with no credentials."
            )
        given = [*self._credentials.params.values(), *self._credentials.headers.values()]
        if any(secret.split()[-1] in unquote_plus(url) + unquote(url) for secret in given if secret.strip()):
            raise RunError(f"cannot {what}: the link to another host holds our credential, so it is not followed.")
        return self._transport.ask(what, with_params(url, {}), {})

    def _renew(self, auth: Auth) -> None:
        """The client credentials grant of RFC 6749, sections 4.4 and 2.3.1."""
        client, secret = revealed(auth.client_id), revealed(auth.client_secret)
        form = {"grant_type": "client_credentials", **auth.params}
        form |= {"scope": " ".join(auth.scope)} if auth.scope else {}
        headers = Credentials.basic(quote_plus(client), quote_plus(secret)).headers
        if auth.client_auth == "body":
            form, headers = form | {"client_id": client, "client_secret": secret}, {}
        asked = time.monotonic()
        answer = self._transport.ask("get an OAuth2 token", with_params(auth.token_url or "", {}), headers, form)
        grant = None
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            grant = msgspec.json.decode(answer.body, type=_Grant, strict=False)
        if grant is None or (grant.token_type or "bearer").lower() not in _BEARERS:
            raise RunError(
                f"cannot get an OAuth2 token: the server answers {answer.status_text}, with no bearer token. Check "
                "token_url, the client and the scope, or try client_auth: body.",
                at=("source", "config", "auth"),
            )
        life = math.inf if grant.expires_in is None else grant.expires_in
        self._credentials = Credentials.bearer(grant.access_token)
        self._expires = asked + life - min(_EARLY_SECONDS, life / 2)


def transport_for(options: RestOptions, folder: Path) -> Transport:
    trust = Trust.from_environment("`ca_file`")
    settings = HttpSettings(
        accept="application/json",
        timeout_secs=options.timeout_secs,
        retries=options.retries,
        trust=Trust(str(folder / expanded(options.ca_file)), "`ca_file`") if options.ca_file else trust,
        max_wait_secs=options.max_wait_secs,
        max_page_mib=options.max_page_mib,
        wait_option="max_wait_secs",
    )
    return Transport(settings)
