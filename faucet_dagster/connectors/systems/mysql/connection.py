"""A connection to MySQL, whose errors say what to fix and quote nothing that the server or the driver said."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.connectors.systems.mysql.address import Address
from faucet_dagster.connectors.tables.address import Url
from faucet_dagster.connectors.tables.names import literal
from faucet_dagster.connectors.tables.session import VALUE
from faucet_dagster.core.errors import RunError, missing_extra

try:
    import pymysql
except ImportError:
    raise missing_extra("mysql", "MySQL needs a driver") from None

LOCK_SECONDS = 5

_LONGEST_TIMEOUT = 86_400
_YES_OR_NO = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}
_OPTIONS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "ssl_key_password"), str),
    **dict.fromkeys(("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity"), lambda text: _YES_OR_NO[text.lower()]),
    "connect_timeout": int,
    "charset": lambda _: "utf8mb4",
}
_PASSING = {
    (1040, 1203, 1226): "the server has too many connections",
    (1020, 1213): "it was in a deadlock with another transaction",
    (1205,): "another transaction holds a lock on it. End that transaction",
    (2002, 2003): "the server does not answer. Check that it runs, and `url`",
    (0, 1053, 1152, 1158, 1159, 1160, 1161, 1927, 2006, 2013, 2055, 4031): "the connection was lost",
}
_LASTING = {
    (1045, 1130, 1698): "the server does not let this user in. Check the user and the password",
    (1044, 1142, 1143, 1227, 1370): "the user lacks a right. Grant what docs/connectors.md lists",
    (1046, 1049, 1102): "there is no such database. Create it, and name it in `url` or `table`",
    (1146,): "a table that is named is not there. Check the name",
    (1054, 1305): "a column or a function that is named is not there. Try the query in the client to see which",
    (1064,): "the query is not one SELECT statement that the server can parse. Try it in the client to see where",
    (1290, 1792, 1836): "the transaction is read-only. A source only reads, and a sink needs the primary server",
    (1117, 1118): "there are more columns than a table can have. Drop some",
    (1021, 1114): "the server's disk is full. Make room",
    (1317, 1969, 3024): "the statement was cancelled. Check the server's limit on a statement's time",
    (2026,): "TLS could not be set up. Check the certificates",
}


@dataclass(frozen=True, repr=False)
class Failure:
    """`text` may quote values, so it is only ever searched for names."""

    code: int
    text: str


class Connection:
    """`action` completes "cannot ...". If it `is_raw`, it gives every value as its bytes."""

    def __init__(self, address: Address, action: str, *, is_raw: bool = False) -> None:
        self._action = action
        url = Url.parse(address.text)
        options = _options(url)
        options |= {"conv": pymysql.converters.encoders, "use_unicode": False} if is_raw else {}
        with self._explaining():
            self._driver = pymysql.connect(
                host=url.host or "localhost",
                port=int(url.port.split(",")[0] or 3306),
                user=url.user or None,
                password=url.password.encode(),
                database=url.database or None,
                autocommit=False,
                max_allowed_packet=1 << 30,
                **{"charset": "utf8mb4", **options},
            )
        self._streaming: Any = None
        self.run(f"SET innodb_lock_wait_timeout = {LOCK_SECONDS}, lock_wait_timeout = {LOCK_SECONDS}")

    @property
    def is_mariadb(self) -> bool:
        return "MariaDB" in self._driver.get_server_info()

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        if values:
            pieces = zip(statement.split(VALUE), [*map(_literal, values), ""], strict=True)
            statement = "".join(piece + value for piece, value in pieces)
        with self._explaining(), self._driver.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def attempt(self, statement: str, is_expected: Callable[[int], bool]) -> Failure | None:
        with self._explaining(), self._driver.cursor() as cursor:
            try:
                cursor.execute(statement)
            except pymysql.Error as error:
                if not is_expected(_code(error)):
                    raise
                return Failure(_code(error), str(error.args[-1]))
        return None

    def stream(self, query: str) -> Callable[[int], Sequence[Sequence[Any]]]:
        """Gives what fetches its rows. The protocol cannot stop a query, so the rest of the last one is read first."""

        def fetch(count: int) -> Sequence[Sequence[Any]]:
            with self._explaining():
                return list(cursor.fetchmany(count))

        with self._explaining():
            self._end_stream()
            self._streaming = cursor = pymysql.cursors.SSCursor(self._driver)
            cursor.execute(query)
        return fetch

    def fields(self, query: str) -> list[Any]:
        """The driver's whole description of each column, of which the standard one leaves out the flags."""
        self.run("SET sql_select_limit = 0")
        self.stream(query)
        fields = list(getattr(self._streaming._result, "fields", ()))
        with self._explaining():
            self._end_stream()
        self.run("SET sql_select_limit = DEFAULT")
        return fields

    def close(self) -> None:
        if self._streaming and self._streaming._result:
            # Or the driver would read the rest of the rows, to throw them away.
            self._streaming._result.unbuffered_active = False
            self._streaming.connection = None
        with suppress(pymysql.Error):
            self._driver.close()

    def _end_stream(self) -> None:
        if self._streaming:
            self._streaming.close()
        self._streaming = None

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            raise _explained(self._action, _code(error)) from None


def _options(url: Url) -> dict[str, Any]:
    """The driver's arguments. A check of TLS that would not be made is an error."""
    options: dict[str, Any] = {}
    for name, text in url.options.items():
        if name not in _OPTIONS:
            raise _wrong_option(f"Use only: {', '.join(_OPTIONS)}")
        try:
            options[name] = _OPTIONS[name](text)
        except (KeyError, ValueError):
            raise _wrong_option(f"Give {name} {'a number' if _OPTIONS[name] is int else 'true or false'}") from None
    if not 0 < options.get("connect_timeout", 1) <= _LONGEST_TIMEOUT:
        raise _wrong_option(f"Give connect_timeout 1 to {_LONGEST_TIMEOUT} seconds")
    if options.get("ssl_verify_identity") and not options.get("ssl_ca"):
        raise _wrong_option("With no ssl_ca, ssl_verify_identity would check no name. Add ssl_ca")
    return options


def _wrong_option(cure: str) -> RunError:
    return RunError(f"an option in `url` is wrong. {cure}.")


def _code(error: Exception) -> int:
    return error.args[0] if error.args and isinstance(error.args[0], int) else 0


def _literal(value: object) -> str:
    """So that it means the same under every sql_mode."""
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    if isinstance(value, str):
        return f"_utf8mb4 X'{value.encode().hex()}'" if "\\" in value else literal(value)
    return str(value)


def _explained(action: str, code: int) -> RunError:
    for codes, reason in _PASSING.items():
        if code in codes:
            return PassingError(f"cannot {action}: {reason}. Run again.")
    unknown = f"the server gave error {code}. Its text is withheld, as it may quote data"
    reason = next((reason for codes, reason in _LASTING.items() if code in codes), unknown)
    return RunError(f"cannot {action}: {reason}.", retryable=code in (1021, 1114, 1146))
