"""The `storage` block of a file connector: how to reach the store that its `path` names."""

import re
from typing import Self

from pydantic import PositiveFloat, SecretStr, field_validator, model_validator

from faucet_dagster.connectors.storage.url import Url, check_web_url, is_url
from faucet_dagster.connectors.web.address import is_web
from faucet_dagster.core.config import Block, Name, refusal

_KEYS = {
    "s3": ("endpoint", "region", "access_key_id", "secret_access_key", "session_token", "role_arn", "anonymous"),
    "gs": ("endpoint", "access_token", "impersonate", "anonymous"),
    "az": ("endpoint", "account", "account_key", "sas_token", "tenant_id", "client_id", "client_secret"),
    "sftp": ("host_key", "password", "private_key", "passphrase"),
    "http(s)": ("access_token",),
}
_NEEDS = {
    "access_key_id": ("secret_access_key",),
    "secret_access_key": ("access_key_id",),
    "session_token": ("access_key_id",),
    "client_secret": ("tenant_id", "client_id"),
    "tenant_id": ("client_secret",),
    "passphrase": ("private_key",),
}
_RIVALS = (
    ("anonymous", "access_key_id", "role_arn"),
    ("anonymous", "access_token"),
    ("anonymous", "impersonate"),
    ("account_key", "sas_token", "client_id"),
)


class StorageOptions(Block):
    """With no credentials, those that the system's own tools would find are used."""

    timeout_secs: PositiveFloat = 60
    """How long to wait for the store."""
    endpoint: Name | None = None
    """The URL of a compatible store or an emulator."""
    anonymous: bool = False
    """Sends no credentials, as for a public bucket."""

    region: Name | None = None
    """S3: the bucket's region."""
    access_key_id: SecretStr | None = None
    """S3: the id of the access key."""
    secret_access_key: SecretStr | None = None
    """S3: the secret of the access key."""
    session_token: SecretStr | None = None
    """S3: the token that goes with a temporary key."""
    role_arn: Name | None = None
    """S3: a role to assume."""

    access_token: SecretStr | None = None
    """Google Cloud Storage: an OAuth access token. HTTP: a bearer token."""
    impersonate: Name | None = None
    """Google Cloud Storage: a service account to act as."""

    account: Name | None = None
    """Azure: the storage account."""
    account_key: SecretStr | None = None
    """Azure: the account's key."""
    sas_token: SecretStr | None = None
    """Azure: a shared access signature."""
    tenant_id: Name | None = None
    """Azure: the tenant of a service principal."""
    client_id: Name | None = None
    """Azure: the id of a service principal or a managed identity."""
    client_secret: SecretStr | None = None
    """Azure: the secret of a service principal."""

    host_key: Name | None = None
    """SFTP: the server's key, which it must show."""
    password: SecretStr | None = None
    """SFTP: the user's password."""
    private_key: SecretStr | None = None
    """SFTP: the text of the user's private key."""
    passphrase: SecretStr | None = None
    """SFTP: what unlocks the private key."""

    @field_validator("endpoint")
    @classmethod
    def _only_a_host(cls, endpoint: str | None) -> str | None:
        if endpoint and "${" not in endpoint and not re.fullmatch(r"https?://[^/@?\s]+/?", endpoint):
            raise refusal("an endpoint is https://HOST or http://HOST:PORT, with no path and no password.")
        return endpoint

    @model_validator(mode="after")
    def _one_whole_credential(self) -> Self:
        for key, needed in _NEEDS.items():
            if getattr(self, key) and not all(getattr(self, other) for other in needed):
                raise refusal(f"{key} goes with {' and '.join(needed)}. Add what is missing.", key)
        for rivals in _RIVALS:
            if len(given := [key for key in rivals if getattr(self, key)]) > 1:
                raise refusal(f"{given[0]} and {given[1]} are two ways to sign in. Keep one.", given[1])
        return self


def revealed(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def checked_path(path: str) -> str:
    """Refuses a source's path if it is a URL that cannot be read."""
    if is_web(path):
        check_web_url(path)
    elif is_url(path):
        Url.parse(path)
    return path


def check_options(path: str, options: StorageOptions | None) -> None:
    """Refuses options that the path's store does not take. A path that starts with a reference may yet be a URL."""
    if options is None or path.startswith("${"):
        return
    if not is_url(path):
        raise refusal("storage goes with a path that is a URL, such as s3://BUCKET/KEY. Remove it.", "storage")
    scheme = "http(s)" if is_web(path) else Url.parse(path).scheme
    known = _KEYS[scheme] if scheme == "az" else (*_KEYS[scheme], "timeout_secs")
    for key in sorted(options.model_fields_set - set(known)):
        raise refusal(f"{scheme}:// takes no {key}. Use one of: {', '.join(sorted(known))}.", "storage", key)
