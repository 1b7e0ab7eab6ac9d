"""Which certificates are trusted, and what a failure of TLS means."""

import os
import re
from dataclasses import dataclass

from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.core.errors import RunError

# requests reads the first two itself. The third is OpenSSL's.
_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
# What OpenSSL says, and what it means. The first that fits counts.
_FAULTS = (
    (r"certificate has expired", "the server's TLS certificate has expired. Tell its owner."),
    (r"certificate is not yet valid", "the server's TLS certificate is not valid yet. Check this machine's clock."),
    (r"(Hostname|IP address) mismatch|doesn't match", "the TLS certificate is for another host. Check the URL."),
    (r"CERTIFICATE_VERIFY_FAILED", "the server's TLS certificate is not trusted. Name its authority's file in {}."),
)
_BAD_FILE = re.compile(r"\[X509|PEM lib")


@dataclass(frozen=True)
class Trust:
    """`file` has the certificates to trust, or is None for certifi's. `setting` is where a user names another."""

    file: str | None
    setting: str

    @classmethod
    def from_environment(cls, option: str | None = None) -> "Trust":
        """`option` is the connector's own setting, if it has one."""
        variable = next(filter(os.environ.get, _VARIABLES), None)
        settings = [variable or "SSL_CERT_FILE", *([option] if option else [])]
        return cls(os.environ[variable] if variable else None, " or ".join(settings))

    def unreadable(self, what: str) -> RunError:
        return RunError(f"cannot {what}: the trusted certificates cannot be read. Check {self.setting}.")

    def failure(self, what: str, error: Exception) -> RunError:
        """The error's text quotes the URL, so it is only searched, and from after that."""
        text = str(error).rpartition("Caused by")[2]
        if "SSLEOFError" in text or "SSLZeroReturnError" in text:
            return PassingError("the server hung up during the TLS handshake")
        if _BAD_FILE.search(text):
            return self.unreadable(what)
        for signs, reason in _FAULTS:
            if re.search(signs, text):
                return RunError(f"cannot {what}: {reason.format(self.setting)}")
        return RunError(f"cannot {what}: TLS failed. Check the scheme and the port.")
