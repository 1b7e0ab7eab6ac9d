"""A connection to PostgreSQL, whose errors say what to fix and quote nothing that the server or the driver said."""

import re
import select
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count, takewhile
from operator import itemgetter
from typing import Any

from faucet_dagster.connectors.retrying import PassingError
from faucet_dagster.connectors.systems.postgres.address import Address
from faucet_dagster.connectors.tables.session import VALUE
from faucet_dagster.core.attribution import current_tag
from faucet_dagster.core.errors import RunError, missing_extra

try:
    import psycopg
    from psycopg import pq
except ImportError:
    raise missing_extra("postgres", "PostgreSQL needs a driver") from None

LOCK_SECONDS = 5.0

_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "6",
}
_PASSING = {
    "40001": "it clashed with another transaction",
    "40P01": "it was in a deadlock with another transaction",
    "55P03": "another transaction holds a lock on it. End that transaction",
    "53300": "the server has too many connections",
    "25P03": "the server ended a transaction that waited. Raise idle_in_transaction_session_timeout",
    "57P": "the server is stopping or starting",
    "08": "the connection was lost",
}
_LASTING = {
    "42501": "the user lacks a right, or a row security policy forbids it. Grant what docs/connectors.md lists",
    "42P01": "a table that is named is not there. Check the name, and its schema",
    "3F000": "there is no such schema. Create it, or name another in `table`",
    "42703": "a column that is named is not there. Try the query in psql to see which",
    "42601": "the query is not one SELECT statement that PostgreSQL can parse. Try it in psql to see where",
    "42883": "a function or an operator that is named is not there for those types. Try it in psql to see which",
    "42701": "a column has the name of a system column, such as xmin or ctid. Rename it",
    "25006": "the transaction is read-only. A source only reads, and a sink needs the primary server",
    "57014": "the statement was cancelled. Check the user's statement_timeout",
    "54011": "there are more columns than a table can have. Drop some",
    "53100": "the server's disk is full. Make room",
    "22": "a value cannot be computed or converted. Try it in psql to see which",
}
_REFUSALS = {
    "password|authentication|pg_hba|role .* (does not exist|is not permitted)": "it does not let this user in. Check "
    "the user, the password and pg_hba.conf",
    "database .* does not exist|permission denied for database": "it has no such database for this user. Check `url`",
    "certificate|does not support SSL": "TLS could not be set up. Check sslmode and the certificates",
    "invalid|unrecognized|service": "an option is wrong. Check them against libpq's",
}


