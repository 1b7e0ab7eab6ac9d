"""States and journals as rows in PostgreSQL, and locks as its advisory locks, which die with their connection.

While a lock is held, every statement goes through the connection that holds it, and that is never made anew. So a run
that has lost its lock can write nothing, and finds out before it commits.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.postgres.address import Address
from faucet_dagster.connectors.tables.session import VALUE
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import quoted
from faucet_dagster.engine.state.backend import Owner

if TYPE_CHECKING:
    from faucet_dagster.connectors.systems.postgres.connection import Connection

FORMAT_VERSION = 1

# The server then notices a machine that has vanished within a minute, and never ends a holder for being idle.
_SETTINGS = """
SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
    ('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3'),
    ('idle_session_timeout', '0'), ('default_transaction_isolation', 'read committed')
) AS settings (name, wanted) USING (name)
"""
_TABLES = """
CREATE TABLE {schema}.format (version integer NOT NULL);
INSERT INTO {schema}.format VALUES ({version});
CREATE TABLE {schema}.records (
    pipeline text, kind text, partition text, body text NOT NULL, written_at timestamptz NOT NULL,
    PRIMARY KEY (pipeline, kind, partition)
)
"""
_HAS_TABLES = f"SELECT 1 FROM pg_tables WHERE schemaname = {VALUE} AND tablename = 'format'"
_OF_KIND = f"WHERE pipeline = {VALUE} AND kind = {VALUE}"
_OF_RECORD = f"{_OF_KIND} AND partition = {VALUE}"


class PostgresBackend:
    """`address` is asked at the first use, so that making this needs no secret. Only a lock makes the tables."""

    def __init__(self, address: Callable[[], Address], schema: str) -> None:
        self._find_address = address
        self._schema = schema
        self._records = f"{quoted(schema)}.records"
        self._open: Connection | None = None
        self._has_tables = False

    def place(self, owner: Owner, kind: str) -> str:
        return f"the {kind} of '{'/'.join(filter(None, owner))}' in the table {self._schema}.records"

    @contextmanager
    def lock(self, owner: Owner, name: str, *, is_shared: bool) -> Iterator[Callable[[], bool]]:
        key, how = self._lock_key(*owner, name), "_shared" if is_shared else ""
        with self._connected() as connection:
            self._make_tables(connection)
            is_held = False

            def acquire() -> bool:
                nonlocal is_held
                is_held = connection.run(f"SELECT pg_try_advisory_lock{how}({key})") == [(True,)]
                return is_held

            try:
                yield acquire
            finally:
                with suppress(RunError):  # It has gone with the connection.
                    if is_held:
                        connection.run(f"SELECT pg_advisory_unlock{how}({key})")

    def read(self, owner: Owner, kind: str) -> str | None:
        rows = self._select(_OF_RECORD, owner.pipeline, kind, owner.partition)
        return rows[0][1] if rows else None

    def read_partitions(self, pipeline: str, kind: str) -> dict[str, str | bytes]:
        return dict(self._select(f"{_OF_KIND} AND partition <> ''", pipeline, kind))

    def write(self, owner: Owner, kind: str, text: str) -> None:
        statement = (
            f"INSERT INTO {self._records} VALUES ({VALUE}, {VALUE}, {VALUE}, {VALUE}, now()) "
            "ON CONFLICT (pipeline, kind, partition) DO UPDATE SET body = excluded.body, written_at = now()"
        )
        with self._connected() as connection:
            connection.run(statement, owner.pipeline, kind, owner.partition, text)

    def remove(self, owner: Owner, kind: str) -> None:
        with self._connected() as connection:
            connection.run(f"DELETE FROM {self._records} {_OF_RECORD}", owner.pipeline, kind, owner.partition)

    @cached_property
    def _address(self) -> Address:
        return self._find_address()

    @contextmanager
    def _connected(self) -> Iterator["Connection"]:
        from faucet_dagster.connectors.systems.postgres.connection import Connection

        if self._open:
            yield self._open
            return
        with closing(retrying(lambda: Connection(self._address, f"keep the state in {self._address}"))) as connection:
            connection.run(_SETTINGS)
            self._open = connection
            try:
                yield connection
            finally:
                self._open = None

    def _select(self, where: str, *values: str) -> list[tuple[str, str]]:
        with self._connected() as connection:
            query = f"SELECT partition, body FROM {self._records} {where}"
            return connection.run(query, *values) if self._finds_tables(connection) else []

    def _finds_tables(self, connection: "Connection") -> bool:
        if not self._has_tables and connection.run(_HAS_TABLES, self._schema):
            if connection.run(f"SELECT version FROM {quoted(self._schema)}.format") != [(FORMAT_VERSION,)]:
                cure = "Upgrade, or give state: another namespace."
                raise RunError(
                    f"the schema {self._schema} was written by a later faucet-dagster, or by another. {cure}"
                )
            self._has_tables = True
        return self._has_tables

    def _make_tables(self, connection: "Connection") -> None:
        """IF NOT EXISTS does not hold against another creator at the same moment."""
        if self._finds_tables(connection):
            return
        connection.run(f"BEGIN; SELECT pg_advisory_xact_lock({self._lock_key()})")
        if not connection.run(f"SELECT 1 FROM pg_namespace WHERE nspname = {VALUE}", self._schema):
            connection.run(f"CREATE SCHEMA {quoted(self._schema)}")
        if not self._finds_tables(connection):
            connection.run(_TABLES.format(schema=quoted(self._schema), version=FORMAT_VERSION))
        connection.run("COMMIT")

    def _lock_key(self, *names: str) -> int:
        return int.from_bytes(hashlib.sha256(repr((self._schema, *map(str, names))).encode()).digest()[:8], signed=True)
