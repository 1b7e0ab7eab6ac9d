"""The `auth` block, and what each kind adds to a request."""

from typing import Literal, Self

from pydantic import SecretStr, model_validator

from faucet_dagster.connectors.web.address import Url
from faucet_dagster.connectors.web.credentials import Credentials
from faucet_dagster.core.config import Block, Constant, Name, Names, refusal

_OPTIONS = {
    "bearer": (["token"], []),
    "basic": (["username"], ["password"]),
    "api_key": (["key"], ["header", "param"]),
    "oauth2": (["token_url", "client_id", "client_secret"], ["scope", "client_auth", "params"]),
}
"""For each type, those that it needs and those that it may have."""


def refuse_other_options(block: Block, system: str, needed: list[str], optional: list[str]) -> None:
    for name in needed:
        if getattr(block, name) is None:
            raise refusal(f"the type {system} needs `{name}`. Add it.", "type")
    for name in sorted(block.model_fields_set - {"type", *needed, *optional}):
        raise refusal(f"`{name}` does not go with the type {system}. Remove it.", name)


class Auth(Block):
    type: Literal["bearer", "basic", "api_key", "oauth2"]
    """How a request proves who sends it."""
    token: SecretStr | None = None
    """`bearer`: the token."""
    username: SecretStr | None = None
    """`basic`: the user."""
    password: SecretStr | None = None
    """`basic`: the password."""
    key: SecretStr | None = None
    """`api_key`: the key."""
    header: Name | None = None
    """`api_key`: the header that carries the key."""
    param: Name | None = None
    """`api_key`: the query parameter that carries the key, in place of `header`."""
    token_url: Url | None = None
    """`oauth2`: where the client's credentials are exchanged for a token."""
    client_id: SecretStr | None = None
    """`oauth2`: the client's id."""
    client_secret: SecretStr | None = None
    """`oauth2`: the client's secret."""
    scope: Names = ()
    """`oauth2`: the scopes to ask for."""
    client_auth: Literal["basic", "body"] = "basic"
    """`oauth2`: whether the credentials go in a Basic header, or in the body."""
    params: dict[str, Constant] = {}  # noqa: RUF012
    """`oauth2`: further fields of the request for a token."""

    @model_validator(mode="after")
    def _has_its_options(self) -> Self:
        refuse_other_options(self, self.type, *_OPTIONS[self.type])
        if self.type == "api_key" and bool(self.header) == bool(self.param):
            raise refusal("say where the key goes: give either `header` or `param`.", "type")
        return self

    def fixed(self) -> Credentials:
        """The credentials of any type but oauth2, whose token must be asked for."""
        if self.type == "basic":
            return Credentials.basic(revealed(self.username), revealed(self.password))
        if self.param:
            return Credentials(params={self.param: revealed(self.key).strip()})
        if self.header:
            return Credentials({self.header: revealed(self.key).strip()})
        return Credentials.bearer(revealed(self.token).strip())


def revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