class Connection:
    """`action` completes "cannot ...". Every setting is local to a transaction, which suits a pooler."""

    def __init__(self, address: Address, action: str) -> None:
        self._action = action
        name = {"fallback_application_name": current_tag().short_text or "faucet-dagster"}
        settings: dict[str, Any] = _DEFAULTS | name | address.settings | {"client_encoding": "UTF8"}
        try:
            self._driver = psycopg.connect(
                psycopg.conninfo.make_conninfo("", **settings),
                autocommit=True,
                prepare_threshold=None,
                cursor_factory=psycopg.RawCursor,
            )
        except (psycopg.Error, ValueError, TypeError) as error:
            raise _not_connected(address, error) from None

    def begin(self, how: str, *settings: str) -> None:
        """A lock_timeout of the user's own is kept."""
        timeout = f"set_config('lock_timeout', '{LOCK_SECONDS * 1000:.0f}', true)"
        local = "".join(f"SET LOCAL {each};" for each in ("standard_conforming_strings = on", *settings))
        self.run(f"BEGIN {how}; {local} SELECT {timeout} WHERE current_setting('lock_timeout') = '0'")

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        numbers = count(1)
        statement = re.sub(VALUE, lambda _: f"${next(numbers)}", statement) if values else statement
        with self._explaining():
            cursor = self._driver.execute(statement.encode(), values or None)
            return cursor.fetchall() if cursor.description else []

    def attempt(self, statement: str, failures: tuple[str, ...], data: memoryview | None = None) -> bool:
        """False if it fails with a SQLSTATE that starts as one of `failures`, and is undone. `data` is for a COPY."""
        self.run("SAVEPOINT attempt")
        with self._explaining():
            try:
                if data is None:
                    self._driver.execute(statement.encode())
                else:
                    with self._driver.cursor().copy(statement.encode()) as copy:
                        copy.write(data)
            except psycopg.Error as error:
                if not (error.sqlstate or "").startswith(failures):
                    raise
                self.run("ROLLBACK TO attempt; RELEASE attempt")
                return False
        self.run("RELEASE attempt")
        return True

    def describe(self, query: str) -> list[tuple[str, int, int]]:
        """The name, the type and the type's modifier of each column. The query is not run, and must be only one."""
        with self._explaining():
            result = self._driver.execute(f"SELECT * FROM ({query}) q LIMIT $1".encode(), [0]).pgresult
        places = range(result.nfields) if result else ()
        return [((result.fname(n) or b"").decode(), result.ftype(n), result.fmod(n)) for n in places if result]

    def copy_out(self, statement: str, size: int) -> Iterator[bytes]:
        """Whole rows, about `size` bytes at a time. psycopg's own loop would take a turn of Python for each row."""
        raw = self._driver.pgconn
        with self._explaining():
            raw.send_query(statement.encode())
            self._check(self._result())
            pieces, gathered = [], 0
            while True:
                # A row is never empty, so an empty one means that none has arrived, or that all have.
                answers = takewhile(itemgetter(1), iter(partial(raw.get_copy_data, 1), None))
                pieces.append(b"".join(map(itemgetter(1), answers)))
                gathered += len(pieces[-1])
                if gathered >= size:
                    yield b"".join(pieces)
                    pieces, gathered = [], 0
                if self._has_copied():
                    break
                self._await_input()
        if gathered:
            yield b"".join(pieces)

    def abandon_copy(self) -> None:
        """The transaction has failed after this, back to its last savepoint."""
        raw = self._driver.pgconn
        with self._explaining():
            if raw.transaction_status == pq.TransactionStatus.ACTIVE:
                self._driver.cancel_safe()
                while (result := self._result()) is not None:
                    while result.status == pq.ExecStatus.COPY_OUT and (size := raw.get_copy_data(1)[0]) >= 0:
                        if not size:
                            self._await_input()

    def close(self) -> None:
        with suppress(psycopg.Error):
            self._driver.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            is_lost = not error.sqlstate and isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
            raise _explained(self._action, "08" if is_lost else error.sqlstate or "") from None

    def _has_copied(self) -> bool:
        result = self._result()
        if result is not None and result.status == pq.ExecStatus.COPY_OUT:
            return False
        while result is not None:
            self._check(result)
            result = self._result()
        return True

    def _result(self) -> pq.abc.PGresult | None:
        raw = self._driver.pgconn
        while raw.flush():
            self._await(select.POLLOUT)
        while raw.is_busy():
            self._await_input()
        return raw.get_result()

    def _await_input(self) -> None:
        self._await(select.POLLIN)
        self._driver.pgconn.consume_input()

    def _await(self, event: int) -> None:
        waiting = select.poll()
        waiting.register(self._driver.pgconn.socket, event)
        waiting.poll()

    def _check(self, result: pq.abc.PGresult | None) -> None:
        if result is not None and result.status == pq.ExecStatus.FATAL_ERROR:
            raise _explained(self._action, (result.error_field(pq.DiagnosticField.SQLSTATE) or b"08").decode())


def _explained(action: str, state: str) -> RunError:
    for start, reason in _PASSING.items():
        if state.startswith(start):
            return PassingError(f"cannot {action}: {reason}. Run again.")
    unknown = f"the server gave SQLSTATE {state}. Its text is withheld, as it may quote data: see the server's log"
    reason = next((reason for start, reason in _LASTING.items() if state.startswith(start)), unknown)
    return RunError(f"cannot {action}: {reason}.", retryable=state.startswith(("53", "57", "58", "42P01")))


def _not_connected(address: Address, error: Exception) -> RunError:
    """libpq gives no SQLSTATE here, so its words have to tell."""
    text = str(error) if isinstance(error, psycopg.OperationalError) else "invalid"
    for words, reason in _REFUSALS.items():
        if re.search(words, text) and not re.search("resolve host|translate host", text):
            return RunError(f"cannot connect to {address}: {reason}.")
    return PassingError(
        f"cannot connect to {address}: it does not answer, or takes no connection now. Check that it runs, and "
        "`url` or PGHOST and PGPORT."
    )
