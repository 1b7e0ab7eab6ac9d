"""Both users of HTTP against a TLS server on the loopback, whose certificates are made here."""

import logging
import ssl
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from faucet_dagster.core.errors import RunError
from tests.connectors.reading.outcome import outcome_of
from tests.connectors.systems.rest.api import Api, reply
from tests.workspace import end

VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
LOOPBACK = x509.IPAddress(ip_address("127.0.0.1"))
RECORDS = [{"id": 1}, {"id": 2}]

pytestmark = pytest.mark.parametrize("system", ["json", "rest"])


class Authority:
    def __init__(self, folder, name):
        self._key, self._name = ec.generate_private_key(ec.SECP256R1()), name
        signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        self.file = folder / f"{name}.pem"
        self.file.write_bytes(self._signed(name, self._key, 1, x509.BasicConstraints(True, None), signs_certificates))

    def server_context(self, host, days_left):
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._signed("server", key, days_left, x509.SubjectAlternativeName([host]))
        file = self.file.with_name("server.pem")
        file.write_bytes(certificate + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context

    def _signed(self, name, key, days_left, *extensions):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={self._name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=(now - timedelta(days=9)).replace(tzinfo=None),
            not_valid_after=(now + timedelta(days=days_left)).replace(tzinfo=None),
        )
        # Python 3.13 and later insist on these two.
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        builder = builder.add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)


@pytest.fixture
def authority(tmp_path_factory, monkeypatch):
    """Nothing trusts it yet."""
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "*")
    return Authority(tmp_path_factory.mktemp("tls"), "ours")


@pytest.fixture
def trusted(authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))


@pytest.fixture
def serve(authority):
    with ExitStack() as servers:

        def serve(host=LOOPBACK, days_left=1, tls=True):
            server = servers.enter_context(closing(Api(authority.server_context(host, days_left) if tls else None)))
            server.replies["/a"] = [reply(RECORDS)]
            return server

        yield serve


def options(system, server, **others):
    url = f"https://me:pa55word@127.0.0.1:{server.port}/a?sig=t0ken"
    return {"url" if system == "rest" else "path": url, **others}


@pytest.fixture
def read(system, tmp_path):
    return lambda server, **others: outcome_of(tmp_path, system, **options(system, server, **others)).column("id")


@pytest.fixture
def refusal(read, caplog):
    caplog.set_level(logging.DEBUG)

    def refusal(server, **others):
        with pytest.raises(RunError) as caught:
            read(server, **others)
        assert [secret for secret in ("pa55word", "t0ken") if secret in caught.value.message + caplog.text] == []
        assert not caught.value.retryable
        return caught.value.message

    return refusal


@pytest.mark.parametrize("variable", VARIABLES)
def test_an_authority_is_trusted_by_any_of_the_usual_variables(authority, serve, read, monkeypatch, variable):
    monkeypatch.setenv(variable, str(authority.file))
    assert read(server := serve()) == ["1", "2"]
    assert (server.asked[0].target, server.asked[0].headers["Authorization"]) == (
        "/a?sig=t0ken",
        "Basic bWU6cGE1NXdvcmQ=",
    )


def test_an_unknown_authority_is_refused_before_anything_is_sent(system, serve, refusal):
    message = refusal(server := serve())
    assert f"{server.url}/a: the server's TLS certificate is not trusted" in message
    assert ({"json": "SSL_CERT_FILE", "rest": "`ca_file`"}[system] in message, server.asked) == (True, [])


def test_the_cure_names_the_setting_that_is_in_force(system, authority, trusted, serve, read, refusal, monkeypatch):
    server, other = serve(), Authority(authority.file.parent, "another")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(other.file))
    assert "REQUESTS_CA_BUNDLE" in refusal(server)
    if system == "rest":
        assert read(server, ca_file=str(authority.file)) == ["1", "2"]
        assert "`ca_file`" in refusal(server, ca_file=str(other.file))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"days_left": -1}, "certificate has expired"),
        ({"host": x509.DNSName("other.invalid")}, "certificate is for another host"),
        ({"tls": False}, "Check the scheme and the port"),
    ],
)
def test_each_fault_of_a_server_has_its_own_cure(trusted, serve, refusal, fault, words):
    assert words in refusal(serve(**fault))


@pytest.mark.parametrize("content", [None, "no certificate", "-----BEGIN CERTIFICATE-----\nAAAA\n"])
def test_a_file_of_certificates_that_cannot_be_read_is_named(serve, refusal, monkeypatch, tmp_path, content):
    if content:
        (tmp_path / "ca.pem").write_text(content)
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "ca.pem"))
    assert "the trusted certificates cannot be read. Check CURL_CA_BUNDLE" in refusal(serve())


def test_a_redirect_to_plain_http_is_not_followed(system, trusted, serve, refusal):
    server, plain = serve(), serve(tls=False)
    server.replies["/a"] = [reply(status=302, Location=f"{plain.url}/a?sig=t0ken")]
    assert {"json": "from HTTPS to HTTP", "rest": "another host, port or scheme"}[system] in refusal(server)
    assert plain.asked == []


@pytest.mark.slow
@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_run_shows_and_stores_no_secret_of_the_url(system, authority, serve, workspace, monkeypatch, is_trusted):
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    workspace.define(source=end(system, **options(system, serve())))
    assert (workspace.attempt().succeeded, workspace.records()) == (is_trusted, RECORDS if is_trusted else [])
    assert workspace.leaks("pa55word", "t0ken", "bWU6cGE1NXdvcmQ") == []
