"""Removes rows from a PostgreSQL table, in one transaction."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from faucet_dagster.connectors.removing.removal import HIDES_ROWS, VIEW, Removal
from faucet_dagster.connectors.removing.sql import (
    Dialect,
    Fetched,
    breaks_a_constraint,
    cascades,
    remove_rows,
    until_empty,
)
from faucet_dagster.connectors.retrying import retrying
from faucet_dagster.connectors.systems.postgres import catalog
from faucet_dagster.connectors.systems.postgres.connection import Connection
from faucet_dagster.connectors.systems.postgres.source import PostgresSource
from faucet_dagster.core.errors import RunError
from faucet_dagster.core.names import quoted

_DIALECT = Dialect(
    quoted,
    text=lambda value: f"(to_jsonb({value}) #>> '{{}}')",
    digest=lambda texts: f"left(encode(sha256(convert_to(ARRAY[{', '.join(texts)}]::text, 'UTF8')), 'hex'), 32)",
)
_DELETED = "SELECT coalesce(sum(n_tup_del), 0) FROM pg_stat_xact_user_tables"


class PostgresRemover:
    def __init__(self, source: PostgresSource) -> None:
        self._table = source.table

    def obstacle(self) -> str | None:
        with self._connected() as (connection, place):
            if place.oid and connection.run(f"SELECT row_security_active({place.oid})") == [(True,)]:
                return HIDES_ROWS
            return VIEW if place.oid and catalog.describe(connection.run, place.oid).is_view else None

    def remove(self, removal: Removal) -> int:
        return retrying(lambda: self._remove(removal))

    def purge(self, removal: Removal) -> None:
        with self._connected() as (connection, place):
            connection.run("SET lock_timeout = '60s'")
            connection.run(f"VACUUM (FULL, ANALYZE) {place.sql}")

    def _remove(self, removal: Removal) -> int:
        with self._connected() as (connection, place):

            def fetch(query: str) -> Fetched:
                connection.run(f"DECLARE found NO SCROLL CURSOR FOR {query}")
                yield from until_empty(lambda count: connection.run(f"FETCH {count} FROM found"))
                connection.run("CLOSE found")

            def change(statement: str) -> None:
                if not connection.attempt(statement, ("23",)):
                    raise breaks_a_constraint(self._table)

            # With row security off, a policy that would hide rows from this user is an error.
            how = "ISOLATION LEVEL REPEATABLE READ; SET CONSTRAINTS ALL IMMEDIATE"
            connection.begin(how, "row_security = off", "TimeZone = 'UTC'")
            names = catalog.column_names(connection.run, place.oid) if place.oid else []
            count = remove_rows(removal, place.sql, names, _DIALECT, fetch, change)
            if connection.run(_DELETED)[0][0] > count:
                raise cascades(self._table)
            connection.run("COMMIT")
            if count:
                with suppress(RunError):  # The rows are gone. This frees their tuples, and renews the statistics.
                    connection.run(f"VACUUM (ANALYZE, SKIP_LOCKED) {place.sql}")
            return count

    @contextmanager
    def _connected(self) -> Iterator[tuple[Connection, catalog.Place]]:
        with closing(Connection(self._table.address, f"change {self._table}")) as connection:
            yield connection, catalog.find(connection.run, self._table)


REMOVER = PostgresRemover
